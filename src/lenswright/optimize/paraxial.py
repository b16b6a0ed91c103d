"""The paraxial solves for focal length and focus, and their derivatives."""

from lenswright.arrays import Record
from lenswright.compiled import inline, inner
from lenswright.optimize.layout import FIRST_GLASS_KIND, Q_CURVATURE, Q_THICKNESS
from lenswright.trace.layout import CURVATURE, THICKNESS

# Rows of `work.paraxial`: height at a surface and n·u after it, for a ray that enters parallel at
# unit height and for one that crosses the first vertex at unit slope.
HEIGHT, SLOPE, OBLIQUE_HEIGHT, OBLIQUE_SLOPE = 0, 1, 2, 3


@inner
def solve_last_surface(work: Record, lens: Record) -> bool:
    """Set the last curvature and thickness. False if the beam crosses the axis on the way."""
    index, rays = work.index[0], work.paraxial
    y, nu, oblique_y, oblique_nu = 1.0, 0.0, 0.0, 1.0
    for s in range(1, lens.last + 1):
        if not y > 0.005:
            return False
        step = index[s] - index[s - 1]
        if s == lens.last:
            lens.curvature[s] = (nu + 1.0) / (y * step)
            lens.thickness[s] = y + lens.defocus
        nu -= y * lens.curvature[s] * step
        oblique_nu -= oblique_y * lens.curvature[s] * step
        rays[HEIGHT, s], rays[SLOPE, s] = y, nu
        rays[OBLIQUE_HEIGHT, s], rays[OBLIQUE_SLOPE, s] = oblique_y, oblique_nu
        reduced = lens.thickness[s] / index[s]
        y += nu * reduced
        oblique_y += oblique_nu * reduced
    return True


@inline
def entrance_pupil(work: Record, lens: Record) -> float:
    """Its distance after the first vertex."""
    return float(work.paraxial[OBLIQUE_HEIGHT, lens.stop] / work.paraxial[HEIGHT, lens.stop])


@inner
def differentiate_solves(work: Record, lens: Record) -> None:
    """Fill the slopes of the last curvature and thickness.

    A change at a surface adds some of each traced ray to the parallel one, and the Lagrange
    invariant says how much.
    """
    index, rays, last = work.index[0], work.paraxial, lens.last
    for p in range(work.variables):
        s, kind = work.surface[p], work.kind[p]
        y, nu = rays[HEIGHT, s], rays[SLOPE, s]
        oblique_y, oblique_nu = rays[OBLIQUE_HEIGHT, s], rays[OBLIQUE_SLOPE, s]
        lift = bend = late_bend = 0.0  # of the height, and of n·u at this surface and the next
        if kind == CURVATURE:
            bend = -y * (index[s] - index[s - 1])
        elif kind == THICKNESS and s < last:
            lift = nu / index[s]
        elif kind >= FIRST_GLASS_KIND:
            change = work.glass_axes[kind - FIRST_GLASS_KIND, 0]
            bend = -y * lens.curvature[s] * change
            lift = -nu * lens.thickness[s] / index[s] ** 2 * change
            late_bend = rays[HEIGHT, s + 1] * lens.curvature[s + 1] * change
        after = min(s + 1, last)
        parallel = lift * oblique_nu - bend * oblique_y - late_bend * rays[OBLIQUE_HEIGHT, after]
        oblique = bend * y - lift * nu + late_bend * rays[HEIGHT, after]
        turn = parallel * rays[SLOPE, last] + oblique * rays[OBLIQUE_SLOPE, last]
        focus = parallel * rays[HEIGHT, last] + oblique * rays[OBLIQUE_HEIGHT, last]
        work.quantity_slopes[Q_CURVATURE + last, p] = turn / (
            rays[HEIGHT, last] * (index[last] - index[last - 1])
        )
        work.quantity_slopes[Q_THICKNESS + last, p] = 1.0 if s == last else focus
