"""Every site of an array, lit or not, in rows and columns."""

import cv2
import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.spots.grid import SpotGrid
from lenswright.spots.lattice import monomials

_STEPS = np.array([(1, 0), (0, 1), (1, 1), (1, -1)])


def array_sites(grid: SpotGrid) -> tuple[Ints, Floats]:
    """Each site's row and column, from 1 at the top left, and its position; in reading order.

    A dark site counts if it lies inside the array's outline: a rectangle where the spots nearly
    fill one, and otherwise their convex hull.
    """
    indices = _along_rows(grid)
    indices -= indices.min(axis=0)
    stride = len(indices) // 20_000 + 1
    scale, degree = indices.max(), 3 if len(indices) > 60 else 1
    terms = monomials(indices[::stride] / scale, degree)
    warp = np.linalg.lstsq(terms, grid.positions[::stride], rcond=None)[0]

    margin = indices[:, 1].max() // 2 * grid.hexagonal
    sites = np.mgrid[: indices[:, 1].max() + 1, -margin : indices[:, 0].max() + margin + 1]
    sites = sites.reshape(2, -1)[::-1].T
    shear = np.array([1, 0.5 * grid.hexagonal])  # each row of a hexagonal array starts later
    across, lit_across = sites @ shear, indices @ shear
    inside = (across >= lit_across.min()) & (across <= lit_across.max())
    if len(indices) < 0.85 * inside.sum():
        hull = cv2.convexHull(indices.astype(np.int32))[:, 0].astype(np.int64)
        for corner, edge in zip(hull, np.roll(hull, -1, axis=0) - hull, strict=True):
            inside &= (sites - corner) @ [-edge[1], edge[0]] >= 0
    sites, across = sites[inside], across[inside]
    positions = monomials(sites / scale, degree) @ warp
    seen = grid.in_frame(positions, 0.1)
    cells = np.column_stack([sites[:, 1], np.floor(across - lit_across.min()).astype(np.int64)])
    return cells[seen] + 1, positions[seen]


def _along_rows(grid: SpotGrid) -> Ints:
    """Indices for a first step that points most nearly right, and a second that points down."""
    steps = np.vstack([_STEPS, -_STEPS])
    steps = steps[np.hypot(*(steps @ grid.basis).T) <= grid.neighbour_distances_px[-1] + 1e-9]
    angles = np.arctan2(*(steps @ grid.basis).T[::-1])
    right = np.abs(angles).argmin()
    down = np.where(angles > angles[right] + 0.1, angles, np.inf).argmin()
    return np.asarray(grid.indices @ np.rint(np.linalg.inv(steps[[right, down]])).astype(np.int64))
