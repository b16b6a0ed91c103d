import json
import math
import tomllib
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from known_lenses import VISIBLE, build, in_optiland, triplet
from pytest import approx

import lenswright as lw
from lenswright.designer.stages import SCORED_FIELDS
from lenswright.improver.assignment import assign
from lenswright.improver.comparison import Swept
from lenswright.improver.locks import read_locks
from lenswright.improver.stripping import strip

R, T, G = 1, 2, 4


def improve(lens, spec=None, **options):
    return lw.improve(lens, spec, **{"time": 0.1, "threads": 1} | options)


def said(result, words):
    return any(words in note for note in result.notes)


def with_dummies(lens):
    """One in front, and one within the second air gap."""
    s = lens.surfaces
    split = replace(s[3], thickness=1.25), lw.Surface(thickness=s[3].thickness - 1.25)
    return replace(lens, surfaces=(lw.Surface(thickness=5.0), *s[:3], *split, *s[4:]), stop=5)


def with_plate(lens):
    plate = lw.Surface(0.0, 1.5, lw.bundled().get("N-BK7")), lw.Surface(0.0, 1.0)
    lens = lens.with_thickness(6, lens.surfaces[5].thickness - 2.0)
    return replace(lens, surfaces=(*lens.surfaces, *plate))


def spot_in_optiland(lens):
    optic, squares = in_optiland(lens), []
    radii, weights = np.polynomial.legendre.leggauss(8)
    rho, angle = np.meshgrid(np.sqrt((radii + 1) / 2), np.arange(16) * np.pi / 8)
    px, py, share = (
        (rho * np.cos(angle)).ravel(),
        (rho * np.sin(angle)).ravel(),
        np.tile(weights, 16),
    )
    for field in SCORED_FIELDS:
        fields = np.zeros(px.size), np.full(px.size, field)
        rays = [optic.trace_generic(*fields, px, py, w.nm / 1000) for w in lens.wavelengths]
        x, y = np.array([(one.x, one.y) for one in rays]).swapaxes(0, 1)
        each = np.broadcast_to(share, x.shape)
        squares.append(np.average(x**2 + (y - np.average(y, weights=each)) ** 2, weights=each))
    return 1e3 * math.sqrt(np.mean(squares))


@pytest.fixture(scope="module")
def plain():
    return improve(triplet(), goal="spot")


def test_the_result_keeps_what_the_lens_was_for_and_is_better(plain):
    given, after = triplet(), plain.after.lens
    assert plain.is_improved and plain.gain > 1.3
    assert after.efl == approx(given.efl, rel=1e-4) and after.aperture.value == approx(10)
    assert after.wavelengths == given.wavelengths and after.fields == given.fields
    assert plain.after.sequence == "1-1-1" and after.stop == given.stop
    assert plain.after.total_track <= 1.001 * max(one.total_track for one in plain.designs[:-1])
    for design in plain.designs:
        assert all(margin.is_kept for margin in design.margins), design.name


def test_model_glass_moves_to_glass_on_sale(plain):
    assert all(glass.status in ("standard", "preferred") for glass in plain.after.lens.glasses)
    assert said(plain, "after surface 3 (a model), now")


def test_optiland_finds_the_same_spots(plain):
    for design in (plain.before, plain.after):
        assert spot_in_optiland(design.lens) == approx(design.rms_spot_um, rel=2e-3)


def test_a_lens_out_of_focus_gets_no_credit_for_focusing():
    result = improve(triplet().with_thickness(6, 45.0), goal="spot")
    assert result.before.rms_spot_um > 5 * result.refocused.rms_spot_um
    assert result.gain == approx(result.refocused.rms_spot_um / result.after.rms_spot_um)
    for shift in (-0.01, 0.01):
        moved = result.refocused.lens.with_thickness(6, result.refocused.working_distance + shift)
        spots = lw.spot(moved, 20 * np.array(SCORED_FIELDS)).rms_um
        assert np.sqrt(np.mean(spots**2)) > result.refocused.rms_spot_um


