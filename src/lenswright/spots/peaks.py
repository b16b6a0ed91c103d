"""Rough spot positions: the spacing from the frame's spectrum, then peaks at that scale."""

from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.formats.images import Image
from lenswright.spots.kernels import bin_pixels

# Peaks are sought in a copy of the frame that has about this many pixels to a pitch.
_PIXELS_PER_PITCH = 8.0
MIN_PITCH_PX = 3.5
_NEIGHBOURS = np.array([[1, 1, 1], [1, 0, 1], [1, 1, 1]], np.uint8)


@dataclass(frozen=True)
class Peaks:
    """Local maxima in a reduced frame, one of whose pixels spans `scale` of the source's."""

    positions: Floats
    backgrounds: Floats
    owner: Ints
    scale: float


def overview_binning(image: Image) -> int:
    """The coarsest binning, down to 400 pixels a side, that keeps the frame's contrast.

    Coarser binning of a fine grid would leave a moiré pattern, which also looks like a grid.
    """
    factor = 1
    while np.sqrt(image.size) >= 800 * factor and min(image.shape) >= 128 * factor:
        factor *= 2
    bands = image[: len(image) // factor * factor].reshape(-1, factor, image.shape[1])
    sample = np.ascontiguousarray(bands[::5]).reshape(-1, image.shape[1])
    contrast = bin_pixels(sample, 1).var()
    while factor > 1 and bin_pixels(sample, factor).var() < 0.7 * contrast:
        factor //= 2
    return factor


def without_hot_pixels(image: Image) -> Image:
    """The frame with no pixel brighter than all of its neighbours."""
    return np.asarray(np.minimum(image, cv2.dilate(image, _NEIGHBOURS)))


def likely_pitches(image: Image) -> list[float]:
    """The periods, in pixels, that stand out in one direction of the spectrum; strongest first."""
    rows, columns = (cv2.getOptimalDFTSize(side) for side in image.shape)
    padded = np.zeros((rows, columns), np.float32)
    padded[: image.shape[0], : image.shape[1]] = image - image.mean()
    spectrum = cv2.dft(padded, flags=cv2.DFT_COMPLEX_OUTPUT)[: rows // 2]
    power = (spectrum[..., 0] ** 2 + spectrum[..., 1] ** 2).ravel().astype(float)
    ring, members = _rings(rows, columns)
    highest = np.zeros(len(members))
    np.maximum.at(highest, ring, power)
    # The pupil's outline lights whole rings; a grid lights a few points on one.
    strength = highest - 2 * np.bincount(ring, power) / members
    cycles = np.arange(3, int(min(rows, columns) / 2.2))
    strength, pitches = strength[cycles], min(rows, columns) / cycles
    found: list[float] = []
    while len(found) < 5 and len(cycles) and strength.max() > 0:
        found.append(float(pitches[strength.argmax()]))
        strength[np.abs(np.log(pitches / found[-1])) < 0.3] = 0
    return found


@lru_cache(maxsize=2)
def _rings(rows: int, columns: int) -> tuple[Ints, Ints]:
    frequency = np.hypot(np.fft.fftfreq(rows)[: rows // 2, None], np.fft.fftfreq(columns))
    ring = np.rint(frequency * min(rows, columns)).astype(np.int64).ravel()
    return ring, np.maximum(np.bincount(ring), 1)


def find_peaks(image: Image, pitch: float) -> Peaks:
    """One peak for each spot of about this spacing, be it a point, a disc or a ring."""
    scale = max(pitch / _PIXELS_PER_PITCH, 1.0)
    small = cv2.resize(image, None, fx=1 / scale, fy=1 / scale, interpolation=cv2.INTER_AREA)
    pitch /= scale
    smooth = cv2.GaussianBlur(small, (0, 0), 0.22 * pitch)
    response = smooth - cv2.GaussianBlur(smooth, (0, 0), 0.4 * pitch)
    window = np.ones((5, 5) if pitch > 6 else (3, 3), np.uint8)
    is_peak = (response >= cv2.dilate(response, window)) & (response > 0)
    # Of equal neighbours, the first counts.
    earlier = is_peak[1:-1, :-2] | is_peak[:-2, :-2] | is_peak[:-2, 1:-1] | is_peak[:-2, 2:]
    row, column = np.nonzero(is_peak[1:-1, 1:-1] & ~earlier)
    row, column = row + 1, column + 1
    height = response[row, column].astype(float)
    if len(height):
        # Weighted by height, the median passes over the many faint peaks of the noise.
        ranked = np.sort(height)
        typical = ranked[np.searchsorted(np.cumsum(ranked), 0.6 * ranked.sum())]
        bright = height > 0.15 * typical
        row, column, height = row[bright], column[bright], height[bright]

    def vertex(before: Floats, after: Floats) -> Floats:
        return np.asarray((after - before) / np.maximum(4 * height - 2 * (before + after), 1e-30))

    x = column + vertex(response[row, column - 1], response[row, column + 1])
    y = row + vertex(response[row - 1, column], response[row + 1, column])
    owner = np.full(small.shape, -1, np.int64)
    owner[row, column] = np.arange(len(row))
    darkest = cv2.erode(small, np.ones((2 * round(pitch / 2) + 1,) * 2, np.uint8))
    backgrounds = cv2.blur(darkest, (5, 5))[row, column].astype(float)
    return Peaks(np.column_stack([x, y]), backgrounds, owner, scale)
