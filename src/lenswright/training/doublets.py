"""The recipe for telescope doublets."""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from lenswright.arrays import Floats
from lenswright.generator import stacked
from lenswright.generator.backend import Weights, like
from lenswright.generator.batch import LensBatch
from lenswright.generator.doublets import RAYS, DoubletNetwork, Doublets, Form
from lenswright.generator.glass_models import BoundedGlass
from lenswright.generator.scoring import edge_thickness, is_sound, trace_batch
from lenswright.generator.stored import grouped
from lenswright.training.newton import minimize
from lenswright.training.optical_loss import temper_gradients, trace_with_gradients
from lenswright.training.recipe import Batch, Settings, Weight, interval
from lenswright.training.references import Reference, read_references

_GROUPS = {"cemented": (2,), "air-spaced": (1, 1)}
_LEAST_EDGE = 0.004
_CHECKED, _POLISHED = 100_000, 100


class DoubletSettings(Settings):
    """Thicknesses are in focal lengths. Each pair is the range that an input is drawn from."""

    kind: Literal["doublets"]
    form: Form
    f_number: Annotated[tuple[float, float], interval(1, 1000)] = (2.8, 14.0)
    half_field_deg: Annotated[tuple[float, float], interval(0, 45)] = (0.25, 2.5)
    glass_min: Annotated[tuple[float, float], interval(0, 2)] = (0.005, 0.03)
    glass_range: Annotated[tuple[float, float], interval(1e-3, 2)] = (0.08, 0.2)
    air_min: Annotated[tuple[float, float], interval(0, 2)] = (0.0, 0.01)
    air_range: Annotated[tuple[float, float], interval(1e-3, 2)] = (0.02, 0.1)
    image_min: Annotated[tuple[float, float], interval(0, 2)] = (0.3, 0.6)
    image_range: Annotated[tuple[float, float], interval(1e-3, 2)] = (0.8, 1.2)
    stack: Annotated[int, Field(ge=1, le=256)] = 16
    layers: Annotated[int, Field(ge=2, le=32)] = 7
    width: Annotated[int, Field(ge=2, le=512)] = 32
    batch: Batch = 128
    supervised_batch: Batch = 32
    supervised_weight: Weight = 10.0

    def doublets(self) -> Doublets:
        media = ["glass", *["air"] * (self.form == "air-spaced"), "glass", "image"]
        bounds = [
            getattr(self, f"{medium}_{part}") for part in ("min", "range") for medium in media
        ]
        beam = [np.reciprocal(self.f_number[::-1]), np.radians(self.half_field_deg)]
        low, high = np.transpose([*beam, *bounds])
        return Doublets(low, high, BoundedGlass.fitted())


def optical_loss(lenses: LensBatch) -> dict[str, Tensor]:
    """Its terms, for each lens."""
    traced = trace_with_gradients(lenses, RAYS)
    short = (1 - edge_thickness(lenses, traced.semi_diameters) / _LEAST_EDGE).relu()
    return {
        "log spot": traced.spot.log(),
        "ray failure": 3 * torch.log1p(3 * traced.steepness),
        "overlap": torch.log1p(short.square().sum(-1)),
    }


def polished(doublets: Doublets, variables: Floats, specifications: Floats) -> LensBatch:
    """The lenses at the nearest minimum of the optical loss, within the same bounds."""

    def loss(x: Tensor) -> Tensor:
        return torch.stack(list(optical_loss(doublets.decode(x, specifications)).values())).sum(0)

    return doublets.decode(minimize(loss, variables.astype(np.float64)), specifications)


class DoubletRecipe:
    def __init__(self, settings: DoubletSettings, folder: Path | None) -> None:
        self.settings, self.doublets = settings, settings.doublets()
        self.references = read_references(folder, self._objection)
        self.notes = self.references.notes()
        self.data: dict[str, Any] = self.references.summary()
        domain = {"low": self.doublets.low, "high": self.doublets.high}
        self.constants: Weights = grouped(glass=vars(self.doublets.glass), domain=domain)
        self._lenses = self.references.batch() if self.references.used else None

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        s, n = self.settings, self.doublets.surfaces
        return stacked.initial_weights(2 * n + 2, 2 * n + 3, s.stack, s.layers, s.width, rng)

    def loss(self, weights: Weights, rng: np.random.Generator, done: float) -> dict[str, Tensor]:
        s = self.settings
        drawn = self.doublets.draw(rng, s.batch)
        guidance = s.guidance(done) if self._lenses else 0.0
        shown, targets = drawn[:0], drawn[:0]
        if self._lenses and guidance:
            lenses = self._lenses[rng.integers(len(self._lenses.count), size=s.supervised_batch)]
            shown = self.specifications_of(lenses, rng)
            targets = self.doublets.encode(lenses, shown)
        variables = self.doublets.variables(weights, np.vstack([drawn, shown]))
        free = temper_gradients(variables[: s.batch, None])[:, 0]
        terms = {k: v.mean() for k, v in optical_loss(self.doublets.decode(free, drawn)).items()}
        loss = torch.stack(list(terms.values())).sum()
        if guidance:
            terms["supervised"] = (variables[s.batch :] - like(variables, targets)).square().mean()
            loss = loss + guidance * s.supervised_weight * terms["supervised"]
        return terms | {"loss": loss}

    def specifications_of(self, lenses: LensBatch, rng: np.random.Generator) -> Floats:
        """Their apertures and fields, with random bounds that hold their thicknesses."""
        drawn, thickness = self.doublets.draw(rng, len(lenses.count)), lenses.thickness
        least, room = np.split(drawn[:, 2:], 2, axis=1)
        least = np.minimum(least, 0.8 * thickness)
        room = np.maximum(room, 1.2 * (thickness - least))
        # Stock achromats are filed without a field.
        field = lenses.half_field_rad.clip(self.doublets.low[1], self.doublets.high[1])
        return np.column_stack([lenses.pupil_diameter, field, least, room])

    def scores(self, weights: Weights) -> dict[str, float]:
        """On specifications that training did not draw."""
        drawn = self.doublets.draw(np.random.default_rng([self.settings.seed, 0, 1]), _CHECKED)
        lenses = DoubletNetwork(weights, self.doublets).infer(drawn, torch.get_num_threads())
        traced, few = trace_batch(lenses, RAYS), drawn[:_POLISHED]
        best = polished(self.doublets, self.doublets.variables(weights, few), few)
        ratio = traced.spot[:_POLISHED] / trace_batch(best, RAYS).spot
        return {
            f"Of {_CHECKED:,} lenses, without ray failure or overlap (%)": float(
                100 * is_sound(lenses, traced).mean()
            ),
            "Meridional RMS spot at 100 mm, median (µm)": float(1e5 * np.median(traced.spot)),
            "Meridional RMS spot at 100 mm, 99th percentile (µm)": float(
                1e5 * np.percentile(traced.spot, 99)
            ),
            f"Of {_POLISHED}, spot over that after local optimisation, median": float(
                np.median(ratio)
            ),
        }

    def _objection(self, reference: Reference) -> str | None:
        sequence, (fastest, slowest) = reference.sequence, self.settings.f_number
        if sequence.groups != _GROUPS[self.settings.form] or sequence.stop_in_gap:
            return f"It is no {self.settings.form} doublet, or its stop is in the gap."
        if not all(surface.thickness > 0 for surface in reference.surfaces):
            return "It has a thickness of 0."
        if not 0.95 * fastest <= (f_number := 1 / reference.pupil_diameter) <= 1.05 * slowest:
            return f"It is f/{f_number:.3g}, not f/{fastest:g} to f/{slowest:g}."
        return None
