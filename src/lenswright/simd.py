"""A Numba type for one register of float64 values, which arithmetic treats as one.

Our loops are short (32 rays, about 32 variables). LLVM's vectoriser either unrolls such loops into
scalars or spends them in its scalar remainder, so kernels say where the vectors are.
`+ - * /`, `abs` and `math.sqrt` take packs and numbers alike, so a formula written for one ray
serves for a pack of them.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, TypeAlias, cast

from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

WIDTH = 8 if binding.get_host_cpu_features().get("avx512f") else 4
Pack: TypeAlias = Any

_VECTOR = ir.VectorType(ir.DoubleType(), WIDTH)


class _PackType(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__(name="Pack")


class _PackModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


register_model(_PackType)(_PackModel)
_PACK = _PackType()


def _widen(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    if kind == _PACK:
        return value
    number = context.cast(builder, value, kind, types.float64)
    first = builder.insert_element(_VECTOR(ir.Undefined), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WIDTH)(None))


def _call(builder: Any, name: str, result: Any, *values: Any, flags: tuple[str, ...] = ()) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.v{WIDTH}f64")
    return builder.call(function, values, fastmath=flags)


def _define(function: Any, arity: int, emit: Callable[..., Any]) -> None:
    """Teach Numba `function` for any mix of packs and numbers with at least one pack."""

    def result(*kinds: Any) -> Any:
        numeric = all(kind == _PACK or isinstance(kind, types.Number) for kind in kinds)
        return _PACK if numeric and _PACK in kinds else None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        operands = zip(signature.args, values, strict=True)
        return emit(builder, *(_widen(context, builder, *operand) for operand in operands))

    if arity == 1:
        type_callable(function)(lambda _: lambda a: result(a))
        lower_builtin(function, _PACK)(lower)
    else:
        type_callable(function)(lambda _: lambda a, b: result(a, b))
        for kinds in [(_PACK, _PACK), (_PACK, types.Number), (types.Number, _PACK)]:
            lower_builtin(function, *kinds)(lower)


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    for _function in (getattr(operator, _name), getattr(operator, "i" + _name)):
        _define(_function, 2, getattr(ir.IRBuilder, _instruction))
_define(operator.neg, 1, ir.IRBuilder.fneg)
_define(abs, 1, lambda builder, a: _call(builder, "fabs", _VECTOR, a))
_define(math.sqrt, 1, lambda builder, a: _call(builder, "sqrt", _VECTOR, a))


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    row = context.make_array(signature.args[0])(context, builder, values[0])
    return builder.bitcast(builder.gep(row.data, [values[1]]), _VECTOR.as_pointer())


def _is_row(kind: Any) -> bool:
    return bool(kind.dtype == types.float64 and kind.layout == "C")


def _load(_: Any, row: Any, start: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), typ=_VECTOR, align=8)

    return (_PACK(row, types.intp), lower) if _is_row(row) else None


def _store(_: Any, row: Any, start: Any, pack: Any) -> Any:
    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        wide = _widen(context, builder, pack, values[2])
        builder.store(wide, _address(context, builder, signature, values), align=8)

    return (types.void(row, types.intp, pack), lower) if _is_row(row) else None


def _spread(_: Any, number: Any) -> Any:
    return _PACK(number), lambda context, builder, _, a: _widen(context, builder, number, a[0])


def _at_least(_: Any, pack: Any, floor: Any) -> Any:
    def lower(context: Any, builder: Any, _: Any, values: Any) -> Any:
        wide = _widen(context, builder, floor, values[1])
        return builder.select(builder.fcmp_ordered("<", values[0], wide), wide, values[0])

    return _PACK(_PACK, floor), lower


def _total(_: Any, pack: Any) -> Any:
    def lower(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        zero = ir.DoubleType()(-0.0)
        return _call(builder, "vector.reduce.fadd", zero.type, zero, *values, flags=("reassoc",))

    return types.float64(_PACK), lower


def _largest(_: Any, pack: Any) -> Any:
    def lower(_context: Any, builder: Any, _: Any, values: Any) -> Any:
        return _call(builder, "vector.reduce.fmax", ir.DoubleType(), *values)

    return types.float64(_PACK), lower


#: load(array, i): WIDTH items of a contiguous array from i on, counted flat and not bounds-checked.
load = cast(Callable[[Any, int], Pack], intrinsic(_load))
#: store(array, i, pack or number): the reverse.
store = cast(Callable[[Any, int, Pack], None], intrinsic(_store))
#: A pack of one number.
spread = cast(Callable[[float], Pack], intrinsic(_spread))
#: at_least(pack, floor): each value raised to the floor. NaN stays NaN.
at_least = cast(Callable[[Pack, float], Pack], intrinsic(_at_least))
#: The sum of a pack.
total = cast(Callable[[Pack], float], intrinsic(_total))
#: The largest value that is not NaN.
largest = cast(Callable[[Pack], float], intrinsic(_largest))
