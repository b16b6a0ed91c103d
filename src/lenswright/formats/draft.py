"""A lens as a reader has collected it, and the steps to a finished lens that all readers share."""

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from lenswright.errors import FileError, GlassError, LensError
from lenswright.formats.glass_names import GlassFinder, GlassName
from lenswright.formats.solves import Solve, at_paraxial_focus, solved
from lenswright.glass.catalog import Catalog
from lenswright.glass.glass import Glass
from lenswright.lens.paraxial import axial_ray, first_order, paraxial_ray
from lenswright.lens.prescription import (
    MAX_ASPHERE_POWER,
    MAX_SURFACES,
    Aperture,
    Field,
    FieldKind,
    Lens,
    Surface,
    Wavelength,
)

# Real rays are aimed at the paraxial pupil ("off"), or at the stop, whose radius is that of the
# paraxial or of the real marginal ray. In the order of their numbers in a .zmx file.
Aiming = Literal["off", "paraxial", "real"]
AIMINGS: tuple[Aiming, ...] = ("off", "paraxial", "real")

FAR = 1e9  # programs write infinity as a number at least this large
DEFAULT_F_NUMBER = 8.0
_SHOWN_REFUSALS = 6


@dataclass
class SurfaceDraft:
    curvature: float = 0.0
    thickness: float = 0.0
    glass: Glass | GlassName | None = None
    conic: float = 0.0
    terms: dict[int, float] = field(default_factory=dict)  # the sag's coefficients, by power
    semi_diameter: float | None = None
    untraceable: set[str] = field(default_factory=set)  # as in "a mirror"


@dataclass
class Draft:
    """Lengths are in the file's unit."""

    surfaces: list[SurfaceDraft] = field(default_factory=list)  # with the object and the image
    unit_mm: float = 1.0
    aperture: Aperture | None = None
    na_is_sine: bool = False  # the object NA still lacks the factor of the index
    stop: int | None = None
    fields: list[Field] = field(default_factory=list)
    fields_x: list[float] = field(default_factory=list)
    field_kind: FieldKind = "angle"
    wavelengths: list[Wavelength] = field(default_factory=list)
    primary: int = 1
    aiming: Aiming = "real"
    telecentric: bool = False  # chief rays leave the object parallel to the axis
    focus: bool = False  # the image surface goes to the paraxial image
    defocus: float = 0.0
    solves: list[Solve] = field(default_factory=list)
    catalogs: list[str] = field(default_factory=list)
    hyphens_optional: bool = False
    name: str = ""
    notes: list[str] = field(default_factory=list)

    def add(self, surface: SurfaceDraft) -> None:
        if len(self.surfaces) >= MAX_SURFACES + 2:
            raise FileError(f"It has more than {MAX_SURFACES} surfaces, which is the limit.")
        self.surfaces.append(surface)


def chosen_configuration(asked: int | None, count: int, default: int, notes: list[str]) -> int:
    """The configuration to read, from 1. A note says so where there are several."""
    chosen = default if asked is None else asked
    if not 1 <= chosen <= count:
        raise FileError(f"There is no configuration {chosen}: the file has {count}.")
    if count > 1:
        notes.append(f"This is configuration {chosen} of {count}.")
    return chosen


def odd_aperture_note(number: int) -> str:
    return (
        f"The obscuration or off-centre or non-circular aperture of surface {number} is left out."
    )


def note_environment(draft: Draft, celsius: float, atmospheres: float) -> None:
    if abs(celsius - 22.5) > 2.5 or abs(atmospheres - 1) > 0.02:
        draft.notes.append(
            f"The file sets {celsius:g} °C and {atmospheres:.3g} atm. Indices are the catalogs' "
            "own, at room temperature and relative to air."
        )


def finish(draft: Draft, catalog: Catalog) -> Lens:
    """The lens in mm, with its glass looked up and what the file left out filled in."""
    _refuse_untraceable(draft)
    if len(draft.surfaces) < 3:
        raise FileError("It has no lens surface between the object and the image.")
    notes = draft.notes
    finder = GlassFinder(catalog, draft.catalogs, draft.hyphens_optional, notes)
    media = [*(surface.glass for surface in draft.surfaces[:-1]), None]
    found = {
        name: finder.find(name) for name in dict.fromkeys(media) if isinstance(name, GlassName)
    }
    source, *surfaces, image = (
        _surface(surface, found[medium] if isinstance(medium, GlassName) else medium)
        for surface, medium in zip(draft.surfaces, media, strict=True)
    )
    distance = source.thickness if abs(source.thickness) < FAR else math.inf
    if distance < math.inf and (source.paraxial_curvature or any(source.asphere)):
        notes.append("The object surface is curved in the file, and is read as flat.")
    if abs(surfaces[-1].thickness) >= FAR:
        notes.append("The image lies at infinity in the file, and is put on the last surface.")
        surfaces[-1] = replace(surfaces[-1], thickness=0.0)
    lens = Lens(
        surfaces=tuple(surfaces),
        aperture=draft.aperture or Aperture("entrance_pupil", 1.0),
        stop=1 if draft.stop is None else draft.stop,
        fields=_fields(draft),
        field_kind=draft.field_kind,
        wavelengths=_wavelengths(draft),
        object_distance=distance,
        object_glass=source.glass,
        image=replace(image, thickness=0.0),
        ray_aiming=draft.aiming != "off",
        name=draft.name,
    )
    _check_wavelengths(lens, notes)
    if draft.na_is_sine:
        lens = lens.with_aperture("object_na", lens.aperture.value * lens.indices()[0])
    lens = solved(lens, draft.solves)
    if draft.focus:
        lens = at_paraxial_focus(lens)
    if draft.defocus:
        lens = lens.with_thickness(len(surfaces), lens.surfaces[-1].thickness + draft.defocus)
    if draft.aperture is None:
        lens = _with_assumed_aperture(lens, draft)
    elif draft.stop is None:
        notes.append("No surface is marked as the stop, so surface 1 is.")
    if draft.telecentric and distance < math.inf:
        lens = _with_telecentric_stop(lens, notes)
    elif draft.aiming == "paraxial" and lens.aperture.kind != "stop_radius":
        lens = lens.with_aperture("stop_radius", first_order(lens).stop_radius)
    return (lens if draft.unit_mm == 1 else lens.scaled(draft.unit_mm)).with_notes(*notes)


