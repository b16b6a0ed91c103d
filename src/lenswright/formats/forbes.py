"""Forbes's Q-type aspheres, rewritten as power series in r.

G. W. Forbes, Opt. Express 15, 5218 (2007) defines them, and Opt. Express 18, 19700 (2010) gives
the recurrence of the polynomials that are used here for the mild kind.
"""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.polynomial import Polynomial

from lenswright.errors import LensError

MAX_TERMS = 16
_SAG_TOLERANCE = 1e-8  # as a share of the normalising radius
_HIGHEST_DEGREE = 22  # in r²; beyond it a power series loses more to rounding than it gains
_X = Polynomial([0.0, 1.0])  # the square of r over the normalising radius


def strong_terms(coefficients: Sequence[float], radius: float) -> dict[int, float]:
    """The terms, by power of r, of a Qcon departure."""
    departure = 0 * _X
    for order, coefficient in enumerate(coefficients):
        jacobi = sum(
            math.comb(order, k) * math.comb(order + 4, k) * (_X - 1) ** k * _X ** (order - k)
            for k in range(order + 1)
        )
        departure = departure + coefficient * _X**2 * jacobi
    return _by_power(departure, radius)


def mild_terms(
    coefficients: Sequence[float], radius: float, curvature: float, conic: float
) -> dict[int, float]:
    """The terms of a Qbfs departure, fitted because it lies along the conic's normal."""
    x = (1 - np.cos(np.linspace(0, np.pi, 200))) / 2
    along_normal = sum(a * q(x) for a, q in zip(coefficients, _mild_polynomials(), strict=False))
    bend = (curvature * radius) * (curvature * radius) * x
    with np.errstate(all="ignore"):
        sag = (1 - x) * along_normal * np.sqrt((1 - conic * bend) / (1 - (1 + conic) * bend))
    if np.isfinite(sag).all():
        for degree in range(len(coefficients), _HIGHEST_DEGREE):
            series = np.polynomial.Chebyshev.fit(x, sag, degree).convert(kind=Polynomial)
            if np.abs(series(x) - sag).max() < _SAG_TOLERANCE * radius:
                return _by_power(_X * series, radius)
    raise LensError("A Q-type asphere is too steep at its normalising radius to be traced.")


def _mild_polynomials() -> Iterator[Polynomial]:
    p_before, p = 2 + 0 * _X, 6 - 8 * _X
    q_before, q = 1 + 0 * _X, (13 - 16 * _X) / math.sqrt(19)
    f_before, f, g = 2.0, math.sqrt(19) / 2, -0.5
    yield q_before
    for order in range(2, MAX_TERMS + 2):
        yield q
        h = -order * (order - 1) / (2 * f_before)
        g = -(1 + g * h) / f
        f_before, f = f, math.sqrt(order * (order + 1) + 3 - g * g - h * h)
        p_before, p = p, (2 - 4 * _X) * p - p_before
        q_before, q = q, (p - g * q - h * q_before) / f


def _by_power(series: Polynomial, radius: float) -> dict[int, float]:
    return {2 * k: float(term) / radius ** (2 * k) for k, term in enumerate(series.coef) if k}
