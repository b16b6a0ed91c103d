"""A specification's limits as inequalities, each with its slope by a few quantities."""

from math import inf, sqrt

from lenswright.arrays import Record
from lenswright.compiled import inline, inner
from lenswright.optimize.layout import (
    AIR,
    BOTTOM,
    GIVEN,
    LOCKED_CURVATURE,
    MARGINAL,
    Q_APERTURE,
    Q_BEAM,
    Q_CHIEF,
    Q_CHIEF_SINE,
    Q_CURVATURE,
    Q_DISTANCE,
    Q_FOCAL_MISS,
    Q_HEIGHT,
    Q_LIGHT,
    Q_OBJECT_HEIGHT,
    Q_SCALE,
    Q_THICKNESS,
    Q_TRACK,
    SIDE,
    TOP,
)
from lenswright.simd import largest, spread
from lenswright.trace.derivatives import is_asphere, shape_slopes
from lenswright.trace.layout import CURVATURE
from lenswright.trace.surface import profile

# What counts as much as one `unit` of length. Beam area, light, sines and steepness count as 1.
_DISTORTION_UNIT, _FOCAL_UNIT = 0.1, 0.02
PRICE_UNIT = 3.0  # a share of the limit
MISMATCH_UNIT = 30.0  # in ppm/K
_ASPHERE_ZONES = 4  # two aspheres can touch anywhere between the axis and the rim


@inline
def is_free_stop(lens: Record, s: int) -> bool:
    """Whether surface s stands in air."""
    return bool(lens.glass[s - 1] == AIR and lens.glass[s] == AIR)


@inline
def _require(work: Record, slack: float) -> None:
    work.slack[work.constraints] = slack
    work.term_count[work.constraints] = 0
    work.constraints += 1


@inline
def _term(work: Record, quantity: int, factor: float) -> None:
    row = work.constraints - 1
    slot = work.term_count[row]
    work.term_quantity[row, slot] = quantity
    work.term_factor[row, slot] = factor
    work.term_count[row] = slot + 1


@inner
def _bound(work: Record, quantity: int, value: float, limit: float, scale: float) -> None:
    """The quantity's value is at least `limit`, or at most if `scale` is negative."""
    _require(work, (value - limit) * scale)
    _term(work, quantity, scale)


@inner
def _add_sag(work: Record, s: int, rim: int, zone: float, scale: float) -> None:
    """Add to the last constraint the sag of surface s at a share of surface `rim`'s height."""
    surface, row = work.surfaces[s], work.constraints - 1
    c, h = surface.curvature, zone * (work.height[rim] + work.limits.mount)
    if is_asphere(surface):
        h = zone * work.height[rim]  # a polynomial may run wild right outside its clear aperture
        sags, lean, _ = profile(c, surface.conic, surface.asphere, surface.powers, spread(h * h))
        sag, by_h = largest(sags), h * largest(lean)
        by_c = largest(shape_slopes(surface, CURVATURE, spread(h * h))[0])
        work.term_height[row, work.term_count[row]] = h
        _term(work, -s, scale)
    elif abs(c * h) > 0.99:  # just short of a hemisphere it goes on as a parabola
        by_c = h * h / (1.0 + sqrt(1.0 - 0.99**2))
        sag, by_h = c * by_c, 2.0 * c * by_c / h
    else:
        root = sqrt(1.0 - (c * h) ** 2)
        per_curvature = h * h / (1.0 + root)
        sag, by_c, by_h = c * per_curvature, per_curvature / root, c * h / root
    work.slack[row] += sag * scale
    _term(work, Q_CURVATURE + s, by_c * scale)
    _term(work, Q_HEIGHT + rim, by_h * zone * scale)


@inline
def _centre(work: Record, lens: Record, a: int, b: int, limit: float, scale: float) -> None:
    """From vertex a to vertex b: at least `limit`, or at most if `scale` is negative."""
    _require(work, -limit * scale)
    for s in range(a, b):
        work.slack[work.constraints - 1] += lens.thickness[s] * scale
        _term(work, Q_THICKNESS + s, scale)


@inner
def _gap(
    work: Record, lens: Record, a: int, b: int, rims: tuple[int, int], centre: float, edge: float
) -> None:
    """Least distances between surfaces a and b, on the axis and at the heights of `rims`."""
    scale = 1.0 / work.limits.unit
    _centre(work, lens, a, b, centre, scale)
    zones = _ASPHERE_ZONES if is_asphere(work.surfaces[a]) or is_asphere(work.surfaces[b]) else 1
    for zone in range(zones):
        share = sqrt(1.0 - zone / zones)
        _centre(work, lens, a, b, min(centre, edge) if zone else edge, scale)
        _add_sag(work, a, rims[0], share, -scale)
        if b <= lens.last:
            _add_sag(work, b, rims[1], share, scale)


@inline
def _narrower(work: Record, a: int, b: int) -> int:
    return a if work.height[a] < work.height[b] else b


@inline
def _rim_of(work: Record, s: int, wider: int, is_concave: bool) -> int:
    """The surface whose height face s is ground to."""
    return s if is_asphere(work.surfaces[s]) or (work.limits.flats and is_concave) else wider


