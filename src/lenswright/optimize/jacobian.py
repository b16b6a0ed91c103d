"""The linear model of the residuals and the constraints around the lens last evaluated."""

from math import inf

from lenswright.arrays import Record, Records
from lenswright.compiled import inline, inner
from lenswright.optimize.as_built import differentiate_sensitivity
from lenswright.optimize.constraints import beam_sides, cone_sides
from lenswright.optimize.layout import (
    BOTTOM,
    FIRST_GLASS_KIND,
    MARGINAL,
    MAX_BUNDLES,
    Q_APERTURE,
    Q_BEAM,
    Q_CHIEF,
    Q_CHIEF_SINE,
    Q_CURVATURE,
    Q_DISTANCE,
    Q_HEIGHT,
    Q_LAUNCH_V,
    Q_LIGHT,
    Q_OBJECT_HEIGHT,
    Q_SIDE_U,
    Q_THICKNESS,
    Q_TRACK,
    SIDE,
    TOP,
)
from lenswright.optimize.matrices import multiply_rows
from lenswright.optimize.paraxial import differentiate_solves
from lenswright.optimize.residuals import bundle_of, centre, values_a_ray
from lenswright.simd import WIDTH, largest, load, spread, store
from lenswright.trace.bundle import launch, position, propagate, put_rays
from lenswright.trace.derivatives import (
    NO_HEIGHTS,
    add_optical_path,
    differentiate,
    differentiate_aim,
    follow_aim,
    seed_position,
    shape_slopes,
)
from lenswright.trace.layout import (
    APERTURE,
    CONIC,
    CURVATURE,
    DISTANCE,
    LANES,
    OBJECT_HEIGHT,
    RATIO,
    THICKNESS,
)


@inner
def linearise(work: Record, lens: Record) -> None:
    """Fill the Jacobian, its normal matrix, and the slopes of the constraints."""
    work.iterations += 1
    sampling, values = work.sampling, values_a_ray(work)
    differentiate_solves(work, lens)
    for k in range(sampling.sets):
        for w in range(sampling.wavelengths):
            b = bundle_of(work, w, k)
            rays, path, index = work.bundles[b], work.path[b], work.index[w]
            if w == 0 or sampling.aims_every_wavelength:
                differentiate_aim(
                    work.surfaces,
                    index,
                    rays,
                    path,
                    lens.stop,
                    b == 0,
                    work.radius_slopes,
                    work.adjoints,
                    work.launch_slopes,
                )
            if sampling.wavefront:
                # Its reference point is where the error is least, so it may be held still.
                zero = spread(0.0)
                for i in range(0, LANES, WIDTH):
                    x, y, _ = position(path[work.image], i)
                    by_momentum = (-x, load(work.image_point[k], i) - y, zero)
                    put_rays(work.adjoints[0], i, (zero, zero, zero), by_momentum)
            else:
                seed_position(work.adjoints[0], 1.0, 0.0)
                seed_position(work.adjoints[1], 0.0, 1.0)
            _differentiate_image(work, lens, w, b, values, b * values * LANES)
            if b == 0:
                _differentiate_launch(work, lens)
                _differentiate_heights(work, lens)
                _differentiate_field(work, lens)
    for p in range(work.variables):
        centre(work, work.jacobian[p])
    if work.setting.as_built:
        differentiate_sensitivity(work, lens)
    multiply_rows(work.jacobian, work.variables, work.rows, work.normal)
    _combine_constraints(work, lens)


@inner
def _differentiate_image(
    work: Record, lens: Record, w: int, b: int, quantities: int, column: int
) -> None:
    """Write the derivatives that the adjoints ask for, of bundle b's aimed rays, from `column` on.

    A single quantity is the optical path.
    """
    surfaces, rays, path, index = work.surfaces, work.bundles[b], work.path[b], work.index[w]
    differentiate(
        surfaces, index, rays, path, work.image, quantities, NO_HEIGHTS, work.adjoints, work.slopes
    )
    if quantities == 1:
        add_optical_path(surfaces, index, rays, path, lens.last, work.slopes[0])
    for q in range(quantities):
        follow_aim(surfaces, rays, lens.stop, work.adjoints[q], work.launch_slopes, work.slopes[q])
        _gather(work, lens, work.slopes[q], lens.last, w, column + q * LANES)