@pytest.mark.parametrize("efl", [None, 53.0])
def test_locked_values_come_back_bit_for_bit_under_the_users_numbers(efl):
    given = with_plate(triplet().with_thickness(3, 1 + 1 / 7))
    given = with_dummies(given)
    result = improve(given, lock=["e2", "r2", "t5", "g7"], efl=efl)
    old, new = given.surfaces, result.after.lens.surfaces
    assert result.after.lens.efl == approx(efl or given.efl, rel=5e-4) and len(new) == len(old)
    assert [new[s].curvature for s in (1, 3, 4)] == [old[s].curvature for s in (1, 3, 4)]
    kept = (3, 4, 5, 8, 9)  # with the rest of the split gap, and the plate
    assert [new[s].thickness for s in kept] == [old[s].thickness for s in kept]
    assert [new[s].glass for s in (3, 6, 8)] == [old[s].glass for s in (3, 6, 8)]
    assert new[2].curvature != old[2].curvature and not new[1].glass.is_model
    assert result.spec.cover_glass == (lw.Plate(thickness=1.5, glass="schott:N-BK7", gap=1.0),)


def test_a_search_keeps_a_stock_part():
    given = triplet()
    result = improve(given, {"max_elements": 4}, lock="element 1", search=True, time=0.4)
    assert result.is_improved and result.after.elements == 4
    stock, found = given.surfaces, result.after.lens.surfaces
    assert any(
        replace(a, semi_diameter=None) == stock[0] and b.curvature == stock[1].curvature
        for a, b in pairwise(found)
    )


def test_a_lens_that_cannot_be_bettered_comes_back(plain):
    given = plain.after.lens
    result = improve(given, lock="all radii, thicknesses, glass")
    assert not result.is_improved and result.gain == 1 and said(result, "the result is the input")
    assert result.after.lens.surfaces == result.before.lens.surfaces


def test_glass_that_cannot_be_bought_stays_unless_the_user_insists():
    # An index of 3.2 leaves a singlet far less spherical aberration than any real glass does.
    given = build([(70.0, 3.0, 3.2, 0), (120.0, 70.0)], 15.0)
    limits = {"limits": {"min_working_distance": 50, "max_total_track": 100}}
    kept = improve(given, limits, goal="spot")
    assert kept.gain >= 1 and kept.after.lens.glasses == given.glasses and said(kept, "stays")
    forced = improve(given, limits, goal="spot", glasses=["schott"])
    assert forced.after.lens.glasses[0].maker == "schott"
    assert forced.gain < 1 and not forced.is_improved and said(forced, "no better than the input")


def test_a_conic_finds_the_hyperboloid():
    # Theory: behind a flat face, a conic of −n² focuses a parallel beam without error.
    given = build([(math.inf, 6.0, 1.5, 0), (-25.0, 50.0)], 16.0).with_surface(2, conic=-0.5)
    limits = {"limits": {"min_working_distance": 40, "max_total_track": 70}}
    result = improve(given, limits, lock="r1 g1", goal="spot")
    assert result.after.lens.surfaces[1].conic == approx(-2.25, abs=2e-3)


def test_even_terms_vary_and_absent_ones_stay_absent():
    given = triplet().with_surface(6, asphere=(0, 0, 0, 1e-7, 0, 0, 0, 1e-12))
    result = improve(given, lock="glass", goal="spot")
    terms = result.after.lens.surfaces[5].asphere
    assert result.is_improved and terms[3] != 1e-7 and terms[7] != 1e-12 and terms[5] == 0
    assert result.after.lens.surfaces[5].conic == 0
    assert spot_in_optiland(result.after.lens) == approx(result.after.rms_spot_um, rel=2e-3)


def test_a_lens_that_is_worse_between_the_scored_fields_does_not_win(plain):
    before, after = plain.before, plain.after
    old = Swept(before, before.rms_spot_um, max(before.rms_spot_by_field_um))
    assert Swept(after, after.rms_spot_um, old.worst_um).beats(old, "rms_spot_um")
    assert not Swept(after, 1.01 * old.rms_um, old.worst_um).beats(old, "rms_spot_um")
    assert not Swept(after, after.rms_spot_um, 2 * old.worst_um).beats(old, "rms_spot_um")


