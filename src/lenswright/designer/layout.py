"""The records of the search."""

import numpy as np

from lenswright.generator.sequences import MAX_ELEMENTS
from lenswright.optimize.layout import CANDIDATE, GLASS_AXES, MAX_GLASSES, SLOTS, VARIABLE_SLOTS
from lenswright.trace.layout import fields

NEIGHBOURS = 8
MOVES = 16
ANY_STOP, FRONT_STOP = -1, 0  # a `stop_rule` above 0 counts the elements before the stop

# A lens being edited. The stop is no surface of its own here: it lies `stop_offset` of the way
# through the gap after surface `stop`, or that many focal lengths in front if `stop` is 0.
# `slope[s]` is the paraxial marginal ray's after a surface that faces air.
DRAFT = np.dtype(
    fields("curvature thickness slope height", np.float64, SLOTS)
    + fields("glass origin", np.int64, SLOTS)
    + fields("last stop stop_origin", np.int64)
    + fields("stop_offset")
)

SEARCH = np.dtype(
    fields("glass_coordinates", np.float64, GLASS_AXES, MAX_GLASSES)
    + fields("glass_scores", np.float64, MAX_GLASSES)
    + fields("neighbours", np.int64, MAX_GLASSES, NEIGHBOURS)
    + fields("pull best_pull", np.float64, VARIABLE_SLOTS)
    + fields("choice best_choice", np.int64, SLOTS)  # a glass for each surface
    + fields("move_odds", np.float64, MOVES)  # cumulative
    + fields("glasses", np.int64)  # that may be chosen: the rows after air
    + fields("fewest most groups", np.int64)  # groups is 0 unless the sequence is fixed
    + fields("stop_rule", np.int64)
    + fields("stop_distance")  # of a stop in front, or 0 if it may vary
    + fields("sequence", np.int64, MAX_ELEMENTS)
    + fields("random_state", np.uint64)
    + fields("draft mate", DRAFT)
    + fields("child second", CANDIDATE)
)
