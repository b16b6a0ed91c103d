"""A robust polynomial fit of the rays' slopes over the plate. Lengths here are in metres."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from lenswright.arrays import Bools, Floats, Ints
from lenswright.errors import MeasurementError
from lenswright.spots.lattice import median, monomials

MIN_SPOTS = 9
# The columns of the fit: ten monomials up to the cubes, then these.
_THIRD_ORDER, _FIFTH_ORDER, _SPILL = [10, 11], [12, 13], [14, 15, 16, 17]
_FULL_CUBIC_FROM, _EXTRA_TERMS_FROM = 17, 48
_OUTLIER_SIGMAS, _RAYLEIGH_MEDIAN = 3.6, 1.177


@dataclass(frozen=True)
class Wavefront:
    """Slope = prism − vergence · r + higher terms, with r from the bench's axis."""

    coefficients: Floats  # (term, x or y), for r in units of `radius`
    covariance: Floats  # of the first three terms' coefficients, flattened
    radius: float
    used: Bools
    residuals: Floats
    scatter: float

    @property
    def tilt(self) -> Floats:
        return np.asarray(self.coefficients[0])

    @property
    def vergence(self) -> Floats:
        """The symmetric matrix V, in dioptres."""
        linear = self.coefficients[1:3] / self.radius
        return np.asarray(-(linear + linear.T) / 2)

    @property
    def twist(self) -> float:
        """The slopes' rotation about the axis, in dioptres. No lens causes any."""
        return float(self.coefficients[1, 1] - self.coefficients[2, 0]) / (2 * self.radius)

    def errors(self) -> tuple[Floats, Floats]:
        """Six independent one-sigma errors, of the tilt (6, 2) and of the vergence (6, 2, 2)."""
        variances, directions = np.linalg.eigh(self.covariance)
        modes = (directions * np.sqrt(np.abs(variances))).T.reshape(6, 3, 2)
        linear = modes[:, 1:] / self.radius
        return modes[:, 0], -(linear + linear.transpose(0, 2, 1)) / 2

    def local_vergence(self, points: Floats) -> Floats:
        """V at each point, shaped (point, 2, 2)."""
        step = 1e-4
        shifted = [points / self.radius + step * way for way in (*np.eye(2), *-np.eye(2))]
        slopes = np.array([_terms(where) @ self.coefficients[:14] for where in shifted])
        gradient = (slopes[:2] - slopes[2:]).transpose(1, 0, 2) / (2 * step * self.radius)
        return np.asarray(-(gradient + gradient.transpose(0, 2, 1)) / 2)