def _refuse_untraceable(draft: Draft) -> None:
    faults = [
        f"surface {number} is {' and '.join(sorted(surface.untraceable))}"
        for number, surface in enumerate(draft.surfaces)
        if surface.untraceable
    ]
    if faults:
        more = len(faults) - _SHOWN_REFUSALS
        shown = "; ".join(faults[:_SHOWN_REFUSALS]) + (f"; and {more} more" if more > 0 else "")
        raise LensError(
            f"Only rotationally symmetric refractive lenses can be traced, and {shown}."
        )


def _surface(draft: SurfaceDraft, glass: Glass | None) -> Surface:
    highest = max((power for power, term in draft.terms.items() if term), default=0)
    if highest > MAX_ASPHERE_POWER:
        raise LensError(
            f"An asphere has a term in r^{highest}; the limit is r^{MAX_ASPHERE_POWER}."
        )
    asphere = tuple(draft.terms.get(power, 0.0) for power in range(1, highest + 1))
    size = draft.semi_diameter if draft.semi_diameter and 0 < draft.semi_diameter < FAR else None
    return Surface(draft.curvature, draft.thickness, glass, draft.conic, asphere, size)


def _fields(draft: Draft) -> tuple[Field, ...]:
    """The fields in ascending order, each turned about the axis onto y."""
    fields = list(draft.fields) or [Field(0.0)]
    for place, x in enumerate(draft.fields_x[: len(fields)]):
        if x:
            y = fields[place].value
            radial = math.hypot(x, y)
            if draft.field_kind == "angle" and y:
                slopes = (math.tan(math.radians(angle)) for angle in (x, y))
                radial = math.degrees(math.atan(math.hypot(*slopes)))
            fields[place] = Field(radial, fields[place].weight)
            draft.notes.append(
                "Fields off the y axis are turned onto it, without their vignetting."
            )
    return tuple(sorted(fields, key=lambda point: point.value))


def _wavelengths(draft: Draft) -> tuple[Wavelength, ...]:
    rest = list(draft.wavelengths)
    if not 1 <= draft.primary <= len(rest):
        raise FileError(
            f"Its primary wavelength is number {draft.primary}, but it has {len(rest)}."
        )
    return (rest.pop(draft.primary - 1), *rest)


def _check_wavelengths(lens: Lens, notes: list[str]) -> None:
    """Raise for a glass without an index at the primary, and note where data are stretched."""
    for glass in lens.glasses:
        glass.index(lens.wavelengths[0].nm)
        low, high = glass.range_nm
        for nm in (wavelength.nm for wavelength in lens.wavelengths):
            if not low * 0.99 <= nm <= high * 1.01:
                what = "A model glass" if glass.is_model else str(glass)
                try:
                    glass.index(nm)
                    notes.append(
                        f"{what} holds from {low:g} to {high:g} nm, and is used at {nm:g}."
                    )
                except GlassError as error:
                    notes.append(str(error))


def _with_assumed_aperture(lens: Lens, draft: Draft) -> Lens:
    """The widest axial beam that the stop, or else every stated semi-diameter, lets through."""
    heights = axial_ray(lens, lens.indices()).heights
    rims = {
        number: surface.semi_diameter
        for number, surface in enumerate(lens.surfaces, 1)
        if surface.semi_diameter and heights[number - 1]
    }
    if rims:
        tightest = min(rims, key=lambda number: rims[number] / abs(heights[number - 1]))
        stop = draft.stop or tightest
        limit = stop if stop in rims else tightest
        radius = rims[limit] * abs(heights[stop - 1] / heights[limit - 1])
        draft.notes.append(
            f"No aperture is given, so the beam fills surface {limit}"
            + ("." if draft.stop else ", which is taken as the stop.")
        )
        return replace(lens, stop=stop, aperture=Aperture("stop_radius", radius))
    if math.isinf(lens.efl):
        raise FileError("It gives no aperture, and has no focal length to derive one from.")
    draft.notes.append(f"No aperture is given, so f/{DEFAULT_F_NUMBER:g} is assumed.")
    return lens.with_aperture("f_number", DEFAULT_F_NUMBER)


def _with_telecentric_stop(lens: Lens, notes: list[str]) -> Lens:
    """The lens with a stop added where rays that enter parallel to the axis cross it."""
    ray = paraxial_ray(lens, 1.0, 0.0, lens.indices())
    crossings = (n for n in range(1, len(lens.surfaces)) if ray.heights[n - 1] * ray.heights[n] < 0)
    number = next(crossings, len(lens.surfaces))
    if not ray.slopes[number]:
        raise LensError("The object space is telecentric, but no stop can make it so.")
    gap, surface = -ray.heights[number - 1] / ray.slopes[number], lens.surfaces[number - 1]
    split = (replace(surface, thickness=gap), Surface(0.0, surface.thickness - gap, surface.glass))
    notes.append(
        f"The object space is telecentric: a stop for that is added as surface {number + 1}."
    )
    surfaces = (*lens.surfaces[: number - 1], *split, *lens.surfaces[number:])
    return replace(lens, surfaces=surfaces, stop=number + 1, ray_aiming=True)
