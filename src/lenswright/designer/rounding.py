"""How finely a design's dimensions are stated."""

import math
from dataclasses import dataclass
from typing import Self

from lenswright.designer.limits import typical_diameter
from lenswright.designer.problem import Problem


@dataclass(frozen=True)
class Rounding:
    decimals: int  # of a thickness
    radius_share: float  # the most that a radius's last digit is worth
    radius_decimals: int  # at most
    thinnest: float
    thickest: float

    @classmethod
    def of(cls, problem: Problem, *, finer: bool = False) -> Self:
        """As built it is a shop's: 0.01 mm, and radii to a fifth of their tolerance or less."""
        bounds = (problem.limits[f"{side}_center_thickness"] for side in ("min", "max"))
        if not problem.as_built:
            return cls(5 - math.floor(math.log10(2 * problem.efl)), 1e-5, 20, *bounds)
        # Among steep aspheres a coarser step can push a ray past total reflection.
        steps = 3000 if problem.origin and problem.origin.has_aspheres else 300
        decimals = max(2, -math.floor(math.log10(typical_diameter(problem.spec) / steps)))
        return cls(decimals, 2e-5 if finer else 2e-4, decimals + 1 + finer, *bounds)

    @property
    def step(self) -> float:
        return float(10.0**-self.decimals)

    def thickness(self, length: float, is_glass: bool) -> float:
        """Glass that rounding would take just past its limits stops at them."""
        rounded = round(length, self.decimals)
        allowed = min(max(rounded, self.thinnest), self.thickest)
        if not is_glass or rounded == allowed or abs(allowed - rounded) > 10 * self.step:
            return rounded
        inwards = math.ceil if allowed > rounded else math.floor
        stepped = round(inwards(round(allowed / self.step, 6)) * self.step, self.decimals)
        return stepped if self.thinnest <= stepped <= self.thickest else allowed

    def focus(self, length: float) -> float:
        """A distance that is set by focusing."""
        return round(length, self.decimals + 2)

    def curvature(self, curvature: float) -> float:
        if not curvature:
            return 0.0
        decimals = -math.floor(math.log10(self.radius_share / abs(curvature)))
        return 1 / (round(1 / curvature, min(decimals, self.radius_decimals)) or 1 / curvature)
