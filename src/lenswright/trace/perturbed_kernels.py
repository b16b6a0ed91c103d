"""The compiled loop behind tolerancing: trace a lens as built, refocus it, and measure its image.

Each surface has coordinates of its own. `moves[s]` is the rotation and shift, shaped (3, 4), that
takes a ray from those of surface s − 1 to those of surface s, so every thickness is 0.
"""

import math

import numpy as np

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inline, inner, lean_kernel
from lenswright.simd import WIDTH, load, spread, store, total
from lenswright.trace.bundle import direction, position, propagate, put_rays
from lenswright.trace.layout import LANES, fields
from lenswright.trace.surface import Vector, along, dot, scaled

FOCUSING = np.dtype(
    fields("gap", np.int64)  # the surface whose thickness is adjusted
    + fields("stop", np.int64)  # where rays are aimed; 0 leaves them as they arrive
    + fields("afocal", np.int64)  # measure against a plane, not a sphere
    + fields("by_curvature", np.int64)  # adjust no gap, but the curvature of that plane
    + fields("exit_pupil")  # from the image surface
    + fields("pupil_follows")  # 1 if the adjustment moves the image away from that pupil, else 0
)
FIELD = np.dtype(fields("weight") + fields("normal", np.float64, 3))  # of the image surface
# For each bundle of the primary wavelength: the nominal rays in the stop, and the change of their
# starts per mm there in x and in y. The last is scrap, for the change that one build needs.
GOAL, PER_X, PER_Y, _CHANGE = range(4)
AIMING = 4

# A beam's rows. The first four are regressed: the path's change by a shift of the reference along
# the image in x and in y, its change by refocusing, and the path itself.
_BY_X, _BY_Y, _BY_FOCUS, _PATH, _X, _Y, _Z, _L, _M, _N, _LIT = range(11)
ROWS, REGRESSED = 11, 4
MOST_LOST = 0.2  # of a beam's area; a build that loses more has failed
_PASSES = 16
_SETTLED = 1e-6  # the share of the mean square error that more refocusing may still gain


@lean_kernel
def measure_builds(
    surfaces: Records,
    rims: Floats,
    curvatures: Floats,
    moves: Floats,
    indices: Floats,
    axes: Floats,
    focusing: Records,
    points: Records,
    spectrum: Floats,
    area: Floats,
    starts: Records,
    aims: Records,
    held: Records,
    pair: Records,
    beam: Floats,
    moments: Floats,
    tried: Floats,
    focus: Floats,
    out: Floats,
) -> None:
    """Improve each build's `focus` by Gauss–Newton steps, and write its mean squares to `out`.

    `out` is shaped (build, 2, field), for the wavefront in waves² and the spot in mm². It is left
    alone if the build fails. `starts` is shaped (field, wavelength, bundle) and `aims` (field,
    bundle, AIMING). `spectrum` has a row of wavelengths in mm and one of weights. `axes` is the
    barrel's axis as the gap's front surface sees it. The arrays from `held` to `tried` are scrap.
    """
    plan, last = focusing[0], len(surfaces) - 1
    for build in range(len(focus)):
        for s in range(len(surfaces)):
            surfaces[s].curvature = curvatures[build, s]
        axis = (axes[build, 0], axes[build, 1], axes[build, 2])
        setting, best = focus[build], math.inf
        for attempt in range(_PASSES):
            shift = 0.0 if plan.by_curvature else setting
            error = slope = stiffness = 0.0
            for field in range(len(points)):
                for i in range(REGRESSED):
                    for j in range(REGRESSED):
                        moments[i, j] = 0.0
                centre = normal = (0.0, 0.0, 0.0)
                mean_x = mean_y = square = 0.0
                for colour in range(starts.shape[1]):
                    index = indices[build, colour]
                    for part in range(starts.shape[2]):
                        kept = held[field, colour, part]
                        if not attempt:  # what lies before the gap is traced only once
                            start, aim = starts[field, colour, part], aims[field, part]
                            if plan.stop and not colour:
                                early = min(plan.gap, plan.stop)
                                _take(start, pair, 0.0, axis)
                                _carry(surfaces, rims, index, moves[build], pair, 0, early)
                                _take(pair[1], pair, shift if early < plan.stop else 0.0, axis)
                                _carry(surfaces, rims, index, moves[build], pair, early, plan.stop)
                                _correct_aim(pair[1], aim)
                            _launch(start, aim[_CHANGE], pair)
                            _carry(surfaces, rims, index, moves[build], pair, 0, plan.gap)
                            _hold(pair, kept)
                        _take(kept, pair, shift, axis)
                        _carry(surfaces, rims, index, moves[build], pair, plan.gap, last)
                        _gather(pair, kept, scaled(index[plan.gap], axis), beam, part * LANES)
                    lit = beam[_LIT] if _drop_lost(beam, area) else area
                    if not colour:
                        centre = _mean_of_three(beam, _X, lit)
                        normal = _reference_normal(plan, points[field], beam, lit)
                    _refer(plan, beam, centre, normal, index[last], setting)
                    weight = spectrum[1, colour]
                    _add_moments(beam, lit, weight / spectrum[0, colour] ** 2, moments)
                    mean_x += weight * _mean(beam[_X], lit)
                    mean_y += weight * _mean(beam[_Y], lit)
                    square += weight * _product(beam[_X], beam[_X], lit)
                    square += weight * _product(beam[_Y], beam[_Y], lit)
                _remove_tilt(moments)
                tried[0, field] = moments[_PATH, _PATH]
                tried[1, field] = square - mean_x * mean_x - mean_y * mean_y
                error += points[field].weight * moments[_PATH, _PATH]
                slope += points[field].weight * moments[_BY_FOCUS, _PATH]
                stiffness += points[field].weight * moments[_BY_FOCUS, _BY_FOCUS]
            if not error < best:
                break
            best, focus[build] = error, setting
            for field in range(len(points)):
                out[build, 0, field], out[build, 1, field] = tried[0, field], tried[1, field]
            if not slope * slope > _SETTLED * stiffness * error:
                break
            setting -= slope / stiffness