def fit_wavefront(
    holes: Floats, slopes: Floats, trusted: Bools, spill: Floats, neighbours: Ints, needed: int
) -> Wavefront:
    """Fit the trusted spots, less those that stray from the others.

    `spill` has two vectors for each spot, along which its neighbours' light may shift it.
    `neighbours` lists the pairs of adjacent spots.
    """
    _require(int(trusted.sum()), needed)
    radius = float(np.hypot(*holes[trusted].T).max())
    terms = np.hstack([_terms(holes / radius), spill])
    chosen = list(range(10)) if trusted.sum() >= _FULL_CUBIC_FROM else [0, 1, 2, *_THIRD_ORDER]
    used = _inliers(terms[:, chosen], slopes, trusted)
    _require(int(used.sum()), max(needed * 3 // 4, len(chosen) + 3))

    def misfit(columns: list[int]) -> float:
        fitted = terms[:, columns] @ _solve(terms[:, columns], slopes, used)[0]
        return float(((slopes - fitted)[used] ** 2).sum())

    if used.sum() >= _EXTRA_TERMS_FROM:
        chosen += [column for column in _SPILL if terms[used, column].any()]
        # A strong lens's fifth-order aberration would leak into its power. Where it does not
        # show, fitting it only adds noise.
        if misfit(chosen) > misfit(chosen + _FIFTH_ORDER) * (1 + 7 / used.sum()):  # χ² falls by 14
            chosen += _FIFTH_ORDER
        used = _inliers(terms[:, chosen], slopes, trusted)

    coefficients = np.zeros((terms.shape[1], 2))
    coefficients[chosen], inverse = _solve(terms[:, chosen], slopes, used)
    residuals = slopes - terms @ coefficients
    freedom = 2 * (int(used.sum()) - len(chosen))
    scatter = max(float(np.sqrt((residuals[used] ** 2).sum() / freedom)), 1e-12)
    student = 1 + 1.4 / freedom  # widens ±1.96σ to Student's 95%
    # Errors that neighbours share, as when the grid beats with the pixels, average out slowly.
    first, second = neighbours[used[neighbours].all(axis=1)].T
    shared = max((residuals[first] * residuals[second]).sum() / (freedom * scatter**2), 0)
    covariance = (student * scatter) ** 2 * (1 + 4 * shared) * np.kron(inverse, np.eye(2))
    if len(chosen) >= 10:
        coefficients[chosen], covariance = _symmetrised(coefficients[chosen], covariance)
    else:  # too few spots to fit coma, which shifts the tilt
        coma = np.abs(coefficients[1:3]).max() ** 2 + (8 * radius) ** 2
        covariance[:2, :2] += np.eye(2) * (coma * np.hypot(*coefficients[0])) ** 2
    return Wavefront(coefficients, covariance[:6, :6], radius, used, residuals, scatter)


def _symmetrised(coefficients: Floats, covariance: Floats) -> tuple[Floats, Floats]:
    """The fit without the four cubic terms that a toric lens's two mirror planes forbid.

    Their noise would triple the axis's error. They stay if the spots show them.
    """
    first, second = np.linalg.eigh(coefficients[1:3] + coefficients[1:3].T)[1].T
    cubes = monomials(np.array([first, second, first + second, first - second]), 3)[:, 6:]
    forbidden = np.zeros((4, *coefficients.shape))
    forbidden[:, 6:10] = [
        np.outer(cubes[0], second),
        np.outer(cubes[1], first),
        np.outer(cubes[2] - cubes[3], first),
        np.outer(cubes[2] + cubes[3], second),
    ]
    forbidden = forbidden.reshape(4, -1)
    sizes, shared = forbidden @ coefficients.ravel(), covariance @ forbidden.T
    weights = np.linalg.pinv(forbidden @ shared)
    if sizes @ weights @ sizes > 20:  # χ² on four degrees, passed by chance once in 2,000
        return coefficients, covariance
    correction = (shared @ weights @ sizes).reshape(coefficients.shape)
    return coefficients - correction, covariance - shared @ weights @ shared.T


def _require(found: int, needed: int) -> None:
    if found < needed:
        raise MeasurementError(
            f"Too few spots: {found} are usable and {needed} are needed. Clean the lens, and "
            "check that it and its mount leave the plate clear."
        )


def _terms(points: Floats) -> Floats:
    squared = (points**2).sum(axis=1, keepdims=True)
    return np.hstack([monomials(points, 3), points * squared, points * squared**2])


def _solve(terms: Floats, slopes: Floats, weights: Floats | Bools) -> tuple[Floats, Floats]:
    weighted = terms.T * weights
    # The ridge leaves a term that the spots do not determine with a huge, finite variance.
    inverse: Any = np.linalg.inv(weighted @ terms + 1e-10 * np.eye(terms.shape[1]))
    return inverse @ (weighted @ slopes), inverse


def _inliers(terms: Floats, slopes: Floats, trusted: Bools) -> Bools:
    weights = trusted.astype(float)
    # Few spots give the scatter poorly, and seem to stray more.
    allowance = 1 + 4 / (trusted.sum() - terms.shape[1])
    for step in range(8):
        coefficients, inverse = _solve(terms, slopes, weights)
        # A spot at the rim pulls the fit to itself. Its leverage undoes that.
        leverage = ((terms @ inverse) * terms).sum(axis=1)
        spread = np.maximum(1 + leverage * (1 - 2 * np.minimum(weights, 1)), 0.02)
        misses = np.hypot(*(slopes - terms @ coefficients).T) / np.sqrt(spread)
        sigmas = misses / (allowance * median(misses[trusted]) / _RAYLEIGH_MEDIAN + 1e-12)
        weights = trusted * (1 / (1 + (sigmas / 3) ** 4) if step < 6 else sigmas < _OUTLIER_SIGMAS)
    return np.asarray(weights > 0)
