"""The error that manufacture is expected to add, as more residuals.

To first order, moving a surface changes a ray's optical path by the move times the momentum that
the surface gives the ray. So ten pilot rays of the nominal lens tell what every error does. Each
error's effect is split into the aberrations that refocusing leaves, and a residual is the RMS that
one of them adds at the error's standard deviation.

Here the lanes of a pack are copies of the lens, each with one variable nudged, so one pass gives
the derivatives by a whole pack of variables.
"""

import numpy as np

from lenswright.arrays import Floats, Record
from lenswright.compiled import inline, inner
from lenswright.optimize.constraints import is_free_stop
from lenswright.optimize.layout import (
    AIR,
    BOTTOM,
    MARGINAL,
    MODES,
    PACK,
    PILOTS,
    Q_CURVATURE,
    Q_DISPERSION,
    Q_DISTANCE,
    Q_HEIGHT,
    Q_INDEX,
    Q_LAUNCH_V,
    Q_OBJECT_HEIGHT,
    Q_SIDE_U,
    Q_THICKNESS,
    SIDE,
    TOP,
    VARIABLE_SLOTS,
)
from lenswright.simd import WIDTH, Pack, at_least, load, spread, store
from lenswright.trace.bundle import leave_object
from lenswright.trace.derivatives import is_asphere
from lenswright.trace.layout import CONIC
from lenswright.trace.surface import Vector, dot, meet_asphere, meet_sphere, refract

# The pilots: the axis and three zones of the axial beam, then the full field's chief ray, its
# upper and lower rays at the rim and halfway, and its ray at the side.
_AXIS, _INNER, _MIDDLE, _OUTER, _CHIEF, _TOP, _BOTTOM, _UPPER, _LOWER, _SIDE = range(PILOTS)
_SIGMA, _COLOUR = PILOTS, PILOTS + 1  # further items of an error's effects
_AXIAL, _LATERAL = 0, 1
_STEP = 1e-7
_UNMOVED = VARIABLE_SLOTS - PACK

_ZONES = (0.0, 0.2123405**0.5, 0.5905331**0.5, 0.9114120**0.5)  # Gauss's nodes for ρ² dρ²
# From a value at the three zones to the parabola in ρ² through them: its ρ² and ρ⁴ terms, and its
# value at the rim.
_PARABOLA = np.linalg.inv(np.vander(np.square(_ZONES[1:]), increasing=True))
_SECOND, _FOURTH, _AT_RIM = (tuple(row.tolist()) for row in (*_PARABOLA[1:], _PARABOLA.sum(axis=0)))

# The RMS that an aberration of unit size adds to the wavefront, and to the spot times the NA.
_RMS = {
    "spherical": (1 / (6 * 5**0.5), 2 / 3),
    "fifth-order spherical": (1 / (20 * 7**0.5), 40**0.5 / 20),
    "coma": (1 / (3 * 8**0.5), (2 / 3) ** 0.5),
    "fifth-order coma": (1 / (10 * 12**0.5), 0.4),
    "defocus": (12**-0.5, 2**0.5),
    "astigmatism": (6**-0.5, 2**0.5),
    "tilt": (0.5, 1.0),
}
# The modes of each kind of error, with their mean square over the image: two on the axis, one of
# colour, and three at the full field. A lateral error has an x and a y, and its coma is shared
# between the axis and the full field.
_AXIAL_MODES = [
    ("spherical", 1),
    ("fifth-order spherical", 1),
    ("defocus", 1),
    ("coma", 1 / 2),
    ("defocus", 1 / 7),
    ("astigmatism", 2 / 5),
]
_LATERAL_MODES = [
    ("coma", 1.2),
    ("fifth-order coma", 2),
    ("tilt", 2),
    ("coma", 0.8),
    ("defocus", 1 / 2),
    ("astigmatism", 1),
]
# By wavefront or spot, kind of error and mode.
_WEIGHTS = tuple(
    tuple(
        tuple(_RMS[name][measure] * share**0.5 for name, share in modes)
        for modes in (_AXIAL_MODES, _LATERAL_MODES)
    )
    for measure in (0, 1)
)


