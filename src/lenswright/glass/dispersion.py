"""The dispersion formulas of AGF catalogs, under their numbers in that format.

Each takes its coefficients in the catalog's order and a wavelength in µm.
"""

import math
from bisect import bisect
from collections.abc import Callable, Sequence
from typing import Any

Coefficients = Sequence[float]
Formula = Callable[[Coefficients, Any], Any]

TABULATED = 0  # our own: pairs of a wavelength in µm, ascending, and the index there
SCHOTT, SELLMEIER, HERZBERGER, CONRADY, EXTENDED, SELLMEIER_5 = 1, 2, 3, 5, 10, 11
MAX_COEFFICIENTS = 10

LINES_NM = {
    "t": 1013.98,
    "s": 852.11,
    "r": 706.5188,
    "C": 656.2725,
    "C'": 643.8469,
    "D": 589.2938,
    "d": 587.5618,
    "e": 546.074,
    "F": 486.1327,
    "F'": 479.9914,
    "g": 435.8343,
    "h": 404.6561,
    "i": 365.0146,
}


def _power_series(*powers: int) -> Formula:
    return lambda k, um: sum(a * um**power for a, power in zip(k, powers, strict=False)) ** 0.5


def _poles(k: Coefficients, um: Any) -> Any:
    return sum(b * um**2 / (um**2 - c) for b, c in zip(k[::2], k[1::2], strict=True))


def _sellmeier(terms: int) -> Formula:
    return lambda k, um: (1 + _poles(k[: 2 * terms], um)) ** 0.5


def _herzberger(k: Coefficients, um: Any) -> Any:
    pole = 1 / (um**2 - 0.028)
    return k[0] + k[1] * pole + k[2] * pole**2 + k[3] * um**2 + k[4] * um**4 + k[5] * um**6


def _sellmeier_2(k: Coefficients, um: Any) -> Any:
    return (1 + k[0] + k[1] * um**2 / (um**2 - k[2] ** 2) + k[3] / (um**2 - k[4] ** 2)) ** 0.5


def _interpolated(k: Coefficients, um: Any) -> Any:
    """The cubic in 1/λ through the four nearest points, which follows glass closely."""
    first = max(0, min(bisect(k[::2], um) - 2, len(k) // 2 - 4))
    points = list(zip(k[::2], k[1::2], strict=True))[first : first + 4]
    return sum(
        index * math.prod((1 / um - 1 / b) / (1 / a - 1 / b) for b, _ in points if b != a)
        for a, index in points
    )


FORMULAS: dict[int, Formula] = {
    TABULATED: _interpolated,
    SCHOTT: _power_series(0, 2, -2, -4, -6, -8),
    SELLMEIER: _sellmeier(3),
    HERZBERGER: _herzberger,
    4: _sellmeier_2,
    CONRADY: lambda k, um: k[0] + k[1] / um + k[2] / um**3.5,
    6: _sellmeier(4),  # Sellmeier 3
    7: lambda k, um: (k[0] + k[1] / (um**2 - k[2]) - k[3] * um**2) ** 0.5,  # Handbook of Optics 1
    8: lambda k, um: (k[0] + _poles(k[1:3], um) - k[3] * um**2) ** 0.5,  # Handbook of Optics 2
    9: lambda k, um: (k[0] + _poles(k[1:5], um)) ** 0.5,  # Sellmeier 4
    EXTENDED: _power_series(0, 2, -2, -4, -6, -8, -10, -12),
    SELLMEIER_5: _sellmeier(5),
    12: _power_series(0, 2, -2, -4, -6, -8, 4, 6),  # Extended 2
    13: _power_series(0, 2, 4, -2, -4, -6, -8, -10, -12),  # Extended 3
}