@inner
def _element(work: Record, lens: Record, s: int) -> None:
    limits, setting, b = work.limits, work.setting, s + 1
    wider = s + b - _narrower(work, s, b)
    rims = (
        _rim_of(work, s, wider, lens.curvature[s] < 0.0),
        _rim_of(work, b, wider, lens.curvature[b] > 0.0),
    )
    _gap(work, lens, s, b, rims, limits.min_center, limits.min_edge)
    _centre(work, lens, s, b, limits.max_center, -1.0 / limits.unit)

    steepest, face, rim = 0.0, s, wider
    for side in range(2):
        steepness = abs(lens.curvature[s + side]) * (work.height[rims[side]] + limits.mount)
        if steepness > steepest and not is_asphere(work.surfaces[s + side]):
            steepest, face, rim = steepness, s + side, rims[side]
    c, h = lens.curvature[face], work.height[rim] + limits.mount
    _require(work, limits.max_steepness - steepest)
    _term(work, Q_CURVATURE + face, -h if c > 0 else h)
    _term(work, Q_HEIGHT + rim, -abs(c))

    if limits.max_radius < inf:
        radius = work.height[wider] + limits.mount
        _bound(work, Q_HEIGHT + wider, radius, limits.max_radius, -1.0 / limits.unit)
    work.price += setting.price[lens.glass[s]]
    mismatch = abs(setting.expansion[lens.glass[s]] - setting.expansion[lens.glass[b]])
    if mismatch > limits.max_mismatch:
        _require(work, (limits.max_mismatch - mismatch) / MISMATCH_UNIT)


@inline
def beam_sides(work: Record) -> tuple[float, float]:
    """Width and height of the full field's beam in the entrance pupil, over the axial beam's."""
    rays, radius = work.bundles[0], work.marginal
    return rays.u[SIDE] / radius, (rays.v[TOP] - rays.v[BOTTOM]) / (2.0 * radius * rays.cos[TOP])


@inline
def cone_sides(work: Record) -> tuple[float, float]:
    """The same of the cone at the image, in direction cosines. Their product is the irradiance."""
    rays = work.path[0, work.image]
    sine = rays.m[MARGINAL]
    return rays.l[SIDE] / sine, (rays.m[TOP] - rays.m[BOTTOM]) / (2.0 * sine)


@inner
def _field_limits(work: Record) -> None:
    limits, sampling, rays, image = work.limits, work.sampling, work.bundles[0], work.image
    for k in range(sampling.chiefs):
        lane = sampling.rims + k
        ideal = rays.sin[lane] / rays.cos[lane] - rays.y[lane] * work.magnification
        ratio = work.path[0, image].y[lane] / ideal
        sine = work.index[0, image] * work.path[0, image].m[lane]
        for side in range(-1, 2, 2):
            _require(work, (limits.max_distortion + side * (ratio - 1.0)) / _DISTORTION_UNIT)
            _term(work, Q_CHIEF + k, side / (ideal * _DISTORTION_UNIT))
            if work.setting.finite:
                _term(work, Q_SCALE, -side * ratio / _DISTORTION_UNIT)
            if limits.max_chief_sine < inf:
                _bound(work, Q_CHIEF_SINE + k, sine, -side * limits.max_chief_sine, float(side))
    width, height = beam_sides(work)
    _bound(work, Q_BEAM, width * height, limits.min_beam, 1.0)
    if limits.min_light:
        width, height = cone_sides(work)
        _bound(work, Q_LIGHT, width * height, limits.min_light, 1.0)


@inner
def measure_constraints(work: Record, lens: Record) -> float:
    """List every constraint of the traced lens; return the sum of squares of the broken ones."""
    limits, sampling, last, per_unit = work.limits, work.sampling, lens.last, 1.0 / work.limits.unit
    work.constraints, work.price, track = 0, 0.0, work.setting.plates_length
    for s in range(1, last + 1):
        highest, lane = 0.0, 0
        for i in range(sampling.rims):
            if abs(work.path[0, s].y[i]) > highest:
                highest, lane = abs(work.path[0, s].y[i]), i
        work.height[s], work.highest_lane[s] = highest, lane
        track += lens.thickness[s]

    for s in range(1, last + 1):
        if lens.glass[s] != AIR:
            _element(work, lens, s)
            continue
        b, rim, least = s + 1, s, limits.min_working_distance
        if s < last:
            # The stop's opening must clear the glass on either side of it.
            at_stop = is_free_stop(lens, s) or is_free_stop(lens, b)
            rim, least = _narrower(work, s, b), limits.min_air * (0.25 if at_stop else 1.0)
        _gap(work, lens, s, b, (rim, rim), least, least)
        if s > 1 and is_free_stop(lens, s):
            rim = _narrower(work, s - 1, b)
            _gap(work, lens, s - 1, b, (rim, rim), limits.min_air, limits.min_air)

    if sampling.chiefs:
        _field_limits(work)
    _bound(work, Q_TRACK, track, limits.max_track, -per_unit)
    if work.setting.distance_kind != GIVEN:
        _bound(work, Q_DISTANCE, lens.distance, limits.min_distance, per_unit)
    if limits.min_distance > 0.0 and lens.glass[1] != AIR:  # a concave face is nearest at its rim
        _bound(work, Q_DISTANCE, lens.distance, limits.min_distance, per_unit)
        _add_sag(work, 1, 1, 1.0, per_unit)
    if limits.max_length < inf:
        _bound(work, Q_TRACK, track + lens.distance, limits.max_length, -per_unit)
        _term(work, Q_DISTANCE, -per_unit)
    if limits.min_cone:
        cone = work.marginal / work.magnification / limits.min_cone
        _require(work, cone - 1.0)
        _term(work, Q_APERTURE, cone)
        _term(work, Q_OBJECT_HEIGHT, cone)
        _term(work, Q_SCALE, -cone)
    if lens.locks[last] & LOCKED_CURVATURE:
        for side in range(-1, 2, 2):
            _bound(work, Q_FOCAL_MISS, work.focal_miss, 0.0, side / _FOCAL_UNIT)
    if work.price > limits.max_price:
        _require(work, (1.0 - work.price / limits.max_price) / PRICE_UNIT)

    violation = 0.0
    for row in range(work.constraints):
        if not work.slack[row] >= 0.0:
            violation += work.slack[row] ** 2
    return violation
