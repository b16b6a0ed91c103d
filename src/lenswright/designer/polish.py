"""One lens from the search to a rounded prescription that keeps every limit."""

import math
from collections import defaultdict

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.inspection import broken_limits, inspect, is_sound
from lenswright.designer.prescriptions import to_lens
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design
from lenswright.designer.rounding import Rounding
from lenswright.designer.stages import finishing, length_unit
from lenswright.designer.walk import REFINE
from lenswright.designer.workers import Job, Workers
from lenswright.errors import LensError
from lenswright.optimize.layout import AIR, LOCKED_CURVATURE, LOCKED_THICKNESS

_TRIES = 4
_MARGIN = 2e-4  # by which every limit is tightened, in the optimiser's units
_NEARLY_FLAT = 0.004  # curvature times the typical semi-diameter
# What one of those units is in each limit that is no length.
_UNITS = {
    "max_distortion_percent": 10.0,
    "min_off_axis_beam_percent": 100.0,
    "min_relative_illumination_percent": 100.0,
    "max_chief_ray_angle_deg": 57.0,
    "max_working_f_number": 20.0,
}
# A centre thickness needs no margin, since it can be set to its limit exactly.
_LOCAL_LENGTHS = ("min_edge_thickness", "min_air_gap", "max_diameter")
_LONG_LENGTHS = (
    "min_working_distance",
    "max_total_track",
    "min_object_distance",
    "max_conjugate_length",
)
# The room that each length needs for rounding, in its steps: before the thicknesses are rounded,
# and after. Radii cannot make up for a sum of thicknesses that leaves no working distance.
_UNROUNDED = dict.fromkeys(_LOCAL_LENGTHS, 0.5) | dict.fromkeys(_LONG_LENGTHS, 2.0)
_ROUNDED = dict.fromkeys(_LONG_LENGTHS, 1.0)


def polish(
    workers: Workers, lens: Records, wavefront: bool, iterations: int = 30
) -> tuple[Records, Design | None]:
    """Optimise until the rounded lens is sound. The last try is returned either way."""
    problem, design = workers.problem, None
    room = defaultdict[str, float](float)  # what earlier tries have shown each limit to need

    def refined(start: Records, stiffness: float, steps: dict[str, float]) -> Records:
        limits = _tightened(problem, room, steps)
        stage = finishing(problem, stiffness, wavefront, limits)
        return workers.run(stage, Job(REFINE, start, 0, iterations, 6e-3 / iterations))[0]

    lens = refined(lens, 100.0, {})  # this only approaches the limits
    for attempt in range(_TRIES):
        rounding = Rounding.of(problem, finer=attempt > 1)
        try:
            if problem.spec.microscope and np.isfinite(lens["cost"][0]):
                pupil = to_lens(problem, lens[0], rounding).aperture.value
                lens["extra_aperture"] = pupil / problem.spec.pupil_diameter - 1
            made = lens = refined(lens, 2000.0 if attempt else 1000.0, _UNROUNDED)
            if problem.as_built and np.isfinite(lens["cost"][0]):
                made = refined(_fixed(problem, lens, rounding, not attempt), 1000.0, _ROUNDED)
            if not np.isfinite(made["cost"][0]):
                break
            design = inspect(problem, to_lens(problem, made[0], rounding))
        except LensError:
            break
        if is_sound(problem, design) or lens["violation"][0] > 1e-4:
            break
        for margin in broken_limits(design):
            room[margin.name] -= 2 * margin.margin if math.isfinite(margin.margin) else 0.0
    return lens, design


def _tightened(
    problem: Problem, room: dict[str, float], steps: dict[str, float]
) -> dict[str, float]:
    """The limits less a margin, and less these steps of the rounding."""
    lengths = dict.fromkeys(_LOCAL_LENGTHS + _LONG_LENGTHS, length_unit(problem) * problem.efl)
    step, limits = Rounding.of(problem).step * problem.as_built, dict(problem.limits)
    for name, unit in (_UNITS | lengths).items():
        if name in limits:
            less = _MARGIN * unit + room[name] + step * steps.get(name, 0.0)
            limits[name] += less if name.startswith("min_") else -min(less, limits[name] / 2)
    return limits


def _fixed(problem: Problem, lens: Records, rounding: Rounding, flatten: bool) -> Records:
    """With its thicknesses rounded and locked, and its nearly flat faces too, so radii make up."""
    fixed, efl = lens.copy(), problem.efl
    one = fixed[0]
    for s in range(1, one["last"]):
        if not one["locks"][s] & LOCKED_THICKNESS:
            length = float(one["thickness"][s]) * efl
            one["thickness"][s] = rounding.thickness(length, one["glass"][s] != AIR) / efl
            one["locks"][s] |= LOCKED_THICKNESS
        is_plain = not (one["locks"][s] & LOCKED_CURVATURE or one["used_terms"])
        if flatten and is_plain and abs(one["curvature"][s]) * length_unit(problem) < _NEARLY_FLAT:
            one["curvature"][s] = 0.0
            one["locks"][s] |= LOCKED_CURVATURE
    return fixed
