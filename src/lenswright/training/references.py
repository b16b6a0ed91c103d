"""Reference lenses from a folder of lens files, brought into the networks' terms."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lenswright.errors import FileError, InputError, LensError, LenswrightError
from lenswright.formats.lens_files import read_lens
from lenswright.generator.batch import LEAST_HEIGHT, LensBatch, marginal_ray
from lenswright.generator.glass_models import FOUR_LINES_NM
from lenswright.generator.sequences import MAX_CEMENTED, MAX_ELEMENTS, Sequence, groups_of
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Lens, Surface

MAX_FILES = 20_000
_SUFFIXES = (".zmx", ".seq", ".json")


@dataclass(frozen=True)
class Reference:
    """A lens of unit focal length at its paraxial focus, without dummy surfaces or cover glass."""

    name: str
    sequence: Sequence
    surfaces: tuple[Surface, ...]
    pupil_diameter: float
    half_field_rad: float


@dataclass(frozen=True)
class References:
    used: list[Reference]
    skipped: list[str]  # each file, and why

    def batch(self) -> LensBatch:
        """With indices at d, C, F and g."""
        shape = (len(self.used), max(one.sequence.surfaces for one in self.used))
        curvature, thickness, index = np.zeros(shape), np.zeros(shape), np.ones((*shape, 4))
        for k, one in enumerate(self.used):
            for s, surface in enumerate(one.surfaces):
                curvature[k, s], thickness[k, s] = surface.curvature, surface.thickness
                index[k, s] = surface.glass.index(FOUR_LINES_NM) if surface.glass else 1
        by_lens = np.array(
            [
                (len(r.surfaces), r.sequence.stop, r.pupil_diameter, r.half_field_rad)
                for r in self.used
            ]
        )
        ray = marginal_ray(curvature, thickness, index[..., 0])
        return LensBatch(curvature, thickness, index, *ray, *by_lens.T)

    def notes(self) -> list[str]:
        if not self.used:
            return ["No references were given, so the network learns from the optical loss alone."]
        return [f"Reference lenses: {len(self.used)}.", *(f"Skipped {s}" for s in self.skipped)]

    def summary(self) -> dict[str, Any]:
        """For the card, and to tell whether a resumed run has the same lenses."""
        digest = hashlib.sha256(repr(self.used).encode()).hexdigest()[:16]
        names = [one.name for one in self.used]
        return {"Reference count": len(names), "References": names, "References' digest": digest}


def read_references(
    folder: Path | None, objection: Callable[[Reference], str | None]
) -> References:
    """The usable lenses in and under a folder. `objection` says why a recipe cannot use one."""
    found = References([], [])
    if folder is None:
        return found
    if not folder.is_dir():
        raise FileError(
            f"There is no folder of references at {folder}. Give one with --references."
        )
    paths = sorted(path for path in folder.rglob("*") if path.suffix.lower() in _SUFFIXES)
    if len(paths) > MAX_FILES:
        raise InputError(f"{folder} has more than {MAX_FILES} lens files. Choose fewer.")
    for path in paths:
        name = path.relative_to(folder).as_posix()
        try:
            reference = as_reference(name, read_lens(path))
            reason = objection(reference)
        except LenswrightError as error:
            reason = str(error).removeprefix(f"{path}: ")
        if reason:
            found.skipped.append(f"{name}: {reason}")
        else:
            found.used.append(reference)
    if not found.used:
        why = " ".join(found.skipped[:3]) or f"It has no {', '.join(_SUFFIXES)} file."
        raise InputError(f"No lens in {folder} suits this recipe. {why}")
    return found


def as_reference(name: str, lens: Lens) -> Reference:
    """Raises `LensError` for a lens that the networks cannot stand for."""
    if math.isfinite(lens.object_distance) or lens.object_glass:
        raise LensError("Its object is not at infinity in air.")
    if not all(surface.is_spherical for surface in lens.surfaces):
        raise LensError("It has an aspheric surface.")
    paraxial = first_order(lens)
    surfaces, stop = _refracting(lens)
    groups = groups_of(surface.glass is not None for surface in surfaces)
    if not groups or surfaces[-1].glass:
        raise LensError("It has no glass, or its image is immersed.")
    if sum(groups) > MAX_ELEMENTS or max(groups) > MAX_CEMENTED:
        raise LensError(f"It has over {MAX_ELEMENTS} elements, or over {MAX_CEMENTED} in a group.")
    index = [s.glass.index(FOUR_LINES_NM) if s.glass else np.ones(4) for s in surfaces]
    columns = [[s.curvature, s.thickness, n[0]] for s, n in zip(surfaces, index, strict=True)]
    (height,), (slope,) = marginal_ray(*np.transpose(columns)[:, None])
    if not (slope[-1] < 0 and height.min() > LEAST_HEIGHT):
        raise LensError("It does not form a real image behind its last surface.")
    if any(s.thickness < 0 for s in surfaces[:-1]):
        raise LensError("It has a negative thickness.")
    if any(s.glass and n[2] <= n[1] for s, n in zip(surfaces, index, strict=True)):
        raise LensError("It has a glass without dispersion.")
    efl = float(-1 / slope[-1])
    surfaces[-1] = replace(surfaces[-1], thickness=float(height[-1]) * efl)
    return Reference(
        name,
        Sequence(groups, stop, len(surfaces) > sum(groups) + len(groups)),
        tuple(surface.scaled(1 / efl) for surface in surfaces),
        paraxial.entrance_pupil_diameter / efl,
        math.atan(abs(paraxial.chief.slopes[0])),
    )


def _refracting(lens: Lens) -> tuple[list[Surface], int]:
    """The surfaces that bend light, and a stop between two groups; and the stop's number.

    A stop anywhere else moves to the nearest surface before it, or to the first.
    """
    kept: list[Surface] = []
    stop = 0
    for number, surface in enumerate(lens.surfaces, 1):
        before = kept[-1].glass if kept else None
        if surface.glass != before:
            kept.append(surface)
        elif kept and not before and number == lens.stop:
            kept.append(replace(surface, curvature=0.0))
        elif kept:
            kept[-1] = replace(kept[-1], thickness=kept[-1].thickness + surface.thickness)
        if number == lens.stop:
            stop = max(len(kept) - 1, 0)
    # Flat surfaces behind the last group are a cover glass or a stop.
    powered = max((s for s, surface in enumerate(kept) if surface.curvature), default=0)
    end = next((s for s in range(powered, len(kept)) if not kept[s].glass), len(kept))
    return kept[: end + 1], min(stop, end)
