"""Glass swaps chosen by the merit's quadratic model, with the shape free to make up for them.

Eliminating curvatures and thicknesses from the normal equations leaves a quadratic form in the
glasses alone. Scoring the whole catalog on it costs less than tracing one lens.
"""

from math import inf

from lenswright.arrays import Floats, Record
from lenswright.compiled import inner
from lenswright.designer.chance import below, log_uniform, uniform
from lenswright.designer.layout import NEIGHBOURS
from lenswright.optimize.jacobian import choose_variables, linearise
from lenswright.optimize.least_squares import assemble, downhill, project, set_damping, take_step
from lenswright.optimize.matrices import eliminate, substitute_back, substitute_forward
from lenswright.optimize.merit import penalty_weight, start
from lenswright.simd import WIDTH, largest, load, spread, store

_MOST_TRIES = 14
_SWEEPS = 2
_INDEX_DAMPING = 0.2  # the model holds less well for a change of index than for one of dispersion
_SCORES_A_TRACE = 5000  # glasses scored in the time of one trace, for counting work


@inner
def swap_ranked_glass(work: Record, search: Record, indices: Floats, lens: Record) -> bool:
    """Make `search.child` the lens with promising new glass, and its shape adjusted to suit."""
    work.aperture = 1.0
    if start(work, indices, lens) == inf:
        return False
    choose_variables(work, lens, True)
    linearise(work, lens)
    work.iterations += 2  # it is that much dearer with the glass among the variables
    project(work, work.gradient)
    shape, size, weight = work.shape_variables, work.variables, penalty_weight(work, lens)
    caution = log_uniform(search, 0.015, 10.0)
    set_damping(work, lens, caution)
    for p in range(shape, size, work.axes):
        work.damping[p] = caution * (lens.spot * _INDEX_DAMPING) ** 2
    for row in range(work.constraints):
        work.active[row] = work.base_slack[row] < 0.0
    assemble(work, weight)
    if not eliminate(work.factor, size, shape):
        return False
    downhill(work, weight, work.base_slack, work.gradient, work.step)
    substitute_forward(work.factor, size, shape, work.step)

    elements, best = (size - shape) // work.axes, inf
    tries = 1 + below(search, _MOST_TRIES)
    work.evaluations += tries * _SWEEPS * elements * search.glasses // _SCORES_A_TRACE
    for _ in range(tries):
        change = _explore(work, search, lens, elements)
        if change < best:
            best = change
            for e in range(elements):
                search.best_choice[e] = search.choice[e]
    if best == inf:
        return False

    for p in range(shape, size):
        e, axis = divmod(p - shape, work.axes)
        along = search.glass_coordinates[axis]
        work.step[p] = along[search.best_choice[e]] - along[lens.glass[work.surface[p]]]
    substitute_back(work.factor, size, shape, work.step)
    take_step(work, lens, search.child)
    for e in range(elements):
        search.child.glass[work.surface[shape + e * work.axes]] = search.best_choice[e]
    return True


@inner
def _explore(work: Record, search: Record, lens: Record, elements: int) -> float:
    """Force one swap, let the other elements take their best glass; return the change in spot²."""
    shape = work.shape_variables
    for p in range(shape, work.variables):
        search.pull[p] = work.step[p]
    for e in range(elements):
        search.choice[e] = lens.glass[work.surface[shape + e * work.axes]]
    forced = below(search, elements)
    old = search.choice[forced]
    new = search.neighbours[old, below(search, NEIGHBOURS)]
    if uniform(search) < 0.55:
        new = 1 + below(search, search.glasses)
    _score_glasses(work, search, forced, elements)
    change = _adopt(work, search, forced, new)
    first = below(search, elements)
    for turn in range(_SWEEPS * elements):
        e = (first + turn) % elements
        if e != forced or turn >= 0.4 * elements:
            change += _adopt(work, search, e, _score_glasses(work, search, e, elements))
    for e in range(elements):
        if search.choice[e] != lens.glass[work.surface[shape + e * work.axes]]:
            return change
    return inf


@inner
def _score_glasses(work: Record, search: Record, e: int, elements: int) -> int:
    """Score every glass for element e, and return the best."""
    base, now, scores = work.shape_variables + e * work.axes, search.choice[e], search.glass_scores
    coordinates = search.glass_coordinates
    for g in range(0, search.glasses + 1, WIDTH):
        score = spread(0.0)
        for a in range(work.axes):
            move = load(coordinates[a], g) - coordinates[a, now]
            rate = 0.5 * work.factor[base + a, base + a] * move - search.pull[base + a]
            for b in range(a):
                rate += work.factor[base + b, base + a] * (
                    load(coordinates[b], g) - coordinates[b, now]
                )
            score += 2.0 * move * rate
        store(scores, g, score)
    # A glass is never cemented to itself.
    s = work.surface[base]
    if e > 0 and work.surface[base - 1] == s - 1:
        scores[search.choice[e - 1]] = inf
    if e + 1 < elements and work.surface[base + work.axes] == s + 1:
        scores[search.choice[e + 1]] = inf
    best, lowest = now, 0.0
    for first in range(0, search.glasses + 1, WIDTH):
        if -largest(-load(scores, first)) < lowest:
            for g in range(max(first, 1), min(first + WIDTH, search.glasses + 1)):
                if scores[g] < lowest:
                    best, lowest = g, scores[g]
    return int(best)


@inner
def _adopt(work: Record, search: Record, e: int, glass: int) -> float:
    """Give element e a glass just scored, and return that score."""
    base, old = work.shape_variables + e * work.axes, search.choice[e]
    if glass == old:
        return 0.0
    for a in range(work.axes):
        move = search.glass_coordinates[a, glass] - search.glass_coordinates[a, old]
        for p in range(work.shape_variables, work.variables):
            search.pull[p] -= work.factor[min(p, base + a), max(p, base + a)] * move
    search.choice[e] = glass
    return float(search.glass_scores[glass])
