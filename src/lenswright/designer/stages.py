"""The merit at each stage: more rays and firmer limits as lenses near their finish."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lenswright.arrays import Record
from lenswright.designer.problem import Problem
from lenswright.designer.tables import window_saving
from lenswright.optimize.layout import LIMITS, MAX_BUNDLES
from lenswright.optimize.sampling import Sampling

SCORED_FIELDS = tuple(np.sqrt(np.linspace(0, 1, 5)).tolist())  # of equal area
MAX_STEEPNESS = 0.95  # an element's semi-diameter over its shorter radius; 1 is a hemisphere
_NARROW_FIELD_DEG = 10

# Three fields whose weights give the scored five's mean and variance of field². Each has its own
# rings, since the optimiser would bend the ray fan to pass through any that they shared.
_SPARSE = Sampling([0, 0.5**0.5, 1], [0.25, 0.5, 0.25], [], chief_fields=[0.7])
_SPARSE_NARROW = replace(_SPARSE, arms=[[1] * 6, [2, 2, 2, 2], [2, 2, 2, 3, 3]])
_SPARSE_WIDE = replace(_SPARSE, arms=[[1] * 3, [3, 4, 4], [2, 3, 3, 4]])
_MEDIUM = Sampling(
    SCORED_FIELDS,
    [0.2] * 5,
    [[1] * 6, [2, 2, 2, 3, 3], [2, 3, 4], [2, 3, 3, 4], [2, 3, 3, 4, 4]],
    chief_fields=SCORED_FIELDS[1:-1],
    aims_every_wavelength=True,
)
_DENSE = Sampling(
    SCORED_FIELDS,
    [0.2] * 5,
    [
        [1] * 8,
        [2, 3, 3, 4, 4, 4, 4],
        [2, 3, 4, 5, 5, 6, 6],
        [2, 3, 4, 5, 6, 6],
        [3, 4, 5, 6, 6, 6, 6],
    ],
    rim_fields=SCORED_FIELDS[1:-1],
    chief_fields=[*SCORED_FIELDS[1:-1], 0.35, 0.6, 0.79, 0.93],
    aims_every_wavelength=True,
    aim_tolerance=1e-8,
)
# Aspheres can bend to fit any few rays and fields, and run wild between them.
ASPHERE_FIELDS = tuple(np.linspace(0, 1, 11).tolist())
_ASPHERIC = replace(
    _DENSE,
    fields=ASPHERE_FIELDS,
    chief_fields=[0.1, 0.18, 0.27, 0.36, 0.45, 0.55, 0.65, 0.74, 0.82, 0.89, 0.95],
    field_weights=[(share or 0.025) / (5.025 if share < 1 else 10.05) for share in ASPHERE_FIELDS],
    arms=[[1] * 12, *([2, 3, 4, 4, 5, 6, 6, 7, 8][: 9 - f % 3] for f in range(9, -1, -1))],
)
_AXIAL = Sampling([0.0], [1.0], [[1] * 8], aims_every_wavelength=True, aim_tolerance=1e-8)


@dataclass(frozen=True)
class Stage:
    sampling: Record
    limits: Record
    stiffness: float

    @property
    def bundles(self) -> int:
        return int(self.sampling["sets"] * self.sampling["wavelengths"])


def exploring(problem: Problem, wavefront: bool = False) -> Stage:
    """One bundle a wavelength, of which only the primary is aimed."""
    narrow = problem.spec.field_deg < _NARROW_FIELD_DEG
    return _stage(
        problem, _SPARSE_NARROW if narrow else _SPARSE_WIDE, 45.0, wavefront, problem.limits
    )


def settling(problem: Problem, wavefront: bool) -> Stage:
    """Two bundles a wavelength, all aimed, to undo what the search gained from having few rays."""
    return _stage(problem, _MEDIUM, 100.0, wavefront, problem.limits)


def finishing(
    problem: Problem, stiffness: float, wavefront: bool, limits: dict[str, float]
) -> Stage:
    """`limits` are the problem's, tightened."""
    return _stage(problem, _DENSE, stiffness, wavefront, limits)


def length_unit(problem: Problem) -> float:
    """The length, in focal lengths, in which broken limits are counted."""
    geometry = problem.geometry
    return min(geometry.pupil_radius / geometry.efl + 0.3 * geometry.half_field, 0.2)


def _stage(
    problem: Problem, sampling: Sampling, stiffness: float, wavefront: bool, given: dict[str, float]
) -> Stage:
    origin, colours = problem.origin, len(problem.spec.wavelengths)
    vignetting = origin.vignetting if origin else None
    if origin and origin.has_aspheres:
        fits = _ASPHERIC.record(colours)["sets"] * colours <= MAX_BUNDLES
        sampling = _ASPHERIC if fits else _DENSE
    rays = (sampling if problem.spec.field_deg else _AXIAL).record(colours, vignetting)
    rays["wavefront"] = wavefront
    return Stage(rays, _limits(problem, given), stiffness)


def _limits(problem: Problem, given: dict[str, float]) -> Record:
    limits, efl, saving = np.zeros(1, LIMITS)[0], problem.efl, window_saving(problem)

    def limit(name: str) -> float:
        return given.get(name, math.inf if name.startswith("max_") else 0.0)

    for field, name in {
        "min_center": "min_center_thickness",
        "max_center": "max_center_thickness",
        "min_edge": "min_edge_thickness",
        "min_air": "min_air_gap",
        "min_working_distance": "min_working_distance",
        "max_track": "max_total_track",
        "mount": "mount_margin",
    }.items():
        limits[field] = limit(name) / efl
    limits["max_radius"] = limit("max_diameter") / 2 / efl
    limits["min_distance"] = (limit("min_object_distance") - saving) / efl
    limits["max_length"] = (limit("max_conjugate_length") - saving) / efl
    limits["max_distortion"] = limit("max_distortion_percent") / 100
    limits["min_beam"] = limit("min_off_axis_beam_percent") / 100
    limits["min_light"] = limit("min_relative_illumination_percent") / 100
    limits["min_cone"] = 0.5 / limit("max_working_f_number")
    angle = limit("max_chief_ray_angle_deg")
    limits["max_chief_sine"] = math.sin(math.radians(angle)) if angle < 90 else math.inf
    limits["max_price"] = limit("max_glass_cost") * (1 + 1e-12)
    limits["max_mismatch"] = limit("max_expansion_mismatch") * (1 + 1e-12)
    limits["max_steepness"], limits["flats"] = MAX_STEEPNESS, problem.origin is not None
    limits["pupil_radius"] = problem.geometry.pupil_radius / efl
    limits["half_field"], limits["unit"] = problem.geometry.half_field, length_unit(problem)
    return limits
