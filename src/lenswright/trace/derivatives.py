"""Exact derivatives of each ray by every curvature, thickness and index, in reverse mode.

They cover spherical surfaces and an object at infinity. `slopes` holds a SLOPES for
each surface; `path` must hold the traced rays.
"""

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inline, inner
from lenswright.simd import WIDTH, load, spread, store
from lenswright.trace.bundle import across, direction, position, put_rays
from lenswright.trace.layout import CURVATURE, LANES, RATIO, THICKNESS
from lenswright.trace.surface import Terms, adjoint_step, adjoint_terms


@inner
def differentiate(
    surfaces: Records,
    index: Floats,
    bundle: Record,
    path: Records,
    last: int,
    own_height: bool,
    adjoints: Records,
    slopes: Records,
) -> None:
    """Fill `slopes[0]` and `[1]`, and each adjoint's u and v, for x and y on surface `last`.

    With `own_height` there is one quantity instead: in lane s, y on surface s. Rays keep their
    (u, v). `slopes` needs a slot past `last`.
    """
    quantities, terms = 1 if own_height else 2, adjoints[0].terms
    for q in range(quantities):
        for i in range(0, LANES, WIDTH):
            zero, seed = spread(0.0), spread(0.0 if own_height else 1.0)
            put_rays(adjoints[q], i, (seed * (1 - q), seed * q, zero), (zero, zero, zero))
            store(slopes[q, last + 1].by[RATIO], i, 0.0)
    for s in range(last, 0, -1):
        if own_height:
            adjoints[0].y[s] = 1.0
        c, n, n_after = surfaces[s].curvature, index[s - 1], index[s]
        before, here = path[s - 1], path[s]
        for i in range(0, LANES, WIDTH):
            travel = load(here.distance, i), load(here.cos_in, i), load(here.cos_out, i)
            shared = adjoint_terms(c, n, n_after, position(here, i), direction(here, i), travel)
            for k in range(len(shared)):
                store(terms[k], i, shared[k])
        for q in range(quantities):
            adjoint, out, later = adjoints[q], slopes[q, s].by, slopes[q, s + 1].by
            for i in range(0, LANES, WIDTH):
                by_point = position(adjoint, i)
                store(out[THICKNESS], i, -by_point[2])
                by_start, by_momentum, by_curvature, by_ratio = adjoint_step(
                    c,
                    n,
                    n_after,
                    (direction(before, i), position(here, i), direction(here, i)),
                    _load_terms(terms, i),
                    by_point,
                    direction(adjoint, i),
                    load(later[RATIO], i),
                )
                store(out[RATIO], i, by_ratio)
                store(out[CURVATURE], i, by_curvature)
                put_rays(adjoint, i, by_start, by_momentum)
    for q in range(quantities):
        for i in range(0, LANES, WIDTH):
            x, y, z = position(adjoints[q], i)
            store(adjoints[q].u, i, x)
            store(adjoints[q].v, i, y * load(bundle.cos, i) - z * load(bundle.sin, i))


@inline
def _load_terms(terms: Floats, i: int) -> Terms:
    a, b, c, d = load(terms[0], i), load(terms[1], i), load(terms[2], i), load(terms[3], i)
    return a, b, c, d, load(terms[4], i), load(terms[5], i), load(terms[6], i)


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
    differentiate(surfaces, index, bundle, path, stop, False, adjoints, launch_slopes)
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
