"""Starting from a network's lenses."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lenswright.arrays import Floats, Ints, Records
from lenswright.designer.adoption import adopt
from lenswright.designer.archive import conditions, unit_limits
from lenswright.designer.networks import proposer_for
from lenswright.designer.problem import Problem
from lenswright.designer.spec import Spec
from lenswright.designer.starts import BATCH, Starts
from lenswright.designer.workers import Workers
from lenswright.files import PathLike
from lenswright.generator import general
from lenswright.generator.batch import LensBatch
from lenswright.generator.mapping import Proposer
from lenswright.generator.scoring import trace_batch
from lenswright.generator.sequences import Sequence

_SEQUENCES = 64  # inferred at a time, each on every branch
_KEPT = 96  # of their lenses
_DRAWS = 6
_REPEAT = 0.1  # what each lens already taken of its branch or sequence adds to a lens's loss


def network_starts(problem: Problem, model: PathLike | None) -> Starts:
    """From a general or an objectives network. Outside its domain this raises `DomainError`."""
    return partial(_starts, proposer_for(problem, model))


def _starts(proposer: Proposer, workers: Workers, random: np.random.Generator) -> Iterator[Records]:
    problem = workers.problem
    rows = _drawn(proposer.sequences, problem.spec, random)[: _DRAWS * _SEQUENCES]
    limits = unit_limits(problem)[None]
    for first in range(0, len(rows), _SEQUENCES):
        some = rows[first : first + _SEQUENCES]
        lenses, components = proposer.infer(some)
        traced = trace_batch(general.in_band(lenses, conditions(problem)[None]), general.RAYS)
        # The specification's own limits rank the lenses, whichever network made them.
        added = general.penalties(lenses, components, traced, proposer.glass, limits)
        loss = np.log(traced.spot) + sum(added.values())
        yield from _spread(problem, lenses, loss.reshape(-1, len(some)))


def _drawn(sequences: list[Sequence], spec: Spec, random: np.random.Generator) -> Ints:
    """The places of different sequences of the most elements permitted, in random order."""
    fewest, most = spec.element_range
    elements = np.array([one.elements for one in sequences])
    wanted = elements[(fewest <= elements) & (elements <= most)].max(initial=0)
    first_places: dict[Sequence, int] = {}
    for row in random.permutation(np.flatnonzero(elements == wanted)).tolist():
        if spec.sequence in (None, sequences[row].groups):
            first_places.setdefault(sequences[row], row)
    return np.array(list(first_places.values()), np.int64)


def _spread(problem: Problem, lenses: LensBatch, loss: Floats) -> Iterator[Records]:
    """The best lenses, spread over branches and sequences. `loss` is shaped (branch, sequence)."""
    loss, taken = np.nan_to_num(loss, nan=np.inf, posinf=np.inf), list[int]()
    while len(taken) < _KEPT and loss.min() < np.inf:
        taken.append(int(loss.argmin()))
        branch, sequence = divmod(taken[-1], loss.shape[1])
        loss[branch] += _REPEAT
        loss[:, sequence] += _REPEAT
        loss[branch, sequence] = np.inf
    for first in range(0, len(taken), BATCH):
        some = lenses[taken[first : first + BATCH]]
        before = [(0, 0), (1, 0)]  # the object's slot
        shape = np.pad(some.curvature, before), np.pad(some.thickness, before)
        index = np.pad(some.index, [*before, (0, 0)], constant_values=1)
        yield adopt(problem, *shape, index, some.count.astype(int), some.stop.astype(int) + 1)
