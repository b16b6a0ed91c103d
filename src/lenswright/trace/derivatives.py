"""Exact derivatives of each ray by every shape, thickness and index, in reverse mode.

`slopes` holds a SLOPES for each surface and one more; `path` must hold the traced rays. The guide
of a finite object's rays must be the axis, and its window's aberration is taken as constant.
"""

from math import sqrt

from lenswright.arrays import Floats, Record, Records
from lenswright.compiled import inline, inner
from lenswright.simd import WIDTH, Pack, at_least, load, spread, store
from lenswright.trace.bundle import across, direction, position, put_rays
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
from lenswright.trace.surface import Terms, adjoint_step, adjoint_terms, along, dot, profile

NO_HEIGHTS = 1 << 20


@inline
def is_asphere(surface: Record) -> bool:
    """Whether it is one, or may become one as its terms are varied."""
    return bool(surface.terms or surface.powers or surface.conic)


@inline
def seed_position(adjoint: Record, x: float, y: float) -> None:
    """Ask for the derivatives of this mix of each ray's final x and y."""
    zero = spread(0.0)
    for i in range(0, LANES, WIDTH):
        put_rays(adjoint, i, (spread(x), spread(y), zero), (zero, zero, zero))


@inner
def differentiate(
    surfaces: Records,
    index: Floats,
    bundle: Record,
    path: Records,
    last: int,
    quantities: int,
    heights_from: int,
    adjoints: Records,
    slopes: Records,
) -> None:
    """Fill `slopes[q]`, and each adjoint's u and v, for rays that keep their (u, v).

    `adjoints[q]` comes with the derivatives of quantity q by position and momentum on surface
    `last`. Lane i of the first quantity also gains y on surface `heights_from` + i.
    """
    terms = adjoints[0].terms
    for q in range(quantities):
        for i in range(0, LANES, WIDTH):
            turning = dot(direction(adjoints[q], i), direction(path[last], i))
            store(slopes[q, last + 1].by[RATIO], i, index[last] * turning)
    for s in range(last, 0, -1):
        if 0 <= s - heights_from < LANES:
            adjoints[0].y[s - heights_from] = 1.0
        c, n, n_after = surfaces[s].curvature, index[s - 1], index[s]
        before, here = path[s - 1], path[s]
        if is_asphere(surfaces[s]):
            for q in range(quantities):
                _back_through_asphere(
                    surfaces[s], n, n_after, before, here, adjoints[q], slopes[q, s].by
                )
            continue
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
        adjoint, out = adjoints[q], slopes[q, 0].by
        for i in range(0, LANES, WIDTH):
            x, y, z = position(adjoint, i)
            if bundle.finite:
                store(out[OBJECT_HEIGHT], i, y * load(bundle.y, i))
                store(out[DISTANCE], i, -z)
                store(out[APERTURE], i, 0.0)
                heading, by_heading = direction(path[0], i), direction(adjoint, i)
                x, y, _ = along(by_heading, -dot(by_heading, heading), heading)
                x, y = x * heading[2], y * heading[2]
            else:
                y = y * load(bundle.cos, i) - z * load(bundle.sin, i)
            store(adjoint.u, i, x)
            store(adjoint.v, i, y)


@inner
def shape_slopes(surface: Record, kind: int, r2: Pack) -> tuple[Pack, Pack]:
    """The derivatives of the sag, and of its slope over r, by the curvature or a kind of term."""
    c = surface.curvature
    if kind > CONIC:
        rise = r2
        for _ in range(kind - CONIC - 1):
            rise *= r2
        return rise * r2, 2.0 * (kind - CONIC + 1) * rise
    root = sqrt(at_least(1.0 - (1.0 + surface.conic) * c * c * r2, 1e-12))
    by_sag, by_lean = r2 / (root * (1.0 + root)), 1.0 / (root * root * root)
    if kind == CURVATURE:
        return by_sag, by_lean
    share = 0.5 * c**3 * r2
    return share * by_sag / (1.0 + root), share * by_lean


@inline
def shape_kind(term: int) -> int:
    """The curvature for term 0, and then the kinds from CONIC on."""
    return CONIC + term - 1 if term else CURVATURE


