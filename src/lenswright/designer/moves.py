"""Random lenses, and the random edits by which the search leaves a local minimum."""

from lenswright.arrays import Floats, Record
from lenswright.compiled import inner
from lenswright.designer.chance import below, log_uniform, normal, uniform
from lenswright.designer.draft import (
    copy_surface,
    count_elements,
    drop_surface,
    group_end,
    group_start,
    repeat_surface,
)
from lenswright.designer.layout import NEIGHBOURS
from lenswright.optimize.layout import AIR, MAX_PLATE_FACES, SLOTS

RANKED_GLASS, ANY_GLASS, NEAR_GLASS, EXCHANGE_GLASS = range(4)
BEND, REVERSE, MOVE_STOP, RESPACE, SHIFT_POWER = range(4, 9)
CEMENT, SPLIT, RELOCATE, INSERT, CROSS = range(9, 14)
KEEP_FORM, KEEP_SEQUENCE = range(BEND), range(CEMENT)
MAX_GROUP = 3
_MOST_SURFACES = SLOTS - MAX_PLATE_FACES - 6  # that leave room for one more element


@inner
def _any_glass(search: Record) -> int:
    return 1 + below(search, search.glasses)


@inner
def _any_element(search: Record) -> int:
    """The front surface of a random element."""
    while True:
        s = 1 + below(search, search.draft.last - 1)
        if search.draft.glass[s] != AIR:
            return s


@inner
def _bending(search: Record, limits: Record, s: int) -> float:
    """A random curvature that the beam at surface s can take."""
    beam = limits.pupil_radius * abs(search.draft.height[s]) + 0.3 * limits.half_field
    return float(0.3 * normal(search) / (beam + 0.03))


@inner
def _any_thickness(search: Record, limits: Record) -> float:
    return float(limits.min_center + uniform(search) ** 2 * (limits.max_center - limits.min_center))


@inner
def _place_stop(search: Record, limits: Record, s: int) -> None:
    draft = search.draft
    draft.stop, draft.stop_offset = min(max(s, 0), draft.last), 0.1 + 0.8 * uniform(search)
    draft.stop_origin = 0
    if limits.half_field == 0.0:
        draft.stop, draft.stop_offset = 1, 0.0
    elif draft.stop == 0:
        draft.stop_offset *= 2.0 * limits.pupil_radius
    elif draft.thickness[draft.stop] < 4.0 * limits.min_air or uniform(search) < 0.25:
        draft.stop_offset = 0.0


@inner
def draft_random_lens(search: Record, limits: Record, entry: float) -> None:
    """`entry` is the slope of the marginal ray, at unit height."""
    draft, elements = search.draft, search.most
    if uniform(search) < 0.2:
        elements = search.fewest + below(search, search.most - search.fewest + 1)
    room = min(limits.max_track - limits.min_working_distance, 4.0) * uniform(search)
    cementing, wander = 0.6 * uniform(search), 0.1 + 0.7 * uniform(search)
    draft.glass[0], draft.slope[0] = AIR, entry
    s = placed = groups = 0
    y = 1.0
    while placed < elements:
        size = 1
        while size < min(MAX_GROUP, elements - placed) and uniform(search) < cementing:
            size += 1
        if search.groups:
            size = search.sequence[groups]
        placed, groups, before = placed + size, groups + 1, draft.slope[s]
        slope = entry - (placed / elements) ** 2
        if placed < elements:
            slope += wander * normal(search)
        for member in range(size + 1):
            s += 1
            draft.height[s], draft.slope[s], draft.origin[s] = y, slope, 0
            draft.curvature[s] = 0.7 * _bending(search, limits, s)
            if member == 0:
                draft.curvature[s] += 0.8 * (before - slope) / y
            draft.glass[s], draft.thickness[s] = _any_glass(search), _any_thickness(search, limits)
        gap = limits.min_air + room * uniform(search) ** 3 / elements**0.5
        draft.glass[s], draft.thickness[s] = AIR, gap
        y = max(y + slope * gap, 0.2)
    draft.last = s
    _place_stop(search, limits, below(search, s + 1))


