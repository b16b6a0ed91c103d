"""Starting from the archive's nearest lenses, as a designer starts from a patent."""

from collections.abc import Iterator

import numpy as np

from lenswright.arrays import Ints, Records
from lenswright.designer.adoption import adopt
from lenswright.designer.archive import Archive, conditions
from lenswright.designer.problem import Problem
from lenswright.designer.starts import BATCH, Starts
from lenswright.designer.workers import Workers

_MOST = 640
_A_MISSING_ELEMENT = 0.8  # in the units of `conditions`


def nearest_lenses(archive: Archive, problem: Problem, random: np.random.Generator) -> Ints:
    """The rows that the problem permits, the likeliest to suit it first."""
    spec, is_glass = problem.spec, archive.is_glass
    fewest, most = spec.element_range
    elements = is_glass.sum(axis=1)
    permitted = (fewest <= elements) & (elements <= most)
    if spec.sequence:
        # The number of elements in front of each group's end.
        ends = is_glass.cumsum(axis=1)[:, :-1] * (is_glass[:, :-1] & ~is_glass[:, 1:])
        wanted = np.cumsum(spec.sequence)
        permitted &= (np.sort(ends)[:, -len(wanted) - 1 :] == [0, *wanted]).all(axis=1)
    distance = np.linalg.norm(archive.conditions - conditions(problem), axis=1)
    distance += _A_MISSING_ELEMENT * (most - elements) + 1.5 * archive.regret
    distance -= 0.15 * random.gumbel(size=len(distance))
    rows = np.flatnonzero(permitted)
    return rows[np.argsort(distance[rows], kind="stable")]


def archive_starts(archive: Archive) -> Starts:
    def starts(workers: Workers, random: np.random.Generator) -> Iterator[Records]:
        rows = nearest_lenses(archive, workers.problem, random)[:_MOST]
        for first in range(0, len(rows), BATCH):
            near = archive[rows[first : first + BATCH]]
            shapes = near.curvature, near.thickness, near.index, near.last, near.stop
            yield adopt(workers.problem, *shapes)

    return starts
