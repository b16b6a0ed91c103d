"""A lens measured against a specification, by the analyses and not by the search's own merit."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np

from lenswright.analysis.field import illumination
from lenswright.analysis.image_space import sag
from lenswright.analysis.sampling import default_rings, rim
from lenswright.analysis.spot import spot
from lenswright.analysis.tolerance import percentile, tolerance
from lenswright.arrays import Floats
from lenswright.designer.prescriptions import fields_of
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design, Margin
from lenswright.designer.spec import sequence_text
from lenswright.designer.stages import SCORED_FIELDS
from lenswright.errors import LensError
from lenswright.generator.sequences import groups_of
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Field, Lens, Surface
from lenswright.trace.rays import trace_rays

_SWEEP = tuple(np.union1d(SCORED_FIELDS[1:], np.linspace(0.1, 1, 19)).tolist())
_ZONES = np.sqrt(np.linspace(1, 0, 17))  # where the gap between aspheres is measured, rim first
_SIZE_TOLERANCE = 5e-4  # on the focal length and the magnification


def inspect(problem: Problem, lens: Lens) -> Design:
    """The nominal figures of a lens from `in_setting`. They are NaN where rays fail."""
    full = lens.fields[-1].value
    fields = fields_of(problem, full, SCORED_FIELDS)
    spots = np.resize(spot(lens, fields, rings=max(8, default_rings(lens))).rms_um, 5)
    own = lens.surfaces[len(problem.window) : len(lens.surfaces) - len(problem.plates)]
    worst, diameters = _mechanics(problem, lens, fields)
    known = _glass(own)
    worst |= {"max_glass_cost": math.nan} | known  # an unknown cost keeps no limit
    if full:
        worst |= _off_axis(problem, lens, fields_of(problem, full, _SWEEP))
    given = problem.spec.limits.model_dump(exclude_none=True)
    groups = groups_of([*(surface.glass is not None for surface in own[:-1]), False])
    return Design(
        name=lens.name,
        lens=lens,
        sequence=sequence_text(groups),
        elements=sum(groups),
        rms_spot_um=float(np.sqrt((spots**2).mean())),
        rms_spot_by_field_um=tuple(spots.tolist()),
        working_distance=worst["min_working_distance"],
        total_track=worst["max_total_track"],
        element_diameters=diameters,
        distortion_percent=worst.get("max_distortion_percent", 0.0),
        glass_cost=known.get("max_glass_cost"),
        margins=tuple(
            Margin(name, limit, worst[name], name not in given)
            for name, limit in problem.limits.items()
            if name in worst
        ),
    )


def toleranced(problem: Problem, design: Design, trials: int) -> Design:
    """With its figures from `tolerance`. They stay None if too many builds lose their rays."""
    try:
        built = tolerance(design.lens, problem.grade, trials=trials, threads=1)
    except LensError:
        return design
    spot_p90 = float(percentile(built.trials.rms_spot_um, 90))
    figures = built.rms_wavefront_nominal, built.rms_wavefront_p90, spot_p90
    nominal, waves, spot_um = (v if math.isfinite(v) else None for v in figures)
    return replace(
        design, rms_wavefront_waves=nominal, as_built_waves=waves, as_built_spot_um=spot_um
    )


def broken_limits(design: Design) -> list[Margin]:
    return [one for one in design.margins if not one.is_kept]


def is_sound(problem: Problem, design: Design) -> bool:
    """Whether all rays pass, the surfaces are in order, and the size and the limits hold."""
    spec, paraxial = problem.spec, first_order(design.lens)
    sizes = [(paraxial.efl, problem.efl)] if spec.efl or spec.microscope else []
    sizes += [(-paraxial.magnification, abs(spec.magnification))] if spec.magnification else []
    return (
        math.isfinite(design.rms_spot_um)
        and all(surface.thickness >= 0 for surface in design.lens.surfaces)
        and all(math.isclose(*pair, rel_tol=_SIZE_TOLERANCE) for pair in sizes)
        and not broken_limits(design)
    )


def _mechanics(
    problem: Problem, lens: Lens, fields: tuple[Field, ...]
) -> tuple[dict[str, float], tuple[float, ...]]:
    """The worst length of each kind, and each element's diameter with its mount margin."""
    primary, head = [lens.wavelengths[0].nm], len(problem.window)
    hits = trace_rays(lens, *rim(16), fields=fields, wavelengths_nm=primary, hits=True).hits
    assert hits
    end, mount = len(lens.surfaces) - len(problem.plates), problem.limits.get("mount_margin", 0.0)
    height = np.hypot(hits.x, hits.y).max(axis=(1, 2, 3))[1:]
    surfaces = (*lens.surfaces[:end], Surface())
    # A stop in air has no rim, so gaps run past it.
    faces = [s for s in range(head, end) if any(lens.media[s : s + 2])]

    def depth(s: int, clear: float) -> Floats:
        return sag(surfaces[s], _ZONES * (clear + mount * surfaces[s].is_spherical))

    def ground_to(s: int, wider: float, is_concave: bool) -> float:
        has_flat = not surfaces[s].is_spherical or (problem.origin and is_concave)
        return float(height[s]) if has_flat else wider

    found: dict[str, list[float]] = {}
    for a, b in pairwise([*faces, end]):
        centre = sum(surface.thickness for surface in surfaces[a:b])
        if surfaces[a].glass and b < end:  # an element is as wide as its wider face
            wider = float(np.max(height[[a, b]]))
            front = depth(a, ground_to(a, wider, surfaces[a].paraxial_curvature < 0))
            back = depth(b, ground_to(b, wider, surfaces[b].paraxial_curvature > 0))
            found.setdefault("min_center_thickness", []).append(centre)
            found.setdefault("min_edge_thickness", []).append(centre - front[0] + back[0])
            found.setdefault("diameters", []).append(2 * (wider + mount))
        else:  # two elements touch at the narrower one
            clear = float(height[a] if b == end else np.min(height[[a, b]]))
            name = "min_working_distance" if b == end else "min_air_gap"
            found.setdefault(name, []).extend(centre - depth(a, clear) + depth(b, clear))
    diameters = found.pop("diameters")
    track = sum(surface.thickness for surface in lens.surfaces[head:])
    worst = {name: float(np.min(values)) for name, values in found.items()} | {
        "max_center_thickness": max(found["min_center_thickness"]),
        "max_total_track": track,
        "max_diameter": float(np.max(diameters)),
    }
    if problem.geometry.finite:
        distance = lens.object_distance + sum(one.thickness for one in lens.surfaces[:head])
        worst["min_object_distance"] = distance + float(depth(head, height[head]).min())
        worst["max_conjugate_length"] = distance + track
        worst["max_working_f_number"] = first_order(lens).working_f_number
    if problem.as_built:  # edged to a tenth of a millimetre
        most = max(problem.limits.get("max_diameter", math.inf), worst["max_diameter"])
        diameters = np.minimum(np.ceil(10 * np.array(diameters)) / 10, most).tolist()
    return worst, tuple(diameters)


