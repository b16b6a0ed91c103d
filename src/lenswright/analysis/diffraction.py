"""Strehl ratio, point spread function and MTF, by scalar diffraction from an evenly lit pupil."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lenswright.analysis.exit_pupil import Chords, ExitPupil, X, Y, along, exit_pupil
from lenswright.analysis.image_space import airy_radius_um, image_na, require_image
from lenswright.analysis.sampling import (
    MAX_SAMPLES,
    Coverage,
    Fields,
    checked_count,
    coverage,
    field_sweep,
    spectrum,
)
from lenswright.analysis.spot import spot, spot_diagram
from lenswright.arrays import Floats, Ints
from lenswright.errors import InputError, LensError
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.quadrature import gauss_nodes
from lenswright.trace.rays import as_fields

Complexes: TypeAlias = NDArray[np.complex128]

_LEVELS = (12, 24, 48, 96, 192)  # samples along a chord; at the last, noise is below 0.01
_LEAST_CHORDS = 24
_STEP_WAVES = 0.16  # the RMS change of phase between samples that the quadrature still follows
_BATCH = 16_384  # samples at a time, to stay in the processor's cache
_STREHL_SAMPLES = 48
_FREQUENCIES = 41
_ROUND = (1, 1.5, 2, 3, 4, 5, 6, 8, 10)
_PSF_RINGS = 5  # the least half-width of a PSF, in Airy radii
_MOST_PSF_SAMPLES = 512


@dataclass(frozen=True)
class Strehl:
    """The intensity at the best-fit image point, over that of the same pupil without aberration."""

    over: Coverage
    ratio: Floats  # of all wavelengths at one point, shaped (field,)
    by_wavelength: Floats  # each at its own point, shaped (field, wavelength)
    notes: tuple[str, ...]  # why a field is NaN


@dataclass(frozen=True)
class Mtf:
    """Polychromatic modulation, shaped (field, frequency). Tangential frequencies run along y."""

    over: Coverage
    cycles_per_mm: Floats
    tangential: Floats
    sagittal: Floats
    diffraction_limit: Floats  # of the axial beam, shaped (frequency,)
    notes: tuple[str, ...]  # why a field is NaN


@dataclass(frozen=True)
class Psf:
    """One field's polychromatic image of a point, about the primary wavelength's chief ray."""

    over: Coverage
    position_um: Floats  # of the samples, along both x and y
    intensity: Floats  # shaped (y, x); 1 is the peak without aberration


def strehl(lens: Lens, fields: Fields = None) -> Strehl:
    """The Strehl ratio, where tilt is removed from the wavefront as for its RMS."""
    points, (lengths, weights) = as_fields(lens, fields), spectrum(lens)
    ratio, own = np.full(len(points), np.nan), np.full((len(points), len(lengths)), np.nan)
    notes: list[str] = []
    nodes, node_weights = gauss_nodes(_STREHL_SAMPLES)
    for i, pupil in _pupils(lens, points, notes):
        chords = pupil.chords(Y, _STREHL_SAMPLES)
        length = (chords.high - chords.low)[..., None]
        y = chords.low[..., None] + length * (nodes + 1) / 2
        area = length * chords.width[:, None] * node_weights
        peak = weights * area.sum(axis=(1, 2)) * pupil.half_size.prod(axis=0) / lengths**2
        area /= area.sum(axis=(1, 2), keepdims=True)
        waves = along(chords.waves, y)
        tilt = (y - _sum(area * y)[:, None, None]) * (pupil.half_size[Y] / lengths)[:, None, None]
        moment, spread = _sum(area * tilt * waves), _sum(area * tilt * tilt)
        shifts = np.stack(
            [moment / spread, np.full_like(moment, weights @ moment / (weights @ spread))]
        )
        own[i], common = abs(_phasor_sum(waves - shifts[..., None, None] * tilt, area)) ** 2
        ratio[i] = peak @ common / peak.sum()
    return Strehl(coverage(lens, points), ratio, own, tuple(notes))


def mtf(lens: Lens, fields: Fields = None, *, cycles_per_mm: ArrayLike | None = None) -> Mtf:
    """The pupil's autocorrelation, sampled more finely wherever the wavefront calls for it.

    Frequencies run by default from 0 to `frequency_range(lens)`.
    """
    require_image(lens, "MTF")
    points, (lengths, weights) = as_fields(lens, fields), spectrum(lens)
    if cycles_per_mm is None:
        cycles_per_mm = np.linspace(0, frequency_range(lens), _FREQUENCIES)
    frequencies = np.array(cycles_per_mm, np.float64).ravel()
    if not (0 < len(frequencies) <= MAX_SAMPLES and (frequencies >= 0).all()):
        raise InputError(f"Give 1 to {MAX_SAMPLES} frequencies, each a number of 0 or more.")
    shears = np.outer(lengths, frequencies)  # in numerical aperture
    modulation = np.full((2, len(points), len(frequencies)), np.nan)
    notes: list[str] = []
    for i, pupil in _pupils(lens, points, notes):
        for axis in (X, Y):
            otf = _autocorrelation(pupil, axis, shears / pupil.half_size[axis, :, None])
            modulation[axis, i] = abs(weights @ otf)
    angle = np.arccos(np.minimum(shears / (2 * image_na(lens)), 1))
    limit = weights @ (2 * angle - np.sin(2 * angle)) / np.pi
    return Mtf(coverage(lens, points), frequencies, modulation[Y], modulation[X], limit, (*notes,))


def mtf_by_field(lens: Lens, cycles_per_mm: ArrayLike | None = None, *, count: int = 11) -> Mtf:
    """The MTF from the axis to the largest field, by default at `key_frequencies(lens)`."""
    frequencies = key_frequencies(lens) if cycles_per_mm is None else cycles_per_mm
    return mtf(lens, field_sweep(lens, count), cycles_per_mm=frequencies)


def frequency_range(lens: Lens) -> float:
    """A round frequency in cycles/mm by which the sharpest field's MTF has run its course."""
    cutoff = 2 * image_na(lens) / spectrum(lens)[0][0]
    blur = 1e-3 * np.fmin.reduce(spot(lens).rms_um)
    top = float(np.fmin(cutoff, 0.7 / max(blur, 1e-9)))
    if not 0 < top < math.inf:
        raise LensError("The lens has no MTF: its marginal ray fails or forms no cone.")
    decade = 10.0 ** math.floor(math.log10(top))
    return next(step * decade for step in _ROUND if step * decade >= 0.95 * top)


