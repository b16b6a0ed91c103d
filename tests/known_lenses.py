"""Small lenses for the tests of rays, analyses and reports, and their copies in Optiland."""

import math

import numpy as np

from lenswright.glass.glass import model_glass
from lenswright.lens.prescription import Aperture, Lens, Surface

VISIBLE = (587.5618, 486.1327, 656.2725)


def build(rows, pupil, **settings):
    """A lens from rows of (radius, thickness), followed by nd and Vd where there is glass."""
    surfaces = tuple(
        Surface(1 / radius, thickness, model_glass(*glass) if glass else None)
        for radius, thickness, *glass in rows
    )
    return Lens(surfaces, Aperture("entrance_pupil", pupil), **settings)


def triplet():
    """A Cooke triplet of 50 mm, f/5, with the stop behind the flint."""
    rows = [
        (22.0, 3.26, 1.6204, 60.3),
        (-435.8, 6.0),
        (-22.2, 1.0, 1.62, 36.4),
        (20.3, 4.75),
        (79.7, 2.95, 1.6204, 60.3),
        (-18.4, 42.2),
    ]
    return build(rows, 10.0, stop=4).with_fields([0, 14, 20]).with_wavelengths(VISIBLE)


def perfect(pupil=10.0):
    """An ellipsoid of eccentricity 1/n, which focuses without error 150 mm inside n = 1.5."""
    return build([(50.0, 150.0, 1.5, 0)], pupil).with_surface(1, conic=-1 / 1.5**2)


def fisheye():
    """Two deep menisci before the stop, which take in 100° off the axis."""
    rows = [
        (60.0, 3.0, 1.7, 50),
        (17.0, 12.0),
        (50.0, 2.0, 1.7, 50),
        (10.0, 22.0),
        (math.inf, 2.0),
        (25.0, 4.0, 1.7, 50),
        (-14.0, 18.0),
    ]
    return build(rows, 0.8, stop=5).with_fields([0, 60, 100]).with_wavelengths(VISIBLE)


def in_optiland(lens):
    """The same lens in Optiland, with our indices, so that only the tracers differ."""
    from optiland.materials import IdealMaterial
    from optiland.optic import Optic

    class Medium(IdealMaterial):
        def __init__(self, glass):
            super().__init__(1.0)
            self.glass = glass

        def _calculate_n(self, wavelength, **_):
            microns = np.asarray(wavelength, float)
            distinct, where = np.unique(microns, return_inverse=True)
            return self.glass.index(1000 * distinct)[where].reshape(microns.shape)

    def medium(glass):
        return Medium(glass) if glass else "air"

    optic = Optic()
    optic.surfaces.add(index=0, thickness=lens.object_distance, material=medium(lens.object_glass))
    for number, surface in enumerate((*lens.surfaces, lens.image), 1):
        shape = {"radius": surface.radius, "conic": surface.conic}
        if any(surface.asphere):
            shape |= {"surface_type": "odd_asphere", "coefficients": list(surface.asphere)}
            shape |= {"tol": 1e-13}
        behind = lens.surfaces[min(number, len(lens.surfaces)) - 1].glass
        optic.surfaces.add(
            index=number,
            thickness=surface.thickness,
            material=medium(behind),
            is_stop=number == lens.stop,
            **shape,
        )
    assert lens.aperture.kind == "entrance_pupil"
    optic.set_aperture("EPD", lens.aperture.value)
    optic.fields.set_type(lens.field_kind)
    for field in lens.fields:
        optic.fields.add(y=field.value)
    for i, wavelength in enumerate(lens.wavelengths):
        optic.wavelengths.add(wavelength.nm / 1000, is_primary=i == 0)
    if lens.ray_aiming:
        optic.ray_tracer.set_aiming("robust", max_iter=60, tol=1e-12)
    return optic
