"""Exact derivatives of each ray by every curvature, thickness and index, in reverse mode.

They cover spherical surfaces and an object at infinity. `slopes` is an array of SLOPES, one for
each surface; `path` must hold the traced rays.
"""

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inner
from lenswright.simd import WIDTH, load, store
from lenswright.trace.bundle import across, direction, position, put_rays
from lenswright.trace.layout import CURVATURE, LANES, RATIO, THICKNESS
from lenswright.trace.surface import sphere_adjoint

X, Y, OWN_HEIGHT = 0, 1, 2


@inner
def differentiate(
    surfaces: Records,
    index: Floats,
    bundle: Record,
    path: Records,
    last: int,
    quantity: int,
    adjoint: Record,
    slopes: Records,
) -> None:
    """Fill `slopes`, `adjoint.u` and `adjoint.v` for one quantity a ray, with (u, v) held.

    The quantity is X or Y on surface `last`, or OWN_HEIGHT: in lane s, y on surface s.
    """
    for i in range(0, LANES, WIDTH):
        zero = 0.0 * load(bundle.sin, i)
        seed = (
            zero + (1.0 if quantity == X else 0.0),
            zero + (1.0 if quantity == Y else 0.0),
            zero,
        )
        put_rays(adjoint, i, seed, (zero, zero, zero))
    for s in range(last, 0, -1):
        if quantity == OWN_HEIGHT:
            adjoint.y[s] = 1.0
        c, mu = surfaces[s].curvature, index[s - 1] / index[s]
        before, here, out = path[s - 1], path[s], slopes[s].by
        for i in range(0, LANES, WIDTH):
            by_point = position(adjoint, i)
            store(out[THICKNESS], i, -by_point[2])
            by_start, by_heading, by_curvature, by_ratio = sphere_adjoint(
                c,
                mu,
                direction(before, i),
                position(here, i),
                direction(here, i),
                (load(here.distance, i), load(here.cos_in, i), load(here.cos_out, i)),
                by_point,
                direction(adjoint, i),
            )
            put_rays(adjoint, i, by_start, by_heading)
            store(out[CURVATURE], i, by_curvature)
            store(out[RATIO], i, by_ratio)
    for i in range(0, LANES, WIDTH):
        x, y, z = position(adjoint, i)
        store(adjoint.u, i, x)
        store(adjoint.v, i, y * load(bundle.cos, i) - z * load(bundle.sin, i))


@inner
def differentiate_aim(
    surfaces: Records,
    index: Floats,
    bundle: Record,
    path: Records,
    stop: int,
    sizes_stop: bool,
    radius_slopes: Floats,
    adjoints: Records,
    launch_slopes: Records,
) -> None:
    """Fill `launch_slopes[0]` and `[1]`: how u and v must move to keep each ray on its aim.

    `radius_slopes[s, kind]` are the stop radius's derivatives, which are read, or written if lane 0
    `sizes_stop`. The bundle's change of (u, v) per mm in the stop becomes exact.
    """
    for axis in range(2):
        differentiate(
            surfaces, index, bundle, path, stop, axis, adjoints[axis], launch_slopes[axis]
        )
    for i in range(0, LANES, WIDTH):
        x_u, x_v = load(adjoints[0].u, i), load(adjoints[0].v, i)
        y_u, y_v = load(adjoints[1].u, i), load(adjoints[1].v, i)
        inverse = 1.0 / (x_u * y_v - x_v * y_u)
        store(bundle.u_x, i, y_v * inverse)
        store(bundle.u_y, i, -x_v * inverse)
        store(bundle.v_x, i, -y_u * inverse)
        store(bundle.v_y, i, x_u * inverse)
    for s in range(1, stop + 1):
        for kind in range(3):
            first, second = launch_slopes[0, s].by[kind], launch_slopes[1, s].by[kind]
            if sizes_stop:
                radius_slopes[s, kind] = second[0]
            growth = radius_slopes[s, kind]
            for i in range(0, LANES, WIDTH):
                x = growth * load(bundle.pupil_x, i) - load(first, i)
                y = growth * load(bundle.pupil_y, i) - load(second, i)
                du, dv = across(bundle, i, x, y)
                store(first, i, du)
                store(second, i, dv)


@inner
def follow_aim(stop: int, adjoint: Record, launch_slopes: Records, slopes: Records) -> None:
    """Turn derivatives with (u, v) held into those of rays that stay aimed."""
    for s in range(1, stop + 1):
        out, u, v = slopes[s].by, launch_slopes[0, s].by, launch_slopes[1, s].by
        for kind in range(3):
            for i in range(0, LANES, WIDTH):
                shift = load(adjoint.u, i) * load(u[kind], i) + load(adjoint.v, i) * load(
                    v[kind], i
                )
                store(out[kind], i, load(out[kind], i) + shift)
