"""Microscope objectives from a transformer (Côté, Zhang, Menke, Lalonde and Thibault, 2022)."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from lenswright.arrays import Bools, Floats, Ints
from lenswright.files import PathLike
from lenswright.generator import transformer
from lenswright.generator.backend import Array, Weights, like
from lenswright.generator.batch import LensBatch
from lenswright.generator.glass_models import FOUR_LINES_NM, FourLineGlass, as_glass, model_indices
from lenswright.generator.objective_loss import penalties
from lenswright.generator.scoring import RayPattern, edge_thickness, is_sound, trace_batch
from lenswright.generator.sequences import Sequence, Tokens, groupings, with_every_stop
from lenswright.generator.stored import SHIPPED, Stored
from lenswright.generator.variables import decode
from lenswright.lens.prescription import Lens

ELEMENTS, MAX_GROUPS, MAX_CEMENTED = range(5, 11), 6, 3
FIELDS, FIELD_WEIGHTS = (0.0, 0.7, 1.0), (2, 1, 1)
TRAINING_RAYS = RayPattern.rings(FIELDS, FIELD_WEIGHTS, [(1, 1, 1, 1), (2, 2, 3), (3, 3, 3)])
PROFILE_FIELDS = (0.0, 0.2, 0.4, 0.55, 0.7, 0.85, 1.0)
NOMINAL_NA, NOMINAL_HALF_FIELD_DEG, NOMINAL_EFL = 0.40, 3.57, 10.0  # a 20x/0.40 objective
FORMS = ("Lister", "double Gauss", "retrofocus")

_SCORING_RAYS = RayPattern.rings(FIELDS, FIELD_WEIGHTS, [(1,) * 4, (3,) * 4, (3,) * 4])
_PROFILE_RAYS = RayPattern.rings(PROFILE_FIELDS, (2, 0, 0, 0, 1, 0, 1), [(3,) * 4] * 7)
_CHUNK = 128  # sequences at a time, so that the activations stay in the cache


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


def forms(lenses: LensBatch) -> Ints:
    """Each lens's place in FORMS, from the height of its marginal ray.

    In a double Gauss the beam narrows by a tenth of the pupil and widens again by as much. In a
    retrofocus it widens by a fifth without such a waist. In a Lister it does neither.
    """
    height = lenses.height * lenses.surfaces_before(lenses.count)
    before = np.maximum.accumulate(height, 1)
    after = np.maximum.accumulate(height[:, ::-1], 1)[:, ::-1]
    waist = (np.minimum(before, after) - height).max(1)
    return np.select([waist > 0.1, before[:, -1] > 1.2], [1, 2], 0)


@dataclass(frozen=True)
class ObjectiveMap:
    """Every branch's lens for every sequence, at best focus. Arrays are shaped (branch, sequence).

    Lengths are in focal lengths. The figures of a lens that is not sound mean little.
    """

    sequences: list[Sequence]
    sound: Bools  # no ray fails, and no surfaces overlap
    loss: Floats  # the optical loss; infinite where not sound
    spot: Floats  # the RMS radius, with a last axis for FIELDS
    working_distance: Floats  # from the last vertex or rim, whichever is nearer
    total_track: Floats
    form: Ints

    @property
    def elements(self) -> Ints:
        return np.broadcast_to([one.elements for one in self.sequences], self.sound.shape)


@dataclass(frozen=True)
class ObjectiveNetwork:
    weights: Weights
    glass: FourLineGlass
    domain: Domain

    @classmethod
    def load(cls, path: PathLike | None = None) -> Self:
        """By default, the network that comes with the package."""
        stored = Stored.load(path or SHIPPED / "objectives.safetensors", "objectives")
        recipe = stored.about["recipe"]
        domain = Domain(tuple(recipe["na"]), tuple(recipe["half_field_deg"]))
        return cls(stored.group("network"), FourLineGlass(**stored.group("glass")), domain)

    def infer(self, rows: Array, na: float, half_field_deg: float) -> tuple[LensBatch, Floats]:
        """As `decode`, for these places in `sequences`. The image is at the paraxial focus.

        The indices are those of model glass, so that a saved lens has the figures of the map.
        """
        tokens = sequences()[1][rows]
        ones = np.ones(len(tokens.count))
        conditions = self.domain.conditions(na * ones, half_field_deg * ones)
        outputs = infer_outputs(self.weights, tokens, conditions).astype(np.float64)
        beam = 2 * na * ones, np.radians(half_field_deg) * ones
        lenses, components = decode(outputs, tokens, self.glass, *beam)
        return replace(lenses, index=model_indices(lenses.index)), components

    def map(self, na: float, half_field_deg: float, threads: int = 1) -> ObjectiveMap:
        """Infer and score every sequence. Outside the domain the lenses are poor."""
        every = sequences()[0]

        def score(first: int) -> list[Array]:
            lenses, components = self.infer(slice(first, first + _CHUNK), na, half_field_deg)
            traced = trace_batch(lenses, _SCORING_RAYS)
            sound = is_sound(lenses, traced)
            added = sum(penalties(lenses, components, traced, self.glass).values())
            loss = np.where(sound, np.log(traced.spot) + added, np.inf)
            last = lenses.count.astype(int)[:, None] - 1
            rim = np.take_along_axis(edge_thickness(lenses, traced.semi_diameters), last, 1)[:, 0]
            lengths = (np.minimum(lenses.back_distance, rim), lenses.thickness.sum(-1))
            columns = [sound, loss, traced.spot_by_field, *(v + traced.defocus for v in lengths)]
            branches = len(self.weights["branch_out"])
            return [c.reshape(branches, -1, *c.shape[1:]) for c in (*columns, forms(lenses))]

        with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
            parts = list(pool.map(score, range(0, len(every), _CHUNK)))
        return ObjectiveMap(every, *(np.concatenate(one, 1) for one in zip(*parts, strict=True)))

    def lens(
        self, branch: int, sequence: int, na: float, half_field_deg: float, efl: float
    ) -> Lens:
        """One lens of the map, on model glass."""
        one = self.infer([sequence], na, half_field_deg)[0][[branch]]
        one.thickness[0, -1] += trace_batch(one, _SCORING_RAYS).defocus[0]
        lens = one.lens(0, list(map(as_glass, one.index[0])), FOUR_LINES_NM, efl)
        return replace(lens, name=f"Starting point on model glass: {sequences()[0][sequence]}")

    def spot_profiles(self, rows: Array, na: float, half_field_deg: float) -> Floats:
        """Spots at PROFILE_FIELDS, shaped (lens, field), of the sound lenses of some sequences."""
        lenses, _ = self.infer(rows, na, half_field_deg)
        traced = trace_batch(lenses, _PROFILE_RAYS)
        spots: Floats = traced.spot_by_field[is_sound(lenses, traced)]
        return spots

    def scores(self) -> dict[str, float]:
        """At 10 mm focal length, and the nominal case or else the middle of the domain."""
        case = (NOMINAL_NA, NOMINAL_HALF_FIELD_DEG)
        if not self.domain.holds(*case):
            case = (sum(self.domain.na) / 2, sum(self.domain.half_field_deg) / 2)
        found = self.map(*case)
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
