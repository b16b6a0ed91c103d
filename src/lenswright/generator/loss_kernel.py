"""The optical loss of one lens and its gradient, for the CPU and, through `loss_cuda`, the GPU.

Lenses are spherical, in air, with the object at infinity. The arguments are tuples of arrays:

- `lenses`: curvature and thickness (lens, surface), the index after each surface (lens, surface,
  wavelength), the count of surfaces (lens), and the beam (lens, 3);
- `pattern`: the rays (4, ray), the field number of each, the fields' weights, and the options;
- `results`: the figures (lens, 5), each field's spot and centroid (lens, field, 2), and the
  heights of the rim rays (lens, surface, RIMS).

A lens that loses a ray is traced again with a smaller pupil and field until all pass. So no ray is
ever masked, and a lens that fails still has a gradient that leads out of failure.
"""

from math import cos, sin, sqrt
from typing import Any, TypeAlias

from lenswright.arrays import Floats
from lenswright.compiled import inline, inner, lean_kernel
from lenswright.simd import WIDTH, load, store, total
from lenswright.trace.surface import Vector, meet_sphere, refract, sphere_adjoint

Arrays: TypeAlias = tuple[Any, ...]

RADIUS, ANGLE, PUPIL = 0, 1, 2  # of the beam: pupil radius, half field in radians, pupil position
FIELD, PUPIL_X, PUPIL_Y, SHARE = 0, 1, 2, 3  # of a ray
REFOCUS, STEEPEST = 0, 1  # of the options: whether to, and the sine above which a ray is penalised
SPOT, STEEPNESS, IMAGE_HEIGHT, DEFOCUS, PASSED = 0, 1, 2, 3, 4  # of the figures
MARGINAL, UPPER, LOWER, CHIEF, RIMS = 0, 1, 2, 3, 4  # the first rays of every pattern

# The scratch array is a block of rows for each surface, a row holding one value of every ray. The
# launched rays come first; after the last surface come the adjoint, and then each field's sums.
ROWS, SUMS = 9, 5
_DIRECTION, _TRAVEL = 3, 6
_SHRINK, _ATTEMPTS = 0.8, 24


@inline
def _get(scratch: Floats, at: int, rays: int) -> Vector:
    return load(scratch, at), load(scratch, at + rays), load(scratch, at + 2 * rays)


@inline
def _put(scratch: Floats, at: int, rays: int, vector: Vector) -> None:
    store(scratch, at, vector[0])
    store(scratch, at + rays, vector[1])
    store(scratch, at + 2 * rays, vector[2])


@inline
def _index_ratio(index: Floats, k: int, s: int, wave: int) -> Any:
    return (index[k, s - 1, wave] if s else 1.0) / index[k, s, wave]


@inner
def _launch(beam: Floats, k: int, table: Floats, passed: float, scratch: Floats) -> None:
    """Start each ray at its point of the paraxial entrance pupil."""
    rays, radius = table.shape[1], passed * beam[k, RADIUS]
    field, sine, cosine = 0.0, 0.0, 1.0
    for i in range(rays):
        if table[FIELD, i] != field:
            field = table[FIELD, i]
            angle = passed * field * beam[k, ANGLE]
            sine, cosine = sin(angle), cos(angle)
        scratch[i], scratch[rays + i] = radius * table[PUPIL_X, i], radius * table[PUPIL_Y, i]
        scratch[2 * rays + i], scratch[3 * rays + i] = beam[k, PUPIL], 0.0
        scratch[4 * rays + i], scratch[5 * rays + i] = sine, cosine


@inner
def _propagate(lenses: Arrays, k: int, wave: int, rays: int, scratch: Floats) -> None:
    curvature, thickness, index, count, _ = lenses
    for s in range(count[k]):
        c, mu = curvature[k, s], _index_ratio(index, k, s, wave)
        gap = thickness[k, s - 1] if s else 0.0
        for i in range(s * ROWS * rays, (s * ROWS + 1) * rays, WIDTH):
            x, y, z = _get(scratch, i, rays)
            heading = _get(scratch, i + _DIRECTION * rays, rays)
            distance, hit, normal, cos_in = meet_sphere(c, (x, y, z - gap), heading)
            outgoing, cos_out = refract(mu, heading, normal, cos_in)
            _put(scratch, i + ROWS * rays, rays, hit)
            _put(scratch, i + (ROWS + _DIRECTION) * rays, rays, outgoing)
            _put(scratch, i + (ROWS + _TRAVEL) * rays, rays, (distance, cos_in, cos_out))


@inline
def _land(scratch: Floats, at: int, rays: int, plane: float) -> tuple[Any, Any, Any, Any, Any]:
    """One ray's x and y in a plane after the last surface, their slopes, and its path there."""
    secant, depth = 1.0 / scratch[at + 5 * rays], plane - scratch[at + 2 * rays]
    lean_x, lean_y = scratch[at + 3 * rays] * secant, scratch[at + 4 * rays] * secant
    x, y = scratch[at] + depth * lean_x, scratch[at + rays] + depth * lean_y
    return x, y, lean_x, lean_y, depth * secant


