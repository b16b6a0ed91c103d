"""Starting from a network's lenses."""

from collections.abc import Iterator

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.adoption import adopt
from lenswright.designer.archive import conditions, unit_limits
from lenswright.designer.problem import Problem
from lenswright.designer.starts import BATCH, Starts
from lenswright.designer.workers import Worker
from lenswright.generator.batch import LensBatch
from lenswright.generator.general import GeneralNetwork
from lenswright.generator.sequences import Sequence, with_every_stop
from lenswright.optimize.layout import SLOTS

_SEQUENCES = 64  # inferred at a time, each on every branch
_KEPT = 96  # of their lenses
_DRAWS = 6
_REPEAT = 0.1  # what each lens already taken of its branch or sequence adds to a lens's loss


def general_starts(network: GeneralNetwork) -> Starts:
    """It yields nothing outside the trained domain."""

    def starts(worker: Worker, random: np.random.Generator) -> Iterator[Records]:
        problem = worker.problem
        asked, tried = conditions(problem), set[Sequence]()
        if network.outside(asked):
            return
        for _ in range(_DRAWS):
            sequences = [one for one in _sequences(network, problem, random) if one not in tried]
            if not sequences:
                return
            tried.update(sequences)
            lenses, _, loss = network.infer(sequences, unit_limits(problem), asked)
            yield from spread_batches(problem, lenses, loss.reshape(-1, len(sequences)))

    return starts


def spread_batches(problem: Problem, lenses: LensBatch, loss: Records) -> Iterator[Records]:
    """The best lenses, spread over branches and sequences. `loss` is shaped (branch, sequence)."""
    loss, taken = np.nan_to_num(loss, nan=np.inf, posinf=np.inf), []
    while len(taken) < _KEPT and loss.min() < np.inf:
        taken.append(int(loss.argmin()))
        branch, sequence = divmod(taken[-1], loss.shape[1])
        loss[branch] += _REPEAT
        loss[:, sequence] += _REPEAT
        loss[branch, sequence] = np.inf
    for first in range(0, len(taken), BATCH):
        some = lenses[taken[first : first + BATCH]]
        slots = [(0, 0), (1, SLOTS - 1 - some.curvature.shape[1])]
        shape = np.pad(some.curvature, slots), np.pad(some.thickness, slots)
        index = np.pad(some.index, [*slots, (0, 0)], constant_values=1)
        yield adopt(problem, *shape, index, some.count.astype(int), some.stop.astype(int) + 1)


def _sequences(
    network: GeneralNetwork, problem: Problem, random: np.random.Generator
) -> list[Sequence]:
    spec = problem.spec
    if spec.sequence:
        return with_every_stop(spec.sequence)
    return network.draw_sequences(spec.element_range[1], _SEQUENCES, random)
