"""Zemax .zmx files: from their lines to a draft of the lens."""

import math

from lenswright.errors import FileError, LensError
from lenswright.formats.draft import (
    AIMINGS,
    Draft,
    SurfaceDraft,
    chosen_configuration,
    note_environment,
    odd_aperture_note,
)
from lenswright.formats.glass_names import GlassName
from lenswright.formats.numerals import distance, shifted
from lenswright.formats.solves import Solve
from lenswright.formats.zmx_lines import Lines, ZmxFile, parse_zmx, set_configuration
from lenswright.formats.zmx_writer import FIELD_COLUMNS, FIELD_KINDS, MODEL_NAME, PARAMETERS
from lenswright.glass.glass import Glass, model_glass
from lenswright.lens.prescription import MAX_FIELDS, MAX_WAVELENGTHS, Aperture, Field, Wavelength

_UNITS_MM = {"MM": 1.0, "CM": 10.0, "IN": 25.4, "INCH": 25.4, "M": 1000.0, "METER": 1000.0}
_DEFAULT_UM = 0.55  # also what unused wavelength slots are filled with
_MODEL, _PICKUP, _OFFSET = 1, 2, 4  # kinds of glass entry
_PLAIN_ASPHERES = {"XASPHERE": "EVENASPH", "XOSPHERE": "ODDASPHE"}
_UNTRACEABLE = {
    "COORDBRK": "a coordinate break",
    "DGRATING": "a grating",
    "TOROGRAT": "a toroidal grating",
    "TOROIDAL": "a toroid",
    "BICONICX": "a biconic",
    "TILTSURF": "tilted",
    "PARAXIAL": "an ideal paraxial lens",
    "NONSEQCO": "a non-sequential component",
    **dict.fromkeys(("BINARY_1", "BINARY_2", "BINARY_3", "BINARY_4"), "diffractive"),
}
_ODD_APERTURES = ("OBSC", "SQAP", "SQOB", "ELAP", "ELOB", "SPID", "UDAD", "OBDC")
_OTHER_THICKNESS_SOLVES = ("CHZH", "CBSO", "EDGE", "OPTH", "OPDZ", "TCOM", "CCUR", "PUPP")


def zmx_draft(text: str, configuration: int | None = None) -> Draft:
    """What the file says about one configuration; by default the one that it was saved in."""
    file = parse_zmx(text)
    system = file.system
    if system.word("MODE", 0, "SEQ") != "SEQ":
        raise LensError("It is a non-sequential file. Only sequential lenses can be traced.")
    draft = Draft(name=" ".join(system.get("NAME", [])), catalogs=system.get("GCAT", []))
    count, saved = (max(1, system.whole("MNUM", place, 1)) for place in (0, 1))
    chosen = chosen_configuration(configuration, count, min(saved, count), draft.notes)
    is_saved = chosen == min(saved, count)
    draft.notes += set_configuration(file, chosen, is_saved=is_saved)
    if _add_missing_ends(file):
        draft.focus = True
        draft.notes.append(
            "The file lists lens surfaces only. The object is put at infinity, the image at the "
            "paraxial focus, and the surfaces are numbered from 1."
        )
    for place, lines in enumerate(file.surfaces):
        try:
            draft.add(_surface(lines, draft))
            if not is_saved and place < len(file.surfaces) - 1:
                draft.solves += _solves(lines, place)
        except FileError as error:
            raise FileError(f"Surface {place}: {error}") from None
        if "STOP" in lines:
            draft.stop = place
        if (
            not is_saved
            and lines.whole("DIAM", 1) == 0
            and not ("STOP" in lines and "FLOA" in system)
        ):
            draft.surfaces[-1].semi_diameter = None  # the saved configuration's rays set it
    _read_aperture(file, draft)
    _read_fields(system, draft)
    _read_wavelengths(system, draft)
    _read_settings(system, draft)
    return draft


def _add_missing_ends(file: ZmxFile) -> bool:
    """Some programs write bare lists, in which the first and last entries are lens surfaces."""
    system, surfaces = file.system, file.surfaces
    if any(key in system for key in ("ENPD", "FNUM", "OBNA", "FLOA", "FTYP", "WAVM", "WAVL")):
        return False
    first, last = surfaces[0], surfaces[-1]
    if distance(first.word("DISZ", 0, "0")) == math.inf:
        return False
    if first.word("SURF", 0, "0") == "0" and "GLAS" not in first:
        return False
    surfaces.insert(0, Lines(DISZ=["INFINITY"]))
    if "STOP" in last or "GLAS" in surfaces[-2] or last.number("CURV") or last.number("DISZ"):
        surfaces.append(Lines())
    return True


