"""The lines of a .zmx file, sorted by what they belong to, and its configurations."""

from dataclasses import dataclass, field

from lenswright.errors import FileError
from lenswright.formats.numerals import number, whole
from lenswright.lens.prescription import MAX_FIELDS, MAX_SURFACES

MAX_LINES = 200_000
_MAX_WORDS = MAX_FIELDS + 2  # enough to tell that a line lists too many fields
_OLD_SPELLINGS = {
    **{"XFLD": "XFLN", "YFLD": "YFLN", "FWGT": "FWGN", "WAVN": "WAVL", "WWGN": "WWGT"},
    **{"ZVDX": "VDXN", "ZVDY": "VDYN", "ZVCX": "VCXN", "ZVCY": "VCYN", "ZVAN": "VANN"},
}
_NUMBERED = ("PARM", "XDAT", "WAVM")  # the first word after these tells them apart
_APERTURES = ("ENPD", "FNUM", "OBNA", "FLOA")
_SYSTEM = {
    *_APERTURES,
    *_OLD_SPELLINGS.values(),
    *("MODE", "NAME", "UNIT", "GCAT", "FTYP", "WAVM", "PWAV", "RAIM", "ENVD", "GFAC", "MNUM"),
}

# What a configuration's operands overwrite: a surface's line, or an item of a system line.
_SURFACE_OPERANDS = {
    **{"THIC": "DISZ", "CRVT": "CURV", "CONN": "CONI", "SDIA": "DIAM", "GLSS": "GLAS"},
    **{"IGNR": "IGNR", "PRAM": "PARM", "EDVA": "XDAT"},
}
_FIELD_OPERANDS = {
    **{"XFIE": "XFLN", "YFIE": "YFLN", "FLWT": "FWGN", "FVAN": "VANN"},
    **{"FVDX": "VDXN", "FVDY": "VDYN", "FVCX": "VCXN", "FVCY": "VCYN"},
}
_SYSTEM_OPERANDS = {
    **{"PRWV": ("PWAV", 0), "PWAV": ("PWAV", 0), "TEMP": ("ENVD", 0), "PRES": ("ENVD", 1)},
    **{"FLTP": ("FTYP", 0), "TELE": ("FTYP", 1), "RAAM": ("RAIM", 1)},
}
_MODEL_GLASS_OPERANDS = {"MIND": 3, "MABB": 4, "MDPG": 5}
_WITHOUT_EFFECT = ("MOFF", "LTTL", "CWGT", "MCOM", "COTN", "CHZN", "MCSD", "SDRW", "HOLD", "GCRS")


class Lines(dict[str, list[str]]):
    """The words of some lines, by each line's first word. What is missing has a default."""

    def word(self, key: str, place: int = 0, default: str = "") -> str:
        words = self.get(key, ())
        return words[place].upper() if place < len(words) else default

    def number(self, key: str, place: int = 0, default: float = 0.0) -> float:
        word = self.word(key, place)
        try:
            return number(word) if word not in ("", '""') else default
        except FileError as error:
            raise FileError(f"On the {key} line, {error}") from None

    def whole(self, key: str, place: int = 0, default: int = 0) -> int:
        return whole(str(self.number(key, place, default)))

    def numbers(self, key: str) -> list[float]:
        return [self.number(key, place) for place in range(len(self.get(key, ())))]

    def put(self, key: str, place: int, word: str, filler: str = "0") -> None:
        words = self.setdefault(key, [])
        words += [filler] * (place + 1 - len(words))
        words[place] = word


@dataclass
class ZmxFile:
    system: Lines = field(default_factory=Lines)
    surfaces: list[Lines] = field(default_factory=list)
    operands: list[list[str]] = field(default_factory=list)  # of the configurations


