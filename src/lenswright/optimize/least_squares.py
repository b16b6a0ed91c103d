"""Damped least squares with inequality constraints and second-order corrections."""

from math import inf, log

from lenswright.arrays import Floats, Record
from lenswright.compiled import inline, inner
from lenswright.optimize.jacobian import linearise
from lenswright.optimize.matrices import eliminate, substitute_back, substitute_forward
from lenswright.optimize.merit import (
    added_cost,
    evaluate,
    penalty_weight,
    product,
    remember_pupil,
    start,
)
from lenswright.optimize.variables import choose_variables, copy_lens, leverage, take_step
from lenswright.simd import WIDTH, load, spread, store, total
from lenswright.trace.layout import AIM_ITEMS

_ACTIVE_SET_PASSES = 6
_RELEASING_PASSES = 2  # letting constraints go only at first keeps the active set from cycling
_RETRIES = 6
_CORRECTIONS = 2
_APERTURE_STEPS = 5
_FIRST_CAUTION = 0.3
_PATIENCE = 8.0  # iterations at its recent pace in which a lens must be able to reach its goal


@inner
def optimise(
    work: Record, indices: Floats, lens: Record, goal: float, iterations: int, tolerance: float
) -> float:
    """Improve the lens in place and return its cost, which is infinite if rays never got through.

    It stops when an iteration gains less than `tolerance`, or too little to reach `goal`.
    """
    steps_down = 0
    for _ in range(_APERTURE_STEPS):
        # Where rays fail, first improve the lens at a smaller aperture and field.
        work.aperture = 0.7**steps_down
        if start(work, indices, lens) == inf:
            steps_down += 1
            continue
        _descend(
            work, lens, inf if steps_down else goal, 3 if steps_down else iterations, tolerance
        )
        if steps_down == 0:
            return float(lens.cost)
        steps_down -= 1
    work.aperture, lens.cost = 1.0, inf
    return inf


@inner
def _descend(work: Record, lens: Record, goal: float, iterations: int, tolerance: float) -> None:
    choose_variables(work, lens, False)
    caution, pace = _FIRST_CAUTION, 0.0
    for iteration in range(iterations):
        if work.aperture == 1.0:
            remember_pupil(work, lens)
        linearise(work, lens)
        project(work, work.gradient)
        _keep_aim(work, True)
        before = lens.cost
        for _ in range(_RETRIES):
            success = _attempt(work, lens, caution)
            if success > 0.0:
                caution *= 0.3 if success > 0.7 else 1.0 if success > 0.3 else 2.0
                break
            caution *= 6.0
            _keep_aim(work, False)
        gain = before - lens.cost
        pace = gain if iteration == 0 else 0.3 * pace + 0.7 * gain
        too_slow = pace < tolerance or lens.cost - goal > _PATIENCE * pace
        if gain <= 0.0 or (iteration > 1 and too_slow):
            return


@inner
def _keep_aim(work: Record, save: bool) -> None:
    """Save the aim, or go back to it after a trial whose rays failed or went astray."""
    sampling = work.sampling
    for b in range(sampling.sets * (sampling.wavelengths if sampling.aims_every_wavelength else 1)):
        rays, saved = work.bundles[b], work.saved_aim[b]
        for i in range(0, AIM_ITEMS, WIDTH):
            if save:
                store(saved, i, load(rays.u, i))
            else:
                store(rays.u, i, load(saved, i))


@inner
def project(work: Record, gradient: Floats) -> None:
    """Jᵀr, for the residuals last evaluated."""
    for p in range(work.variables):
        gradient[p] = product(work.jacobian[p], work.residual, work.rows)


@inner
def set_damping(work: Record, lens: Record, caution: float) -> None:
    """Damping in proportion to the squared spot, so that `caution` means the same for any lens."""
    for p in range(work.variables + 2 * WIDTH):
        work.step[p] = work.damping[p] = 0.0
    for p in range(work.shape_variables):
        work.damping[p] = caution * (lens.spot * leverage(work, lens, p)) ** 2


