"""Where the search's first lenses come from."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.stages import exploring
from lenswright.designer.walk import DRAW
from lenswright.designer.workers import Job, Workers
from lenswright.optimize.layout import CANDIDATE

BATCH = 8

# A source yields small batches of CANDIDATE records for `workers.problem`, the most promising
# first. They must have a permitted number and grouping of elements, but need not trace. A source
# may end at any time, even at once: random starts take over.
Starts: TypeAlias = Callable[[Workers, np.random.Generator], Iterator[Records]]


def random_starts(workers: Workers, random: np.random.Generator) -> Iterator[Records]:
    """Random groups of random glass along a random marginal ray."""
    stage, blank = exploring(workers.problem), np.zeros(BATCH, CANDIDATE)
    while True:
        yield workers.run(stage, Job(DRAW, blank, int(random.integers(2**62))))[0]


def in_turn(*sources: Starts) -> Starts:
    """A batch from each source that has not ended, round and round."""

    def mixed(workers: Workers, random: np.random.Generator) -> Iterator[Records]:
        running = [source(workers, random) for source in sources]
        while running:
            for batches in list(running):
                if (lenses := next(batches, None)) is None:
                    running.remove(batches)
                else:
                    yield lenses

    return mixed
