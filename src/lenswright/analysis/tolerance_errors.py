"""The independent errors that a grade allows in a lens, and what each does to its surfaces."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from lenswright.analysis.apertures import clear_semi_diameters
from lenswright.analysis.tolerance_grades import ARCMIN, Grade
from lenswright.analysis.tolerance_parts import Layer, parts
from lenswright.arrays import Floats
from lenswright.errors import InputError, LensError
from lenswright.lens.prescription import Lens
from lenswright.trace.perturbed import Builds

Kind: TypeAlias = Literal[
    "radius", "thickness", "air_gap", "index", "abbe", "wedge", "concentricity", "decenter", "tilt"
]
LATERAL = ("wedge", "concentricity", "decenter", "tilt")  # these have an x and a y
_GRADE_KEYS = {
    "radius": ("radius_percent", "power_fringes"),
    "abbe": ("abbe_percent",),
    "wedge": ("wedge", "wedge_arcmin"),
    "tilt": ("tilt_arcmin",),
}
_NO_DISPERSION = 1e-5  # a catalog's nd is rounded


@dataclass(frozen=True)
class Perturbation:
    """One error, independent of all others.

    Its unit is 1/mm of curvature for a radius, a share of the dispersion for an Abbe number,
    radians for a wedge or tilt, and mm for a length.
    """

    kind: Kind
    first: int  # the surfaces at which its face, element, gap or group starts and ends
    last: int
    limit: float
    sigma: float  # its standard deviation; for a lateral error, in x and in y each
    # The surfaces that it changes. For a glass, those that the glass follows.
    surfaces: tuple[int, ...] = field(repr=False)


def perturbations(lens: Lens, grade: Grade) -> tuple[Perturbation, ...]:
    """Every error of the lens, in the order of its surfaces. Some may have a limit of 0."""
    found = [
        Perturbation(kind, first, last, limit, limit * grade.sigma(lateral=kind in LATERAL), moved)
        for kind, first, last, limit, moved in _errors(lens, grade)
    ]
    for number, limits in grade.surface.items():
        kinds = [one.kind for one in found if one.first == number]
        keys = [key for kind in kinds for key in _GRADE_KEYS.get(kind, (kind,))]
        if unused := [key for key in limits if key.lower() not in keys]:
            raise InputError(
                f"The grade sets {unused[0]} at surface {number}, where this lens has "
                f"{'only ' + ', '.join(keys) if keys else 'nothing to tolerance'}. A limit belongs "
                "to the first surface of its face, element, gap or group."
            )
    return tuple(sorted(found, key=lambda one: one.first))


def _errors(lens: Lens, grade: Grade) -> Iterator[tuple[Kind, int, int, float, tuple[int, ...]]]:
    made, heights = parts(lens), _semi_diameters(lens)
    behind = {face[0]: face for group in made.groups for face in group}
    for group in made.groups:
        aspheres = 0
        for face in group:
            shape, own = lens.surfaces[face[0] - 1], grade.at(face[0])
            limit = own.curvature_limit(shape.paraxial_curvature, heights[face[0]], shape.conic)
            yield "radius", face[0], face[-1], limit, face
            aspheres += not shape.is_spherical
            if aspheres > 1 and not shape.is_spherical:  # with one, a wedge is the same error
                yield "concentricity", face[0], face[-1], own.concentricity, face
        whole = tuple(number for face in group for number in face)
        own = grade.at(whole[0])
        yield "decenter", whole[0], whole[-1], own.decenter, whole
        yield "tilt", whole[0], whole[-1], own.tilt_arcmin * ARCMIN, whole
    for element in made.elements:
        front, back, own = element.front, element.back, grade.at(element.front)
        yield "thickness", front, back, own.thickness, (front,)
        yield "index", front, back, own.index, _inside(element)
        if abs(_dispersion(lens, front)).max() > _NO_DISPERSION:
            yield "abbe", front, back, own.abbe_percent / 100, _inside(element)
        # Each element is centred again as it is cemented, so wedges do not add up in a group.
        diameter = 2 * max(heights[front], heights[back])
        yield "wedge", front, back, own.wedge_limit_rad(diameter), behind[back]
    for gap in made.air_gaps:
        yield "air_gap", gap.front, gap.back, grade.at(gap.front).air_gap, (gap.front,)


def _inside(layer: Layer) -> tuple[int, ...]:
    return tuple(range(layer.front, layer.back))


def _semi_diameters(lens: Lens) -> list[float]:
    """By surface number: as stated, or else as the rays need."""
    needed = clear_semi_diameters(lens).tolist()
    if np.isnan(needed).any():
        raise LensError("No ray at the rim of the pupil gets through. Check the aperture.")
    heights = (
        surface.semi_diameter or h for surface, h in zip(lens.surfaces, needed, strict=False)
    )
    return [0.0, *(max(height, 1e-6) for height in heights)]


def _dispersion(lens: Lens, number: int) -> Floats:
    """How far each index lies from nd or, in a glass without one, from the primary's."""
    glass = lens.surfaces[number - 1].glass
    assert glass
    indices = glass.index([one.nm for one in lens.wavelengths])
    return np.asarray(indices - (glass.nd if glass.vd else indices[0]))


def draw_shares(
    errors: Sequence[Perturbation], grade: Grade, count: int, rng: np.random.Generator
) -> Floats:
    """Random errors in limits, shaped (build, error, 2). Only a lateral one uses the second."""
    size, turn = np.moveaxis(rng.random((count, len(errors), 2)), -1, 0)
    lateral = np.array([error.kind in LATERAL for error in errors], bool)
    shares = np.zeros((count, len(errors), 2))
    if grade.distribution == "uniform":
        shares[..., 0], length = 2 * size - 1, np.sqrt(size[:, lateral])
    else:
        from scipy.special import ndtr, ndtri

        shares[..., 0] = ndtri(ndtr(-2) + size * (ndtr(2) - ndtr(-2))) / 2
        length = np.sqrt(-np.log1p(size[:, lateral] * np.expm1(-2)) / 2)
    angle = 2 * np.pi * turn[:, lateral]
    shares[:, lateral] = np.stack([length * np.cos(angle), length * np.sin(angle)], axis=-1)
    return shares


class Workshop:
    """Makes copies of a lens with these errors."""

    def __init__(self, lens: Lens, errors: Sequence[Perturbation]) -> None:
        self.lens, self.errors = lens, errors
        self._vertices = np.cumsum([0.0, 0.0, *(surface.thickness for surface in lens.surfaces)])
        self._dispersions = {
            e.first: _dispersion(lens, e.first) for e in errors if e.kind == "abbe"
        }

    def build(self, shares: Floats) -> Builds:
        """The builds whose errors are these shares of their limits, shaped (build, error, 2)."""
        builds = Builds.perfect(self.lens, len(shares))
        for error, share in zip(self.errors, shares.swapaxes(0, 1), strict=True):
            vector = error.limit * share
            number = vector[:, 0]
            for s in error.surfaces:
                match error.kind:
                    case "radius":
                        builds.curvature[:, s] += number
                    case "thickness" | "air_gap":
                        builds.thickness[:, s] += number
                    case "index":
                        builds.index[:, :, s] += number[:, None]
                    case "abbe":
                        builds.index[:, :, s] -= number[:, None] * self._dispersions[error.first]
                    case "wedge":
                        builds.tilt[:, s] += vector
                    case "concentricity" | "decenter":
                        builds.decenter[:, s] += vector
                    case "tilt":
                        lever = self._vertices[s] - self._vertices[error.first]
                        builds.tilt[:, s] += vector
                        builds.decenter[:, s] += lever * vector
        return builds