def _glass(surfaces: tuple[Surface, ...]) -> dict[str, float]:
    """The cost of the elements and the worst cemented joint, where the catalog tells."""
    glasses = [surface.glass for surface in surfaces[:-1]]
    costs = [glass.relative_cost for glass in glasses if glass]
    expansions = [glass.expansion_ppm_per_k if glass else None for glass in glasses]
    joints = [abs(a - b) for a, b in pairwise(expansions) if a and b]
    worst = {"max_expansion_mismatch": round(max(joints), 9)} if joints else {}
    return (
        worst if None in costs else worst | {"max_glass_cost": round(sum(filter(None, costs)), 9)}
    )


def _off_axis(problem: Problem, lens: Lens, fields: tuple[Field, ...]) -> dict[str, float]:
    """The chief rays' distortion and angle, and the full field's beam over the axial beam."""
    values, primary = np.array([field.value for field in fields]), [lens.wavelengths[0].nm]
    chief, paraxial = trace_rays(lens, fields=values, wavelengths_nm=primary), first_order(lens)
    ends = [Field(0.0), fields[-1]]
    hits = trace_rays(
        lens, [1, 0, 0], [0, 1, -1], fields=ends, wavelengths_nm=primary, hits=True
    ).hits
    assert hits
    slope_x, slope_y = (one[0, :, 0] / hits.cos_z[0, :, 0] for one in (hits.cos_x, hits.cos_y))
    if problem.geometry.finite:  # in any plane across the axis, as the entrance pupil's
        ideal, x, y = paraxial.magnification * values, slope_x, slope_y
    else:
        ideal = paraxial.efl * np.tan(np.radians(values))
        x, y = hits.x[0, :, 0], hits.y[0, :, 0] - hits.z[0, :, 0] * slope_y
    axial, corner = x[:, 0] * (y[:, 1] - y[:, 2])
    sine = paraxial.indices[-1] * np.abs(chief.cos_y).max()
    worst = {
        "max_distortion_percent": float(100 * np.abs(chief.y[:, 0, 0] / ideal - 1).max()),
        "min_off_axis_beam_percent": float(100 * corner / axial),
        "max_chief_ray_angle_deg": float(np.degrees(np.arcsin(sine.clip(None, 1)))),
    }
    if "min_relative_illumination_percent" in problem.limits:
        light = illumination(lens, fields[::-4]).relative_percent
        worst["min_relative_illumination_percent"] = float(light.min())
    return worst
