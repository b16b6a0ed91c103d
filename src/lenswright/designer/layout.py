"""The records of the search."""

import numpy as np

from lenswright.optimize.layout import CANDIDATE, GLASS_AXES, MAX_ELEMENTS, MAX_VARIABLES, SLOTS
from lenswright.trace.layout import fields

MAX_GLASSES = 2048
NEIGHBOURS = 8
MOVES = 16

# A lens being edited. The stop is no surface of its own here: it lies `stop_offset` of the way
# through the gap after surface `stop`, or that many focal lengths in front if `stop` is 0.
# `slope[s]` is the paraxial marginal ray's after a surface that faces air.
DRAFT = np.dtype(
    fields("curvature thickness slope height", np.float64, SLOTS)
    + fields("glass", np.int64, SLOTS)
    + fields("last stop", np.int64)
    + fields("stop_offset")
)

SEARCH = np.dtype(
    fields("glass_coordinates", np.float64, GLASS_AXES, MAX_GLASSES)
    + fields("glass_scores", np.float64, MAX_GLASSES)
    + fields("neighbours", np.int64, MAX_GLASSES, NEIGHBOURS)
    + fields("pull best_pull", np.float64, MAX_VARIABLES)
    + fields("choice best_choice", np.int64, MAX_ELEMENTS)
    + fields("move_odds", np.float64, MOVES)  # cumulative
    + fields("glasses fewest most groups", np.int64)  # groups is 0 unless the sequence is fixed
    + fields("sequence", np.int64, MAX_ELEMENTS)
    + fields("random_state", np.uint64)
    + fields("draft", DRAFT)
    + fields("child second", CANDIDATE)
)
