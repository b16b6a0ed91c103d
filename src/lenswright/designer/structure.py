"""The structure of a lens, and the distance between two (Côté et al. 2022, section 3.3).

A structure is the slope of the paraxial marginal ray at 51 even steps from the first surface to
the image, smoothed by a Gaussian of 1/16 of that length. The ray enters at a height of one focal
length, so it always leaves at a slope of −1.
"""

from functools import cache

import numpy as np

from lenswright.arrays import Floats

POINTS = 51
_SIGMA = 1 / 16


def structures(curvature: Floats, thickness: Floats, index: Floats) -> Floats:
    """Structures of lenses of unit focal length. The arguments are shaped (lens, surface).

    `index` is that after each surface. Surfaces of no thickness in air may pad a lens.
    """
    slopes = np.empty_like(curvature)
    y, nu, before = np.ones(len(curvature)), np.zeros(len(curvature)), np.ones(len(curvature))
    for s in range(curvature.shape[1]):
        nu = nu - y * curvature[:, s] * (index[:, s] - before)
        slopes[:, s], before = nu / index[:, s], index[:, s]
        y = y + slopes[:, s] * thickness[:, s]
    share = thickness / thickness.sum(axis=1, keepdims=True)
    begins = share.cumsum(axis=1) - share
    travelled = np.clip(np.linspace(0, 1, POINTS) - begins[..., None], 0, share[..., None].clip(0))
    heights: Floats = (slopes[:, None, :] @ travelled)[:, 0]
    return np.diff(heights) @ _smoothing()


def structural_distance(a: Floats, b: Floats) -> Floats:
    """The RMS difference of slope."""
    distance: Floats = np.sqrt(((a - b) ** 2).mean(axis=-1))
    return distance


@cache
def _smoothing() -> Floats:
    """From the rise over each step to the smoothed slope at each point."""
    points = np.linspace(0, 1, POINTS)
    middles = (points[1:] + points[:-1]) / 2
    weights: Floats = np.exp(-0.5 * ((middles[:, None] - points) / _SIGMA) ** 2)
    weights *= (POINTS - 1) / weights.sum(axis=0)
    return weights
