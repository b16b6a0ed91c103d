"""The linear model of the residuals and the constraints around the lens last evaluated."""

from lenswright.arrays import Record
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
from lenswright.trace.derivatives import (
    OWN_HEIGHT,
    Y,
    differentiate,
    differentiate_aim,
    follow_aim,
)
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
            for axis in range(2):
                differentiate(surfaces, index, rays, path, image, axis, work.adjoints[0], work.slopes)
                follow_aim(stop, work.adjoints[0], work.launch_slopes, work.slopes)
                _gather(work, lens, w, b * ROWS + axis * LANES)
            if b == 0:
                _differentiate_watched_rays(work, lens)
    for p in range(work.variables):
        centre(work, work.jacobian[p])
    multiply_rows(work.jacobian, work.variables, row_length(work), work.normal)
    _combine_constraints(work, lens)


@inner
def _gather(work: Record, lens: Record, w: int, column: int) -> None:
    """Write `work.slopes` into the Jacobian as derivatives by the variables, solves included."""
    last, slopes = lens.last, work.slopes
    solved = slopes[last].by
    for p in range(work.variables):
        s, kind, row = work.surface[p], work.kind[p], work.jacobian[p]
        last_curvature = work.quantity_slopes[Q_CURVATURE + last, p]
        last_thickness = work.quantity_slopes[Q_THICKNESS + last, p]
        own, next_share = (1.0 if s < last else 0.0), 0.0
        if kind >= FIRST_GLASS_KIND:
            next_share = work.glass_axes[kind - FIRST_GLASS_KIND, w] / work.index[w, s]
            own, kind = -next_share, RATIO
        here, following = slopes[s].by[kind], slopes[s + 1].by[RATIO]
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
    adjoint = work.adjoints[0]
    differentiate(work.surfaces, work.index[0], probe, path, last, OWN_HEIGHT, adjoint, work.slopes)
    spare = row_length(work)
    _gather(work, lens, 0, spare)

    width, height = beam_sides(work)
    radius = work.limits.pupil_radius * work.aperture
    per_u, per_v = height / radius, width / (2.0 * radius * rays.cos[TOP])
    for p in range(work.variables):
        row = work.jacobian[p]
        for k in range(sampling.chiefs):
            slopes[Q_CHIEF + k, p] = row[Y * LANES + sampling.rims + k]
        # How the aim moves with glass is left out: it only ranks glasses.
        at, kind = work.surface[p], min(work.kind[p], THICKNESS)
        moves = 1.0 if p < work.shape_variables and at <= stop and at < last else 0.0
        solves = slopes[Q_CURVATURE + last, p] if stop == last else 0.0
        at = min(at, stop)
        u, v = work.launch_slopes[0, at].by[kind], work.launch_slopes[1, at].by[kind]
        last_u = work.launch_slopes[0, stop].by[CURVATURE]
        last_v = work.launch_slopes[1, stop].by[CURVATURE]
        slopes[Q_BEAM, p] = per_u * (moves * u[SIDE] + solves * last_u[SIDE]) + per_v * (
            moves * (v[TOP] - v[BOTTOM]) + solves * (last_v[TOP] - last_v[BOTTOM])
        )
        for s in range(1, last + 1):
            lane = work.highest_lane[s] & (LANES - 1)
            rise = row[spare + s] + adjoint.v[s] * (moves * v[lane] + solves * last_v[lane])
            slopes[Q_HEIGHT + s, p] = rise if path[s].y[s] > 0.0 else -rise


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
                slope += work.term_factor[row, term] * load(slopes[work.term_quantity[row, term]], p)
            store(work.constraint_slopes[row], p, slope)
