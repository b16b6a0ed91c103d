"""A bundle of rays through a lens: launch, propagation and aiming.

`surfaces` is an array of SURFACE, `index[s]` the index after surface s at the bundle's wavelength,
and `path` an array of HIT, one for each surface.
"""

from math import sqrt

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inline, inner
from lenswright.simd import WIDTH, Pack, largest, load, store
from lenswright.trace.layout import LANES
from lenswright.trace.surface import Vector, approach_sphere, meet_asphere, reach_sphere, refract


@inline
def position(rays: Record, i: int) -> Vector:
    return load(rays.x, i), load(rays.y, i), load(rays.z, i)


@inline
def direction(rays: Record, i: int) -> Vector:
    return load(rays.l, i), load(rays.m, i), load(rays.n, i)


@inline
def put_rays(rays: Record, i: int, point: Vector, heading: Vector) -> None:
    store(rays.x, i, point[0])
    store(rays.y, i, point[1])
    store(rays.z, i, point[2])
    store(rays.l, i, heading[0])
    store(rays.m, i, heading[1])
    store(rays.n, i, heading[2])


@inline
def leave_object(bundle: Record, u: Pack, v: Pack, y: Pack, z: Pack) -> tuple[Vector, Vector]:
    """The ray from a finite object at (0, y, z), as it would be if its guide were the axis."""
    unit = 1.0 / sqrt(1.0 + u * u + v * v)
    shift = 0.0 * unit
    if bundle.window:
        shift = unit * bundle.window / window_cosine(bundle, unit) - bundle.window_air
    return (shift * u, y + shift * v, z), (unit * u, unit * v, unit)


@inline
def window_cosine(bundle: Record, cosine: Pack) -> Pack:
    """Index times direction cosine in the object's window, from the cosine in air."""
    return sqrt(bundle.window_index**2 - 1.0 + cosine * cosine)


@inner
def launch(bundle: Record, start: Record) -> None:
    """Turn each (u, v) into a ray, on a wavefront of the incoming beam."""
    for i in range(0, LANES, WIDTH):
        u, v = load(bundle.u, i), load(bundle.v, i)
        sin, cos = load(bundle.sin, i), load(bundle.cos, i)
        y, z = load(bundle.y, i), load(bundle.z, i)
        if bundle.finite:
            point, (x, m, n) = leave_object(bundle, u, v, y, z)
            put_rays(start, i, point, (x, n * sin + m * cos, n * cos - m * sin))
        else:
            put_rays(start, i, (u, y + v * cos, z - v * sin), (0.0 * sin, sin, cos))


@inline
def _leave(
    rays: Record, i: int, mu: float, heading: Vector, met: tuple[Pack, Vector, Vector, Pack]
) -> None:
    distance, hit, normal, cos_in = met
    outgoing, cos_out = refract(mu, heading, normal, cos_in)
    put_rays(rays, i, hit, outgoing)
    store(rays.distance, i, distance)
    store(rays.cos_in, i, cos_in)
    store(rays.cos_out, i, cos_out)


@inner
def propagate(surfaces: Records, index: Floats, path: Records, first: int, last: int) -> None:
    """Carry the rays in `path[first]` on to surface `last`."""
    for s in range(first + 1, last + 1):
        surface, before, here = surfaces[s], path[s - 1], path[s]
        c, gap, mu = surface.curvature, surfaces[s - 1].thickness, index[s - 1] / index[s]
        if surface.powers or surface.conic:
            for i in range(0, LANES, WIDTH):
                x, y, z = position(before, i)
                heading = direction(before, i)
                met = meet_asphere(
                    c, surface.conic, surface.asphere, surface.powers, (x, y, z - gap), heading
                )
                _leave(here, i, mu, heading, met)
            continue
        # Two short loops keep the divider busier than one long one. `x` is scrap between them.
        for i in range(0, LANES, WIDTH):
            x, y, z = position(before, i)
            lead, f, square = approach_sphere(c, (x, y, z - gap), direction(before, i))
            store(here.distance, i, lead)
            store(here.x, i, f)
            store(here.cos_in, i, sqrt(square))
        for i in range(0, LANES, WIDTH):
            x, y, z = position(before, i)
            heading = direction(before, i)
            lead, f, cos_in = load(here.distance, i), load(here.x, i), load(here.cos_in, i)
            _leave(here, i, mu, heading, reach_sphere(c, (x, y, z - gap), heading, lead, f, cos_in))


@inner
def aim(
    surfaces: Records,
    index: Floats,
    bundle: Record,
    path: Records,
    stop: int,
    radius: float,
    tolerance: float,
    passes: int,
) -> bool:
    """Move each (u, v) until its ray meets the stop where it should, by Broyden's method.

    The bundle must come with a guess of (u, v) and of its change per mm in the stop. A `radius` of
    0 says that lane 0 holds the axial marginal ray, whose height sizes the stop. The rays are left
    at the stop. Returns whether all that got there are within `tolerance` stop radii.
    """
    rays = path[stop]
    for attempt in range(passes):
        launch(bundle, path[0])
        propagate(surfaces, index, path, 0, stop)
        size = radius if radius else rays.y[0]
        allowed = (tolerance * size) ** 2
        done = True
        for i in range(0, LANES, WIDTH):
            miss_x = load(rays.x, i) - size * load(bundle.pupil_x, i)
            miss_y = load(rays.y, i) - size * load(bundle.pupil_y, i)
            if attempt:
                _learn(bundle, i, miss_x, miss_y, 1e-2 * allowed)
            store(bundle.miss_x, i, miss_x)
            store(bundle.miss_y, i, miss_y)
            if largest(miss_x * miss_x + miss_y * miss_y) > allowed:
                done = False
        if done or attempt == passes - 1:
            return done
        for i in range(0, LANES, WIDTH):
            du, dv = across(bundle, i, load(bundle.miss_x, i), load(bundle.miss_y, i))
            store(bundle.u, i, load(bundle.u, i) - du)
            store(bundle.v, i, load(bundle.v, i) - dv)
    return False


@inline
def across(bundle: Record, i: int, x: Pack, y: Pack) -> tuple[Pack, Pack]:
    """The change of (u, v) that moves a ray by (x, y) in the stop."""
    return (
        load(bundle.u_x, i) * x + load(bundle.u_y, i) * y,
        load(bundle.v_x, i) * x + load(bundle.v_y, i) * y,
    )


@inline
def _learn(bundle: Record, i: int, miss_x: Pack, miss_y: Pack, noise: float) -> None:
    """Broyden's second update: the last step should have removed the whole miss."""
    moved_x, moved_y = miss_x - load(bundle.miss_x, i), miss_y - load(bundle.miss_y, i)
    weight = 1.0 / (moved_x * moved_x + moved_y * moved_y + noise)
    du, dv = across(bundle, i, weight * miss_x, weight * miss_y)
    store(bundle.u_x, i, load(bundle.u_x, i) - du * moved_x)
    store(bundle.u_y, i, load(bundle.u_y, i) - du * moved_y)
    store(bundle.v_x, i, load(bundle.v_x, i) - dv * moved_x)
    store(bundle.v_y, i, load(bundle.v_y, i) - dv * moved_y)
