"""Editing a lens's form while its paraxial marginal ray keeps its course.

An edit that left curvatures alone would throw the whole change of power onto the solved last
surface. Instead, each group's rear surface is solved to give the slope that the draft asks for.
"""

from lenswright.arrays import Floats, Record
from lenswright.compiled import inner
from lenswright.optimize.constraints import is_free_stop
from lenswright.optimize.layout import AIR
from lenswright.optimize.paraxial import vergence


@inner
def open_draft(indices: Floats, lens: Record, draft: Record) -> None:
    last, y, nu = 0, 1.0, vergence(lens)
    draft.glass[0], draft.slope[0], draft.height[0], draft.thickness[0] = AIR, nu, 1.0, 0.0
    draft.stop_offset, draft.stop_origin = 0.0, 0
    for s in range(1, lens.last + 1):
        index = indices[lens.glass[s], 0]
        nu -= y * lens.curvature[s] * (index - indices[lens.glass[s - 1], 0])
        if is_free_stop(lens, s):
            before, after = max(draft.thickness[last], 1e-6), max(lens.thickness[s], 1e-6)
            draft.stop_offset = before / (before + after) if last else after
            draft.thickness[last], draft.stop_origin = before + after, lens.origin[s]
        else:
            last += 1
            draft.curvature[last], draft.thickness[last] = lens.curvature[s], lens.thickness[s]
            draft.glass[last], draft.slope[last], draft.height[last] = lens.glass[s], nu, y
            draft.origin[last] = lens.origin[s]
        if s == lens.stop:
            draft.stop = last
        y += nu * lens.thickness[s] / index
    draft.last = last


@inner
def close_draft(indices: Floats, draft: Record, lens: Record) -> bool:
    """Make the lens. False if it would cement a glass to itself."""
    stop = min(draft.stop, draft.last)
    is_free = stop == 0 or (
        draft.stop_offset > 0 and draft.glass[stop] == AIR and stop < draft.last
    )
    last, y, nu = 0, 1.0, draft.slope[0]
    lens.glass[0] = AIR
    for s in range(draft.last + 1):
        if s:
            if draft.glass[s] == draft.glass[s - 1]:
                return False
            index = indices[draft.glass[s], 0]
            step, c = index - indices[draft.glass[s - 1], 0], draft.curvature[s]
            if draft.glass[s] == AIR:
                c = (nu - draft.slope[s]) / (y * step)
            nu -= y * c * step
            y += nu * draft.thickness[s] / index
            last += 1
            lens.curvature[last], lens.thickness[last] = c, draft.thickness[s]
            lens.glass[last], lens.origin[last] = draft.glass[s], draft.origin[s]
        if s == stop:
            if is_free:
                after = draft.thickness[s] * (1.0 - draft.stop_offset) if s else draft.stop_offset
                lens.thickness[last] = draft.thickness[s] - after if s else 0.0
                last += 1
                lens.curvature[last], lens.thickness[last], lens.glass[last] = 0.0, after, AIR
                lens.origin[last] = draft.stop_origin
                y += 0.0 if s else nu * after
            lens.stop = last
    lens.last, lens.glass[last + 1] = last, AIR
    return True


@inner
def copy_surface(source: Record, s: int, target: Record, t: int) -> None:
    target.curvature[t], target.thickness[t] = source.curvature[s], source.thickness[s]
    target.slope[t], target.height[t] = source.slope[s], source.height[s]
    target.glass[t], target.origin[t] = source.glass[s], source.origin[s]


@inner
def repeat_surface(draft: Record, s: int) -> None:
    """Make surface s + 1 a copy of s, and move the later ones back."""
    for later in range(draft.last, s - 1, -1):
        copy_surface(draft, later, draft, later + 1)
    draft.last += 1
    draft.origin[s + 1] = 0
    if draft.stop > s:
        draft.stop += 1


@inner
def drop_surface(draft: Record, s: int) -> None:
    for later in range(s, draft.last):
        copy_surface(draft, later + 1, draft, later)
    draft.last -= 1
    if draft.stop >= s and draft.stop > 1:
        draft.stop -= 1


@inner
def group_start(draft: Record, s: int) -> int:
    """The first surface of the group that surface s belongs to."""
    while draft.glass[s - 1] != AIR:
        s -= 1
    return s


@inner
def group_end(draft: Record, s: int) -> int:
    while draft.glass[s] != AIR:
        s += 1
    return s


@inner
def count_elements(draft: Record, end: int) -> int:
    """In front of surface `end`."""
    elements = 0
    for s in range(1, end):
        if draft.glass[s] != AIR:
            elements += 1
    return elements
