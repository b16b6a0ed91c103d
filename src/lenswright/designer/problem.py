"""A specification made definite: its limits, its glass and its plates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from lenswright.analysis.tolerance_grades import Grade, load_grade
from lenswright.arrays import Floats, Records
from lenswright.designer.geometry import Geometry
from lenswright.designer.glass_choice import choose_glasses, plate_glass_name
from lenswright.designer.limits import limits_in_force
from lenswright.designer.origin import Origin
from lenswright.designer.spec import Spec
from lenswright.errors import InputError
from lenswright.formats.lens_files import load_catalog
from lenswright.generator.glass_models import FOUR_LINES_NM
from lenswright.generator.structure import structures
from lenswright.glass.glass import Glass
from lenswright.lens.prescription import Surface


@dataclass(frozen=True)
class Problem:
    spec: Spec
    geometry: Geometry
    limits: dict[str, float]
    grade: Grade
    glasses: tuple[Glass | None, ...]  # the glass table: air, those to choose from, then others
    choices: int
    window: tuple[Surface, ...]  # between a finite object and the lens: two faces, or none
    plates: tuple[Surface, ...]  # the flat faces between the lens and the image
    origin: Origin | None = None

    @classmethod
    def of(cls, spec: Spec, origin: Origin | None = None) -> Self:
        limits, catalog = limits_in_force(spec), load_catalog(spec.catalogs)
        plates, window = list[Surface](), list[Surface]()
        for plate in spec.cover_glass:
            glass = catalog.get(plate_glass_name(spec, plate))
            plates += [Surface(0.0, plate.thickness, glass), Surface(0.0, plate.gap)]
        if origin and origin.plate_faces:
            plates = list(origin.lens.surfaces[len(origin.surfaces) :])
        if front := spec.object_window:
            glass = catalog.get(plate_glass_name(spec, front))
            window += [Surface(0.0, front.thickness, glass), Surface()]
        given = (*window, *plates, *(origin.surfaces if origin else ()))
        fixed = [surface.glass for surface in given if surface.glass]
        choices = choose_glasses(spec, limits, catalog, fixed)
        glasses = tuple(dict.fromkeys([None, *choices, *fixed]))
        grade, faces = load_grade(spec.grade), (tuple(window), tuple(plates))
        if grade.surface and not origin:
            raise InputError(
                f"{spec.grade} has limits for numbered surfaces, which no design has yet."
            )
        return cls(spec, spec.geometry, limits, grade, glasses, len(choices), *faces, origin)

    @property
    def efl(self) -> float:
        """The optimiser's unit of length."""
        return self.geometry.efl

    @property
    def as_built(self) -> bool:
        return self.spec.goal == "as-built"

    @property
    def immersion(self) -> Glass | None:
        """What fills the working distance."""
        return self.origin.surfaces[-1].glass if self.origin else None

    @property
    def element_range(self) -> tuple[int, int]:
        if not self.origin:
            return self.spec.element_range
        count = sum(surface.glass is not None for surface in self.origin.surfaces[:-1])
        return count, max(count, self.spec.max_elements or 0)

    @cached_property
    def indices(self) -> Floats:
        """Shaped (glass, wavelength)."""
        return self._indices_at(self.spec.wavelengths)

    @cached_property
    def visible_indices(self) -> Floats:
        """At d, C, F and g, or as near as a glass's data reach: what glasses are compared by."""
        return self._indices_at(FOUR_LINES_NM, clipped=True)

    def _indices_at(self, nms: tuple[float, ...], *, clipped: bool = False) -> Floats:
        def index(glass: Glass, nm: float) -> float:
            return glass.index(
                min(max(nm, glass.range_nm[0]), glass.range_nm[1]) if clipped else nm
            )

        return np.array(
            [[index(glass, nm) if glass else 1.0 for nm in nms] for glass in self.glasses]
        )

    def structures(self, lenses: Records) -> Floats:
        """Of CANDIDATE records."""
        slots = slice(1, lenses["last"].max() + 1)
        used = np.arange(1, slots.stop) <= lenses["last"][:, None]
        shapes: Floats = structures(
            lenses["curvature"][:, slots] * used,
            lenses["thickness"][:, slots] * used,
            self.indices[lenses["glass"][:, slots] * used, 0],
        )
        return shapes
