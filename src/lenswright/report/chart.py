"""Charts as data. `chart_figure` draws one with Matplotlib, and `chart_svg` for a page.

Matplotlib takes about 50 ms for one set of axes. A design report has 180, so that would be as long
as the search for the designs.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from lenswright.arrays import Floats

INK, FAINT, GRID = "#1c2530", "#566270", "#e6eaee"
_STEPS = (1, 2, 2.5, 5, 10)
_FINE_STEPS = (1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10)


@dataclass(frozen=True)
class Line:
    """A line through points, broken at each NaN."""

    x: Floats
    y: Floats
    color: str = INK
    dashed: bool = False
    width: float = 1.4
    fill: str | None = None  # makes it a closed shape


@dataclass(frozen=True)
class Dots:
    x: Floats
    y: Floats
    color: str


@dataclass(frozen=True)
class Picture:
    """Values shaped (y, x) that fill the panel. NaN is left blank."""

    values: Floats
    colors: Sequence[str]  # evenly from `low` to `high`, and blended between
    low: float
    high: float


Mark: TypeAlias = Line | Dots | Picture


@dataclass(frozen=True)
class Scale:
    label: str
    low: float
    high: float
    ticks: tuple[float, ...]


@dataclass(frozen=True)
class Panel:
    x: Scale
    y: Scale
    marks: Sequence[Mark]
    title: str = ""


@dataclass(frozen=True)
class Key:
    """One entry of a legend."""

    text: str
    color: str = INK
    dashed: bool = False


@dataclass(frozen=True)
class Chart:
    """Rows of panels, each `width` by `height` pixels within its axes."""

    rows: Sequence[Sequence[Panel]]
    width: float
    height: float
    legend: Sequence[Key] = ()
    grid: bool = True


def span(label: str, low: float, high: float, steps: int = 4) -> Scale:
    """A scale with exactly these ends, and about `steps` round steps."""
    step = _round_step((high - low) / steps)
    first, last = math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9)
    return Scale(label, low, high, tuple(step * i for i in range(first, last + 1)))


def covering(label: str, *values: ArrayLike, least: float = 1e-6, centred: bool = False) -> Scale:
    """A scale with round ends that holds 0 and every finite value, and is at least `least` long."""
    flat = np.concatenate([np.ravel(one) for one in (0.0, *values)])
    flat = flat[np.isfinite(flat)]
    low, high = float(flat.min()), float(flat.max())
    if centred or high - low < least:
        step = _round_step(max(-low, high, least / 2) / 2, _FINE_STEPS)
        return Scale(label, -2 * step, 2 * step, tuple(step * i for i in range(-2, 3)))
    step = _round_step((high - low) / 5)
    first, last = math.floor(low / step + 1e-6), math.ceil(high / step - 1e-6)
    return span(label, first * step, last * step, last - first)


def tick_text(value: float) -> str:
    return f"{value:.6g}".replace("-", "−")


def _round_step(least: float, steps: Sequence[float] = _STEPS) -> float:
    decade = 10.0 ** math.floor(math.log10(least))
    return next(step * decade for step in steps if step * decade >= least * (1 - 1e-9))
