import math
from dataclasses import replace

import numpy as np
import pytest
from known_lenses import VISIBLE, build, in_optiland, perfect, triplet
from pytest import approx
from scipy.integrate import quad
from scipy.special import j1

from lenswright.analysis.color import axial_color, lateral_color
from lenswright.analysis.diffraction import mtf, mtf_by_field, psf, strehl
from lenswright.analysis.image_space import image_na
from lenswright.analysis.sampling import gauss_pupil
from lenswright.analysis.seidel import seidel
from lenswright.analysis.wavefront import wavefront, wavefront_fans, wavefront_map, zernike
from lenswright.errors import InputError, LensError
from lenswright.lens.paraxial import first_order
from lenswright.trace.rays import trace_rays

D_LINE = 587.5618e-6


def defocused(waves):
    """A perfect slow lens with this much W020, which is NA² δz / 2n."""
    lens = perfect(2.0)
    shift = waves * D_LINE * 2 * 1.5 / image_na(lens) ** 2
    # The formula is for a shift that is small beside the 150 mm to the pupil.
    return lens.with_thickness(1, 150 / (1 - shift / 150))


def hopkins(shear, waves):
    """The transfer function of pure defocus, for a shear in pupil radii (Hopkins, 1955)."""

    def strip(x):
        return math.sqrt(1 - (x + shear / 2) ** 2) * math.cos(4 * math.pi * waves * shear * x)

    return abs(4 / math.pi * quad(strip, 0, 1 - shear / 2, limit=500)[0])


def test_defocus_has_its_textbook_wavefront():
    lens = defocused(0.25)
    assert wavefront(lens).rms_waves == approx(0.25 / math.sqrt(12), rel=1e-3)
    assert strehl(lens).ratio == approx(np.sinc(0.25) ** 2, abs=1e-3)
    fans = wavefront_fans(lens)
    assert fans.tangential[0, 0] == approx(0.25 * fans.pupil**2, abs=1e-3)
    expected = np.zeros(37)
    expected[[0, 3]] = 0.125
    assert zernike(lens).waves[0, 0] == approx(expected, abs=1e-4)


@pytest.mark.parametrize("pupil", [2.0, 70.0])
def test_a_perfect_lens_has_the_airy_pattern_and_its_mtf(pupil):
    lens = perfect(pupil)
    image, na = psf(lens), image_na(lens)
    radius = np.hypot(*np.meshgrid(image.position_um, image.position_um)) + 1e-12
    v = 2 * np.pi * na * radius * 1e-3 / D_LINE
    assert image.intensity == approx((2 * j1(v) / v) ** 2, abs=1e-3)
    assert strehl(lens).ratio == approx(1)
    curve = mtf(lens)
    angle = np.arccos(np.minimum(curve.cycles_per_mm * D_LINE / (2 * na), 1))
    ideal = 2 / np.pi * (angle - np.sin(angle) * np.cos(angle))
    assert curve.diffraction_limit == approx(ideal)
    assert curve.tangential[0] == approx(ideal, abs=2e-3)
    assert curve.sagittal[0] == approx(ideal, abs=2e-3)


@pytest.mark.parametrize("waves", [0.5, 2, 8])
def test_mtf_follows_hopkins_however_far_out_of_focus(waves):
    lens, shears = defocused(waves), np.linspace(0, 1.9, 60)
    aperture = 1 / lens.surfaces[0].thickness * 1.5  # as the pupil is seen from the image
    curve = mtf(lens, cycles_per_mm=shears * aperture / D_LINE)
    expected = [hopkins(shear, waves) for shear in shears]
    assert curve.tangential[0] == approx(expected, abs=3e-3)
    assert curve.sagittal[0] == approx(expected, abs=3e-3)


def test_off_axis_the_mtf_is_the_transform_of_the_psf_and_the_psf_lies_on_the_rays():
    lens = triplet()
    image, frequencies = psf(lens, 20, half_width_um=150), np.array([10, 25, 50])
    share = image.intensity / image.intensity.sum()
    waves = np.exp(2e-3j * np.pi * np.outer(frequencies, image.position_um))
    curve = mtf(lens, [20], cycles_per_mm=frequencies)
    assert curve.tangential[0] == approx(abs(waves @ share.sum(axis=1)), abs=0.01)
    assert curve.sagittal[0] == approx(abs(waves @ share.sum(axis=0)), abs=0.01)
    x, y = np.meshgrid(*[np.linspace(-1, 1, 60)] * 2)
    inside = x * x + y * y <= 1
    centroid = (
        trace_rays(lens, x[inside], y[inside], fields=[20]).y.mean() - trace_rays(lens).y[-1, 0, 0]
    )
    assert share.sum(axis=1) @ image.position_um == approx(1e3 * centroid, abs=0.3)


def test_far_from_the_diffraction_limit_the_mtf_is_that_of_the_rays():
    lens = triplet().with_thickness(6, 45).with_aperture("entrance_pupil", 3).scaled(100)
    lens = lens.with_wavelengths([587.5618])
    x, y, area = gauss_pupil(24, half=True)
    frequencies, heights = np.array([0.01, 0.03, 0.05]), trace_rays(lens, x, y).y[-1, 0]
    geometric = abs(np.exp(2j * np.pi * np.outer(frequencies, heights)) @ area)
    assert mtf(lens, cycles_per_mm=frequencies).tangential[-1] == approx(geometric, abs=2e-3)


