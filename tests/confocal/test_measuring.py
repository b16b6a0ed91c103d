"""Expected values are the inputs of the diffraction integral, or the sample scans' own."""

import numpy as np
import pytest
from pytest import approx

from lenswright.confocal import Scans, Setup, calibrate, measure, plan, read_scans
from lenswright.confocal.library import Library
from lenswright.confocal.planning import cramer_rao
from lenswright.errors import InputError, MeasurementError

W040 = np.linspace(-1, 1, 1000)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def coverage(results, true):
    return np.mean(np.abs(results.w040 - true) < 1.96 * results.w040_sigma)


def confidently_wrong(results, true):
    return np.sum(~results.doubtful & (np.abs(results.w040 - true) > 4 * results.w040_sigma))


@pytest.mark.parametrize(("diameter", "noise"), [(100, 0.001), (200, 0.01)])
def test_the_fit_reaches_the_bound(setup, z, scan, diameter, noise):
    setup = setup.changed(diameter_um=diameter)
    results = measure(Scans.of(z, 700 * scan(setup, z, W040, noise=noise) - 50), setup)
    assert rms(results.w040 - W040) < 1.15 * rms(cramer_rao(Library(setup), z, W040, noise, 3.0))
    assert 0.93 < coverage(results, W040) < 0.97
    assert rms((results.focus_um - 3) / results.focus_sigma_um) == approx(1, abs=0.1)
    assert results.doubtful.sum() <= 2


def test_z_in_any_order_spacing_and_origin(setup, scan):
    z = np.random.default_rng(0).uniform(-190, 190, 300)
    results = measure(Scans.of(z + 25_000, scan(setup, z, [-0.6, 0.45])), setup)
    assert results.w040 == approx([-0.6, 0.45], abs=0.003)
    assert results.focus_um == approx(25_003, abs=0.2)


@pytest.mark.parametrize(("size", "noise"), [(0.35, 0.001), (0.06, 0.01)])
def test_astigmatism_is_fitted_where_it_would_bias(setup, z, scan, size, noise):
    scans = Scans.of(z, scan(setup, z, W040, astigmatism=size, noise=noise))
    results = measure(scans, setup)
    assert np.median(results.astigmatism) == approx(size, abs=0.005)
    assert coverage(results, W040) > 0.93 and results.doubtful.sum() <= 2
    assert measure(scans, setup, astigmatism="never").doubtful.mean() > 0.9


def test_slight_astigmatism_in_a_few_lenses_is_allowed_for(setup, z, scan):
    curves = scan(setup, z, W040, noise=0.01)
    curves[::10] = scan(setup, z, W040[::10], astigmatism=0.07, noise=0.01)
    assert not confidently_wrong(measure(Scans.of(z, curves), setup), W040)


@pytest.mark.parametrize(
    ("diameter", "noise", "astigmatism", "unflagged"),
    [(100, 0.1, 0, 0.8), (200, 0.03, 0, 0.95), (200, 0.1, 0, 0.3), (200, 0.1, 0.2, 0.3)],
)
def test_intervals_hold_in_noisy_scans(setup, z, scan, diameter, noise, astigmatism, unflagged):
    """Sigmas from the curvature alone leave up to 8% of these lenses four sigmas off."""
    setup = setup.changed(diameter_um=diameter)
    results = measure(Scans.of(z, scan(setup, z, W040, 3.0, astigmatism, noise)), setup)
    assert confidently_wrong(results, W040) <= 1  # chance gives one in 10,000
    inside = np.abs(results.w040 - W040) < 1.96 * results.w040_sigma
    assert inside[~results.doubtful].mean() > 0.93 and (~results.doubtful).mean() > unflagged


def test_scans_without_noise_are_not_flagged(setup, z, scan):
    results = measure(Scans.of(z, scan(setup, z, W040, noise=0)), setup)
    assert results.w040 == approx(W040, abs=5e-4) and not results.doubtful.any()


@pytest.mark.parametrize(
    ("error", "noise", "count"),
    [({"apodisation": 0.05}, 0.001, 300), ({"pinhole_airy_radii": 0.95}, 0.01, 15)],
)
def test_a_wrong_set_up_does_not_pass_for_astigmatism(setup, z, scan, error, noise, count):
    setup, w040 = setup.changed(diameter_um=200), np.linspace(-1, 1, count)
    results = measure(Scans.of(z, scan(setup.changed(**error), z, w040, noise=noise)), setup)
    assert results.flagged("unexplained").mean() > 0.9 and not confidently_wrong(results, w040)


def test_the_network_allows_for_astigmatism_that_it_cannot_read(setup, z, scan):
    w040 = np.linspace(-0.7, 0.3, 300)
    curves = scan(setup, z, w040, astigmatism=0.15, noise=0.01)
    assert coverage(measure(Scans.of(z, curves), setup, method="network"), w040) > 0.93


def test_intervals_hold_under_shot_noise(setup, z, scan):
    counts = np.random.default_rng(2).poisson(1e4 * scan(setup, z, W040, noise=0))
    results = measure(Scans.of(z, counts), setup)
    assert 0.93 < coverage(results, W040) < 0.97
    assert results.doubtful.sum() <= 2


