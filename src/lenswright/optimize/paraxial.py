"""The paraxial solves for focal length, magnification and focus, and their derivatives."""

from math import sqrt

from lenswright.arrays import Floats, Record
from lenswright.compiled import inline, inner
from lenswright.optimize.layout import (
    FIRST_GLASS_KIND,
    GIVEN,
    IMAGE_NA,
    LOCKED_CURVATURE,
    LOCKED_THICKNESS,
    ON_IMAGE,
    PUPIL,
    Q_APERTURE,
    Q_CURVATURE,
    Q_DISTANCE,
    Q_FOCAL_MISS,
    Q_OBJECT_HEIGHT,
    Q_SCALE,
    Q_THICKNESS,
    SOLVED,
)
from lenswright.trace.layout import CURVATURE, THICKNESS

# Rows of `work.paraxial`: height at a surface and n·u after it, for a ray that enters parallel at
# unit height and for one that crosses the first vertex at unit slope. The ray from the axial
# object point is the first plus the vergence times the second.
HEIGHT, SLOPE, OBLIQUE_HEIGHT, OBLIQUE_SLOPE = 0, 1, 2, 3


@inline
def vergence(lens: Record) -> float:
    return float(1.0 / lens.distance if lens.distance else 0.0)


@inner
def solve_first_order(work: Record, lens: Record) -> bool:
    """Set what is solved in the lens, and its beams. False if the beam crosses the axis in it."""
    setting, index, rays, last = work.setting, work.index[0], work.paraxial, lens.last
    if setting.distance_kind == GIVEN or not lens.distance:
        lens.distance = setting.distance
    # The ray that the last curvature bends, and the slope that it must leave with.
    mix = vergence(lens) if setting.solves_magnification else 0.0
    goal = mix / setting.magnification if setting.solves_magnification else -1.0
    y, nu, oblique_y, oblique_nu = 1.0, 0.0, 0.0, 1.0
    for s in range(1, last + 1):
        step = index[s] - index[s - 1]
        if s == last and not lens.locks[s] & LOCKED_CURVATURE:
            lens.curvature[s] = (nu + mix * oblique_nu - goal) / ((y + mix * oblique_y) * step)
        nu -= y * lens.curvature[s] * step
        oblique_nu -= oblique_y * lens.curvature[s] * step
        rays[HEIGHT, s], rays[SLOPE, s] = y, nu
        rays[OBLIQUE_HEIGHT, s], rays[OBLIQUE_SLOPE, s] = oblique_y, oblique_nu
        reduced = lens.thickness[s] / index[s]
        y += nu * reduced
        oblique_y += oblique_nu * reduced
    work.focal_miss = (nu + mix * oblique_nu) / goal - 1.0
    if setting.distance_kind == SOLVED:
        lens.distance = (1.0 / setting.magnification - oblique_nu) / nu

    near = vergence(lens)
    leaving = nu + near * oblique_nu
    if not (leaving < 0.0 and 0.0 <= near < 1e3):
        return False
    for s in range(1, last + 1):
        y = rays[HEIGHT, s] + near * rays[OBLIQUE_HEIGHT, s]
        if not y > 0.005:
            return False
    if not lens.locks[last] & LOCKED_THICKNESS:
        lens.thickness[last] = (-y / leaving - setting.plates_air) * index[last] + lens.defocus
    work.magnification = -near / leaving
    return _size_beams(work, lens)


@inline
def _size_beams(work: Record, lens: Record) -> bool:
    setting, size = work.setting, work.aperture * (1.0 + lens.extra_aperture)
    work.marginal = size * setting.aperture
    if not setting.finite:
        return True
    if setting.aperture_kind == PUPIL:
        work.marginal /= lens.distance + entrance_pupil(work, lens)
    else:
        sine = work.marginal * (work.magnification if setting.aperture_kind == IMAGE_NA else 1.0)
        work.marginal = sine / sqrt(1.0 - sine * sine)
    work.object_height = setting.field
    if setting.field_kind == ON_IMAGE:
        work.object_height /= work.magnification
    return bool(work.marginal > 0.0 and work.object_height >= 0.0)


@inline
def entrance_pupil(work: Record, lens: Record) -> float:
    """Its distance after the first vertex."""
    return float(work.paraxial[OBLIQUE_HEIGHT, lens.stop] / work.paraxial[HEIGHT, lens.stop])


