"""What the optimiser varies in a lens, and the lens that a step leads to."""

from lenswright.arrays import Record
from lenswright.compiled import inline, inner
from lenswright.optimize.constraints import is_free_stop
from lenswright.optimize.layout import (
    AIR,
    FIRST_GLASS_KIND,
    FREE,
    LOCKED_CURVATURE,
    LOCKED_GLASS,
    LOCKED_THICKNESS,
    MAX_VARIABLES,
    Q_CURVATURE,
    Q_DISPERSION,
    Q_INDEX,
    Q_OBJECT_HEIGHT,
    Q_THICKNESS,
    QUANTITIES,
    SLOTS,
)
from lenswright.simd import WIDTH, store
from lenswright.trace.layout import CONIC, CURVATURE, THICKNESS


@inline
def _vary(work: Record, kind: int, s: int, unit: float) -> None:
    p = work.variables
    work.kind[p], work.surface[p], work.term_unit[p] = kind, s, unit
    work.variables += 1


@inner
def choose_variables(work: Record, lens: Record, with_glass: bool) -> None:
    """Vary every free dimension of the traced lens and, if asked, then the axes of each glass."""
    setting = work.setting
    work.variables = 0
    if setting.distance_kind == FREE:
        _vary(work, THICKNESS, 0, 1.0)
    for s in range(1, lens.last + 1):
        if not (s == lens.last or is_free_stop(lens, s) or lens.locks[s] & LOCKED_CURVATURE):
            _vary(work, CURVATURE, s, 1.0)
        if not lens.locks[s] & LOCKED_THICKNESS:
            _vary(work, THICKNESS, s, 1.0)  # the last one is the defocus
        for term in range(work.surfaces[s].terms):
            if setting.originals[lens.origin[s]].varies[CONIC + term]:
                # In a unit that tilts the rim as much as one of curvature does.
                unit = work.height[s] ** (-2.0 * term) / (2 * term + 2) if term else 1.0
                _vary(work, CONIC + term, s, unit)
    work.shape_variables = work.variables
    for s in range(1, lens.last if with_glass else 0):
        fits = work.variables + setting.axes <= MAX_VARIABLES
        if fits and lens.glass[s] != AIR and not lens.locks[s] & LOCKED_GLASS:
            for axis in range(setting.axes):
                _vary(work, FIRST_GLASS_KIND + axis, s, 1.0)

    slopes = work.quantity_slopes
    for quantity in range(QUANTITIES):
        if quantity >= Q_OBJECT_HEIGHT or quantity % SLOTS <= lens.last:
            for p in range(0, work.variables, WIDTH):
                store(slopes[quantity], p, 0.0)
    for p in range(work.variables):
        s, kind = work.surface[p], work.kind[p]
        if kind <= THICKNESS:
            slopes[(Q_CURVATURE if kind == CURVATURE else Q_THICKNESS) + s, p] = 1.0
        elif kind >= FIRST_GLASS_KIND:
            change = setting.glass_axes[kind - FIRST_GLASS_KIND]
            slopes[Q_INDEX + s, p] = change[0]
            for w in range(work.sampling.wavelengths):
                slopes[Q_DISPERSION + s, p] += setting.colour_mode[w] * change[w]


@inline
def leverage(work: Record, lens: Record, p: int) -> float:
    """About how far a unit of a shape variable tilts its surface's rim."""
    s, kind = work.surface[p], work.kind[p]
    if kind == THICKNESS:
        return 1.0
    height = work.height[s]
    return float(0.5 * abs(lens.curvature[s] * height) ** 3 + 1e-4 if kind == CONIC else height)


@inner
def copy_lens(source: Record, target: Record) -> None:
    for s in range(source.last + 2):
        target.curvature[s], target.thickness[s] = source.curvature[s], source.thickness[s]
        target.glass[s], target.origin[s] = source.glass[s], source.origin[s]
        target.locks[s] = source.locks[s]
    target.last, target.stop = source.last, source.stop
    target.spot, target.cost, target.violation = source.spot, source.cost, source.violation
    inherit(source, target)


@inline
def inherit(source: Record, target: Record) -> None:
    """Copy what does not belong to a numbered surface."""
    for term in range(source.used_terms):
        target.terms[term] = source.terms[term]
    target.used_terms, target.extra_aperture = source.used_terms, source.extra_aperture
    target.distance, target.defocus = source.distance, source.defocus
    target.pupil_shift = source.pupil_shift


@inner
def take_step(work: Record, lens: Record, moved: Record) -> None:
    """Make `moved` the lens after `work.step`."""
    copy_lens(lens, moved)
    for p in range(work.shape_variables):
        s, kind, step = work.surface[p], work.kind[p], work.step[p]
        if kind == CURVATURE:
            moved.curvature[s] += step
        elif kind >= CONIC:
            first = work.setting.originals[lens.origin[s]].first_term
            moved.terms[first + kind - CONIC] += step * work.term_unit[p]
        elif s == 0:
            moved.distance += step
        elif s < lens.last:
            moved.thickness[s] += step
        else:
            moved.defocus += step
