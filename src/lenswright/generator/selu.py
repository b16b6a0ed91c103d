"""The SELU activation (Klambauer et al. 2017), in one pass over NumPy's memory as in torch."""

import numpy as np

from lenswright.compiled import lean_kernel
from lenswright.generator.backend import Array, namespace

_SCALE, _ALPHA = np.array([1.0507009873554805, 1.6732632423543772], np.float32)
_ZERO, _FLOOR, _TWO, _SHRINK = np.array([0, -17, 2, 1 / 64], np.float32)
_SERIES = tuple(np.array([1 / 120, 1 / 24, 1 / 6, 1 / 2, 1], np.float32))


def selu(x: Array) -> Array:
    """It may overwrite `x`."""
    if (xp := namespace(x)) is not np:
        return xp.nn.functional.selu(x)
    flat = x.reshape(-1)
    _apply(flat)
    return flat.reshape(x.shape)


@lean_kernel
def _apply(x: Array) -> None:
    for i in range(len(x)):
        # A call of expm1 would not be vectorised. So take its series at x/64 and double six times.
        small, below = _SHRINK * max(min(x[i], _ZERO), _FLOOR), _ZERO
        for term in _SERIES:
            below = (below + term) * small
        for _ in range(6):
            below *= below + _TWO
        x[i] = _SCALE * (max(x[i], _ZERO) + _ALPHA * below)
