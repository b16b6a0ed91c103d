"""One field's pupil function, in the coordinates that diffraction needs.

An even grid in the stop is uneven in the image's direction cosines, and the beam there is no
circle. So the rim is kept as a curve, and the wavefront as a polynomial that is checked against
the rays. Integrals then run along chords, at any sampling, without another ray.
"""

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from lenswright.analysis.reference_sphere import on_sphere
from lenswright.analysis.sampling import gauss_pupil, rim, spectrum
from lenswright.arrays import Floats, Ints
from lenswright.errors import LensError
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.pupil import Entrance, entrance

X, Y = 0, 1
_DEGREES = (10, 16, 22)
_RIM, _FINE_RIM = 32, 512
# The fit's RMS error in waves: wanted, and tolerated. The second costs 0.01 of a perfect MTF.
_WANTED, _TOLERATED = 0.004, 0.016
_TOLERATED_SHARE = 0.005  # of a wavefront so poor that only its slopes matter
_DENT = 0.02  # how far the rim may double back, in pupil radii


@dataclass(frozen=True)
class Chords:
    """Parallel chords of the pupil, shaped (wavelength, chord)."""

    low: Floats
    high: Floats
    width: Floats  # of the strip that each stands for; shaped (chord,)
    across: Floats  # where each lies; shaped (chord,)
    waves: Floats  # the wavefront along each, in rising powers: (power, wavelength, chord)


