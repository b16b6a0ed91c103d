"""A specification in the optimiser's terms: unit focal length, and a table of indices."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lenswright.arrays import Floats, Ints, Record, Records
from lenswright.designer import moves
from lenswright.designer.layout import MAX_GLASSES, MOVES, NEIGHBOURS, SEARCH
from lenswright.designer.limits import limits_in_force
from lenswright.designer.spec import Spec
from lenswright.errors import InfeasibleError, InputError
from lenswright.generator.glass_models import FOUR_LINES_NM
from lenswright.generator.structure import structures
from lenswright.glass.catalog import bundled
from lenswright.glass.glass import Glass
from lenswright.optimize.layout import GLASS_AXES, WORK
from lenswright.trace.layout import zeros

_MOVE_ODDS = {
    moves.RANKED_GLASS: 8,
    moves.ANY_GLASS: 1,
    moves.NEAR_GLASS: 1,
    moves.CEMENT: 0.7,
    moves.SPLIT: 1,
    moves.BEND: 0.6,
    moves.REVERSE: 1,
    moves.RELOCATE: 3,
    moves.MOVE_STOP: 1.3,
    moves.RESPACE: 0.5,
    moves.SHIFT_POWER: 0.5,
    moves.EXCHANGE_GLASS: 1,
    moves.INSERT: 3,
}


@dataclass(frozen=True)
class Problem:
    spec: Spec
    limits: dict[str, float]
    glasses: tuple[Glass | None, ...]  # the rows of `indices`; the first is air
    indices: Floats  # shaped (glass, wavelength)

    @classmethod
    def of(cls, spec: Spec) -> "Problem":
        limits = limits_in_force(spec)
        low, high = min(spec.wavelengths), max(spec.wavelengths)
        selected = bundled().select(spec.glasses, spec.exclude_glasses)
        # Grades of one glass have the same indices: keep the cheapest, then the plainest name.
        selected.sort(key=lambda glass: (glass.relative_cost or math.inf, len(glass.name)))
        distinct: dict[tuple[float, ...], Glass | None] = {(1.0,) * len(spec.wavelengths): None}
        spelled = {pattern.rpartition(":")[2].strip().upper() for pattern in spec.glasses}
        for glass in selected:
            if glass.name.upper() in spelled or _suits(glass, spec.wavelengths):
                distinct.setdefault(tuple(glass.index(spec.wavelengths)), glass)
        if len(distinct) == 1:
            raise InfeasibleError(
                f"None of the glasses transmits from {low:g} to {high:g} nm. Narrow the "
                "wavelengths, or allow more glass."
            )
        if len(distinct) == 2 and max(spec.sequence or [1]) > 1:
            raise InfeasibleError(
                "sequence has a cemented group, but glasses allows only one glass."
            )
        if len(distinct) > MAX_GLASSES - 8:
            raise InputError(f"glasses selects more than {MAX_GLASSES - 8} glasses. Choose fewer.")
        return cls(spec, limits, tuple(distinct.values()), np.array(list(distinct)))

    @cached_property
    def visible_indices(self) -> Floats:
        """At d, C, F and g, or as near as a glass's data reach: what glasses are compared by."""
        return np.array(
            [
                glass.index(np.clip(FOUR_LINES_NM, *glass.range_nm)) if glass else np.ones(4)
                for glass in self.glasses
            ]
        )

    def workspace(self) -> tuple[Record, Record]:
        """A WORK and a SEARCH record for one thread."""
        work, search = zeros(1, WORK)[0], zeros(1, SEARCH)[0]

        _, _, axes = np.linalg.svd(self.indices[1:] - 1, full_matrices=False)
        axes = axes[:GLASS_AXES]
        work.axes = len(axes)
        work.glass_axes[: len(axes), : axes.shape[1]] = axes
        coordinates = self.indices @ axes.T
        search.glass_coordinates[: len(axes), : len(coordinates)] = coordinates.T
        search.glasses = len(coordinates) - 1
        search.neighbours[1 : len(coordinates)] = 1 + _nearest(coordinates[1:, :2])

        sequence = self.spec.sequence or ()
        search.fewest, search.most = self.spec.element_range
        search.groups = len(sequence)
        search.sequence[: len(sequence)] = sequence
        odds = np.zeros(MOVES)
        for move in moves.KEEP_SEQUENCE if sequence else _MOVE_ODDS:
            odds[move] = _MOVE_ODDS[move]
        odds[moves.MOVE_STOP] *= bool(self.spec.field_deg)
        search.move_odds = odds.cumsum() / odds.sum()
        return work, search

    def structures(self, lenses: Records) -> Floats:
        """Of CANDIDATE records."""
        slots = slice(1, lenses["last"].max() + 1)
        used = np.arange(1, slots.stop) <= lenses["last"][:, None]
        shapes: Floats = structures(
            lenses["curvature"][:, slots] * used,
            lenses["thickness"][:, slots] * used,
            self.indices[lenses["glass"][:, slots] * used, 0],
        )
        return shapes


def _suits(glass: Glass, wavelengths_nm: tuple[float, ...]) -> bool:
    """Whether its formula covers the band and 10 mm pass half the light, as far as its maker says.

    Many formulas start at the h line, which 2% of room stretches to 400 nm.
    """
    low, high = glass.range_nm
    if not 0.98 * low <= min(wavelengths_nm) <= max(wavelengths_nm) <= 1.02 * high:
        return False
    shares = map(glass.internal_transmittance, wavelengths_nm)
    return all(share is None or share >= 0.5 for share in shares)


def _nearest(points: Floats) -> Ints:
    """Each point's nearest others, in units of the spread along each axis."""
    scaled = points / (points.std(axis=0) + 1e-12)
    distance = sum(np.subtract.outer(axis, axis) ** 2 for axis in scaled.T)
    order = np.argsort(distance)  # each point comes first in its own row
    nearest: Ints = order[:, np.resize(np.arange(len(points))[len(points) > 1 :], NEIGHBOURS)]
    return nearest
