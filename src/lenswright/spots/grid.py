"""Find the spots of a square or hexagonal grid in a frame, and index them."""

from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Bools, Floats, Ints
from lenswright.errors import MeasurementError
from lenswright.formats.images import Image
from lenswright.spots.kernels import bin_pixels, centroids, without_spikes
from lenswright.spots.lattice import fit_affine, index_peaks, smooth_trend
from lenswright.spots.peaks import (
    MIN_PITCH_PX,
    find_peaks,
    likely_pitches,
    overview_binning,
    without_hot_pixels,
)


@dataclass(frozen=True)
class SpotGrid:
    """Spots at about `origin + indices @ basis`, in pixels as (column, row)."""

    indices: Ints
    positions: Floats
    flux: Floats
    gain_sensitivity_px2: Floats  # a centroid's shift for a unit slope of log(gain)
    saturated_share: float  # of the spots' pixels
    origin: Floats
    basis: Floats
    shape: tuple[int, ...]

    @property
    def neighbour_distances_px(self) -> Floats:
        """The lengths of the shortest steps: two on a square grid, three on a hexagonal one."""
        steps = np.array([[1, 0], [0, 1], [1, 1], [1, -1]]) @ self.basis
        lengths = np.sort(np.hypot(*steps.T))
        return lengths[: 3 if lengths[3] > 1.3 * lengths[2] else 2]

    @property
    def hexagonal(self) -> bool:
        return len(self.neighbour_distances_px) == 3

    @property
    def pitch_px(self) -> float:
        """The mean distance between nearest neighbours."""
        return float(self.neighbour_distances_px.mean())

    def in_frame(self, positions: Floats, margin: float) -> Bools:
        """Whether each position lies at least `margin` pitches inside the frame."""
        half = np.array(self.shape[::-1]) / 2
        return np.asarray((np.abs(positions + 0.5 - half) <= half - margin * self.pitch_px).all(-1))


def find_grid(image: Image, expected_pitch_px: float | None = None) -> SpotGrid:
    """The grid in a frame. An expected pitch, right to a factor of two, only saves time."""
    rough = None
    if expected_pitch_px and expected_pitch_px >= 24:
        rough = _rough_grid(image, int(expected_pitch_px / 12))
    binning = 0 if rough else 2 * overview_binning(image)
    while rough is None and binning > 1:
        binning //= 2
        rough = _rough_grid(image, binning)
    if rough is None:
        raise MeasurementError(
            "Too few spots: the frame shows no regular grid of them. Check the light, the "
            "exposure and that nothing blocks the beam."
        )
    indices, starts, backgrounds = rough
    radius = np.hypot(*fit_affine(indices, starts)[1].T).min() / 2
    image = without_spikes(image, float(np.median(backgrounds)))
    x, y, flux, area, per_background, per_gain = centroids(image, starts, backgrounds, radius).T
    positions = np.column_stack([x, y])
    # A window that started on stray light drifts off to a neighbour.
    kept = (np.hypot(*(positions - starts).T) < 0.6 * radius) & (flux > 0)
    if kept.sum() < max(len(kept) / 2, 4):
        raise MeasurementError("The spots run into each other, so they cannot be located.")
    positions -= per_background[:, None] * smooth_trend(starts, backgrounds)[1]
    indices, positions = indices[kept], positions[kept]
    origin, basis = fit_affine(indices, positions)
    saturated = min(count_saturated(image) / area.sum(), 1.0)
    return SpotGrid(
        indices, positions, flux[kept], per_gain[kept], saturated, origin, basis, image.shape
    )


def count_saturated(image: Image) -> int:
    """How many pixels share the top value. Many do only at a ceiling, whatever the bit depth."""
    top = image.max()
    too_low_for_a_ceiling = top < (100 if image.dtype.kind == "u" else 1e-30)
    return 0 if too_low_for_a_ceiling else int(np.count_nonzero(image == top)) - 1


def _rough_grid(image: Image, binning: int) -> tuple[Ints, Floats, Floats] | None:
    """Indices, positions to a tenth of the pitch, and the background at each spot."""
    if min(image.shape) < 12 * binning:
        return None
    overview = bin_pixels(image, binning)
    cleaned = without_hot_pixels(overview)
    for pitch in likely_pitches(cleaned):
        for _ in range(2):
            if pitch < (5.5 if binning > 1 else 0.8 * MIN_PITCH_PX):
                break
            peaks = find_peaks(cleaned if pitch > 7 else overview, pitch)
            if (lattice := index_peaks(peaks)) is None:
                break
            members, indices = lattice
            points = peaks.positions[members]
            found = peaks.scale * np.hypot(*fit_affine(indices, points)[1].T).min()
            if 0.8 < found / pitch < 1.3:
                positions = (points + 0.5) * peaks.scale * binning - 0.5
                return indices, positions, peaks.backgrounds[members]
            pitch = found  # the spectrum's peak was a harmonic
    return None
