import math
from dataclasses import replace

import pytest
from pytest import approx
from sample_lenses import doublet, random_lens

from lenswright.errors import LensError
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Surface


def test_edits_are_copies():
    lens = doublet()
    edited = lens.with_radius(1, 50).with_thickness(2, 4.2).with_glass(2, None)
    assert edited.surfaces[0].radius == 50 and edited.surfaces[1].thickness == 4.2
    assert (edited.elements, lens.elements) == (1, 2)
    assert lens == doublet()


def test_a_dummy_surface_in_glass_makes_no_element():
    lens = doublet()
    first, *rest = lens.surfaces
    assert replace(lens, surfaces=(first, Surface(0, 1, first.glass), *rest)).elements == 2


@pytest.mark.parametrize("seed", range(10))
def test_scaling_scales_lengths_and_keeps_angles(seed):
    lens = random_lens(seed)
    small, large = first_order(lens), first_order(lens.scaled(3))
    assert (large.efl, large.image_height) == approx((3 * small.efl, 3 * small.image_height))
    assert large.working_f_number == approx(small.working_f_number)


def test_scaling_keeps_an_aspheres_shape():
    assert Surface(asphere=(0, 0, 0, 8.0)).scaled(2).asphere[3] * 2**4 == 2 * 8.0


@pytest.mark.parametrize(
    "edit, message",
    [
        (lambda lens: lens.with_thickness(2, math.nan), "Surface 2"),
        (lambda lens: lens.with_thickness(0, 1), "no surface 0"),
        (lambda lens: lens.with_surface(1, semi_diameter=-1), "semi-diameter"),
        (lambda lens: replace(lens, stop=4), "stop"),
        (lambda lens: lens.with_aperture("f_number", 0), "aperture"),
        (lambda lens: lens.with_wavelengths([]), "wavelengths"),
        (lambda lens: lens.with_fields([math.inf]), "field"),
        (lambda lens: lens.scaled(-1), "positive"),
    ],
)
def test_a_malformed_lens_cannot_be_made(edit, message):
    with pytest.raises(LensError, match=message):
        edit(doublet())
