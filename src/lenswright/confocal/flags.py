"""When a fit is not to be trusted."""

import numpy as np

from lenswright.arrays import Bools, Ints, Records
from lenswright.confocal.results import BITS
from lenswright.confocal.spline import MAX_SQUARED

W040_RANGE = 1.5


def own_flags(fits: Records, void: Bools, depth_um: float) -> tuple[dict[str, Bools], Bools]:
    """The flags that each fit raises by itself, and which fits are of a whole peak within range.

    Chance alone passes each threshold less than once in 2,000 fits.
    """
    raised = {
        "ambiguous_sign": (fits["other_sign"] < 16) | (fits["far_side"] < 6),
        "undersampled": fits["widest_gap"] > depth_um / 2,  # no ripple is shorter than a depth
        "cut_off": fits["end_level"] > 0.5,
        "saturated": fits["clipped_by"] > 3,
        "out_of_range": (np.abs(fits["w040"]) > W040_RANGE) | (fits["squared"] >= MAX_SQUARED),
        "unexplained": _misfit(fits) | (fits["setup_gain"] > 25),
    }
    return raised, ~(void | raised["saturated"] | raised["out_of_range"] | raised["cut_off"])


def flag_bits(fits: Records, raised: dict[str, Bools], void: Bools, sound: Bools) -> Ints:
    """Each fit's flags as bits. A fit that gives no value has one flag, for the cause."""
    bits = sum(BITS[name] * applies for name, applies in raised.items())
    if sound.sum() >= 8 and raised["unexplained"][sound].mean() > 0.6:
        bits |= BITS["unexplained"] * sound  # the set-up is wrong for the others too
    causes = [BITS["saturated"], BITS["unexplained"]]
    cause = np.select([raised["saturated"], _misfit(fits)], causes, BITS["dead"])
    return np.asarray(np.where(void, cause, bits) + BITS["missing_samples"] * (fits["missing"] > 0))


def _misfit(fits: Records) -> Bools:
    return np.asarray((fits["smoothness"] > 4) | (fits["worst"] > 6.5))
