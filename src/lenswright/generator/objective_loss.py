"""The terms of an objective's optical loss besides its spot. Lengths are in focal lengths."""

from lenswright.generator.backend import Array, namespace, ramp, shifted
from lenswright.generator.batch import LensBatch
from lenswright.generator.glass_models import FourLineGlass
from lenswright.generator.scoring import Traced, edge_thickness

MAX_TRACK = 6.0
_SHORT, _LONG = 0.15, 1.5  # working distances: the least allowed, and the longest rewarded


def glass_penalty(lenses: LensBatch, components: Array, glass: FourLineGlass) -> Array:
    """For straying from the glass that is on sale."""
    in_glass, distance = lenses.index[..., 0] > 1, 0 * lenses.thickness
    distance[in_glass] = glass.distance_to_catalog(components[in_glass])
    return (ramp(distance - 0.25) ** 2).sum(-1)


def penalties(
    lenses: LensBatch, components: Array, traced: Traced, glass: FourLineGlass
) -> dict[str, Array]:
    """For each lens, what the optical loss adds to the logarithm of its spot."""
    xp = namespace(components)
    radius, used = traced.semi_diameters, lenses.surfaces_before(lenses.count)
    in_glass = lenses.index[..., 0] > 1
    in_air = used & ~in_glass
    diameter = radius + shifted(radius, 0.0, -1)
    centre, edge = lenses.thickness, edge_thickness(lenses, radius)
    overlap = (ramp(0.015 - edge) + ramp(0.01 - centre)) * in_air
    overlap = overlap + ramp(0.01 + diameter / 30 - edge) * in_glass
    overlap = (
        overlap + (ramp(0.08 - lenses.height) + ramp(abs(lenses.curvature) * radius - 0.9)) * used
    )
    misshapen = (ramp(diameter / 12 - centre) + ramp(centre - 0.3 - diameter / 2)) * in_glass
    back = lenses.back_distance
    return {
        "ray failure": 3 * xp.log1p(3 * traced.steepness),
        "overlap": 10 * overlap.sum(-1),
        "shape": 5 * misshapen.sum(-1),
        "glass": glass_penalty(lenses, components, glass),
        "working distance": 10 * ramp(_SHORT - back)
        - 0.3 * xp.log(back.clip(_SHORT, _LONG) / _LONG),
        "track": 2 * ramp(centre.sum(-1) - MAX_TRACK),
    }
