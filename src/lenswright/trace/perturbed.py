"""Lenses as built: each surface with errors of its own, traced exactly and refocused."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from lenswright.arrays import Floats, Records
from lenswright.lens.prescription import Lens
from lenswright.trace.layout import HIT, zeros
from lenswright.trace.perturbed_kernels import REGRESSED, ROWS, measure_builds
from lenswright.trace.pupil import entrance


@dataclass(frozen=True)
class Builds:
    """How copies of a lens differ from it, shaped (build, surface), from object to image."""

    curvature: Floats
    thickness: Floats  # it moves every later surface
    index: Floats  # of the medium that follows; shaped (build, wavelength, surface)
    decenter: Floats  # of the vertex; shaped (build, surface, 2), for x and y
    tilt: Floats  # the slopes dx/dz and dy/dz of the surface's axis, about its vertex

    @classmethod
    def perfect(cls, lens: Lens, count: int = 1) -> Self:
        shape = (count, len(lens.surfaces) + 2)
        index = np.zeros((count, len(lens.wavelengths), shape[1]))
        return cls(np.zeros(shape), np.zeros(shape), index, *np.zeros((2, *shape, 2)))


@dataclass(frozen=True)
class Bench:
    """The light that every build of a lens is tested with, and how it is refocused."""

    lens: Lens
    rims: Floats  # the height beyond which each surface stops a ray
    focusing: Records  # one FOCUSING
    points: Records  # a FIELD for each field point
    starts: Records  # HIT, shaped (field, wavelength, bundle)
    aims: Records  # HIT, shaped (field, bundle, AIMING)
    area: Floats  # each ray's share of the pupil
    spectrum: Floats  # the wavelengths in mm, then their weights

    def measure(self, builds: Builds, focus: Floats) -> tuple[Floats, Floats]:
        """The best focus from these guesses, and the mean squares there: (build, 2, field).

        They are the wavefront's in waves², then the spot's in mm², and NaN if the build fails.
        """
        nominal, indices = self._nominal()
        surfaces = nominal.copy()
        surfaces["thickness"] = 0.0
        frames = _frames(builds.tilt)
        best = np.array(focus, np.float64)
        squares = np.full((len(best), 2, len(self.points)), np.nan)
        measure_builds(
            surfaces,
            self.rims,
            nominal["curvature"] + builds.curvature,
            _moves(frames, builds.decenter, nominal["thickness"] + builds.thickness),
            indices + builds.index,
            frames[:, self.focusing["gap"][0], 2].copy(),
            self.focusing,
            self.points,
            self.spectrum,
            self.area,
            self.starts,
            self.aims.copy(),
            np.asarray(zeros(self.starts.shape, HIT)),
            np.asarray(zeros(2, HIT)),
            np.empty((ROWS, len(self.area))),
            np.empty((REGRESSED, REGRESSED)),
            np.empty(squares.shape[1:]),
            best,
            squares,
        )
        return best, np.maximum(squares, 0.0)

    def paraxial_focus(self, builds: Builds) -> Floats:
        """The change of the gap that joins the paraxial rays from the object and from the image.

        A fast lens that is far out of focus may pass no real ray to start the search from.
        """
        nominal, indices = self._nominal()
        gap, afocal = self.focusing["gap"][0], self.focusing["afocal"][0]
        if self.focusing["by_curvature"][0]:
            return np.zeros(len(builds.curvature))
        thickness = (nominal["thickness"] + builds.thickness).T
        index = (indices[0] + builds.index[:, 0]).T
        curvature = (nominal["curvature"] + 2 * nominal["asphere"][:, 1] + builds.curvature).T
        power = curvature[1:] * np.diff(index, axis=0)  # item s is of surface s + 1
        reduced = thickness / index
        marginal = entrance(self.lens).paraxial.marginal
        height, slope = marginal.heights[0], index[0] * marginal.slopes[0]
        for s in range(gap):
            slope = slope - height * power[s]
            height = height + slope * reduced[s + 1]
        back_height, back_slope = (1.0, 0.0) if afocal else (0.0, 1.0)
        for s in range(len(power) - 1, gap, -1):
            back_height = back_height - back_slope * reduced[s]
            back_slope = back_slope + back_height * power[s - 1]
        with np.errstate(divide="ignore", invalid="ignore"):
            change = index[gap] * (np.divide(back_height, back_slope) - height / slope)
        return np.where(np.isfinite(change), change, 0.0)

    def _nominal(self) -> tuple[Records, Floats]:
        train = entrance(self.lens).train(tuple(one.nm for one in self.lens.wavelengths))
        return train.surfaces, train.indices


def _frames(tilt: Floats) -> Floats:
    """The least rotations that turn z to these slopes. Their columns are the turned axes."""
    z = 1 / np.sqrt(1 + (tilt**2).sum(axis=-1))
    x, y, k = z * tilt[..., 0], z * tilt[..., 1], 1 / (1 + z)
    items = [1 - k * x * x, -k * x * y, x, -k * x * y, 1 - k * y * y, y, -x, -y, z]
    return np.stack(items, axis=-1).reshape(*z.shape, 3, 3)


def _moves(frames: Floats, decenter: Floats, thickness: Floats) -> Floats:
    moves = np.zeros((*thickness.shape, 3, 4))
    moves[:, 1:, :, :3] = frames[:, :-1]
    moves[:, 1:, :2, 3] = decenter[:, :-1] - decenter[:, 1:]
    moves[:, 1:, 2, 3] = -thickness[:, :-1]
    return frames.swapaxes(-1, -2) @ moves
