"""What a lens must do, as the user states it."""

import math
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from lenswright.generator.sequences import MAX_CEMENTED
from lenswright.glass.dispersion import LINES_NM
from lenswright.inputs import InputModel
from lenswright.optimize.layout import MAX_ELEMENTS, MAX_WAVELENGTHS

DEFAULT_MAX_ELEMENTS = 6
_BAND_NM = (300, 2500)

Length = Annotated[float, Field(gt=0, le=1e6)]
Clearance = Annotated[float, Field(ge=0, le=1e6)]
Count = Annotated[int, Field(ge=1, le=MAX_ELEMENTS)]


class Limits(InputModel):
    """Limits in mm and percent. One that is None gets a default for the lens's size."""

    min_working_distance: Clearance | None = None
    max_total_track: Length | None = None
    min_center_thickness: Length | None = None
    max_center_thickness: Length | None = None
    min_edge_thickness: Clearance | None = None
    min_air_gap: Clearance | None = None
    max_distortion_percent: Annotated[float, Field(gt=0, le=100)] | None = None
    min_off_axis_beam_percent: Annotated[float, Field(ge=0, le=200)] | None = None

    @classmethod
    def _advice(cls, key: str) -> str:
        if key in Spec.model_fields:
            return "It is not a limit: move it above [limits]."
        return super()._advice(key)


class Spec(InputModel):
    """A specification. It needs `efl`, one key for the aperture and one for the field."""

    efl: Annotated[float, Field(ge=1e-3, le=1e5)]
    f_number: Annotated[float, Field(gt=0)] | None = None
    na: Annotated[float, Field(gt=0)] | None = None
    entrance_pupil: Length | None = None
    half_field_deg: Annotated[float, Field(ge=0, le=45)] | None = None
    image_height: Clearance | None = None
    wavelengths: tuple[float, ...] = (LINES_NM["d"], LINES_NM["C"], LINES_NM["F"])
    min_elements: Count | None = None
    max_elements: Count | None = None
    sequence: tuple[int, ...] | None = None
    goal: Literal["spot"] = "spot"
    glasses: tuple[str, ...] = Field(default=("any",), min_length=1, max_length=2000)
    exclude_glasses: tuple[str, ...] = Field(default=(), max_length=2000)
    limits: Limits = Field(default_factory=Limits)

    @property
    def pupil_diameter(self) -> float:
        """The entrance pupil, whichever key gave it."""
        if self.f_number:
            return self.efl / self.f_number
        return self.entrance_pupil or 2 * (self.na or 0) * self.efl

    @property
    def field_deg(self) -> float:
        """The half field, whichever key gave it."""
        if self.image_height is None:
            return self.half_field_deg or 0.0
        return math.degrees(math.atan(self.image_height / self.efl))

    @property
    def element_range(self) -> tuple[int, int]:
        if self.sequence:
            return sum(self.sequence), sum(self.sequence)
        fewest = self.min_elements or 1
        return fewest, self.max_elements or max(fewest, DEFAULT_MAX_ELEMENTS)

    def summary(self) -> list[tuple[str, str]]:
        """Labels and values for a reader."""
        fewest, most = self.element_range
        height = self.efl * math.tan(math.radians(self.field_deg))
        pupil = self.pupil_diameter
        glass = ", ".join(self.glasses)
        if self.exclude_glasses:
            glass += " without " + ", ".join(self.exclude_glasses)
        elements = f"{fewest} to {most}" if fewest < most else str(most)
        if self.sequence:
            elements += f", in groups of {sequence_text(self.sequence)}"
        return [
            ("Focal length", f"{self.efl:g} mm"),
            (
                "Aperture",
                f"f/{self.efl / pupil:.3g}, NA {pupil / 2 / self.efl:.3g}, pupil {pupil:.4g} mm",
            ),
            ("Half field", f"{self.field_deg:.4g}°, image height {height:.4g} mm"),
            ("Wavelengths", ", ".join(f"{nm:.5g}" for nm in self.wavelengths) + " nm"),
            ("Elements", elements),
            ("Glass", glass),
        ]

    @classmethod
    def _advice(cls, key: str) -> str:
        if key in Limits.model_fields:
            return "It is a limit: move it under [limits]."
        return _ALIASES.get(key) or super()._advice(key)

    @field_validator("goal", mode="before")
    @classmethod
    def _any_case(cls, goal: Any) -> Any:
        return goal.lower() if isinstance(goal, str) else goal

    @field_validator("glasses", "exclude_glasses", mode="before")
    @classmethod
    def _one_or_many(cls, patterns: Any) -> Any:
        return [patterns] if isinstance(patterns, str) else patterns

    @field_validator("wavelengths", mode="before")
    @classmethod
    def _read_wavelengths(cls, given: Any) -> tuple[float, ...]:
        many = hasattr(given, "__iter__") and not isinstance(given, str)
        nms = tuple(map(_nanometres, given if many else [given]))
        if not 1 <= len(nms) <= MAX_WAVELENGTHS:
            raise ValueError(f"give 1 to {MAX_WAVELENGTHS} wavelengths, not {len(nms)}.")
        return nms

    @field_validator("sequence", mode="before")
    @classmethod
    def _read_sequence(cls, given: Any) -> Any:
        if not isinstance(given, str):
            return given
        if not re.fullmatch(r"\s*\d{1,3}([\s,–-]+\d{1,3})*\s*", given):
            raise ValueError(f"'{given}' is not a sequence. Give each group's elements: \"1-2-1\".")
        return [int(size) for size in re.findall(r"\d+", given)]

    @model_validator(mode="after")
    def _check(self) -> Self:
        for keys in (("f_number", "na", "entrance_pupil"), ("half_field_deg", "image_height")):
            given = [key for key in keys if getattr(self, key) is not None]
            if len(given) != 1:
                found = f", not {' and '.join(given)} together" if given else ""
                raise ValueError(f"Give one of {', '.join(keys)}{found}.")
        f_number = self.efl / self.pupil_diameter
        if not 1 - 1e-9 <= f_number <= 1000:
            key = "f_number" if self.f_number else "na" if self.na else "entrance_pupil"
            raise ValueError(
                f"{key} = {getattr(self, key):g} is f/{f_number:.3g}. "
                "The range is f/1 (NA 0.5) to f/1000."
            )
        if self.field_deg > 45 + 1e-9:
            raise ValueError(
                f"image_height = {self.image_height:g} is a half field of {self.field_deg:.1f}°, "
                "above the limit of 45°. It is the image's radius, not its diameter."
            )
        self._check_elements()
        return self

    def _check_elements(self) -> None:
        fewest, most = self.min_elements or 1, self.max_elements or MAX_ELEMENTS
        if fewest > most:
            raise ValueError(f"min_elements = {fewest} is above max_elements = {most}.")
        if self.sequence is None:
            return
        if not self.sequence or not all(1 <= size <= MAX_CEMENTED for size in self.sequence):
            raise ValueError(f"sequence needs groups of 1 to {MAX_CEMENTED} elements.")
        if not fewest <= sum(self.sequence) <= most:
            raise ValueError(
                f"sequence has {sum(self.sequence)} elements, outside min_elements = {fewest} to "
                f"max_elements = {most}."
            )