@inner
def _correct_aim(in_stop: Record, aim: Records) -> None:
    """One Newton step towards the nominal rays' points in the stop. A lost ray is not moved."""
    goal, per_x, per_y = aim[GOAL], aim[PER_X], aim[PER_Y]
    for lane in range(LANES):
        if math.isnan(in_stop.x[lane]):
            in_stop.x[lane], in_stop.y[lane] = goal.x[lane], goal.y[lane]
    for i in range(0, LANES, WIDTH):
        x, y = load(goal.x, i) - load(in_stop.x, i), load(goal.y, i) - load(in_stop.y, i)
        point = along(scaled(x, position(per_x, i)), y, position(per_y, i))
        heading = along(scaled(x, direction(per_x, i)), y, direction(per_y, i))
        put_rays(aim[_CHANGE], i, point, heading)


@inner
def _launch(start: Record, change: Record, pair: Records) -> None:
    for i in range(0, LANES, WIDTH):
        heading = along(direction(start, i), 1.0, direction(change, i))
        heading = scaled(1.0 / math.sqrt(dot(heading, heading)), heading)
        put_rays(pair[1], i, along(position(start, i), 1.0, position(change, i)), heading)
        store(pair[0].distance, i, 0.0)  # the change lies within the incoming wavefront


@inner
def _take(rays: Record, pair: Records, shift: float, axis: Vector) -> None:
    """Put rays in hand, `shift` further from all that follows. Their `distance` is optical."""
    for i in range(0, LANES, WIDTH):
        put_rays(pair[1], i, along(position(rays, i), -shift, axis), direction(rays, i))
        store(pair[0].distance, i, load(rays.distance, i))


@inline
def _hold(pair: Records, rays: Record) -> None:
    for i in range(0, LANES, WIDTH):
        put_rays(rays, i, position(pair[1], i), direction(pair[1], i))
        store(rays.distance, i, load(pair[0].distance, i))


@inner
def _carry(
    surfaces: Records,
    rims: Floats,
    index: Floats,
    moves: Floats,
    pair: Records,
    first: int,
    last: int,
) -> None:
    """Carry the rays in hand, `pair[1]`, on to surface `last`. `pair[0]` sums their path."""
    before, here = pair[0], pair[1]
    for s in range(first + 1, last + 1):
        x = (moves[s, 0, 0], moves[s, 0, 1], moves[s, 0, 2])
        y = (moves[s, 1, 0], moves[s, 1, 1], moves[s, 1, 2])
        z = (moves[s, 2, 0], moves[s, 2, 1], moves[s, 2, 2])
        dx, dy, dz, medium = moves[s, 0, 3], moves[s, 1, 3], moves[s, 2, 3], index[s - 1]
        for i in range(0, LANES, WIDTH):
            p, d = position(here, i), direction(here, i)
            point = (dot(x, p) + dx, dot(y, p) + dy, dot(z, p) + dz)
            put_rays(before, i, point, (dot(x, d), dot(y, d), dot(z, d)))
        propagate(surfaces[s - 1 :], index[s - 1 :], pair, 0, 1)
        for i in range(0, LANES, WIDTH):
            store(before.distance, i, load(before.distance, i) + medium * load(here.distance, i))
        if rims[s] < math.inf:
            for i in range(0, LANES, WIDTH):
                p = position(here, i)
                inside = rims[s] * rims[s] - p[0] * p[0] - p[1] * p[1]
                store(here.x, i, p[0] + 0.0 * math.sqrt(inside))  # NaN beyond the rim


