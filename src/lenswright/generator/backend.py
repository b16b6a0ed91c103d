"""What lets one formula run on NumPy arrays and on torch tensors.

The two libraries agree on almost all that we use. Where torch has a fused operation that NumPy
lacks, the pair stands here.
"""

import sys
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = Any  # a NumPy array or a torch tensor
Weights: TypeAlias = dict[str, Array]

_EPSILON = 1e-5


def namespace(array: Array) -> Any:
    """The module that `array` belongs to: numpy or torch."""
    return sys.modules[type(array).__module__.partition(".")[0]]


def like(array: Array, values: Any) -> Array:
    """`values` with the library, number type and device of `array`."""
    return namespace(array).asarray(values, dtype=array.dtype, device=array.device)


def shifted(array: Array, fill: float, by: int = 1) -> Array:
    """The last axis moved one place on (`by` = 1) or back (−1), with `fill` in the vacant place."""
    xp = namespace(array)
    edge = xp.full_like(array[..., :1], fill)
    return xp.concatenate([edge, array[..., :-1]] if by > 0 else [array[..., 1:], edge], -1)


def ramp(x: Array) -> Array:
    return np.maximum(x, 0) if namespace(x) is np else x.relu()


def softplus(x: Array) -> Array:
    if (xp := namespace(x)) is np:
        return ramp(x) + np.log1p(np.exp(-abs(x)))
    return xp.nn.functional.softplus(x)


def silu(x: Array) -> Array:
    if (xp := namespace(x)) is np:
        half = 0.5 * x
        return half + half * np.tanh(half)
    return xp.nn.functional.silu(x)


def softmax(x: Array) -> Array:
    if namespace(x) is np:
        powers = np.exp(x - x.max(-1, keepdims=True))
        return powers / np.einsum("...i->...", powers)[..., None]
    return x.softmax(-1)


def layer_norm(x: Array) -> Array:
    if (xp := namespace(x)) is np:
        x = x - np.einsum("...i->...", x)[..., None] / x.shape[-1]
        return x / np.sqrt(np.einsum("...i,...i->...", x, x) / x.shape[-1] + _EPSILON)[..., None]
    return xp.nn.functional.layer_norm(x, x.shape[-1:], eps=_EPSILON)
