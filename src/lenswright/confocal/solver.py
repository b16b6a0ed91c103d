"""The compiled maximum-likelihood fit of one curve after another.

Each step takes the Cholesky factor of the Gram matrix of (1, curve, its derivatives, data). That
one factor gives gain and background, the Gauss–Newton step, the covariance, and what freeing each
further parameter would gain.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner, lean_kernel
from lenswright.confocal.search import ASTIGMATISMS, SCORE_ROWS, W040S, Bank, peak_centre, profile
from lenswright.confocal.spline import MAX_SQUARED, W_LIMIT, Table, look_up

NEVER, WHERE_SEEN, ALWAYS = range(3)
MIN_SAMPLES = 12
# How well the model itself is known, as a share of the peak. Smaller misfits mean nothing.
MODEL_ERROR = 2e-4
# Columns of the Gram matrix. The data's comes after the last that is in use. For a Python int,
# Numba would compile each function that takes it once more.
_FIRST, _GAIN, _FOCUS, _W040, _SQUARED, _DIAMETER, _PINHOLE, _ALL = cast(list[int], np.arange(8))
# Astigmatism is kept if it lowers χ² by this, as chance does for one round lens in 2,000.
_ASTIGMATISM_SHOWN = 11.0
# Up to so many matches are refined, if they correlate this nearly as well as the best.
_STARTS, _RIVAL = 5, 0.994
_MAX_TRIALS = _STARTS + 2

FIT = np.dtype(
    [
        (name, float)
        for name in (
            *("w040", "w040_sigma", "focus", "focus_sigma", "squared", "squared_sigma", "peak"),
            *("gain", "background", "height", "residual"),
            # How w040 and the focus would read if log(diameter) or pinhole² were one larger.
            *("w040_by_diameter", "w040_by_pinhole", "focus_by_diameter", "focus_by_pinhole"),
            # In χ²: the peak against a flat line, the other sign, and freeing the set-up.
            *("significance", "other_sign", "setup_gain"),
            # In sigmas: the pull towards astigmatism, the residuals' smoothness and their worst.
            *("astigmatism_score", "smoothness", "worst", "clipped_by"),
            # The normal equations of those two, with the lens's own parameters fitted.
            *("normal_dd", "normal_dp", "normal_pp", "pull_d", "pull_p"),
            *("end_level", "widest_gap", "missing"),
        )
    ]
)
TRIAL = np.dtype([(name, float) for name in ("w040", "focus", "squared", "misfit", "variance")])


class Work(NamedTuple):
    """One thread's scratch space."""

    y: Floats
    root_weight: Floats
    rows: Floats
    columns: Floats
    factor: Floats
    solution: Floats
    lines: NDArray[np.float32]
    sums: Floats
    means: Floats
    scores: NDArray[np.float32]
    best: Floats
    trials: Records


def make_work(table: Table, samples: int) -> Work:
    return Work(
        np.zeros(samples),
        np.zeros(samples),
        np.zeros((6, samples)),
        np.zeros((_ALL + 1, samples)),
        np.zeros((_ALL + 1, _ALL + 1)),
        np.zeros(_ALL),
        np.zeros((6, table.planes.shape[2]), np.float32),
        np.zeros(samples + 2),
        np.zeros(samples + 2),
        np.zeros((SCORE_ROWS, len(W040S)), np.float32),
        np.zeros((len(ASTIGMATISMS), 2, len(W040S))),
        np.zeros(_MAX_TRIALS, TRIAL),
    )


@lean_kernel
def fit_curves(
    table: Table, bank: Bank, z: Floats, scans: Floats, noise: Floats, ceiling: float, mode: int,
    work: Work, fits: Records,
) -> None:  # fmt: skip
    """Fit each row of `scans`, in which NaN is a missing sample and infinity a saturated one.

    A sample's variance goes as 1 + `noise` · (s, s², (ds/dz)²), with the signal s from 0 to 1.
    """
    for lens in range(len(scans)):
        fit = fits[lens]
        low, span, count = _prepare(bank, z, scans[lens], noise, ceiling, work, fit)
        if count < MIN_SAMPLES or not span > 0:
            continue
        centre = peak_centre(bank.group_z, work.means[: len(bank.group_z)])
        trials, scan = work.trials, scans[lens]
        last = _SQUARED if mode == ALWAYS else _W040
        tried = _search(table, bank, z, centre, last, count, work, trials)
        _describe(table, z, scan, last, count, work, trials[:tried], fit)

        score = fit.astigmatism_score
        suspected = score > 2.5 or fit.smoothness > 2.5 or fit.worst > 4.8 or fit.setup_gain > 14
        if mode == WHERE_SEEN and suspected:
            best = trials[_least(trials[:tried])]
            w040, focus, plain = best.w040, best.focus, best.misfit
            tried = _search(table, bank, z, centre, _SQUARED, count, work, trials)
            if trials[_least(trials[:tried])].misfit > plain / 2:
                tried = _try(table, z, w040, focus, 0.0, _SQUARED, count, work, trials, tried)
            toric = trials[_least(trials[:tried])].misfit
            if plain - toric > _ASTIGMATISM_SHOWN * (_variance(toric, count) + MODEL_ERROR**2):
                _describe(table, z, scan, _SQUARED, count, work, trials[:tried], fit)
                fit.astigmatism_score = score
        fit.background = low + span * fit.background
        fit.gain *= span
        fit.height *= span


