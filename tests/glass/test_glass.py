import numpy as np
import pytest
from pytest import approx

from lenswright.errors import GlassError
from lenswright.glass.catalog import bundled
from lenswright.glass.dispersion import LINES_NM
from lenswright.glass.glass import Glass, model_glass, tabulated_glass

# The formulas of the OpticStudio manual, worked out at 2 µm, where λ² = 4.
FORMULAS = {
    1: ((2, 0.1, 0.4, 1.6, 6.4, 25.6), (2 + 0.4 + 0.1 + 0.1 + 0.1 + 0.1) ** 0.5),
    2: ((1, 2, 0.3, 1, 0.6, 10), (1 + 2 + 0.4 - 0.4) ** 0.5),
    3: ((1.5, 0.3972, 0.1 * 3.972**2, 0.01, 0.001, 0.0001), 1.7 + 0.04 + 0.016 + 0.0064),
    4: ((0.5, 0.3, 1, 0.5, 3), (1 + 0.5 + 0.4 - 0.1) ** 0.5),
    5: ((1.5, 0.2, 0.1 * 2**3.5), 1.7),
    6: ((1, 2, 0.3, 1, 0.6, 10, 0.1, 3), (3 + 0.4) ** 0.5),
    7: ((2, 0.3, 1, 0.05), (2 + 0.1 - 0.2) ** 0.5),
    8: ((2, 0.3, 1, 0.05), (2 + 0.4 - 0.2) ** 0.5),
    9: ((2, 0.3, 1, 0.1, 2), (2 + 0.4 + 0.2) ** 0.5),
    10: ((2, 0.1, 0.4, 1.6, 6.4, 25.6, 204.8, 1228.8), (2.8 + 0.2 + 0.3) ** 0.5),
    11: ((1, 2, 0.3, 1, 0.6, 10, 0.1, 3, 0.2, 0), (3.4 + 0.2) ** 0.5),
    12: ((2, 0.1, 0.4, 1.6, 6.4, 25.6, 0.01, 0.001), (2.8 + 0.16 + 0.064) ** 0.5),
    13: ((2, 0.1, 0.01, 0.4, 1.6, 6.4, 25.6, 204.8, 1228.8), (3.3 + 0.16) ** 0.5),
}


@pytest.mark.parametrize("formula", FORMULAS)
def test_every_agf_formula(formula):
    coefficients, index = FORMULAS[formula]
    assert Glass("X", "", 1.5, 50, formula, coefficients).index(2000) == approx(index, rel=1e-12)


def test_n_bk7_agrees_with_schotts_data_sheet():
    glass = bundled().get("N-BK7")
    assert glass.index([365.0146, 587.5618, 1060]) == approx([1.53627, 1.51680, 1.50669], abs=6e-6)
    assert (glass.nd, glass.vd, glass.dpgf) == approx((1.5168, 64.17, -0.0009), abs=5e-3)
    assert (glass.density_g_cm3, glass.expansion_ppm_per_k, glass.relative_cost) == (2.51, 7.1, 1)
    assert glass.internal_transmittance(350, 25) == approx(0.92, abs=2e-3)
    assert glass.internal_transmittance(9000) is None
    assert glass.index(np.full((2, 3), 550.0)).shape == (2, 3)


@pytest.mark.parametrize("nm", [0.55, 10_600, float("nan")])
def test_far_outside_its_range_a_glass_has_no_index(nm):
    with pytest.raises(GlassError, match=r"N-BK7.*300 to 2500 nm"):
        bundled().get("N-BK7").index(nm)


def test_model_glass_has_what_it_was_given():
    glass = model_glass(1.62, 36.4, 0.01)
    f, d, c = glass.index([LINES_NM[line] for line in "FdC"])
    assert (d, (d - 1) / (f - c), glass.dpgf) == approx((1.62, 36.4, 0.01), rel=1e-9)
    assert glass.is_model and glass.maker == "" and glass in {model_glass(1.62, 36.4, 0.01)}


@pytest.mark.parametrize("name", ["N-BK7", "F2", "N-SK16", "N-BAF10"])
def test_model_glass_follows_normal_glass(name):
    real, nms = bundled().get(name), [405.0, 550.0, 850.0, 1064.0]
    assert model_glass(real.nd, real.vd).index(nms) == approx(real.index(nms), abs=7e-4)


def test_vd_zero_means_no_dispersion():
    assert model_glass(1.56, 0).index([193.0, 10_000.0]).tolist() == [1.56, 1.56]


@pytest.mark.parametrize("nd, vd", [(0, 50), (64.2, 1.5), (1.5, float("nan"))])
def test_impossible_model_glass(nd, vd):
    with pytest.raises(GlassError):
        model_glass(nd, vd)


def test_tabulated_glass_keeps_its_points_and_follows_the_curve_between():
    real, nms = bundled().get("N-SF6"), [656.0, 400.0, 900.0, 486.0, 440.0, 546.0]
    glass = tabulated_glass("T", [(nm, real.index(nm)) for nm in nms])
    assert glass.index(nms) == approx(real.index(nms), abs=1e-14)
    assert glass.index([460.0, 600.0]) == approx(real.index([460.0, 600.0]), abs=5e-5)
