import math
from dataclasses import replace

import numpy as np
import pytest
from known_lenses import build, fisheye, in_optiland, perfect, triplet
from pytest import approx

from lenswright.analysis.apertures import (
    clear_semi_diameters,
    overfilled_surfaces,
    vignetted,
    with_clear_semi_diameters,
)
from lenswright.analysis.field import distortion, field_curves, illumination
from lenswright.analysis.section import layout
from lenswright.analysis.spot import ray_fans, spot, spot_diagram
from lenswright.errors import InputError, LensError
from lenswright.lens.prescription import Field, Surface, Wavelength
from lenswright.trace.rays import stop_radius, trace_rays


def concentric(image=None):
    """One surface with the stop at its centre: every field sees the same lens. f′ = 150 mm."""
    lens = build([(50.0, 50.0, 1.5, 0), (math.inf, 100.0, 1.5, 0)], 0.1, stop=2)
    return replace(lens, image=image or Surface()).with_fields([0, 20, 40])


def test_a_defocused_spot_is_an_even_disc():
    lens = perfect(2.0).with_thickness(1, 153.0)
    radius_um = 1e3 * 3 / 150
    assert spot(lens).rms_um == approx(radius_um / math.sqrt(2), rel=1e-4)
    fans = ray_fans(lens)
    assert fans.tangential[0, 0] == approx(-radius_um * fans.pupil, abs=2e-3)
    assert fans.sagittal == approx(fans.tangential)
    assert spot_diagram(lens).airy_radius_um == approx(1.22 * 0.58756 * 50, rel=1e-3)


def test_spot_agrees_with_a_dense_grid_in_optiland():
    lens = triplet()
    x, y = np.meshgrid(*[(np.arange(60) + 0.5) / 30 - 1] * 2)
    x, y = x[x**2 + y**2 <= 1], y[x**2 + y**2 <= 1]
    optic = in_optiland(lens)
    rays = [optic.trace_generic(0 * x, 0 * x + 1, x, y, w.nm / 1000) for w in lens.wavelengths]
    variance = np.var([one.x for one in rays]) + np.var([one.y for one in rays])
    assert spot(lens).rms_um[-1] == approx(1e3 * math.sqrt(variance), rel=5e-3)


def test_spot_honours_weights_and_sideways_vignetting():
    lens = triplet()
    blue = replace(lens, wavelengths=(Wavelength(587.5618, 0), Wavelength(486.1327, 2)))
    assert spot(blue).rms_um == approx(spot(lens).rms_by_wavelength_um[:, 1])
    aside, above = (Field(0, 1, 0.5, 0.5, *shift) for shift in [(0.4, 0), (0, 0.4)])
    assert spot(lens, [aside]).rms_um == approx(spot(lens, [above]).rms_um)


def test_a_concentric_lens_has_a_spherical_field_and_follows_cos4():
    angles = np.radians([0, 20, 40])
    curves = field_curves(concentric(), [0, 20, 40])
    assert curves.tangential[:, 0] == approx(100 * (np.cos(angles) - 1), abs=1e-5)
    assert curves.sagittal == approx(curves.tangential, abs=1e-5)
    assert distortion(concentric()).percent == approx(0, abs=1e-9)
    light = illumination(concentric(), [0, 20, 40])
    assert light.relative_percent == approx(100 * np.cos(angles) ** 4, rel=1e-5)
    assert light.chief_ray_angle_deg == approx([0, 20, 40])


def test_on_a_curved_image_it_is_flat_in_field_and_follows_the_cosine():
    lens = concentric(Surface(-1 / 100))
    assert field_curves(lens).tangential == approx(0, abs=1e-5)
    light = illumination(lens, [0, 20, 40])
    assert light.relative_percent == approx(100 * np.cos(np.radians([0, 20, 40])), rel=1e-5)
    assert light.chief_ray_angle_deg == approx(0, abs=1e-5)


