"""The lines of a typed prescription that are no surface: settings, units and titles."""

import difflib
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import cast

from lenswright.errors import FileError
from lenswright.formats.draft import Draft
from lenswright.formats.tables import Row
from lenswright.glass.dispersion import LINES_NM
from lenswright.lens.prescription import Aperture, ApertureKind, Field, FieldKind, Wavelength

UNITS_MM = {"mm": 1.0, "cm": 10.0, "m": 1000.0, "in": 25.4, "inch": 25.4, "inches": 25.4}
# Each key: how people spell it, what it sets, and the units that may stand beside its value.
# A blank in a spelling stands for any or none of blank, hyphen and underscore.
_KEYS = {
    "f_number": (r"f number|f no\.?|f/#|f#", "aperture", ()),
    "entrance_pupil": ("entrance pupil(?: diameter)?|epd", "aperture", ("mm",)),
    "object_na": ("object na", "aperture", ()),
    "image_na": ("image na", "aperture", ()),
    "half_field_deg": (
        "half field(?: angle| of view)?(?: deg)?|hfov",
        "field",
        ("deg", "degrees", "°"),
    ),
    "image_height": ("image height", "field", ("mm",)),
    "object_height": ("object height", "field", ("mm",)),
    "wavelengths": ("wavelengths?(?: nm)?", "wavelengths", ("nm",)),
    "object_distance": ("object distance", "object distance", ("mm",)),
    "stop": ("stop", "stop", ()),
    "unit": ("units?", "unit", ()),
}
_SPELLED = "|".join(f"(?P<{key}>{row[0]})" for key, row in _KEYS.items()).replace(" ", "[-_ ]?")
_SETTING = re.compile(
    rf"(?:{_SPELLED})(?: ?[(\[](?P<beside>[^)\]]*)[)\]])?(?: ?[=:] ?| )(?P<value>.+)", re.IGNORECASE
)
_FIELD_KINDS = {"half_field_deg": "angle", "image_height": "real_image_height"}
_IN_UNIT = re.compile(
    r"[#( ]*(?:all )?(?:dimensions|lengths|units|values)(?: are)?(?: given)? in (\w+)[.) ]*",
    re.IGNORECASE,
)
_ASSIGNMENT = re.compile(r"([^\W\d][^=:]*)[=:] ?[-+.]?\d")


@dataclass
class Settings:
    """Applies rows such as `f_number = 2.8` to the draft."""

    draft: Draft
    number: Callable[[str, str], float]  # from a cell, and what it is meant to hold
    _given: dict[str, tuple[int, object]] = field(default_factory=dict)

    def read(self, row: Row) -> bool:
        """Apply the row, if it is a setting."""
        text = " ".join(filter(None, row.cells))
        if said := _IN_UNIT.fullmatch(text):
            self.declare_unit(said[1].lower(), row.line)
            return True
        if not (match := _SETTING.fullmatch(text)):
            return False
        key = next(key for key in _KEYS if match[key])
        typed = match["value"].lstrip("=: ").replace("°", " °").split()
        words = [word for one in typed if (word := one.strip("[],;\"'"))]
        if not words or (key == "stop" and (len(words) > 1 or "=" not in text)):
            return False  # a surface's row can start with "stop" too
        if key == "unit":
            self.declare_unit(words[0].lower(), row.line)
            return True
        _, subject, units = _KEYS[key]
        beside = [match["beside"].lower()] if match["beside"] else []
        beside += [words.pop()] if len(words) > 1 and words[-1] in units else []
        if not set(beside) <= set(units) or (len(words) > 1 and key != "wavelengths"):
            count = "numbers" if key == "wavelengths" else "one number"
            unit = f" in {units[0]}".replace("mm", "the table's unit") if units else ""
            raise FileError(
                f"Line {row.line}: {key} takes {count}{unit}, with a decimal point, on a line of "
                "its own."
            )
        if "mm" in beside:
            self.declare_unit("mm", row.line)
        self._once(subject, (key, words), row.line)
        if key == "wavelengths":
            nms = [LINES_NM.get(word) or self.number(word, "wavelength") for word in words]
            self.draft.wavelengths = [Wavelength(nm) for nm in nms]
        else:
            self._set(key, self.number(re.sub(r"(?i)^f/", "", words[0]), key))
        return True

    def declare_unit(self, name: str, line: int) -> None:
        """All of a table's lengths have one unit."""
        if name not in UNITS_MM:
            raise FileError(f"Line {line}: the unit is none of {', '.join(UNITS_MM)}.")
        self._once("unit", UNITS_MM[name], line)
        self.draft.unit_mm = UNITS_MM[name]

    def pass_over(self, title: Row) -> None:
        """A title may give a value. Refuse what is meant as a setting, and note the rest."""
        text = " ".join(title.cells)
        if not (match := _ASSIGNMENT.match(text)):
            return
        typed = re.sub(r"\W+", "_", match[1].strip().lower())
        if near := difflib.get_close_matches(typed, _KEYS, n=1, cutoff=0.75):
            raise FileError(
                f"Line {title.line}: '{match[1].strip():.40}' is no setting. Write {near[0]}, or "
                "put # before the line."
            )
        self.draft.notes.append(
            f"Line {title.line} is read as a title, and sets nothing: {text:.60}"
        )

    def _once(self, subject: str, value: object, line: int) -> None:
        first, earlier = self._given.setdefault(subject, (line, value))
        if earlier != value:
            where = f"Line {line} gives" if first == line else f"Lines {first} and {line} give"
            raise FileError(f"{where} the {subject} in two ways. Keep to one.")

    def _set(self, key: str, value: float) -> None:
        draft = self.draft
        if key == "object_distance":
            draft.surfaces[0].thickness = value
        elif key == "stop":
            draft.stop = int(min(value, 1e6))
        elif _KEYS[key][1] == "aperture":
            draft.aperture = Aperture(cast(ApertureKind, key), value)
        else:
            draft.field_kind = cast(FieldKind, _FIELD_KINDS.get(key, key))
            draft.fields = [Field(share * value) for share in ((0, 0.7, 1) if value else (0,))]
