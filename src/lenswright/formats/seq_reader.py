"""CODE V sequence files: from their commands to a draft of the lens."""

import math
import re
from dataclasses import dataclass, field

from lenswright.errors import FileError
from lenswright.formats.draft import (
    AIMINGS,
    FAR,
    Draft,
    SurfaceDraft,
    note_environment,
    odd_aperture_note,
)
from lenswright.formats.numerals import distance, number, whole
from lenswright.formats.seq_commands import Command, seq_commands
from lenswright.formats.seq_glass import PrivateCatalog
from lenswright.formats.seq_writer import ASPHERE_POWERS, FIELD_COMMANDS
from lenswright.formats.solves import Solve, SolveKind
from lenswright.glass.dispersion import LINES_NM
from lenswright.lens.prescription import MAX_FIELDS, Aperture, ApertureKind, Field, Wavelength

_UNITS_MM = {"M": 1.0, "C": 10.0, "I": 25.4}
_APERTURES: dict[str, ApertureKind] = {
    "EPD": "entrance_pupil",
    "FNO": "working_f_number",
    "NA": "image_na",
    "NAO": "object_na",
}
_FIELD_KINDS = {name[1:]: kind for kind, name in FIELD_COMMANDS.items()}
_LISTS = {"WL", "WTW", "WTF", "VUX", "VLX", "VUY", "VLY", "REF", "TEM", "PRE"}
_SOLVES: dict[str, SolveKind] = {
    "UMY": "marginal_slope",
    "UCY": "chief_slope",
    "HMY": "marginal_height",
    "HCY": "chief_height",
}
_UNTRACEABLE = {
    **dict.fromkeys(("CYL", "XTO", "YTO", "AAS"), "a cylinder, toroid or anamorphic asphere"),
    **dict.fromkeys(("DIF", "HOE", "HOL"), "diffractive"),
    **dict.fromkeys(("GRT", "GRO", "GRS"), "a grating"),
    **dict.fromkeys(("MOD", "MFL"), "an ideal lens module"),
    **dict.fromkeys(("SPL", "UDS", "UD1", "UD2", "UD3", "THG"), "of a special shape"),
    **dict.fromkeys(("NSS", "ARR"), "non-sequential or an array"),
    **dict.fromkeys(("GLB", "RET"), "a coordinate break"),
}
_DECENTERS = ("XDE", "YDE", "ZDE", "ADE", "BDE", "CDE")
_EDITS = ("IN", "RES", "INS", "DEL", "FLY", "SCA", "COP", "FOR", "IF")
# Variable codes, labels, drawing and tolerance data, and the details of what is refused anyway.
_WITHOUT_EFFECT = re.compile(
    r"LEN|INI|SLB|CON|ASP|SPH|CCY|THC|GLC|GC[12]|[A-HJK]C|CCF|SCC|[XYZABC]DC|DER|CLS|CUM|THM|CA|IC"
    r"|CWL|POL|DAR|BEN|REV|WID|PIN|MLT|H[A-Z]{2}|DL[A-Z]|TR[XY]|BT[XY]|FRZ|VAR|SET|OUT|VER|EXC"
)


