"""Choosing lenses that differ in form."""

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.problem import Problem
from lenswright.generator.structure import structural_distance

DISTINCT = 0.05  # the distance within which the paper counts a lens as of a reference's structure
# In two or three elements the marginal ray can hardly differ. A Fraunhofer and a Steinheil doublet
# are still different forms, so lenses that are built differently need only this distance.
BUILT_DIFFERENTLY = 0.005
# In order of preference: how many times the best spot a design may have, the distance that it keeps
# from the others, and the one that it keeps from those built differently.
_TIERS = (
    (3.0, 2.5 * DISTINCT, 1.5 * DISTINCT),
    (4.0, DISTINCT, DISTINCT),
    (4.0, DISTINCT, BUILT_DIFFERENTLY),
    (30.0, DISTINCT, DISTINCT),
    (30.0, DISTINCT, BUILT_DIFFERENTLY),
)


def contrast(problem: Problem) -> float:
    """How widely the costs of good forms differ. Tolerances bring them closer together."""
    return 0.5 if problem.as_built else 1.0


def pick_varied(problem: Problem, lenses: Records, count: int) -> list[int]:
    """The places of up to `count` CANDIDATE records, best first. Infinite costs are passed over."""
    cost = lenses["cost"]
    if not np.isfinite(cost).any():
        return []
    shapes, builds = problem.structures(lenses), _builds(lenses)
    # Each lens's distance from the nearest one taken of its own build, and of another.
    from_alike, from_other = np.full((2, len(lenses)), np.inf)
    taken: list[int] = []
    for ratio, alike, other in _TIERS:
        while len(taken) < count:
            fit = (from_alike >= alike) & (from_other >= other)
            fit &= cost <= cost.min() + np.log(ratio) * (contrast(problem) if ratio < 10 else 1.0)
            if not fit.any():
                break
            taken.append(int(np.argmin(np.where(fit, cost, np.inf))))
            distance = structural_distance(shapes, shapes[taken[-1]])
            same = (builds == builds[taken[-1]]).all(axis=1)
            np.minimum(from_alike, distance, out=from_alike, where=same)
            np.minimum(from_other, distance, out=from_other, where=~same)
    return sorted(taken, key=lambda i: cost[i])


def _builds(lenses: Records) -> Records:
    """A code for each element in turn: whether it is cemented to the next, and its power's sign."""
    glass, curvature = (
        lenses[name][:, : lenses["last"].max() + 1] for name in ("glass", "curvature")
    )
    is_element = (glass[:, :-1] > 0) & (np.arange(glass.shape[1] - 1) < lenses["last"][:, None])
    codes = is_element * (1 + (glass[:, 1:] > 0) + 2 * (np.diff(curvature) < 0))
    return np.take_along_axis(codes, np.argsort(~is_element, kind="stable"), axis=1)
