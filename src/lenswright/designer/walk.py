"""The compiled jobs of the search. Each depends only on its arguments, not on its thread."""

from math import inf, log

import numpy as np

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner, lean_kernel
from lenswright.designer.chance import uniform
from lenswright.designer.conform import close_conforming
from lenswright.designer.draft import open_draft
from lenswright.designer.glass_moves import swap_ranked_glass
from lenswright.designer.moves import CROSS, RANKED_GLASS, draft_random_lens, edit
from lenswright.optimize.least_squares import optimise
from lenswright.optimize.paraxial import vergence
from lenswright.optimize.variables import copy_lens, inherit

DRAW, START, REFINE, WALK = range(4)
_ITERATIONS, _TOLERANCE = 60, 3e-3
_DRAWS = 50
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
    `setting`, and START first puts its stop where the problem wants it. WALK anneals the first for
    `effort` work at the temperature `setting`, keeps the best that it met in the second, and may
    take groups from the third. They share an entry point so that they are compiled once.
    """
    search.random_state = np.uint64(seed)
    work.evaluations = work.iterations = 0
    if kind == WALK:
        _walk(work, search, indices, lenses[0], lenses[1], lenses[2], effort, setting)
        return _spent(work)
    for i in range(len(lenses)):
        lens = lenses[i]
        if kind == DRAW:
            lens.distance = work.setting.distance
            for _ in range(_DRAWS):
                draft_random_lens(search, work.limits, vergence(lens))
                if close_conforming(work, search, indices, lens):
                    break
            continue
        if kind == START:
            lens.distance, lens.cost = lens.distance or work.setting.distance, inf
            open_draft(indices, lens, search.draft)
            if not (lens.last and close_conforming(work, search, indices, lens)):
                continue
        optimise(work, indices, lens, inf, effort, setting)
    return _spent(work)


@inner
def _spent(work: Record) -> int:
    """Work, counted in traces of the lens."""
    return int(work.evaluations + 3 * work.iterations)


@inner
def _walk(
    work: Record,
    search: Record,
    indices: Floats,
    lens: Record,
    best: Record,
    mate: Record,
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
            if move == CROSS:
                open_draft(indices, mate, search.mate)
            if not edit(search, work.limits, indices, move):
                continue
            if not close_conforming(work, search, indices, child):
                continue
            inherit(lens, child)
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
