"""What is recorded of one lens's fit: its values, and the evidence against them."""

import numpy as np

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner
from lenswright.confocal.descent import least
from lenswright.confocal.gram import (
    ALL,
    FOCUS,
    GAIN,
    MODEL_ERROR,
    SQUARED,
    W040,
    Work,
    factorise,
    regress,
    spread,
)
from lenswright.confocal.search import peak_centre
from lenswright.confocal.spline import BY_SQUARED, ROWS, Table

# What all lenses may have in common: astigmatism², log(diameter), pinhole² and apodisation.
SHARED = ROWS - BY_SQUARED
_NUMBERS = (
    *("w040", "w040_sigma", "focus", "focus_sigma", "squared", "squared_sigma", "peak"),
    *("gain", "background", "height", "residual"),
    # In χ²: the peak against a flat line, and freeing the diameter and the pinhole.
    *("significance", "setup_gain"),
    # In χ²: the best fit of the other sign that is a minimum, and that is far along the valley.
    *("other_sign", "far_side"),
    # In sigmas: the pull towards astigmatism, the residuals' smoothness and their worst.
    *("astigmatism_score", "smoothness", "worst", "clipped_by"),
    *("end_level", "widest_gap", "missing"),
)
FIT = np.dtype(
    [
        *((name, float) for name in _NUMBERS),
        # How w040 and the focus would read if each shared value were one larger.
        ("w040_by", float, (SHARED,)),
        ("focus_by", float, (SHARED,)),
        # A change of the shared values would leave |lean − leverage · change|² of χ². The first
        # row is the one that the lens's own astigmatism could take up.
        ("lean", float, (SHARED,)),
        ("leverage", float, (SHARED, SHARED)),
    ]
)


@inner
def describe(
    table: Table, z: Floats, scan: Floats, last: int, count: int, work: Work, trials: Records,
    fit: Record,
) -> None:  # fmt: skip
    """Record the best trial, its uncertainty, and the evidence against it."""
    best, factor, solution = trials[least(trials)], work.factor, work.solution
    misfit = factorise(table, z, best.w040, best.focus, best.squared, ALL, work)
    regress(work, ALL, GAIN)
    background, gain = solution[0], solution[GAIN]
    freedom = count - last - 1
    noise = max(misfit / freedom, (MODEL_ERROR / 4) ** 2)
    widened = noise * (1 + 1.3 / freedom) ** 2  # ±1.96σ is then Student's 95%
    tolerated = noise + MODEL_ERROR**2
    fit.w040, fit.focus, fit.gain, fit.background = best.w040, best.focus, gain, background
    fit.significance = max(factor[ALL, GAIN], 0.0) ** 2 / noise
    fit.astigmatism_score = factor[ALL, SQUARED] / tolerated**0.5
    setup_gain = factor[ALL, SQUARED + 1] ** 2 + factor[ALL, SQUARED + 2] ** 2
    fit.setup_gain = setup_gain / ((misfit - setup_gain) / freedom + MODEL_ERROR**2)
    fit.squared, fit.squared_sigma = best.squared, np.nan
    if last == SQUARED:
        fit.squared_sigma = widened**0.5 / (gain * factor[SQUARED, SQUARED])
    free = SQUARED if best.squared > 0 else W040
    for i in range(SHARED):
        fit.lean[i] = factor[ALL, SQUARED + i] / tolerated**0.5
        for j in range(SHARED):
            fit.leverage[j, i] = gain * factor[SQUARED + i, SQUARED + j] / tolerated**0.5 * (j <= i)
        fit.w040_by[i] = fit.focus_by[i] = 0.0
        if SQUARED + i > free:
            regress(work, SQUARED + i, free)
            fit.w040_by[i], fit.focus_by[i] = solution[W040], solution[FOCUS]

    # Other minima widen the uncertainty by their share of the likelihood.
    own = widened * spread(work, W040, last) / gain**2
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
    fit.focus_sigma = (widened * spread(work, FOCUS, last) / gain**2 + focus_spread / total) ** 0.5
    _inspect(z, scan, freedom, count, misfit, noise, work, fit)


@inner
def _inspect(
    z: Floats, scan: Floats, freedom: int, count: int, misfit: float, noise: float, work: Work,
    fit: Record,
) -> None:  # fmt: skip
    """Record how the fitted curve, which is in `work.rows`, lies among the samples."""
    curve, root, gain, background = work.rows[0], work.root_weight, fit.gain, fit.background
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
    fit.smoothness = lagged / ((noise + MODEL_ERROR**2) * count**0.5)
    fit.worst = worst / (max(misfit - worst**2, 0.0) / freedom + 4 * MODEL_ERROR**2) ** 0.5
    fit.peak = peak_centre(z, curve)
    first = previous = -1
    for k in range(len(z)):
        if not np.isnan(scan[k]):
            if previous >= 0 and max(curve[k], curve[previous]) > top / 2:
                fit.widest_gap = max(fit.widest_gap, z[k] - z[previous])
            first, previous = k if first < 0 else first, k
    fit.end_level = max(curve[first], curve[previous]) / top