def _surface(lines: Lines, draft: Draft) -> SurfaceDraft:
    before = draft.surfaces
    if lines.whole("IGNR") and before:
        return SurfaceDraft(glass=before[-1].glass)
    surface = SurfaceDraft(
        curvature=lines.number("CURV"),
        thickness=distance(lines.word("DISZ", 0, "0")),
        conic=lines.number("CONI"),
        semi_diameter=lines.number("CLAP", 1) or distance(lines.word("DIAM", 0, "0")),
    )
    kind = lines.word("TYPE", 0, "STANDARD")
    if kind in _PLAIN_ASPHERES and "XDAT 1" not in lines and any("PARM" in key for key in lines):
        draft.notes.append(
            f"Surface {len(before)} is {kind} without extra data, so its PARM lines are read as "
            f"those of {_PLAIN_ASPHERES[kind]}."
        )
        kind = _PLAIN_ASPHERES[kind]
    _read_shape(kind, lines, surface)
    # Files made from patent tables mark a mirror by the index −1.
    if lines.word("GLAS") == "MIRROR" or lines.number("GLAS", 3) < 0:
        surface.untraceable.add("a mirror")
    elif lines.word("GLAS"):
        surface.glass = _glass(lines, before)
    if any(lines.number(key, place) for key in ("SCBD", "SCAD") for place in range(3, 8)):
        surface.untraceable.add("tilted or decentred")
    if lines.number("CLAP") or any(key in lines for key in _ODD_APERTURES):
        draft.notes.append(odd_aperture_note(len(before)))
    return surface


def _read_shape(kind: str, lines: Lines, surface: SurfaceDraft) -> None:
    step = 1 if kind in ("ODDASPHE", "XOSPHERE") else 2
    if kind in ("EVENASPH", "ODDASPHE"):
        surface.terms = {step * i: lines.number(f"PARM {i}") for i in range(1, PARAMETERS + 1)}
    elif kind in ("XASPHERE", "XOSPHERE"):
        radius = lines.number("XDAT 2") or 1.0
        for i, term in enumerate(_extra_data(lines, 3, lines.whole("XDAT 1")), 1):
            surface.terms[step * i] = term and term / radius ** (step * i)
    elif kind == "QED_TYPE":
        from lenswright.formats import forbes

        terms, radius = _extra_data(lines, 4, lines.whole("XDAT 2")), lines.number("XDAT 3")
        if radius <= 0 or any(abs(term) > radius for term in terms):
            raise FileError("Its Q-type terms must be smaller than their normalising radius.")
        if len(terms) > forbes.MAX_TERMS:
            surface.untraceable.add(f"a Q-type asphere of more than {forbes.MAX_TERMS} terms")
        elif lines.whole("XDAT 1"):
            surface.terms = forbes.strong_terms(terms, radius)
        elif terms:
            surface.terms = forbes.mild_terms(terms, radius, surface.curvature, surface.conic)
    elif kind != "STANDARD":
        surface.untraceable.add(f"{_UNTRACEABLE.get(kind, 'of another type')} ({kind:.20})")


def _extra_data(lines: Lines, first: int, count: int) -> list[float]:
    terms = [lines.number(f"XDAT {first + i}") for i in range(min(count, 300))]
    while terms and not terms[-1]:
        terms.pop()
    return terms


def _glass(lines: Lines, before: list[SurfaceDraft]) -> Glass | GlassName | None:
    name, kind, source = lines["GLAS"][0].strip('"'), lines.whole("GLAS", 1), lines.whole("GLAS", 2)
    nd, vd = lines.number("GLAS", 3), lines.number("GLAS", 4)
    if kind == _PICKUP and 0 <= source < len(before):
        return before[source].glass
    if kind == _MODEL or name.upper() == MODEL_NAME:
        return None if nd == 1 else model_glass(nd, vd, lines.number("GLAS", 5))
    offsets = (lines.number("GLAS", 9), lines.number("GLAS", 10)) if kind == _OFFSET else (0.0, 0.0)
    return GlassName(name, "", nd, vd, offsets) if name.upper() not in ("", "AIR") else None


