"""Continuous stand-ins for catalog glass. Each is a few arrays, stored with a network's weights."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lenswright.arrays import Floats
from lenswright.generator.backend import Array, like, namespace
from lenswright.glass.catalog import bundled
from lenswright.glass.dispersion import LINES_NM
from lenswright.glass.glass import Glass, model_glass

FOUR_LINES_NM = tuple(LINES_NM[line] for line in "dCFg")
THREE_LINES_NM = FOUR_LINES_NM[:3]

_SAMPLE_GLASSES = ((1.5, 65, 0.0), (1.8, 25, 0.0), (1.45, 95, 0.05))
_BOUND_SIGMAS, _LEAST_ABBE_NUMBER = 2.1, 20
_PARTIAL_ANCHORS = ((60.41, 0.695), (36.37, 0.706))  # Vd and (nF − nd)/(nF − nC) of K7 and F2


def _catalog_indices(makers: list[str]) -> Floats:
    """Of each distinct glass on sale, at the four lines."""
    return np.unique([glass.index(FOUR_LINES_NM) for glass in bundled().select(makers)], axis=0)


def _principal_axes(points: Floats) -> Floats:
    """As rows one standard deviation long, the longest first, each with its last item positive."""
    _, lengths, axes = np.linalg.svd(points - points.mean(0), full_matrices=False)
    scaled: Floats = axes * (np.sign(axes[:, -1]) * lengths / len(points) ** 0.5)[:, None]
    return scaled


@dataclass(frozen=True)
class FourLineGlass:
    """The indices at d, C, F and g from four whitened principal components."""

    mean: Floats
    axes: Floats
    catalog: Floats  # the components of each real glass

    @classmethod
    def fitted(cls) -> Self:
        """To the Schott and Ohara glass on sale."""
        indices = _catalog_indices(["schott", "ohara"])
        mean, axes = indices.mean(0), _principal_axes(indices)
        return cls(mean, axes, (indices - mean) @ np.linalg.inv(axes))

    def indices(self, components: Array) -> Array:
        return components @ like(components, self.axes) + like(components, self.mean)

    def components(self, indices: Floats) -> Floats:
        found: Floats = (indices - self.mean) @ np.linalg.inv(self.axes)
        return found

    def distance_to_catalog(self, components: Array) -> Array:
        """From each row to the nearest real glass, in standard deviations."""
        catalog = like(components, self.catalog)
        farness = components @ (-2 * catalog.T)
        farness += (catalog * catalog).sum(-1)
        nearest = farness.argmin(-1)
        return (((components - catalog[nearest]) ** 2).sum(-1) + 1e-12) ** 0.5

    @property
    def dispersing(self) -> Floats:
        """The least change of components that adds 1 to ng − nC and leaves nd as it is."""
        wanted = np.array([self.axes[:, 3] - self.axes[:, 1], self.axes[:, 0]])
        return np.linalg.pinv(wanted)[:, 0]


@dataclass(frozen=True)
class BoundedGlass:
    """nd and Vd from two variables, within 2.1 standard deviations along each principal axis."""

    mean: Floats
    axes: Floats

    @classmethod
    def fitted(cls) -> Self:
        """To the Schott glass on sale."""
        d, c, f, _ = _catalog_indices(["schott"]).T
        points = np.column_stack([d, (d - 1) / (f - c)])
        spread = points.std(0)
        return cls(points.mean(0), _BOUND_SIGMAS * _principal_axes(points / spread) * spread)

    def indices(self, variables: Array) -> Array:
        """At d, C and F, on the line of normal partial dispersion."""
        xp = namespace(variables)
        both = xp.tanh(variables) @ like(variables, self.axes) + like(variables, self.mean)
        # One corner of the bounded area lies at an Abbe number that no glass has.
        nd, vd = both[..., 0], both[..., 1].clip(_LEAST_ABBE_NUMBER, None)
        (v1, p1), (v2, p2) = _PARTIAL_ANCHORS
        partial, spread = p1 + (vd - v1) * ((p2 - p1) / (v2 - v1)), (nd - 1) / vd
        return xp.stack([nd, nd - (1 - partial) * spread, nd + partial * spread], -1)

    def variables(self, indices: Floats) -> Floats:
        """The reverse, for a glass moved to just inside the bounds if it lies beyond."""
        d, c, f = np.moveaxis(indices[..., :3], -1, 0)
        both = np.stack([d, (d - 1) / (f - c)], -1)
        found: Floats = np.arctanh(
            ((both - self.mean) @ np.linalg.inv(self.axes)).clip(-0.98, 0.98)
        )
        return found


def as_glass(indices: Floats) -> Glass | None:
    """The model glass with the nd, Vd and ΔPgF of indices at d, C, F and perhaps g; or air."""
    d, c, f, *g = map(float, indices)
    if d == 1:
        return None
    normal = model_glass(d, (d - 1) / (f - c))
    return model_glass(d, normal.vd, (g[0] - f) / (f - c) - _partial(normal)) if g else normal


def model_indices(indices: Floats) -> Floats:
    """The four indices of each `as_glass`. They differ from those given by up to about 5e-5.

    A lens file's model glass has three numbers, and its indices are linear in n − 1.
    """
    samples = np.array([model_glass(*g).index(FOUR_LINES_NM) for g in _SAMPLE_GLASSES]) - 1
    kept = np.array([[1, 0, 0, 0], [0, -1, 1, 0], [0, 0, -1, 1]]).T
    found: Floats = 1 + (indices - 1) @ (kept @ np.linalg.solve(samples @ kept, samples))
    return found


def _partial(glass: Glass) -> float:
    _, c, f, g = glass.index(FOUR_LINES_NM)
    return float((g - f) / (f - c))