@inner
def _gather(work: Record, lens: Record, slopes: Records, reach: int, w: int, column: int) -> None:
    """Write the slopes of surfaces up to `reach` into the Jacobian, with the solves chained in."""
    last, solves, chain = lens.last, 1.0 if reach == lens.last else 0.0, work.quantity_slopes
    solved, source = slopes[reach].by, slopes[0].by
    for p in range(work.variables):
        s, kind, row = work.surface[p], work.kind[p], work.jacobian[p]
        last_curvature = solves * chain[Q_CURVATURE + last, p]
        last_thickness = solves * chain[Q_THICKNESS + last, p]
        own, next_share = work.term_unit[p], 0.0
        if s == 0 or s > reach or (s == last and kind == THICKNESS):
            own, s, kind = 0.0, reach, CURVATURE
        elif kind >= FIRST_GLASS_KIND:
            change = work.setting.glass_axes[kind - FIRST_GLASS_KIND, w] / work.index[w, s]
            own, next_share, kind = -change, change if s < reach else 0.0, RATIO
        here, following = slopes[s].by[kind], slopes[min(s + 1, reach)].by[RATIO]
        for i in range(0, LANES, WIDTH):
            value = own * load(here, i) + last_curvature * load(solved[CURVATURE], i)
            value += last_thickness * load(solved[THICKNESS], i)
            if kind == RATIO:
                value += next_share * load(following, i)
            store(row, column + i, value)
        if work.setting.finite:
            for i in range(0, LANES, WIDTH):
                value = load(row, column + i) + chain[Q_DISTANCE, p] * load(source[DISTANCE], i)
                value += chain[Q_OBJECT_HEIGHT, p] * load(source[OBJECT_HEIGHT], i)
                store(row, column + i, value + chain[Q_APERTURE, p] * load(source[APERTURE], i))


# The three functions below borrow the Jacobian's columns past the rays' residuals: those of the
# first bundle's u and v, and then scrap.


@inner
def _differentiate_launch(work: Record, lens: Record) -> None:
    """Slopes of where the watched rays start, and of the beam's area."""
    slopes, rows, u, v = work.quantity_slopes, work.jacobian, work.ray_rows, work.ray_rows + LANES
    _gather(work, lens, work.launch_slopes[0], lens.stop, 0, u)
    _gather(work, lens, work.launch_slopes[1], lens.stop, 0, v)
    width, height = beam_sides(work)
    per_v = width / (2.0 * work.bundles[0].cos[TOP])
    for p in range(work.variables):
        growth = height * (rows[p, u + SIDE] - 2.0 * width * rows[p, v + MARGINAL])
        growth += per_v * (rows[p, v + TOP] - rows[p, v + BOTTOM])
        slopes[Q_BEAM, p], slopes[Q_SIDE_U, p] = growth / work.marginal, rows[p, u + SIDE]
        for lane in range(BOTTOM + 1):
            slopes[Q_LAUNCH_V + lane, p] = rows[p, v + lane]
        slopes[Q_LAUNCH_V + BOTTOM + 1, p] = rows[p, v + work.sampling.rims]


