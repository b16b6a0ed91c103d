import math
from dataclasses import replace

import numpy as np
import pytest
from known_lenses import VISIBLE, build, fisheye, perfect, triplet
from optiland_builds import measured_in_optiland
from pytest import approx

from lenswright.analysis.spot import spot
from lenswright.analysis.tolerance import tolerance
from lenswright.analysis.tolerance_bench import bench
from lenswright.analysis.tolerance_errors import LATERAL, Workshop, draw_shares, perturbations
from lenswright.analysis.tolerance_figures import tolerance_figures
from lenswright.analysis.tolerance_grades import ARCMIN, GRADES, Grade, load_grade
from lenswright.analysis.tolerance_parts import parts
from lenswright.analysis.wavefront import wavefront
from lenswright.errors import InputError, LensError
from lenswright.lens.prescription import Field, Surface
from lenswright.trace.perturbed import Builds
from lenswright.trace.rays import stop_radius

D_LINE = 587.5618e-6
FLAT = math.inf
NOTHING = {key: 0 for key, limit in Grade().model_dump().items() if isinstance(limit, float)}
DOUBLET = [(61.5, 6.0, 1.517, 64.2), (-44.6, 2.5, 1.648, 33.8), (-129.9, 97.0)]


def only(**limits):
    return Grade(**NOTHING | limits)


def aspheric():
    lens = triplet().with_surface(1, conic=-0.2, asphere=(0, 0, 0, 2e-6), semi_diameter=12)
    return lens.with_surface(2, asphere=(0, 0, 0, -1e-6), semi_diameter=12)


def relay():
    return replace(triplet(), object_distance=300.0).with_thickness(6, 52.0)


def microscope():
    """A doublet that enlarges five times, with its object under a cover glass."""
    rows = [(FLAT, 0.17, 1.523, 55), (FLAT, 11.4), (13, 0.3, 1.648, 33.8), (4.5, 0.6, 1.517, 64.2)]
    lens = build([*rows, (-6.1, 62.0)], 1.6, stop=3, object_distance=0.0)
    return lens.with_fields([0, 0.2], "object_height").with_wavelengths(VISIBLE)


def behind_a_plate(thickness=5.0):
    """A perfect convex hyperboloid, whose cone of NA 0.1 passes a plate and focuses 100 mm on."""
    rows = [(FLAT, 4.0, 1.5, 0), (-50.0, 40.0), (FLAT, thickness, 1.5, 0), (FLAT, 60 - thickness)]
    return build(rows, 20.0).with_surface(2, conic=-2.25)


def effect(result, kind, first):
    return next(s for s in result.sensitivities if (s.error.kind, s.error.first) == (kind, first))


@pytest.mark.parametrize("lens", [triplet(), aspheric(), relay(), microscope()])
def test_builds_agree_with_optiland_and_are_in_focus(lens):
    grade, gap = load_grade("commercial"), parts(lens).focus
    errors = perturbations(lens, grade)
    builds = Workshop(lens, errors).build(draw_shares(errors, grade, 1, np.random.default_rng(3)))
    # With the same rays only rounding differs. Aiming takes one step here, and several there.
    for aimed, limit in ((False, 1e-4), (True, 5e-3)):
        light = bench(lens, gap, 8, aimed=aimed)
        focus, squares = light.measure(builds, light.paraxial_focus(builds))
        theirs = measured_in_optiland(lens, builds, 0, gap, focus[0], aimed=aimed)
        assert np.sqrt(squares[0] @ light.points["weight"]) * [1, 1e3] == approx(theirs, rel=limit)
    for step in (-0.005, 0.005):
        assert measured_in_optiland(lens, builds, 0, gap, focus[0] + step)[0] > theirs[0]


def test_rays_follow_the_stop_of_a_fisheye():
    lens, builds = fisheye(), Builds.perfect(fisheye())
    builds.thickness[0, 4] = 0.2  # moves the unaimed beams at the stop
    light = bench(lens, 7, 8)
    focus, squares = light.measure(builds, np.zeros(1))
    moved = lens.with_thickness(4, 22.2).with_thickness(7, 18 + focus[0])
    moved = moved.with_aperture("stop_radius", stop_radius(lens))
    expected = wavefront(moved).rms_waves
    assert np.sqrt(squares[0, 0, ::4]) == approx(expected, rel=0.005)
    unaimed = bench(lens, 7, 8, aimed=False).measure(builds, focus)[1]
    assert np.sqrt(unaimed[0, 0, ::4]) != approx(expected, rel=0.01)