# Names that people try, which are not spelt like ours.
_ALIASES = {
    tried: f"Did you mean '{key}'?"
    for key, names in {
        "efl": "focal_length f focal",
        "f_number": "fno aperture",
        "half_field_deg": "fov hfov field",
        "entrance_pupil": "epd",
        "na": "numerical_aperture",
    }.items()
    for tried in names.split()
}


def sequence_text(groups: tuple[int, ...]) -> str:
    """The elements of each group, front to back: 1-2-1."""
    return "-".join(map(str, groups))


def _nanometres(given: Any) -> float:
    if isinstance(given, str):
        # No two lines differ only in case but d and D, which are matched first.
        for name in (given.strip(), given.strip().swapcase()):
            if name in LINES_NM:
                return LINES_NM[name]
    try:
        nm = float(given)
    except (TypeError, ValueError):
        lines = ", ".join(LINES_NM)
        raise ValueError(f"{given!r} is neither a number in nm nor a line ({lines}).") from None
    if _BAND_NM[0] <= nm * 1000 <= _BAND_NM[1]:
        raise ValueError(f"{nm:g} looks like µm. Wavelengths are in nm: write {nm * 1000:g}.")
    if not _BAND_NM[0] <= nm <= _BAND_NM[1]:
        raise ValueError(f"{nm:g} is outside {_BAND_NM[0]} to {_BAND_NM[1]} nm.")
    return nm
