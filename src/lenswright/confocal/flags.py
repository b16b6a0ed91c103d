"""When a fit is not to be trusted."""

import numpy as np

from lenswright.arrays import Bools, Floats, Ints, Records
from lenswright.confocal.results import BITS
from lenswright.confocal.spline import MAX_SQUARED

W040_RANGE = 1.5


def flag_bits(fits: Records, void: Bools, w040_sigma: Floats, depth_um: float) -> Ints:
    """Each fit's flags. Chance alone passes each threshold less than once in 2,000 fits."""
    misfit = (fits["smoothness"] > 4) | (fits["worst"] > 6.5)
    raised = {
        "ambiguous_sign": fits["other_sign"] < 12,
        "undersampled": fits["widest_gap"] > depth_um / 2,  # no ripple is shorter than a depth
        "cut_off": fits["end_level"] > 0.5,
        "saturated": fits["clipped_by"] > 3,
        "out_of_range": (np.abs(fits["w040"]) > W040_RANGE) | (fits["squared"] >= MAX_SQUARED),
        "unexplained": misfit | (fits["setup_gain"] > 25),
    }
    sound = ~(void | raised["saturated"] | raised["out_of_range"] | raised["cut_off"])
    if sound.sum() >= 8 and raised["unexplained"][sound].mean() > 0.6:
        raised["unexplained"] |= sound  # the set-up is wrong for the others too
    sound &= ~raised["unexplained"]
    raised["unexplained"] |= np.abs(_shared_bias(fits, sound)) > w040_sigma
    bits = sum(BITS[name] * applies for name, applies in raised.items())
    causes = [BITS["saturated"], BITS["unexplained"]]
    bits = np.where(void, np.select([raised["saturated"], misfit], causes, BITS["dead"]), bits)
    return np.asarray(bits + BITS["missing_samples"] * (fits["missing"] > 0))


def _shared_bias(fits: Records, sound: Bools) -> Floats:
    """Each w040's error, if the sound lenses together show another diameter or pinhole."""
    dd, dp, pp, *pull = (
        fits[name][sound].sum()
        for name in ("normal_dd", "normal_dp", "normal_pp", "pull_d", "pull_p")
    )
    change = np.linalg.pinv(np.array([[dd, dp], [dp, pp]])) @ pull
    if not change @ pull > 30:
        return np.zeros(len(fits))
    return np.asarray(change[0] * fits["w040_by_diameter"] + change[1] * fits["w040_by_pinhole"])