@pytest.mark.parametrize("lock", [(), "t0"])
def test_a_finite_object_keeps_its_magnification_and_its_cone(lock):
    given = replace(triplet(), object_distance=200.0).with_thickness(6, 58.0)
    result = improve(given, lock=lock)
    old, new = lw.first_order(given), lw.first_order(result.after.lens)
    assert result.is_improved and new.magnification == approx(old.magnification, rel=5e-4)
    assert new.working_f_number == approx(old.working_f_number, rel=1e-3)
    assert abs(new.image_height) == approx(old.image_height, rel=1e-3)
    assert (
        result.after.lens.object_distance == 200 if lock else new.efl == approx(old.efl, rel=5e-4)
    )


def test_vignetting_and_weights_are_kept():
    fields = lw.Field(0), lw.Field(14, compress_y=0.1), lw.Field(-20, 1, 0.05, 0.3, 0, 0.1)
    colours = tuple(map(lw.Wavelength, VISIBLE, (2.0, 1.0, 0.5)))
    after = improve(replace(triplet(), fields=fields, wavelengths=colours)).after.lens
    corner = after.fields[-1]
    assert (corner.value, corner.compress_y, corner.decenter_y) == approx((20, 0.3, -0.1))
    assert after.wavelengths == colours


def test_a_partial_specification_replaces_only_what_it_states(tmp_path):
    path = tmp_path / "more.toml"
    path.write_text("F_Number = 4.5\ncover_glass = 1.0\n[Limits]\nmin_working_distance = 43\n")
    result = improve(triplet(), path)
    assert lw.first_order(result.after.lens).f_number == approx(4.5, rel=1e-3)
    assert result.spec.half_field_deg == 20 and result.after.working_distance >= 43
    assert result.after.lens.surfaces[-2].thickness == 1.0


def test_a_stop_behind_the_lens_and_a_stop_within_glass():
    s = triplet().surfaces
    behind = (*s[:5], replace(s[5], thickness=2.0), lw.Surface(thickness=40.2))
    result = improve(replace(triplet(), surfaces=behind, stop=7).with_fields([0, 10]))
    assert result.is_improved and result.after.lens.stop == 7
    virtual = replace(triplet(), surfaces=(lw.Surface(thickness=-10.0), *s), stop=1)
    moved = strip(virtual)
    assert moved.number(moved.lens.stop - 1) in (4, 5) and "The stop, surface 1" in moved.notes[-1]


def test_dummies_go_back_where_they_were():
    given = replace(with_dummies(triplet()), object_distance=300.0)
    stripped = strip(given)
    assert len(stripped.lens.surfaces) == 6 and stripped.lens.object_distance == 305
    restored = stripped.restored(stripped.lens)
    assert (restored.surfaces, restored.object_distance) == (given.surfaces, 300)


@pytest.mark.parametrize(
    ("items", "locks"),
    [
        (["r3", "T4", "g1"], {3: R, 4: T, 1: G}),
        ("radius:3, thickness 3", {3: R | T}),
        (["element 2"], {3: R | T | G, 4: R}),
        (["r1-r3"], {1: R, 2: R, 3: R}),
        (["radii 1, 5..6"], {1: R, 5: R, 6: R}),
        (["all radii"], dict.fromkeys(range(1, 7), R)),
        (["t0"], {0: T}),
    ],
)
def test_locks_as_people_write_them(items, locks):
    assert read_locks(items, triplet()) == locks


@pytest.mark.parametrize(
    ("item", "words"),
    [
        ("r7", "from 1 to 6"),
        ("e4", "from 1 to 3"),
        ("g2", "air follows surface 2"),
        ("3", "not a lock"),
        ("r1.5", "not a lock"),
        ("q1", "not a lock"),
        ("", "not a lock"),
    ],
)
def test_bad_locks_are_refused(item, words):
    with pytest.raises(lw.InputError, match=words):
        read_locks([item], triplet())


