"""The merit at each stage: more rays and firmer limits as lenses near their finish."""

import math
from dataclasses import dataclass, replace

import numpy as np

from lenswright.arrays import Record
from lenswright.designer.problem import Problem
from lenswright.optimize.layout import LIMITS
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
_AXIAL = Sampling([0.0], [1.0], [[1] * 8], aims_every_wavelength=True, aim_tolerance=1e-8)


@dataclass(frozen=True)
class Stage:
    sampling: Record
    limits: Record
    stiffness: float

    @property
    def bundles(self) -> int:
        return int(self.sampling["sets"] * self.sampling["wavelengths"])


def exploring(problem: Problem) -> Stage:
    """One bundle a wavelength, of which only the primary is aimed."""
    narrow = problem.spec.field_deg < _NARROW_FIELD_DEG
    return _stage(problem, _SPARSE_NARROW if narrow else _SPARSE_WIDE, 45.0, 0.0)


def settling(problem: Problem) -> Stage:
    """Two bundles a wavelength, all aimed, to undo what the search gained from having few rays."""
    return _stage(problem, _MEDIUM, 100.0, 0.0)


def finishing(problem: Problem, stiffness: float, margin: float) -> Stage:
    """Each limit is tightened by `margin` of its unit."""
    return _stage(problem, _DENSE, stiffness, margin)


def _stage(problem: Problem, sampling: Sampling, stiffness: float, margin: float) -> Stage:
    spec, given, limits = problem.spec, problem.limits, np.zeros(1, LIMITS).view(np.recarray)[0]
    limits.pupil_radius = spec.pupil_diameter / 2 / spec.efl
    limits.half_field = math.radians(spec.field_deg)
    limits.unit = min(limits.pupil_radius + 0.3 * limits.half_field, 0.2)
    length = margin * limits.unit
    # A centre thickness needs no margin, since it can be set to its limit exactly.
    limits.min_center = given["min_center_thickness"] / spec.efl
    limits.max_center = given["max_center_thickness"] / spec.efl
    limits.min_edge = given["min_edge_thickness"] / spec.efl + length
    limits.min_air = given["min_air_gap"] / spec.efl + length
    limits.min_working_distance = given["min_working_distance"] / spec.efl + length
    limits.max_track = given["max_total_track"] / spec.efl - length
    distortion = given["max_distortion_percent"] / 100
    limits.max_distortion = distortion - min(0.1 * margin, distortion / 2)
    limits.min_beam = given["min_off_axis_beam_percent"] / 100 + margin
    limits.max_steepness = MAX_STEEPNESS - margin
    rays = (sampling if spec.field_deg else _AXIAL).record(len(spec.wavelengths))
    return Stage(rays, limits, stiffness)
