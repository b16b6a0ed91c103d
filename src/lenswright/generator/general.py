"""The general network: the objectives' transformer over every specification that `design` takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.files import PathLike
from lenswright.generator.backend import Array, Weights, like, namespace, ramp, shifted
from lenswright.generator.batch import LensBatch
from lenswright.generator.glass_models import FourLineGlass
from lenswright.generator.objectives import infer_outputs
from lenswright.generator.scoring import RayPattern, Traced, edge_thickness, trace_batch
from lenswright.generator.sequences import MAX_ELEMENTS, Sequence, Tokens
from lenswright.generator.stored import SHIPPED, Stored
from lenswright.generator.variables import decode

# Columns of a specification's limits, in focal lengths, radians and fractions.
PUPIL, FIELD, DISTANCE, TRACK, THINNEST, THICKEST, EDGE, AIR_GAP, DISTORTION, BEAM = range(10)
CONDITIONS = ("aperture", "field", "working distance", "track", "thinnest", "thickest", "band")
RAYS = RayPattern.rings([0, 0.5**0.5, 1], [1, 2, 1], [(1, 1, 1, 1), (2, 3, 3), (2, 3, 3)])
_FORM_CONDITIONS = 4  # the rest only shade a design, so any value of them is in the domain
_DOMAIN_MARGIN = 0.3


def scaled_conditions(limits: Floats, wavelengths_nm: Iterable[float]) -> Floats:
    """Each is near 0 for a common lens, and a step of 1 changes the best form about as much."""
    ratios = [
        (limits[PUPIL] + 0.05) / 0.45,
        (limits[FIELD] + 0.08) / 0.3,
        limits[DISTANCE] + 0.4,
        np.clip(limits[TRACK] - 0.35, 0.2, 15.0) / 2,
        (limits[THINNEST] + 0.01) / 0.05,
        (limits[THICKEST] + 0.01) / 0.3,
        np.ptp([(500 / nm) ** 2 for nm in wavelengths_nm]) + 0.05,
    ]
    scaled: Floats = np.log(ratios) * [3.0, 2.5, 3.0, 2.0, 0.5, 0.7, 0.5]
    return scaled


def outputs_for(weights: Weights, tokens: Tokens, conditions: Floats) -> Array:
    return infer_outputs(weights, tokens, conditions / 2)


def in_band(lenses: LensBatch, conditions: Array) -> LensBatch:
    """With the index at g moved to that at d, for lenses whose band is no wider than C to F."""
    width = like(lenses.index, ((conditions[:, -1] + 0.3) / 0.15).clip(0, 1))[:, None, None]
    d, g = lenses.index[..., :1], lenses.index[..., 3:]
    index = namespace(d).concatenate([lenses.index[..., :3], d + width * (g - d)], -1)
    return type(lenses)(**vars(lenses) | {"index": index})


def penalties(
    lenses: LensBatch, components: Array, traced: Traced, glass: FourLineGlass, limits: Array
) -> dict[str, Array]:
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
    away = 0 * centre
    away[in_glass] = glass.distance_to_catalog(components[in_glass])
    clear = (xp.minimum(centre, edge) * (used & ~inner)).sum(-1)
    stretch = abs(traced.image_height / xp.tan(field.clip(1e-6, None)) - 1) * (field > 1e-6)
    return {
        "ray failure": 10 * (traced.steepness + (steep * used).sum(-1)),
        "thickness": 2
        * (glass_faults * in_glass + air_faults * (inner & ~in_glass)).sum(-1)
        / unit,
        "glass": (ramp(away - 0.25) ** 2).sum(-1),
        "working distance": 8 * ramp(distance - clear) / (distance + 0.3),
        "track": 15 * ramp(centre.sum(-1) / track - 1),
        "distortion": 20 * ramp(stretch - distortion),
    }


def loss(
    lenses: LensBatch, components: Floats, traced: Traced, glass: FourLineGlass, limits: Floats
) -> Floats:
    """The optical loss of NumPy lenses that share one specification."""
    added = penalties(lenses, components, traced, glass, limits[None])
    total: Floats = np.log(traced.spot) + sum(added.values())
    return total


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
        low, high = self.domain + np.array([[-_DOMAIN_MARGIN], [_DOMAIN_MARGIN]])
        beyond = np.flatnonzero(((conditions < low) | (conditions > high))[:_FORM_CONDITIONS])
        return [CONDITIONS[i] for i in beyond]

    def draw_sequences(
        self, elements: int, count: int, random: np.random.Generator
    ) -> list[Sequence]:
        """Up to `count` different ones, each as likely as it was common among the references."""
        rows = random.permutation(self.sequences[self.sequences[:, 2:].sum(axis=1) == elements])
        distinct = list(dict.fromkeys(map(tuple, rows.tolist())))[:count]
        return [Sequence(tuple(filter(None, row[2:])), row[0], bool(row[1])) for row in distinct]

    def infer(
        self, sequences: list[Sequence], limits: Floats, conditions: Floats
    ) -> tuple[LensBatch, Traced, Floats]:
        """Every branch's lens for each sequence, branch by branch, with its trace and its loss."""
        tokens, ones = Tokens.of(sequences), np.ones(len(sequences))
        asked = np.outer(ones, conditions.clip(*self.domain))
        outputs = outputs_for(self.weights, tokens, asked).astype(np.float64)
        beam = ones * limits[PUPIL], ones * limits[FIELD]
        lenses, components = decode(outputs, tokens, self.glass, *beam)
        traced = trace_batch(in_band(lenses, asked[:1]), RAYS)
        return lenses, traced, loss(lenses, components, traced, self.glass, limits)