def test_the_trials_are_those_builds():
    lens, grade = triplet(), Grade()
    result, errors = tolerance(lens, trials=3, seed=5), perturbations(lens, grade)
    shares = draw_shares(errors, grade, 3, np.random.default_rng([5, 0]))
    builds = Workshop(lens, errors).build(shares)
    waves, spot_um = measured_in_optiland(lens, builds, 2, 6, result.trials.refocus[2])
    assert result.trials.rms_wavefront_waves[2] == approx(waves, rel=0.005)
    assert result.trials.rms_spot_um[2] == approx(spot_um, rel=0.02)


@pytest.mark.parametrize(
    "lens", [triplet(), aspheric(), relay(), fisheye(), replace(triplet(), image=Surface(-0.004))]
)
def test_without_errors_the_figures_are_those_of_the_analyses(lens):
    result = tolerance(lens, only(), trials=2)
    last = len(lens.surfaces)
    focused = lens.with_thickness(last, lens.surfaces[-1].thickness + result.nominal.refocus[0])
    assert result.nominal.field_waves[0] == approx(wavefront(focused).rms_waves, rel=0.01)
    assert result.nominal.rms_spot_um**2 == approx(np.mean(spot(focused).rms_um ** 2), rel=0.04)
    assert result.rms_wavefront_p90 == approx(result.rms_wavefront_nominal, rel=1e-5)
    assert result.sensitivities == ()


def test_a_tilted_plate_adds_coma_and_a_thicker_one_moves_the_focus():
    tilt, thickness, n = 10 * ARCMIN, 5.0, 1.5
    na = math.sin(math.atan(10 / 101))  # the rim lies 1 mm before the vertex
    grade = only(surface={3: {"tilt_arcmin": 10, "thickness": 0.3}})
    result = tolerance(behind_a_plate(), grade, trials=1)
    # Welford's sums for a plate: W131 = t (n² − 1) u³ θ / (2 n³), whose RMS is 1/√72 of that.
    coma = thickness * (n * n - 1) * na**3 * tilt / (2 * n**3) / math.sqrt(72) / D_LINE
    assert effect(result, "tilt", 3).added_waves == approx(coma, rel=0.03)
    assert effect(result, "thickness", 3).refocus == approx(0.3 / n, rel=0.01)


def test_radius_and_index_move_the_focus_as_the_lensmaker_says():
    # f = R / (n − 1) = 100 mm, from the curved face.
    result = tolerance(behind_a_plate(), only(radius_percent=0.1, index=0.001), trials=1)
    assert effect(result, "radius", 2).refocus == approx(0.1, rel=0.02)
    assert effect(result, "index", 1).refocus == approx(0.2, rel=0.02)


def test_a_wedged_window_spreads_the_spectrum():
    window = build([(FLAT, 3.0, 1.5, 50), (FLAT, 10.0)], 20.0).with_wavelengths(VISIBLE)
    result = tolerance(window, only(wedge=0.01, wedge_arcmin=60), trials=4000)
    # A thin prism deviates by (n − 1) α, and a tilt θ across a radius a has an RMS of a θ / 2.
    n, nm = window.surfaces[0].glass.index(list(VISIBLE)), np.array(VISIBLE)
    left = (n - np.average(n, weights=nm**-2.0)) / (nm * 1e-6)
    at_limit = 10 / 2 * (0.01 / 20) * np.sqrt(np.mean(left**2))
    assert effect(result, "wedge", 1).added_waves == approx(at_limit, rel=1e-3)
    # Over a disc, nine wedges in ten are below √0.9 of the limit.
    assert result.rms_wavefront_p90 == approx(at_limit * math.sqrt(0.9), rel=0.01)
    low, high = tolerance_figures(result)["rms_wavefront_p90_interval"]
    assert low < result.rms_wavefront_p90 < high < 1.02 * low
    halved = replace(result, threshold_waves=at_limit / 2)
    assert halved.yield_percent == approx(25, abs=2)
    assert result.focus_gap is None and np.isnan(result.trials.rms_spot_um).all()


def test_an_afocal_lens_is_refocused_by_its_wavefronts_curvature():
    window = build([(FLAT, 3.0, 1.5, 0), (FLAT, 10.0)], 20.0)
    error = effect(tolerance(window, only(power_fringes=4), trials=1), "radius", 2)
    curvature = 2 * (4 * 632.8e-6 / 2) / 10**2  # a sag of c h² / 2
    assert error.error.limit == approx(curvature)
    assert error.refocus == approx(0.5 * curvature, rel=1e-3)
    assert error.added_waves < 1e-4


