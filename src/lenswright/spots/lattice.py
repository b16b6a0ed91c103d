"""Whole-number indices for points that lie on a smoothly distorted lattice."""

import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.spots.kernels import spread_indices
from lenswright.spots.peaks import Peaks

MIN_SPOTS = 7


def index_peaks(peaks: Peaks) -> tuple[Ints, Ints] | None:
    """Which peaks form a lattice, and their indices; None if they form none."""
    points = peaks.positions
    if len(points) < MIN_SPOTS:
        return None
    best: tuple[Ints, Ints] | None = None
    for seed, basis in _seeds(points):
        members, indices = spread_indices(points, peaks.owner, seed, basis)
        members = members[np.sort(np.unique(site_keys(indices[members]), return_index=True)[1])]
        # Among many peaks, a few always line up by chance.
        larger = len(members) > (len(best[0]) if best else min(len(points) / 3, 50))
        if larger and _is_regular(points[members], indices[members]):
            best = members, indices[members]
            if len(members) > 0.7 * len(points):
                break
    return best


def site_keys(indices: Ints) -> Ints:
    """One number for each pair of indices."""
    return indices[..., 0] * 2**24 + indices[..., 1]


def fit_affine(indices: Ints, positions: Floats) -> tuple[Floats, Floats]:
    """The origin and basis that best give `positions = origin + indices @ basis`."""
    terms = np.column_stack([np.ones(len(indices)), indices])
    solution = np.linalg.lstsq(terms.T @ terms, terms.T @ positions, rcond=None)[0]
    return solution[0], solution[1:]


def monomials(points: Floats, degree: int) -> Floats:
    """The columns 1, x, y, x², xy, y², x³ and so on."""
    x, y = points.T
    columns = [np.ones(len(points))]
    for order in range(1, degree + 1):
        previous = columns[-order:]
        columns += [column * x for column in previous] + [previous[-1] * y]
    return np.column_stack(columns)


def median(values: Floats) -> float:
    """The upper median. On a frame's few spots this is ten times as fast as NumPy's."""
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def smooth_trend(points: Floats | Ints, values: Floats) -> tuple[Floats, Floats]:
    """Each value's excess over a robust quadratic surface, and that surface's gradient."""
    scale = np.abs(points - points.mean(axis=0)).max() or 1.0
    terms = monomials((points - points.mean(axis=0)) / scale, 2)
    excess = values - median(values)
    if len(values) < 24:
        return excess, np.zeros(points.shape)
    for _ in range(3):
        width = 2 * median(np.abs(excess)) + 0.01 * excess.std() + 1e-12
        weighted = terms.T / (1 + (excess / width) ** 2) ** 2
        c = np.linalg.solve(weighted @ terms + 1e-9 * np.eye(6), weighted @ values)
        excess = values - terms @ c
    return excess, terms[:, :3] @ [[c[1], c[2]], [2 * c[3], c[4]], [c[4], 2 * c[5]]] / scale


def find_sites(indices: Ints, among: Ints) -> Ints:
    """The row of `among` that holds each pair of indices, or -1."""
    known, keys = site_keys(among), site_keys(indices)
    order = np.argsort(known)
    rows = order[np.minimum(np.searchsorted(known[order], keys), len(known) - 1)]
    return np.where(known[rows] == keys, rows, -1)


def _seeds(points: Floats) -> list[tuple[int, Floats]]:
    """Up to four peaks with evenly placed neighbours, each with its two shortest steps."""
    central = np.argsort(np.abs(points - np.median(points, axis=0)).max(axis=1))[:600]
    z = points[central, 0] + 1j * points[central, 1]
    tried = np.arange(0, min(len(z), 400), max(min(len(z), 400) // 40, 1))
    steps = z - z[tried, None]
    steps = np.take_along_axis(steps, np.argsort(np.abs(steps), axis=1)[:, 1:9], axis=1)
    first = steps[:, 0]
    across = np.abs(np.sin(np.angle(steps / first[:, None]))) > 0.5
    second = steps[np.arange(len(tried)), across.argmax(axis=1)]
    unevenness = sum(np.abs(steps + step[:, None]).min(axis=1) for step in (first, second))
    score = np.where(across.any(axis=1), unevenness / np.abs(first), np.inf)
    # Missing neighbours make a sparser lattice, which can be just as even.
    score += np.abs(np.log(np.abs(second) / median(np.abs(second))))
    return [
        (
            int(central[tried[k]]),
            np.array([[first[k].real, first[k].imag], [second[k].real, second[k].imag]]),
        )
        for k in np.argsort(score)[:4]
        if np.isfinite(score[k])
    ]


def _is_regular(points: Floats, indices: Ints) -> bool:
    """A walk also finds its way through noise, but leaves gaps and fits no smooth map."""
    if len(points) < MIN_SPOTS:
        return False
    bonds = (find_sites(indices[:, None] + np.eye(2, dtype=np.int64), indices) >= 0).mean(axis=0)
    if bonds.min() < 0.5:
        return False
    stride = len(points) // 2000 + 1
    points, indices = points[::stride], indices[::stride]
    terms = monomials(indices / np.abs(indices).max(), 3 if len(points) > 40 else 1)
    misses = points - terms @ np.linalg.lstsq(terms, points, rcond=None)[0]
    pitch = np.sqrt(abs(np.linalg.det(fit_affine(indices, points)[1])))
    return bool(median(np.hypot(*misses.T)) < 0.08 * pitch)
