"""The compiled jobs of the search. Each depends only on its arguments, not on its thread."""

from math import inf, log

import numpy as np

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner, lean_kernel, merged
from lenswright.designer.chance import uniform
from lenswright.designer.draft import close_draft, open_draft
from lenswright.designer.glass_moves import swap_ranked_glass
from lenswright.designer.moves import RANKED_GLASS, draft_random_lens, edit
from lenswright.optimize.least_squares import copy_lens, optimise

DRAW, REFINE, WALK = range(3)
_ITERATIONS, _TOLERANCE = 60, 3e-3
_REPRIEVE = 0.4  # a new form that comes this close in ln(spot) gets a chance with new glass


@lean_kernel
def run_job(
    kind: int,
    work: Record,
    search: Record,
    indices: Floats,
    lenses: Records,
    seed: int,
    effort: int,
    setting: float,
) -> int:
    """Do one job on `lenses` in place, and return the work that it took.

    DRAW makes random lenses. REFINE optimises each for `effort` iterations, to the tolerance
    `setting`. WALK anneals the first for `effort` work at the temperature `setting`, and keeps the
    best that it met in the second. They share an entry point so that they are compiled once.
    """
    search.random_state = np.uint64(seed)
    work.evaluations = work.iterations = 0
    if kind == WALK:
        _walk(work, search, indices, lenses[0], lenses[1], effort, setting)
        return _spent(work)
    for i in range(len(lenses)):
        if kind == REFINE:
            optimise(work, indices, lenses[i], inf, effort, setting)
        else:
            draft_random_lens(search, work.limits)
            while not close_draft(indices, search.draft, lenses[i]):
                draft_random_lens(search, work.limits)
    return _spent(work)


@inner
def _spent(work: Record) -> int:
    """Work, counted in traces of the lens."""
    return int(work.evaluations + 3 * work.iterations)


@merged
def _walk(
    work: Record,
    search: Record,
    indices: Floats,
    lens: Record,
    best: Record,
    effort: int,
    temperature: float,
) -> None:
    child = search.child
    copy_lens(lens, best)
    while _spent(work) < effort:
        work.evaluations += 1  # so that a lens which no move applies to still ends its walk
        move = _choose_move(search)
        if move == RANKED_GLASS:
            if not swap_ranked_glass(work, search, indices, lens):
                continue
        else:
            open_draft(indices, lens, search.draft)
            if not edit(search, work.limits, indices, move):
                continue
            if not close_draft(indices, search.draft, child):
                continue
            child.defocus, child.pupil_shift = lens.defocus, lens.pupil_shift
        # Metropolis's threshold is drawn first, so that the optimiser can give up on it early.
        goal = lens.cost - temperature * log(uniform(search))
        cost = optimise(work, indices, child, goal + _REPRIEVE, _ITERATIONS, _TOLERANCE)
        if move != RANKED_GLASS and goal <= cost < goal + _REPRIEVE:
            parent = search.second
            copy_lens(child, parent)
            if swap_ranked_glass(work, search, indices, parent):
                cost = optimise(work, indices, child, goal, _ITERATIONS, _TOLERANCE)
        if cost < goal:
            copy_lens(child, lens)
            if cost < best.cost:
                copy_lens(child, best)


@inner
def _choose_move(search: Record) -> int:
    drawn, move = uniform(search), 0
    while search.move_odds[move] < drawn:
        move += 1
    return move