@inline
def measure_sensitivity(work: Record, lens: Record) -> None:
    """Append the residuals, for the lens just traced."""
    count = _find_modes(work, lens, _UNMOVED)
    work.rows = work.ray_rows + -(-count // (2 * PACK)) * 2 * PACK
    for row in range(work.rows - work.ray_rows):
        work.residual[work.ray_rows + row] = work.modes[row, 0] if row < count else 0.0


@inline
def differentiate_sensitivity(work: Record, lens: Record) -> None:
    """Append their derivatives to the Jacobian. The quantities' slopes must be known."""
    for first in range(0, work.variables, WIDTH):
        count = _find_modes(work, lens, first)
        for row in range(work.rows - work.ray_rows):
            change = (load(work.modes[row], 0) - work.residual[work.ray_rows + row]) * (1 / _STEP)
            store(work.modes[row], 0, change if row < count else spread(0.0))
        for lane in range(min(WIDTH, work.variables - first)):
            slopes = work.jacobian[first + lane]
            for row in range(work.rows - work.ray_rows):
                slopes[work.ray_rows + row] = work.modes[row, lane]


@inline
def _nudged(work: Record, value: float, quantity: int, first: int) -> Pack:
    return value + _STEP * load(work.quantity_slopes[quantity], first)


@inline
def _put(pilot: Floats, point: Vector, heading: Vector) -> None:
    for axis in range(3):
        store(pilot[axis], 0, point[axis])
        store(pilot[3 + axis], 0, heading[axis])


@inline
def _vector(pilot: Floats, first: int) -> Vector:
    return load(pilot[first], 0), load(pilot[first + 1], 0), load(pilot[first + 2], 0)


@inner
def _launch(work: Record, lens: Record, first: int, pilots: int) -> None:
    rays, lane = work.bundles[0], work.sampling.rims
    marginal = _nudged(work, rays.v[MARGINAL], Q_LAUNCH_V + MARGINAL, first)
    chief = _nudged(work, rays.v[lane], Q_LAUNCH_V + BOTTOM + 1, first)
    for pilot in range(pilots):
        u, y, sine, cosine = spread(0.0), spread(0.0), 0.0, 1.0
        if pilot < _CHIEF:
            v = _ZONES[pilot] * marginal
        else:
            rim = SIDE if pilot == _SIDE else TOP if pilot in (_TOP, _UPPER) else BOTTOM
            share = 0.0 if pilot == _CHIEF else 0.5 if pilot in (_UPPER, _LOWER) else 1.0
            v = chief + share * (_nudged(work, rays.v[rim], Q_LAUNCH_V + rim, first) - chief)
            if pilot == _SIDE:
                u = _nudged(work, rays.u[SIDE], Q_SIDE_U, first)
            sine, cosine = rays.sin[lane], rays.cos[lane]
            y = rays.y[lane] * _nudged(work, 1.0, Q_OBJECT_HEIGHT, first)
        if rays.finite:
            z = -_nudged(work, lens.distance, Q_DISTANCE, first)
            point, heading = leave_object(rays, u, v, y, z)
        else:
            point, heading = (u, v * cosine, -v * sine), (0.0 * u, spread(sine), spread(cosine))
        _put(work.pilots[pilot], point, heading)


@inner
def _nudge_asphere(work: Record, s: int, first: int) -> Pack:
    """Fill `asphere_packs`, and return the conic constant."""
    surface, conic = work.surfaces[s], work.modes[0]
    store(conic, 0, surface.conic)
    for power in range(surface.powers):
        store(work.asphere_packs[power], 0, surface.asphere[power])
    for p in range(first, min(first + WIDTH, work.shape_variables)):
        if work.surface[p] == s and work.kind[p] == CONIC:
            conic[p - first] += _STEP
        elif work.surface[p] == s and work.kind[p] > CONIC:
            step = _STEP * work.term_unit[p]
            work.asphere_packs[2 * (work.kind[p] - CONIC) + 1, p - first] += step
    return load(conic, 0)


@inline
def _open_error(work: Record, error: int, kind: int, sigma: Pack, colour: Pack) -> int:
    work.error_kind[error] = kind
    store(work.effects[error, _SIGMA], 0, sigma)
    store(work.effects[error, _COLOUR], 0, colour)
    return error + 1


@inline
def _add(effect: Floats, value: Pack) -> None:
    store(effect, 0, load(effect, 0) + value)


@inner
def _find_effects(work: Record, lens: Record, first: int, pilots: int) -> int:
    """Trace the pilots, and note how each error changes their paths. Returns how many there are."""
    sizes, effects, zero = work.setting.errors, work.effects, spread(0.0)
    n, gap, lever, height, dispersion = spread(1.0), zero, zero, zero, zero
    count = decenter = 0
    for s in range(1, lens.last + 1):
        surface, from_glass = work.surfaces[s], lens.glass[s - 1] != AIR
        thickness = _nudged(work, lens.thickness[s], Q_THICKNESS + s, first)
        if is_free_stop(lens, s):
            gap += thickness
            continue
        c = _nudged(work, surface.curvature, Q_CURVATURE + s, first)
        n_after = _nudged(work, work.index[0, s], Q_INDEX + s, first)
        wide, height = height, _nudged(work, work.height[s], Q_HEIGHT + s, first)
        before, dispersion = dispersion, _nudged(work, work.dispersion[s], Q_DISPERSION + s, first)
        if not from_glass:
            decenter, lever = count, zero
            count = _open_error(work, count, _LATERAL, spread(sizes.decenter), zero)
            count = _open_error(work, count, _LATERAL, spread(sizes.tilt), zero)
            for pilot in range(pilots):
                store(effects[decenter, pilot], 0, 0.0)
                store(effects[decenter + 1, pilot], 0, 0.0)
        # The next four slots, of which the last three may not be used.
        radius, wedge, index = count, count + 1, count + 2
        spacing = count + (3 if from_glass else 1)

        aspheric = is_asphere(surface)
        conic, mu = _nudge_asphere(work, s, first) if aspheric else zero, n / n_after
        for pilot in range(pilots):
            (x, y, z), heading = _vector(work.pilots[pilot], 0), _vector(work.pilots[pilot], 3)
            if aspheric:
                terms, powers = work.asphere_packs, surface.powers
                met = meet_asphere(c, conic, terms, powers, (x, y, z - gap), heading)
            else:
                met = meet_sphere(c, (x, y, z - gap), heading)
            distance, hit, normal, cos_in = met
            outgoing, cos_out = refract(mu, heading, normal, cos_in)
            _put(work.pilots[pilot], hit, outgoing)
            kick = n_after * cos_out - n * cos_in
            sideways, turning = kick * normal[1], kick * (hit[1] * normal[2] - hit[2] * normal[1])
            _add(effects[decenter, pilot], sideways)
            _add(effects[decenter + 1, pilot], turning - lever * sideways)
            store(effects[radius, pilot], 0, 0.5 * kick * dot(hit, hit))
            if from_glass:
                store(effects[wedge, pilot], 0, turning)
                store(effects[index, pilot], 0, distance)
            store(effects[spacing, pilot], 0, n_after * outgoing[2])

        # A tilted face is a prism, which spreads the colours.
        prism = (dispersion - before) * load(work.pilots[_OUTER, 1], 0) * (1 / _ZONES[_OUTER])
        _add(effects[decenter, _COLOUR], sizes.decenter * c * prism)
        _add(effects[decenter + 1, _COLOUR], sizes.tilt * (1.0 + c * lever) * prism)
        sigma = at_least(sizes.radius_share * abs(c), sizes.fringe_sag / (height * height))
        count = _open_error(work, count, _AXIAL, sigma, zero)
        if from_glass:
            sigma = -at_least(-sizes.wedge_length / at_least(wide, height), -sizes.wedge_angle)
            count = _open_error(work, count, _LATERAL, sigma, sigma * prism)
            bulge = load(effects[index, _OUTER], 0) - load(effects[index, _AXIS], 0)
            colour = sizes.abbe * before * bulge * (1 / _ZONES[_OUTER] ** 2)
            count = _open_error(work, count, _AXIAL, spread(sizes.index), colour)
        if s < lens.last:
            sigma = spread(sizes.air_gap if lens.glass[s] == AIR else sizes.thickness)
            count = _open_error(work, count, _AXIAL, sigma, zero)
        n, gap, lever = n_after, thickness, lever + thickness
    return count


@inline
def _heading(work: Record, pilot: int) -> tuple[Pack, Pack]:
    """What a shift of the image, and one of its focus, adds to a pilot's path."""
    return load(work.pilots[pilot, 4], 0), 1.0 - load(work.pilots[pilot, 5], 0)


@inner
def _find_modes(work: Record, lens: Record, first: int) -> int:
    """Fill `work.modes` for the variables from `first` on, and return how many rows it has."""
    has_field = work.sampling.chiefs > 0
    pilots = PILOTS if has_field else _CHIEF
    _launch(work, lens, first, pilots)
    errors = _find_effects(work, lens, first, pilots)

    shifts = _heading(work, _INNER), _heading(work, _MIDDLE), _heading(work, _OUTER)
    sine = -shifts[2][0] * (1 / _ZONES[_OUTER])
    depth = shifts[2][1] * (1 / _ZONES[_OUTER] ** 2)
    by_tilt = -sine / shifts[0][0], -sine / shifts[1][0], -sine / shifts[2][0]
    by_focus = depth / shifts[0][1], depth / shifts[1][1], depth / shifts[2][1]
    scale = spread(work.setting.wave_scale[0])
    if not work.sampling.wavefront:
        scale = 1.0 / (sine * work.index[0, lens.last])

    chief, chief_depth = _heading(work, _CHIEF)
    top, bottom = _heading(work, _TOP)[0] - chief, _heading(work, _BOTTOM)[0] - chief
    upper, lower = _heading(work, _UPPER)[0] - chief, _heading(work, _LOWER)[0] - chief
    per_top, per_bottom, per_upper, per_lower = 1.0 / top, 1.0 / bottom, 1.0 / upper, 1.0 / lower
    half, per_span, per_depth = 0.5 * (bottom - top), 1.0 / (top - bottom), 1.0 / depth
    skew, side = top + bottom - upper - lower, _heading(work, _SIDE)[0] - chief

    row = 0
    for error in range(errors):
        effect, kind = work.effects[error], work.error_kind[error]
        weights, basis = _WEIGHTS[1 - work.sampling.wavefront][kind], by_tilt if kind else by_focus
        axis, size = load(effect[_AXIS], 0), scale * load(effect[_SIGMA], 0)
        zones = (
            (load(effect[_INNER], 0) - axis) * basis[0],
            (load(effect[_MIDDLE], 0) - axis) * basis[1],
            (load(effect[_OUTER], 0) - axis) * basis[2],
        )
        fifth = dot(_FOURTH, zones)
        third = dot(_SECOND, zones) + (1.2 if kind else 1.5) * fifth  # as Zernike's terms balance
        store(work.modes[row], 0, weights[0] * size * third)
        store(work.modes[row + 1], 0, weights[1] * size * fifth)
        store(work.modes[row + 2], 0, weights[2] * scale * load(effect[_COLOUR], 0))
        if not has_field:
            row += 3
            continue
        # What is left at the full field once the axial beam's rim is in focus.
        focus = dot(_AT_RIM, zones) * (spread(0.0) if kind else per_depth)
        centre = load(effect[_CHIEF], 0) - focus * chief_depth
        at_top = (_left(work, effect, _TOP, focus) - centre) * per_top
        at_bottom = (_left(work, effect, _BOTTOM, focus) - centre) * per_bottom
        halfway = (_left(work, effect, _UPPER, focus) - centre) * per_upper
        halfway += (_left(work, effect, _LOWER, focus) - centre) * per_lower
        bend = (at_top - at_bottom) * per_span
        coma = (at_top + at_bottom - halfway - bend * skew) * half * (2 / 3)
        tangential = bend * half * half
        sagittal = _left(work, effect, _SIDE, focus) - centre - (at_top - bend * top) * side
        store(work.modes[row + 3], 0, weights[3] * size * coma)
        store(work.modes[row + 4], 0, 0.5 * weights[4] * size * (tangential + sagittal))
        store(work.modes[row + 5], 0, 0.5 * weights[5] * size * (tangential - sagittal))
        row += MODES
    return row


@inline
def _left(work: Record, effect: Floats, pilot: int, focus: Pack) -> Pack:
    return load(effect[pilot], 0) - focus * _heading(work, pilot)[1]
