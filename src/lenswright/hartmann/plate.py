"""The plate as the reference frame shows it, and which of its holes made each spot of a lens."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from lenswright.arrays import Bools, Floats, Ints
from lenswright.spots.grid import SpotGrid
from lenswright.spots.lattice import find_sites, median, smooth_trend

# Every other way to choose two short steps that span the same lattice.
_REINDEXINGS = np.array(
    [m for m in product((-1, 0, 1), repeat=4) if abs(m[0] * m[3] - m[1] * m[2]) == 1]
).reshape(-1, 2, 2)


@dataclass(frozen=True)
class Match:
    """For each spot of a lens, its hole's number in the reference, or -1."""

    holes: Ints
    certain: bool  # False if a whole number of pitches could be added to every displacement


class Plate:
    """The holes of a reference frame."""

    def __init__(self, grid: SpotGrid) -> None:
        self.grid = grid
        flux = relative_flux(grid.indices, grid.flux)
        self.markers = _markers(flux)
        self._full = grid.indices[flux > 0.6]
        around = np.array([step for step in product((-1, 0, 1), repeat=2) if any(step)])
        self._steps = around[np.hypot(*(around @ grid.basis).T) < 1.2 * grid.pitch_px]
        sites = grid.indices[:, None] + self._steps
        self._adjacent = find_sites(sites, grid.indices)
        unseen = ~grid.in_frame(grid.origin + sites @ grid.basis, 0.6)
        # Light from all sides cancels. It shifts the spots at the rim, and those beside a marker.
        present = self._adjacent >= 0
        sides = (present | unseen, present & self.markers[self._adjacent])
        self.spill = np.hstack([side @ self._steps for side in sides]).astype(float)
        self.centre_px, self.centre_sigma_px = self._find_centre()

    def match(self, spots: SpotGrid) -> Match:
        """Pair a lens's spots with the holes, by the marker holes and the pattern's outline."""
        grid = self.grid
        indices = _in_directions_of(grid, spots)
        indices -= indices.min(axis=0)
        span = indices.max(axis=0) + 1
        corner = grid.indices.min(axis=0) - span
        size = grid.indices.max(axis=0) + span + 1 - corner
        sites = np.moveaxis(np.indices(size), 0, -1) + corner
        site_px = grid.origin + sites @ grid.basis
        hole_at = np.full(size, -1)
        hole_at[*(grid.indices - corner).T] = np.arange(len(grid.indices))
        is_hole = hole_at >= 0
        is_marker = is_hole & self.markers[hole_at]

        def coincidences(on_plate: Bools, chosen: Bools) -> Floats:
            """For every shift of the indices, how many chosen spots land on such sites."""
            pattern = np.zeros(size)
            pattern[*indices[chosen].T] = 1
            spectrum = np.fft.rfft2(on_plate) * np.fft.rfft2(pattern).conj()
            return np.asarray(np.rint(np.fft.irfft2(spectrum, tuple(size))))

        # Dust or a mount can hide any spot, so only light where there can be none is evidence.
        flux = relative_flux(indices, spots.flux)
        markers = _markers(flux)
        conflicts = coincidences(~is_hole & grid.in_frame(site_px, 0.6), flux > 0.6)
        if self.markers.any():
            conflicts += 2 * coincidences(~is_marker, markers)
            conflicts += 2 * coincidences(is_marker, ~markers & (flux > 0.8))
        overlap = coincidences(is_hole, flux > 0)
        conflicts[overlap < 0.5 * overlap.max()] = np.inf
        plausible = conflicts < 2 * conflicts.min() + 2
        certain = plausible.sum() == 1 and conflicts.min() <= 2 + 0.04 * len(indices)

        # Among the plausible shifts, take the one that moves the spots least.
        middle = grid.origin + (sites + indices.mean(axis=0)) @ grid.basis
        moved = np.linalg.norm(middle - spots.positions.mean(axis=0), axis=-1)
        shift = np.unravel_index(np.where(plausible, moved, np.inf).argmin(), tuple(size))
        return Match(hole_at[*((indices + shift) % size).T], bool(certain))

    def neighbours(self, holes: Ints) -> Ints:
        """The pairs of places in this list whose holes are adjacent, each pair once."""
        place = np.full(len(self.markers) + 1, -1)
        place[holes] = np.arange(len(holes))
        beside = place[self._adjacent[holes]]
        first, step = np.nonzero(beside > np.arange(len(holes))[:, None])
        return np.column_stack([first, beside[first, step]])

    def _find_centre(self) -> tuple[Floats, float]:
        """Where the bench's axis meets the plate, and how well that is known."""
        grid, whole = self.grid, self._full
        beyond = grid.origin + (whole[:, None] + self._steps) @ grid.basis
        outline_seen = grid.in_frame(beyond, 0.3).mean() > 0.98
        marked = grid.indices[self.markers]
        if len(marked) and (not outline_seen or _is_centred(whole, marked.mean(axis=0))):
            return self._position(marked.mean(axis=0)), 0.0
        halves = np.rint(2 * whole.mean(axis=0)) / 2
        if _is_centred(whole, halves):
            return self._position(halves), 0.0
        return self._position(whole.mean(axis=0)), 0.1 * grid.pitch_px

    def _position(self, site: Floats) -> Floats:
        return np.asarray(self.grid.origin + site @ self.grid.basis)


def relative_flux(indices: Ints, flux: Floats) -> Floats:
    """Each spot's flux over that of an ordinary spot in the same part of the beam."""
    return np.exp(smooth_trend(indices, np.log(flux))[0])


def _markers(flux: Floats) -> Bools:
    return np.asarray(flux > max(1.25, 1 + 9 * median(np.abs(flux - 1))))


def _is_centred(indices: Ints, centre: Floats) -> bool:
    """Whether a half turn about this point lays the pattern on itself."""
    doubled = np.rint(2 * centre).astype(np.int64)
    on_lattice = np.abs(2 * centre - doubled).max() < 0.01
    return bool(on_lattice and (find_sites(doubled - indices, indices) >= 0).mean() > 0.94)


def _in_directions_of(reference: SpotGrid, spots: SpotGrid) -> Ints:
    """The spots' indices along the reference's steps. A lens stretches a grid, not turns it."""
    maps = np.linalg.inv(reference.basis) @ _REINDEXINGS @ spots.basis
    maps /= np.sqrt(np.abs(np.linalg.det(maps)))[:, None, None]
    turn = np.abs(maps[:, 0, 1] - maps[:, 1, 0])
    best = _REINDEXINGS[np.argmin(np.linalg.norm(maps - np.eye(2), axis=(1, 2)) + turn)]
    return np.asarray(spots.indices @ np.rint(np.linalg.inv(best)).astype(np.int64))
