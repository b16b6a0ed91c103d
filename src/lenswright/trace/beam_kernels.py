"""The compiled loops behind `trace`: finding chief rays, and tracing beams bundle by bundle."""

import math

import numpy as np

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner, lean_kernel
from lenswright.simd import WIDTH, load, spread, store
from lenswright.trace.bundle import aim, direction, launch, position, propagate
from lenswright.trace.layout import LANES, fields

# The light of one field point. (y, z, sin, cos) is a bundle's guide ray. The pupil point (x, y) is
# launched at (u, v) = (x u_size, v_chief + y v_size), which aiming then corrects.
BEAM = np.dtype(fields("y z sin cos v_chief u_size v_size") + fields("finite", np.int64))
QUANTITIES = 7  # position, direction and optical path

# In stop radii: what aiming strives for, and what it must reach where rounding stops it short.
_AIM, _ACCEPTED, _ON_THE_WAY = 1e-11, 1e-8, 1e-3
_PASSES = 24
_WALK_STEPS = 10
# A ray found this far from its linear guess, in pupil radii, may lie beyond a fold of the pupil.
_SUSPECT = 0.35
_SECTIONS = 12  # each narrows a chief ray's angle by a factor of LANES


@lean_kernel
def find_angles(
    surfaces: Records, index: Floats, z: float, by_angle: bool, goals: Floats, path: Records
) -> None:
    """Replace each goal by the angle at which a ray from (0, 0, z) reaches it, or by NaN.

    A goal is a height on the last surface, or the angle after it. The fan is searched from the
    axis outwards and ends at its first failed ray, so the answer is continuous with the axis.
    """
    start, end = path[0], path[len(surfaces) - 1]
    for k in range(len(goals)):
        goal, low, step, reached = goals[k], 0.0, math.pi / 2, 0.0
        for _ in range(_SECTIONS if goal else 0):
            step /= LANES
            for lane in range(LANES):
                angle = low + (lane + 1) * step
                start.x[lane] = start.y[lane] = start.l[lane] = 0.0
                start.z[lane], start.m[lane], start.n[lane] = z, math.sin(angle), math.cos(angle)
            propagate(surfaces, index, path, 0, len(surfaces) - 1)
            for lane in range(LANES):
                reached = math.atan2(end.m[lane], end.n[lane]) if by_angle else end.y[lane]
                if lane == LANES - 1 or not abs(reached) < abs(goal):
                    low += lane * step
                    break
        found = abs(abs(reached) - abs(goal)) < 1e-8 * (1 + abs(goal))
        goals[k] = (low if reached * goal > 0 else -low) if found else math.nan


@lean_kernel
def trace_bundles(
    surfaces: Records,
    indices: Floats,
    beams: Records,
    pupil: Floats,
    stop: int,
    radius: float,
    bundles: Records,
    path: Records,
    out: Floats,
    first: int,
    last: int,
) -> None:
    """Trace bundles `first` to `last`, counted through (field, wavelength, ray).

    `pupil` is shaped (field, 2, ray), and `out` (surface, quantity, field, wavelength, ray) for as
    many of the last surfaces as it has room for. A `stop` of 0 leaves the rays unaimed.
    """
    bundle, rays = bundles[0], pupil.shape[2]
    for job in range(first, last):
        group, ray = job * LANES // rays, job * LANES % rays
        field, index = group // len(indices), indices[group % len(indices)]
        beam, points = beams[field], pupil[field]
        # Aim in one leap. If any ray is lost or suspect, walk them all out from the chief ray.
        steps, step, aimed = 1, 1, False
        while step <= steps:
            _place(bundle, beam, points, ray, step / steps, radius, step == 1)
            if not stop:
                break
            arrived = step == steps
            tolerance = _AIM if arrived else _ON_THE_WAY
            aim(surfaces, index, bundle, path, stop, radius, tolerance, _PASSES)
            aimed = _drop_strays(bundle, beam, radius * (_ACCEPTED if arrived else _ON_THE_WAY))
            step += 1
            if steps == 1 and not aimed:
                steps, step = _WALK_STEPS, 1
        if not aimed:
            launch(bundle, path[0])
        propagate(surfaces, index, path, stop if aimed else 0, len(surfaces) - 1)
        _keep(path, index, out, job * LANES)


@inner
def _place(
    bundle: Record, beam: Record, points: Floats, ray: int, share: float, radius: float, guess: bool
) -> None:
    """Send the bundle towards `share` of each pupil point, from a linear guess or where it is."""
    bundle.finite = beam.finite
    for i in range(0, LANES, WIDTH):
        x, y = share * load(points, ray + i), share * load(points, points.shape[1] + ray + i)
        store(bundle.pupil_x, i, x)
        store(bundle.pupil_y, i, y)
        if guess:
            store(bundle.y, i, beam.y)
            store(bundle.z, i, beam.z)
            store(bundle.sin, i, beam.sin)
            store(bundle.cos, i, beam.cos)
            store(bundle.u, i, x * beam.u_size)
            store(bundle.v, i, beam.v_chief + y * beam.v_size)
            store(bundle.u_x, i, beam.u_size / radius)
            store(bundle.u_y, i, 0.0)
            store(bundle.v_x, i, 0.0)
            store(bundle.v_y, i, beam.v_size / radius)


@inner
def _drop_strays(bundle: Record, beam: Record, allowed: float) -> bool:
    """Fail the rays that miss their point in the stop. Returns whether all are above suspicion."""
    trusted = True
    for lane in range(LANES):
        miss_x, miss_y = bundle.miss_x[lane], bundle.miss_y[lane]
        if not miss_x * miss_x + miss_y * miss_y <= allowed * allowed:
            bundle.u[lane] = math.nan
        x = bundle.u[lane] / beam.u_size - bundle.pupil_x[lane]
        y = (bundle.v[lane] - beam.v_chief) / beam.v_size - bundle.pupil_y[lane]
        if not x * x + y * y < _SUSPECT * _SUSPECT:
            trusted = False
    return trusted


@inner
def _keep(path: Records, index: Floats, out: Floats, start: int) -> None:
    stride = out.shape[2] * out.shape[3] * out.shape[4]
    unkept = len(index) - len(out)
    for i in range(0, LANES, WIDTH):
        optical_path = spread(0.0)
        for s in range(len(index)):
            if s:
                optical_path = optical_path + index[s - 1] * load(path[s].distance, i)
            if s >= unkept:
                values = (*position(path[s], i), *direction(path[s], i), optical_path)
                failed = 0.0 * (values[0] + values[1] + optical_path)  # NaN, also for infinity
                at = (s - unkept) * QUANTITIES * stride + start + i
                for k in range(QUANTITIES):
                    store(out, at + k * stride, values[k] + failed)