@inner
def _prepare(
    bank: Bank, z: Floats, scan: Floats, noise: Floats, ceiling: float, work: Work, fit: Record
) -> tuple[float, float, int]:
    """Scale the scan to run from 0 to 1, weigh its samples, and sum its groups."""
    y, n = work.y, len(scan)
    low, high, at_top, before = np.inf, -np.inf, 0, np.nan
    for value in scan:
        if np.isfinite(value):
            at_top = 1 if value > high else at_top + (value == high)
            low, high = min(low, value), max(high, value)
            before = value if np.isnan(before) else before
    for k in range(n):  # a gap repeats the sample before it, for the search's sake
        before = scan[k] if np.isfinite(scan[k]) else high if scan[k] > 0 else before
        y[k] = (before - low) / (high - low)
        fit.missing += np.isnan(scan[k])
    count, mean = _FIRST, 0.0
    for k in range(n):
        left, right = max(k - 1, 0), min(k + 1, n - 1)
        slope = (y[right] - y[left]) / max(z[right] - z[left], 1e-9)
        variance = 1 + y[k] * (noise[0] + noise[1] * y[k]) + noise[2] * slope**2
        # A flat top may be the detector's ceiling. `clipped_by` then tells whether it was.
        usable = np.isfinite(scan[k]) and not (scan[k] == high and (at_top > 1 or high == ceiling))
        work.root_weight[k] = variance**-0.5 if usable else 0.0
        count += usable
        mean += y[k] / n
    for group in range(len(work.sums)):
        work.sums[group] = 0
    for k in range(n):
        work.sums[bank.group_of[k]] += y[k] - mean
    for group in range(len(bank.group_z)):
        work.means[group] = work.sums[group] / bank.group_size[group]
    return low, high - low, count


@inner
def _variance(misfit: float, count: int) -> float:
    return max(misfit / (count - 4), 1e-12)


@inner
def _least(trials: Records) -> int:
    best = 0
    for k in range(1, len(trials)):
        if trials[k].misfit < trials[best].misfit:
            best = k
    return best


@inner
def _search(
    table: Table, bank: Bank, z: Floats, centre: float, last: int, count: int, work: Work,
    trials: Records,
) -> int:  # fmt: skip
    """Refine the bank's best matches, and the best one's mirror image. Counts the minima."""
    best, sums, tried = work.best, work.sums, _FIRST
    levels = len(ASTIGMATISMS) if last == _SQUARED else 1
    for level in range(levels):
        profile(table, bank, sums, centre, level, work.lines, work.rows, work.scores, best[level])
    floor = ceiling = np.inf
    mirror_level = mirror = -1
    for rank in range(_STARTS + 1):
        level, found = _next_peak(best[:levels], ceiling if rank < _STARTS else -np.inf)
        if rank == 0:
            found = max(found, 0)
            floor, mirror_level, mirror = (
                _RIVAL * best[level, 0, found],
                level,
                len(W040S) - 1 - found,
            )
        elif found < 0 or best[level, 0, found] < floor:
            if mirror < 0 or best[mirror_level, 0, mirror] < floor:
                break
            level, found, ceiling = mirror_level, mirror, -np.inf
        ceiling = min(ceiling, best[level, 0, found])
        if rank > 0 and abs(found - mirror) <= 1:
            mirror = -1
        w040, focus, squared = W040S[found], best[level, 1, found], ASTIGMATISMS[level] ** 2
        tried = _try(table, z, w040, focus, squared, last, count, work, trials, tried)
        if rank == 0:  # a correlation's square falls as the misfit rises
            floor = max(floor**2 - 20 * _variance(trials[0].misfit, count), 0.0) ** 0.5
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
def _factorise(
    table: Table, z: Floats, w040: float, focus: float, squared: float, size: int, work: Work
) -> float:
    """Factor the first `size` columns and the data. Returns the misfit with the best gain."""
    look_up(table, z, w040, focus, squared, size - 1, work.lines, work.rows)
    columns, factor, root = work.columns, work.factor, work.root_weight
    for k in range(len(z)):
        columns[0, k] = root[k]
    for i in range(1, size + 1):
        source, column = work.rows[i - 1] if i < size else work.y, columns[i]
        for k in range(len(z)):
            column[k] = root[k] * source[k]
    total = 0.0
    for i in range(size + 1):
        for j in range(i + 1):
            total = 0.0
            for k in range(len(z)):
                total += columns[i, k] * columns[j, k]
            rest = total
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest / factor[j, j] if j < i else max(rest, 1e-13 * total + 1e-60) ** 0.5
    return float(total - factor[size, 0] ** 2 - max(factor[size, _GAIN], 0.0) ** 2)