@inner
def _remove_element(search: Record) -> None:
    draft = search.draft
    s = _any_element(search)
    first, end = group_start(draft, s), group_end(draft, s)
    if end - first > 1:
        drop_surface(draft, s)
        if s > first and uniform(search) < 0.5:
            draft.thickness[s - 1] *= 1.5
        return
    # Its power goes to the group in front of it or, by default, to the one behind.
    if s > 1 and (end == draft.last or uniform(search) < 0.5):
        draft.slope[s - 1] = draft.slope[end]
    draft.thickness[s - 1] += 0.6 * draft.thickness[s] + draft.thickness[end]
    drop_surface(draft, s)
    drop_surface(draft, s)


@inner
def _insert_element(search: Record, limits: Record) -> None:
    draft = search.draft
    s = _any_element(search)
    first, end = group_start(draft, s), group_end(draft, s)
    glass = _any_glass(search)
    if uniform(search) < 0.4:
        glass = draft.glass[_any_element(search)]
    if end - first < MAX_GROUP and uniform(search) < 0.3:
        repeat_surface(draft, s)
        draft.thickness[s] = draft.thickness[s + 1] = max(
            0.6 * draft.thickness[s], limits.min_center
        )
        draft.curvature[s + 1] = 0.5 * (draft.curvature[s] + draft.curvature[s + 2])
        draft.curvature[s + 1] += 0.5 * _bending(search, limits, s)
        draft.glass[s + below(search, 2)] = glass
        return

    # A meniscus that hugs a neighbour has no power, and sits at a saddle point of the merit.
    in_front = uniform(search) < 0.5
    before, neighbour = (first - 1, first) if in_front else (end, end)
    c, height = draft.curvature[neighbour], draft.height[neighbour]
    change = draft.slope[end] - draft.slope[first - 1]
    share = 0.0 if uniform(search) < 0.5 else 0.5 * normal(search) + 0.3
    thickness, gap = _any_thickness(search, limits), 1.5 * limits.min_air
    rest = max(draft.thickness[before] - thickness - gap, gap)
    if 0 < before < draft.last and uniform(search) < 0.3:
        moved = uniform(search) * (rest - gap)
        gap, rest = gap + moved, rest - moved
    repeat_surface(draft, before)
    repeat_surface(draft, before)
    new = before + 1
    draft.glass[new], draft.thickness[new], draft.height[new] = glass, thickness, height
    draft.curvature[new] = c + uniform(search) * _bending(search, limits, new)
    if in_front:
        draft.thickness[before], draft.thickness[new + 1] = rest, gap
        draft.slope[new + 1] += share * change
    else:
        draft.thickness[before], draft.thickness[new + 1] = gap, rest
        draft.slope[before] -= share * change
        if draft.stop == before:
            draft.stop += 2


@inner
def _cement(search: Record) -> bool:
    draft = search.draft
    end = group_end(draft, _any_element(search))
    if end == draft.last or group_end(draft, end + 1) - group_start(draft, end) > MAX_GROUP + 1:
        return False
    draft.curvature[end + 1] += uniform(search) * (draft.curvature[end] - draft.curvature[end + 1])
    drop_surface(draft, end)
    if draft.glass[end] == draft.glass[end - 1]:
        draft.glass[end] = search.neighbours[draft.glass[end], below(search, NEIGHBOURS)]
    return True


@inner
def _split(search: Record, limits: Record, indices: Floats) -> bool:
    draft = search.draft
    s = _any_element(search)
    if draft.glass[s - 1] == AIR:
        return False
    repeat_surface(draft, s)
    draft.slope[s] = draft.slope[s - 1] + draft.height[s] * draft.curvature[s] * (
        indices[draft.glass[s - 1], 0] - 1.0
    )
    draft.glass[s], draft.thickness[s] = AIR, limits.min_air
    return True