@inline
def _disturb(work: Record, lens: Record, p: int, row: int) -> tuple[float, float]:
    """How much of the parallel and of the oblique ray variable p adds to the ray in `row`.

    The Lagrange invariant says how much, from the change of its height and slope.
    """
    index, rays, s, kind = work.index[0], work.paraxial, work.surface[p], work.kind[p]
    lift = bend = late_bend = 0.0  # of the height, and of n·u at this surface and the next
    if kind == CURVATURE:
        bend = -rays[row, s] * (index[s] - index[s - 1])
    elif kind == THICKNESS and 0 < s < lens.last:
        lift = rays[row + 1, s] / index[s]
    elif kind >= FIRST_GLASS_KIND:
        change = work.setting.glass_axes[kind - FIRST_GLASS_KIND, 0]
        bend = -rays[row, s] * lens.curvature[s] * change
        lift = -rays[row + 1, s] * lens.thickness[s] / index[s] ** 2 * change
        late_bend = rays[row, s + 1] * lens.curvature[s + 1] * change
    after = min(s + 1, lens.last)
    parallel = lift * rays[OBLIQUE_SLOPE, s] - bend * rays[OBLIQUE_HEIGHT, s]
    oblique = bend * rays[HEIGHT, s] - lift * rays[SLOPE, s]
    return (
        parallel - late_bend * rays[OBLIQUE_HEIGHT, after],
        oblique + late_bend * rays[HEIGHT, after],
    )


@inline
def _mixed(rays: Floats, row: int, s: int, shares: tuple[float, float]) -> float:
    return float(shares[0] * rays[row, s] + shares[1] * rays[row + OBLIQUE_HEIGHT, s])


@inner
def differentiate_solves(work: Record, lens: Record) -> None:
    """Fill the slopes of all that `solve_first_order` sets."""
    setting, rays, last, slopes = work.setting, work.paraxial, lens.last, work.quantity_slopes
    near, index = vergence(lens), work.index[0]
    mix = near if setting.solves_magnification else 0.0
    goal = mix / setting.magnification if setting.solves_magnification else -1.0
    step = index[last] - index[last - 1]
    leaving = _mixed(rays, SLOPE, last, (1.0, near))
    focus = -_mixed(rays, HEIGHT, last, (1.0, near)) / leaving
    for p in range(work.variables):
        s, is_gap = work.surface[p], work.kind[p] == THICKNESS
        parallel = _disturb(work, lens, p, HEIGHT)
        oblique = _disturb(work, lens, p, OBLIQUE_HEIGHT) if setting.finite else (0.0, 0.0)
        turn, oblique_turn = _mixed(rays, SLOPE, last, parallel), _mixed(rays, SLOPE, last, oblique)
        moved = 1.0 if is_gap and s == 0 else 0.0
        miss = turn + mix * oblique_turn
        miss -= moved * mix * (mix * rays[OBLIQUE_SLOPE, last] - goal * (1.0 + work.focal_miss))
        slopes[Q_FOCAL_MISS, p] = miss / goal
        if not lens.locks[last] & LOCKED_CURVATURE:
            power = miss / _mixed(rays, HEIGHT, last, (1.0, mix))
            slopes[Q_CURVATURE + last, p] = power / step
            turn -= power * rays[HEIGHT, last]
            oblique_turn -= power * rays[OBLIQUE_HEIGHT, last]
        if setting.distance_kind == SOLVED:
            moved = -(lens.distance * turn + oblique_turn) / rays[SLOPE, last]
        nearer = -near * near * moved
        turn += near * oblique_turn + nearer * rays[OBLIQUE_SLOPE, last]
        if not lens.locks[last] & LOCKED_THICKNESS:
            rise = _mixed(rays, HEIGHT, last, parallel) + near * _mixed(rays, HEIGHT, last, oblique)
            rise += nearer * rays[OBLIQUE_HEIGHT, last]
            shift = -(rise + focus * turn) / leaving * index[last]
            slopes[Q_THICKNESS + last, p] = 1.0 if is_gap and s == last else shift
        if not setting.finite:
            continue

        pupil, further = entrance_pupil(work, lens), moved
        if s < lens.stop:
            further += oblique[0] + pupil * (oblique[1] - parallel[0] - pupil * parallel[1])
        reach, larger = further / (lens.distance + pupil), -near * moved - turn / leaving
        wider, higher = 0.0, -larger if setting.field_kind == ON_IMAGE else 0.0
        if setting.aperture_kind == PUPIL:
            wider = -reach
        elif setting.aperture_kind == IMAGE_NA:
            wider = larger * (1.0 + work.marginal**2)
        slopes[Q_DISTANCE, p], slopes[Q_APERTURE, p] = moved, wider
        slopes[Q_OBJECT_HEIGHT, p], slopes[Q_SCALE, p] = higher, higher + larger
