"""Compare a measured lens with its order."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, TypeAlias

from pydantic import Field, field_validator, model_validator

from lenswright.hartmann.measurement import Measurement
from lenswright.hartmann.prescription import Prescription
from lenswright.inputs import InputModel

Verdict: TypeAlias = Literal["pass", "fail", "undecided"]

DEFAULT_TOLERANCES = Path(__file__).with_name("default_tolerances.toml")
_SIGMAS_IN_95_PERCENT = 1.96
# With these flags the uncertainty may not hold, so the lens is never passed.
_DOUBTFUL = {"irregular", "dirty", "rotated"}


class Band(InputModel):
    """The limit for ordered values up to a size: fixed, or a percentage of the value."""

    up_to: float | None = Field(default=None, ge=0)
    limit: float | None = Field(default=None, gt=0)
    percent: float | None = Field(default=None, gt=0)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if (self.limit is None) == (self.percent is None):
            raise ValueError("A band needs either a limit or a percent.")
        return self


class Tolerances(InputModel):
    """The bands of each quantity. A quantity with no bands is not checked."""

    sphere: tuple[Band, ...]
    cylinder: tuple[Band, ...]
    axis_deg: tuple[Band, ...]
    prism: tuple[Band, ...]

    @classmethod
    def default(cls) -> Self:
        """The single-vision limits of ANSI Z80.1-2015, from public summaries."""
        return cls.load(DEFAULT_TOLERANCES)

    @field_validator("*")
    @classmethod
    def _cover_every_size(cls, bands: tuple[Band, ...]) -> tuple[Band, ...]:
        ends = [math.inf if band.up_to is None else band.up_to for band in bands]
        if ends and (ends != sorted(set(ends)) or ends[-1] != math.inf):
            raise ValueError("up_to must rise from band to band, and be left out of the last.")
        return bands


@dataclass(frozen=True)
class Check:
    """One quantity's difference from the order. It is None if it was not measured."""

    quantity: str
    deviation: float | None
    limit: float
    verdict: Verdict

    def __str__(self) -> str:
        if self.deviation is None:
            return f"{self.quantity} not measured"
        return f"{self.quantity} off by {self.deviation:+.3f} (limit {self.limit:.3g})"


@dataclass(frozen=True)
class Judgement:
    verdict: Verdict
    checks: tuple[Check, ...]


def judge(
    measured: Measurement, order: Prescription, tolerances: Tolerances | None = None
) -> Judgement:
    """Pass or fail only where the whole 95% interval lies on one side of the limit."""
    limits, order = tolerances or Tolerances.default(), order.in_minus_cylinder()
    cylinder, prism = abs(order.cylinder), math.hypot(order.prism_x, order.prism_y)
    checks = []
    for name, sigma, bands, size in (
        ("sphere", measured.sphere_sigma, limits.sphere, abs(order.sphere)),
        ("cylinder", measured.cylinder_sigma, limits.cylinder, cylinder),
        ("axis_deg", measured.axis_sigma_deg, limits.axis_deg if cylinder else (), cylinder),
        ("prism_x", measured.prism_x_sigma, limits.prism, prism),
        ("prism_y", measured.prism_y_sigma, limits.prism, prism),
    ):
        if not bands:
            continue
        band = next(band for band in bands if band.up_to is None or size <= band.up_to + 1e-9)
        limit = band.limit or size * (band.percent or 0) / 100
        if sigma is None:
            checks.append(Check(name, None, limit, "undecided"))
            continue
        deviation = getattr(measured, name) - getattr(order, name)
        if name == "axis_deg":
            deviation = (deviation + 90) % 180 - 90
        checks.append(Check(name, deviation, limit, _verdict(abs(deviation) - limit, sigma)))
    verdicts = {check.verdict for check in checks}
    doubtful = "undecided" in verdicts or bool(_DOUBTFUL & set(measured.flags))
    verdict: Verdict = "fail" if "fail" in verdicts else "undecided" if doubtful else "pass"
    return Judgement(verdict, tuple(checks))


def _verdict(excess: float, sigma: float) -> Verdict:
    if abs(excess) < _SIGMAS_IN_95_PERCENT * sigma:
        return "undecided"
    return "fail" if excess > 0 else "pass"
