"""The loops over pixels and spots. Positions are (column, row), with 0 at a pixel's centre."""

import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.compiled import inner, kernel
from lenswright.formats.images import Image

# Steps to the sites that a spot's index spreads to. The long ones jump over a missing spot.
_STEPS = np.array(
    [(1, 0), (0, 1), (-1, 0), (0, -1), (1, 1), (-1, -1), (1, -1), (-1, 1),
     (2, 0), (0, 2), (-2, 0), (0, -2)]
)  # fmt: skip


@kernel
def bin_pixels(image: Image, factor: int) -> Image:
    """The mean of each square of `factor` × `factor` pixels."""
    rows, columns = image.shape[0] // factor, image.shape[1] // factor
    binned = np.empty((rows, columns), np.float32)
    sums = np.empty(columns * factor, np.float32)
    scale = np.float32(1 / factor**2)
    for row in range(rows):
        sums[:] = 0
        for line in range(factor):
            pixels = image[row * factor + line]
            for column in range(len(sums)):
                sums[column] += np.float32(pixels[column])
        out = binned[row]
        out[:] = 0
        for offset in range(factor):
            for column in range(columns):
                out[column] += scale * sums[np.uint64(column * factor + offset)]
    return binned


@kernel
def without_spikes(image: Image, background: float) -> Image:
    """The frame with each hot pixel, four times as bright as any neighbour, set to its level."""
    cleaned = image.copy()
    floor = np.float32(3 * background)
    for row in range(1, image.shape[0] - 1):
        above, here, below = image[row - 1, 1:], image[row, 1:], image[row + 1, 1:]
        left, right, out = image[row], image[row, 2:], cleaned[row, 1:]
        for k in range(len(right)):
            nearby = max(max(above[k], below[k]), max(left[k], right[k]))
            limit = max(np.float32(4) * np.float32(nearby) - floor, np.float32(nearby))
            out[k] = nearby if np.float32(here[k]) > limit else here[k]
    return cleaned


