"""A lens as the text of a Zemax .zmx file."""

import math
from itertools import permutations

from lenswright.formats.numerals import numeral, shifted
from lenswright.glass.catalog import bundled
from lenswright.glass.glass import Glass
from lenswright.lens.paraxial import FirstOrder, first_order
from lenswright.lens.prescription import FieldKind, Lens, Surface

FIELD_KINDS: tuple[FieldKind, ...] = (  # in the order of their numbers on the FTYP line
    "angle",
    "object_height",
    "paraxial_image_height",
    "real_image_height",
)
FIELD_COLUMNS = {
    "YFLN": "value",
    "FWGN": "weight",
    "VDXN": "decenter_x",
    "VDYN": "decenter_y",
    "VCXN": "compress_x",
    "VCYN": "compress_y",
}
MODEL_NAME = "___BLANK"
PARAMETERS = 8  # of an even or odd asphere; more terms need the extended types


def zmx_text(lens: Lens) -> str:
    """The file's text. Semi-diameters are written as automatic, so that none clips a ray."""
    paraxial = first_order(lens)
    fields = sorted(lens.fields, key=lambda field: field.value)
    makers = catalog_order(lens)
    lines = [
        "VERS 140124 258 36214",
        "MODE SEQ",
        f"NAME {plain_line(lens.name)}".rstrip(),
        "UNIT MM X W X CM MR CPMM",
        _aperture_line(lens, paraxial),
        "ENVD 20 1 0",
        *([f"GCAT {' '.join(map(plain_word, makers)).upper()}"] if makers else []),
        f"RAIM 0 {2 if lens.ray_aiming else 0} 1 1 0 0 0 0 0",
        f"FTYP {FIELD_KINDS.index(lens.field_kind)} 0 {len(fields)} {len(lens.wavelengths)} 0 0 0",
        "XFLN" + " 0" * len(fields),
    ]
    for key, column in FIELD_COLUMNS.items():
        lines.append(f"{key} {' '.join(numeral(getattr(field, column)) for field in fields)}")
    for slot, wavelength in enumerate(lens.wavelengths, 1):
        um = numeral(shifted(wavelength.nm, -3))
        lines.append(f"WAVM {slot} {um} {numeral(wavelength.weight)}")
    lines.append("PWAV 1")

    source = Surface(thickness=lens.object_distance, glass=lens.object_glass)
    image = Surface(
        lens.image.curvature,
        glass=lens.surfaces[-1].glass,  # or other programs refract into air at the image
        conic=lens.image.conic,
        asphere=lens.image.asphere,
        semi_diameter=lens.image.semi_diameter,
    )
    for number, surface in enumerate((source, *lens.surfaces, image)):
        size = f"{numeral(surface.semi_diameter or 0)} 0"
        if number == lens.stop and lens.aperture.kind == "stop_radius":
            size = f"{numeral(lens.aperture.value)} 1"
        body = ["STOP"] * (number == lens.stop) + _surface_lines(surface)
        lines += [f"SURF {number}", *(f"  {line}" for line in body), f'  DIAM {size} 0 0 1 ""']
    return "\n".join(lines) + "\n"


def catalog_order(lens: Lens) -> list[str]:
    """The makers used, if possible in an order in which each name first meets its own glass."""
    makers = list(dict.fromkeys(glass.maker for glass in lens.glasses if glass.maker))
    orders = permutations(makers) if len(makers) <= 6 else [tuple(makers)]
    return next((list(order) for order in orders if not shadowed(lens, list(order))), makers)


def shadowed(lens: Lens, makers: list[str]) -> list[Glass]:
    """The lens's glasses whose name an earlier one of `makers` uses too."""
    catalog = bundled()
    return [
        glass
        for glass in lens.glasses
        if glass.maker in makers[1:]
        and catalog.find(glass.name, makers[: makers.index(glass.maker)])
    ]


def plain_line(text: str) -> str:
    """Text that cannot start a new line of a lens file."""
    return " ".join("".join(c if c.isprintable() else " " for c in text).split())


def plain_word(text: str) -> str:
    return plain_line(text).replace(" ", "_")


def _aperture_line(lens: Lens, paraxial: FirstOrder) -> str:
    kind, value = lens.aperture.kind, lens.aperture.value
    if kind == "stop_radius":
        return "FLOA"
    if kind == "object_na":
        return f"OBNA {numeral(value)} 0"
    return (
        f"ENPD {numeral(value if kind == 'entrance_pupil' else paraxial.entrance_pupil_diameter)}"
    )


def _surface_lines(surface: Surface) -> list[str]:
    kind, terms = _asphere_lines(surface.asphere)
    thickness = "INFINITY" if math.isinf(surface.thickness) else numeral(surface.thickness)
    lines = [f"TYPE {kind}", f'CURV {numeral(surface.curvature)} 0 0 0 0 ""', *terms]
    lines.append(f"DISZ {thickness}")
    if surface.glass:
        lines.append(_glass_line(surface.glass))
    if surface.conic:
        lines.append(f"CONI {numeral(surface.conic)}")
    return lines


def _asphere_lines(asphere: tuple[float, ...]) -> tuple[str, list[str]]:
    if not any(asphere):
        return "STANDARD", []
    is_odd = any(asphere[::2])
    terms = list(asphere if is_odd else asphere[1::2])
    if not any(terms[PARAMETERS:]):
        padded = (terms + [0.0] * PARAMETERS)[:PARAMETERS]
        lines = [f"PARM {i} {numeral(term)}" for i, term in enumerate(padded, 1)]
        return "ODDASPHE" if is_odd else "EVENASPH", lines
    data = [len(terms), 1.0, *terms]  # the count and the normalising radius come first
    lines = [f'XDAT {i} {numeral(value)} 0 0 1 0 0 ""' for i, value in enumerate(data, 1)]
    return "XOSPHERE" if is_odd else "XASPHERE", lines


def _glass_line(glass: Glass) -> str:
    facts = f"{numeral(glass.nd)} {numeral(glass.vd)}"
    if glass.maker:
        return f"GLAS {plain_word(glass.name)} 0 0 {facts} 0 0 0 0 0 0"
    return f"GLAS {MODEL_NAME} 1 0 {facts} {numeral(round(glass.dpgf, 9))} 0 0 0 0 0"