def test_distortion_scales():
    lens = concentric().with_thickness(2, 101.0)
    assert distortion(lens, [20]).percent == approx(0, abs=1e-9)
    assert distortion(lens, [0, 20], scale="focal_length").percent == approx(1)
    theta = math.radians(20)
    assert distortion(lens, [20]).f_theta_percent == approx(100 * (math.tan(theta) / theta - 1))
    wide = distortion(fisheye(), [100])
    assert np.isnan(wide.percent) and np.isfinite(wide.f_theta_percent)


def test_field_curves_and_distortion_agree_with_optiland():
    from optiland.analysis import Distortion, FieldCurvature

    lens = replace(triplet(), ray_aiming=False)
    optic, fields = in_optiland(lens), np.linspace(0, 20, 5)
    tangential, sagittal = FieldCurvature(optic, num_points=5).data[0]
    assert field_curves(lens, fields).tangential[:, 0] == approx(tangential, abs=1e-5)
    assert field_curves(lens, fields).sagittal[:, 0] == approx(sagittal, abs=1e-5)
    theirs = Distortion(optic, num_points=5).data[0]
    assert distortion(lens, fields).percent == approx(theirs, abs=1e-4)


def test_clear_semi_diameters():
    lens = triplet()
    assert clear_semi_diameters(lens, [0])[[0, 3]] == approx([5, stop_radius(lens)], rel=5e-3)
    assert overfilled_surfaces(with_clear_semi_diameters(lens)) == []


def test_semi_diameters_may_be_whole_numbers():
    assert overfilled_surfaces(perfect().with_surface(1, semi_diameter=9)) == []


def test_vignetting_fits_the_beams_into_the_stated_semi_diameters():
    lens = triplet().with_surface(1, semi_diameter=6.0).with_surface(6, semi_diameter=6.0)
    assert overfilled_surfaces(lens) == [1, 6]
    fitted = vignetted(lens)
    assert fitted.fields[0] == lens.fields[0]
    # Against a dense grid of rays, each stopped or not.
    x, y = np.meshgrid(*[np.linspace(-1, 1, 200)] * 2)
    x, y = x[x * x + y * y <= 1], y[x * x + y * y <= 1]
    rays = trace_rays(lens, x, y, fields=[20], hits=True)
    clear = (np.hypot(rays.hits.x, rays.hits.y)[[1, 6], 0, 0] <= 6).all(axis=0)
    field = fitted.fields[-1]
    assert (1 - field.compress_x) * (1 - field.compress_y) == approx(clear.mean(), rel=0.02)
    rms = np.hypot(rays.x[..., clear].std(), rays.y[..., clear].std())
    assert spot(fitted).rms_um[-1] == approx(1e3 * rms, rel=0.03)


def test_failed_rays_give_nan_until_the_beam_is_trimmed():
    lens = build([(math.inf, 9.0, 1.5, 0), (-9.0, 18.0)], 16.0)  # reflects beyond 6 mm of 8
    assert np.isnan(spot(lens).rms_um).all()
    trimmed = vignetted(lens)
    assert trimmed.fields[0].compress_y == approx(0.25, abs=0.03)
    assert np.isfinite(spot(trimmed).rms_um).all()


def test_layout_has_each_element_and_rays_that_end_on_the_image():
    lens = triplet()
    drawn = layout(lens)
    assert [element.glass.nd for element in drawn.elements] == [1.6204, 1.62, 1.6204]
    assert drawn.elements[0].outline[:, 0].min() == approx(0)
    assert drawn.rays[:, 1, -1, 1] == approx(trace_rays(lens).y[:, 0, 0])


def test_refusals():
    window = build([(math.inf, 2.0, 1.5, 60), (math.inf, 10.0)], 5.0)
    with pytest.raises(LensError, match="afocal"):
        spot(window)
    with pytest.raises(InputError, match="rings must be from 2"):
        spot(triplet(), rings=0)
