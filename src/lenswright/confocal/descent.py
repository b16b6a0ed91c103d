"""The minima of one curve's misfit, by Gauss–Newton descent from the bank's best matches."""

import numpy as np

from lenswright.arrays import Floats, Records
from lenswright.compiled import inner
from lenswright.confocal.gram import (
    FIRST,
    FOCUS,
    GAIN,
    MAX_TRIALS,
    SQUARED,
    W040,
    Work,
    factorise,
    noise_variance,
    regress,
    spread,
)
from lenswright.confocal.search import ASTIGMATISMS, W040S, Bank, profile
from lenswright.confocal.spline import MAX_SQUARED, W_LIMIT, Table

# Up to so many matches are refined, if they correlate this nearly as well as the best.
_STARTS, _RIVAL = MAX_TRIALS - 2, 0.994


@inner
def least(trials: Records) -> int:
    best = 0
    for k in range(1, len(trials)):
        if trials[k].misfit < trials[best].misfit:
            best = k
    return best


@inner
def find_minima(
    table: Table, bank: Bank, z: Floats, centre: float, last: int, count: int, work: Work,
    trials: Records,
) -> int:  # fmt: skip
    """Refine the bank's best matches, and its best of the other sign. Counts the minima."""
    best, sums, tried = work.best, work.sums, FIRST
    levels = len(ASTIGMATISMS) if last == SQUARED else 1
    for level in range(levels):
        profile(table, bank, sums, centre, level, work.lines, work.rows, work.scores, best[level])
    floor = ceiling = np.inf
    mirror_level = mirror = -1
    for rank in range(_STARTS + 1):
        level, found = _next_peak(best[:levels], ceiling if rank < _STARTS else -np.inf)
        if rank == 0:
            found = max(found, 0)
            floor = _RIVAL * best[level, 0, found]
            mirror_level, mirror = _best_opposite(best[:levels], W040S[found])
        elif found < 0 or best[level, 0, found] < floor:
            if mirror < 0 or best[mirror_level, 0, mirror] < floor:
                break
            level, found, ceiling = mirror_level, mirror, -np.inf
        ceiling = min(ceiling, best[level, 0, found])
        if rank > 0 and abs(found - mirror) <= 1:
            mirror = -1
        w040, focus, squared = W040S[found], best[level, 1, found], ASTIGMATISMS[level] ** 2
        tried = descend(table, z, w040, focus, squared, last, count, work, trials, tried)
        if rank == 0:  # a correlation's square falls as the misfit rises
            floor = max(floor**2 - 20 * noise_variance(trials[0].misfit, count), 0.0) ** 0.5
    return tried


@inner
def _next_peak(best: Floats, ceiling: float) -> tuple[int, int]:
    """The astigmatism and w040 of the highest score under the ceiling that peaks along w040."""
    score, level, found, end = -np.inf, 0, -1, len(W040S) - 1
    for row in range(len(best)):
        scores = best[row, 0]
        for k in range(len(scores)):
            if score < scores[k] < ceiling and scores[k] >= max(
                scores[max(k - 1, 0)], scores[min(k + 1, end)]
            ):
                score, level, found = scores[k], row, k
    return level, found


@inner
def _best_opposite(best: Floats, w040: float) -> tuple[int, int]:
    """The astigmatism and w040 of the highest score of the other sign, at over half the size."""
    score, level, found = -np.inf, 0, 0
    for row in range(len(best)):
        for k in range(len(W040S)):
            if W040S[k] / w040 < -0.5 and best[row, 0, k] > score:
                score, level, found = best[row, 0, k], row, k
    return level, found


@inner
def descend(
    table: Table, z: Floats, w040: float, focus: float, squared: float, last: int, count: int,
    work: Work, trials: Records, tried: int,
) -> int:  # fmt: skip
    """Descend from one start, and list the minimum unless it is known or hopeless."""
    size, factor, steps = last + 1, work.factor, work.solution
    to_beat = trials[least(trials[:tried])].misfit if tried else np.inf
    misfit = variance = np.inf
    step_w040 = step_focus = step_squared = 0.0
    for iteration in range(40):
        new_w040 = min(max(w040 + step_w040, -W_LIMIT), W_LIMIT)
        new_squared = min(max(squared + step_squared, 0.0), MAX_SQUARED)
        new = factorise(table, z, new_w040, focus + step_focus, new_squared, size, work)
        if not new <= misfit:
            step_w040, step_focus, step_squared = step_w040 / 3, step_focus / 3, step_squared / 3
            if abs(step_w040) + abs(step_squared) + abs(step_focus) / table.depth < 1e-5:
                break
            continue
        settled = misfit - new < 1e-3 * noise_variance(new, count)
        w040, focus, squared, misfit = new_w040, focus + step_focus, new_squared, new
        gain, free = factor[size, GAIN] / factor[GAIN, GAIN], last
        if not gain > 0:
            break
        if last == SQUARED and squared == (0.0 if factor[size, last] < 0 else MAX_SQUARED):
            free = W040  # held at its bound
        variance = spread(work, W040, last) / gain**2
        promised = 0.0
        for column in range(FOCUS, free + 1):
            promised += factor[size, column] ** 2
        regress(work, size, free)
        step_w040, step_focus = steps[W040] / gain, steps[FOCUS] / gain
        step_squared = steps[SQUARED] / gain if free == SQUARED else 0.0
        excess = max(abs(step_w040) / 0.2, abs(step_focus) / table.depth, abs(step_squared) / 0.05)
        if squared > 0 and step_squared < -squared:
            excess = max(excess, -step_squared / squared / (1 + 1e-9))
        if excess > 1:
            step_w040, step_focus = step_w040 / excess, step_focus / excess
            step_squared /= excess
        if settled or promised < 0.003 * noise_variance(misfit, count):
            break
        if iteration > 0 and misfit - 2 * promised > to_beat * (1 + 60 / count):
            return tried
        for known in trials[:tried]:  # heading for a minimum that is known
            apart = abs(w040 + step_w040 - known.w040) + abs(squared + step_squared - known.squared)
            if apart < 0.015 and misfit > known.misfit:
                return tried
    for k in range(tried):
        known = trials[k]
        if (known.w040 - w040) ** 2 < min(variance, known.variance) * noise_variance(misfit, count):
            if known.misfit <= misfit:
                return tried
            place = k
            break
    else:
        if tried == len(trials):
            return tried
        place, tried = tried, tried + 1
    trial = trials[place]
    trial.w040, trial.focus, trial.squared = w040, focus, squared
    trial.misfit, trial.variance = misfit, variance
    return tried
