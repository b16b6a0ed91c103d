"""Real rays through a lens."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lenswright.arrays import Bools, Floats
from lenswright.errors import InputError
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.pupil import entrance

MAX_HITS = 50_000_000  # rays times the surfaces kept, at 56 bytes each


@dataclass(frozen=True)
class Rays:
    """Rays on the image surface, each array shaped (field, wavelength, ray). NaN has failed."""

    x: Floats
    y: Floats
    z: Floats  # from the surface's vertex
    cos_x: Floats  # the direction, after the surface
    cos_y: Floats
    cos_z: Floats
    # From the object point, or from the plane wave through the vertex of surface 1.
    optical_path: Floats
    # The same on every surface, shaped (surface, field, wavelength, ray). Item 0 is where the rays
    # start, measured from surface 1; the last is the image.
    hits: "Rays | None" = None

    @property
    def passed(self) -> Bools:
        return np.isfinite(self.y)


def trace_rays(
    lens: Lens,
    pupil_x: ArrayLike = 0.0,
    pupil_y: ArrayLike = 0.0,
    *,
    fields: Iterable[Field | float] | None = None,
    wavelengths_nm: Iterable[float] | None = None,
    hits: bool = False,
    threads: int | None = None,
) -> Rays:
    """Trace each pupil point at each field and wavelength, by default the lens's own.

    Pupil coordinates are 1 at the rim, and shaped (ray,) or (field, ray). A field given as a
    number is of the lens's `field_kind`, and unvignetted. Semi-diameters stop no ray.
    """
    points = as_fields(lens, fields)
    own = (wavelength.nm for wavelength in lens.wavelengths)
    colours = tuple(map(float, own if wavelengths_nm is None else wavelengths_nm))
    if not (points and colours):
        raise InputError("A trace needs at least one field and one wavelength.")
    pupil = _vignetted(points, pupil_x, pupil_y)
    count = pupil[:, 0].size * len(colours) * (len(lens.surfaces) + 2 if hits else 1)
    if count > MAX_HITS:
        raise InputError(
            f"This trace would keep {count:,} ray hits, and the limit is {MAX_HITS:,}. "
            "Trace the rays in parts."
        )
    front = entrance(lens)
    traced = front.train(colours).trace(
        front.beams(tuple(point.value for point in points)),
        pupil,
        stop=lens.stop if lens.ray_aiming else 0,
        stop_radius=front.stop_radius,
        every_surface=hits,
        threads=threads,
    )
    traced.flags.writeable = False
    return _rays(traced[-1], _rays(traced.swapaxes(0, 1), None) if hits else None)


def as_fields(lens: Lens, fields: Iterable[Field | float] | None) -> tuple[Field, ...]:
    """The lens's fields, or those given."""
    if fields is None:
        return lens.fields
    return tuple(field if isinstance(field, Field) else Field(float(field)) for field in fields)


def stop_radius(lens: Lens) -> float:
    """The radius of the physical stop, which aimed rays fill."""
    return abs(entrance(lens).stop_radius)


def _rays(quantities: Floats, hits: Rays | None) -> Rays:
    x, y, z, cos_x, cos_y, cos_z, optical_path = quantities
    return Rays(x, y, z, cos_x, cos_y, cos_z, optical_path, hits)


def _vignetted(fields: tuple[Field, ...], pupil_x: ArrayLike, pupil_y: ArrayLike) -> Floats:
    """Points in the whole pupil, shaped (field, 2, ray)."""
    try:
        x, y = np.asarray(pupil_x, np.float64), np.asarray(pupil_y, np.float64)
        pupil = np.empty((len(fields), 2, np.broadcast(x, y, [0]).shape[-1]))
        pupil[:, 0], pupil[:, 1] = x, y
    except ValueError:
        raise InputError(
            "Pupil coordinates must be numbers, with x and y shaped alike: (ray,) or (field, ray)."
        ) from None
    factors = np.array(
        [[[1 - f.compress_x, f.decenter_x], [1 - f.compress_y, f.decenter_y]] for f in fields]
    )
    pupil *= factors[..., :1]
    pupil += factors[..., 1:]
    return pupil
