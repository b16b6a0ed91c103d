"""The rays that tolerancing traces: each field on four sides of the axis, in a pupil that fits."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from lenswright.analysis.apertures import clear_semi_diameters
from lenswright.analysis.image_space import image_tilt, is_afocal, sag
from lenswright.analysis.sampling import gauss_pupil, spectrum
from lenswright.arrays import Floats, Ints, Records
from lenswright.errors import InputError, LensError
from lenswright.lens.prescription import Lens
from lenswright.trace.layout import HIT, LANES, zeros
from lenswright.trace.perturbed import Bench
from lenswright.trace.perturbed_kernels import AIMING, FIELD, FOCUSING, GOAL, PER_X, PER_Y
from lenswright.trace.pupil import entrance
from lenswright.trace.quadrature import gauss_rings
from lenswright.trace.rays import Rays, trace_rays

MAX_RAYS = 1_000_000  # in one build
# Each turns the plane (x, y), as a complex number, about the axis.
_SIDES = np.array([1, -1, 1j, -1j])
_PROBE = 1e-4  # in pupil radii
_FOLD = 0.3  # the least area in the stop that a ray stands for, over that of most rays
_PROFILE = np.linspace(0, 1.25, 251)  # in clear semi-diameters
_WILD = 2.0  # how many times as sharply as within its clear aperture an asphere may bend


def lit_fields(lens: Lens, rings: int) -> Lens:
    """A copy without the fields at which a ray fails."""
    rays = 2 * rings**2 * len(lens.wavelengths) * len(field_numbers(lens))
    if rays > MAX_RAYS:
        raise InputError(
            f"Each trial would trace {rays:,} rays, and the limit is {MAX_RAYS:,}. "
            "Give the lens fewer fields or wavelengths."
        )
    passed = np.asarray(
        trace_rays(lens, *gauss_pupil(rings, half=False)[:2]).passed.all(axis=(1, 2))
    )
    if not passed.any():
        raise LensError("Rays fail at every field, so there is no image to tolerance.")
    lit = tuple(field for field, good in zip(lens.fields, passed, strict=True) if good)
    return lens if passed.all() else replace(lens, fields=lit)


def field_numbers(lens: Lens) -> Ints:
    """For each point that is traced, which of the lens's fields it stands for."""
    sides = [len(_SIDES) if field.value else 1 for field in lens.fields]
    return np.repeat(np.arange(len(sides)), sides)


def bench(
    lens: Lens, gap: int | None, rings: int | tuple[int, ...], *, aimed: bool = True
) -> Bench:
    """The nominal lens's rays, for builds that `gap` refocuses.

    `rings` is their number, or the rays on each. If the lens aims its rays, `aimed` ones keep
    their points in the stop of each build. Others arrive as they do nominally.
    """
    if isinstance(rings, tuple):
        x, y, area = gauss_rings(rings, half=False)
    else:
        x, y, area = gauss_pupil(rings, half=False)
    padding = (0, -len(area) % LANES)
    x, y, area = np.pad(x, padding, "edge"), np.pad(y, padding, "edge"), np.pad(area, padding)
    numbers = field_numbers(lens)
    turns = _SIDES[np.arange(len(numbers)) - np.searchsorted(numbers, numbers)]
    rays = trace_rays(lens, x, y, hits=True)
    starts = _bundles(_on_all_sides(rays, 0, numbers, turns))
    stop = lens.stop if aimed and lens.ray_aiming else 0
    unaimed = np.asarray(zeros((len(numbers), starts.shape[2], AIMING), HIT))
    aims = _aims(lens, x, y, numbers, turns) if stop else unaimed

    points = np.zeros(len(numbers), FIELD)
    points["weight"] = _field_weights(lens)[numbers] / np.bincount(numbers)[numbers]
    tilt = image_tilt(lens, rays.y[:, 0] @ area)[numbers]
    lean = 1j * np.sin(tilt) * turns
    points["normal"] = np.column_stack([lean.real, lean.imag, np.cos(tilt)])
    rims, focusing = _rims(lens), _focusing(lens, gap, stop)
    return Bench(lens, rims, focusing, points, starts, aims, area, np.array(spectrum(lens)))


