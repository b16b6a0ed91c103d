"""The recipe for microscope objectives."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from torch import Tensor

from lenswright.generator import objectives, transformer, variables
from lenswright.generator.backend import Weights, like
from lenswright.generator.glass_models import FourLineGlass
from lenswright.generator.objective_loss import penalties
from lenswright.generator.sequences import Tokens
from lenswright.generator.stored import grouped
from lenswright.generator.structure import structures_of_slopes
from lenswright.training.optical_loss import temper_gradients, trace_with_gradients
from lenswright.training.recipe import Batch, Weight, interval
from lenswright.training.references import Reference, read_references
from lenswright.training.structural import reference_structures, structural_losses
from lenswright.training.transformer_settings import TransformerSettings


class ObjectiveSettings(TransformerSettings):
    kind: Literal["objectives"]
    na: Annotated[tuple[float, float], interval(0.01, 0.5)] = (0.35, 0.45)
    half_field_deg: Annotated[tuple[float, float], interval(0, 45)] = (2.5, 4.5)
    batch: Batch = 24
    supervised_batch: Batch = 8
    supervised_weight: Weight = 2.0
    diversity_weight: Weight = 3.0
    adherence_weight: Weight = 2.0
    representation_weight: Weight = 4.0


class Objectives:
    def __init__(self, settings: ObjectiveSettings, folder: Path | None) -> None:
        self.settings, self.glass = settings, FourLineGlass.fitted()
        self.domain = objectives.Domain(settings.na, settings.half_field_deg)
        self.references = read_references(folder, _objection)
        self.notes = self.references.notes()
        self.constants: Weights = grouped(glass=vars(self.glass))
        self.data: dict[str, Any] = self.references.summary()
        self.data["Glass"] = f"{len(self.glass.catalog)} Schott and Ohara glasses on sale"
        every = objectives.sequences()[0]
        self._unsupervised = len(every)
        self._tokens = Tokens.of([*every, *(one.sequence for one in self.references.used)])
        if self.references.used:
            lenses = self.references.batch()
            tokens = self._tokens[np.arange(len(every), len(self._tokens.count))]
            self._targets, self._matters = variables.encode(lenses, tokens, self.glass)
            field_deg = np.degrees(lenses.half_field_rad)
            self._conditions = self.domain.conditions(lenses.pupil_diameter / 2, field_deg)
            self._centres, self._branch = reference_structures(
                structures_of_slopes(lenses.slope, lenses.thickness),
                settings.branches,
                settings.seed,
            )

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        return transformer.initial_weights(self.settings.shape(conditions=2), rng)

    def loss(self, weights: Weights, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        s = self.settings
        guidance = s.guidance(done) if self.references.used else 0.0
        drawn = rng.integers(self._unsupervised, size=s.batch)
        na, field_deg = rng.uniform(*s.na, s.batch), rng.uniform(*s.half_field_deg, s.batch)
        conditions, rows = self.domain.conditions(na, field_deg), drawn
        if guidance:
            shown = rng.integers(len(self.references.used), size=s.supervised_batch)
            conditions = np.vstack([conditions, self._conditions[shown]])
            rows = np.append(drawn, self._unsupervised + shown)
        outputs = objectives.infer_outputs(weights, self._tokens[rows], conditions)

        tokens = self._tokens[drawn].like(outputs)
        free = temper_gradients(outputs[:, : s.batch, : tokens.kind.shape[1]])
        beam = like(outputs, np.array([2 * na, np.radians(field_deg)]))
        lenses, components = variables.decode(free, tokens, self.glass, *beam)
        traced = trace_with_gradients(lenses, objectives.TRAINING_RAYS)
        added = penalties(lenses, components, traced, self.glass)
        terms = {name: value.mean() for name, value in added.items()}
        terms["log spot"] = traced.spot.log().mean()
        loss = sum(terms.values())

        shapes = structures_of_slopes(lenses.slope, lenses.thickness.relu())
        centres = like(outputs, self._centres) if guidance else None
        terms |= structural_losses(shapes.reshape(s.branches, s.batch, -1), centres)
        loss = (
            loss + s.diversity_weight * terms["diversity"] + s.adherence_weight * terms["adherence"]
        )
        if guidance:
            end = min(outputs.shape[2], self._targets.shape[1])
            inferred = outputs[self._branch[shown], s.batch + np.arange(len(shown)), :end]
            target, matters = (
                like(outputs, a[shown, :end]) for a in (self._targets, self._matters)
            )
            terms["supervised"] = ((inferred - target).square() * matters).sum() / matters.sum()
            loss = loss + guidance * (
                s.supervised_weight * terms["supervised"]
                + s.representation_weight * terms["representation"]
            )
        return terms | {"loss": torch.as_tensor(loss)}

    def scores(self, weights: Weights) -> dict[str, float]:
        return objectives.ObjectiveNetwork(weights, self.glass, self.domain).scores()


def _objection(reference: Reference) -> str | None:
    if reference.sequence.elements not in objectives.ELEMENTS:
        return f"It has {reference.sequence.elements} elements, not 5 to 10."
    if not 0.15 <= (na := reference.pupil_diameter / 2) <= 0.5:
        return f"Its NA is {na:.2f}, not 0.15 to 0.5."
    return None
