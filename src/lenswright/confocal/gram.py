"""One Cholesky factor, from which every step of the fit is read.

It is that of the Gram matrix of (1, curve, its derivatives, data). It gives gain and background,
the Gauss–Newton step, the covariance, and what freeing each further parameter would gain.
"""

from typing import NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from lenswright.arrays import Floats, Records
from lenswright.compiled import inner
from lenswright.confocal.search import ASTIGMATISMS, SCORE_ROWS, W040S
from lenswright.confocal.spline import ROWS, Table, look_up

# How well the model itself is known, as a share of the peak. Smaller misfits mean nothing.
MODEL_ERROR = 2e-4
# Columns of the Gram matrix. The set-up's follow SQUARED, and the data's comes after the last that
# is in use. For a Python int, Numba would compile each function that takes it once more.
FIRST, GAIN, FOCUS, W040, SQUARED, ALL = cast(list[int], np.array([0, 1, 2, 3, 4, ROWS + 1]))
MAX_TRIALS = 7
TRIAL = np.dtype([(name, float) for name in ("w040", "focus", "squared", "misfit", "variance")])


class Work(NamedTuple):
    """One thread's scratch space."""

    y: Floats
    root_weight: Floats
    rows: Floats
    columns: Floats
    factor: Floats
    solution: Floats
    lines: NDArray[np.float32]
    sums: Floats
    means: Floats
    scores: NDArray[np.float32]
    best: Floats
    trials: Records


def make_work(table: Table, samples: int) -> Work:
    return Work(
        np.zeros(samples),
        np.zeros(samples),
        np.zeros((ROWS, samples)),
        np.zeros((ALL + 1, samples)),
        np.zeros((ALL + 1, ALL + 1)),
        np.zeros(ALL),
        np.zeros((ROWS, table.planes.shape[2]), np.float32),
        np.zeros(samples + 2),
        np.zeros(samples + 2),
        np.zeros((SCORE_ROWS, len(W040S)), np.float32),
        np.zeros((len(ASTIGMATISMS), 2, len(W040S))),
        np.zeros(MAX_TRIALS, TRIAL),
    )


@inner
def factorise(
    table: Table, z: Floats, w040: float, focus: float, squared: float, size: int, work: Work
) -> float:
    """Factor the first `size` columns and the data. Returns the misfit with the best gain."""
    look_up(table, z, w040, focus, squared, size - 1, work.lines, work.rows)
    columns, factor, root = work.columns, work.factor, work.root_weight
    for k in range(len(z)):
        columns[0, k] = root[k]
    for i in range(1, size + 1):
        source, column = work.rows[i - 1] if i < size else work.y, columns[i]
        for k in range(len(z)):
            column[k] = root[k] * source[k]
    total = 0.0
    for i in range(size + 1):
        for j in range(i + 1):
            total = 0.0
            for k in range(len(z)):
                total += columns[i, k] * columns[j, k]
            rest = total
            for k in range(j):
                rest -= factor[i, k] * factor[j, k]
            factor[i, j] = rest / factor[j, j] if j < i else max(rest, 1e-13 * total + 1e-60) ** 0.5
    return float(total - factor[size, 0] ** 2 - max(factor[size, GAIN], 0.0) ** 2)


@inner
def regress(work: Work, row: int, last: int) -> None:
    """Put in `work.solution` the mix of columns 0 to `last` that best gives column `row`."""
    factor, solution = work.factor, work.solution
    for i in range(last, -1, -1):
        rest = factor[row, i]
        for j in range(i + 1, last + 1):
            rest -= factor[j, i] * solution[j]
        solution[i] = rest / factor[i, i]


@inner
def spread(work: Work, column: int, last: int) -> float:
    """A coefficient's variance for unit noise: a diagonal entry of the Gram matrix's inverse."""
    total = float(work.factor[column, column] ** -2)
    for row in range(column + 1, last + 1):
        regress(work, row, row - 1)
        total += (work.solution[column] / work.factor[row, row]) ** 2
    return total


@inner
def noise_variance(misfit: float, count: int) -> float:
    return max(misfit / (count - 4), 1e-12)
