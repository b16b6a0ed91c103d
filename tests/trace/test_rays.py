import math
from dataclasses import replace

import numpy as np
import pytest
from known_lenses import build, fisheye, in_optiland, perfect, triplet
from pytest import approx

from lenswright.errors import InputError
from lenswright.glass.glass import model_glass
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Field, Surface
from lenswright.trace.rays import stop_radius, trace_rays

_random = np.random.default_rng(0)
_RADIUS, _ANGLE = np.sqrt(_random.random(45)), 2 * np.pi * _random.random(45)
X, Y = np.append(_RADIUS * np.cos(_ANGLE), [0, 0]), np.append(_RADIUS * np.sin(_ANGLE), [1, 0])


def near(lens):
    return replace(lens, object_distance=200.0).with_fields([0, 30, 50], "object_height")


def aspheric(lens):
    lens = lens.with_surface(1, conic=-0.4, asphere=(0, 0, 0, 2e-6, 0, -1e-8))
    return replace(lens.with_surface(6, conic=0.3), image=Surface(-1 / 150))


def test_an_ellipsoid_focuses_every_ray_with_equal_path():
    rays = trace_rays(perfect(60.0), X, Y)
    assert np.hypot(rays.x, rays.y) == approx(0, abs=1e-11)
    assert rays.optical_path == approx(1.5 * 150, abs=1e-11)


def test_a_sphere_images_its_aplanatic_points():
    # A point R/n inside a ball of radius R appears at nR from the centre, with the sine rule.
    ball = build([(-10.0, -25.0)], 1.0, object_distance=10 + 10 / 1.5)
    ball = replace(ball, object_glass=model_glass(1.5, 0)).with_aperture("object_na", 0.9)
    rays = trace_rays(ball, 0, 1)
    assert rays.y == approx(0, abs=1e-11)
    assert rays.cos_y == approx(0.9 / 1.5**2)


@pytest.mark.parametrize("aimed", [False, True])
@pytest.mark.parametrize("change", [lambda lens: lens, near, aspheric])
def test_rays_agree_with_optiland(change, aimed):
    lens = replace(change(triplet()), ray_aiming=aimed)
    ours, optic = trace_rays(lens, X, Y), in_optiland(lens)
    theirs = optic.trace_generic(0 * X, 0 * X + 1, X, Y, lens.wavelengths[0].nm / 1000)
    pairs = [(ours.x, theirs.x), (ours.y, theirs.y), (ours.cos_y, theirs.M)]
    for mine, other in pairs:
        assert mine[-1, 0] == approx(other, abs=1e-9)


@pytest.mark.parametrize("lens", [triplet(), near(triplet()), aspheric(triplet()), fisheye()])
def test_every_wavelength_fills_the_stop(lens):
    hits = trace_rays(lens, X, Y, hits=True).hits
    assert np.abs(hits.x[lens.stop] / stop_radius(lens) - X).max() < 1e-9
    assert np.abs(hits.y[lens.stop] / stop_radius(lens) - Y).max() < 1e-9


def test_a_fisheye_looks_behind_itself():
    hits = trace_rays(fisheye(), hits=True).hits
    angles = np.degrees(np.arctan2(hits.cos_y[0], hits.cos_z[0]))
    assert angles[:, 0, 0] == approx([0, 60, 100])


@pytest.mark.parametrize("finite", [False, True])
def test_all_aperture_kinds_name_the_same_beam(finite):
    lens = near(triplet()) if finite else triplet()
    paraxial = first_order(lens)
    kinds = {
        "f_number": paraxial.f_number,
        "working_f_number": paraxial.working_f_number,
        "image_na": 0.5 / paraxial.working_f_number,
        "stop_radius": stop_radius(lens),
    }
    if finite:
        kinds["object_na"] = math.sin(math.atan(paraxial.marginal.slopes[0]))
    for kind, value in kinds.items():
        assert trace_rays(lens.with_aperture(kind, value), X, Y).y == approx(
            trace_rays(lens, X, Y).y
        )


@pytest.mark.parametrize("aimed", [False, True])
@pytest.mark.parametrize("lens", [triplet(), near(triplet())])
def test_image_heights_as_fields(lens, aimed):
    lens = replace(lens, ray_aiming=aimed)
    real = lens.with_fields([0, -7, 12], "real_image_height")
    assert trace_rays(real).y[:, 0, 0] == approx([0, -7, 12], abs=1e-9)
    height = first_order(lens).image_height
    paraxial = lens.with_fields([height], "paraxial_image_height")
    assert trace_rays(paraxial, X, Y).y[0] == approx(trace_rays(lens, X, Y).y[-1])


def test_vignetting_factors_move_the_pupil():
    field = Field(20, compress_x=0.1, compress_y=0.3, decenter_y=0.2)
    whole = trace_rays(triplet(), 0.9 * X, 0.2 + 0.7 * Y, fields=[20])
    assert trace_rays(triplet(), X, Y, fields=[field]).y == approx(whole.y)


def test_failed_rays_are_nan():
    # Leaving glass of index 1.5 through a sphere, rays beyond R/1.5 are totally reflected.
    lens = build([(math.inf, 9.0, 1.5, 0), (-9.0, 18.0)], 16.0)
    assert trace_rays(lens, 0, [0.74, 0.76]).passed.ravel().tolist() == [True, False]
    assert not trace_rays(triplet(), X, Y, fields=[80]).passed.any()


def test_a_ray_that_cannot_reach_its_point_in_the_stop_fails():
    lens = triplet()
    reach = np.linspace(0, 6, 200)
    hits = trace_rays(lens, 0, reach, hits=True).hits
    arrived = np.isfinite(hits.y[lens.stop])
    assert arrived[..., 0].all() and not arrived[..., -1].any()
    assert np.nanmax(abs(hits.y[lens.stop] / stop_radius(lens) - reach)) < 1e-8


def test_threads_change_nothing():
    x, y = np.tile(X, 300), np.tile(Y, 300)
    assert np.array_equal(
        trace_rays(triplet(), x, y, threads=1).y, trace_rays(triplet(), x, y, threads=3).y
    )


def test_bad_requests_are_named():
    with pytest.raises(InputError, match="shaped alike"):
        trace_rays(triplet(), [0, 1], [0, 1, 0])
    with pytest.raises(InputError, match="at least one field"):
        trace_rays(triplet(), fields=[])
    with pytest.raises(InputError, match="in parts"):
        trace_rays(triplet(), np.zeros(1_000_000), hits=True)
