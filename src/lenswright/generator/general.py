"""The general network: the objectives' transformer over every specification that `design` takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.files import PathLike
from lenswright.generator.backend import Array, Weights, like, namespace, ramp, shifted
from lenswright.generator.batch import LensBatch
from lenswright.generator.glass_models import FOUR_LINES_NM, FourLineGlass
from lenswright.generator.mapping import Proposer
from lenswright.generator.objective_loss import glass_penalty
from lenswright.generator.objectives import infer_outputs
from lenswright.generator.scoring import RayPattern, Traced, edge_thickness
from lenswright.generator.sequences import MAX_ELEMENTS, Sequence, Tokens
from lenswright.generator.stored import SHIPPED, Stored
from lenswright.generator.variables import decode

# Columns of a specification's limits, in focal lengths, radians and fractions.
PUPIL, FIELD, DISTANCE, TRACK, THINNEST, THICKEST, EDGE, AIR_GAP, DISTORTION, BEAM = range(10)
CONDITIONS = ("aperture", "field", "working distance", "track", "thinnest", "thickest", "band")
RAYS = RayPattern.rings([0, 0.5**0.5, 1], [1, 2, 1], [(1, 1, 1, 1), (2, 3, 3), (2, 3, 3)])
_FORM_CONDITIONS = 4  # the rest only shade a design, so any value of them is in the domain
_DOMAIN_MARGIN = 0.3
# A condition is scale × ln((value + offset) / typical).
_SCALES = np.array([3.0, 2.5, 3.0, 2.0, 0.5, 0.7, 0.5])
_OFFSETS = np.array([0.05, 0.08, 0.4, -0.35, 0.01, 0.01, 0.05])
_TYPICAL = np.array([0.45, 0.3, 1.0, 2.0, 0.05, 0.3, 1.0])
FORMS = ("converging", "waisted", "retrofocus")


def scaled_conditions(limits: Floats, wavelengths_nm: Iterable[float]) -> Floats:
    """Each is near 0 for a common lens, and a step of 1 changes the best form about as much."""
    band = np.ptp([(500 / nm) ** 2 for nm in wavelengths_nm])
    values = np.append(limits[: THICKEST + 1], band)
    values[TRACK] = values[TRACK].clip(0.55, 15.35)
    scaled: Floats = _SCALES * np.log((values + _OFFSETS) / _TYPICAL)
    return scaled


def _violet_share(conditions: Floats) -> Floats:
    """0 for a band no wider than C to F, and 1 for one as wide as C to g."""
    share: Floats = ((conditions[..., -1] + 0.3) / 0.15).clip(0, 1)
    return share


def outputs_for(weights: Weights, tokens: Tokens, conditions: Floats) -> Array:
    return infer_outputs(weights, tokens, conditions / 2)


def in_band(lenses: LensBatch, conditions: Array) -> LensBatch:
    """With the index at g moved to that at d, for lenses whose band is no wider than C to F."""
    width = like(lenses.index, _violet_share(conditions))[:, None, None]
    d, g = lenses.index[..., :1], lenses.index[..., 3:]
    index = namespace(d).concatenate([lenses.index[..., :3], d + width * (g - d)], -1)
    return type(lenses)(**vars(lenses) | {"index": index})


def limit_penalties(lenses: LensBatch, traced: Traced, limits: Array) -> dict[str, Array]:
    """For each lens, what its specification's limits add to the logarithm of its spot."""
    xp, radius = namespace(limits), traced.semi_diameters
    used, inner = (lenses.surfaces_before(lenses.count - last) for last in (0, 1))
    in_glass = lenses.index[..., 0] > 1
    centre, edge = lenses.thickness, edge_thickness(lenses, radius)
    pupil, field, distance, track, thinnest, thickest, least_edge, gap, distortion, _ = limits.T
    unit = (pupil / 2 + 0.3 * field).clip(None, 0.2)
    glass_faults = (
        ramp(thinnest[:, None] - centre)
        + ramp(centre - thickest[:, None])
        + ramp(least_edge[:, None] - edge)
    )
    air_faults = ramp(gap[:, None] - xp.minimum(centre, edge))
    rim = xp.maximum(radius, shifted(radius, 0.0) * (shifted(lenses.index[..., 0], 1.0) > 1))
    steep = ramp(abs(lenses.curvature) * rim - 0.9) + ramp(0.08 - lenses.height)
    clear = (xp.minimum(centre, edge) * (used & ~inner)).sum(-1)
    stretch = abs(traced.image_height / xp.tan(field.clip(1e-6, None)) - 1) * (field > 1e-6)
    return {
        "ray failure": 3 * xp.log1p(3 * (traced.steepness + (steep * used).sum(-1))),
        "thickness": 2
        * (glass_faults * in_glass + air_faults * (inner & ~in_glass)).sum(-1)
        / unit,
        "working distance": 8 * ramp(distance - clear) / (distance + 0.3),
        "track": 15 * ramp(centre.sum(-1) / track - 1),
        "distortion": 20 * ramp(stretch - distortion),
    }