@kernel
def spread_indices(peaks: Floats, owner: Ints, seed: int, basis: Floats) -> tuple[Ints, Ints]:
    """Walk from the seed to every peak that lies where its neighbour expects one.

    `owner` holds each peak's number at its pixel, and -1 elsewhere. Each peak hands on its own
    lattice vectors, so the walk follows a distorted grid. Returns the peaks reached, and their
    indices.
    """
    count = len(peaks)
    queue = np.empty(count, np.int64)
    indices = np.zeros((count, 2), np.int64)
    local = np.empty((count, 2, 2))
    reached = np.zeros(count, np.bool_)
    tolerance = 0.22 * np.hypot(basis[0, 0], basis[0, 1])
    queue[0], reached[seed], length = seed, True, 1
    for k in range(4):
        local[seed, k // 2, k % 2] = basis[k // 2, k % 2]
    near = far = 0
    while far < length:
        # Short steps are the safer ones, so a long one is taken only when none is left.
        if near < length:
            here, first, last = queue[near], 0, 4
            near += 1
        else:
            here, first, last = queue[far], 4, len(_STEPS)
            far += 1
        for step in range(first, last):
            i, j = _STEPS[step, 0], _STEPS[step, 1]
            x = peaks[here, 0] + i * local[here, 0, 0] + j * local[here, 1, 0]
            y = peaks[here, 1] + i * local[here, 0, 1] + j * local[here, 1, 1]
            found = _peak_near(peaks, owner, x, y, tolerance)
            if found < 0 or reached[found]:
                continue
            reached[found], queue[length] = True, found
            length += 1
            indices[found, 0], indices[found, 1] = indices[here, 0] + i, indices[here, 1] + j
            for axis in range(2):
                miss = 0.25 * (peaks[found, axis] - (y if axis else x)) / (i * i + j * j)
                local[found, 0, axis] = local[here, 0, axis] + i * miss
                local[found, 1, axis] = local[here, 1, axis] + j * miss
    return queue[:length], indices


@inner
def _peak_near(peaks: Floats, owner: Ints, x: float, y: float, tolerance: float) -> int:
    reach = tolerance + 1
    for row in range(max(int(y - reach), 0), min(int(y + reach) + 1, owner.shape[0])):
        for column in range(max(int(x - reach), 0), min(int(x + reach) + 1, owner.shape[1])):
            peak: int = owner[row, column]
            if peak >= 0 and np.hypot(peaks[peak, 0] - x, peaks[peak, 1] - y) < tolerance:
                return peak
    return -1


@kernel
def centroids(image: Image, starts: Floats, backgrounds: Floats, radius: float) -> Floats:
    """Each spot's x, y, flux, area and two sensitivities, from a round window that follows it.

    Only light above a threshold counts towards x and y. That leaves out the diffraction tails of
    the neighbours, which would pull the spots at the pattern's edge inwards. The sensitivities
    are the centroid's shift for a unit slope of the background, and of the gain's logarithm.
    """
    results = np.empty((len(starts), 6))
    for spot in range(len(starts)):
        x, y = starts[spot, 0], starts[spot, 1]
        threshold = _threshold(image, x, y, radius, backgrounds[spot])
        for _ in range(12):
            dx, dy = _moments(image, x, y, radius, backgrounds[spot], threshold, results[spot])
            x, y = x + dx, y + dy
            if not dx * dx + dy * dy > (4e-4 * radius) ** 2:
                break
        results[spot, 0], results[spot, 1] = x, y
    return results


@inner
def _span(centre: float, half: float, size: int) -> tuple[int, int]:
    return min(max(int(centre - half) + 1, 0), size), max(min(int(centre + half) + 1, size), 0)


@inner
def _threshold(image: Image, x: float, y: float, radius: float, background: float) -> float:
    """A share of the spot's typical brightness, raised where the window's rim is noisy or lit."""
    zero, one = np.float32(0), np.float32(1)
    squares = cubes = rim = rim_sum = rim_squares = zero
    rim_from, floor = np.float32((0.88 * radius) ** 2), np.float32(background)
    top, bottom = _span(y, radius, image.shape[0])
    for row in range(top, bottom):
        dy2 = np.float32((row - y) ** 2)
        left, right = _span(x, abs(radius**2 - float(dy2)) ** 0.5, image.shape[1])
        pixels, start = image[row, left:right], np.float32(left - x)
        for k in range(len(pixels)):
            light = np.float32(pixels[k]) - floor
            dx = start + np.float32(np.int32(k))
            on_rim = one if dx * dx + dy2 > rim_from else zero
            squares += light * light
            cubes += light * light * light
            rim += on_rim
            rim_sum += on_rim * light
            rim_squares += on_rim * light * light
    level, mean = cubes / squares, rim_sum / max(rim, one)
    rim_top = mean + 2.5 * np.sqrt(max(rim_squares / max(rim, one) - mean * mean, zero))
    return float(background + min(max(0.25 * level, rim_top), 0.5 * level))


@inner
def _moments(
    image: Image,
    x: float,
    y: float,
    radius: float,
    background: float,
    threshold: float,
    out: Floats,
) -> tuple[float, float]:
    """The step to the centroid. The spot's other figures go to `out`."""
    zero, one = np.float32(0), np.float32(1)
    outer, taper = np.float32(radius**2), np.float32(1 / (0.25 * radius**2))
    floor, cut = np.float32(background), np.float32(threshold)
    total = sum_x = sum_y = flux = area = spread = lit_spread = 0.0
    top, bottom = _span(y, radius, image.shape[0])
    for row in range(top, bottom):
        dy2 = np.float32((row - y) ** 2)
        left, right = _span(x, abs(radius**2 - float(dy2)) ** 0.5, image.shape[1])
        pixels, start = image[row, left:right], np.float32(left - x)
        row_total = row_x = row_flux = row_area = row_spread = row_lit = zero
        for k in range(len(pixels)):
            dx = start + np.float32(np.int32(k))
            inside = (outer - dx * dx - dy2) * taper
            window = inside if inside < one else one
            value = np.float32(pixels[k])
            weight = window * (value - cut) if value > cut else zero
            row_total += weight
            row_x += weight * dx
            row_flux += window * (value - floor)
            row_area += one if value > cut else zero
            lever = window * (dx * dx + dy2) if value > cut else zero
            row_spread += lever
            row_lit += lever * (value - floor)
        total += float(row_total)
        sum_x += float(row_x)
        sum_y += float(row_total) * (row - y)
        flux += float(row_flux)
        area += float(row_area)
        spread += float(row_spread)
        lit_spread += float(row_lit)
    if not total > 0:
        out[2] = out[3] = out[4] = out[5] = 0.0
        return 0.0, 0.0
    out[2], out[3], out[4], out[5] = flux, area, spread / (2 * total), lit_spread / (2 * total)
    return sum_x / total, sum_y / total