def test_an_abbe_error_is_that_of_another_glass():
    lens = build(DOUBLET, 20.0).with_wavelengths(VISIBLE)
    result = tolerance(lens, only(surface={2: {"abbe_percent": 2}}), trials=1)
    others = [
        build([DOUBLET[0], (-44.6, 2.5, 1.648, 33.8 / share), DOUBLET[2]], 20.0)
        for share in (0.98, 1.02)
    ]
    worse = max(
        tolerance(one.with_wavelengths(VISIBLE), only(), trials=1).rms_wavefront_nominal
        for one in others
    )
    assert effect(result, "abbe", 2).rms_wavefront_waves == approx(worse, rel=0.005)


def test_a_group_moves_as_one_body():
    lens = build(DOUBLET, 20.0).with_wavelengths(VISIBLE)
    result = tolerance(lens, only(decenter=0.01, tilt_arcmin=30), trials=1)
    # Tilting a whole lens is looking at it from off the axis, but for the focus.
    oblique = tolerance(lens.with_fields([0.5]), only(), trials=1)
    assert effect(result, "tilt", 1).rms_wavefront_waves == approx(
        oblique.rms_wavefront_nominal, rel=0.005
    )
    # Shifting it, with its stop, changes nothing.
    assert effect(result, "decenter", 1).added_waves < 1e-4


def test_cement_and_dummy_surfaces_add_no_errors():
    def kinds(rows):
        return sorted(error.kind for error in perturbations(build(rows, 20.0), Grade()))

    expected = ["decenter", *["index"] * 2, *["radius"] * 3, *["thickness"] * 2, "tilt"]
    assert kinds(DOUBLET) == [*expected, "wedge", "wedge"]
    cemented = [DOUBLET[0], (-44.6, 0.01, 1.56, 40), *DOUBLET[1:]]
    assert kinds([(FLAT, 5.0), *cemented, (FLAT, 0.0)]) == kinds(DOUBLET)
    spaced = kinds([DOUBLET[0], (-44.6, 0.2), (FLAT, 0.3), *DOUBLET[1:]])
    assert (spaced.count("air_gap"), spaced.count("tilt")) == (1, 2)


def test_only_a_second_asphere_can_be_off_centre():
    errors = perturbations(aspheric(), Grade())
    assert [error.first for error in errors if error.kind == "concentricity"] == [2]


def test_the_working_distance_focuses_and_a_cover_glass_has_no_errors():
    result = tolerance(microscope(), trials=1)
    assert result.focus_gap == 2
    assert min(one.error.first for one in result.sensitivities) == 3
    assert "cover glass" in result.notes[0]
    immersed = [(5.0, 4.0, 1.458, 68), (FLAT, 0.3, 1.515, 43), (FLAT, 0.17, 1.523, 55), (FLAT, 0.0)]
    made = parts(build(immersed, 2.0))
    assert (made.focus, made.groups) == (2, (((1,), (2,)),))
    assert parts(behind_a_plate()).focus == 4
    assert parts(perfect()).focus == 1


def test_a_file_that_is_far_out_of_focus_gives_the_same():
    near, far = (tolerance(triplet().with_thickness(6, t), trials=20) for t in (42.2, 0.0))
    assert far.rms_wavefront_p90 == approx(near.rms_wavefront_p90, rel=1e-3)
    assert far.nominal.refocus == approx(near.nominal.refocus + 42.2, abs=1e-3)


def test_an_inner_gap_can_focus():
    result = tolerance(triplet(), only(), trials=1, focus_gap=2)
    moved = triplet().with_thickness(2, 6.0 + result.nominal.refocus[0])
    assert result.nominal.field_waves[0] == approx(wavefront(moved).rms_waves, rel=0.01)


def test_an_asphere_stops_rays_where_it_runs_wild():
    tame = perfect().with_surface(1, asphere=(0, 0, 0, 1e-30))
    wild = tame.with_surface(1, asphere=(0,) * 59 + (1e-4 / 5**60,))
    assert bench(tame, 1, 4).rims[1] == math.inf
    assert 5 < bench(wild, 1, 4).rims[1] < 5.2
    # Two circles whose centres are d radii apart lose about 2d/π of their area: 6% and 38%.
    builds = Builds.perfect(tame, 2)
    builds.decenter[:, 1, 0] = [0.5, 3.0]
    light = replace(bench(tame, 1, 16, aimed=False), rims=np.array([np.inf, 5.0, np.inf]))
    squares = light.measure(builds, np.zeros(2))[1]
    assert squares[0].max() < 1e-8 and np.isnan(squares[1]).all()


