"""The general recipe: learn the archive's lenses, then go on with the optical loss."""

import hashlib
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from lenswright.arrays import Floats, Ints
from lenswright.designer.archive import Archive, shipped_archive
from lenswright.generator import general, transformer, variables
from lenswright.generator.backend import Weights, like
from lenswright.generator.batch import LensBatch, marginal_ray
from lenswright.generator.general import FIELD, PUPIL, GeneralNetwork
from lenswright.generator.glass_models import FOUR_LINES_NM, FourLineGlass
from lenswright.generator.sequences import Sequence, Tokens, groups_of
from lenswright.generator.stored import grouped
from lenswright.generator.structure import structures_of_slopes
from lenswright.training.optical_loss import temper_gradients, trace_with_gradients
from lenswright.training.recipe import Batch, Share, Weight
from lenswright.training.references import read_references
from lenswright.training.structural import structural_losses
from lenswright.training.transformer_settings import TransformerSettings

_SCORED = 60  # specifications, for the card


class GeneralSettings(TransformerSettings):
    kind: Literal["general"]
    supervised_only: Annotated[float, Field(ge=0, lt=1)] = 0.3  # a share of the steps
    supervised_batch: Batch = 24
    supervised_weight: Weight = 5.0
    batch: Batch = 16
    own_sequence: Share = 0.3  # how often a specification comes with its own lens's sequence
    diversity_weight: Weight = 1.0


