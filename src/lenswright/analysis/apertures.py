"""How large the beams are on each surface, and how they fit within stated semi-diameters."""

from dataclasses import replace

import numpy as np

from lenswright.analysis.sampling import Fields, rim
from lenswright.arrays import Bools, Floats
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.rays import trace

_RIM_POINTS = 32
_OVERFILL = 1.01  # stated semi-diameters are rounded, and may come from one wavelength
_SCAN = np.linspace(-1, 1, 127)
_SHRINKS = np.array([1.0, 0.99, 0.98, 0.96, 0.93, 0.9, 0.85, 0.8, 0.7, 0.5])


def clear_semi_diameters(lens: Lens, fields: Fields = None) -> Floats:
    """The height that real rays reach on surface 1, 2 ... and the image. NaN if none passes."""
    rays = trace(lens, *rim(_RIM_POINTS), fields=fields, hits=True)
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


def vignetted(lens: Lens, *, only_failing: bool = False) -> Lens:
    """A copy with vignetting factors that keep each beam within the stated semi-diameters.

    Each beam becomes an ellipse that passes whole. A field that passes already, or not at all, is
    left as it is. With `only_failing`, so is every field whose rays all reach the image.
    """
    edge = rim(_RIM_POINTS)
    passes = trace(lens, *edge).passed if only_failing else _clears(lens, None, *edge)
    whole = [bool(field.all()) for field in passes]
    if all(whole):
        return lens
    fields = [f if kept else _fit(lens, f) for f, kept in zip(lens.fields, whole, strict=True)]
    return replace(lens, fields=tuple(fields))


def _stated(lens: Lens) -> Floats:
    """Each surface's limit. The aperture, and not its semi-diameter, sizes the stop."""
    limits = np.array([surface.semi_diameter or np.inf for surface in lens.surfaces])
    if lens.ray_aiming:
        limits[lens.stop - 1] = np.inf
    return limits


def _clears(lens: Lens, fields: Fields, x: Floats | float, y: Floats | float) -> Bools:
    """Whether all wavelengths pass within every semi-diameter, shaped (field, ray)."""
    rays = trace(lens, x, y, fields=fields, hits=True)
    assert rays.hits
    squares = rays.hits.x[1:-1] ** 2 + rays.hits.y[1:-1] ** 2
    inside = squares <= (_OVERFILL * _stated(lens))[:, None, None, None] ** 2
    return np.asarray((inside.all(axis=0) & rays.passed).all(axis=1))


def _fit(lens: Lens, field: Field) -> Field:
    """The largest ellipse about the middle of the longest clear stretch of the y axis."""
    steps = np.diff(_clears(lens, [field], 0.0, _SCAN)[0], prepend=False, append=False)
    runs = np.flatnonzero(steps).reshape(-1, 2) - [0, 1]
    if not len(runs):
        return field
    low, high = _SCAN[runs[np.argmax(runs[:, 1] - runs[:, 0])]]
    middle, across = (low + high) / 2, _SCAN[_SCAN >= 0]
    clear = _clears(lens, [field], across, middle)[0] & (across**2 + middle**2 <= 1)
    width, height = across[max(np.logical_and.accumulate(clear).sum() - 1, 0)], (high - low) / 2
    for shrink in _SHRINKS.tolist() if width and height else []:
        fitted = replace(
            field,
            compress_x=1 - (1 - field.compress_x) * float(width) * shrink,
            compress_y=1 - (1 - field.compress_y) * float(height) * shrink,
            decenter_y=field.decenter_y + (1 - field.compress_y) * float(middle),
        )
        if _clears(lens, [fitted], *rim(_RIM_POINTS)).all():
            return fitted
    return field
