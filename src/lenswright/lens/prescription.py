"""The lens itself: frozen, and edited by copy."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal, Self, get_args

from lenswright.errors import LensError
from lenswright.glass.glass import Glass
from lenswright.lens.paraxial import focal_length

ApertureKind = Literal[
    "entrance_pupil",  # diameter in mm
    "f_number",  # focal length over entrance pupil diameter
    "working_f_number",  # paraxial, at the lens's conjugates
    "object_na",
    "image_na",
    "stop_radius",  # the stop's size in mm sets the beam
]
FieldKind = Literal["angle", "object_height", "paraxial_image_height", "real_image_height"]

MAX_SURFACES = 1000
MAX_ASPHERE_POWER = 60
MAX_FIELDS = MAX_WAVELENGTHS = 200
_LARGEST = 1e30  # beyond any lens, and small enough that products stay finite


@dataclass(frozen=True)
class Surface:
    """A refracting or dummy surface, and the space that follows it."""

    curvature: float = 0.0
    thickness: float = 0.0
    glass: Glass | None = None  # None is air
    conic: float = 0.0
    asphere: tuple[float, ...] = ()  # the sag's coefficients of r, r², r³ and so on
    semi_diameter: float | None = None  # as stated; None leaves it to the rays

    @property
    def radius(self) -> float:
        return 1 / self.curvature if self.curvature else math.inf

    @property
    def paraxial_curvature(self) -> float:
        """The curvature at the vertex, to which the r² term adds."""
        return self.curvature + 2 * sum(self.asphere[1:2])

    @property
    def is_spherical(self) -> bool:
        return not any(self.asphere) and not (self.conic and self.curvature)

    def scaled(self, factor: float) -> Self:
        """A copy with every length multiplied by `factor`."""
        return replace(
            self,
            curvature=self.curvature / factor,
            thickness=self.thickness * factor,
            asphere=tuple(term and term / factor**i for i, term in enumerate(self.asphere)),
            semi_diameter=self.semi_diameter and self.semi_diameter * factor,
        )


@dataclass(frozen=True)
class Aperture:
    kind: ApertureKind
    value: float


@dataclass(frozen=True)
class Field:
    """A field point on the y axis, in degrees or mm as the lens's `field_kind` says."""

    value: float
    weight: float = 1.0
    # Vignetting factors: the pupil point (x, y) becomes (x (1 − compress_x), decenter_y + ...).
    compress_x: float = 0.0
    compress_y: float = 0.0
    decenter_x: float = 0.0
    decenter_y: float = 0.0


@dataclass(frozen=True)
class Wavelength:
    nm: float
    weight: float = 1.0


