"""Starting points for the fit: the best matches in a bank of curves sampled like the scan."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lenswright.arrays import Floats, Ints
from lenswright.compiled import inner, kernel
from lenswright.confocal.spline import Table, look_up

# The bank's w040 and astigmatism, and the spacing of its peak positions in depths.
W040S = np.linspace(-2.15, 2.15, 44)
ASTIGMATISMS = np.array([0.0, 0.12, 0.2, 0.28, 0.37, 0.46])
PLACE_STEP = 1 / 7
_REACH = 4  # peak positions tried on each side of the scan's own
_CURVE_ONLY: Any = np.int64(2)
SCORE_ROWS = 2 * _REACH + 3


class Bank(NamedTuple):
    """Curves for each peak position, made when first needed.

    Samples that lie closer than a curve can change are taken together as a group.
    """

    group_of: Ints
    group_z: Floats
    group_size: Floats
    first_place: float
    window_start: Ints  # for each place, the first of the groups near enough to count
    centres: Floats  # (astigmatism, w040): how far the peak lies from the paraxial focus
    curves: NDArray[np.float32]  # (place, astigmatism, group in the window, w040)
    norms: NDArray[np.float32]  # (place, astigmatism, w040)
    ready: Ints


@inner
def peak_centre(z: Floats, y: Floats) -> float:
    """The centroid of the part of a curve that is above half its height."""
    low, high = np.inf, -np.inf
    for value in y:
        low, high = min(low, value), max(high, value)
    total = moment = 0.0
    for k in range(len(y)):
        share = max(y[k] - (low + high) / 2, 0.0) * (z[min(k + 1, len(z) - 1)] - z[max(k - 1, 0)])
        total += share
        moment += share * z[k]
    return moment / total if total > 0 else float(z[len(z) // 2])


@kernel
def peak_centres(z: Floats, curves: Floats) -> Floats:
    """`peak_centre` of each row."""
    centres = np.empty(len(curves))
    for lens in range(len(curves)):
        centres[lens] = peak_centre(z, curves[lens])
    return centres


@inner
def profile(
    table: Table,
    bank: Bank,
    sums: Floats,
    centre: float,
    level: int,
    lines: NDArray[np.float32],
    rows: Floats,
    scores: NDArray[np.float32],
    best: Floats,
) -> None:
    """For each w040, put the best correlation in `best[0]` and its focus in `best[1]`.

    `sums` are the groups' sums of the scan less its mean.
    """
    step = PLACE_STEP * table.depth
    first = int((centre - bank.first_place) / step + 0.5) - _REACH - 1
    first = min(max(first, 0), len(bank.window_start) - SCORE_ROWS)
    for offset in range(SCORE_ROWS):
        place, score = first + offset, scores[offset]
        if not bank.ready[place, level]:
            _fill(table, bank, place, level, lines, rows)
        block, norms = bank.curves[place, level], bank.norms[place, level]
        window = sums[bank.window_start[place] :]
        for k in range(len(W040S)):
            score[k] = 0
        for group in range(0, len(block), 2):
            a, b = np.float32(window[group]), np.float32(window[group + 1])
            for k in range(len(W040S)):
                score[k] += a * block[group, k] + b * block[group + 1, k]
        for k in range(len(W040S)):
            score[k] *= norms[k]
    for k in range(len(W040S)):
        top = 1
        for offset in range(2, SCORE_ROWS - 1):
            if scores[offset, k] > scores[top, k]:
                top = offset
        slope = (scores[top + 1, k] - scores[top - 1, k]) / 2
        bend = 2 * scores[top, k] - scores[top + 1, k] - scores[top - 1, k]
        shift = min(max(slope / bend, -1.0), 1.0) if bend > 0 else 0.0
        best[0, k] = scores[top, k] + shift * (slope - bend * shift / 2)
        best[1, k] = bank.first_place + (first + top + shift) * step - bank.centres[level, k]


@inner
def _fill(
    table: Table, bank: Bank, place: int, level: int, lines: NDArray[np.float32], rows: Floats
) -> None:
    """Two threads may do this at once: they write the same values, each of them once."""
    start, width = bank.window_start[place], bank.curves.shape[2]
    z, size = bank.group_z[start : start + width], bank.group_size[start:]
    for k in range(len(W040S)):
        focus = bank.first_place + place * PLACE_STEP * table.depth - bank.centres[level, k]
        look_up(table, z, W040S[k], focus, ASTIGMATISMS[level] ** 2, _CURVE_ONLY, lines, rows)
        total = squares = 0.0
        for group in range(len(z)):
            bank.curves[place, level, group, k] = rows[0, group]
            total += size[group] * rows[0, group]
            squares += size[group] * rows[0, group] ** 2
        bank.norms[place, level, k] = (max(squares - total**2 / len(bank.group_of), 1e-20)) ** -0.5
    bank.ready[place, level] = 1