@inline
def _steepness(cos_out: float, mu: float, passed: float, limit: float) -> tuple[float, float]:
    """How far the squared sine on the thinner side is past its limit, and its gain by sin² I′."""
    gain = 1.0 / (min(mu, 1.0) * passed) ** 2
    return max(gain * (1.0 - cos_out * cos_out) - limit * limit, 0.0), gain


@inner
def _watch_rims(
    lenses: Arrays, pattern: Arrays, results: Arrays, k: int, passed: float, scratch: Floats
) -> bool:
    """Record the rim rays' heights and steepness. False if one turns back or passes an equator."""
    curvature, thickness, index, count, _ = lenses
    figures, _, heights = results
    rays, penalty = pattern[0].shape[1], 0.0
    for s in range(count[k]):
        mu = _index_ratio(index, k, s, 0)
        for rim in range(RIMS):
            at = (s + 1) * ROWS * rays + rim
            if not (scratch[at + 5 * rays] > 0 and curvature[k, s] * scratch[at + 2 * rays] < 1):
                return False
            heights[k, s, rim] = scratch[at + rays] / passed
            penalty += _steepness(scratch[at + 8 * rays], mu, passed, pattern[3][STEEPEST])[0] ** 2
    chief = _land(scratch, count[k] * ROWS * rays + CHIEF, rays, thickness[k, count[k] - 1])
    figures[k, STEEPNESS], figures[k, IMAGE_HEIGHT] = penalty, chief[1] / passed
    return True


@inline
def _field_spot(scratch: Floats, at: int, defocus: float) -> tuple[float, float, float]:
    """From a field's sums: its RMS spot, half the slope of its square, and half its curvature."""
    y, lean = scratch[at], scratch[at + 1]
    cross, spread = scratch[at + 3] - y * lean, scratch[at + 4] - lean * lean
    square = scratch[at + 2] - y * y + defocus * (2.0 * cross + defocus * spread)
    return sqrt(max(square, 1e-30)), cross + defocus * spread, spread


@inner
def _best_focus(weights: Floats, scratch: Floats, sums: int) -> float:
    """The defocus with the least weighted mean spot, by reweighted least squares."""
    defocus = 0.0
    for _ in range(50):
        mean = slope = bend = 0.0
        for f in range(len(weights)):
            spot, rise, spread = _field_spot(scratch, sums + SUMS * f, defocus)
            mean += weights[f] * spot
            slope += weights[f] / spot * rise
            bend += weights[f] / spot * spread
        if not slope * slope > 1e-13 * bend * mean:
            break
        defocus -= slope / bend
    return defocus


@inner
def score_lens(lenses: Arrays, pattern: Arrays, results: Arrays, k: int, scratch: Floats) -> None:
    """Fill the results of lens `k`, which start as zeros. PASSED stays 0 if no beam passes."""
    _, thickness, index, count, beam = lenses
    table, field_of, weights, options = pattern
    figures, fields, _ = results
    rays, waves, passed = table.shape[1], index.shape[2], 1.0
    last, sums = count[k] * ROWS * rays, (count[k] + 2) * ROWS * rays
    for _attempt in range(_ATTEMPTS):
        for i in range(SUMS * len(weights)):
            scratch[sums + i] = 0.0
        _launch(beam, k, table, passed, scratch)
        whole = True
        for wave in range(waves):
            _propagate(lenses, k, wave, rays, scratch)
            whole = wave > 0 or _watch_rims(lenses, pattern, results, k, passed, scratch)
            for i in range(rays):
                x, y, lean_x, lean_y, _path = _land(
                    scratch, last + i, rays, thickness[k, count[k] - 1]
                )
                share, at = table[SHARE, i] / waves, sums + SUMS * field_of[i]
                scratch[at] += share * y
                scratch[at + 1] += share * lean_y
                scratch[at + 2] += share * (x * x + y * y)
                scratch[at + 3] += share * (x * lean_x + y * lean_y)
                scratch[at + 4] += share * (lean_x * lean_x + lean_y * lean_y)
                whole = whole and abs(y) < 1e9
            if not whole:
                break
        if whole:
            defocus = _best_focus(weights, scratch, sums) if options[REFOCUS] else 0.0
            for f in range(len(weights)):
                at = sums + SUMS * f
                fields[k, f, 0] = _field_spot(scratch, at, defocus)[0]
                fields[k, f, 1] = scratch[at] + defocus * scratch[at + 1]
                figures[k, SPOT] += weights[f] * fields[k, f, 0] / passed**3
            figures[k, DEFOCUS], figures[k, PASSED] = defocus, passed
            return
        passed *= _SHRINK
    figures[k, SPOT] = 1.0


