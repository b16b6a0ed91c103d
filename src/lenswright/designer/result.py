"""What a design run gives."""

from dataclasses import dataclass
from typing import Literal

from lenswright.designer.spec import Spec
from lenswright.lens.prescription import Lens

StopReason = Literal["effort spent", "time up", "interrupted"]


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
    distortion_percent: float
    glass_cost: float | None  # the sum over the elements, each maker's BK7 being 1
    margins: tuple[Margin, ...]


@dataclass(frozen=True)
class DesignResult:
    spec: Spec
    seed: int
    stop_reason: StopReason
    designs: tuple[Design, ...]  # best first
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Progress:
    phase: Literal["compiling", "searching", "polishing"]
    done: float  # from 0 to 1
    best_spot_um: float | None  # an estimate, from the search's few rays
