"""A lens as the text of a Zemax .zmx file."""

import math
from contextlib import suppress
from dataclasses import replace
from itertools import permutations

from lenswright.errors import GlassError
from lenswright.formats.draft import AIMINGS, FAR, Aiming
from lenswright.formats.numerals import numeral, shifted
from lenswright.glass.catalog import bundled
from lenswright.glass.glass import Glass, model_glass
from lenswright.lens.paraxial import first_order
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
    is_na, aperture = aperture_as_written(lens)
    fields = sorted(lens.fields, key=lambda field: field.value)
    makers = catalog_order(lens)
    lines = [
        "VERS 140124 258 36214",
        "MODE SEQ",
        f"NAME {plain_line(lens.name)}".rstrip(),
        "UNIT MM X W X CM MR CPMM",
        f"OBNA {aperture} 0" if is_na else f"ENPD {aperture}",
        "ENVD 20 1 0",
        *([f"GCAT {' '.join(map(plain_word, makers)).upper()}"] if makers else []),
        f"RAIM 0 {AIMINGS.index(aiming(lens))} 1 1 0 0 0 0 0",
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
    # Without the last medium on the image too, other programs refract into air there.
    image = replace(lens.image, thickness=0.0, glass=lens.surfaces[-1].glass)
    for number, surface in enumerate((source, *lens.surfaces, image)):
        size = numeral(surface.semi_diameter or 0)
        body = ["STOP"] * (number == lens.stop) + _surface_lines(surface, lens)
        lines += [f"SURF {number}", *(f"  {line}" for line in body), f'  DIAM {size} 0 0 0 1 ""']
    return "\n".join(lines) + "\n"


def zmx_losses(lens: Lens) -> list[str]:
    """What `zmx_text` does not carry over."""
    losses = [
        f"{glass} has the name of another maker's glass in this lens, which Zemax will take for it."
        for glass in shadowed(lens, catalog_order(lens))
    ]
    if any(surface.semi_diameter for surface in lens.surfaces):
        losses.append("Semi-diameters are written as automatic, so Zemax will compute them again.")
    nms = [wavelength.nm for wavelength in lens.wavelengths]
    for glass in lens.glasses:
        if glass.maker and not bundled().find(glass.name, [glass.maker]):
            losses.append(f"{glass} is written by name: pass its catalog on with the file.")
        elif not (glass.maker or glass.is_model):
            error = abs(_as_model(glass, lens).index(nms) - glass.index(nms)).max()
            losses.append(
                f"{glass} becomes a model glass, whose index is off by up to {error:.1g}."
            )
    return losses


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


def aiming(lens: Lens) -> Aiming:
    """A stop of a given radius is one that the paraxial marginal ray fills."""
    if not lens.ray_aiming:
        return "off"
    return "paraxial" if lens.aperture.kind == "stop_radius" else "real"


def aperture_as_written(lens: Lens) -> tuple[bool, str]:
    """Whether the value is an object NA. If not, it is the entrance pupil, which all read alike."""
    if lens.aperture.kind == "object_na":
        return True, numeral(lens.aperture.value)
    if lens.aperture.kind == "entrance_pupil":
        return False, numeral(lens.aperture.value)
    paraxial = first_order(lens)
    if paraxial.entrance_pupil_diameter < FAR:
        return False, numeral(paraxial.entrance_pupil_diameter)
    return True, numeral(paraxial.indices[0] * math.sin(math.atan(paraxial.marginal.slopes[0])))


def _surface_lines(surface: Surface, lens: Lens) -> list[str]:
    kind, terms = _asphere_lines(surface.asphere)
    thickness = "INFINITY" if math.isinf(surface.thickness) else numeral(surface.thickness)
    lines = [f"TYPE {kind}", f'CURV {numeral(surface.curvature)} 0 0 0 0 ""', *terms]
    lines.append(f"DISZ {thickness}")
    if surface.glass:
        lines.append(_glass_line(surface.glass, lens))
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


def _glass_line(glass: Glass, lens: Lens) -> str:
    if glass.maker:
        return (
            f"GLAS {plain_word(glass.name)} 0 0 {numeral(glass.nd)} {numeral(glass.vd)}" + " 0" * 6
        )
    model = _as_model(glass, lens)
    facts = " ".join(map(numeral, (model.nd, model.vd, round(model.dpgf, 9))))
    return f"GLAS {MODEL_NAME} 1 0 {facts}" + " 0" * 5


def _as_model(glass: Glass, lens: Lens) -> Glass:
    """The nearest model glass: a .zmx file cannot hold a dispersion formula of its own."""
    if glass.is_model:
        return glass
    nms = {wavelength.nm for wavelength in lens.wavelengths}
    if len(nms) > 1 and glass.vd:
        with suppress(GlassError):
            model = model_glass(glass.nd, glass.vd, glass.dpgf)
            model.index(list(nms))
            return model
    return model_glass(glass.index(lens.wavelengths[0].nm), 0)