@dataclass
class _Reader:
    draft: Draft
    in_radii: bool
    private: PrivateCatalog = field(default_factory=PrivateCatalog)
    glass_words: dict[int, str] = field(default_factory=dict)
    lists: dict[str, list[float]] = field(default_factory=dict)
    has_image: bool = False
    ignored: set[str] = field(default_factory=set)

    def read(self, command: Command) -> None:
        name, words, draft = command.name, command.words, self.draft
        if re.fullmatch(r"S([OI]|\d*)", name):
            self._read_surface(command)
        elif name in _APERTURES:
            draft.aperture = Aperture(_APERTURES[name], number(words[0]))
        elif name[0] in "XY" and name[1:] in _FIELD_KINDS:
            draft.field_kind = _FIELD_KINDS[name[1:]]
            self._read_list(name[0], command)
        elif name in _LISTS:
            self._read_list(name, command)
        elif name == "TIT":
            draft.name = draft.name if command.qualifiers else " ".join(words).strip("'\"").strip()
        elif name == "DIM":
            if words[0][0].upper() not in _UNITS_MM:
                raise FileError("DIM takes M, C or I.")
            draft.unit_mm = _UNITS_MM[words[0][0].upper()]
        elif name == "RDM":
            self.in_radii = _is_yes(words)
        elif name == "AIM":
            draft.aiming = next((one for one in AIMINGS if one == words[0].lower()), "real")
        elif name == "PIM":
            draft.focus = _is_yes(words)
        elif name == "RED":
            draft.solves.append(Solve(0, "magnification", -number(words[0])))
        elif name == "PIK":
            self._read_pickup([word.upper() for word in words])
        elif name in _EDITS or name[0] == "^":
            raise FileError(
                f"{name} is a macro or editing command. Save the lens with WRL instead."
            )
        elif not self._read_surface_data(command) and not _WITHOUT_EFFECT.fullmatch(name):
            self.ignored.add(name[:10])

    def _read_list(self, key: str, command: Command) -> None:
        values = [number(word) for word in command.words]
        item = command.qualifiers.get("F") or command.qualifiers.get("W")
        start = whole(item) - 1 if item else 0
        if not 0 <= start <= MAX_FIELDS:
            raise FileError(f"There is no field or wavelength {item}.")
        held = self.lists[key] = self.lists.get(key, []) if item else []
        held += [float(key.startswith("WT"))] * (start - len(held))
        held[start : start + len(values)] = values

    def _read_surface(self, command: Command) -> None:
        surfaces, label = self.draft.surfaces, command.name[1:]
        if not surfaces:
            self.draft.add(SurfaceDraft(thickness=math.inf))
        if label == "O" or (label.isdigit() and int(label) < len(surfaces)):
            place = self._place(label)
        elif self.has_image:
            raise FileError("A surface follows the image surface SI.")
        else:
            self.draft.add(SurfaceDraft())
            place, self.has_image = len(surfaces) - 1, label == "I"
        words = command.words
        if words:
            surfaces[place].curvature = _curvature(words[0], self.in_radii)
        if words[1:]:
            surfaces[place].thickness = distance(words[1])
        if words[2:]:
            self.glass_words[place] = words[2]

    def _place(self, label: str | None) -> int:
        last = len(self.draft.surfaces) - 1
        named = {None: last, "O": 0, "I": last if self.has_image else -1, "S": self.draft.stop or 1}
        place = named[label] if label in named else whole(label or "")
        if not 0 <= place <= last:
            raise FileError("It refers to a surface that has not been defined.")
        return place

    def _read_surface_data(self, command: Command) -> bool:
        """Apply a command that changes one surface, if it is one."""
        name, words, draft = command.name, command.words, self.draft
        if not draft.surfaces or _WITHOUT_EFFECT.fullmatch(name):
            return False
        place = self._place(command.qualifiers.get("S"))
        surface, first = draft.surfaces[place], words[0].upper() if words else ""
        if name in ("CUY", "RDY", "THI") and first.isalpha() and not first.startswith("INF"):
            self._read_solve(place, first, words[1:])
        elif name in ("CUY", "RDY"):
            surface.curvature = _curvature(words[0], name == "RDY")
        elif name == "THI":
            surface.thickness = distance(words[0])
        elif name in ("GLA", "GL1"):
            self.glass_words[place] = words[0] if words else ""
        elif name == "STO":
            draft.stop = place if not words or _is_yes(words) else draft.stop
        elif name == "K":
            surface.conic = number(words[0])
        elif name in ASPHERE_POWERS:
            surface.terms[ASPHERE_POWERS[name]] = number(words[0])
        elif name == "SCO":
            power = whole(command.qualifiers.get("C") or _special_term(words.pop(0))) - 1
            surface.terms[power] = number(words[0])
            surface.conic = surface.terms.pop(0, surface.conic)
        elif name == "CIR" and not {"OBS", "HOL"} & {word.upper() for word in words}:
            if first != "EDG" or surface.semi_diameter is None:
                surface.semi_diameter = number(words[-1])
        elif name in ("CIR", "REX", "REY", "ELX", "ELY", "ADX", "ADY"):
            draft.notes.append(odd_aperture_note(place))
        elif (kind := _untraceable_kind(name, words)) is not None:
            surface.untraceable |= {kind} - {""}
        else:
            return False
        return True

    def _read_solve(self, place: int, kind: str, words: list[str]) -> None:
        span = re.fullmatch(r"S(\d{1,6})\.\.S?(\d{1,6}|I)", words[0].upper())
        if kind in _SOLVES:
            self.draft.solves.append(Solve(place, _SOLVES[kind], number(words[0])))
        elif kind == "OAL" and span:
            last = len(self.draft.surfaces) if span[2] == "I" else int(span[2])
            self.draft.solves.append(
                Solve(place, "length", number(words[1]), int(span[1]), last=last)
            )
        else:
            raise FileError(f"The solve {kind:.20} cannot be run. Replace it with a fixed value.")

    def _read_pickup(self, words: list[str]) -> None:
        """PIK THI S3 THI S2 scale offset, where each side may name a zoom position too."""
        zooms = {word for word in words if re.fullmatch(r"Z\d+", word)}
        what, target, source_what, source, *rest = (word for word in words if word not in zooms)
        place, origin = (self._place(label.removeprefix("S")) for label in (target, source))
        scale, offset = ([number(word) for word in rest] + [1.0, 0.0][len(rest) :])[:2]
        if len(zooms) > 1 or what != source_what or (what == "RDY" and (offset or not scale)):
            self.ignored.add(f"PIK {what:.10}")
        elif what == "THI":
            self.draft.solves.append(Solve(place, "thickness_pickup", offset, origin, scale))
        elif what in ("CUY", "RDY"):
            scale = scale if what == "CUY" else 1 / scale
            self.draft.solves.append(Solve(place, "curvature_pickup", offset, origin, scale))
        elif what in ("GLA", "GL1"):
            self.glass_words[place] = self.glass_words.get(origin, "")
        else:
            self.ignored.add(f"PIK {what:.10}")

    def close(self) -> None:
        draft = self.draft
        if not draft.surfaces:
            raise FileError("It has no surface (S) command, so it is not a CODE V lens file.")
        if not self.has_image:
            draft.add(SurfaceDraft())
        draft.defocus = draft.surfaces[-1].thickness
        for place, word in self.glass_words.items():
            if word.upper() in ("REFL", "TIRO"):
                draft.surfaces[place].untraceable.add("a mirror")
        if not any(surface.untraceable for surface in draft.surfaces):
            for place, word in self.glass_words.items():
                draft.surfaces[place].glass = self.private.glass(word)
        if self.ignored:
            draft.notes.append(f"Commands left out: {', '.join(sorted(self.ignored)[:20])}.")
        self._close_light()

    def _close_light(self) -> None:
        draft, lists = self.draft, self.lists

        def item(key: str, place: int, default: float = 0.0) -> float:
            values = lists.get(key, [])
            return values[place] if place < len(values) else default

        if not lists.get("WL"):
            draft.notes.append("No wavelength is given, so the d line is assumed.")
        nms = lists.get("WL") or [LINES_NM["d"]]
        draft.wavelengths = [Wavelength(nm, item("WTW", i, 1.0)) for i, nm in enumerate(nms)]
        draft.primary = int(item("REF", 0, (len(nms) + 1) // 2))  # by default the middle one
        draft.fields_x = lists.get("X", [])
        for i in range(max(len(draft.fields_x), len(lists.get("Y", [])))):
            right, left, top, bottom = (item(key, i) for key in ("VUX", "VLX", "VUY", "VLY"))
            draft.fields.append(
                Field(
                    value=item("Y", i),
                    weight=item("WTF", i, 1.0),
                    compress_x=(left + right) / 2,
                    compress_y=(bottom + top) / 2,
                    decenter_x=(left - right) / 2,
                    decenter_y=(bottom - top) / 2,
                )
            )
        note_environment(draft, item("TEM", 0, 20.0), item("PRE", 0, 760.0) / 760)


def seq_draft(text: str, configuration: int | None = None) -> Draft:
    """What the file says about one zoom position; by default the first."""
    draft = Draft(hyphens_optional=True)
    commands = seq_commands(text, configuration, draft.notes)
    reader = _Reader(draft, in_radii=not _holds_curvatures(commands, draft.notes))
    in_catalog = False
    for command in commands:
        try:
            if in_catalog or command.name == "PRV":
                reader.private.read(command)
                in_catalog = command.name != "END"
            else:
                reader.read(command)
        except FileError as error:
            raise FileError(f"Line {command.line}: {error}") from None
        except (IndexError, ValueError):
            raise FileError(f"Line {command.line}: {command.name:.20} lacks a value.") from None
    reader.close()
    return draft


def _holds_curvatures(commands: list[Command], notes: list[str]) -> bool:
    """Without RDM, the user's own CODE V settings decide, and only the values can tell us."""
    if any(command.name == "RDM" for command in commands):
        return False
    try:
        values = [abs(distance(c.words[0])) for c in commands if c.name == "S" and c.words]
        pupil = next((number(c.words[0]) for c in commands if c.name == "EPD" and c.words), FAR)
    except FileError:
        return False  # reading the command will name its line
    values = [value for value in values if value]
    if not values or max(values) >= 1 or pupil / 2 <= min(values):
        return False
    notes.append(
        "The file has no RDM command, and its values are too small for radii, so they are read as "
        "curvatures. Add RDM Y if they are radii."
    )
    return True


def _curvature(word: str, is_radius: bool) -> float:
    value = distance(word)
    if not is_radius:
        return value
    return 1 / value if 0 < abs(value) < 1e15 else 0.0


def _is_yes(words: list[str]) -> bool:
    return not words or words[0][0].upper() != "N"


def _special_term(word: str) -> str:
    """The number of an odd asphere's coefficient from its name: K is 1, and AR1 is 2."""
    name = word.upper()
    return str(whole(name[2:]) + 1) if name.startswith("AR") else {"K": "1"}.get(name, "0")


def _untraceable_kind(name: str, words: list[str]) -> str | None:
    """What a command makes of its surface: "" if that does no harm, None if it is not of these."""
    first = words[0].upper() if words else ""
    if name in _DECENTERS:
        return "a coordinate break (tilted or decentred)" if number(words[0]) else ""
    if name in ("CUX", "RDX"):
        return "a toroid"
    if name == "CUF":
        return "a Fresnel surface" if number(words[0]) else ""
    if name == "RMD":
        return "" if first == "REFR" else "a mirror"
    if name == "SPS":
        return "" if first == "ODD" else f"of a special shape (SPS {first:.20})"
    return _UNTRACEABLE.get(name)