def penalties(
    lenses: LensBatch, components: Array, traced: Traced, glass: FourLineGlass, limits: Array
) -> dict[str, Array]:
    """All that the optical loss adds to the logarithm of a lens's spot."""
    return limit_penalties(lenses, traced, limits) | {
        "glass": glass_penalty(lenses, components, glass)
    }


def sequence_rows(sequences: Iterable[Sequence]) -> Ints:
    """The stop, whether it is in a gap, and each group's size, for storing."""
    rows = [(one.stop, one.stop_in_gap, *one.groups, *[0] * MAX_ELEMENTS) for one in sequences]
    return np.array([row[: 2 + MAX_ELEMENTS] for row in rows], np.int8)


@dataclass(frozen=True)
class GeneralNetwork:
    weights: Weights
    glass: FourLineGlass
    domain: Floats  # the least and the greatest of each condition in training
    sequences: Ints  # those of its references, as often as they occur, as `sequence_rows` gives

    @classmethod
    def of(cls, stored: Stored) -> Self:
        glass, seen = FourLineGlass(**stored.group("glass")), stored.group("seen")
        return cls(stored.group("network"), glass, seen["domain"], seen["sequences"])

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """By default, the network that comes with the package."""
        return cls.of(Stored.load(path or SHIPPED / "general.safetensors", "general"))

    def outside(self, conditions: Floats) -> list[str]:
        """The conditions that lie outside the trained domain, by name."""
        low, high = self._bounds()
        beyond = np.flatnonzero(((conditions < low) | (conditions > high))[:_FORM_CONDITIONS])
        return [CONDITIONS[i] for i in beyond]

    def domain_text(self) -> str:
        """The conditions that set the form, in a specification's terms."""
        ratios = np.exp(self._bounds()[:, :_FORM_CONDITIONS] / _SCALES[:_FORM_CONDITIONS])
        pupil, field, distance, track = (ratios * _TYPICAL[:4] - _OFFSETS[:4]).clip(0).T
        return (
            f"f/{max(1 / pupil[1], 1):.2g} to f/{1 / pupil[0]:.2g}, half fields of "
            f"{np.degrees(field[0]):.1f}° to {min(np.degrees(field[1]), 45):.1f}°, working "
            f"distances up to {distance[1]:.2g} and tracks from {track[0]:.2g} focal lengths"
        )

    def _bounds(self) -> Floats:
        bounds: Floats = self.domain + np.array([[-_DOMAIN_MARGIN], [_DOMAIN_MARGIN]])
        bounds[0, DISTANCE], bounds[1, TRACK] = -np.inf, np.inf  # a looser limit is no harder
        return bounds

    def seen(self, fewest: int, most: int) -> list[Sequence]:
        """The references' sequences of so many elements, each as often as it occurs."""
        elements = self.sequences[:, 2:].sum(axis=1)
        rows = self.sequences[(fewest <= elements) & (elements <= most)].tolist()
        return [Sequence(tuple(filter(None, row[2:])), row[0], bool(row[1])) for row in rows]

    def at(self, sequences: list[Sequence], limits: Floats, conditions: Floats) -> Proposer:
        def infer(rows: Ints) -> tuple[LensBatch, Floats]:
            tokens, ones = Tokens.of(sequences[row] for row in rows), np.ones(len(rows))
            asked = np.outer(ones, conditions.clip(*self.domain))
            outputs = outputs_for(self.weights, tokens, asked).astype(np.float64)
            return decode(outputs, tokens, self.glass, ones * limits[PUPIL], ones * limits[FIELD])

        added = partial(penalties, glass=self.glass, limits=limits[None])
        lines = FOUR_LINES_NM if _violet_share(conditions) > 0.5 else FOUR_LINES_NM[:3]
        return Proposer(sequences, infer, added, self.glass, lines, FORMS)