@inner
def _reverse(search: Record) -> bool:
    """Turn a group, or two together, back to front."""
    draft = search.draft
    s = _any_element(search)
    first, end = group_start(draft, s), group_end(draft, s)
    if end < draft.last and not search.groups and uniform(search) < 0.4:
        middle, end = end, group_end(draft, end + 1)
        slope = draft.slope[first - 1] + draft.slope[end] - draft.slope[middle]
        draft.slope[first + end - middle - 1] = slope
    a, b = first, end
    while a <= b:
        draft.curvature[a], draft.curvature[b] = -draft.curvature[b], -draft.curvature[a]
        if a < b:
            draft.glass[a], draft.glass[b - 1] = draft.glass[b - 1], draft.glass[a]
            draft.thickness[a], draft.thickness[b - 1] = draft.thickness[b - 1], draft.thickness[a]
        a, b = a + 1, b - 1
    return True


@inner
def _cross(search: Record, end: int) -> bool:
    """Keep the groups on one side of surface `end`, and take the mate's on the other."""
    draft, mate = search.draft, search.mate
    wanted, joint = count_elements(draft, end), 0
    for s in range(2, mate.last):
        if mate.glass[s] == AIR and count_elements(mate, s) == wanted:
            joint = s
    front, rear = draft, mate
    if uniform(search) < 0.5:
        front, rear, end, joint = mate, draft, joint, end
    last = end + rear.last - joint
    if not (0 < end < front.last and 0 < joint < rear.last and last <= _MOST_SURFACES):
        return False
    # The rear groups are scaled to the beam that reaches them.
    scale = min(max(front.height[end + 1] / rear.height[joint + 1], 0.6), 1.6)
    for s in range(joint + 1, rear.last + 1):
        t = end + s - joint
        copy_surface(rear, s, front, t)
        front.curvature[t] /= scale
        front.thickness[t] *= scale
        front.height[t] *= scale
        front.origin[t] = 0
    for s in range(last + 1):
        copy_surface(front, s, draft, s)
    draft.last, draft.stop, draft.stop_offset = last, min(front.stop, last), front.stop_offset
    return True


@inner
def edit(search: Record, limits: Record, indices: Floats, move: int) -> bool:
    """Apply one kind of move to the draft. False if it does not apply where it fell."""
    draft = search.draft
    s = _any_element(search)
    first, end = group_start(draft, s), group_end(draft, s)
    if move >= SPLIT and draft.last > _MOST_SURFACES:
        return False
    if move == ANY_GLASS:
        draft.glass[s] = _any_glass(search)
    elif move == NEAR_GLASS:
        draft.glass[s] = search.neighbours[draft.glass[s], below(search, NEIGHBOURS)]
    elif move == EXCHANGE_GLASS:
        other = _any_element(search)
        draft.glass[s], draft.glass[other] = draft.glass[other], draft.glass[s]
        return bool(draft.glass[s] != draft.glass[other])
    elif move == CROSS:
        return _cross(search, end)
    elif move == CEMENT:
        return _cement(search)
    elif move == SPLIT:
        return _split(search, limits, indices)
    elif move == REVERSE:
        return _reverse(search)
    elif move == BEND:
        bending = 1.5 * _bending(search, limits, s)
        for surface in range(s, end):
            draft.curvature[surface] += bending
    elif move == SHIFT_POWER:
        change = 0.5 * normal(search)
        draft.slope[end] += change
        draft.curvature[first] -= 0.7 * change / draft.height[first]
        return bool(end < draft.last)
    elif move == RESPACE:
        if end == draft.last or uniform(search) < 0.4:
            draft.thickness[s] = limits.min_center + limits.max_center - draft.thickness[s]
        else:
            draft.thickness[end] = log_uniform(search, 0.01, 0.4) * min(limits.max_track, 6.0)
    elif move == MOVE_STOP:
        near = draft.stop + below(search, 5) - 2
        _place_stop(
            search, limits, near if uniform(search) < 0.7 else below(search, draft.last + 1)
        )
    else:
        elements = count_elements(draft, draft.last)
        if move == INSERT and elements == search.most:
            return False
        if move == RELOCATE:
            if elements == 1:
                return False
            _remove_element(search)
        _insert_element(search, limits)
    return True
