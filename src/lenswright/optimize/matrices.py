"""Normal equations of about 30 unknowns, where a call into BLAS would cost more than the work.

Only upper triangles are used. Rows are read and written in whole packs, so each must have room
for that, and what lies left of the diagonal or past the end is scrap.
"""

from math import sqrt

from lenswright.arrays import Floats
from lenswright.compiled import inner
from lenswright.simd import WIDTH, load, spread, store, total


@inner
def multiply_rows(rows: Floats, count: int, length: int, products: Floats) -> None:
    """The dot product of every pair of rows, in tiles of three by three that fill the registers."""
    for i in range(0, count, 3):
        for j in range(i, count, 3):
            s00 = s01 = s02 = s10 = s11 = s12 = s20 = s21 = s22 = spread(0.0)
            for k in range(0, length, WIDTH):
                a0, a1, a2 = load(rows[i], k), load(rows[i + 1], k), load(rows[i + 2], k)
                b0, b1, b2 = load(rows[j], k), load(rows[j + 1], k), load(rows[j + 2], k)
                s00, s01, s02 = s00 + a0 * b0, s01 + a0 * b1, s02 + a0 * b2
                s10, s11, s12 = s10 + a1 * b0, s11 + a1 * b1, s12 + a1 * b2
                s20, s21, s22 = s20 + a2 * b0, s21 + a2 * b1, s22 + a2 * b2
            for row, sums in enumerate(((s00, s01, s02), (s10, s11, s12), (s20, s21, s22))):
                for column in range(3):
                    products[i + row, j + column] = total(sums[column])


@inner
def eliminate(matrix: Floats, size: int, pivots: int) -> bool:
    """Cholesky in place: the first `pivots` rows become U, and the rest the Schur complement.

    The diagonal of U is stored inverted. False if the matrix is not positive definite.
    """
    for i in range(size):
        row, first = matrix[i], i - i % WIDTH
        for j in range(first, size, 2 * WIDTH):
            left, right = load(row, j), load(row, j + WIDTH)
            for k in range(min(i, pivots)):
                left -= matrix[k, i] * load(matrix[k], j)
                right -= matrix[k, i] * load(matrix[k], j + WIDTH)
            store(row, j, left)
            store(row, j + WIDTH, right)
        if i < pivots:
            if not row[i] > 0.0:
                return False
            inverse = 1.0 / sqrt(row[i])
            for j in range(first, size, WIDTH):
                store(row, j, inverse * load(row, j))
            row[i] = inverse
    return True


@inner
def substitute_forward(factor: Floats, size: int, pivots: int, vector: Floats) -> None:
    """Solve Uᵀ y = vector in place, and reduce the items past the pivots as `eliminate` does."""
    for i in range(size):
        value = vector[i]
        for k in range(min(i, pivots)):
            value -= factor[k, i] * vector[k]
        vector[i] = value * factor[i, i] if i < pivots else value


@inner
def substitute_back(factor: Floats, size: int, pivots: int, vector: Floats) -> None:
    """Solve U x = vector in place, with the items past the pivots given."""
    for i in range(pivots - 1, -1, -1):
        value = vector[i]
        for k in range(size - 1, i, -1):
            value -= factor[i, k] * vector[k]
        vector[i] = value * factor[i, i]
