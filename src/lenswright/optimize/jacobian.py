"""The linear model of the residuals and the constraints around the lens last evaluated."""

from lenswright.arrays import Record, Records
from lenswright.compiled import inline, inner
from lenswright.optimize.constraints import beam_sides, is_free_stop
from lenswright.optimize.layout import (
    AIR,
    BOTTOM,
    FIRST_GLASS_KIND,
    MAX_BUNDLES,
    Q_BEAM,
    Q_CHIEF,
    Q_CURVATURE,
    Q_HEIGHT,
    Q_THICKNESS,
    QUANTITIES,
    ROWS,
    SIDE,
    TOP,
)
from lenswright.optimize.matrices import multiply_rows
from lenswright.optimize.merit import bundle_of, centre, row_length
from lenswright.optimize.paraxial import differentiate_solves
from lenswright.simd import WIDTH, load, spread, store
from lenswright.trace.bundle import launch, propagate
from lenswright.trace.derivatives import differentiate, differentiate_aim, follow_aim
from lenswright.trace.layout import CURVATURE, LANES, RATIO, THICKNESS


@inline
def _vary(work: Record, kind: int, s: int) -> None:
    work.kind[work.variables], work.surface[work.variables] = kind, s
    work.variables += 1


@inner
def choose_variables(work: Record, lens: Record, with_glass: bool) -> None:
    """Vary every free curvature and thickness and, after them, the axes of each glass if asked."""
    work.variables = 0
    for s in range(1, lens.last + 1):
        if s < lens.last and not is_free_stop(lens, s):
            _vary(work, CURVATURE, s)
        _vary(work, THICKNESS, s)  # the last one is the defocus
    work.shape_variables = work.variables
    for s in range(1, lens.last):
        if with_glass and lens.glass[s] != AIR:
            for axis in range(work.axes):
                _vary(work, FIRST_GLASS_KIND + axis, s)

    slopes = work.quantity_slopes
    for quantity in range(QUANTITIES):
        for p in range(0, work.variables, WIDTH):
            store(slopes[quantity], p, 0.0)
    for p in range(work.shape_variables):
        slopes[(Q_CURVATURE if work.kind[p] == CURVATURE else Q_THICKNESS) + work.surface[p], p] = 1


@inner
def linearise(work: Record, lens: Record) -> None:
    """Fill the Jacobian, its normal matrix, and the slopes of the constraints."""
    work.iterations += 1
    sampling, surfaces, stop, image = work.sampling, work.surfaces, lens.stop, lens.last + 1
    differentiate_solves(work, lens)
    for k in range(sampling.sets):
        for w in range(sampling.wavelengths):
            b = bundle_of(work, w, k)
            rays, path, index = work.bundles[b], work.path[b], work.index[w]
            if w == 0 or sampling.aims_every_wavelength:
                differentiate_aim(
                    surfaces,
                    index,
                    rays,
                    path,
                    stop,
                    b == 0,
                    work.radius_slopes,
                    work.adjoints,
                    work.launch_slopes,
                )
            differentiate(surfaces, index, rays, path, image, False, work.adjoints, work.slopes)
            for axis in range(2):
                follow_aim(stop, work.adjoints[axis], work.launch_slopes, work.slopes[axis])
                _gather(work, lens, work.slopes[axis], lens.last, w, b * ROWS + axis * LANES)
            if b == 0:
                _differentiate_watched_rays(work, lens)
    for p in range(work.variables):
        centre(work, work.jacobian[p])
    multiply_rows(work.jacobian, work.variables, row_length(work), work.normal)
    _combine_constraints(work, lens)


