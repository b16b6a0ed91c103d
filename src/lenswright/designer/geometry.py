"""A specification's first order: where the object lies, and what sizes the beam and the field."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

from lenswright.optimize.layout import (
    ANGLE,
    FREE,
    GIVEN,
    IMAGE_NA,
    OBJECT_NA,
    ON_IMAGE,
    ON_OBJECT,
    PUPIL,
    SOLVED,
)

if TYPE_CHECKING:
    from lenswright.designer.spec import Spec

APERTURE_KEYS = ("f_number", "na", "entrance_pupil", "working_f_number", "object_na")
FIELD_KEYS = ("half_field_deg", "image_height", "object_height")
_DEPTH = 1.15  # a lens's principal plane lies about this much further off than its first surface


@dataclass(frozen=True)
class Geometry:
    """In mm and radians. What the specification leaves open is that of a thin lens."""

    efl: float
    magnification: float  # its size; 0 for an object at infinity
    distance: float  # from the object to the first surface
    distance_kind: int
    aperture_kind: int
    aperture: float  # the pupil's radius, or a numerical aperture
    field_kind: int
    field: float

    @property
    def finite(self) -> bool:
        return self.magnification > 0

    @property
    def _reach(self) -> float:
        return self.efl * (1 + 1 / self.magnification)

    @property
    def pupil_radius(self) -> float:
        if self.aperture_kind == PUPIL:
            return self.aperture
        sine = self.aperture * (self.magnification if self.aperture_kind == IMAGE_NA else 1)
        return sine * self._reach

    @property
    def image_na(self) -> float:
        return self.pupil_radius / (self.efl * (1 + self.magnification))

    @property
    def half_field(self) -> float:
        if self.field_kind == ANGLE:
            return self.field
        on_image = self.field * (self.magnification if self.field_kind == ON_OBJECT else 1)
        return math.atan(on_image / (self.efl * (1 + self.magnification)))

    @property
    def image_height(self) -> float:
        return self.efl * (1 + self.magnification) * math.tan(self.half_field)


def geometry_of(spec: Spec) -> Geometry:
    """Raises ValueError, as pydantic wants, where keys are missing or disagree."""
    if scope := spec.microscope:
        keys = ("efl", "object_distance", "magnification", *APERTURE_KEYS, *FIELD_KEYS)
        if twice := _given(spec, keys):
            raise ValueError(
                f"[microscope] sets the focal length, aperture and field. Remove {twice[0]}, or "
                "move it under [microscope] if it is that table's."
            )
        efl = scope.tube_lens / scope.magnification
        field = math.atan(scope.field_number / 2 / scope.tube_lens)
        return Geometry(efl, 0.0, math.inf, GIVEN, PUPIL, scope.na * efl, ANGLE, field)
    conjugates = efl, magnification, _, _ = _conjugates(spec)
    aperture_key, field_key = (_one_of(spec, keys) for keys in (APERTURE_KEYS, FIELD_KEYS))
    for key in {aperture_key, field_key} & {"object_na", "object_height"}:
        if not magnification:
            raise ValueError(f"{key} needs a finite object: give object_distance or magnification.")
    size, field = getattr(spec, aperture_key), getattr(spec, field_key)
    if aperture_key == "f_number" and not spec.efl:
        raise ValueError(
            "f_number is the focal length over the pupil, and efl is not given. Give "
            "working_f_number, na or object_na."
        )
    if aperture_key == "working_f_number":
        aperture_key, size = "na", 0.5 / size
    aperture = {
        "f_number": (PUPIL, efl / size / 2),
        "entrance_pupil": (PUPIL, size / 2),
        "na": (IMAGE_NA, size) if magnification else (PUPIL, size * efl),
        "object_na": (OBJECT_NA, size),
    }[aperture_key]
    if field_key == "half_field_deg" and magnification:
        # An angle at the pupil would let a design shrink the field by moving its pupil.
        reach = spec.object_distance or efl * (1 + 1 / magnification)
        field_key, field = "object_height", reach * math.tan(math.radians(field))
    extent = {
        "half_field_deg": (ANGLE, math.radians(field)),
        "image_height": (ON_IMAGE, field) if magnification else (ANGLE, math.atan(field / efl)),
        "object_height": (ON_OBJECT, field),
    }[field_key]
    return Geometry(*conjugates, *aperture, *extent)


def _given(spec: Spec, keys: tuple[str, ...]) -> list[str]:
    return [key for key in keys if getattr(spec, key) is not None]


def _one_of(spec: Spec, keys: tuple[str, ...]) -> str:
    given = _given(spec, keys)
    if len(given) != 1:
        found = f", not {' and '.join(given)} together" if given else ""
        raise ValueError(f"Give one of {', '.join(keys)}{found}.")
    return given[0]


def _conjugates(spec: Spec) -> tuple[float, float, float, int]:
    efl, distance, length = spec.efl, spec.object_distance, spec.limits.max_conjugate_length
    size = abs(spec.magnification or 0.0)
    if efl and distance and size:
        raise ValueError("Give two of efl, object_distance and magnification: they set the third.")
    if efl and size:
        return efl, size, efl * (1 + 1 / size), SOLVED
    if efl and distance:
        if distance < 1.02 * efl:
            raise ValueError(
                f"object_distance = {distance:g} is about efl or less, where a thin lens forms no "
                "real image. Give magnification, and min_object_distance under [limits]."
            )
        return efl, efl / (distance - efl), distance, GIVEN
    if efl:
        return efl, 0.0, math.inf, GIVEN
    if size and distance:
        return _DEPTH * distance * size / (1 + size), size, distance, GIVEN
    if size and length:
        efl = length * size / (1 + size) ** 2
        return efl, size, efl * (1 + 1 / size) / _DEPTH, FREE
    if size:
        raise ValueError(
            "magnification does not set the lens's size. Add efl, object_distance, or "
            "max_conjugate_length under [limits]."
        )
    raise ValueError("efl is required, unless magnification or [microscope] is given.")