def _solves(lines: Lines, place: int) -> list[Solve]:
    """The solves to run again, for a configuration other than the saved one."""
    solves = []
    kind, first, second = lines.whole("CURV", 1), lines.number("CURV", 2), lines.number("CURV", 3)
    if kind in (2, 3):
        solves.append(Solve(place, "marginal_slope" if kind == 2 else "chief_slope", first))
    elif kind == 4:
        solves.append(Solve(place, "curvature_pickup", source=int(first), scale=second))
    if "MAZH" in lines:
        solves.append(Solve(place, "marginal_height", lines.number("MAZH")))
    if "PZUP" in lines:
        source, scale = lines.whole("PZUP"), lines.number("PZUP", 1, 1.0)
        solves.append(Solve(place, "thickness_pickup", lines.number("PZUP", 2), source, scale))
    if "TOLE" in lines:
        source, length = lines.whole("TOLE"), lines.number("TOLE", 1)
        span = (source, place + 1) if source <= place else (place, source)
        solves.append(Solve(place, "length", length, span[0], last=span[1]))
    unknown = any(key in lines for key in (*_OTHER_THICKNESS_SOLVES, "PPAR"))
    if unknown or kind > 4 or lines.number("MAZH", 1) or lines.number("PZUP", 3):
        raise FileError(
            "It has a solve that cannot be run for another configuration. Save the file with the "
            "configuration that you want as the current one."
        )
    return solves


def _read_aperture(file: ZmxFile, draft: Draft) -> None:
    system = file.system
    if "ENPD" in system:
        draft.aperture = Aperture("entrance_pupil", system.number("ENPD"))
    elif "FNUM" in system:
        is_working = system.whole("FNUM", 1)
        draft.aperture = Aperture(
            "working_f_number" if is_working else "f_number", system.number("FNUM")
        )
    elif "OBNA" in system:
        size = system.number("OBNA")
        if system.whole("OBNA", 1):  # a cone's half angle in degrees
            size, draft.na_is_sine = math.sin(math.radians(size)), True
        draft.aperture = Aperture("object_na", size)
    elif "FLOA" in system and len(file.surfaces) > 1:
        radius = file.surfaces[draft.stop or 1].number("DIAM")
        draft.aperture = Aperture("stop_radius", radius) if radius else None


def _read_fields(system: Lines, draft: Draft) -> None:
    kind = system.whole("FTYP")
    if not 0 <= kind < len(FIELD_KINDS):
        raise LensError(f"Its fields are of type {kind}. State them as angles or heights instead.")
    draft.field_kind, draft.telecentric = FIELD_KINDS[kind], system.whole("FTYP", 1) == 1
    xs, ys = system.numbers("XFLN"), system.numbers("YFLN")
    last_used = max(
        (i for values in (xs, ys) for i, value in enumerate(values) if value), default=0
    )
    count = min(system.whole("FTYP", 2) or last_used + 1, MAX_FIELDS + 1)
    columns = {name: system.numbers(key) for key, name in FIELD_COLUMNS.items()}
    for i in range(count):
        given = {name: values[i] for name, values in columns.items() if i < len(values)}
        draft.fields.append(Field(**{"value": 0.0, **given}))
    draft.fields_x = xs
    if any(system.numbers("VANN")[:count]):
        draft.notes.append("The vignetting angles (VAN) are left out.")


def _read_wavelengths(system: Lines, draft: Draft) -> None:
    microns, weights = system.numbers("WAVL"), system.numbers("WWGT")
    slots = {
        i: (um, weights[i - 1] if i <= len(weights) else 1.0) for i, um in enumerate(microns, 1)
    }
    for i in range(1, MAX_WAVELENGTHS + 2):
        if (key := f"WAVM {i}") in system:
            slots[i] = (system.number(key), system.number(key, 1, 1.0))
    if not slots:
        draft.notes.append("No wavelength is given, so 550 nm is assumed, as Zemax does.")
    draft.primary = system.whole("PWAV", 0, 1)
    used = [i for i, (um, _) in slots.items() if um not in (0, _DEFAULT_UM) or i == draft.primary]
    count = system.whole("FTYP", 3) or max(used, default=1)
    for i in range(1, min(count, max(slots, default=1)) + 1):
        um, weight = slots.get(i, (_DEFAULT_UM, 1.0))
        draft.wavelengths.append(Wavelength(shifted(um, 3), weight))


def _read_settings(system: Lines, draft: Draft) -> None:
    unit = system.word("UNIT", 0, "MM")
    if unit not in _UNITS_MM:
        raise FileError(f"Its unit '{unit:.20}' is none of {', '.join(_UNITS_MM)}.")
    draft.unit_mm = _UNITS_MM[unit]
    draft.aiming = AIMINGS[max(0, min(system.whole("RAIM", 1), 2))]
    note_environment(draft, system.number("ENVD", 0, 20.0), system.number("ENVD", 1, 1.0))
    if system.whole("GFAC", 1) == 2 or (system.whole("GFAC", 1) and system.number("GFAC")):
        draft.notes.append("The apodization is left out: the pupil is lit evenly.")
    if system.whole("FTYP", 6):
        draft.notes.append("The file asks for afocal units. Figures refer to its image surface.")
