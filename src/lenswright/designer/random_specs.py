"""Random specifications over all that `design` accepts, for training and for benchmarks."""

import math
from functools import partial
from typing import Any

import numpy as np

from lenswright.designer.spec import Goal, Spec
from lenswright.designer.spec_tables import Limits

_BANDS: list[Any] = [
    ("d", "C", "F"),
    ("d", "C", "F", "g"),
    ("e", "r", "F", "h"),
    (850, 700, 1000),
    ("d",),
]
_BAND_ODDS = [0.55, 0.3, 0.07, 0.05, 0.03]
_GLASSES = ["schott:N-*", "ohara", "hoya", "any"]
_GLASS_ODDS = [0.5, 0.2, 0.05, 0.25]
_ELEMENT_ODDS = np.array([0.1, 1, 2, 3, 4, 5, 5, 5, 4, 4, 2, 2])


def _between(random: np.random.Generator, low: float, high: float) -> float:
    return float(f"{math.exp(random.uniform(math.log(low), math.log(high))):.3g}")


def random_objective(random: np.random.Generator) -> Spec:
    """A dry microscope objective of middling power: the kind with the most local minima."""
    between = partial(_between, random)
    efl, na = between(6, 25), between(0.25, 0.5)
    diameter, distance = 2 * na * efl, efl * between(0.15, 1.6)
    limits = Limits(
        min_working_distance=round(distance, 2),
        max_total_track=round(distance + efl * between(3.5, 9), 1),
        min_center_thickness=round(diameter * between(0.07, 0.16), 2),
        max_center_thickness=round(diameter * between(0.5, 1.1), 2),
        min_edge_thickness=round(diameter * between(0.04, 0.1), 2),
        min_air_gap=round(diameter * between(0.008, 0.03), 3),
        max_distortion_percent=between(1, 3),
    )
    return Spec(
        efl=efl,
        na=na,
        half_field_deg=between(2.2, 4.8),
        wavelengths=_BANDS[int(random.random() < 0.8)],
        max_elements=int(random.integers(7, 11)),
        glasses=(str(random.choice(_GLASSES, p=_GLASS_ODDS)),),
        goal="spot",
        limits=limits,
    )


def random_spec(random: np.random.Generator, goal: Goal = "spot") -> Spec:
    """A demanding specification of the kind that people ask for. It may have no solution."""

    between = partial(_between, random)
    elements = 1 + int(random.choice(12, p=_ELEMENT_ODDS / _ELEMENT_ODDS.sum()))
    while True:
        f_number = between(1, 11) if random.random() < 0.6 else between(1, 3)
        field = between(0.5, 45) if random.random() < 0.5 else round(random.uniform(2, 45), 1)
        # Étendue and aperture, which more elements can take more of.
        if (math.tan(math.radians(field)) + 0.12 / f_number) / f_number < 0.042 * elements - 0.02:
            break
    efl = between(6, 40) if f_number < 2 and field < 10 else between(12, 300 / (1 + field / 10))
    diameter = efl * (1 / f_number + 0.7 * math.tan(math.radians(field)))
    distance = efl * (
        between(0.1, 0.8) if elements < 5 or random.random() < 0.65 else between(0.8, 2)
    )
    length = (elements * diameter + 2 * efl * (distance > 0.8 * efl)) * between(0.25, 1.0)
    track = max(distance + length, efl * between(0.8, 1.5) if elements > 3 else 1.2 * efl)
    thinnest = diameter * between(0.04, 0.12)
    limits = Limits(
        min_working_distance=round(distance, 2),
        max_total_track=round(track, 1),
        min_center_thickness=round(thinnest, 2),
        max_center_thickness=round(max(diameter * between(0.25, 0.9), 3 * thinnest), 2),
        min_edge_thickness=round(thinnest * between(0.5, 1), 2),
        min_air_gap=round(diameter * between(0.004, 0.04), 3),
        max_distortion_percent=between(1, 4) * (2 if field > 36 else 1),
    )
    return Spec(
        efl=efl,
        f_number=f_number,
        half_field_deg=field,
        wavelengths=_BANDS[random.choice(len(_BANDS), p=_BAND_ODDS)],
        max_elements=elements,
        glasses=(str(random.choice(_GLASSES, p=_GLASS_ODDS)),),
        goal=goal,
        limits=limits,
    )
