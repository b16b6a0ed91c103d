"""The compiled maximum-likelihood fit of one curve after another."""

import numpy as np

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner, lean_kernel
from lenswright.confocal.descent import descend, find_minima, least
from lenswright.confocal.evidence import describe
from lenswright.confocal.gram import FIRST, MODEL_ERROR, SQUARED, W040, Work, noise_variance
from lenswright.confocal.search import Bank, peak_centre
from lenswright.confocal.spline import Table
from lenswright.confocal.valley import widen

NEVER, WHERE_SEEN, ALWAYS = range(3)
MIN_SAMPLES = 12
# Astigmatism is kept if it lowers χ² by this, as chance does for one round lens in 2,000.
_ASTIGMATISM_SHOWN = 11.0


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
        last = SQUARED if mode == ALWAYS else W040
        tried = find_minima(table, bank, z, centre, last, count, work, trials)
        describe(table, z, scan, last, count, work, trials[:tried], fit)
        widen(table, z, last, count, work, trials[:tried], fit)

        score = fit.astigmatism_score
        suspected = score > 2.5 or fit.smoothness > 2.5 or fit.worst > 4.8 or fit.setup_gain > 14
        if mode == WHERE_SEEN and suspected:
            best = trials[least(trials[:tried])]
            w040, focus, plain = best.w040, best.focus, best.misfit
            tried = find_minima(table, bank, z, centre, SQUARED, count, work, trials)
            if trials[least(trials[:tried])].misfit > plain / 2:
                tried = descend(table, z, w040, focus, 0.0, SQUARED, count, work, trials, tried)
            toric = trials[least(trials[:tried])].misfit
            shown = (plain - toric) / (noise_variance(toric, count) + MODEL_ERROR**2)
            if shown > _ASTIGMATISM_SHOWN:
                describe(table, z, scan, SQUARED, count, work, trials[:tried], fit)
                widen(table, z, SQUARED, count, work, trials[:tried], fit)
                fit.astigmatism_score = score
                if shown < 2 * _ASTIGMATISM_SHOWN:  # the lens may be round after all
                    fit.w040_sigma = np.maximum(fit.w040_sigma, abs(fit.w040 - w040) / 3)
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
    count, mean = FIRST, 0.0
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
