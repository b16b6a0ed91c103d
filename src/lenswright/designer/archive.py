"""An archive of optimised lenses, each with the conditions that it was made for."""

from dataclasses import dataclass, fields
from functools import cache
from typing import Any, Self

import numpy as np

from lenswright.arrays import Floats, Ints, Records
from lenswright.designer.problem import Problem
from lenswright.files import PathLike
from lenswright.generator.general import scaled_conditions
from lenswright.generator.sequences import MAX_SURFACES
from lenswright.generator.stored import SHIPPED, Stored

KIND = "archive"
SLOTS = MAX_SURFACES + 2
_LIMITS = (
    *("min_working_distance", "max_total_track", "min_center_thickness", "max_center_thickness"),
    *("min_edge_thickness", "min_air_gap", "max_distortion_percent", "min_off_axis_beam_percent"),
)


def unit_limits(problem: Problem) -> Floats:
    """The columns that `generator.general` names, for unit focal length.

    A finite object's lens is like one for infinity whose image lies that much nearer.
    """
    geometry = problem.geometry
    limits = [
        problem.limits[name] / (100 if "percent" in name else problem.efl) for name in _LIMITS
    ]
    distance, track, *others = limits
    lengths = max(distance - geometry.magnification, 0.0), track - geometry.magnification
    return np.array(
        [2 * geometry.pupil_radius / problem.efl, geometry.half_field, *lengths, *others]
    )


def conditions(problem: Problem) -> Floats:
    return scaled_conditions(unit_limits(problem), problem.spec.wavelengths)


@dataclass(frozen=True)
class Archive:
    """Lenses of unit focal length. Surface arrays are shaped (lens, slot), as in a CANDIDATE."""

    curvature: Floats
    thickness: Floats
    index: Floats  # at d, C, F and g, shaped (lens, slot, 4)
    last: Ints
    stop: Ints
    pupil_shift: Floats
    conditions: Floats  # shaped (lens, condition)
    limits: Floats  # of its specification, as `unit_limits` gives
    spot: Floats
    regret: Floats  # ln of the spot over the best found for the same specification

    @classmethod
    def of(cls, problem: Problem, lenses: Records) -> Self:
        """From CANDIDATE records, best first."""
        used = np.arange(SLOTS) <= lenses["last"][:, None]
        used[:, 0] = False
        return cls(
            lenses["curvature"][:, :SLOTS] * used,
            lenses["thickness"][:, :SLOTS] * used,
            problem.visible_indices[lenses["glass"][:, :SLOTS] * used],
            lenses["last"],
            lenses["stop"],
            lenses["pupil_shift"],
            np.tile(conditions(problem), (len(lenses), 1)),
            np.tile(unit_limits(problem), (len(lenses), 1)),
            lenses["spot"],
            np.log(lenses["spot"] / lenses["spot"][:1]),
        ).as_stored()

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(p, f.name) for p in parts]) for f in fields(cls)))

    @classmethod
    def load(cls, path: PathLike) -> tuple[Self, dict[str, Any]]:
        """The archive, and what its file says about it."""
        stored = Stored.load(path, KIND)
        arrays = dict(stored.arrays)
        arrays["index"] = arrays.pop("glasses")[arrays["index"]]
        return cls(**arrays), stored.about

    def save(self, path: PathLike, about: dict[str, Any]) -> None:
        rows = np.ascontiguousarray(self.index).view("V16").ravel()
        glasses, places = np.unique(rows, return_inverse=True)
        packed = {
            "glasses": glasses.view(np.float32).reshape(-1, 4),
            "index": places.reshape(-1, SLOTS).astype(np.uint16),
        }
        Stored(vars(self) | packed, about).save(path)

    def as_stored(self) -> Self:
        """In the file's number types, so that a resumed build sees what an unbroken one does."""
        small = {"f": np.float32, "i": np.int16}
        return type(self)(*(a.astype(small[a.dtype.kind]) for a in vars(self).values()))

    def __len__(self) -> int:
        return len(self.last)

    def __getitem__(self, rows: Ints) -> Self:
        return type(self)(*(array[rows] for array in vars(self).values()))

    @property
    def is_glass(self) -> Records:
        return self.index[..., 0] > 1


@cache
def shipped_archive(name: str = "archive") -> Archive:
    """The general one, or "archive-objectives"."""
    return Archive.load(SHIPPED / f"{name}.safetensors")[0]
