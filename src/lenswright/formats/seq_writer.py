"""A lens as the text of a CODE V sequence file."""

import math
import textwrap
from collections.abc import Iterable
from dataclasses import replace
from functools import cache

from lenswright.errors import LensError
from lenswright.formats.glass_names import compact
from lenswright.formats.numerals import numeral
from lenswright.formats.seq_commands import OWN_COMMAND
from lenswright.formats.zmx_writer import aiming, aperture_as_written, plain_line
from lenswright.glass.catalog import bundled
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import FieldKind, Lens, Surface

FIELD_COMMANDS: dict[FieldKind, str] = {
    "angle": "YAN",
    "object_height": "YOB",
    "paraxial_image_height": "YIM",
    "real_image_height": "YRI",
}
ASPHERE_POWERS = dict(zip("ABCDEFGHJ", range(4, 22, 2), strict=True))
_HIGHEST_ODD_POWER = 30
_CODE_V_MAKERS = ("schott", "ohara", "hoya", "cdgm", "hikari", "sumita")
_LINE_WIDTH = 78


def seq_text(lens: Lens) -> str:
    """The file's text, in radii and mm."""
    names, private = _glass_words(lens)
    is_na, aperture = aperture_as_written(lens)
    fields = sorted(lens.fields, key=lambda field: field.value)
    primary = lens.wavelengths[0]
    wavelengths = sorted(lens.wavelengths, key=lambda wavelength: -wavelength.nm)
    lines = [
        "RDM Y",
        "LEN",
        f"{OWN_COMMAND} AIM {aiming(lens)}",
        f"TITLE '{_title(lens)}'",
        "DIM M",
        f"{'NAO' if is_na else 'EPD'} {aperture}",
        _listed("WL", (wavelength.nm for wavelength in wavelengths)),
        _listed("WTW", _whole_weights([wavelength.weight for wavelength in wavelengths])),
        f"REF {wavelengths.index(primary) + 1}",
        _listed(FIELD_COMMANDS[lens.field_kind], (field.value for field in fields)),
        _listed("WTF", (field.weight for field in fields)),
        _listed("VUX", (field.compress_x - field.decenter_x for field in fields)),
        _listed("VLX", (field.compress_x + field.decenter_x for field in fields)),
        _listed("VUY", (field.compress_y - field.decenter_y for field in fields)),
        _listed("VLY", (field.compress_y + field.decenter_y for field in fields)),
        *(["PRV", *private, "END"] if private else []),
    ]
    far = math.isinf(lens.object_distance)
    source = Surface(thickness=1e13 if far else lens.object_distance, glass=lens.object_glass)
    image = replace(lens.image, thickness=0.0, glass=None)
    heads = ["SO", *"S" * len(lens.surfaces), "SI"]
    for number, surface in enumerate((source, *lens.surfaces, image)):
        glass = names[surface.glass] if surface.glass else ""
        lines.append(
            f"{heads[number]} {_radius(surface)} {numeral(surface.thickness)} {glass}".strip()
        )
        body = ["STO"] * (number == lens.stop) + _shape_lines(number, surface)
        if surface.semi_diameter:
            body.append(f"{OWN_COMMAND} CIR {numeral(surface.semi_diameter)}")
        lines += [f"  {line}" for line in body]
    return "\n".join([*lines, "GO"]) + "\n"


def seq_losses(lens: Lens) -> list[str]:
    """What `seq_text` does not carry over."""
    losses = []
    if any(surface.semi_diameter for surface in lens.surfaces):
        losses.append(
            "Semi-diameters stand in comments only, since CODE V would clip rays at them."
        )
    if aiming(lens) == "off":
        losses.append("Ray aiming is off, which only a comment records: CODE V always aims.")
    weights = [wavelength.weight for wavelength in lens.wavelengths]
    if weights != _whole_weights(weights):
        losses.append("Wavelength weights are scaled to whole numbers, as CODE V needs them.")
    if _title(lens) != lens.name:
        losses.append("The name is cut to 70 plain characters.")
    tabulated = [glass.name for glass, word in _glass_words(lens)[0].items() if word[0] == "'"]
    if tabulated:
        losses.append(
            f"Written as private glass, with indices at the lens's wavelengths only: "
            f"{', '.join(tabulated)}."
        )
    return losses