@inner
def _regress(work: Work, row: int, last: int) -> None:
    """Put in `work.solution` the mix of columns 0 to `last` that best gives column `row`."""
    factor, solution = work.factor, work.solution
    for i in range(last, -1, -1):
        rest = factor[row, i]
        for j in range(i + 1, last + 1):
            rest -= factor[j, i] * solution[j]
        solution[i] = rest / factor[i, i]


@inner
def _spread(work: Work, column: int, last: int) -> float:
    """A coefficient's variance for unit noise: a diagonal entry of the Gram matrix's inverse."""
    total = float(work.factor[column, column] ** -2)
    for row in range(column + 1, last + 1):
        _regress(work, row, row - 1)
        total += (work.solution[column] / work.factor[row, row]) ** 2
    return total


@inner
def _try(
    table: Table, z: Floats, w040: float, focus: float, squared: float, last: int, count: int,
    work: Work, trials: Records, tried: int,
) -> int:  # fmt: skip
    """Descend from one start, and list the minimum unless it is known or hopeless."""
    size, factor, steps = last + 1, work.factor, work.solution
    to_beat = trials[_least(trials[:tried])].misfit if tried else np.inf
    misfit = variance = np.inf
    step_w040 = step_focus = step_squared = 0.0
    for iteration in range(40):
        new_w040 = min(max(w040 + step_w040, -W_LIMIT), W_LIMIT)
        new_squared = min(max(squared + step_squared, 0.0), MAX_SQUARED)
        new = _factorise(table, z, new_w040, focus + step_focus, new_squared, size, work)
        if not new <= misfit:
            step_w040, step_focus, step_squared = step_w040 / 3, step_focus / 3, step_squared / 3
            if abs(step_w040) + abs(step_squared) + abs(step_focus) / table.depth < 1e-5:
                break
            continue
        settled = misfit - new < 1e-3 * _variance(new, count)
        w040, focus, squared, misfit = new_w040, focus + step_focus, new_squared, new
        gain, free = factor[size, _GAIN] / factor[_GAIN, _GAIN], last
        if not gain > 0:
            break
        if last == _SQUARED and squared == (0.0 if factor[size, last] < 0 else MAX_SQUARED):
            free = _W040  # held at its bound
        variance = _spread(work, _W040, last) / gain**2
        promised = 0.0
        for column in range(_FOCUS, free + 1):
            promised += factor[size, column] ** 2
        _regress(work, size, free)
        step_w040, step_focus = steps[_W040] / gain, steps[_FOCUS] / gain
        step_squared = steps[_SQUARED] / gain if free == _SQUARED else 0.0
        excess = max(abs(step_w040) / 0.2, abs(step_focus) / table.depth, abs(step_squared) / 0.05)
        if squared > 0 and step_squared < -squared:
            excess = max(excess, -step_squared / squared / (1 + 1e-9))
        if excess > 1:
            step_w040, step_focus = step_w040 / excess, step_focus / excess
            step_squared /= excess
        if settled or promised < 0.003 * _variance(misfit, count):
            break
        if iteration > 0 and misfit - 2 * promised > to_beat * (1 + 60 / count):
            return tried
        for known in trials[:tried]:  # heading for a minimum that is known
            apart = abs(w040 + step_w040 - known.w040) + abs(squared + step_squared - known.squared)
            if apart < 0.015 and misfit > known.misfit:
                return tried
    for k in range(tried):
        known = trials[k]
        if (known.w040 - w040) ** 2 < min(variance, known.variance) * _variance(misfit, count):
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


