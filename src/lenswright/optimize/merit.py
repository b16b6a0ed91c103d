"""The merit of a lens: its RMS spot about the centroid, and a penalty on broken limits.

`indices` is the glass table, shaped (glass, wavelength).
"""

from math import cos, inf, log, sin, sqrt

from lenswright.arrays import Floats, Record
from lenswright.compiled import inline, inner, merged
from lenswright.optimize.constraints import measure_constraints
from lenswright.optimize.layout import MAX_FIELDS, ROWS
from lenswright.optimize.paraxial import HEIGHT, entrance_pupil, solve_last_surface
from lenswright.simd import WIDTH, load, spread, store, total
from lenswright.trace.bundle import aim, launch, propagate
from lenswright.trace.layout import LANES

_AIM_PASSES = 12


@inline
def bundle_of(work: Record, wavelength: int, ray_set: int) -> int:
    return int(wavelength * work.sampling.sets + ray_set)


@inline
def row_length(work: Record) -> int:
    return int(work.sampling.wavelengths * work.sampling.sets * ROWS)


@inline
def product(a: Floats, b: Floats, length: int) -> float:
    """The dot product of the first `length` items, a multiple of twice the pack's width."""
    even = odd = spread(0.0)
    for i in range(0, length, 2 * WIDTH):
        even += load(a, i) * load(b, i)
        odd += load(a, i + WIDTH) * load(b, i + WIDTH)
    return total(even + odd)


@inner
def start(work: Record, indices: Floats, lens: Record) -> float:
    """Take up a new lens, aiming its rays from the paraxial pupil, and return its cost."""
    sampling = work.sampling
    for s in range(lens.last + 2):
        for w in range(sampling.wavelengths):
            work.index[w, s] = indices[lens.glass[s] if s < lens.last else 0, w]
    lens.cost = inf
    if not solve_last_surface(work, lens):
        return inf
    pupil, per_stop = entrance_pupil(work, lens), 1.0 / work.paraxial[HEIGHT, lens.stop]
    radius = work.limits.pupil_radius * work.aperture
    for k in range(sampling.sets):
        field = sine = cosine = -1.0
        for i in range(LANES):
            if sampling.field[k, i] * work.aperture != field:
                field = sampling.field[k, i] * work.aperture
                angle = field * work.limits.half_field
                sine, cosine = sin(angle), cos(angle)
            x, y = sampling.pupil_x[k, i], sampling.pupil_y[k, i]
            for w in range(sampling.wavelengths):
                rays = work.bundles[bundle_of(work, w, k)]
                rays.sin[i], rays.cos[i], rays.pupil_x[i], rays.pupil_y[i] = sine, cosine, x, y
                rays.u[i] = x * radius
                rays.v[i] = y * radius * cosine - (pupil + lens.pupil_shift * field**2) * sine
                rays.u_x[i], rays.v_y[i] = per_stop, per_stop * cosine
                rays.u_y[i] = rays.v_x[i] = 0.0
    return evaluate(work, lens)


@inner
def evaluate(work: Record, lens: Record) -> float:
    """Trace a lens of the form last started, with the last aim as the guess; return its cost.

    The cost is ln(spot) plus the penalty, and infinite if a ray fails.
    """
    work.evaluations += 1
    lens.cost = inf
    if not (solve_last_surface(work, lens) and _trace(work, lens)):
        return inf
    centre(work, work.residual)
    lens.spot = sqrt(product(work.residual, work.residual, row_length(work)))
    lens.violation = measure_constraints(work, lens)
    # Quadratic near the limit and linear far from it, so that it always outweighs the spot.
    cost = log(lens.spot) + sqrt(1.0 + work.stiffness**2 * lens.violation) - 1.0
    if cost < inf:
        lens.cost = cost
    return float(lens.cost)


@inline
def penalty_weight(work: Record, lens: Record) -> float:
    """The factor on squared slack that gives spot² + penalty the same gradient as the cost."""
    stiffness = work.stiffness
    return float((lens.spot * stiffness) ** 2 / sqrt(1.0 + stiffness**2 * lens.violation))


@inner
def remember_pupil(work: Record, lens: Record) -> None:
    """Keep where the real pupil of the traced lens lies, to aim it and its offspring from."""
    if work.sampling.chiefs:
        rays, lane = work.bundles[0], work.sampling.rims
        lens.pupil_shift = -rays.v[lane] / rays.sin[lane] - entrance_pupil(work, lens)


@merged
def _trace(work: Record, lens: Record) -> bool:
    sampling, surfaces, stop, image = work.sampling, work.surfaces, lens.stop, lens.last + 1
    for s in range(1, image):
        surfaces[s].curvature, surfaces[s].thickness = lens.curvature[s], lens.thickness[s]
    surfaces[image].curvature = 0.0
    radius = 0.0
    for w in range(sampling.wavelengths):
        index = work.index[w]
        for k in range(sampling.sets):
            b = bundle_of(work, w, k)
            rays, path, reached = work.bundles[b], work.path[b], stop
            if w == 0 or sampling.aims_every_wavelength:
                tolerance = sampling.aim_tolerance
                if not aim(surfaces, index, rays, path, stop, radius, tolerance, _AIM_PASSES):
                    return False
                radius = work.path[0, stop].y[0]
            else:
                for i in range(0, LANES, WIDTH):
                    store(rays.u, i, load(work.bundles[k].u, i))
                    store(rays.v, i, load(work.bundles[k].v, i))
                launch(rays, path[0])
                reached = 0
            propagate(surfaces, index, path, reached, image)
            check = spread(0.0)
            for i in range(0, LANES, WIDTH):
                store(work.residual, b * ROWS + i, load(path[image].x, i))
                store(work.residual, b * ROWS + LANES + i, load(path[image].y, i))
                check += load(path[image].y, i)
            if not (total(check) < inf and radius > 0.0):
                return False
    return True


@inner
def centre(work: Record, row: Floats) -> None:
    """Take each field's centroid from image coordinates, or their derivatives, and weight them."""
    sampling = work.sampling
    # Four fields at once, unused ones being all zero, so that their sums overlap.
    a = b = c = d = spread(0.0)
    for k in range(sampling.sets):
        for i in range(0, LANES, WIDTH):
            y = spread(0.0)
            for w in range(sampling.wavelengths):
                y += load(row, bundle_of(work, w, k) * ROWS + LANES + i)
            a, b = a + y * load(sampling.share[0, k], i), b + y * load(sampling.share[1, k], i)
            c, d = c + y * load(sampling.share[2, k], i), d + y * load(sampling.share[3, k], i)
    centroids = total(a), total(b), total(c), total(d)
    for k in range(sampling.sets):
        for i in range(0, LANES, WIDTH):
            weight, middle = load(sampling.root_weight[k], i), spread(0.0)
            for f in range(MAX_FIELDS):
                middle += centroids[f] * load(sampling.member[f, k], i)
            for w in range(sampling.wavelengths):
                x = bundle_of(work, w, k) * ROWS + i
                store(row, x, weight * load(row, x))
                store(row, x + LANES, weight * (load(row, x + LANES) - middle))
