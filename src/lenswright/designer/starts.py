"""Where the search's first lenses come from."""

from typing import Protocol

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.stages import Stage
from lenswright.designer.walk import DRAW
from lenswright.designer.workers import Worker
from lenswright.optimize.layout import CANDIDATE


class Starts(Protocol):
    """A source of starting points. It is called from several threads."""

    def __call__(self, worker: Worker, stage: Stage, count: int, seed: int) -> Records:
        """Up to `count` CANDIDATE records for `worker.problem`, the same ones for the same seed.

        They must have a permitted number and grouping of elements, but need not trace.
        """


def random_starts(worker: Worker, stage: Stage, count: int, seed: int) -> Records:
    """Random groups of random glass along a random marginal ray."""
    lenses = np.zeros(count, CANDIDATE)
    worker.run(DRAW, stage, lenses, seed=seed)
    return lenses
