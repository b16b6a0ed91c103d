import math
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sample_lenses import doublet, random_lens, thick_lens_efl

from lenswright.errors import LensError
from lenswright.glass.glass import model_glass
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Aperture, Lens, Surface

GLASS = model_glass(1.5, 0)
# A thin lens of f = 100, a stop 20 behind it, and an object at 300 that it images at 150.
THIN = Lens(
    (Surface(0.02, 0, GLASS), Surface(0, 20), Surface(0, 130)),
    Aperture("entrance_pupil", 13),
    stop=3,
    object_distance=300,
).with_fields([0, 10], "object_height")


def test_thin_lens_by_gausss_equation():
    found = first_order(THIN)
    assert (found.efl, found.back_focal_distance, found.image_distance) == approx((100, 100, 130))
    assert (found.magnification, found.image_height, found.total_track) == approx((-0.5, -5, 150))
    assert (found.entrance_pupil_position, found.exit_pupil_position) == approx((25, -130))
    assert (found.stop_radius, found.exit_pupil_diameter) == approx((5.2, 10.4))
    assert (found.f_number, found.working_f_number) == approx((100 / 13, 12.5))


@pytest.mark.parametrize(
    "aperture",
    [
        ("f_number", 100 / 13),
        ("working_f_number", 12.5),
        ("image_na", 0.04),
        ("object_na", math.sin(math.atan(0.02))),
        ("stop_radius", 5.2),
    ],
)
def test_every_kind_of_aperture(aperture):
    assert first_order(THIN.with_aperture(*aperture)).entrance_pupil_diameter == approx(13)


@pytest.mark.parametrize(
    "value, kind",
    [
        (math.degrees(math.atan(10 / 325)), "angle"),
        (5, "paraxial_image_height"),
        (5, "real_image_height"),
    ],
)
def test_every_kind_of_field(value, kind):
    assert first_order(THIN.with_fields([value], kind)).image_height == approx(5)


def test_the_r2_term_counts_as_curvature():
    lens = Lens((Surface(0, 5, GLASS, asphere=(0, 0.01)), Surface(-0.01, 60)), THIN.aperture)
    assert lens.efl == approx(thick_lens_efl(1.5))


def test_in_immersion_the_focal_length_is_one_over_the_power():
    found = first_order(Lens((Surface(0.02, 150, GLASS),), THIN.aperture))
    assert (found.efl, found.back_focal_distance) == approx((100, 150))


@pytest.mark.parametrize("seed", range(20))
def test_the_lagrange_invariant_holds_and_the_chief_ray_meets_the_stop(seed):
    lens = random_lens(seed)
    found = first_order(lens)
    (y, u), (ybar, ubar) = (np.array([r.heights, r.slopes]) for r in (found.marginal, found.chief))
    invariant = np.array(found.indices) * (y * ubar - ybar * u)
    assert invariant == approx(invariant[0]) and invariant[0] != 0
    assert ybar[lens.stop - 1] == approx(0, abs=1e-12)


def test_a_window_has_no_focus():
    window = Lens((Surface(0, 5, GLASS), Surface(0, 10)), THIN.aperture)
    assert first_order(window).efl == first_order(window).working_f_number == math.inf
    with pytest.raises(LensError, match="sets no beam"):
        first_order(window.with_aperture("f_number", 4))


def test_what_an_object_at_infinity_cannot_have():
    with pytest.raises(LensError, match="finite distance"):
        first_order(doublet().with_aperture("object_na", 0.1))
    with pytest.raises(LensError, match="name no point"):
        first_order(replace(doublet(), field_kind="object_height"))
