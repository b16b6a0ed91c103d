"""Many lenses at once, as arrays or tensors, and their paraxial optics."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

from lenswright.generator.backend import Array, like, namespace, shifted
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import Aperture, Field, Lens, Surface, Wavelength

LEAST_HEIGHT = 0.02  # of the marginal ray; what divides by it uses this if it is lower


@dataclass(frozen=True)
class LensBatch:
    """Spherical lenses of unit focal length for an object at infinity, shaped (lens, surface).

    After its `count` surfaces a lens is padded with flat surfaces of no thickness in air.
    """

    curvature: Array
    thickness: Array  # the last reaches the image
    index: Array  # after each surface, shaped (lens, surface, wavelength); the first is the primary
    height: Array  # of the paraxial marginal ray, which enters at 1
    slope: Array  # of that ray, after each surface
    count: Array  # this and the rest have one number a lens, in the type of the others
    stop: Array  # from 0
    pupil_diameter: Array
    half_field_rad: Array

    def __getitem__(self, chosen: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[chosen] for field in fields(self)))

    def surfaces_before(self, end: Array) -> Array:
        """True for each lens's surfaces up to but without its number in `end`."""
        return like(end, range(self.curvature.shape[1])) < end[:, None]

    @property
    def back_distance(self) -> Array:
        return (self.thickness * ~self.surfaces_before(self.count - 1)).sum(-1)

    @property
    def pupil_position(self) -> Array:
        """Of the paraxial entrance pupil, after the first vertex."""
        height = self.height.clip(LEAST_HEIGHT, None)
        steps = self.thickness / (self.index[..., 0] * height * shifted(height, 1.0, -1))
        return (steps * self.surfaces_before(self.stop)).sum(-1)

    def lens(
        self, k: int, glasses: Sequence[Glass | None], wavelengths_nm: Sequence[float], efl: float
    ) -> Lens:
        """Lens `k` with these media, scaled to `efl`. Rays aim at its paraxial pupil."""
        rows = zip(self.curvature[k].tolist(), self.thickness[k].tolist(), glasses, strict=False)
        field_deg = math.degrees(self.half_field_rad[k])
        return Lens(
            tuple(Surface(*row) for row in rows)[: int(self.count[k])],
            Aperture("entrance_pupil", float(self.pupil_diameter[k])),
            stop=int(self.stop[k]) + 1,
            fields=tuple(map(Field, sorted({0.0, 0.7 * field_deg, field_deg}))),
            wavelengths=tuple(map(Wavelength, wavelengths_nm)),
            ray_aiming=False,
        ).scaled(efl)


def marginal_ray(curvature: Array, thickness: Array, index: Array) -> tuple[Array, Array]:
    """The height at each surface and the slope after it, of a ray that enters level at 1."""
    xp = namespace(curvature)
    heights, slopes = [xp.ones_like(curvature[:, 0])], []
    power, reduced = curvature * (index - shifted(index, 1.0)), 0.0
    for bend, length, n in zip(power.T, thickness.T, index.T, strict=True):
        reduced = reduced - heights[-1] * bend
        slopes.append(reduced / n)
        heights.append(heights[-1] + slopes[-1] * length)
    return xp.stack(heights[:-1], -1), xp.stack(slopes, -1)
