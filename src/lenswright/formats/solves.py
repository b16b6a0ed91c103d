"""Values that a lens file derives from others. Files store the results of one configuration."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

from lenswright.errors import LensError
from lenswright.lens.paraxial import axial_ray, first_order, paraxial_ray
from lenswright.lens.prescription import Lens

SolveKind = Literal[
    "curvature_pickup",  # `scale` times that of surface `source`, plus `value`
    "thickness_pickup",
    "marginal_slope",  # the curvature that gives the paraxial ray this slope
    "chief_slope",
    "marginal_height",  # the thickness that gives it this height on the next surface
    "chief_height",
    "length",  # the thickness that makes this distance from surface `source` to surface `last`
    "magnification",  # the object distance that gives it
]
_PASSES = 4  # the marginal ray can depend on solved surfaces, through the pupil or the focal length
MAX_SOLVES = 200


@dataclass(frozen=True)
class Solve:
    surface: int
    kind: SolveKind
    value: float = 0.0
    source: int = 0
    scale: float = 1.0
    last: int = 0


def solved(lens: Lens, solves: Iterable[Solve]) -> Lens:
    """The lens with its solves applied, from the front to the back."""
    ordered = sorted(solves, key=lambda solve: (solve.kind == "magnification", solve.surface))
    if len(ordered) > MAX_SOLVES:
        raise LensError(f"The lens has more than {MAX_SOLVES} solves. Freeze some of them.")
    for _ in range(_PASSES):
        before = lens
        for solve in ordered:
            try:
                lens = _apply(lens, solve)
            except (ZeroDivisionError, IndexError):
                raise LensError(
                    f"The solve on surface {solve.surface} ({solve.kind.replace('_', ' ')}) has no "
                    "solution. Replace it with a fixed value."
                ) from None
        if lens == before:
            break
    return lens


def at_paraxial_focus(lens: Lens) -> Lens:
    """The lens with its image surface at the paraxial image, unless that lies at infinity."""
    ray = axial_ray(lens, lens.indices())
    if abs(ray.slopes[-1]) <= 1e-9 * abs(ray.heights[-2]):
        return lens
    return lens.with_thickness(len(lens.surfaces), -ray.heights[-2] / ray.slopes[-1])


def _apply(lens: Lens, solve: Solve) -> Lens:
    number, value = solve.surface, solve.value
    thicknesses = [lens.object_distance, *(surface.thickness for surface in lens.surfaces)]
    match solve.kind:
        case "curvature_pickup":
            curvatures = [0.0, *(surface.curvature for surface in lens.surfaces)]
            return lens.with_surface(
                number, curvature=solve.scale * curvatures[solve.source] + value
            )
        case "marginal_slope" | "chief_slope":
            height, slope, before, after = _ray_at(lens, solve)
            surface = lens.surfaces[number - 1]
            change = after * (slope - value) / (height * (after - before))
            return lens.with_surface(number, curvature=surface.curvature + change)
        case "thickness_pickup":
            thickness = solve.scale * thicknesses[solve.source] + value
        case "marginal_height" if value == 0 and number == len(lens.surfaces):
            return at_paraxial_focus(lens)
        case "marginal_height" | "chief_height":
            height, slope, _, _ = _ray_at(lens, solve)
            thickness = (value - height) / slope
        case "length":
            thickness = thicknesses[number] + value - sum(thicknesses[solve.source : solve.last])
        case "magnification":
            indices = lens.indices()
            level, tilted = (
                paraxial_ray(lens, *ray, indices).slopes[-1] for ray in ((1, 0), (0, 1))
            )
            thickness = (indices[0] / (indices[-1] * value) - tilted) / level
    if number == 0:
        return replace(lens, object_distance=thickness)
    return lens.with_thickness(number, thickness)


def _ray_at(lens: Lens, solve: Solve) -> tuple[float, float, float, float]:
    """The ray's height on the solve's surface, its slope after it, and the two indices."""
    paraxial = first_order(lens)
    ray = paraxial.marginal if solve.kind.startswith("marginal") else paraxial.chief
    number, indices = solve.surface, paraxial.indices
    return ray.heights[number - 1], ray.slopes[number], indices[number - 1], indices[number]
