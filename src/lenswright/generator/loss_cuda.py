"""`loss_kernel` on an NVIDIA GPU, one thread a lens.

Nothing optical is written here. Each function of the CPU kernel, down to those of `trace.surface`,
is compiled again from its own code, with a pack of rays that is one number wide.
"""

import math
from collections.abc import Callable
from functools import cache
from types import FunctionType
from typing import Any

from numba import cuda

from lenswright.generator import loss_kernel
from lenswright.generator.loss_kernel import Arrays

BLOCK = 32


def _load(array: Any, i: int) -> Any:
    return array[i]


def _store(array: Any, i: int, value: float) -> None:
    array[i] = value


def _total(value: float) -> float:
    return value


def _sqrt(value: float) -> float:
    return math.sqrt(value) if value >= 0 else math.nan  # Numba's simulator would raise


_ONE_WIDE = {"load": _load, "store": _store, "total": _total, "sqrt": _sqrt, "WIDTH": 1}


@cache
def _on_device(function: Callable[..., Any]) -> Any:
    """The function as a device function, and likewise all that it calls."""
    scope = dict(function.__globals__)
    for name in scope.keys() & function.__code__.co_names:
        found = _ONE_WIDE.get(name, getattr(scope[name], "py_func", scope[name]))
        scope[name] = _on_device(found) if isinstance(found, FunctionType) else found
    return cuda.jit(device=True)(FunctionType(function.__code__, scope, function.__name__))


_score_lens = _on_device(getattr(loss_kernel.score_lens, "py_func", loss_kernel.score_lens))
_pull_back_lens = _on_device(
    getattr(loss_kernel.pull_back_lens, "py_func", loss_kernel.pull_back_lens)
)


def _score(lenses: Arrays, pattern: Arrays, results: Arrays, scratch: Any) -> None:
    thread = cuda.grid(1)
    for k in range(thread, len(lenses[0]), len(scratch)):
        _score_lens(lenses, pattern, results, k, scratch[thread])


def _pull_back(
    lenses: Arrays, pattern: Arrays, results: Arrays, seeds: Arrays, slopes: Arrays, scratch: Any
) -> None:
    thread = cuda.grid(1)
    for k in range(thread, len(lenses[0]), len(scratch)):
        _pull_back_lens(lenses, pattern, results, seeds, slopes, k, scratch[thread])


score_lenses, pull_back_lenses = cuda.jit(_score), cuda.jit(_pull_back)


def launch(kernel: Any, scratch: Any, *groups: Arrays) -> None:
    """Run a kernel on one thread for each row of `scratch`, whose count is a multiple of BLOCK.

    Arrays may be any that have the CUDA array interface, such as torch's.
    """
    arrays = (tuple(map(cuda.as_cuda_array, group)) for group in groups)
    kernel[len(scratch) // BLOCK, BLOCK](*arrays, cuda.as_cuda_array(scratch))
