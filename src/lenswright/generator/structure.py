"""The structure of a lens, and the distance between two (Côté et al. 2022, section 3.3).

A structure is the slope of the paraxial marginal ray at 51 even steps from the first surface to
the image, smoothed by a Gaussian of 1/16 of that length. The ray enters at a height of one focal
length, so it always leaves at a slope of −1.
"""

from functools import cache

import numpy as np

from lenswright.arrays import Floats
from lenswright.generator.backend import Array, like, ramp, shifted
from lenswright.generator.batch import marginal_ray

POINTS = 51
_SIGMA = 1 / 16


def structures(curvature: Array, thickness: Array, index: Array) -> Array:
    """Structures of lenses of unit focal length. The arguments are shaped (lens, surface).

    `index` is that after each surface. Surfaces of no thickness in air may pad a lens.
    """
    return structures_of_slopes(marginal_ray(curvature, thickness, index)[1], thickness)


def structures_of_slopes(slope: Array, thickness: Array) -> Array:
    """The same from the marginal ray's slope after each surface."""
    share = thickness / thickness.sum(-1)[:, None]
    begins = share.cumsum(-1) - share
    beyond = ramp(like(slope, np.linspace(0, 1, POINTS)) - begins[..., None])
    heights = ((slope - shifted(slope, 0.0))[:, None] @ beyond)[:, 0]
    return heights @ like(slope, _slope_filter())


def structural_distance(a: Array, b: Array) -> Array:
    """The RMS difference of slope."""
    return (((a - b) ** 2).mean(-1) + 1e-18) ** 0.5  # the root has no derivative at 0


@cache
def _slope_filter() -> Floats:
    """From the height at each point to the smoothed slope at each point."""
    points = np.linspace(0, 1, POINTS)
    middles = (points[1:] + points[:-1]) / 2
    weights: Floats = np.exp(-0.5 * ((middles[:, None] - points) / _SIGMA) ** 2)
    weights *= (POINTS - 1) / weights.sum(axis=0)
    return np.diff(np.eye(POINTS)) @ weights
