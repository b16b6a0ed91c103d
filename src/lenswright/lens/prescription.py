"""The lens itself: frozen, and edited by copy."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from lenswright.glass.glass import Glass

ApertureKind = Literal[
    "entrance_pupil",  # diameter in mm
    "f_number",  # focal length over entrance pupil diameter
    "working_f_number",  # paraxial, at the lens's conjugates
    "object_na",
    "image_na",
    "stop_radius",  # the stop's size in mm sets the beam
]
FieldKind = Literal["angle", "object_height", "paraxial_image_height", "real_image_height"]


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

    def with_surface(self, number: int, **changes: Any) -> Self:
        """A copy with fields of one surface changed."""
        surfaces = list(self.surfaces)
        surfaces[number - 1] = replace(surfaces[number - 1], **changes)
        return replace(self, surfaces=tuple(surfaces))

    def with_thickness(self, number: int, thickness: float) -> Self:
        return self.with_surface(number, thickness=thickness)
