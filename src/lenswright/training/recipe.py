"""What every recipe states in TOML, and what it gives the trainer."""

import math
from typing import Annotated, Any, Literal, Protocol

import numpy as np
from pydantic import AfterValidator, Field

from lenswright.generator.backend import Array, Weights
from lenswright.inputs import InputModel

Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Share = Annotated[float, Field(ge=0, le=1)]
Batch = Annotated[int, Field(ge=1, le=65536)]


def interval(least: float, most: float) -> AfterValidator:
    """For a pair of numbers, which must ascend and lie within these limits."""

    def check(pair: tuple[float, float]) -> tuple[float, float]:
        if not least <= pair[0] < pair[1] <= most:
            raise ValueError(f"give a lower and then a higher value, from {least:g} to {most:g}.")
        return pair

    return AfterValidator(check)


class Settings(InputModel):
    """The keys of every recipe. Each kind adds its own."""

    kind: str
    references: str | None = None  # a folder of lens files, relative to the recipe
    seed: Annotated[int, Field(ge=0)] = 0
    steps: Annotated[int, Field(ge=1, le=10**8)]
    optimizer: Literal["soap", "adam"] = "soap"
    learning_rate: Annotated[float, Field(gt=0, le=1)] = 2e-3
    warm_up: Annotated[float, Field(ge=0, lt=1)] = 0.04  # a share of the steps
    final_rate: Share = 0.01  # of the learning rate, at the first step and at the last
    gradient_clip: Positive = 8.0
    guided: Share | None = None  # of the steps, over which the references' weight fades to 0

    def guidance(self, done: float) -> float:
        """The references' weight after this share of the steps. Without `guided` it stays 1."""
        if self.guided is None:
            return 1.0
        return fade(done / self.guided) if self.guided else 0.0

    def rate(self, done: float) -> float:
        """The learning rate after this share of the steps: a line up, then half a cosine down."""
        rising = done < self.warm_up
        level = done / self.warm_up if rising else fade((done - self.warm_up) / (1 - self.warm_up))
        return self.learning_rate * (self.final_rate + (1 - self.final_rate) * level)


def fade(done: float) -> float:
    """Half a cosine from 1 at 0 to 0 at 1, and 0 from there on."""
    return (1 + math.cos(math.pi * min(done, 1.0))) / 2


class Recipe(Protocol):
    """A network, its data and its loss. It keeps no state from step to step."""

    @property
    def settings(self) -> Settings: ...

    @property
    def constants(self) -> Weights:
        """NumPy arrays to store beside the weights, named `group.name`."""

    @property
    def data(self) -> dict[str, Any]:
        """What it learns from, as JSON values. A run resumes only on the same data."""

    @property
    def notes(self) -> list[str]:
        """What to tell the user before training, such as the files that it passed over."""

    def initial_weights(self, rng: np.random.Generator) -> Weights:
        """As float32 NumPy arrays."""

    def loss(self, weights: Weights, rng: np.random.Generator, done: float) -> dict[str, Array]:
        """Scalar tensors by name. "loss" is minimised, and all are drawn as curves.

        All chance must come from `rng`. `done` is the share of the steps that lie behind.
        """

    def scores(self, weights: Weights) -> dict[str, float]:
        """Figures for the card, from the final weights as NumPy arrays."""
