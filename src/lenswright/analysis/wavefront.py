"""The wavefront's error: RMS, fans, maps and Zernike terms, in waves of each wavelength."""

from dataclasses import dataclass
from functools import cache
from math import comb

import numpy as np

from lenswright.analysis.reference_sphere import on_sphere
from lenswright.analysis.sampling import (
    Coverage,
    Fields,
    checked_count,
    coverage,
    default_rings,
    gauss_pupil,
    spectrum,
)
from lenswright.analysis.spot import Fans, fan_pupil
from lenswright.arrays import Floats
from lenswright.lens.prescription import Lens
from lenswright.trace.rays import as_fields

#: The 37 Fringe terms as (n, m). A negative m stands for the sine.
FRINGE_TERMS = (
    *(
        (2 * order - m, sign * m)
        for order in range(6)
        for m in range(order, -1, -1)
        for sign in ((1, -1) if m else (1,))
    ),
    (12, 0),
)
_ZERNIKE_RINGS = 12


@dataclass(frozen=True)
class Wavefront:
    """RMS wavefront error, with piston and tilt removed but not defocus."""

    over: Coverage
    rms_waves: Floats  # of all wavelengths about one image point, so lateral colour counts
    rms_by_wavelength_waves: Floats  # each about its own best point; shaped (field, wavelength)


@dataclass(frozen=True)
class WavefrontMap:
    over: Coverage
    waves: Floats  # shaped (field, wavelength, y, x) from −1 to 1, and NaN outside the pupil


@dataclass(frozen=True)
class Zernike:
    """Fringe terms over the pupil, each 1 at the rim, with the chief ray as reference."""

    over: Coverage
    waves: Floats  # shaped (field, wavelength, term); item 0 is term 1, piston
    residual_waves: Floats  # the RMS of what the terms leave out


def wavefront(lens: Lens, fields: Fields = None, *, rings: int | None = None) -> Wavefront:
    """The RMS error by Gaussian quadrature, with the stop evenly lit."""
    points = as_fields(lens, fields)
    x, y, area = gauss_pupil(default_rings(lens) if rings is None else rings, half=False)
    sphere, (lengths, weights) = on_sphere(lens, x, y, points), spectrum(lens)
    parts = np.stack([sphere.aperture_x, sphere.aperture_y, sphere.opd], axis=2)
    parts = (parts - (parts @ area)[..., None]) / lengths[:, None, None]
    moments = (parts * area) @ parts.swapaxes(-1, -2)
    common = np.tensordot(weights, moments, (0, 1))
    return Wavefront(coverage(lens, points), _without_tilt(common), _without_tilt(moments))


def _without_tilt(moments: Floats) -> Floats:
    """The RMS left by regressing the third quantity on the first two, from their covariances."""
    with np.errstate(divide="ignore", invalid="ignore"):
        for k in range(2):
            moments = moments - moments[..., k, None] * (
                moments[..., k, None, :] / moments[..., k, None, k, None]
            )
    rms: Floats = np.sqrt(np.maximum(moments[..., 2, 2], 0.0))
    return rms


def wavefront_fans(lens: Lens, fields: Fields = None, *, points: int = 41) -> Fans:
    """The optical path difference along the pupil's axes."""
    line, x, y = fan_pupil(points)
    chosen = as_fields(lens, fields)
    waves = _waves(lens, x[1:], y[1:], chosen)
    return Fans(coverage(lens, chosen), line, waves[..., :points], waves[..., points:], "waves")


def wavefront_map(lens: Lens, fields: Fields = None, *, points: int = 65) -> WavefrontMap:
    """The optical path difference on a square grid over the pupil."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, checked_count("points", points))] * 2)
    inside, over = x * x + y * y <= 1, coverage(lens, chosen := as_fields(lens, fields))
    waves = np.full((len(over.fields), len(over.wavelengths_nm), points, points), np.nan)
    waves[:, :, inside] = _waves(lens, x[inside], y[inside], chosen)
    return WavefrontMap(over, waves)


def zernike(lens: Lens, fields: Fields = None) -> Zernike:
    """The 37 Fringe coefficients, by projection."""
    rings, chosen = max(default_rings(lens), _ZERNIKE_RINGS), as_fields(lens, fields)
    x, y, area = gauss_pupil(rings, half=False)
    waves, terms = _waves(lens, x, y, chosen), _fringe_terms(rings)
    coefficients = (waves * area) @ terms.T / (terms**2 @ area)
    residual = np.sqrt((waves - coefficients @ terms) ** 2 @ area)
    return Zernike(coverage(lens, chosen), coefficients, residual)


def _waves(lens: Lens, x: Floats, y: Floats, fields: Fields) -> Floats:
    return on_sphere(lens, x, y, as_fields(lens, fields)).opd / spectrum(lens)[0][:, None]


@cache
def _fringe_terms(rings: int) -> Floats:
    x, y, _ = gauss_pupil(rings, half=False)
    radius, angle = np.hypot(x, y), np.arctan2(y, x)
    rows = []
    for n, m in FRINGE_TERMS:
        half = (n - abs(m)) // 2
        radial = sum(
            (-1) ** k * comb(n - k, k) * comb(n - 2 * k, half - k) * radius ** (n - 2 * k)
            for k in range(half + 1)
        )
        rows.append(radial * (np.sin(-m * angle) if m < 0 else np.cos(m * angle)))
    return np.array(rows)
