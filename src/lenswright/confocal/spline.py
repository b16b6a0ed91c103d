"""Compiled look-up of a curve and its derivatives in the table of a set-up's curves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lenswright.arrays import Floats
from lenswright.compiled import inner, kernel

# The table's w040 runs to ±W_EDGE, and its spline holds to ±W_LIMIT.
W_EDGE, W_LIMIT, W_STEP = 2.4, 2.2, 0.05
MAX_SQUARED = 0.25  # of the astigmatism, whose sign does not show
# The rows that `look_up` fills. The first three are all that a round lens's fit needs.
ROWS = 7
CURVE, BY_FOCUS, BY_W040, BY_SQUARED, BY_DIAMETER, BY_PINHOLE, BY_APODISATION = range(ROWS)


class Table(NamedTuple):
    """Cubic B-spline coefficients, shaped (plane, w040, t), where t = f z / (f + z)."""

    planes: NDArray[np.float32]
    t_start: float
    t_step: float
    focal_length: float
    depth: float


@inner
def _spline_weights(x: float) -> tuple[float, float, float, float]:
    y = 1 - x
    first, last = y * y * y / 6, x * x * x / 6
    return first, 2 / 3 - x * x + 3 * last, 2 / 3 - y * y + 3 * first, last


@inner
def _spline_slopes(x: float) -> tuple[float, float, float, float]:
    y = 1 - x
    return -y * y / 2, x * (1.5 * x - 2), y * (2 - 1.5 * y), x * x / 2


@inner
def _place(table: Table, z: float) -> tuple[float, float]:
    """The position along the table's t axis, and its slope by z. Both stop at the table's ends."""
    shrink = table.focal_length / max(table.focal_length + z, 1e-9)
    place = (z * shrink - table.t_start) / table.t_step
    held = min(max(place, 1.0), table.planes.shape[2] - 2.001)
    return held, shrink * shrink / table.t_step if held == place else 0.0


@inner
def _add_plane(
    plane: NDArray[np.float32],
    row: int,
    weights: tuple[float, float, float, float],
    scale: float,
    line: NDArray[np.float32],
    start: int,
) -> None:
    a, b = np.float32(scale * weights[0]), np.float32(scale * weights[1])
    c, d = np.float32(scale * weights[2]), np.float32(scale * weights[3])
    p, q = plane[row - 1, start:], plane[row, start:]
    r, s = plane[row + 1, start:], plane[row + 2, start:]
    for k in range(len(line)):
        line[k] += a * p[k] + b * q[k] + c * r[k] + d * s[k]


@inner
def look_up(
    table: Table,
    z: Floats,
    w040: float,
    focus: float,
    squared: float,
    rows: int,
    lines: NDArray[np.float32],
    out: Floats,
) -> None:
    """Fill the first `rows` rows of `out`, at rising z. `lines` is scratch space, (ROWS, t).

    The table is first reduced to lines along t, in vector loops, and then read at each z.
    """
    start = int(_place(table, z[0] - focus)[0]) - 1
    count = int(_place(table, z[-1] - focus)[0]) + 3 - start
    place = (min(max(w040, -W_LIMIT), W_LIMIT) + W_EDGE) / W_STEP
    row, planes = int(place), table.planes
    weights, slopes = _spline_weights(place - row), _spline_slopes(place - row)
    for line in range(rows):
        for k in range(count):
            lines[line, k] = 0

    # Term k of the series is the Chebyshev T_k(x) − T_k(−1), so a round lens needs term 0 alone.
    x = 2 * squared / MAX_SQUARED - 1
    before, value, slope_before, slope = x, 1.0, 1.0, 0.0
    terms = len(planes) - (ROWS - BY_DIAMETER)
    for term in range(terms if squared > 0 or rows > BY_SQUARED else 1):
        if term == 0 or squared > 0:
            scale = value - (1 - 2 * (term % 2)) if term else 1.0
            _add_plane(planes[term], row, weights, scale, lines[CURVE, :count], start)
            if rows > BY_W040:
                _add_plane(planes[term], row, slopes, scale / W_STEP, lines[BY_W040, :count], start)
        if rows > BY_SQUARED:
            scale = 2 * slope / MAX_SQUARED
            _add_plane(planes[term], row, weights, scale, lines[BY_SQUARED, :count], start)
        slope_before, slope = slope, 2 * value + 2 * x * slope - slope_before
        before, value = value, 2 * x * value - before
    for line in range(BY_DIAMETER, rows):
        _add_plane(
            planes[terms + line - BY_DIAMETER], row, weights, 1.0, lines[line, :count], start
        )

    for k in range(len(z)):
        place, stretch = _place(table, z[k] - focus)
        whole = int(place)
        a, b, c, d = _spline_weights(place - whole)
        i = np.uint32(whole - 1 - start)
        for line in range(BY_W040, rows):
            out[line, k] = (
                a * lines[line, i] + b * lines[line, i + 1] + c * lines[line, i + 2]
            ) + d * lines[line, i + 3]
        p, q, r, s = lines[CURVE, i], lines[CURVE, i + 1], lines[CURVE, i + 2], lines[CURVE, i + 3]
        out[CURVE, k] = a * p + b * q + c * r + d * s
        a, b, c, d = _spline_slopes(place - whole)
        out[BY_FOCUS, k] = -stretch * (a * p + b * q + c * r + d * s)


@kernel
def curves(table: Table, z: Floats, lenses: Floats) -> Floats:
    """All rows for each lens's (w040, focus, astigmatism²)."""
    out = np.empty((len(lenses), ROWS, len(z)))
    lines = np.empty((ROWS, table.planes.shape[2]), np.float32)
    for k in range(len(lenses)):
        look_up(table, z, lenses[k, 0], lenses[k, 1], lenses[k, 2], ROWS, lines, out[k])
    return out
