"""A lens measured against a specification, by the analyses and not by the search's own merit."""

import math
from itertools import pairwise

import numpy as np

from lenswright.analysis.image_space import sag
from lenswright.analysis.sampling import rim
from lenswright.analysis.spot import spot
from lenswright.arrays import Floats
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design, Margin
from lenswright.designer.spec import sequence_text
from lenswright.designer.stages import SCORED_FIELDS
from lenswright.generator.sequences import groups_of
from lenswright.lens.prescription import Lens
from lenswright.trace.rays import trace

_DISTORTION_FIELDS = np.union1d(SCORED_FIELDS[1:], np.linspace(0.1, 1, 19))
_ROUNDING = 1e-12  # relative: a thickness that equals its limit must not fail on its last bit


def inspect(problem: Problem, lens: Lens) -> Design:
    """The lens's figures, which are NaN where rays fail."""
    field_deg = problem.spec.field_deg
    fields = [field_deg * share for share in SCORED_FIELDS]
    spots = spot(lens, fields, rings=8).rms_um
    worst = _mechanics(lens, fields) | _off_axis(lens, field_deg)
    given = problem.spec.limits.model_dump(exclude_none=True)
    costs = [glass.relative_cost for glass in lens.glasses]
    groups = groups_of(surface.glass is not None for surface in lens.surfaces)
    return Design(
        name=lens.name,
        lens=lens,
        sequence=sequence_text(groups),
        elements=lens.elements,
        rms_spot_um=float(np.sqrt((spots**2).mean())),
        rms_spot_by_field_um=tuple(spots.tolist()),
        working_distance=worst["min_working_distance"],
        total_track=worst["max_total_track"],
        distortion_percent=worst.get("max_distortion_percent", 0.0),
        glass_cost=None if None in costs else round(sum(filter(None, costs)), 2),
        margins=tuple(
            Margin(name, limit, worst[name], name not in given)
            for name, limit in problem.limits.items()
            if name in worst
        ),
    )


def broken_limits(design: Design) -> list[Margin]:
    return [one for one in design.margins if not one.margin >= -_ROUNDING * one.limit]


def is_sound(problem: Problem, design: Design) -> bool:
    """Whether all rays pass, the surfaces are in order, and the focal length and limits hold."""
    return (
        math.isfinite(design.rms_spot_um)
        and all(surface.thickness >= 0 for surface in design.lens.surfaces)
        and math.isclose(design.lens.efl, problem.spec.efl, rel_tol=2e-4)
        and not broken_limits(design)
    )


def _mechanics(lens: Lens, fields: list[float]) -> dict[str, float]:
    """The worst thickness of each kind. A stop in air has no rim, so gaps run past it."""
    primary = [lens.wavelengths[0].nm]
    hits = trace(lens, *rim(16), fields=fields, wavelengths_nm=primary, hits=True).hits
    assert hits
    height = np.hypot(hits.x, hits.y).max(axis=(1, 2, 3))[1:]
    surfaces = (*lens.surfaces, lens.image)
    media = [None, *(surface.glass for surface in lens.surfaces)]
    faces = [s for s, sides in enumerate(pairwise(media)) if any(sides)]
    found: dict[str, list[float]] = {}
    for a, b in pairwise([*faces, len(lens.surfaces)]):
        centre = sum(surface.thickness for surface in surfaces[a:b])
        # An element is as wide as its wider face; two elements touch at the narrower one.
        across = max if surfaces[a].glass else min
        radius = height[a] if a == faces[-1] else across(height[a], height[b])
        edge = centre - float(sag(surfaces[a], radius)) + float(sag(surfaces[b], radius))
        if surfaces[a].glass:
            found.setdefault("min_center_thickness", []).append(centre)
            found.setdefault("min_edge_thickness", []).append(edge)
        else:
            name = "min_working_distance" if a == faces[-1] else "min_air_gap"
            found.setdefault(name, []).extend([centre, edge])
    return {name: float(np.min(values)) for name, values in found.items()} | {
        "max_center_thickness": max(found["min_center_thickness"]),
        "max_total_track": sum(surface.thickness for surface in lens.surfaces),
    }


def _off_axis(lens: Lens, field_deg: float) -> dict[str, float]:
    """Distortion, and the full field's beam: its width times its height over the axial beam's."""
    if not field_deg:
        return {}
    angles: Floats = field_deg * _DISTORTION_FIELDS
    primary = [lens.wavelengths[0].nm]
    rays = trace(
        lens, [0, 1, 0, 0], [0, 0, 1, -1], fields=angles, wavelengths_nm=primary, hits=True
    )
    assert rays.hits
    ideal = lens.efl * np.tan(np.radians(angles))
    x, y, z = (coordinate[0, -1, 0] for coordinate in (rays.hits.x, rays.hits.y, rays.hits.z))
    in_plane = y - z * math.tan(math.radians(field_deg))
    beam = 2 * x[1] * (in_plane[2] - in_plane[3]) / lens.aperture.value**2
    return {
        "max_distortion_percent": float(100 * np.abs(rays.y[:, 0, 0] / ideal - 1).max()),
        "min_off_axis_beam_percent": float(100 * beam),
    }
