"""The merit of a lens: its RMS spot or wavefront error, and a penalty on broken limits.

`indices` is the glass table, shaped (glass, wavelength).
"""

from math import cos, inf, log, sin, sqrt

from lenswright.arrays import Floats, Record
from lenswright.compiled import inline, inner
from lenswright.optimize.as_built import measure_sensitivity
from lenswright.optimize.constraints import measure_constraints
from lenswright.optimize.layout import AIR, MARGINAL
from lenswright.optimize.paraxial import HEIGHT, OBLIQUE_HEIGHT, solve_first_order
from lenswright.optimize.residuals import bundle_of, measure_rays, values_a_ray
from lenswright.simd import WIDTH, load, spread, store, total
from lenswright.trace.bundle import aim, launch, propagate
from lenswright.trace.layout import LANES

_AIM_PASSES = 12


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
    sampling, setting = work.sampling, work.setting
    _take_form(work, indices, lens)
    lens.cost = inf
    if not solve_first_order(work, lens):
        return inf
    per_stop = _per_stop(work, lens)
    for k in range(sampling.sets):
        field = sine = cosine = chief = -1.0
        for i in range(LANES):
            if sampling.field[k, i] * work.aperture != field:
                field = sampling.field[k, i] * work.aperture
                angle = 0.0 if setting.finite else field * setting.field
                sine, cosine = sin(angle), cos(angle)
                size = field * work.object_height if setting.finite else sine
                chief = size * (_chief_v(work, lens) - lens.pupil_shift * field**2)
            x, y = sampling.pupil_x[k, i], sampling.pupil_y[k, i]
            for w in range(sampling.wavelengths):
                rays = work.bundles[bundle_of(work, w, k)]
                rays.sin[i], rays.cos[i], rays.pupil_x[i], rays.pupil_y[i] = sine, cosine, x, y
                rays.u[i], rays.v[i] = x * work.marginal, y * work.marginal * cosine + chief
                rays.u_x[i], rays.v_y[i] = per_stop, per_stop * cosine
                rays.u_y[i] = rays.v_x[i] = 0.0
        for w in range(sampling.wavelengths):
            rays = work.bundles[bundle_of(work, w, k)]
            rays.finite, rays.window = setting.finite, setting.window
            rays.window_index = indices[setting.window_glass, w]
            rays.window_air = setting.window / indices[setting.window_glass, 0]
    return evaluate(work, lens)


@inner
def _take_form(work: Record, indices: Floats, lens: Record) -> None:
    """Set what no step changes: the media, the plates and the fixed terms of aspheres."""
    sampling, setting, last = work.sampling, work.setting, lens.last
    work.image = last + setting.plate_faces + 1
    work.rows = work.ray_rows = sampling.wavelengths * sampling.sets * values_a_ray(work) * LANES
    for s in range(work.image + 1):
        plate, surface = min(s - last, setting.plate_faces), work.surfaces[s]
        glass = setting.plate_glass[plate] if plate >= 0 else lens.glass[s] if s else AIR
        work.dispersion[s] = 0.0
        for w in range(sampling.wavelengths):
            work.index[w, s] = indices[glass, w]
            work.dispersion[s] += setting.colour_mode[w] * indices[glass, w]
        shape = setting.originals[lens.origin[s] if 0 < s <= last else 0].shape
        surface.conic, surface.powers, surface.terms = shape.conic, shape.powers, shape.terms
        surface.asphere[1] = 0.0
        for power in range(shape.powers):
            surface.asphere[power] = shape.asphere[power]
        if s > last:
            surface.curvature, surface.thickness = 0.0, setting.plate_thickness[plate]


@inline
def _per_stop(work: Record, lens: Record) -> float:
    """The paraxial change of u or v that moves a ray by one in the stop."""
    height = work.paraxial[HEIGHT, lens.stop]
    if work.setting.finite:
        return float(1.0 / (lens.distance * height + work.paraxial[OBLIQUE_HEIGHT, lens.stop]))
    return float(1.0 / height)


@inline
def _chief_v(work: Record, lens: Record) -> float:
    """The paraxial chief ray's v, over the object's height or the sine of the field angle."""
    if work.setting.finite:
        return float(work.paraxial[HEIGHT, lens.stop] * _per_stop(work, lens))
    return float(-work.paraxial[OBLIQUE_HEIGHT, lens.stop] * _per_stop(work, lens))


@inner
def evaluate(work: Record, lens: Record) -> float:
    """Trace a lens of the form last started, with the last aim as the guess; return its cost.

    The cost is ln(spot) plus the penalty, and infinite if a ray fails.
    """
    work.evaluations += 1
    lens.cost = inf
    if not (solve_first_order(work, lens) and _trace(work, lens)):
        return inf
    measure_rays(work)
    lens.violation = measure_constraints(work, lens)
    if work.setting.as_built:
        measure_sensitivity(work, lens)
    lens.spot = sqrt(product(work.residual, work.residual, work.rows))
    cost = log(lens.spot) + added_cost(work, lens.violation)
    if cost < inf:
        lens.cost = cost
    return float(lens.cost)


@inline
def added_cost(work: Record, violation: float) -> float:
    """For the glass's price, and for broken limits.

    The penalty is quadratic near a limit and linear far from it, so it always outweighs the spot.
    """
    price = work.setting.price_weight * log(work.price) if work.setting.price_weight else 0.0
    return float(price + sqrt(1.0 + work.stiffness**2 * violation) - 1.0)


@inline
def penalty_weight(work: Record, lens: Record) -> float:
    """The factor on squared slack that gives spot² + penalty the same gradient as the cost."""
    stiffness = work.stiffness
    return float((lens.spot * stiffness) ** 2 / sqrt(1.0 + stiffness**2 * lens.violation))


@inline
def remember_pupil(work: Record, lens: Record) -> None:
    """Keep where the real pupil of the traced lens lies, to aim it and its offspring from."""
    if work.sampling.chiefs:
        rays, lane = work.bundles[0], work.sampling.rims
        lens.pupil_shift = _chief_v(work, lens) - rays.v[lane] / (rays.sin[lane] - rays.y[lane])


@inner
def _trace(work: Record, lens: Record) -> bool:
    sampling, surfaces, stop, image = work.sampling, work.surfaces, lens.stop, work.image
    for s in range(1, lens.last + 1):
        surface, first = surfaces[s], work.setting.originals[lens.origin[s]].first_term
        surface.curvature = lens.curvature[s] - 2.0 * surface.asphere[1]
        surface.thickness = lens.thickness[s]
        if surface.terms:
            surface.conic = lens.terms[first]
            for term in range(1, surface.terms):
                surface.asphere[2 * term + 1] = lens.terms[first + term]
    work.bundles[0].v[MARGINAL] = work.marginal
    radius, per_field = 0.0, -work.object_height * work.aperture
    for w in range(sampling.wavelengths):
        index = work.index[w]
        for k in range(sampling.sets):
            b = bundle_of(work, w, k)
            rays, path, reached = work.bundles[b], work.path[b], stop
            if rays.finite:
                for i in range(0, LANES, WIDTH):
                    store(rays.y, i, per_field * load(sampling.field[k], i))
                    store(rays.z, i, -lens.distance)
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
                check += load(path[image].y, i)
            if not (total(check) < inf and radius > 0.0):
                return False
    return True