def test_failed_builds_count_as_the_worst():
    ball = build([(1.0, 3.0, 1.5, 0)], 0.2)
    result = tolerance(ball, only(decenter=2.0), trials=400)
    found = tolerance_figures(result)
    # The beam misses a ball that is off by more than its radius, as three in four are.
    assert found["failed_trials"] == approx(300, abs=35)
    assert found["yield_percent"] <= 100 - found["failed_trials"] / 4
    assert found["rms_wavefront_p90"] is None and "count as the worst" in result.notes[-1]


def test_a_dark_field_is_left_out_and_a_dark_lens_refused():
    result = tolerance(triplet().with_fields([0, 80]), trials=1)
    assert result.over.fields == (0,) and "field 80" in result.notes[-1]
    with pytest.raises(LensError, match="every field"):
        tolerance(triplet().with_fields([80]))


def test_a_lens_without_a_focus_is_refused():
    wild = build([(20.0, 5.0, 1.5168, 64), (-20.0, 10.0), (FLAT, 20.0)], 1.0, stop=3)
    wild = replace(wild, ray_aiming=False)
    with pytest.raises(LensError, match="no focus"):
        tolerance(wild.with_aperture("stop_radius", 8.5), trials=1)


def test_fields_count_by_their_weights():
    lens = replace(triplet(), fields=(Field(0.0, 3.0), Field(20.0, 1.0)))
    nominal = tolerance(lens, trials=1).nominal
    assert nominal.rms_wavefront_waves**2 == approx(nominal.field_waves**2 @ [0.75, 0.25])


def test_the_seed_alone_decides():
    one, many = (tolerance(triplet(), trials=300, threads=n).trials for n in (1, 3))
    assert all(np.array_equal(vars(one)[name], column) for name, column in vars(many).items())
    few, other = (tolerance(triplet(), trials=5, seed=seed).trials for seed in (0, 1))
    assert np.array_equal(few.refocus, one.refocus[:5])
    assert not np.isin(other.refocus, one.refocus).any()


def test_a_finer_grade_builds_a_better_lens():
    worst, middle, best = (tolerance(triplet(), grade, trials=100) for grade in GRADES)
    assert worst.rms_wavefront_p90 > middle.rms_wavefront_p90 > best.rms_wavefront_p90


@pytest.mark.parametrize("distribution", ["uniform", "normal"])
def test_draws_keep_their_limits_and_have_the_stated_deviation(distribution):
    grade = Grade(distribution=distribution)
    errors = perturbations(triplet(), grade)
    shares = draw_shares(errors, grade, 20_000, np.random.default_rng(0))
    assert 0.99 < np.linalg.norm(shares, axis=-1).max() <= 1
    for error, deviations in zip(errors, np.sqrt(np.mean(shares**2, axis=0)), strict=True):
        expected = [error.sigma, error.sigma * (error.kind in LATERAL)]
        assert deviations * error.limit == approx(expected, rel=0.02)


def test_a_printed_grade_reads_back_and_takes_the_rest_from_its_base(tmp_path):
    grade = Grade(Base="HIGH", Thickness=0.03, surface={"3": {"Decenter": 0.002}})
    assert (grade.air_gap, grade.at(3).decenter, grade.at(3).thickness) == (0.02, 0.002, 0.03)
    (tmp_path / "own.toml").write_text(grade.to_toml())
    assert load_grade(tmp_path / "own.toml").to_toml() == grade.to_toml()
    assert (grade.name, load_grade("High").name) == ("high, edited", "high")


@pytest.mark.parametrize(
    ("job", "message"),
    [
        (lambda: load_grade("best"), "no grade 'best'"),
        (lambda: Grade(decentre=0.01), "Did you mean 'decenter'"),
        (lambda: Grade(decenter=20), "decenter = 20"),
        (lambda: Grade(base=["high"]), "base"),
        (lambda: Grade(surface={2: {"index": -1}}), r"\[surface.2\]: index"),
        (lambda: Grade(surface={2: {"base": "high"}}), "Its keys are"),
        (lambda: tolerance(triplet(), Grade(surface={2: {"index": 0}})), "index at surface 2"),
        (lambda: tolerance(triplet(), Grade(surface={9: {"index": 0}})), "nothing to tolerance"),
        (lambda: tolerance(triplet(), trials=0), "trials"),
        (lambda: tolerance(triplet(), threshold_waves=math.nan), "threshold"),
        (lambda: tolerance(triplet(), focus_gap=0), "from 1 to 6"),
        (
            lambda: tolerance(triplet(), seed=-1),
            "seed",
        ),
    ],
)
def test_bad_input_is_named(job, message):
    with pytest.raises(InputError, match=message):
        job()