@inline
def _gather(pair: Records, in_gap: Record, axis: Vector, beam: Floats, start: int) -> None:
    """By Fermat's principle, a wider gap adds its index times cos θ to each ray's path."""
    for i in range(0, LANES, WIDTH):
        values = (*position(pair[1], i), *direction(pair[1], i))
        for k in range(6):
            store(beam[_X + k], start + i, values[k])
        store(beam[_PATH], start + i, load(pair[0].distance, i))
        store(beam[_BY_FOCUS], start + i, dot(axis, direction(in_gap, i)))


@inner
def _drop_lost(beam: Floats, area: Floats) -> bool:
    """Whether a few rays are lost, and the rest now share the light. Too many keep their NaN."""
    if not math.isnan(_mean(beam[_PATH], area)):
        return False
    lit, left, sound = beam[_LIT], 0.0, 0
    for i in range(len(area)):
        if not math.isnan(beam[_PATH, i]):
            left, sound = left + area[i], i
    if left < 1 - MOST_LOST:
        return False
    for i in range(len(area)):
        lit[i] = area[i] / left
        if math.isnan(beam[_PATH, i]):
            lit[i] = 0.0
            for row in range(_LIT):
                beam[row, i] = beam[row, sound]
    return True


@inner
def _reference_normal(plan: Record, point: Record, beam: Floats, area: Floats) -> Vector:
    if plan.afocal:
        heading = _mean_of_three(beam, _L, area)
        return scaled(1.0 / math.sqrt(dot(heading, heading)), heading)
    return point.normal[0], point.normal[1], point.normal[2]


@inner
def _refer(
    plan: Record, beam: Floats, centre: Vector, normal: Vector, index: float, setting: float
) -> None:
    """Carry each path to the reference sphere or plane, and measure x and y from its centre."""
    reach = centre[2] - plan.exit_pupil + plan.pupil_follows * setting
    bend = math.copysign(1.0, reach) / math.sqrt(centre[0] ** 2 + centre[1] ** 2 + reach**2)
    for i in range(0, beam.shape[1], WIDTH):
        offset = along((load(beam[_X], i), load(beam[_Y], i), load(beam[_Z], i)), -1.0, centre)
        heading = (load(beam[_L], i), load(beam[_M], i), load(beam[_N], i))
        if plan.afocal:
            further = -dot(offset, normal) / dot(heading, normal)
            lever = along(offset, further, heading)
            if plan.by_curvature:
                sag = 0.5 * dot(lever, lever)
                store(beam[_BY_FOCUS], i, index * sag)
                further = further + setting * sag
        else:
            ahead = dot(offset, heading)
            miss = along(offset, -ahead, heading)
            square = dot(miss, miss)
            root = math.sqrt(1.0 - square * (bend * bend))
            further = square * bend / (1.0 + root) - ahead
            lever = along(scaled(root, heading), -bend, miss)
            # A sphere that moves with the image moves along its own normals, not along the rays.
            turn = plan.pupil_follows * index * (lever[2] - heading[2])
            store(beam[_BY_FOCUS], i, load(beam[_BY_FOCUS], i) + turn)
        lever = along(lever, -dot(lever, normal), normal)
        store(beam[_BY_X], i, index * lever[0])
        store(beam[_BY_Y], i, index * lever[1])
        store(beam[_PATH], i, load(beam[_PATH], i) + index * further)
        store(beam[_X], i, offset[0])
        store(beam[_Y], i, offset[1])


@inner
def _add_moments(beam: Floats, area: Floats, weight: float, moments: Floats) -> None:
    for a in range(REGRESSED):
        row = beam[a]
        mean = _mean(row, area)
        for i in range(0, len(area), WIDTH):
            store(row, i, load(row, i) - mean)
        for b in range(a + 1):
            moments[b, a] += weight * _product(row, beam[b], area)


@inner
def _remove_tilt(moments: Floats) -> None:
    for k in range(_BY_FOCUS):
        for i in range(k + 1, REGRESSED):
            for j in range(i, REGRESSED):
                moments[i, j] -= moments[k, i] * moments[k, j] / moments[k, k]


@inline
def _mean(row: Floats, area: Floats) -> float:
    parts = spread(0.0)
    for i in range(0, len(area), WIDTH):
        parts = parts + load(area, i) * load(row, i)
    return total(parts)


@inner
def _mean_of_three(beam: Floats, first: int, area: Floats) -> Vector:
    return _mean(beam[first], area), _mean(beam[first + 1], area), _mean(beam[first + 2], area)


@inline
def _product(a: Floats, b: Floats, area: Floats) -> float:
    parts = spread(0.0)
    for i in range(0, len(area), WIDTH):
        parts = parts + load(area, i) * load(a, i) * load(b, i)
    return total(parts)