def test_dead_lenses_are_named_among_lenses_with_shot_noise(setup, z, scan):
    light = 1e6 * (scan(setup, z, W040, noise=0) - 0.015)
    light[::10] = 5000
    results = measure(Scans.of(z, np.random.default_rng(2).poisson(light)), setup)
    assert np.array_equal(np.flatnonzero(results.flagged("dead")), np.arange(0, 1000, 10))


@pytest.mark.parametrize("method", ["fit", "network"])
def test_each_fault_is_flagged_by_name(setup, z, scan, method):
    good = scan(setup, z, -0.3)[0]
    faults = {
        None: good,
        "dead": np.random.default_rng(0).normal(0.02, 0.001, len(z)),
        "saturated": np.minimum(good, 0.8),
        "cut_off": scan(setup, z, -0.3, focus=170)[0],
        "out_of_range": scan(setup, z, 1.9)[0],
        "unexplained": scan(setup.changed(pinhole_airy_radii=0), z, -0.3)[0],
        "missing_samples": np.where(z == 100, np.nan, good),
        "undersampled": np.where(z % 28 == 0, good, np.nan),
    }
    results = measure(Scans.of(z, list(faults.values())), setup, method=method)
    for lens, name in enumerate(faults):
        assert name in results.flags(lens) if name else not results.flags(lens)
    assert next(results.rows(np.array([1])))["w040"] is None


def test_a_wrong_sign_is_never_confident(setup, z, scan):
    wide = setup.changed(diameter_um=300, pinhole_airy_radii=0)
    results = measure(Scans.of(z, scan(wide, z, W040, noise=0.01)), wide)
    wrong = (results.w040 * W040 < 0) & (np.abs(results.w040 - W040) > 0.3)
    assert wrong.any() and results.flagged("ambiguous_sign")[wrong].mean() > 0.9
    assert results.flagged("undersampled").all()


def test_a_slightly_wrong_set_up_shows_over_many_lenses(setup, z, scan):
    w040 = np.linspace(-0.4, 0.2, 300)
    curves = scan(setup.changed(diameter_um=101), z, w040, noise=0.01)
    assert measure(Scans.of(z, curves), setup).flagged("unexplained").mean() > 0.95


def test_z_in_the_wrong_unit_is_refused(setup, z, scan):
    with pytest.raises(InputError, match="Check the units"):
        measure(Scans.of(z / 1000, scan(setup, z, 0)), setup)


def test_the_network_has_the_published_error(setup, z, scan):
    point, w040 = setup.changed(pinhole_airy_radii=0), np.linspace(-0.7, 0.3, 101)
    results = measure(Scans.of(z, scan(point, z, [*w040, 0.5])), point, method="network")
    assert rms(results.w040[:-1] - w040) < 0.01
    assert not results.doubtful[:-1].any() and results.flags(-1) == ("out_of_range",)


@pytest.mark.parametrize("pinhole", [0, 1.3])
def test_calibration_finds_the_true_set_up(setup, z, scan, pinhole):
    true, known = setup.changed(diameter_um=104, pinhole_airy_radii=pinhole), [-0.5, 0, 0.3]
    scans = Scans.of(z, scan(true, z, known), list("abc"))
    standards = {name: (w040, 0.002) for name, w040 in zip("abc", known, strict=True)}
    fitted = calibrate(scans, setup, standards).setup
    assert abs(fitted.diameter_um - 104) < 3 * fitted.diameter_sigma_um < 0.3
    assert abs(fitted.pinhole_airy_radii - pinhole) < 3 * fitted.pinhole_sigma_airy_radii < 0.2
    carried, plain = measure(scans, fitted), measure(scans, true)
    assert carried.w040 == approx(known, abs=0.004)
    assert next(carried.rows())["calibrated"] and not next(plain.rows())["calibrated"]
    assert carried.w040_sigma.mean() > 1.05 * plain.w040_sigma.mean()
    with pytest.raises(MeasurementError, match="No diameter and pinhole explain"):
        calibrate(scans, setup, standards | {"a": (0.5, 0.002)})


def test_the_plan_predicts_the_bias_of_a_wrong_diameter(setup, z, scan):
    [at_zero] = [one for one in plan(setup, z, 0.001) if one.w040 == 0]
    assert at_zero.simulated_rms == approx(at_zero.bound, rel=0.15)
    curves = scan(setup.changed(diameter_um=101), z, 0, noise=0)
    read = measure(Scans.of(z, curves), setup, astigmatism="never").w040[0]
    assert read == approx(at_zero.bias_per_diameter_percent, rel=0.1)


def test_sample_scans(shared):
    folder = shared / "confocal"
    results = measure(read_scans(folder / "scans.csv"), Setup.load(folder / "setup.toml"))
    w040, focus = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1, usecols=(1, 2)).T
    assert results.w040 == approx(w040, abs=0.004)
    assert results.focus_um == approx(focus, abs=0.3)
    assert not results.flag_bits.any()