def _on_all_sides(rays: Rays, number: int, numbers: Ints, turns: NDArray[np.complex128]) -> Floats:
    """Positions and directions on one surface, shaped (6, point, wavelength, ray)."""
    hits = rays.hits
    assert hits
    values = []
    for x, y, z in ((hits.x, hits.y, hits.z), (hits.cos_x, hits.cos_y, hits.cos_z)):
        across = (x[number] + 1j * y[number])[numbers] * turns[:, None, None]
        values += [across.real, across.imag, z[number][numbers]]
    return np.array(values)


def _bundles(values: Floats) -> Records:
    records = np.asarray(zeros((*values.shape[1:-1], values.shape[-1] // LANES), HIT))
    for name, value in zip("xyzlmn", values, strict=True):
        records[name] = value.reshape(*records.shape, LANES)
    return records


def _aims(
    lens: Lens, x: Floats, y: Floats, numbers: Ints, turns: NDArray[np.complex128]
) -> Records:
    """How each ray's start moves it in the stop, from two neighbours in the pupil."""
    pupil = np.concatenate([x, x + _PROBE, x]), np.concatenate([y, y, y + _PROBE])
    rays = trace_rays(lens, *pupil, wavelengths_nm=[lens.wavelengths[0].nm], hits=True)
    start, stop = (
        np.split(_on_all_sides(rays, number, numbers, turns)[:, :, 0], 3, axis=-1)
        for number in (0, lens.stop)
    )
    (a_x, a_y), (b_x, b_y) = ((one - stop[0])[:2] for one in stop[1:])
    a, b, spanned = start[1] - start[0], start[2] - start[0], a_x * b_y - a_y * b_x
    # A ray near a fold of the pupil cannot be aimed by one step, and is left as it is.
    typical = np.median(np.nan_to_num(abs(spanned)), axis=-1, keepdims=True)
    sound = abs(spanned) > _FOLD * typical
    values = np.zeros((6, len(numbers), AIMING, len(x)))
    values[:, :, GOAL] = stop[0]
    np.divide(a * b_y - b * a_y, spanned, out=values[:, :, PER_X], where=sound)
    np.divide(b * a_x - a * b_x, spanned, out=values[:, :, PER_Y], where=sound)
    return _bundles(values).swapaxes(1, 2).copy()


def _rims(lens: Lens) -> Floats:
    """Where each surface stops rays: a polynomial can run wild right beyond its clear aperture."""
    rims = np.full(len(lens.surfaces) + 2, np.inf)
    if aspheres := [s for s, surface in enumerate(lens.surfaces) if any(surface.asphere)]:
        needed = clear_semi_diameters(lens)
        for s in aspheres:
            heights = _PROFILE * max(lens.surfaces[s].semi_diameter or 0.0, needed[s])
            bending, inside = abs(np.diff(sag(lens.surfaces[s], heights), 2)), _PROFILE[1:-1] <= 1
            wild = ~inside & ~(bending <= _WILD * np.fmax.reduce(bending[inside]))
            rims[s + 1] = heights[1:-1][wild].min(initial=np.inf)
    return rims


def _field_weights(lens: Lens) -> Floats:
    weights = np.array([field.weight for field in lens.fields], np.float64)
    weights = weights if weights.any() else np.ones_like(weights)
    return np.asarray(weights / weights.sum())


def _focusing(lens: Lens, gap: int | None, stop: int) -> Records:
    number = len(lens.surfaces) if gap is None else gap
    follows = not any(surface.paraxial_curvature for surface in lens.surfaces[number:])
    pupil = entrance(lens).paraxial.exit_pupil_position
    return np.array([(number, stop, is_afocal(lens), gap is None, pupil, follows)], FOCUSING)
