"""Comparing two lenses fairly: each in focus, and also between the fields that are scored."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np

from lenswright.analysis.sampling import default_rings
from lenswright.analysis.spot import spot
from lenswright.designer.prescriptions import at_paraxial_focus, fields_of
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design, Score
from lenswright.designer.stages import SCORED_FIELDS
from lenswright.lens.prescription import Lens

_SWEEP = np.linspace(0, 1, 41)
_AREA = np.r_[_SWEEP[1] / 8, _SWEEP[1:-1], 0.5]  # of the ring about each
_PEAK = 1.5  # the most that a spot between the scored fields may exceed the largest of theirs


def scored_spot(problem: Problem, lens: Lens) -> float:
    fields = fields_of(problem, lens.fields[-1].value, SCORED_FIELDS)
    return float(np.sqrt(np.mean(spot(lens, fields).rms_um ** 2)))


def refocused(
    problem: Problem, lens: Lens, size: Callable[[Problem, Lens], float] = scored_spot
) -> Lens:
    """At the working distance that gives the least RMS spot, whose square is a parabola."""
    gap, step = len(lens.surfaces) - len(problem.plates), 1e-3 * problem.efl
    paraxial = at_paraxial_focus(lens, gap)
    middle = paraxial.surfaces[gap - 1].thickness
    near, at, far = (
        size(problem, lens.with_thickness(gap, middle + shift)) ** 2 for shift in (-step, 0.0, step)
    )
    if not near + far > 2 * at:
        return paraxial
    best = middle + step * (near - far) / (2 * (near + far - 2 * at))
    return lens.with_thickness(gap, round(best, 7 - math.ceil(math.log10(problem.efl))))


@dataclass(frozen=True)
class Swept:
    """A design, with its spot on 41 fields and on more rings of the pupil."""

    design: Design
    rms_um: float  # over the image's area
    worst_um: float

    @classmethod
    def of(cls, problem: Problem, design: Design) -> Self:
        lens = design.lens
        fields = fields_of(problem, lens.fields[-1].value, tuple(_SWEEP.tolist()))
        spots = np.resize(spot(lens, fields, rings=default_rings(lens) + 4).rms_um, len(_SWEEP))
        return cls(design, math.sqrt(np.average(spots**2, weights=_AREA)), float(spots.max()))

    def score(self, name: Score) -> float:
        """The design's, with what the sweep adds to its spot's mean square."""
        design = self.design
        whole = design.score("rms_spot_um" if name == "rms_spot_um" else "as_built_spot_um")
        added = (self.rms_um**2 - design.rms_spot_um**2) / whole**2
        return design.score(name) * math.sqrt(max(1 + added, 0)) if added == added else math.inf

    def beats(self, other: "Swept", name: Score) -> bool:
        """By the score, and by the sweep, in which it also has no peak that the other lacks."""
        peak = max(_PEAK * max(self.design.rms_spot_by_field_um), other.worst_um)
        return (
            self.design.score(name) < other.design.score(name)
            and self.score(name) < other.score(name)
            and (self.worst_um <= peak or math.isnan(other.worst_um))
        )