def _title(lens: Lens) -> str:
    """Other readers split lines at these marks even inside quotes."""
    return "".join(" " if c in "'\"!;&" else c for c in plain_line(lens.name))[:70].strip()


def _listed(name: str, values: Iterable[float]) -> str:
    text = " ".join([name, *map(numeral, values)])
    return " &\n  ".join(textwrap.wrap(text, _LINE_WIDTH, break_on_hyphens=False))


def _whole_weights(weights: list[float]) -> list[float]:
    for scale in (1, 10, 100, 1000, 10_000):
        if all(abs(weight * scale - round(weight * scale)) < 1e-9 for weight in weights):
            break
    return [round(weight * scale) for weight in weights]


def _radius(surface: Surface) -> str:
    """The shortest radius whose reciprocal is the curvature, so that 61.47 stays 61.47."""
    if not surface.curvature:
        return "0"
    candidates = (float(f"{surface.radius:.{digits}g}") for digits in range(1, 18))
    return numeral(next((r for r in candidates if 1 / r == surface.curvature), surface.radius))


def _shape_lines(number: int, surface: Surface) -> list[str]:
    terms = {power: term for power, term in enumerate(surface.asphere, 1) if term}
    conic = numeral(surface.conic)
    if not terms:
        return ["CON", f"K {conic}"] if surface.conic else []
    if set(terms) <= set(ASPHERE_POWERS.values()):
        letters = ((letter, terms.get(power)) for letter, power in ASPHERE_POWERS.items())
        return [
            "ASP",
            f"K {conic}",
            *(f"{letter} {numeral(term)}" for letter, term in letters if term),
        ]
    if max(terms) > _HIGHEST_ODD_POWER:
        raise LensError(
            f"Surface {number} has a term in r^{max(terms)}, and CODE V's aspheres end at "
            f"r^{_HIGHEST_ODD_POWER}. Write a .zmx or .json file instead."
        )
    lines = (f"SCO C{power + 1} {numeral(term)}" for power, term in terms.items())
    return ["SPS ODD", f"SCO C1 {conic}", *lines]


def _glass_words(lens: Lens) -> tuple[dict[Glass, str], list[str]]:
    """Each glass's word in the surface lines, and the private catalog that those need."""
    words, private = {}, []
    nms = sorted({wavelength.nm for wavelength in lens.wavelengths}, reverse=True)
    for glass in lens.glasses:
        if word := _catalog_word(glass):
            words[glass] = word
        elif glass.is_model and glass.vd and abs(glass.dpgf) < 1e-9:
            words[glass] = f"{numeral(glass.nd)}:{numeral(glass.vd)}"
        else:
            name = "".join(c for c in glass.name if c.isascii() and c.isalnum())[:8]
            is_free = name[:1].isalpha() and f"'{name}'" not in words.values()
            words[glass] = f"'{name}'" if is_free else f"'GLASS_{len(words) + 1}'"
            private.append(_listed(words[glass], glass.index(nms).tolist()))
    return words, [_listed("PWL", nms), *private] if private else []


def _catalog_word(glass: Glass) -> str:
    """The glass's name in CODE V, if it is a catalog's and no other glass there has that name."""
    name = compact(glass.name)
    if glass.maker not in _CODE_V_MAKERS or not name.isalnum():
        return ""
    namesakes = _by_compact_name(glass.maker).get(name, [])
    if glass.name.upper() != name and len(namesakes) > 1:
        return ""
    is_known = glass.name.upper() in namesakes
    return f"{name}_{glass.maker.upper()}" if is_known else ""


@cache
def _by_compact_name(maker: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name in bundled().names(maker):
        found.setdefault(compact(name), []).append(name)
    return found