@pytest.mark.parametrize(
    ("lens", "words"),
    [
        (build([(-50.0, 2.0, 1.5, 60), (50.0, 10.0)], 5.0), "negative"),
        (build([(math.inf, 2.0, 1.5, 60), (math.inf, 10.0)], 5.0), "afocal"),
        (replace(triplet(), image=lw.Surface(-0.01)), "curved"),
        (
            replace(triplet(), object_distance=90.0, object_glass=lw.model_glass(1.33, 55)),
            "immersed",
        ),
        (replace(triplet(), object_distance=20.0), "no real image"),
        (
            build([(10.0, 2.0, 1.5, 60), (-10.0, 30.0), (9.0, 2.0, 1.5, 60), (-9.0, 20.0)], 2.0),
            "surface 3",
        ),
        (triplet().with_wavelengths([295]), "295"),
    ],
)
def test_lenses_of_other_kinds_are_refused_by_name(lens, words):
    with pytest.raises(lw.LenswrightError, match=words):
        assign(lens, {})


@pytest.mark.parametrize(
    ("keys", "words"),
    [({"sequence": "2-1"}, "1-1-1"), ({"max_elements": 2}, "3 elements"), ({"fno": 2}, "f_number")],
)
def test_a_specification_that_does_not_fit_is_refused(keys, words):
    with pytest.raises(lw.InputError, match=words):
        improve(triplet(), keys)


def test_an_aperture_beyond_reach_is_refused():
    with pytest.raises(lw.InfeasibleError, match="Rays of this aperture"):
        improve(triplet(), {"f_number": 0.8})


def test_the_command_writes_files_that_can_be_used_again(command, tmp_path):
    lw.write_lens(replace(triplet(), name="<b>Cooke</b>"), tmp_path / "lens.zmx")
    arguments = ["improve", "lens.zmx", "--time", 0.1, "--threads", 1, "--lock", "r1,g3"]
    record = json.loads(command(*arguments, "--json", cwd=tmp_path).stdout)
    out = tmp_path / "improved"
    assert record == json.loads((out / "improvement.json").read_text()) and record["is_improved"]
    lens = lw.read_lens(out / "improved.zmx")
    spots = lw.spot(lens, 20 * np.array(SCORED_FIELDS)).rms_um
    assert np.sqrt(np.mean(spots**2)) == approx(record["after"]["rms_spot_um"], rel=1e-6)
    assert lens.surfaces[0].curvature == triplet().surfaces[0].curvature
    page = (out / "report.html").read_text()
    assert "What changed" in page and "<b>Cooke" not in page
    again = improve(tmp_path / "lens.zmx", out / "spec.toml")
    assert tomllib.loads(again.spec.to_toml()) == tomllib.loads((out / "spec.toml").read_text())
    refused = command(*arguments, cwd=tmp_path)
    assert refused.returncode == 1 and "--overwrite" in refused.stderr


def test_a_vignetted_beam_lies_within_the_stop():
    corner = lw.Field(20, compress_x=0.05, compress_y=0.6, decenter_y=-0.55)
    field = strip(replace(triplet(), fields=(lw.Field(0), corner))).lens.fields[-1]
    angle = np.linspace(0, 2 * np.pi, 2000)
    x = (1 - field.compress_x) * np.cos(angle)
    y = (1 - field.compress_y) * np.sin(angle) + field.decenter_y
    assert (y.min(), y.max()) == approx((-0.95, -0.15), abs=1e-5)
    assert np.hypot(x, y).max() == approx(1, abs=1e-5)  # it touches, so it is the widest that fits


def test_glass_of_unknown_cost_keeps_no_limit_on_cost():
    lens = triplet()
    lens = lens.with_glass(1, replace(lens.surfaces[0].glass, relative_cost=None))
    limit = {"limits": {"max_glass_cost": 30}}
    result = improve(lens, limit)
    assert result.after.glass_cost <= 30 and said(result, "glass of unknown cost")
    with pytest.raises(lw.InfeasibleError, match="glass of unknown cost"):
        improve(lens, limit, lock="g1")
