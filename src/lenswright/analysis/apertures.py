"""How large the beams are on each surface, and how they fit within stated semi-diameters."""

from dataclasses import replace

import numpy as np

from lenswright.analysis.sampling import Fields, rim
from lenswright.arrays import Floats
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.rays import trace_rays

_RIM_POINTS = 32
_OVERFILL = 1.01  # stated semi-diameters are rounded, and may come from one wavelength
_SCAN = np.linspace(-1, 1, 95)
_ROW, _ROW_ANGLES = np.linspace(0, 1, 16), (np.arange(10) + 0.5) * np.pi / 10
_SHRINKS = (1.0, 0.98, 0.96, 0.93, 0.9, 0.8, 0.7, 0.5)  # tried in turn until the ellipse is tame
_WILD = 2.0  # how many times as wide a spot the rays outside a semi-diameter may make


def clear_semi_diameters(lens: Lens, fields: Fields = None) -> Floats:
    """The height that real rays reach on surface 1, 2 ... and the image. NaN if none passes."""
    rays = trace_rays(lens, *rim(_RIM_POINTS), fields=fields, hits=True)
    assert rays.hits
    squares = (rays.hits.x[1:] ** 2 + rays.hits.y[1:] ** 2)[:, rays.passed]
    heights: Floats = np.sqrt(np.fmax.reduce(squares, axis=1, initial=np.nan))
    return heights


def with_clear_semi_diameters(lens: Lens, fields: Fields = None) -> Lens:
    """A copy whose semi-diameters are those that its rays need."""
    heights = [None if np.isnan(h) else h for h in clear_semi_diameters(lens, fields).tolist()]
    *surfaces, image = (
        replace(surface, semi_diameter=height)
        for surface, height in zip((*lens.surfaces, lens.image), heights, strict=True)
    )
    return replace(lens, surfaces=tuple(surfaces), image=image)


def overfilled_surfaces(lens: Lens) -> list[int]:
    """The numbers of the surfaces on which rays pass outside the stated semi-diameter."""
    over = clear_semi_diameters(lens)[:-1] > _OVERFILL * _stated(lens)
    return [int(i) + 1 for i in np.flatnonzero(over)]


def vignetted(lens: Lens) -> Lens:
    """A copy with vignetting factors that stand for what the stated semi-diameters let through.

    Each beam becomes the ellipse with the centroid and second moments of its clear part, where
    rays that fail count as stopped. A field that passes whole, or not at all, is left as it is.
    """
    fill = _fill(lens, lens.fields, *rim(_RIM_POINTS)).max(axis=1)
    fields = [
        field if most <= _OVERFILL else _fit(lens, field)
        for field, most in zip(lens.fields, fill, strict=True)
    ]
    return lens if fields == list(lens.fields) else replace(lens, fields=tuple(fields))


def _stated(lens: Lens) -> Floats:
    """Each surface's limit. Aimed rays fill the stop that the aperture sets, whatever is stated."""
    limits = np.array([surface.semi_diameter or np.inf for surface in lens.surfaces], float)
    if lens.ray_aiming:
        limits[lens.stop - 1] = np.inf
    return limits


def _probe(
    lens: Lens, fields: Fields, x: Floats | float, y: Floats | float
) -> tuple[Floats, Floats]:
    """The largest share of a semi-diameter that each ray takes, and where it lands as (x, y).

    Each is shaped (field, ray), and NaN for a failed ray.
    """
    primary = [lens.wavelengths[0].nm]
    hits = trace_rays(lens, x, y, fields=fields, wavelengths_nm=primary, hits=True).hits
    assert hits
    places = np.stack([hits.x[1:, :, 0], hits.y[1:, :, 0]])
    limits = np.append(_stated(lens), np.inf)[:, None, None]
    return (np.sqrt((places**2).sum(axis=0)) / limits).max(axis=0), places[:, -1]


def _fill(lens: Lens, fields: Fields, x: Floats | float, y: Floats | float) -> Floats:
    return _probe(lens, fields, x, y)[0]


def _is_tame(lens: Lens, field: Field) -> bool:
    """Whether the rim's rays pass, and those just outside a semi-diameter land near the others.

    An asphere's polynomial can run wild right beyond its clear aperture.
    """
    fill, landing = _probe(lens, [field], *rim(_RIM_POINTS))
    clear = landing[:, fill <= _OVERFILL]
    if np.isnan(fill).any() or not clear.size:
        return False
    if np.ptp(landing, axis=-1).max() > _WILD * np.ptp(clear, axis=-1).max():
        return False
    return bool(trace_rays(lens, *rim(_RIM_POINTS), fields=[field]).passed.all())


def _reach(places: Floats, fill: Floats) -> Floats:
    """How far each row of places stays clear, from its start."""
    rows, blocked = np.arange(len(places)), ~(fill <= 1)
    after = np.where(blocked.any(axis=1), blocked.argmax(axis=1), fill.shape[1] - 1)
    before = np.maximum(after - 1, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        share = (1 - fill[rows, before]) / (fill[rows, after] - fill[rows, before])
    share = np.where(blocked.any(axis=1), np.where(np.isfinite(share), share, 0.0), 1.0)
    return np.asarray(places[rows, before] * (1 - share) + places[rows, after] * share)


def _fit(lens: Lens, field: Field) -> Field:
    """The ellipse for the clear part round the chief ray, or else round the longest stretch."""
    fill = _fill(lens, [field], 0.0, _SCAN)[0]
    runs = np.flatnonzero(np.diff(fill <= 1, prepend=False, append=False)).reshape(-1, 2)
    if not len(runs):
        return field
    middle = len(_SCAN) // 2
    if not fill[middle] <= 1:
        middle = int(runs[np.argmax(runs[:, 1] - runs[:, 0])].sum() - 1) // 2
    low, high = (
        _reach(_SCAN[None, middle::way], fill[None, middle::way]).item() for way in (-1, 1)
    )
    y = (low + high) / 2 + (high - low) / 2 * np.cos(_ROW_ANGLES)
    x = np.outer(np.sqrt(1 - y * y), _ROW)
    width = _reach(x, _fill(lens, [field], x.ravel(), np.repeat(y, len(_ROW))).reshape(x.shape))
    area = width * np.sin(_ROW_ANGLES)
    if not (high > low and area.any()):
        return field
    area /= area.sum()
    centre = float(area @ y)
    half_x, half_y = 2 * np.sqrt([area @ width**2 / 3, area @ (y - centre) ** 2])
    if field.value == field.decenter_y == 0 and field.compress_x == field.compress_y:
        half_x, half_y, centre = high, high, 0.0  # the axial beam stays round
    for shrink in _SHRINKS:
        fitted = replace(
            field,
            compress_x=1 - (1 - field.compress_x) * float(half_x) * shrink,
            compress_y=1 - (1 - field.compress_y) * float(half_y) * shrink,
            decenter_y=field.decenter_y + (1 - field.compress_y) * centre,
        )
        if _is_tame(lens, fitted):
            return fitted
    return field
