"""Lenses from elsewhere, put on a problem's glass and within its thicknesses."""

import numpy as np

from lenswright.arrays import Floats, Ints, Records
from lenswright.designer.problem import Problem
from lenswright.optimize.layout import AIR, CANDIDATE


def adopt(
    problem: Problem, curvature: Floats, thickness: Floats, index: Floats, last: Ints, stop: Ints
) -> Records:
    """CANDIDATE records, less those that the problem cannot use. The arrays are as an Archive's."""
    is_glass = index[..., 0] > 1
    offered = _traits(problem.visible_indices[1 : problem.choices + 1])
    distance = ((_traits(index[is_glass])[:, None] - offered) ** 2).sum(axis=-1)
    ranked = 1 + np.argsort(distance, kind="stable")[:, [0, min(1, len(offered) - 1)]]
    glass, runner_up = np.full((2, *is_glass.shape), AIR)
    glass[is_glass], runner_up[is_glass] = ranked.T
    for s in range(1, glass.shape[1]):  # a glass is never cemented to itself
        glass[:, s] = np.where(glass[:, s] == glass[:, s - 1], runner_up[:, s], glass[:, s])

    # A surface that faces air keeps its power.
    old_step = np.diff(index[..., 0], prepend=1.0)
    new_step = np.diff(problem.visible_indices[glass, 0], prepend=1.0)
    faces_air = np.diff(is_glass, prepend=False)
    scale = np.divide(old_step, new_step, out=np.ones_like(new_step), where=faces_air)
    thinnest, thickest = (
        problem.limits[f"{side}_center_thickness"] / problem.efl for side in ("min", "max")
    )
    lenses = np.zeros(len(last), CANDIDATE)
    slots = np.s_[:, : glass.shape[1]]
    lenses["curvature"][slots], lenses["glass"][slots] = curvature * scale, glass
    lenses["thickness"][slots] = np.where(is_glass, thickness.clip(thinnest, thickest), thickness)
    lenses["last"], lenses["stop"] = last, stop
    usable = ~((glass[:, 1:] == glass[:, :-1]) & is_glass[:, 1:]).any(axis=1)
    if not problem.spec.field_deg:  # with no field, a stop of its own serves nothing
        rows = np.arange(len(last))
        usable &= is_glass[rows, stop] | is_glass[rows, stop - 1]
        lenses["stop"] = 1
    return lenses[usable]


def _traits(index: Floats) -> Floats:
    """Index, dispersion and partial dispersion, in steps that disturb a design about equally."""
    d, c, f, g = np.asarray(index, np.float64).T
    spread = np.maximum(f - c, 1e-4)
    return np.column_stack([d / 0.08, np.log(spread / (d - 1)) / 0.12, (g - f) / spread / 0.02])
