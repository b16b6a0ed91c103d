"""Moving a lens from obsolete, model or unwanted glass to the glass that a problem offers."""

from dataclasses import replace

import numpy as np

from lenswright.designer.problem import Problem
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import Surface
from lenswright.optimize.layout import LOCKED_GLASS

_DISPERSION_WEIGHT = 20.0  # a change of 0.02 in the index counts as one of 0.001 in its spread


def is_current(glass: Glass) -> bool:
    return glass.status not in ("obsolete", "model") and bool(glass.maker)


def is_offered(problem: Problem, glass: Glass) -> bool:
    """Whether it is one of the problem's choices, or another grade of one."""
    own = problem.indices[problem.glasses.index(glass)]
    offered = problem.indices[1 : problem.choices + 1]
    return is_current(glass) and bool((offered == own).all(axis=1).any())


def nearest_glass(problem: Problem, glass: Glass, but: tuple[Glass | None, ...] = ()) -> Glass:
    """Of the problem's choices, in index and in dispersion over its wavelengths."""
    apart = problem.indices - glass.index(problem.spec.wavelengths)
    spread = _DISPERSION_WEIGHT * np.ptp(apart, axis=1) * bool(glass.vd)
    order = 1 + np.argsort(np.hypot(apart[:, 0], spread)[1 : problem.choices + 1], kind="stable")
    ranked: list[Glass] = [one for row in order[:3] if (one := problem.glasses[row])]
    return next((one for one in ranked if one not in but), ranked[0])


def unwanted(problem: Problem, surfaces: tuple[Surface, ...], *, only_offered: bool) -> list[int]:
    """The places of the elements that are not of current glass, or of the problem's choices."""
    return [
        s
        for s, surface in enumerate(surfaces[:-1])
        if (glass := surface.glass)
        and not (is_offered(problem, glass) if only_offered else is_current(glass))
    ]


def movable(problem: Problem, places: list[int]) -> list[int]:
    """Those of the origin's that are not locked."""
    assert problem.origin
    return [s for s in places if not problem.origin.locks[s] & LOCKED_GLASS]


def with_nearest_glass(problem: Problem, places: list[int]) -> list[Surface]:
    """The origin's surfaces, with new glass at these places."""
    assert problem.origin
    surfaces = list(problem.origin.surfaces)
    for s in places:
        old, beside = surfaces[s].glass, (surfaces[s - 1].glass, surfaces[s + 1].glass)
        assert old
        surfaces[s] = replace(surfaces[s], glass=nearest_glass(problem, old, beside))
    return surfaces
