"""What a lens must do, as the user states it."""

import math
import re
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import Field, field_validator, model_validator

from lenswright.designer.geometry import APERTURE_KEYS, FIELD_KEYS, Geometry, geometry_of
from lenswright.designer.spec_tables import Clearance, Length, Limits, Microscope, Plate
from lenswright.designer.wavelengths import read_wavelengths
from lenswright.errors import InputError
from lenswright.files import PathLike
from lenswright.generator.sequences import MAX_CEMENTED, MAX_ELEMENTS
from lenswright.glass.dispersion import LINES_NM
from lenswright.inputs import InputModel, read_toml
from lenswright.lens.prescription import Wavelength
from lenswright.optimize.layout import MAX_PLATE_FACES

DEFAULT_MAX_ELEMENTS = 6
Goal = Literal["as-built", "spot"]
Count = Annotated[int, Field(ge=1, le=MAX_ELEMENTS)]
Positive = Annotated[float, Field(gt=0, le=1e6)]


class Spec(InputModel):
    """A specification. It needs a size, one key for the aperture and one for the field."""

    efl: Annotated[float, Field(ge=1e-3, le=1e5)] | None = None
    object_distance: Length | None = None
    magnification: Annotated[float, Field(ge=-100, le=100)] | None = None
    f_number: Positive | None = None
    na: Positive | None = None
    entrance_pupil: Length | None = None
    working_f_number: Positive | None = None
    object_na: Positive | None = None
    half_field_deg: Annotated[float, Field(ge=0, lt=90)] | None = None
    image_height: Clearance | None = None
    object_height: Clearance | None = None
    wavelengths: tuple[float, ...] = (LINES_NM["d"], LINES_NM["C"], LINES_NM["F"])
    wavelength_weights: tuple[Annotated[float, Field(ge=0, le=1e6)], ...] | None = None
    min_elements: Count | None = None
    max_elements: Count | None = None
    sequence: tuple[int, ...] | None = None
    stop: Literal["free", "front"] | Count = "free"  # a number is of the element before it
    stop_distance: Length | None = None
    goal: Goal = "as-built"
    grade: str = "precision"
    glasses: tuple[str, ...] | None = Field(default=None, min_length=1, max_length=2000)
    exclude_glasses: tuple[str, ...] = Field(default=(), max_length=2000)
    catalogs: tuple[str, ...] = Field(default=(), max_length=20)
    microscope: Microscope | None = None
    cover_glass: tuple[Plate, ...] = Field(default=(), max_length=MAX_PLATE_FACES // 2)
    object_window: Plate | None = None
    limits: Limits = Field(default_factory=Limits)

    _MOST_NA: ClassVar[float] = 0.5
    _MOST_FIELD_DEG: ClassVar[float] = 45.0

    @classmethod
    def load(cls, path: PathLike, **changes: Any) -> Self:
        """Read a TOML file. A change replaces its key, and those that would contradict it."""
        replaced = set(changes).union(
            *(keys for keys in (APERTURE_KEYS, FIELD_KEYS) if changes.keys() & set(keys)),
            ["wavelength_weights"] if "wavelengths" in changes else [],
            ["stop_distance"] if str(changes.get("stop", "front")).lower() != "front" else [],
        )
        stored = {key: v for key, v in read_spec_keys(path).items() if key.lower() not in replaced}
        try:
            return cls(**stored, **changes)
        except InputError as error:
            raise InputError(f"{path}: {error}", error.fields) from None

    def to_toml(self) -> str:
        """The text of a file that `load` reads as this specification."""
        import tomli_w

        stated = {"goal": self.goal} | self.model_dump(exclude_defaults=True)
        return tomli_w.dumps(stated)

    @property
    def geometry(self) -> Geometry:
        return geometry_of(self)

    @property
    def focal_length(self) -> float:
        """`efl`, or what it comes to: exactly for a microscope, else for a thin lens."""
        return self.geometry.efl

    @property
    def pupil_diameter(self) -> float:
        """The entrance pupil, whichever key gave it."""
        return 2 * self.geometry.pupil_radius

    @property
    def field_deg(self) -> float:
        """The half field, whichever key gave it."""
        return self.half_field_deg or math.degrees(self.geometry.half_field)

    @property
    def spectrum(self) -> tuple[Wavelength, ...]:
        weights = self.wavelength_weights or [1.0] * len(self.wavelengths)
        return tuple(map(Wavelength, self.wavelengths, weights))

    @property
    def element_range(self) -> tuple[int, int]:
        if self.sequence:
            return sum(self.sequence), sum(self.sequence)
        fewest = max(self.min_elements or 1, self.stop + 1 if isinstance(self.stop, int) else 1)
        return fewest, self.max_elements or max(fewest, DEFAULT_MAX_ELEMENTS)

    def summary(self) -> list[tuple[str, str]]:
        """Labels and values for a reader: size, aperture and field first."""
        from lenswright.designer.spec_summary import summary

        return summary(self)

    @classmethod
    def _advice(cls, key: str) -> str:
        if key in Limits.model_fields:
            return "It is a limit: move it under [limits]."
        if key in Microscope.model_fields:
            return "Move it under [microscope], with magnification and na."
        return _ALIASES.get(key) or super()._advice(key)

    @model_validator(mode="before")
    @classmethod
    def _microscope_keys_in_place(cls, given: Any) -> Any:
        """Or a user who has given magnification would read that it is required."""
        if isinstance(given, dict) and isinstance(table := given.get("microscope"), dict):
            for key in ("magnification", "na"):
                if given.get(key) and key not in map(str.lower, table):
                    raise ValueError(f"Move {key} under [microscope].")
        return given

    @field_validator("goal", "stop", mode="before")
    @classmethod
    def _any_spelling(cls, word: Any) -> Any:
        return re.sub(r"[\s_]+", "-", word.strip().lower()) if isinstance(word, str) else word

    @field_validator("stop", mode="wrap")
    @classmethod
    def _read_stop(cls, given: Any, handler: Any) -> Any:
        try:
            return handler(given)
        except ValueError:
            raise ValueError(
                f'{given!r} is not "free", "front", or the number of the element before the stop.'
            ) from None

    @field_validator("object_distance", mode="before")
    @classmethod
    def _infinite_is_default(cls, distance: Any) -> Any:
        return None if distance == math.inf else distance

    @field_validator("cover_glass", mode="before")
    @classmethod
    def _one_plate(cls, given: Any) -> Any:
        return given if isinstance(given, list | tuple) else [given] if given else []

    @field_validator("grade", "catalogs", mode="before")
    @classmethod
    def _paths_as_text(cls, given: Any) -> Any:
        if isinstance(given, list | tuple):
            return [str(one) if isinstance(one, Path) else one for one in given]
        return str(given) if isinstance(given, Path) else given

    @field_validator("glasses", "exclude_glasses", "catalogs", mode="before")
    @classmethod
    def _one_or_many(cls, patterns: Any) -> Any:
        return [str(patterns)] if isinstance(patterns, str | Path) else patterns

    @field_validator("wavelengths", mode="before")
    @classmethod
    def _read_wavelengths(cls, given: Any) -> tuple[float, ...]:
        return read_wavelengths(given)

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
        self._check_range(self.geometry)
        weights = self.wavelength_weights
        if weights is not None and not (len(weights) == len(self.wavelengths) and any(weights)):
            raise ValueError(
                f"wavelength_weights needs one weight for each of the {len(self.wavelengths)} "
                "wavelengths, and not all 0."
            )
        self._check_elements()
        self._check_stop()
        return self

    def _check_range(self, geometry: Geometry) -> None:
        aperture, field = (
            next((f"{key} = {v:g}" for key in keys if (v := getattr(self, key))), "[microscope]")
            for keys in (APERTURE_KEYS, FIELD_KEYS)
        )
        fastest = geometry.image_na * max(geometry.magnification, 1)
        if not (self.microscope or 0.0005 - 1e-12 <= fastest <= self._MOST_NA + 1e-9):
            raise ValueError(
                f"{aperture} is f/{0.5 / fastest:.3g}{' in use' * geometry.finite}. The range is "
                f"f/{0.5 / self._MOST_NA:.2g} (NA {self._MOST_NA:g}) to f/1000."
            )
        if self.field_deg > self._MOST_FIELD_DEG + 1e-9:
            raise ValueError(
                f"{field} is a half field of {self.field_deg:.1f}°, above the limit of "
                f"{self._MOST_FIELD_DEG:g}°. It is measured from the axis, not across the field."
            )
        if self.magnification is not None and abs(self.magnification) < 1e-5:
            raise ValueError("Leave out magnification for an object at infinity.")
        for key in ("min_object_distance", "max_conjugate_length", "max_working_f_number"):
            if getattr(self.limits, key) and not geometry.finite:
                raise ValueError(f"{key} needs a finite object: give magnification.")
        if self.object_window and not geometry.finite:
            raise ValueError(
                "object_window needs a finite object. In collimated light a window does nothing; "
                "a microscope's cover glass is cover_glass."
            )

    def _check_stop(self) -> None:
        if self.stop_distance and self.stop != "front":
            raise ValueError('stop_distance is from a stop in front: add stop = "front".')
        if not isinstance(self.stop, int):
            return
        if self.stop >= (sum(self.sequence or ()) or self.max_elements or MAX_ELEMENTS):
            raise ValueError(f"stop = {self.stop} needs at least {self.stop + 1} elements.")
        if self.sequence and self.stop not in accumulate(self.sequence):
            raise ValueError(f"stop = {self.stop} lies inside a cemented group of sequence.")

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


class WideSpec(Spec):
    """With the apertures and fields that can be improved, though not designed from nothing."""

    _MOST_NA: ClassVar[float] = 1.5
    _MOST_FIELD_DEG: ClassVar[float] = 80.0


# Names that people try, which are not spelt like ours.
_ALIASES = {
    tried: f"Did you mean '{key}'?"
    for key, names in {
        "efl": "focal_length f focal",
        "f_number": "fno aperture",
        "half_field_deg": "fov hfov field",
        "entrance_pupil": "epd",
        "na": "numerical_aperture",
        "cover_glass": "coverslip cover_slip cover window filter",
        "wavelength_weights": "weights",
        "catalogs": "agf",
    }.items()
    for tried in names.split()
}


def read_spec_keys(path: PathLike) -> dict[str, Any]:
    """What a specification's file states, unchecked. The files that it names lie beside it."""
    stored = read_toml(path)
    for key, value in stored.items():
        if key.lower() == "catalogs" and isinstance(value, str | list):
            names = [value] if isinstance(value, str) else value
            stored[key] = [str(Path(path).parent / str(name)) for name in names]
        elif key.lower() == "grade" and str(value).lower().endswith(".toml"):
            stored[key] = str(Path(path).parent / value)
    return stored


def sequence_text(groups: tuple[int, ...]) -> str:
    """The elements of each group, front to back: 1-2-1."""
    return "-".join(map(str, groups))
