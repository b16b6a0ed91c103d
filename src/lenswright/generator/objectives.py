"""Microscope objectives from a transformer (Côté, Zhang, Menke, Lalonde and Thibault, 2022)."""

from dataclasses import dataclass
from functools import cache, partial
from typing import Self

import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.files import PathLike
from lenswright.generator import transformer
from lenswright.generator.backend import Array, Weights, like
from lenswright.generator.batch import LensBatch
from lenswright.generator.glass_models import FOUR_LINES_NM, FourLineGlass
from lenswright.generator.mapping import FIELD_WEIGHTS, FIELDS, Proposer
from lenswright.generator.objective_loss import penalties
from lenswright.generator.scoring import RayPattern
from lenswright.generator.sequences import Sequence, Tokens, groupings, with_every_stop
from lenswright.generator.stored import SHIPPED, Stored
from lenswright.generator.variables import decode

ELEMENTS, MAX_GROUPS, MAX_CEMENTED = range(5, 11), 6, 3
TRAINING_RAYS = RayPattern.rings(FIELDS, FIELD_WEIGHTS, [(1, 1, 1, 1), (2, 2, 3), (3, 3, 3)])
NOMINAL_NA, NOMINAL_HALF_FIELD_DEG, NOMINAL_EFL = 0.40, 3.57, 10.0  # a 20x/0.40 objective
FORMS = ("Lister", "double Gauss", "retrofocus")


@cache
def sequences() -> tuple[list[Sequence], Tokens]:
    """The paper's 7,432, the shortest first."""
    every = [s for g in groupings(ELEMENTS, MAX_GROUPS, MAX_CEMENTED) for s in with_every_stop(g)]
    every.sort(key=lambda one: one.surfaces)
    return every, Tokens.of(every)


@dataclass(frozen=True)
class Domain:
    na: tuple[float, float]
    half_field_deg: tuple[float, float]

    def holds(self, na: float, half_field_deg: float) -> bool:
        return bool(abs(self.conditions(na, half_field_deg)).max() <= 1 + 1e-9)

    def __str__(self) -> str:
        return "NA {:g} to {:g} and half fields of {:g}° to {:g}°".format(
            *self.na, *self.half_field_deg
        )

    def conditions(self, na: Array, half_field_deg: Array) -> Array:
        """From −1 to 1 within the domain. A reference far outside it counts as just outside."""
        low, high = np.transpose([self.na, self.half_field_deg])
        scaled = (2 * np.column_stack([na, half_field_deg]) - low - high) / (high - low)
        return scaled.clip(-3, 3)


def infer_outputs(weights: Weights, tokens: Tokens, conditions: Array) -> Array:
    """The transformer's outputs for NumPy tokens and conditions, in the weights' library."""
    sample = weights["embed"]
    return transformer.forward(weights, tokens.like(sample), like(sample, conditions))


def airy_radius(na: float) -> float:
    """In mm, at the d line."""
    return 0.61e-6 * FOUR_LINES_NM[0] / na


@dataclass(frozen=True)
class ObjectiveNetwork:
    weights: Weights
    glass: FourLineGlass
    domain: Domain

    @classmethod
    def of(cls, stored: Stored) -> Self:
        recipe = stored.about["recipe"]
        domain = Domain(tuple(recipe["na"]), tuple(recipe["half_field_deg"]))
        return cls(stored.group("network"), FourLineGlass(**stored.group("glass")), domain)

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """By default, the network that comes with the package."""
        return cls.of(Stored.load(path or SHIPPED / "objectives.safetensors", "objectives"))

    def at(self, na: float, half_field_deg: float) -> Proposer:
        """Over all of `sequences`. Outside the domain the lenses are poor."""
        every, tokens = sequences()

        def infer(rows: Ints) -> tuple[LensBatch, Floats]:
            ones = np.ones(len(rows))
            conditions = self.domain.conditions(na * ones, half_field_deg * ones)
            outputs = infer_outputs(self.weights, tokens[rows], conditions).astype(np.float64)
            beam = 2 * na * ones, np.radians(half_field_deg) * ones
            return decode(outputs, tokens[rows], self.glass, *beam)

        added = partial(penalties, glass=self.glass)
        return Proposer(every, infer, added, self.glass, FOUR_LINES_NM, FORMS)

    def scores(self) -> dict[str, float]:
        """At 10 mm focal length, and the nominal case or else the middle of the domain."""
        case = (NOMINAL_NA, NOMINAL_HALF_FIELD_DEG)
        if not self.domain.holds(*case):
            case = (sum(self.domain.na) / 2, sum(self.domain.half_field_deg) / 2)
        found = self.at(*case).map()
        axial_um = np.where(found.sound, 1000 * NOMINAL_EFL * found.spot[..., 0], np.inf)
        scores = {
            "At NA": case[0],
            "At half field (°)": case[1],
            "Lenses": found.sound.size,
            "Lenses without ray failure or overlap (%)": 100 * found.sound.mean(),
            "Lenses inside the Airy disc on axis (%)": 100
            * (axial_um < 1000 * airy_radius(case[0])).mean(),
            "RMS spot on axis at 10 mm, median (µm)": np.median(axial_um),
            "RMS spot on axis at 10 mm, best of ten elements (µm)": axial_um[
                found.elements == 10
            ].min(),
        }
        for number, name in enumerate(FORMS):
            scores[f"Share of {name} forms (%)"] = (
                100 * (found.sound & (found.form == number)).mean()
            )
        return {name: float(value) for name, value in scores.items()}