def test_strehl_is_the_peak_of_a_good_psf_and_follows_marechal():
    lens = triplet().with_aperture("entrance_pupil", 3.0)
    assert strehl(lens, [8]).ratio == approx(psf(lens, 8).intensity.max(), abs=3e-3)
    rms = wavefront(lens, [8]).rms_by_wavelength_waves
    assert strehl(lens, [8]).by_wavelength == approx(np.exp(-((2 * np.pi * rms) ** 2)), abs=5e-3)


def test_the_wavefront_agrees_with_optiland():
    from optiland.wavefront import Wavefront

    lens = replace(triplet(), ray_aiming=False)
    theirs = Wavefront(in_optiland(lens), [(0, 1)], "primary", num_rays=33, distribution="uniform")
    ours = wavefront_map(lens, points=33).waves[-1, 0]
    assert ours[np.isfinite(ours)] == approx(next(iter(theirs.data.values())).opd, abs=1e-4)


def test_an_afocal_lens_is_measured_against_a_plane():
    # The ellipsoid, used backwards, collimates its focus.
    lens = build([(-50.0, 20.0)], 10.0, object_distance=150.0).with_surface(1, conic=-1 / 1.5**2)
    lens = replace(lens, object_glass=perfect().surfaces[0].glass)
    assert wavefront(lens).rms_waves == approx(0, abs=1e-8)
    assert strehl(lens).ratio == approx(1)
    assert wavefront(lens.with_surface(1, conic=0)).rms_waves > 0.01


def test_fields_without_a_pupil_are_nan_with_the_reason():
    curve = mtf(triplet(), [0, 80], cycles_per_mm=[10])
    assert np.isnan(curve.tangential[:, 0]).tolist() == [False, True]
    assert curve.notes == ("Field 80 has no diffraction figures: some of its rays fail.",)
    assert mtf_by_field(triplet(), [10], count=3).over.fields == (0, 10, 20)
    with pytest.raises(LensError, match="too wide"):
        psf(triplet().with_thickness(6, 55))
    with pytest.raises(InputError, match="frequencies"):
        mtf(triplet(), cycles_per_mm=[math.nan])


def test_seidel_sums_of_a_thin_lens():
    # Welford's formulas for a thin lens at its stop, with shape B = 0.5 and conjugate C = −1.
    n, power, y, shape = 1.5, 0.01, 5.0, 0.5
    front, back = ((shape + sign) * power / (2 * (n - 1)) for sign in (1, -1))
    lens = build([(1 / front, 0.0, n, 50), (1 / back, 100.0)], 2 * y).with_fields([5])
    sums = seidel(lens.with_wavelengths(VISIBLE))
    invariant = y * math.tan(math.radians(5))
    bent = (n + 2) / (n * (n - 1) ** 2) * (shape - 2 * (n * n - 1) / (n + 2)) ** 2
    spherical = y**4 * power**3 / 4 * ((n / (n - 1)) ** 2 + bent - n / (n + 2))
    coma = y**2 * power**2 * invariant / 2 * ((n + 1) / (n * (n - 1)) * shape - (2 * n + 1) / n)
    assert sums.spherical.sum() == approx(spherical)
    assert sums.coma.sum() == approx(coma)
    assert sums.astigmatism.sum() == approx(invariant**2 * power)
    assert sums.petzval.sum() == approx(invariant**2 * power / n)
    assert sums.distortion.sum() == approx(0, abs=1e-12)
    assert sums.axial_color.sum() == approx(y * y * power / 50, rel=1e-4)
    assert sums.lateral_color.sum() == approx(0, abs=1e-12)


def test_seidel_sums_predict_real_rays_of_a_small_aspheric_beam():
    lens = triplet().with_surface(1, conic=-2.0, asphere=(0, 1e-4, 0, 3e-6))
    lens = lens.with_aperture("entrance_pupil", 0.3).with_fields([0, 0.5])
    paraxial = first_order(lens)
    lens = lens.with_thickness(6, paraxial.image_distance)
    sums, rays = seidel(lens), trace_rays(lens, 0, [0, 1])
    to_image = 1 / (2 * paraxial.marginal.slopes[-1])
    assert rays.y[0, 0, 1] == approx(sums.spherical.sum() * to_image, rel=5e-3)
    shift = rays.y[1, 0, 0] - paraxial.image_height
    assert shift == approx(sums.distortion.sum() * to_image, rel=5e-3)
    assert seidel(perfect()).spherical == approx(0, abs=1e-15)


def test_colour_of_a_thin_lens():
    # The foci of F and C lie f/V apart. With the stop 20 mm ahead, the images differ by 20 θ/V.
    rows = [(math.inf, 20.0), (100.0, 0.0, 1.5, 50), (-100.0, 100.0)]
    lens = build(rows, 1.0).with_fields([1]).with_wavelengths(VISIBLE)
    shift = axial_color(lens).focal_shift_um
    assert shift[-1] - shift[0] == approx(1e5 / 50, rel=0.01)
    _, blue, red = lateral_color(lens).shift_um[-1]
    assert red - blue == approx(20e3 * math.radians(1) / 50, rel=0.01)
