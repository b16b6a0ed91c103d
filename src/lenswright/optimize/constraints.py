"""A specification's limits as inequalities, each with its slope by a few quantities."""

from math import sqrt

from lenswright.arrays import Record
from lenswright.compiled import inline, inner
from lenswright.optimize.layout import (
    AIR,
    BOTTOM,
    Q_BEAM,
    Q_CHIEF,
    Q_CURVATURE,
    Q_HEIGHT,
    Q_THICKNESS,
    SIDE,
    TOP,
)

# What counts as much as one `unit` of length, in distortion, beam area and steepness.
_DISTORTION_UNIT, _BEAM_UNIT, _STEEPNESS_UNIT = 0.1, 1.0, 1.0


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


@inline
def _sag(c: float, h: float) -> tuple[float, float, float]:
    """The sag and its slopes by c and h. Just short of a hemisphere it goes on as a parabola."""
    if abs(c * h) > 0.99:
        scale = 1.0 / (1.0 + sqrt(1.0 - 0.99**2))
        return scale * c * h * h, scale * h * h, 2.0 * scale * c * h
    root = sqrt(1.0 - (c * h) ** 2)
    per_curvature = h * h / (1.0 + root)
    return c * per_curvature, per_curvature / root, c * h / root


@inner
def _centre(work: Record, lens: Record, a: int, b: int, limit: float, scale: float) -> None:
    """From vertex a to vertex b: at least `limit`, or at most if `scale` is negative."""
    _require(work, -limit * scale)
    for s in range(a, b):
        work.slack[work.constraints - 1] += lens.thickness[s] * scale
        _term(work, Q_THICKNESS + s, scale)


@inner
def _gap(work: Record, lens: Record, a: int, b: int, rim: int, centre: float, edge: float) -> None:
    """Least distances between surfaces a and b, on the axis and at the height of surface `rim`."""
    scale = 1.0 / work.limits.unit
    _centre(work, lens, a, b, centre, scale)
    front, front_by_c, front_by_h = _sag(lens.curvature[a], work.height[rim])
    back, back_by_c, back_by_h = _sag(work.surfaces[b].curvature, work.height[rim])
    _centre(work, lens, a, b, edge + front - back, scale)
    _term(work, Q_CURVATURE + a, -front_by_c * scale)
    _term(work, Q_CURVATURE + b, back_by_c * scale)
    _term(work, Q_HEIGHT + rim, (back_by_h - front_by_h) * scale)


@inline
def _narrower(work: Record, a: int, b: int) -> int:
    return a if work.height[a] < work.height[b] else b


@inner
def _element(work: Record, lens: Record, s: int) -> None:
    limits = work.limits
    rim = 2 * s + 1 - _narrower(work, s, s + 1)  # an element is as wide as its wider face
    _gap(work, lens, s, s + 1, rim, limits.min_center, limits.min_edge)
    _centre(work, lens, s, s + 1, limits.max_center, -1.0 / limits.unit)
    steeper = s if abs(lens.curvature[s]) > abs(lens.curvature[s + 1]) else s + 1
    c, h = lens.curvature[steeper], work.height[rim]
    _require(work, (limits.max_steepness - abs(c) * h) / _STEEPNESS_UNIT)
    _term(work, Q_CURVATURE + steeper, (-h if c > 0 else h) / _STEEPNESS_UNIT)
    _term(work, Q_HEIGHT + rim, -abs(c) / _STEEPNESS_UNIT)


@inline
def beam_sides(work: Record) -> tuple[float, float]:
    """Width and height of the full field's beam in the entrance pupil, over the axial beam's."""
    rays, radius = work.bundles[0], work.limits.pupil_radius * work.aperture
    return rays.u[SIDE] / radius, (rays.v[TOP] - rays.v[BOTTOM]) / (2.0 * radius * rays.cos[TOP])


@inner
def measure_constraints(work: Record, lens: Record) -> float:
    """List every constraint of the traced lens; return the sum of squares of the broken ones."""
    limits, sampling, last = work.limits, work.sampling, lens.last
    work.constraints = 0
    for s in range(1, last + 1):
        highest, lane = 0.0, 0
        for i in range(sampling.rims):
            if abs(work.path[0, s].y[i]) > highest:
                highest, lane = abs(work.path[0, s].y[i]), i
        work.height[s], work.highest_lane[s] = highest, lane

    for s in range(1, last + 1):
        if lens.glass[s] != AIR:
            _element(work, lens, s)
            continue
        b, rim, least = s + 1, s, limits.min_working_distance
        if s < last:
            # The stop's opening must clear the glass on either side of it.
            at_stop = is_free_stop(lens, s) or is_free_stop(lens, b)
            rim, least = _narrower(work, s, b), limits.min_air * (0.25 if at_stop else 1.0)
        _gap(work, lens, s, b, rim, least, least)
        if s > 1 and is_free_stop(lens, s):
            rim = _narrower(work, s - 1, b)
            _gap(work, lens, s - 1, b, rim, limits.min_air, limits.min_air)

    for k in range(sampling.chiefs):
        lane = sampling.rims + k
        per_ideal = work.bundles[0].cos[lane] / work.bundles[0].sin[lane]
        distortion = work.path[0, last + 1].y[lane] * per_ideal - 1.0
        for side in range(-1, 2, 2):
            _require(work, (limits.max_distortion + side * distortion) / _DISTORTION_UNIT)
            _term(work, Q_CHIEF + k, side * per_ideal / _DISTORTION_UNIT)
    if sampling.chiefs:
        width, height = beam_sides(work)
        _require(work, (width * height - limits.min_beam) / _BEAM_UNIT)
        _term(work, Q_BEAM, 1.0 / _BEAM_UNIT)

    track = 0.0
    for s in range(1, last + 1):
        track += lens.thickness[s]
    _require(work, (limits.max_track - track) / limits.unit)
    _term(work, Q_THICKNESS, -1.0 / limits.unit)  # the object's slot stands for the whole track

    violation = 0.0
    for row in range(work.constraints):
        if not work.slack[row] >= 0.0:
            violation += work.slack[row] ** 2
    return violation