@inner
def _seed_image(
    lenses: Arrays,
    pattern: Arrays,
    results: Arrays,
    k: int,
    by_spot: float,
    by_chief: float,
    scratch: Floats,
) -> None:
    """Start the adjoint of the traced rays at the last surface."""
    table, field_of, weights, _ = pattern
    figures, fields, _ = results
    rays, count = table.shape[1], lenses[3][k]
    last, plane = count * ROWS * rays, lenses[1][k, count - 1]
    for i in range(rays):
        f = field_of[i]
        defocus = 0.0 if i == CHIEF else figures[k, DEFOCUS]
        x, y, lean_x, lean_y, path = _land(scratch, last + i, rays, plane + defocus)
        gain = by_spot * weights[f] * table[SHARE, i] / fields[k, f, 0]
        by_x, by_y = gain * x, by_chief if i == CHIEF else gain * (y - fields[k, f, 1])
        by_z, at = -(by_x * lean_x + by_y * lean_y), last + ROWS * rays + i
        scratch[at], scratch[at + rays], scratch[at + 2 * rays] = by_x, by_y, by_z
        at += _DIRECTION * rays
        scratch[at], scratch[at + rays], scratch[at + 2 * rays] = (
            path * by_x,
            path * by_y,
            path * by_z,
        )


@inner
def pull_back_lens(
    lenses: Arrays,
    pattern: Arrays,
    results: Arrays,
    seeds: Arrays,
    slopes: Arrays,
    k: int,
    scratch: Floats,
) -> None:
    """Add to `slopes` the gradient by curvature, thickness, index and beam (only its PUPIL).

    `seeds` are the derivatives of the loss by the figures and by the heights. At best focus the
    spot does not change with the defocus, so that is held.
    """
    curvature, _, index, count, beam = lenses
    by_figures, by_heights = seeds
    by_curvature, by_thickness, by_index, by_beam = slopes
    rays, waves, passed = pattern[0].shape[1], index.shape[2], results[0][k, PASSED]
    if not passed:
        return
    adjoint, by_spot = (count[k] + 1) * ROWS * rays, by_figures[k, SPOT] / (waves * passed**3)
    _launch(beam, k, pattern[0], passed, scratch)
    for wave in range(waves):
        _propagate(lenses, k, wave, rays, scratch)
        by_chief = 0.0 if wave else by_figures[k, IMAGE_HEIGHT] / passed
        _seed_image(lenses, pattern, results, k, by_spot, by_chief, scratch)
        for s in range(count[k] - 1, -1, -1):
            c, mu, here = curvature[k, s], _index_ratio(index, k, s, wave), (s + 1) * ROWS * rays
            by_c = by_mu = by_z = 0.0 * load(scratch, 0)
            by_ratio = 0.0
            for rim in range(0 if wave else RIMS):
                at, to = here + rim, adjoint + rim
                cos_out = scratch[at + 8 * rays]
                excess, gain = _steepness(cos_out, mu, passed, pattern[3][STEEPEST])
                pull = -4.0 * by_figures[k, STEEPNESS] * excess * gain
                for axis in range(3 if pull else 0):  # cos I′ is the normal times the direction
                    point, heading = scratch[at + axis * rays], scratch[at + (3 + axis) * rays]
                    scratch[to + axis * rays] -= pull * cos_out * c * heading
                    scratch[to + (3 + axis) * rays] += pull * cos_out * ((axis == 2) - c * point)
                    by_curvature[k, s] -= pull * cos_out * point * heading
                by_ratio += pull * (1.0 - cos_out * cos_out) if mu < 1 else 0.0
                scratch[to + rays] += by_heights[k, s, rim] / passed
                # What was added along z is no slope of the thickness.
                by_thickness[k, s] -= pull * cos_out * c * scratch[at + 5 * rays]
            for i in range(0, rays, WIDTH):
                by_point = _get(scratch, adjoint + i, rays)
                by_start, by_heading, bend, ratio = sphere_adjoint(
                    c,
                    mu,
                    _get(scratch, here + (_DIRECTION - ROWS) * rays + i, rays),
                    _get(scratch, here + i, rays),
                    _get(scratch, here + _DIRECTION * rays + i, rays),
                    _get(scratch, here + _TRAVEL * rays + i, rays),
                    by_point,
                    _get(scratch, adjoint + _DIRECTION * rays + i, rays),
                )
                _put(scratch, adjoint + i, rays, by_start)
                _put(scratch, adjoint + _DIRECTION * rays + i, rays, by_heading)
                by_c, by_mu, by_z = by_c + bend, by_mu + ratio, by_z + by_point[2]
            by_ratio += total(by_mu)
            by_curvature[k, s] += total(by_c)
            by_thickness[k, s] -= total(by_z)
            by_index[k, s, wave] -= by_ratio / index[k, s, wave]
            if s:
                by_index[k, s - 1, wave] += by_ratio / index[k, s - 1, wave]
        for i in range(rays):
            by_beam[k, PUPIL] += scratch[adjoint + 2 * rays + i]


@lean_kernel
def score_lenses(
    lenses: Arrays, pattern: Arrays, results: Arrays, first: int, end: int, scratch: Floats
) -> None:
    for k in range(first, end):
        score_lens(lenses, pattern, results, k, scratch)


@lean_kernel
def pull_back_lenses(
    lenses: Arrays,
    pattern: Arrays,
    results: Arrays,
    seeds: Arrays,
    slopes: Arrays,
    first: int,
    end: int,
    scratch: Floats,
) -> None:
    for k in range(first, end):
        pull_back_lens(lenses, pattern, results, seeds, slopes, k, scratch)