@inner
def assemble(work: Record, weight: float) -> None:
    """The damped normal matrix with the active constraints, into `work.factor`."""
    n = work.variables
    count = 0
    for row in range(work.constraints):
        if work.active[row]:
            work.active_rows[count] = row
            count += 1
    for i in range(n):
        for j in range(i - i % WIDTH, n, 2 * WIDTH):
            left = right = spread(0.0)
            for k in range(count):
                slopes = work.constraint_slopes[work.active_rows[k]]
                left += slopes[i] * load(slopes, j)
                right += slopes[i] * load(slopes, j + WIDTH)
            store(work.factor[i], j, load(work.normal[i], j) + weight * left)
            store(work.factor[i], j + WIDTH, load(work.normal[i], j + WIDTH) + weight * right)
        work.factor[i, i] += work.damping[i] + 1e-14 * work.factor[i, i]


@inner
def downhill(work: Record, weight: float, slack: Floats, gradient: Floats, result: Floats) -> None:
    """Minus the gradient of spot², active penalties and the damping of `work.step`."""
    for p in range(0, work.variables, WIDTH):
        slope = load(gradient, p) + load(work.damping, p) * load(work.step, p)
        for row in range(work.constraints):
            if work.active[row]:
                slope += weight * slack[row] * load(work.constraint_slopes[row], p)
        store(result, p, -slope)


@inline
def _solve(work: Record, vector: Floats) -> None:
    n = work.variables
    substitute_forward(work.factor, n, n, vector)
    substitute_back(work.factor, n, n, vector)
    for p in range(n, n + WIDTH):
        vector[p] = 0.0


@inner
def _plan(work: Record, lens: Record, weight: float) -> float:
    """Minimise the linear model into `work.step`, and return the cost that it predicts."""
    n, step = work.variables, work.correction
    for row in range(work.constraints):
        work.active[row] = work.base_slack[row] < 0.0
    violation = 0.0
    for attempt in range(_ACTIVE_SET_PASSES):
        assemble(work, weight)
        if not eliminate(work.factor, n, n):
            return inf
        downhill(work, weight, work.base_slack, work.gradient, step)
        _solve(work, step)
        settled, violation = True, 0.0
        for row in range(work.constraints):
            change = spread(0.0)
            for p in range(0, n, WIDTH):
                change += load(work.constraint_slopes[row], p) * load(step, p)
            slack = work.base_slack[row] + total(change)
            violation += min(slack, 0.0) ** 2
            may_change = attempt < (_ACTIVE_SET_PASSES - 1 if slack < 0.0 else _RELEASING_PASSES)
            if may_change and (slack < 0.0) != (work.active[row] != 0):
                work.active[row], settled = slack < 0.0, False
        if settled:
            break
    square = lens.spot**2
    for i in range(n):
        work.step[i] = step[i]
        coupled = 0.5 * work.normal[i, i] * step[i]
        for j in range(i + 1, n):
            coupled += work.normal[i, j] * step[j]
        square += 2.0 * step[i] * (work.gradient[i] + coupled)
    return 0.5 * log(max(square, 1e-30)) + added_cost(work, violation)


@inner
def _attempt(work: Record, lens: Record, caution: float) -> float:
    """Try one damped step, and take it if it gains. Returns the gain over the predicted gain.

    Good lenses lie in narrow curved valleys. A step along one leaves its floor, and solving again
    with the same matrix for the residuals found there comes back down, at the price of a trace.
    """
    trial, weight = work.trial, penalty_weight(work, lens)
    set_damping(work, lens, caution)
    hope = lens.cost - _plan(work, lens, weight)
    if not hope > 0.0:
        return 0.0
    best = inf
    for correction in range(_CORRECTIONS + 1):
        take_step(work, lens, trial)
        cost = evaluate(work, trial)
        if not cost < best:
            if best < lens.cost:
                _keep_aim(work, False)
                copy_lens(work.kept, trial)
                best = evaluate(work, trial)
            break
        best = cost
        if lens.cost - cost > 0.4 * hope or correction == _CORRECTIONS:
            break
        copy_lens(trial, work.kept)
        project(work, work.correction)
        downhill(work, weight, work.slack, work.correction, work.correction)
        _solve(work, work.correction)
        for p in range(work.variables):
            work.step[p] += work.correction[p]
    gain = lens.cost - best
    if not gain > 0.0:
        return 0.0
    copy_lens(trial, lens)
    return float(gain / hope)