def parse_zmx(text: str) -> ZmxFile:
    file = ZmxFile()
    lines = text.split("\n" if "\n" in text else "\r", MAX_LINES)
    if len(lines) > MAX_LINES:
        raise FileError(f"It has more than {MAX_LINES:,} lines, which is the limit.")
    for line in lines:
        words = line.split(maxsplit=_MAX_WORDS)[:_MAX_WORDS]
        if not words:
            continue
        name = words[0].upper()
        key = name = _OLD_SPELLINGS.get(name, name)
        if name in _NUMBERED and len(words) > 1:
            key = f"{name} {whole(words.pop(1))}"
        if name == "SURF":
            if len(file.surfaces) >= MAX_SURFACES + 2:
                raise FileError(f"It has more than {MAX_SURFACES} surfaces, which is the limit.")
            file.surfaces.append(Lines(SURF=words[1:]))
        elif "MNUM" in file.system and len(words) > 3 and name != "TOL" and words[2].isdigit():
            file.operands.append([name, *words[1:]])
        elif name in _SYSTEM:
            file.system[key] = words[1:]
        elif file.surfaces:
            # The merit function follows the last surface, and must not overwrite its lines.
            file.surfaces[-1].setdefault(key, words[1:])
    if not file.surfaces:
        raise FileError("It has no SURF line, so it is not a Zemax lens file.")
    return file


def set_configuration(file: ZmxFile, chosen: int, *, is_saved: bool) -> list[str]:
    """Write one configuration's values over the lines that they control. Returns notes."""
    notes = []
    for name, target, configuration, value, *rest in file.operands:
        if configuration != str(chosen) or name in _WITHOUT_EFFECT:
            continue
        if not _set(file, name, whole(target), value, rest):
            if name in ("APMN", "APMX", "APDX", "APDY", "APDF", "APDT"):
                notes.append(f"The configuration's operand {name} is left out.")
            elif not is_saved:
                raise FileError(
                    f"Its configurations use the operand {name:.20}, which cannot be applied. Save "
                    "the file with the configuration that you want as the current one."
                )
    return notes


def _set(file: ZmxFile, name: str, target: int, value: str, rest: list[str]) -> bool:
    """Apply one operand, if it is a known one."""
    system = file.system
    on_surface = name in _SURFACE_OPERANDS or name in _MODEL_GLASS_OPERANDS
    if (on_surface and not 0 <= target < len(file.surfaces)) or not 0 <= target <= MAX_SURFACES:
        raise FileError(f"Its configuration operand {name:.20} {target} points at nothing.")
    if name in _MODEL_GLASS_OPERANDS:
        file.surfaces[target].put("GLAS", _MODEL_GLASS_OPERANDS[name], value)
    elif name == "GLSS":
        if file.surfaces[target].word("GLAS") != value.strip('"').upper():
            file.surfaces[target]["GLAS"] = [value]
    elif name in ("PRAM", "EDVA") and len(rest) > 1:
        file.surfaces[target].put(f"{_SURFACE_OPERANDS[name]} {whole(rest[1])}", 0, value)
    elif on_surface:
        file.surfaces[target].put(_SURFACE_OPERANDS[name], 0, value)
        if name == "SDIA":
            file.surfaces[target].put("DIAM", 1, "1")
    elif name in _FIELD_OPERANDS and 0 < target <= MAX_FIELDS:
        system.put(_FIELD_OPERANDS[name], target - 1, value, "1" if name == "FLWT" else "0")
    elif name in ("WAVE", "WLWT"):
        system.put(f"WAVM {target}", int(name == "WLWT"), value)
    elif name in _SYSTEM_OPERANDS:
        system.put(*_SYSTEM_OPERANDS[name], value)
    elif name == "APER":
        for key in set(_APERTURES) & set(system):
            system.put(key, 0, value)
    elif name == "STPS":
        for place, surface in enumerate(file.surfaces):
            surface.pop("STOP", None)
            if place == whole(value):
                surface["STOP"] = []
    else:
        return False
    return True
