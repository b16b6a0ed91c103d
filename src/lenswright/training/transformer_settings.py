"""The keys of the recipes that train the transformer."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from lenswright.generator.transformer import Shape
from lenswright.generator.variables import OUTPUTS
from lenswright.training.recipe import Settings


class TransformerSettings(Settings):
    branches: Annotated[int, Field(ge=1, le=32)] = 8
    width: Annotated[int, Field(ge=4, le=1024)] = 96
    layers: Annotated[int, Field(ge=1, le=24)] = 3
    heads: Annotated[int, Field(ge=1, le=32)] = 4
    branch_width: Annotated[int, Field(ge=4, le=1024)] = 48

    def shape(self, conditions: int) -> Shape:
        sizes = self.branches, self.width, self.layers, self.heads, self.branch_width
        return Shape(conditions, OUTPUTS, *sizes)

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.width % self.heads:
            raise ValueError("width must be a multiple of heads.")
        return self
