"""Starting from a network's lenses."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from lenswright.arrays import Floats, Records
from lenswright.designer.adoption import adopt
from lenswright.designer.archive import conditions, unit_limits
from lenswright.designer.problem import Problem
from lenswright.designer.starts import BATCH, Starts, random_starts
from lenswright.designer.workers import Worker
from lenswright.files import PathLike
from lenswright.generator import general, objectives
from lenswright.generator.batch import LensBatch
from lenswright.generator.general import GeneralNetwork
from lenswright.generator.objectives import ObjectiveNetwork
from lenswright.generator.scoring import trace_batch
from lenswright.generator.sequences import Sequence, with_every_stop
from lenswright.generator.stored import Stored
from lenswright.optimize.layout import SLOTS

_SEQUENCES = 64  # inferred at a time, each on every branch
_KEPT = 96  # of their lenses
_DRAWS = 6
_REPEAT = 0.1  # what each lens already taken of its branch or sequence adds to a lens's loss


def network_starts(problem: Problem, model: PathLike | None) -> tuple[Starts, str | None]:
    """From a general or an objectives network; outside its domain, random starts and the reason."""
    spec = problem.spec
    if model is not None and Stored.load(model).about["recipe"]["kind"] == "objectives":
        special = ObjectiveNetwork.load(model)
        if special.domain.holds(spec.pupil_diameter / 2 / spec.efl, spec.field_deg):
            return partial(_objective_starts, special), None
        return random_starts, f"The network was trained only for {special.domain}."
    network = GeneralNetwork.load(model)
    if beyond := network.outside(conditions(problem)):
        return random_starts, f"The network was not trained for this {' and '.join(beyond)}."
    return partial(_general_starts, network), None


def _general_starts(
    network: GeneralNetwork, worker: Worker, random: np.random.Generator
) -> Iterator[Records]:
    problem, spec, tried = worker.problem, worker.problem.spec, set[Sequence]()
    for _ in range(_DRAWS):
        if spec.sequence:
            drawn = with_every_stop(spec.sequence)
        else:
            drawn = network.draw_sequences(spec.element_range[1], _SEQUENCES, random)
        if not (sequences := [one for one in drawn if one not in tried]):
            return
        tried.update(sequences)
        lenses, _, loss = network.infer(sequences, unit_limits(problem), conditions(problem))
        yield from _spread(problem, lenses, loss.reshape(-1, len(sequences)))


def _objective_starts(
    network: ObjectiveNetwork, worker: Worker, random: np.random.Generator
) -> Iterator[Records]:
    problem, spec = worker.problem, worker.problem.spec
    fewest, most = spec.element_range
    elements = max(min(most, max(objectives.ELEMENTS)), fewest)
    permitted = [
        row
        for row, one in enumerate(objectives.sequences()[0])
        if one.elements == elements and one.groups == (spec.sequence or one.groups)
    ]
    rows, na = random.permutation(permitted), spec.pupil_diameter / 2 / spec.efl
    for first in range(0, min(len(rows), _DRAWS * _SEQUENCES), _SEQUENCES):
        some = rows[first : first + _SEQUENCES]
        lenses, components = network.infer(some, na, spec.field_deg)
        traced = trace_batch(lenses, general.RAYS)
        loss = general.loss(lenses, components, traced, network.glass, unit_limits(problem))
        yield from _spread(problem, lenses, loss.reshape(-1, len(some)))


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
        slots = [(0, 0), (1, SLOTS - 1 - some.curvature.shape[1])]
        shape = np.pad(some.curvature, slots), np.pad(some.thickness, slots)
        index = np.pad(some.index, [*slots, (0, 0)], constant_values=1)
        yield adopt(problem, *shape, index, some.count.astype(int), some.stop.astype(int) + 1)