@inner
def _describe(
    table: Table, z: Floats, scan: Floats, last: int, count: int, work: Work, trials: Records,
    fit: Record,
) -> None:  # fmt: skip
    """Record the best trial, its uncertainty, and the evidence against it."""
    best, factor, solution = trials[_least(trials)], work.factor, work.solution
    misfit = _factorise(table, z, best.w040, best.focus, best.squared, _ALL, work)
    _regress(work, _ALL, _GAIN)
    background, gain = solution[0], solution[_GAIN]
    freedom = count - last - 1
    noise = max(misfit / freedom, (MODEL_ERROR / 4) ** 2)
    widened = noise * (1 + 1.3 / freedom) ** 2  # ±1.96σ is then Student's 95%
    tolerated = noise + MODEL_ERROR**2
    fit.w040, fit.focus, fit.gain, fit.background = best.w040, best.focus, gain, background
    fit.significance = max(factor[_ALL, _GAIN], 0.0) ** 2 / noise
    fit.astigmatism_score = factor[_ALL, _SQUARED] / tolerated**0.5
    setup_gain = factor[_ALL, _DIAMETER] ** 2 + factor[_ALL, _PINHOLE] ** 2
    fit.setup_gain = setup_gain / ((misfit - setup_gain) / freedom + MODEL_ERROR**2)
    scale = gain / tolerated**0.5
    dd, pd = scale * factor[_DIAMETER, _DIAMETER], scale * factor[_PINHOLE, _DIAMETER]
    pp = scale * factor[_PINHOLE, _PINHOLE]
    fit.normal_dd, fit.normal_dp, fit.normal_pp = dd * dd, dd * pd, pd * pd + pp * pp
    fit.pull_d = dd * factor[_ALL, _DIAMETER] / tolerated**0.5
    fit.pull_p = (pd * factor[_ALL, _DIAMETER] + pp * factor[_ALL, _PINHOLE]) / tolerated**0.5
    fit.squared, fit.squared_sigma = best.squared, np.nan
    if last == _SQUARED:
        fit.squared_sigma = widened**0.5 / (gain * factor[_SQUARED, _SQUARED])
    _regress(work, _DIAMETER, last)
    fit.w040_by_diameter, fit.focus_by_diameter = solution[_W040], solution[_FOCUS]
    _regress(work, _PINHOLE, last)
    fit.w040_by_pinhole, fit.focus_by_pinhole = solution[_W040], solution[_FOCUS]

    # Other minima widen the uncertainty by their share of the likelihood.
    own = widened * _spread(work, _W040, last) / gain**2
    total = w040_spread = focus_spread = 0.0
    fit.other_sign = np.inf
    for k in range(len(trials)):
        other = trials[k]
        behind, apart = (other.misfit - best.misfit) / tolerated, (other.w040 - best.w040) ** 2
        share = np.exp(-behind / 2)
        total += share
        w040_spread += share * apart
        focus_spread += share * (other.focus - best.focus) ** 2
        if other.w040 * best.w040 < 0 and apart > 4 * own:
            fit.other_sign = min(fit.other_sign, behind)
    fit.w040_sigma = (own + w040_spread / total) ** 0.5
    fit.focus_sigma = (
        widened * _spread(work, _FOCUS, last) / gain**2 + focus_spread / total
    ) ** 0.5

    curve, root = work.rows[0], work.root_weight
    top = squares = lagged = worst = before = 0.0
    fit.clipped_by = fit.widest_gap = 0.0
    for k in range(len(z)):
        top = max(top, curve[k])
        miss = work.y[k] - background - gain * curve[k]
        if root[k] > 0:
            squares += miss**2
            lagged += miss * root[k] * before
            before = miss * root[k]
            worst = max(worst, abs(before))
        elif not np.isnan(scan[k]):
            fit.clipped_by = max(
                fit.clipped_by, np.inf if scan[k] == np.inf else -miss / noise**0.5
            )
    fit.height, fit.residual = gain * top, (squares / freedom) ** 0.5 / (gain * top)
    fit.smoothness = lagged / (tolerated * count**0.5)
    fit.worst = worst / (max(misfit - worst**2, 0.0) / freedom + 4 * MODEL_ERROR**2) ** 0.5
    fit.peak = peak_centre(z, curve)
    first = previous = -1
    for k in range(len(z)):
        if not np.isnan(scan[k]):
            if previous >= 0 and max(curve[k], curve[previous]) > top / 2:
                fit.widest_gap = max(fit.widest_gap, z[k] - z[previous])
            first, previous = k if first < 0 else first, k
    fit.end_level = max(curve[first], curve[previous]) / top
