"""Closing a draft so that the lens keeps the problem's rule for the stop, and its locks."""

from lenswright.arrays import Floats, Record
from lenswright.compiled import inner
from lenswright.designer.draft import close_draft
from lenswright.designer.layout import ANY_STOP, FRONT_STOP
from lenswright.optimize.layout import AIR, LOCKED_CURVATURE, LOCKED_GLASS, LOCKED_THICKNESS


@inner
def close_conforming(work: Record, search: Record, indices: Floats, lens: Record) -> bool:
    """Make the lens from `search.draft`. False if it cannot keep them."""
    if not (_rule_stop(work, search) and close_draft(indices, search.draft, lens)):
        return False
    if not _restore_locked(work.setting, lens):
        return False
    if search.stop_distance:
        lens.locks[1] |= LOCKED_THICKNESS
    return True


@inner
def _rule_stop(work: Record, search: Record) -> bool:
    draft = search.draft
    if search.stop_rule == ANY_STOP:
        return True
    if search.stop_rule == FRONT_STOP:
        offset = draft.stop_offset if draft.stop == 0 else work.limits.pupil_radius
        draft.stop, draft.stop_offset = 0, search.stop_distance or offset
        return True
    elements = 0
    for s in range(2, draft.last):
        elements += draft.glass[s - 1] != AIR
        if elements == search.stop_rule:
            if draft.stop != s or not draft.stop_offset:
                draft.stop, draft.stop_offset = s, 0.5
            return bool(draft.glass[s] == AIR)
    return False


@inner
def _restore_locked(setting: Record, lens: Record) -> bool:
    """False if the edit has lost a locked surface, or come between it and the next."""
    missing = 0
    for origin in range(1, setting.original_count + 1):
        missing += setting.originals[origin].locks != 0
    for s in range(1, lens.last + 1):
        origin = lens.origin[s]
        original = setting.originals[origin]
        lens.locks[s] = locks = original.locks
        missing -= locks != 0
        if locks & (LOCKED_THICKNESS | LOCKED_GLASS):
            following = lens.origin[s + 1] if s < lens.last else setting.original_count + 1
            if following != origin + 1 or (lens.glass[s] == AIR) != (original.glass == AIR):
                return False
        if locks & LOCKED_CURVATURE:
            lens.curvature[s] = original.shape.curvature
        if locks & LOCKED_THICKNESS:
            lens.thickness[s] = original.shape.thickness
        if locks & LOCKED_GLASS:
            lens.glass[s] = original.glass
    for s in range(1, lens.last):
        if lens.glass[s] != AIR and lens.glass[s] == lens.glass[s + 1]:
            return False
    return missing == 0
