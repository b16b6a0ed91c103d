"""What a design run gives."""

import math
from dataclasses import dataclass, field
from typing import Literal

from lenswright.arrays import Records
from lenswright.designer.spec import Spec
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Lens

StopReason = Literal["effort spent", "time up", "interrupted"]
Score = Literal["rms_spot_um", "as_built_spot_um", "as_built_waves"]  # each a field of Design


@dataclass(frozen=True)
class Margin:
    """A limit beside the lens's worst value for it."""

    name: str
    limit: float
    value: float
    is_default: bool

    @property
    def margin(self) -> float:
        """The room left, in the limit's unit. Negative if it is broken."""
        return self.value - self.limit if self.name.startswith("min_") else self.limit - self.value

    @property
    def is_kept(self) -> bool:
        # A thickness that equals its limit must not fail on its last bit.
        return self.margin >= -1e-12 * self.limit


@dataclass(frozen=True)
class Design:
    """A finished lens. Every figure is measured on the rounded prescription."""

    name: str
    lens: Lens
    sequence: str  # the elements of each group, as in 1-2-1
    elements: int
    rms_spot_um: float  # the RMS of `rms_spot_by_field_um`
    rms_spot_by_field_um: tuple[float, ...]  # at five fields of equal area, from the axis out
    working_distance: float
    total_track: float
    element_diameters: tuple[float, ...]  # with the mount margin
    distortion_percent: float
    glass_cost: float | None  # the sum over the elements, each maker's BK7 being 1
    margins: tuple[Margin, ...]
    # From `tolerance`: the nominal wavefront error, and what nine builds in ten achieve.
    rms_wavefront_waves: float | None = None
    as_built_waves: float | None = None
    as_built_spot_um: float | None = None

    @property
    def diameter(self) -> float:
        """Of the widest element."""
        return max(self.element_diameters)

    @property
    def magnification(self) -> float | None:
        """Paraxial, and negative. None for an object at infinity."""
        is_far = math.isinf(self.lens.object_distance)
        return None if is_far else first_order(self.lens).magnification

    @property
    def object_distance(self) -> float | None:
        """To the first surface after any window. None for an object at infinity."""
        length = self.lens.object_distance + sum(one.thickness for one in self.lens.surfaces)
        return None if math.isinf(length) else round(length - self.total_track, 9)

    def score(self, name: Score) -> float:
        """That figure, or infinity if rays fail."""
        value: float | None = getattr(self, name)
        return math.inf if value is None or math.isnan(value) else value


@dataclass(frozen=True)
class DesignResult:
    spec: Spec
    seed: int
    stop_reason: StopReason
    designs: tuple[Design, ...]  # best first
    notes: tuple[str, ...]
    ranked_by: Score
    trials: int  # of the Monte Carlo behind each design's figures as built
    pool: Records = field(repr=False, compare=False)  # the search's best, to go further from


@dataclass(frozen=True)
class Progress:
    phase: Literal["compiling", "searching", "polishing"]
    done: float  # from 0 to 1
    best_spot_um: float | None  # from the search's few rays; as built if that is the goal