class General:
    def __init__(self, settings: GeneralSettings, folder: Path | None) -> None:
        self.settings, self.glass = settings, FourLineGlass.fitted()
        lenses, self._conditions, self._limits, self.notes = _examples(folder)
        sequences = _sequences(lenses)
        self._tokens = Tokens.of(sequences)
        self._targets, self._matters = variables.encode(lenses, self._tokens, self.glass)
        self._matters *= [1, 0.3, 0.3, 0.3, 0.1, 0.03]  # shape counts most, and the last axes least
        self._elements = np.array([one.elements for one in sequences])
        self._with_elements = {n: np.flatnonzero(self._elements == n) for n in set(self._elements)}
        domain = np.array([self._conditions.min(0), self._conditions.max(0)])
        self._seen: Weights = {"domain": domain, "sequences": general.sequence_rows(sequences)}
        self.constants: Weights = grouped(glass=vars(self.glass), seen=self._seen)
        self.data: dict[str, Any] = {
            "References": "a folder" if folder else "the archive that comes with the package",
            "Reference count": len(sequences),
            "Specifications": len(np.unique(self._conditions, axis=0)),
            "Sequences": len(set(sequences)),
            "References' digest": hashlib.sha256(lenses.curvature.tobytes()).hexdigest()[:16],
        }

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        return transformer.initial_weights(self.settings.shape(len(general.CONDITIONS)), rng)

    def loss(self, weights: Weights, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        s = self.settings
        optical = done >= s.supervised_only
        # Lenses of one element count are of much the same length, so little of a batch is padding.
        alike = self._with_elements[rng.choice(self._elements)]
        shown = rng.choice(alike, s.supervised_batch + (0 if optical else 2 * s.batch))
        asked = rng.choice(alike, s.batch if optical else 0)
        other = rng.choice(alike, len(asked))
        rows = np.where(rng.random(len(asked)) < s.own_sequence, asked, other)
        conditions = self._conditions[np.append(asked, shown)]
        # A reference is about as right for a specification near its own.
        conditions[len(asked) :] += rng.normal(0, 0.15, (len(shown), conditions.shape[1]))
        outputs = general.outputs_for(weights, self._tokens[np.append(rows, shown)], conditions)
        terms = {"supervised": self._supervised(outputs[:, len(asked) :], shown, done)}
        loss = s.supervised_weight * terms["supervised"]
        if optical:
            added = self._optical(outputs[:, : len(asked)], rows, asked)
            terms |= added | {"diversity": added["diversity"] * s.diversity_weight}
            ramp = min((done - s.supervised_only) / 0.05, 1.0)
            loss = loss + ramp * sum(value for name, value in terms.items() if name != "supervised")
        return terms | {"loss": torch.as_tensor(loss)}

    def _supervised(self, outputs: Tensor, shown: Ints, done: float) -> Tensor:
        """Each reference teaches the branch that is nearest to it, so the branches part ways."""
        end = outputs.shape[2]
        target, matters = (like(outputs, a[shown, :end]) for a in (self._targets, self._matters))
        error = torch.nn.functional.smooth_l1_loss(
            outputs, target.expand_as(outputs), reduction="none", beta=0.1
        )
        by_branch = (error * matters).sum((2, 3)) / matters.sum((1, 2))
        shared = 0.01 + 0.3 * max(1 - done / 0.05, 0.0)  # so that no branch is left unused
        return torch.lerp(by_branch.amin(0).mean(), by_branch.mean(), shared)

    def _optical(self, outputs: Tensor, rows: Ints, asked: Ints) -> dict[str, Tensor]:
        tokens, branches = self._tokens[rows].like(outputs), len(outputs)
        free = temper_gradients(outputs[:, :, : tokens.kind.shape[1]])
        limits = like(outputs, self._limits[asked])
        beam = limits[:, PUPIL], limits[:, FIELD]
        lenses, components = variables.decode(free, tokens, self.glass, *beam)
        banded = general.in_band(lenses, np.tile(self._conditions[asked], (branches, 1)))
        traced = trace_with_gradients(banded, general.RAYS)
        added = general.penalties(lenses, components, traced, self.glass, limits.tile(branches, 1))
        added["log spot"] = traced.spot.log()
        # A form need not suit every specification: the branches that do well here learn the most.
        total = torch.stack(list(added.values())).sum(0).detach().reshape(branches, -1)
        share = (0.3 + 0.7 * branches * (-total).softmax(0)).ravel()
        shapes = structures_of_slopes(lenses.slope, lenses.thickness.relu())
        apart = structural_losses(shapes.reshape(branches, len(rows), -1), None)["diversity"]
        return {name: (value * share).mean() for name, value in added.items()} | {
            "diversity": apart
        }

    def scores(self, weights: Weights) -> dict[str, float]:
        network = GeneralNetwork(weights, self.glass, self._seen["domain"], self._seen["sequences"])
        rng = np.random.default_rng(0)
        sound = []
        for row in rng.integers(len(self._elements), size=_SCORED):
            seen = network.seen(self._elements[row], self._elements[row])
            proposer = network.at(seen, self._limits[row], self._conditions[row])
            sound.append(proposer.only(rng.integers(len(seen), size=32)).map().sound)
        return {
            "Lenses without ray failure or overlap, at training specifications (%)": float(
                100 * np.concatenate(sound).mean()
            ),
            "Training specifications with such a lens (%)": float(
                100 * np.mean([one.any() for one in sound])
            ),
        }


def _examples(folder: Path | None) -> tuple[LensBatch, Floats, Floats, list[str]]:
    """Lenses, their conditions and limits, and notes: from archives, or else from lens files."""
    paths = sorted(folder.glob("*.safetensors")) if folder else []
    if folder and not paths:
        references = read_references(folder, lambda _: None)
        lenses = references.batch()
        limits = _limits_met(lenses)
        conditions = [general.scaled_conditions(row, FOUR_LINES_NM[:3]) for row in limits]
        return lenses, np.array(conditions), limits, references.notes()
    archive = Archive.joined([Archive.load(path)[0] for path in paths] or [shipped_archive()])
    slots = slice(1, int(archive.last.max()) + 1)
    curvature, thickness, index = (
        array[:, slots].astype(float)
        for array in (archive.curvature, archive.thickness, archive.index)
    )
    limits = archive.limits.astype(float)
    by_lens = archive.last, archive.stop - 1, limits[:, PUPIL], limits[:, FIELD]
    ray = marginal_ray(curvature, thickness, index[..., 0])
    lenses = LensBatch(curvature, thickness, index, *ray, *np.array(by_lens, float))
    return lenses, archive.conditions.astype(float), limits, [f"Archive lenses: {len(archive):,}."]


def _limits_met(lenses: LensBatch) -> Floats:
    """A specification that each lens meets with a little room."""
    glass = np.where(lenses.index[..., 0] > 1, lenses.thickness, np.nan)
    thinnest, ones = np.nanmin(glass, axis=1), np.ones(len(glass))
    beam = lenses.pupil_diameter, lenses.half_field_rad
    lengths = 0.9 * lenses.back_distance, 1.1 * lenses.thickness.sum(axis=1)
    thicknesses = thinnest, 1.1 * np.nanmax(glass, axis=1), thinnest / 2, 0.002 * ones
    return np.column_stack([*beam, *lengths, *thicknesses, 0.03 * ones, 0.9 * ones])


def _sequences(lenses: LensBatch) -> list[Sequence]:
    found = []
    for is_glass, count, stop in zip(
        lenses.index[..., 0] > 1, lenses.count, lenses.stop, strict=True
    ):
        groups = groups_of(is_glass)
        found.append(Sequence(groups, int(stop), bool(count > sum(groups) + len(groups))))
    return found