def key_frequencies(lens: Lens) -> list[float]:
    """Three frequencies in cycles/mm that suit the lens's resolution."""
    top = frequency_range(lens)
    return [float(f"{top * share:.3g}") for share in (0.1, 0.2, 0.4)]


def psf(
    lens: Lens, field: Field | float = 0.0, *, half_width_um: float | None = None, points: int = 129
) -> Psf:
    """The point spread function, by default wide enough for the rays and five Airy radii.

    There are at least `points` samples across, and more where the finest fringes need them.
    """
    require_image(lens, "point spread function")
    (point,), (lengths, weights) = as_fields(lens, [field]), spectrum(lens)
    pupil, rays = exit_pupil(lens, point), spot_diagram(lens, [point])
    reach_um = np.nanmax(np.abs([rays.x_um, rays.y_um - rays.y_um[0, 0, 0]]))
    if half_width_um is None:
        half_width_um = float(np.fmax(_PSF_RINGS * airy_radius_um(lens), 1.2 * reach_um))
    if not 0 < half_width_um < math.inf:
        raise InputError(f"half_width_um must be a positive number, and is {half_width_um:g}.")
    cutoff_per_um = 2e-3 * (pupil.half_size / lengths).max()
    # A sampled pupil repeats the image. The copies must fall well outside the window.
    samples = max(math.ceil(1.5 * cutoff_per_um * (half_width_um + reach_um)), 96)
    if samples > _MOST_PSF_SAMPLES:
        raise LensError(
            f"The image of field {point.value:g} is too wide to sample its fringes. Use the spot "
            "diagram, which describes such an image well."
        )
    count = max(checked_count("points", points), math.ceil(4 * cutoff_per_um * half_width_um)) | 1
    position_um = np.linspace(-half_width_um, half_width_um, count)
    grid = (np.arange(samples) + 0.5) * 2 / samples - 1
    chords = pupil.chords_at(Y, grid, np.full(samples, 2 / samples))
    inside = np.minimum(chords.high[..., None] - grid, grid - chords.low[..., None])
    lit = np.clip(inside * samples / 2 + 0.5, 0, 1)  # the share of each cell within the rim
    waves = chords.waves.transpose(1, 2, 0) @ np.vander(grid, len(chords.waves), increasing=True).T
    peak = weights * lit.sum(axis=(1, 2)) * pupil.half_size.prod(axis=0) / lengths**2
    right = np.zeros((count, count // 2 + 1))  # the image is symmetric about the y axis
    for i, scale in enumerate((pupil.half_size / lengths).T):
        to_x, to_y = _phasors(1e-3 * scale[:, None, None] * np.outer(position_um, grid))
        field_at_pupil = _phasors(-waves[i]) * (lit[i] / lit[i].sum()).astype(np.float32)
        amplitude = to_y @ (to_x[count // 2 :] @ field_at_pupil).T
        right += peak[i] / peak.sum() * (amplitude.real**2 + amplitude.imag**2)
    return Psf(coverage(lens, [point]), position_um, np.hstack([right[:, :0:-1], right]))


def _pupils(
    lens: Lens, fields: tuple[Field, ...], notes: list[str]
) -> Iterator[tuple[int, ExitPupil]]:
    """The fields that have a pupil function, by number. The reasons of the rest go to `notes`."""
    for i, field in enumerate(fields):
        try:
            yield i, exit_pupil(lens, field)
        except LensError as error:
            notes.append(str(error))


def _autocorrelation(pupil: ExitPupil, axis: int, shears: Floats) -> Complexes:
    """The transfer function for shears shaped (wavelength, frequency), in pupil half-widths."""
    otf = np.zeros(shears.shape, np.complex128)
    needed = np.where(shears < 2, 1.0, 0.0)  # samples along a chord, or 0 when done
    for count in _LEVELS:
        colours, columns = np.nonzero((needed > 0) & ((needed <= count) | (count == _LEVELS[-1])))
        if not len(colours):
            continue
        chords = pupil.chords(axis, max(count, _LEAST_CHORDS))
        batch = max(2 * _BATCH // (count * max(count, _LEAST_CHORDS)), 1)
        for start in range(0, len(colours), batch):
            which = colours[start : start + batch], columns[start : start + batch]
            otf[which], step = _overlap(chords, axis, which[0], shears[which], count)
            needed[which] = np.where(step > _STEP_WAVES, count * step / _STEP_WAVES, 0.0)
    return otf


def _overlap(
    chords: Chords, axis: int, colours: Ints, shears: Floats, count: int
) -> tuple[Complexes, Floats]:
    """Each shear's integral over the overlap, and the RMS step of its phase between samples."""
    nodes, weights = gauss_nodes(count)
    if axis == X:  # the phase is odd in x: half of each chord will do, and the integral is real
        nodes, weights = nodes[: count // 2], 2 * weights[: count // 2]
    low, whole = chords.low[colours], (chords.high - chords.low)[colours]
    length = np.maximum(whole - shears[:, None], 0.0)
    first = low[..., None] + length[..., None] * (nodes + 1) / 2
    second = first + (whole - length)[..., None]
    waves = along(chords.waves[:, colours], np.stack([first, second]))
    phase = waves[1] - waves[0]
    area = (length * chords.width / (whole @ chords.width)[:, None])[..., None] * weights
    lengthwise = _sum(np.diff(phase, axis=2) ** 2 * area[:, :, 1:])
    crosswise = _sum(np.diff(phase, axis=1) ** 2 * np.minimum(area[:, 1:], area[:, :-1]))
    step = np.sqrt(np.maximum(lengthwise, crosswise) / (_sum(area) + 1e-300))
    otf = _phasor_sum(phase, area)
    return otf.real.astype(np.complex128) if axis == X else otf, step


def _sum(values: Floats) -> Floats:
    return np.asarray(values.sum(axis=(-2, -1)))


def _radians(waves: Floats) -> NDArray[np.float32]:
    # Sines in single precision are ten times as fast, and exact enough once whole waves are gone.
    return (waves - np.rint(waves)).astype(np.float32) * np.float32(2 * np.pi)


def _phasor_sum(waves: Floats, area: Floats) -> Complexes:
    angle = _radians(waves)
    return np.asarray(_sum(np.cos(angle) * area) + 1j * _sum(np.sin(angle) * area))


def _phasors(waves: Floats) -> NDArray[np.complex64]:
    angle = _radians(waves)
    return np.asarray(np.cos(angle) + np.complex64(1j) * np.sin(angle))