@inner
def _back_through_asphere(
    surface: Record,
    n: float,
    n_after: float,
    before: Record,
    here: Record,
    adjoint: Record,
    out: Floats,
) -> None:
    """As `adjoint_step`. The normal is along (−lean x, −lean y, 1)."""
    for i in range(0, LANES, WIDTH):
        x, y, _ = position(here, i)
        r2, incoming, outgoing = x * x + y * y, direction(before, i), direction(here, i)
        _, lean, _ = profile(surface.curvature, surface.conic, surface.asphere, surface.powers, r2)
        upright = 1.0 / sqrt(1.0 + lean * lean * r2)
        normal = (-lean * upright * x, -lean * upright * y, upright)
        cos_in, cos_out = load(here.cos_in, i), load(here.cos_out, i)
        kick = (n_after * cos_out - n * cos_in) * upright

        by_point, by_momentum = position(adjoint, i), direction(adjoint, i)
        w = along(by_momentum, -dot(normal, by_momentum) / cos_out, outgoing)
        by_lean = -kick * (w[0] * x + w[1] * y)
        outward = 2.0 * by_lean * _lean_by_r2(surface, r2)
        by_hit = (
            by_point[0] - kick * lean * w[0] + outward * x,
            by_point[1] - kick * lean * w[1] + outward * y,
            by_point[2],
        )
        a = dot(by_hit, incoming) / cos_in
        by_start = along(by_hit, -a, normal)
        store(out[THICKNESS], i, -by_point[2])
        store(out[RATIO], i, n * dot(w, incoming))
        for term in range(surface.terms + 1):
            sag, leaning = shape_slopes(surface, shape_kind(term), r2)
            store(out[shape_kind(term)], i, a * upright * sag + by_lean * leaning)
        put_rays(adjoint, i, by_start, along(w, load(here.distance, i) / n, by_start))


@inline
def _lean_by_r2(surface: Record, r2: Pack) -> Pack:
    r, higher = sqrt(r2 + 1e-60), 0.0 * r2
    for power in range(surface.powers, 0, -1):
        higher = higher * r + 0.5 * power * (power - 2) * surface.asphere[power - 1]
    conic = 0.5 * (1.0 + surface.conic) * surface.curvature**3
    return conic * shape_slopes(surface, CURVATURE, r2)[1] + higher / (r * r * r)


@inner
def add_optical_path(
    surfaces: Records, index: Floats, bundle: Record, path: Records, last: int, slopes: Records
) -> None:
    """Add the change of each ray's optical path that Fermat's principle gives without a trace."""
    for i in range(0, LANES, WIDTH):
        if bundle.finite:
            _, m, n = direction(path[0], i)
            _add(slopes[0].by[DISTANCE], i, n)
            _add(slopes[0].by[OBJECT_HEIGHT], i, -m * load(bundle.y, i))
        so_far = spread(0.0)
        for s in range(1, last + 1):
            out, (x, y, _) = slopes[s].by, position(path[s], i)
            so_far += index[s - 1] * load(path[s].distance, i)
            onward = index[s] * load(path[s].n, i)
            _add(out[RATIO], i, so_far)
            _add(out[THICKNESS], i, onward)
            kick = onward - index[s - 1] * load(path[s - 1].n, i)
            for term in range(surfaces[s].terms + 1):
                sag, _ = shape_slopes(surfaces[s], shape_kind(term), x * x + y * y)
                _add(out[shape_kind(term)], i, -kick * sag)


@inline
def _add(row: Floats, i: int, value: Pack) -> None:
    store(row, i, load(row, i) + value)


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
    seed_position(adjoints[0], 1.0, 0.0)
    seed_position(adjoints[1], 0.0, 1.0)
    differentiate(surfaces, index, bundle, path, stop, 2, NO_HEIGHTS, adjoints, launch_slopes)
    for i in range(0, LANES, WIDTH):
        x_u, x_v = load(adjoints[0].u, i), load(adjoints[0].v, i)
        y_u, y_v = load(adjoints[1].u, i), load(adjoints[1].v, i)
        inverse = 1.0 / (x_u * y_v - x_v * y_u)
        store(bundle.u_x, i, y_v * inverse)
        store(bundle.u_y, i, -x_v * inverse)
        store(bundle.v_x, i, -y_u * inverse)
        store(bundle.v_y, i, x_u * inverse)
    for s in range(1 - bundle.finite, stop + 1):
        for kind in range(CONIC + surfaces[s].terms):
            first, second = launch_slopes[0, s].by[kind], launch_slopes[1, s].by[kind]
            if sizes_stop:
                widens = s == 0 and kind == APERTURE
                radius_slopes[s, kind] = adjoints[1].v[0] * bundle.v[0] if widens else second[0]
            growth = radius_slopes[s, kind]
            for i in range(0, LANES, WIDTH):
                x = growth * load(bundle.pupil_x, i) - load(first, i)
                y = growth * load(bundle.pupil_y, i) - load(second, i)
                du, dv = across(bundle, i, x, y)
                store(first, i, du)
                store(second, i, dv)


@inner
def follow_aim(
    surfaces: Records,
    bundle: Record,
    stop: int,
    adjoint: Record,
    launch_slopes: Records,
    slopes: Records,
) -> None:
    """Turn derivatives with (u, v) held into those of rays that stay aimed."""
    for s in range(1 - bundle.finite, stop + 1):
        out, u, v = slopes[s].by, launch_slopes[0, s].by, launch_slopes[1, s].by
        for kind in range(CONIC + surfaces[s].terms):
            for i in range(0, LANES, WIDTH):
                by_u, by_v = load(adjoint.u, i), load(adjoint.v, i)
                _add(out[kind], i, by_u * load(u[kind], i) + by_v * load(v[kind], i))