@dataclass(frozen=True)
class Lens:
    """A rotationally symmetric refractive lens. Surfaces are numbered from 1; the object is 0."""

    surfaces: tuple[Surface, ...]  # without the object and the image
    aperture: Aperture
    stop: int = 1
    fields: tuple[Field, ...] = (Field(0.0),)
    field_kind: FieldKind = "angle"
    wavelengths: tuple[Wavelength, ...] = (Wavelength(587.5618),)  # the first is the primary
    object_distance: float = math.inf
    object_glass: Glass | None = None
    image: Surface = Surface()  # only its shape counts
    ray_aiming: bool = True  # False aims at the paraxial entrance pupil, not at the stop
    name: str = ""
    notes: tuple[str, ...] = ()  # what a reader assumed or left out

    def __post_init__(self) -> None:
        _check_counts(self)
        for number, surface in enumerate((*self.surfaces, self.image), 1):
            _check_surface(number, surface)
        _check_light(self)

    @property
    def efl(self) -> float:
        """The focal length at the primary wavelength: one over the power, also in immersion."""
        return focal_length(self)

    @property
    def elements(self) -> int:
        """How many pieces of glass there are. A dummy surface inside one does not divide it."""
        return sum(after not in (None, before) for before, after in pairwise(self.media[:-1]))

    @property
    def media(self) -> tuple[Glass | None, ...]:
        """What lies before surface 1 and after each surface. None is air."""
        return (self.object_glass, *(surface.glass for surface in self.surfaces))

    @property
    def glasses(self) -> tuple[Glass, ...]:
        """Each material once, from the object to the image."""
        return tuple(dict.fromkeys(glass for glass in self.media if glass))

    def indices(self, wavelength_nm: float | None = None) -> list[float]:
        """The index before surface 1 and after each surface; by default at the primary."""
        nm = self.wavelengths[0].nm if wavelength_nm is None else wavelength_nm
        return [glass.index(nm) if glass else 1.0 for glass in self.media]

    def with_surface(self, number: int, **changes: Any) -> Self:
        """A copy with fields of one surface changed."""
        if not 1 <= number <= len(self.surfaces):
            raise LensError(
                f"There is no surface {number}: they run from 1 to {len(self.surfaces)}."
            )
        surfaces = list(self.surfaces)
        surfaces[number - 1] = replace(surfaces[number - 1], **changes)
        return replace(self, surfaces=tuple(surfaces))

    def with_thickness(self, number: int, thickness: float) -> Self:
        return self.with_surface(number, thickness=thickness)

    def with_radius(self, number: int, radius: float) -> Self:
        """A radius of 0 or infinity makes the surface flat."""
        return self.with_surface(number, curvature=1 / radius if radius else 0.0)

    def with_glass(self, number: int, glass: Glass | None) -> Self:
        return self.with_surface(number, glass=glass)

    def with_aperture(self, kind: ApertureKind, value: float) -> Self:
        return replace(self, aperture=Aperture(kind, value))

    def with_fields(self, values: Iterable[float], kind: FieldKind | None = None) -> Self:
        """A copy with these unvignetted fields, of the same kind unless `kind` is given."""
        return replace(self, fields=tuple(map(Field, values)), field_kind=kind or self.field_kind)

    def with_wavelengths(self, wavelengths_nm: Iterable[float]) -> Self:
        """A copy with these wavelengths at equal weight. The first is the primary."""
        return replace(self, wavelengths=tuple(map(Wavelength, wavelengths_nm)))

    def with_notes(self, *notes: str) -> Self:
        """A copy with these notes added, each kept once."""
        return replace(self, notes=tuple(dict.fromkeys((*self.notes, *notes))))

    def scaled(self, factor: float) -> Self:
        """A copy with every length multiplied by `factor`. Angles and the f-number stay."""
        if not 0 < factor < math.inf:
            raise LensError(f"A lens cannot be scaled by {factor:g}. Give a positive factor.")
        aperture_scale = factor if self.aperture.kind in ("entrance_pupil", "stop_radius") else 1
        field_scale = 1 if self.field_kind == "angle" else factor
        try:
            *surfaces, image = (surface.scaled(factor) for surface in (*self.surfaces, self.image))
        except ArithmeticError:
            raise LensError(f"Scaling by {factor:g} takes an aspheric term out of range.") from None
        return replace(
            self,
            surfaces=tuple(surfaces),
            image=image,
            aperture=replace(self.aperture, value=self.aperture.value * aperture_scale),
            fields=tuple(replace(field, value=field.value * field_scale) for field in self.fields),
            object_distance=self.object_distance * factor,
        )


def _are_finite(*numbers: float) -> bool:
    return all(abs(number) < _LARGEST for number in numbers)


def _check_counts(lens: Lens) -> None:
    for what, count, most in (
        ("surfaces", len(lens.surfaces), MAX_SURFACES),
        ("fields", len(lens.fields), MAX_FIELDS),
        ("wavelengths", len(lens.wavelengths), MAX_WAVELENGTHS),
    ):
        if not 1 <= count <= most:
            raise LensError(f"A lens needs 1 to {most} {what}, and this one has {count}.")
    if not 1 <= lens.stop <= len(lens.surfaces):
        raise LensError(
            f"The stop cannot be surface {lens.stop}: choose from 1 to {len(lens.surfaces)}."
        )


def _check_surface(number: int, surface: Surface) -> None:
    if not _are_finite(surface.curvature, surface.thickness, surface.conic, *surface.asphere):
        raise LensError(f"Surface {number} has a curvature, thickness or term that is not finite.")
    if len(surface.asphere) > MAX_ASPHERE_POWER:
        raise LensError(f"Surface {number} has aspheric terms beyond r^{MAX_ASPHERE_POWER}.")
    if not 0 <= (surface.semi_diameter or 0) < _LARGEST:
        raise LensError(f"Surface {number} has a semi-diameter that is negative or not finite.")


def _check_light(lens: Lens) -> None:
    kind, size = lens.aperture.kind, lens.aperture.value
    if kind not in get_args(ApertureKind) or lens.field_kind not in get_args(FieldKind):
        raise LensError(
            f"An aperture is one of {', '.join(get_args(ApertureKind))}, and a field one of "
            f"{', '.join(get_args(FieldKind))}. This lens has '{kind}' and '{lens.field_kind}'."
        )
    if not 0 < size < _LARGEST:
        raise LensError(f"The aperture ({kind}) is {size:g}. It must be a positive number.")
    if not (lens.object_distance == math.inf or _are_finite(lens.object_distance)):
        raise LensError("The object distance must be a number, or positive infinity.")
    if not all(_are_finite(*vars(field).values()) and field.weight >= 0 for field in lens.fields):
        raise LensError("Each field needs finite values, and a weight of 0 or more.")
    for wavelength in lens.wavelengths:
        if not (0 < wavelength.nm < _LARGEST and 0 <= wavelength.weight < _LARGEST):
            raise LensError(
                f"A wavelength is {wavelength.nm:g} nm with weight {wavelength.weight:g}. "
                "It must be positive, and its weight 0 or more."
            )