@inner
def _differentiate_heights(work: Record, lens: Record) -> None:
    """Slopes of the highest ray on each surface.

    A probe bundle carries one such ray in each lane, so that one backward pass serves all.
    """
    slopes, rows, last, surfaces = work.quantity_slopes, work.jacobian, lens.last, work.surfaces
    rays, probe, path = work.bundles[0], work.bundles[MAX_BUNDLES], work.path[MAX_BUNDLES]
    v, held, index = work.ray_rows + LANES, work.ray_rows + 2 * LANES, work.index[0]
    probe.finite, probe.window = rays.finite, rays.window
    probe.window_index, probe.window_air = rays.window_index, rays.window_air
    for first in range(1, last + 1, LANES):
        for i in range(LANES):
            lane = work.highest_lane[first + i] if first + i <= last else 0
            probe.sin[i], probe.cos[i], probe.v[i] = rays.sin[lane], rays.cos[lane], rays.v[lane]
            probe.y[i], probe.z[i] = rays.y[lane], rays.z[lane]
        launch(probe, path[0])
        propagate(surfaces, index, path, 0, last)
        seed_position(work.adjoints[0], 0.0, 0.0)
        differentiate(surfaces, index, probe, path, last, 1, first, work.adjoints, work.slopes)
        _gather(work, lens, work.slopes[0], last, 0, held)
        for s in range(first, min(first + LANES, last + 1)):
            i, aimed = s - first, v + work.highest_lane[s]
            sign, by_v = 1.0 if path[s].y[i] > 0.0 else -1.0, work.adjoints[0].v[i]
            for p in range(work.variables):
                slopes[Q_HEIGHT + s, p] = sign * (rows[p, held + i] + by_v * rows[p, aimed])


@inner
def _differentiate_field(work: Record, lens: Record) -> None:
    """Slopes of the chief rays' heights and angles, and of the light in the image's corner."""
    sampling, limits, slopes, rows = work.sampling, work.limits, work.quantity_slopes, work.jacobian
    y = LANES
    if sampling.wavefront or limits.min_light or limits.max_chief_sine < inf:
        y = work.ray_rows + 2 * LANES
        seed_position(work.adjoints[0], 0.0, 1.0)
        seed_position(work.adjoints[1], 0.0, 0.0)
        for i in range(LANES):
            work.adjoints[1].l[i], work.adjoints[1].m[i] = i == SIDE, i != SIDE
        _differentiate_image(work, lens, 0, 0, 2, y)
        width, height = cone_sides(work)
        sine = y + LANES
        axial = work.index[0, work.image] * work.path[0, work.image].m[MARGINAL]
        for p in range(work.variables):
            growth = height * (rows[p, sine + SIDE] - 2.0 * width * rows[p, sine + MARGINAL])
            growth += 0.5 * width * (rows[p, sine + TOP] - rows[p, sine + BOTTOM])
            slopes[Q_LIGHT, p] = growth / axial
            for k in range(sampling.chiefs):
                slopes[Q_CHIEF_SINE + k, p] = rows[p, sine + sampling.rims + k]
    for k in range(sampling.chiefs):
        for p in range(work.variables):
            slopes[Q_CHIEF + k, p] = rows[p, y + sampling.rims + k]


@inline
def _combine_constraints(work: Record, lens: Record) -> None:
    slopes = work.quantity_slopes
    for p in range(0, work.variables, WIDTH):
        track = spread(0.0)
        for s in range(1, lens.last + 1):
            track += load(slopes[Q_THICKNESS + s], p)
        store(slopes[Q_TRACK], p, track)
    for row in range(work.constraints):
        work.base_slack[row], out = work.slack[row], work.constraint_slopes[row]
        for p in range(0, work.variables, WIDTH):
            store(out, p, 0.0)
        for term in range(work.term_count[row]):
            quantity, factor = work.term_quantity[row, term], work.term_factor[row, term]
            if quantity >= 0:
                for p in range(0, work.variables, WIDTH):
                    store(out, p, load(out, p) + factor * load(slopes[quantity], p))
                continue
            r2 = spread(work.term_height[row, term] ** 2)
            for p in range(work.shape_variables):
                if work.surface[p] == -quantity and work.kind[p] >= CONIC:
                    sag, _ = shape_slopes(work.surfaces[-quantity], work.kind[p], r2)
                    out[p] += factor * work.term_unit[p] * largest(sag)
