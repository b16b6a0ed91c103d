"""Glass swaps chosen by the merit's quadratic model, with the shape free to make up for them.

Eliminating curvatures and thicknesses from the normal equations leaves a quadratic form in the
glasses alone. Scoring the whole catalog on it costs less than tracing one lens.
"""

from math import inf

from lenswright.arrays import Floats, Record
from lenswright.compiled import inner
from lenswright.designer.chance import below, log_uniform, uniform
from lenswright.designer.layout import NEIGHBOURS
from lenswright.optimize.constraints import MISMATCH_UNIT, PRICE_UNIT
from lenswright.optimize.jacobian import linearise
from lenswright.optimize.least_squares import assemble, downhill, project, set_damping
from lenswright.optimize.matrices import eliminate, substitute_back, substitute_forward
from lenswright.optimize.merit import penalty_weight, start
from lenswright.optimize.variables import choose_variables, take_step
from lenswright.simd import WIDTH, at_least, largest, load, spread, store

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
    if work.variables == work.shape_variables:
        return False
    linearise(work, lens)
    work.iterations += 2  # it is that much dearer with the glass among the variables
    project(work, work.gradient)
    shape, size, weight = work.shape_variables, work.variables, penalty_weight(work, lens)
    caution = log_uniform(search, 0.015, 10.0)
    set_damping(work, lens, caution)
    axes = work.setting.axes
    for p in range(shape, size, axes):
        work.damping[p] = caution * (lens.spot * _INDEX_DAMPING) ** 2
    for row in range(work.constraints):
        work.active[row] = work.base_slack[row] < 0.0
    assemble(work, weight)
    if not eliminate(work.factor, size, shape):
        return False
    downhill(work, weight, work.base_slack, work.gradient, work.step)
    substitute_forward(work.factor, size, shape, work.step)

    elements, best = (size - shape) // axes, inf
    tries = 1 + below(search, _MOST_TRIES)
    work.evaluations += tries * _SWEEPS * elements * search.glasses // _SCORES_A_TRACE
    for _ in range(tries):
        change = _explore(work, search, lens, elements)
        if change < best:
            best = change
            for s in range(lens.last):
                search.best_choice[s] = search.choice[s]
    if best == inf:
        return False

    for p in range(shape, size):
        s, along = work.surface[p], search.glass_coordinates[(p - shape) % axes]
        work.step[p] = along[search.best_choice[s]] - along[lens.glass[s]]
    substitute_back(work.factor, size, shape, work.step)
    take_step(work, lens, search.child)
    for s in range(1, lens.last):
        search.child.glass[s] = search.best_choice[s]
    return True


@inner
def _explore(work: Record, search: Record, lens: Record, elements: int) -> float:
    """Force one swap, let the other elements take their best glass; return the change in spot²."""
    shape, axes = work.shape_variables, work.setting.axes
    for p in range(shape, work.variables):
        search.pull[p] = work.step[p]
    for s in range(lens.last + 1):
        search.choice[s] = lens.glass[s]
    forced = shape + axes * below(search, elements)
    new = search.neighbours[search.choice[work.surface[forced]], below(search, NEIGHBOURS)]
    if uniform(search) < 0.55:
        new = 1 + below(search, search.glasses)
    _score_glasses(work, search, lens, forced)
    change = _adopt(work, search, forced, new)
    first = below(search, elements)
    for turn in range(_SWEEPS * elements):
        base = shape + axes * ((first + turn) % elements)
        if base != forced or turn >= 0.4 * elements:
            change += _adopt(work, search, base, _score_glasses(work, search, lens, base))
    for s in range(1, lens.last):
        if search.choice[s] != lens.glass[s]:
            return change
    return inf


@inner
def _score_glasses(work: Record, search: Record, lens: Record, base: int) -> int:
    """Score every glass for the element whose variables start at `base`, and return the best."""
    s, scores, coordinates = work.surface[base], search.glass_scores, search.glass_coordinates
    now = search.choice[s]
    for g in range(0, search.glasses + 1, WIDTH):
        score = spread(0.0)
        for a in range(work.setting.axes):
            move = load(coordinates[a], g) - coordinates[a, now]
            rate = 0.5 * work.factor[base + a, base + a] * move - search.pull[base + a]
            for b in range(a):
                rate += work.factor[base + b, base + a] * (
                    load(coordinates[b], g) - coordinates[b, now]
                )
            score += 2.0 * move * rate
        store(scores, g, score)
    if work.setting.price_weight or work.limits.max_price < inf or work.limits.max_mismatch < inf:
        _add_shop_terms(work, search, lens, s)
    # A glass is never cemented to itself.
    scores[search.choice[s - 1]] = scores[search.choice[s + 1]] = inf
    best, lowest = now, 0.0
    for first in range(0, search.glasses + 1, WIDTH):
        if -largest(-load(scores, first)) < lowest:
            for g in range(max(first, 1), min(first + WIDTH, search.glasses + 1)):
                if scores[g] < lowest:
                    best, lowest = g, scores[g]
    return int(best)


@inner
def _add_shop_terms(work: Record, search: Record, lens: Record, s: int) -> None:
    """Add what each glass at surface s would do to the price and to the cemented joints."""
    setting, limits, now, others = work.setting, work.limits, search.choice[s], 0.0
    for other in range(1, lens.last):
        others += setting.price[search.choice[other]] if other != s else 0.0
    sides = setting.expansion[search.choice[s - 1]], setting.expansion[search.choice[s + 1]]
    present = 0.0
    for g in range(-WIDTH, search.glasses + 1, WIDTH):
        price, expansion = spread(setting.price[now]), spread(setting.expansion[now])
        if g >= 0:
            price, expansion = load(setting.price, g), load(setting.expansion, g)
        broken = at_least((others + price) * (1.0 / limits.max_price) - 1.0, 0.0) * (1 / PRICE_UNIT)
        for side in sides:
            if side == side:  # it is NaN in air, and where it is not known
                excess = abs(expansion - side) - limits.max_mismatch
                broken += at_least(excess, 0.0) * (1 / MISMATCH_UNIT)
        cost = work.stiffness * broken + price * (setting.price_weight / work.price)
        if g < 0:
            present = largest(cost)
        else:
            change = 2.0 * lens.spot**2 * (cost - present)
            store(search.glass_scores, g, load(search.glass_scores, g) + change)


@inner
def _adopt(work: Record, search: Record, base: int, glass: int) -> float:
    """Give the element a glass just scored, and return that score."""
    old = search.choice[work.surface[base]]
    if glass == old:
        return 0.0
    for a in range(work.setting.axes):
        move = search.glass_coordinates[a, glass] - search.glass_coordinates[a, old]
        for p in range(work.shape_variables, work.variables):
            search.pull[p] -= work.factor[min(p, base + a), max(p, base + a)] * move
    search.choice[work.surface[base]] = glass
    return float(search.glass_scores[glass])
