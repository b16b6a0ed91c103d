"""Choosing lenses that differ in form."""

import numpy as np

from lenswright.arrays import Bools, Records
from lenswright.designer.problem import Problem
from lenswright.generator.structure import structural_distance

DISTINCT = 0.05  # the distance within which the paper counts a lens as of a reference's structure
# In two or three elements the marginal ray can hardly differ. A Fraunhofer and a Steinheil doublet
# are still different forms, so lenses that are built differently need only this distance.
BUILT_DIFFERENTLY = 0.005
# How many times the best spot a design may have, and whether the smaller distance will do.
_TIERS = ((4.0, False), (4.0, True), (30.0, False), (30.0, True))


def pick_varied(problem: Problem, lenses: Records, count: int) -> list[int]:
    """The places of up to `count` CANDIDATE records, best first. Infinite costs are passed over."""
    cost = lenses["cost"]
    if not np.isfinite(cost).any():
        return []
    shapes, builds = problem.structures(lenses), _builds(lenses)
    far: Bools = np.ones(len(lenses), bool)
    other_build: Bools = np.ones(len(lenses), bool)
    taken: list[int] = []
    for ratio, build_will_do in _TIERS:
        while len(taken) < count:
            open_ = (other_build if build_will_do else far) & (cost <= cost.min() + np.log(ratio))
            if not open_.any():
                break
            best = int(np.argmin(np.where(open_, cost, np.inf)))
            taken.append(best)
            distance = structural_distance(shapes, shapes[best])
            differs = (builds != builds[best]).any(axis=1) & (distance >= BUILT_DIFFERENTLY)
            far &= distance >= DISTINCT
            other_build &= (distance >= DISTINCT) | differs
    return sorted(taken, key=lambda i: cost[i])


def _builds(lenses: Records) -> Records:
    """A code for each element in turn: whether it is cemented to the next, and its power's sign."""
    glass, curvature = lenses["glass"], lenses["curvature"]
    is_element = (glass[:, :-1] > 0) & (np.arange(glass.shape[1] - 1) < lenses["last"][:, None])
    codes = is_element * (1 + (glass[:, 1:] > 0) + 2 * (np.diff(curvature) < 0))
    return np.take_along_axis(codes, np.argsort(~is_element, kind="stable"), axis=1)