@dataclass(frozen=True)
class ExitPupil:
    """Each wavelength's pupil, moved and scaled to just fill the square from −1 to 1."""

    half_size: Floats  # in numerical aperture, shaped (axis, wavelength)
    outline: Floats  # the half with x ≥ 0 from the top down, shaped (axis, wavelength, point)
    waves: Floats  # coefficients shaped (wavelength, power of x, power of y)

    def chords(self, axis: int, count: int) -> Chords:
        """Chords along `axis`, spaced for quadrature. Those along y cover only x > 0."""
        angle = (np.arange(count // 2 if axis == Y else count) + 0.5) * np.pi / count
        return self.chords_at(axis, np.cos(angle), np.sin(angle) * np.pi / count * (1 + axis))

    def chords_at(self, axis: int, across: Floats, width: Floats) -> Chords:
        low, high = np.empty((2, len(self.waves), len(across)))
        for i, (x, y) in enumerate(self.outline.swapaxes(0, 1)):
            if axis == X:
                high[i] = np.interp(-across, -y, x)
                low[i] = -high[i]
            else:
                widest = x.argmax()
                high[i] = np.interp(abs(across), x[: widest + 1], y[: widest + 1])
                low[i] = np.interp(-abs(across), -x[widest:], y[widest:])
        powers = np.vander(across, self.waves.shape[1], increasing=True).T
        waves = (self.waves if axis == X else self.waves.swapaxes(1, 2)) @ powers
        return Chords(low, high, width, across, waves.swapaxes(0, 1))


def along(waves: Floats, places: Floats) -> Floats:
    """Evaluate polynomials shaped (power, ...) at `places` shaped (..., place)."""
    value = np.zeros_like(places)
    for coefficient in waves[::-1, ..., None]:
        value *= places
        value += coefficient
    return value


def exit_pupil(lens: Lens, field: Field) -> ExitPupil:
    """The field's pupil function, or a `LensError` that says why it cannot be had."""
    return _exit_pupil(entrance(lens), field)


@lru_cache(32)
def _exit_pupil(front: Entrance, field: Field) -> ExitPupil:
    if field.decenter_x:
        raise _refusal(field, "its vignetting factors move the beam sideways")
    for degree in _DEGREES:
        pupil, error, size = _fit(front.lens, field, degree)
        if error < max(_WANTED, _TOLERATED_SHARE * size / 4):
            break
    if not error < max(_TOLERATED, _TOLERATED_SHARE * size):
        raise _refusal(field, "its wavefront is too irregular to sample")
    return pupil


def _refusal(field: Field, reason: str) -> LensError:
    return LensError(f"Field {field.value:g} has no diffraction figures: {reason}.")


def _fit(lens: Lens, field: Field, degree: int) -> tuple[ExitPupil, float, float]:
    """The pupil, with the RMS of the fit's error and of the wavefront, in waves."""
    x, y, area, whitening = _samples(degree)
    sphere, (lengths, weights) = on_sphere(lens, x, y, (field,)), spectrum(lens)
    waves = sphere.opd[0] / lengths[:, None]
    if not np.isfinite(waves).all():
        raise _refusal(field, "some of its rays fail")
    places = np.stack([abs(sphere.aperture_x[0]), sphere.aperture_y[0]])
    outline = places[..., : _RIM // 2 + 1] @ _rim_refinement()
    if outline[Y, 0, 0] < outline[Y, 0, -1]:
        outline = outline[..., ::-1]
    middle = np.stack([np.zeros(len(lengths)), (outline[Y, :, 0] + outline[Y, :, -1]) / 2])
    half_size = (outline - middle[..., None]).max(axis=-1)
    if not half_size.min() > 0:
        raise _refusal(field, "its beam has no width")
    outline, places = (
        (one - middle[..., None]) / half_size[..., None] for one in (outline, places)
    )
    # A convex rim goes out and back once in x, and down once in y.
    if abs(np.diff(outline)).sum(axis=-1).max() > 2 + 2 * _DENT or abs(places).max() > 1 + _DENT:
        raise _refusal(field, "its pupil folds over")

    basis = _monomials(places[X], places[Y], degree) @ whitening
    weighted = (basis * area[:, None]).swapaxes(1, 2)
    normal = weighted @ basis + 1e-13 * np.eye(len(whitening))
    solution = np.linalg.solve(normal, weighted @ waves[..., None])
    errors = ((basis @ solution)[..., 0] - waves) ** 2 @ area
    variance = (waves - (waves @ area)[:, None]) ** 2 @ area
    square = np.zeros((len(lengths), degree + 1, degree + 1))
    square[:, *_powers(degree)] = (whitening @ solution)[..., 0]
    pupil = ExitPupil(half_size, outline, square)
    return pupil, float(np.sqrt(weights @ errors)), float(np.sqrt(weights @ variance))


@cache
def _powers(degree: int) -> tuple[Ints, Ints]:
    x, y = np.array([(i, j) for i in range(0, degree + 1, 2) for j in range(degree + 1 - i)]).T
    return x, y


def _monomials(x: Floats, y: Floats, degree: int) -> Floats:
    of_x, of_y = _powers(degree)
    vander = np.polynomial.polynomial.polyvander
    return np.asarray(vander(x, degree)[..., of_x] * vander(y, degree)[..., of_y])


@cache
def _samples(degree: int) -> tuple[Floats, Floats, Floats, Floats]:
    """Half the rim, then half the disc: x, y, weights, and what makes monomials orthonormal."""
    inner_x, inner_y, area = gauss_pupil(degree + 2, half=True)
    rim_x, rim_y = (one[: _RIM // 2 + 1] for one in rim(_RIM))
    x, y = np.append(rim_x, inner_x), np.append(rim_y, inner_y)
    area = np.append(np.full(len(rim_x), area.min() / 4), area)
    area /= area.sum()
    triangle = np.linalg.qr(_monomials(x, y, degree) * np.sqrt(area)[:, None], mode="r")
    return x, y, area, np.linalg.inv(triangle)


@cache
def _rim_refinement() -> Floats:
    """For each axis, the matrix that interpolates half a rim by its sine or cosine series."""
    coarse, fine = (np.linspace(0, np.pi, count // 2 + 1) for count in (_RIM, _FINE_RIM))
    orders = np.arange(len(coarse))[:, None]
    return np.array(
        [np.linalg.pinv(f(orders * coarse), 1e-9) @ f(orders * fine) for f in (np.sin, np.cos)]
    )
