"""Gaussian quadrature on a line and on the unit disc."""

from functools import cache

import numpy as np

from lenswright.arrays import Floats


@cache
def gauss_nodes(count: int) -> tuple[Floats, Floats]:
    """Gauss–Legendre nodes on [−1, 1], and weights that sum to 1."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    return nodes, weights / 2


@cache
def gauss_rings(arms: tuple[int, ...], *, half: bool) -> tuple[Floats, Floats, Floats]:
    """x, y, and weights that sum to 1, of rings with so many points each, the innermost first.

    A ring's points run from +y through +x. The `half` with x > 0 serves for beams that are
    symmetric about the y axis.
    """
    nodes, weights = gauss_nodes(len(arms))
    turn = np.pi if half else 2 * np.pi
    angle = np.concatenate([(np.arange(count) + 0.5) * turn / count for count in arms])
    radius = np.repeat(np.sqrt((nodes + 1) / 2), arms)
    return radius * np.sin(angle), radius * np.cos(angle), np.repeat(weights / arms, arms)