@inner
def _gather(work: Record, lens: Record, slopes: Records, reach: int, w: int, column: int) -> None:
    """Write the slopes of surfaces up to `reach` into the Jacobian, with the solves chained in."""
    last, solves = lens.last, 1.0 if reach == lens.last else 0.0
    solved = slopes[reach].by
    for p in range(work.variables):
        s, kind, row = work.surface[p], work.kind[p], work.jacobian[p]
        last_curvature = solves * work.quantity_slopes[Q_CURVATURE + last, p]
        last_thickness = solves * work.quantity_slopes[Q_THICKNESS + last, p]
        own, next_share = (1.0 if s < last and s <= reach else 0.0), 0.0
        if kind >= FIRST_GLASS_KIND:
            change = work.glass_axes[kind - FIRST_GLASS_KIND, w] / work.index[w, s]
            own, next_share, kind = -own * change, change if s < reach else 0.0, RATIO
        here, following = slopes[min(s, reach)].by[kind], slopes[min(s + 1, reach)].by[RATIO]
        for i in range(0, LANES, WIDTH):
            value = own * load(here, i) + last_curvature * load(solved[CURVATURE], i)
            value += last_thickness * load(solved[THICKNESS], i)
            if kind == RATIO:
                value += next_share * load(following, i)
            store(row, column + i, value)


@inner
def _differentiate_watched_rays(work: Record, lens: Record) -> None:
    """Slopes of chief ray heights, of the beam's area, and of the highest ray on each surface.

    A probe bundle carries in lane s the ray that is highest on surface s, so that one backward
    pass serves all surfaces. The Jacobian's columns past the residuals are borrowed for it.
    """
    sampling, slopes, last, stop = work.sampling, work.quantity_slopes, lens.last, lens.stop
    rays, probe, path = work.bundles[0], work.bundles[MAX_BUNDLES], work.path[MAX_BUNDLES]
    for i in range(LANES):
        lane = work.highest_lane[i] if 0 < i <= last else 0
        probe.sin[i], probe.cos[i], probe.v[i] = rays.sin[lane], rays.cos[lane], rays.v[lane]
    launch(probe, path[0])
    propagate(work.surfaces, work.index[0], path, 0, last)
    differentiate(work.surfaces, work.index[0], probe, path, last, True, work.adjoints, work.slopes)
    held = row_length(work)
    u, v = held + LANES, held + 2 * LANES
    _gather(work, lens, work.slopes[0], last, 0, held)
    _gather(work, lens, work.launch_slopes[0], stop, 0, u)
    _gather(work, lens, work.launch_slopes[1], stop, 0, v)

    width, height = beam_sides(work)
    radius = work.limits.pupil_radius * work.aperture
    per_u, per_v = height / radius, width / (2.0 * radius * rays.cos[TOP])
    rows = work.jacobian
    for p in range(work.variables):
        slopes[Q_BEAM, p] = per_u * rows[p, u + SIDE] + per_v * (
            rows[p, v + TOP] - rows[p, v + BOTTOM]
        )
    for k in range(sampling.chiefs):
        for p in range(work.variables):
            slopes[Q_CHIEF + k, p] = rows[p, LANES + sampling.rims + k]
    for s in range(1, last + 1):
        sign, aimed = 1.0 if path[s].y[s] > 0.0 else -1.0, v + work.highest_lane[s]
        by_v = work.adjoints[0].v[s]
        for p in range(work.variables):
            slopes[Q_HEIGHT + s, p] = sign * (rows[p, held + s] + by_v * rows[p, aimed])


@inner
def _combine_constraints(work: Record, lens: Record) -> None:
    slopes = work.quantity_slopes
    for p in range(0, work.variables, WIDTH):
        track = spread(0.0)
        for s in range(1, lens.last + 1):
            track += load(slopes[Q_THICKNESS + s], p)
        store(slopes[Q_THICKNESS], p, track)
    for row in range(work.constraints):
        work.base_slack[row] = work.slack[row]
        for p in range(0, work.variables, WIDTH):
            slope = spread(0.0)
            for term in range(work.term_count[row]):
                slope += work.term_factor[row, term] * load(
                    slopes[work.term_quantity[row, term]], p
                )
            store(work.constraint_slopes[row], p, slope)
