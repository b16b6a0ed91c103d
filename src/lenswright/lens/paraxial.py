"""First-order optics: focal length, pupils, and the marginal and chief rays."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lenswright.errors import LensError

if TYPE_CHECKING:
    from lenswright.lens.prescription import Lens


@dataclass(frozen=True)
class ParaxialRay:
    """Item i of both tuples is the ray as it arrives at surface i + 1. The last is at the image."""

    heights: tuple[float, ...]
    slopes: tuple[float, ...]

    def scaled(self, factor: float) -> ParaxialRay:
        return ParaxialRay(
            tuple(factor * y for y in self.heights), tuple(factor * u for u in self.slopes)
        )


@dataclass(frozen=True)
class FirstOrder:
    """Paraxial figures at one wavelength. What lies at infinity is `math.inf`."""

    efl: float  # one over the power
    back_focal_distance: float  # from the last refracting surface, for an object at infinity
    image_distance: float  # from the last surface to the paraxial image of the lens's object
    total_track: float  # the length on the axis that surface 1 to the image take up
    entrance_pupil_position: float  # from surface 1
    entrance_pupil_diameter: float
    exit_pupil_position: float  # from the image surface
    exit_pupil_diameter: float
    stop_radius: float
    f_number: float  # the focal length's size over the entrance pupil diameter
    working_f_number: float  # 1 / (2 n′ u′)
    magnification: float  # 0 for an object at infinity
    image_height: float  # of the largest field, in the paraxial image plane
    marginal: ParaxialRay  # from the axial object point through the stop's rim
    chief: ParaxialRay  # from the largest field, taken as positive, through the stop's centre
    indices: tuple[float, ...]  # of the spaces that the rays' slopes belong to


def paraxial_ray(lens: Lens, height: float, slope: float, indices: list[float]) -> ParaxialRay:
    """The ray that meets surface 1 at this height and slope. `indices` is `lens.indices(nm)`."""
    heights, slopes = [height], [slope]
    for surface, before, after in zip(lens.surfaces, indices, indices[1:], strict=False):
        slope = (before * slope - height * surface.paraxial_curvature * (after - before)) / after
        height += slope * surface.thickness
        heights.append(height)
        slopes.append(slope)
    return ParaxialRay(tuple(heights), tuple(slopes))


def axial_ray(lens: Lens, indices: list[float]) -> ParaxialRay:
    """A ray from the axial object point, of no particular size."""
    start = (1.0, 0.0) if math.isinf(lens.object_distance) else (lens.object_distance, 1.0)
    return paraxial_ray(lens, *start, indices)


def focal_length(lens: Lens, wavelength_nm: float | None = None) -> float:
    indices = lens.indices(wavelength_nm)
    return _ratio(-1, indices[-1] * paraxial_ray(lens, 1.0, 0.0, indices).slopes[-1])


def first_order(lens: Lens, wavelength_nm: float | None = None) -> FirstOrder:
    """The paraxial figures of the lens as if this wavelength, by default the primary, led."""
    indices = lens.indices(wavelength_nm)
    stop, distance = lens.stop - 1, lens.object_distance
    level = paraxial_ray(lens, 1.0, 0.0, indices)
    tilted = paraxial_ray(lens, 0.0, 1.0, indices)
    efl = _ratio(-1, indices[-1] * level.slopes[-1])
    axial = level if math.isinf(distance) else axial_ray(lens, indices)
    central = paraxial_ray(lens, -tilted.heights[stop], level.heights[stop], indices)
    if not all(map(math.isfinite, (*axial.heights, *central.heights))):
        raise LensError("A paraxial ray grows without bound. Check the radii and thicknesses.")
    if axial.heights[stop] == 0:
        raise LensError(
            f"The stop, surface {lens.stop}, lies on the object or on an image of it, where it "
            "cannot limit the beam. Move the stop."
        )

    entrance = _ratio(tilted.heights[stop], level.heights[stop])
    marginal = axial.scaled(_aperture_scale(lens, axial, entrance, efl, indices))
    image_distance = _ratio(-axial.heights[-2], axial.slopes[-1])
    chief = central.scaled(_field_scale(lens, central, image_distance))
    exit_position = _ratio(-central.heights[-1], central.slopes[-1])
    pupil = 2 * abs(_height_at(marginal, 0, entrance))
    cone = indices[-1] * marginal.slopes[-1]
    vertices = [0.0]
    for surface in lens.surfaces:
        vertices.append(vertices[-1] + surface.thickness)
    rear = max((s for s in range(len(lens.surfaces)) if indices[s] != indices[s + 1]), default=-2)
    return FirstOrder(
        efl=efl,
        back_focal_distance=_ratio(-level.heights[rear], level.slopes[-1]),
        image_distance=image_distance,
        total_track=max(vertices) - min(vertices),
        entrance_pupil_position=entrance,
        entrance_pupil_diameter=pupil,
        exit_pupil_position=exit_position,
        exit_pupil_diameter=2 * abs(_height_at(marginal, -1, exit_position)),
        stop_radius=abs(marginal.heights[stop]),
        f_number=math.inf if math.isinf(efl) else _ratio(abs(efl), pupil),
        working_f_number=_ratio(0.5, abs(cone)),
        magnification=0.0 if axial is level else _ratio(indices[0] * marginal.slopes[0], cone),
        image_height=_image_height(chief, image_distance),
        marginal=marginal,
        chief=chief,
        indices=tuple(indices),
    )


def _ratio(numerator: float, denominator: float) -> float:
    return numerator / denominator if denominator else math.inf


def _height_at(ray: ParaxialRay, item: int, distance: float) -> float:
    slope = ray.slopes[item]
    return ray.heights[item] + (slope and slope * distance)


def _image_height(ray: ParaxialRay, image_distance: float) -> float:
    slope = ray.slopes[-1]
    return ray.heights[-2] + (slope and slope * image_distance)


def _aperture_scale(
    lens: Lens, axial: ParaxialRay, entrance: float, efl: float, indices: list[float]
) -> float:
    """The factor that turns any ray from the axial object point into the marginal ray."""
    kind, value = lens.aperture.kind, lens.aperture.value
    if kind == "object_na" and not (value < indices[0] and axial.slopes[0]):
        raise LensError(
            f"An object NA ({value:g}) needs an object at a finite distance, and must be less "
            "than the index around it. Mend either, or state the aperture in another way."
        )
    pupil_height = _height_at(axial, 0, entrance)
    cone = indices[-1] * axial.slopes[-1]
    match kind:
        case "entrance_pupil":
            wanted, found = value / 2, pupil_height
        case "f_number":
            wanted, found = efl / value / 2, pupil_height
        case "working_f_number":
            wanted, found = 0.5 / value, cone
        case "image_na":
            wanted, found = value, cone
        case "object_na":
            wanted, found = math.tan(math.asin(value / indices[0])), axial.slopes[0]
        case "stop_radius":
            wanted, found = value, axial.heights[lens.stop - 1]
    scale = abs(_ratio(wanted, found))
    if not 0 < scale < math.inf:
        raise LensError(
            f"The aperture ({kind} = {value:g}) sets no beam, because the focus or the entrance "
            "pupil is at infinity. State the aperture in another way."
        )
    return scale


def _field_scale(lens: Lens, central: ParaxialRay, image_distance: float) -> float:
    """The factor that turns any ray through the stop's centre into the chief ray."""
    wanted = max(abs(field.value) for field in lens.fields)
    if wanted == 0:
        return 0.0
    match lens.field_kind:
        case "angle":
            wanted, found = math.tan(math.radians(wanted)), central.slopes[0]
        case "object_height":
            found = _height_at(central, 0, -lens.object_distance)
        case "paraxial_image_height":
            found = _image_height(central, image_distance)
        case "real_image_height":  # without real rays, this is the nearest that can be had
            found = central.heights[-1]
    if not 0 < abs(found) < math.inf:
        raise LensError(
            f"Fields of the kind '{lens.field_kind}' name no point, because the object, the image "
            "or the entrance pupil is at infinity. State the fields in another way."
        )
    return wanted / found
