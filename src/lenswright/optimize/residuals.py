"""The residuals of rays: offsets from each field's centroid, or optical paths without tilt.

A row holds bundle after bundle: x and then y, or the optical path alone.
"""

from lenswright.arrays import Floats, Record
from lenswright.compiled import inline, inner
from lenswright.simd import WIDTH, load, spread, store, total
from lenswright.trace.bundle import direction, position, window_cosine
from lenswright.trace.layout import LANES


@inline
def bundle_of(work: Record, wavelength: int, ray_set: int) -> int:
    return int(wavelength * work.sampling.sets + ray_set)


@inline
def values_a_ray(work: Record) -> int:
    return 1 if work.sampling.wavefront else 2


@inner
def measure_rays(work: Record) -> None:
    """Fill the residuals from the traced bundles."""
    sampling, image = work.sampling, work.image
    for w in range(sampling.wavelengths):
        for k in range(sampling.sets):
            b = bundle_of(work, w, k)
            rays, path, index = work.bundles[b], work.path[b], work.index[w]
            for i in range(0, LANES, WIDTH):
                x, y, _ = position(path[image], i)
                if not sampling.wavefront:
                    store(work.residual, 2 * b * LANES + i, x)
                    store(work.residual, (2 * b + 1) * LANES + i, y)
                    continue
                # To the foot of the perpendicular from the image's vertex.
                across, up, _ = direction(path[image], i)
                length = -index[image] * (across * x + up * y)
                for s in range(1, image + 1):
                    length += index[s - 1] * load(path[s].distance, i)
                if rays.window:
                    cosine = load(path[0].n, i)
                    length += rays.window * rays.window_index**2 / window_cosine(rays, cosine)
                    length -= rays.window_air / cosine
                store(work.residual, b * LANES + i, length)
                store(work.tilt, b * LANES + i, index[image] * up)
    if sampling.wavefront:
        _level(work, work.tilt)
    centre(work, work.residual)
    if sampling.wavefront:
        # Moving the reference point up adds the tilt, so this is where the least error lies.
        for k in range(sampling.sets):
            for i in range(0, LANES, WIDTH):
                height = spread(0.0)
                for f in range(sampling.fields):
                    height -= work.field_values[f] * load(sampling.member[f, k], i)
                store(work.image_point[k], i, height)


@inner
def centre(work: Record, row: Floats) -> None:
    """Take what a shift of each field's image explains from values or derivatives; weight them."""
    sampling, setting = work.sampling, work.setting
    if sampling.wavefront:
        _level(work, row)
        _untilt(work, row)
        return
    for k in range(sampling.sets):
        for i in range(0, LANES, WIDTH):
            y = spread(0.0)
            for w in range(sampling.wavelengths):
                y += setting.colour_share[w] * load(
                    row, (2 * bundle_of(work, w, k) + 1) * LANES + i
                )
            store(work.summed[k], i, y)
    for f in range(1, sampling.fields):  # the axial centroid is 0
        work.field_values[f] = _mean(work, f, work.summed, 0)
    for k in range(sampling.sets):
        for i in range(0, LANES, WIDTH):
            middle = spread(0.0)
            for f in range(1, sampling.fields):
                middle += work.field_values[f] * load(sampling.member[f, k], i)
            for w in range(sampling.wavelengths):
                weight = setting.root_colour_share[w] * load(sampling.root_weight[k], i)
                x = 2 * bundle_of(work, w, k) * LANES + i
                store(row, x, weight * load(row, x))
                store(row, x + LANES, weight * (load(row, x + LANES) - middle))


@inline
def _mean(work: Record, f: int, values: Floats, first: int) -> float:
    """Over field f, of one wavelength's values, which start at `first`."""
    sampling, summed = work.sampling, spread(0.0)
    for i in range(sampling.first_set[f] * LANES, sampling.end_set[f] * LANES, WIDTH):
        summed += load(values, first + i) * load(sampling.share[f], i)
    return total(summed)


@inner
def _level(work: Record, row: Floats) -> None:
    """Take the piston from each field and wavelength, and weight what is left."""
    sampling, setting = work.sampling, work.setting
    for w in range(sampling.wavelengths):
        first = bundle_of(work, w, 0) * LANES
        for f in range(sampling.fields):
            piston = _mean(work, f, row, first)
            for i in range(sampling.first_set[f] * LANES, sampling.end_set[f] * LANES, WIDTH):
                store(row, first + i, load(row, first + i) - piston * load(sampling.member[f], i))
        scale = setting.root_colour_share[w] * setting.wave_scale[w]
        for i in range(0, sampling.sets * LANES, WIDTH):
            store(row, first + i, scale * load(sampling.root_weight, i) * load(row, first + i))


@inline
def _untilt(work: Record, row: Floats) -> None:
    """Take one tilt from all wavelengths of each field, and keep its size in `field_values`."""
    sampling = work.sampling
    work.field_values[0] = 0.0
    for f in range(1, sampling.fields):
        low, high = sampling.first_set[f] * LANES, sampling.end_set[f] * LANES
        along = square = spread(0.0)
        for w in range(sampling.wavelengths):
            first = bundle_of(work, w, 0) * LANES
            for i in range(low, high, WIDTH):
                tilt = load(work.tilt, first + i) * load(sampling.member[f], i)
                along, square = along + tilt * load(row, first + i), square + tilt * tilt
        work.field_values[f] = size = total(along) / total(square)
        for w in range(sampling.wavelengths):
            first = bundle_of(work, w, 0) * LANES
            for i in range(low, high, WIDTH):
                tilt = load(work.tilt, first + i) * load(sampling.member[f], i)
                store(row, first + i, load(row, first + i) - size * tilt)
