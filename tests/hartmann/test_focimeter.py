"""Expected values are those that the traced lens was made to, or the sample frames' own."""

import cv2
import numpy as np
import pytest
from pytest import approx

from lenswright.errors import InputError, MeasurementError
from lenswright.formats.images import read_image
from lenswright.hartmann import (
    Bench,
    Focimeter,
    LensForm,
    Prescription,
    SpectacleLens,
    read_lens_list,
)
from lenswright.hartmann.simulator import random_lens


def assert_agrees(result, order, dioptres=0.01, prism=0.01):
    assert result.sphere == approx(order.sphere, abs=dioptres)
    assert result.cylinder == approx(order.cylinder, abs=dioptres)
    if order.cylinder:
        assert abs((result.axis_deg - order.axis_deg + 90) % 180 - 90) < 0.3
    assert (result.prism_x, result.prism_y) == approx((order.prism_x, order.prism_y), abs=prism)


def test_the_simulated_lens_obeys_the_thick_lens_formula():
    lens = SpectacleLens.made_to(Prescription(sphere=12), index=1.5)
    front, back = 500 * lens.front_curvature, -500 * lens.back_curvature[0, 0]
    assert front / (1 - 1e-3 * lens.thickness / 1.5 * front) + back == approx(12, abs=1e-4)


@pytest.mark.parametrize(
    ("text", "prism"),
    [("-16 -4 x 170", (2, 1.5)), ("plano", (-3, 0)), ("+20 -0.75 x 85", (0, -2))],
)
def test_dusty_lenses_over_the_whole_range(station, text, prism):
    result = station.measure(text, prism, dust=30)
    assert_agrees(result, Prescription.parse(text, *prism))
    assert result.flags == ()
    assert result.spots_used < result.spots_found - 5


@pytest.mark.parametrize(
    "rig",
    [
        {"hexagonal": True, "roll_deg": 28, "bits": 16},
        {"marker": 0, "roll_deg": -44, "offset": (0.7, -0.9)},
        {"hexagonal": True, "marker": 0, "bench": {"mirrored": True, "support_height": 3}},
        {"plate_diameter": 14, "frame_px": 640},
    ],
)
def test_other_plates_with_a_prism_of_more_than_a_pitch(make_station, rig):
    result = make_station(**rig).measure("-5 -2 x 30", (4, -3), dust=10)
    assert_agrees(result, Prescription.parse("-5 -2 x 30", 4, -3))


def test_an_unmarked_grid_that_overfills_the_sensor_gives_no_prism(make_station):
    result = make_station(marker=0, plate_diameter=14, frame_px=600).measure("-3", (1, 0))
    assert (result.prism_x, result.prism_y, result.flags) == (None, None, ("prism_ambiguous",))
    assert result.sphere == approx(-3, abs=0.01)


def test_a_known_back_radius_removes_the_doubt_about_the_form(station):
    lens = SpectacleLens.made_to(Prescription(sphere=20), base_change_d=-6)
    frame = station.simulator.frame(lens, seed=2)
    guessed = station.focimeter.measure(frame)
    known = station.focimeter.measure(frame, LensForm(back_radius=1 / lens.back_curvature[0, 0]))
    assert known.sphere == approx(20, abs=0.005) != guessed.sphere
    assert known.sphere_sigma < guessed.sphere_sigma / 3


def test_errors_are_as_large_as_their_sigmas(station):
    random, scores = np.random.default_rng(5), []
    for seed in range(24):
        order, lens = random_lens(random)
        frame = station.simulator.frame(lens, dust=20, seed=seed)
        values = station.focimeter.measure(frame, LensForm(index=lens.index)).as_dict()
        for name in ("sphere", "cylinder", "prism_x", "prism_y"):
            scores.append((values[name] - getattr(order, name)) / values[f"{name}_sigma"])
    assert 0.7 < np.sqrt(np.mean(np.square(scores))) < 1.3


def test_tint_stray_light_and_hot_pixels_do_not_bias(station):
    frame = station.frame("-4 -1.5 x 30", (1, 0))
    y, x = np.indices(frame.shape)
    frame = frame * np.exp(-((x - 400) ** 2 + (y - 380) ** 2) / 450**2) + x / 40
    frame[np.random.default_rng(0).random(frame.shape) < 0.001] = 255
    assert_agrees(station.focimeter.measure(frame), Prescription.parse("-4 -1.5 x 30", 1, 0))


def test_progressives_and_bifocals_are_flagged(station):
    assert station.measure("+2", addition=1.0).flags == ("irregular",)
    bifocal = station.frame("plano")
    bifocal[570:] = station.frame("+2")[570:]
    assert "irregular" in station.focimeter.measure(bifocal).flags


def test_a_turned_plate_is_flagged(station):
    turn = cv2.getRotationMatrix2D((425, 425), 1, 1)
    turned = cv2.warpAffine(station.reference, turn, (850, 850))
    assert station.focimeter.measure(turned).flags == ("rotated",)


def test_each_unusable_frame_has_its_own_message(station):
    frame = station.frame("-2")
    masked = np.zeros_like(frame)
    masked[330:520, 330:520] = frame[330:520, 330:520]
    overexposed = np.clip(frame * 30.0, 0, 255).astype(np.uint8)
    results = station.focimeter.measure_all([masked, frame[:800], overexposed, 0 * frame, frame])
    *errors, good = results
    causes = ["are usable", "850 × 800", "saturated", "no regular grid"]
    assert all(cause in str(error) for cause, error in zip(causes, errors, strict=True))
    assert good.sphere == approx(-2, abs=0.01)


def test_a_lens_frame_is_refused_as_a_reference(station):
    with pytest.raises(MeasurementError, match="no lens was in place"):
        Focimeter(station.bench, station.frame("-3"))


def test_sample_frames(shared):
    folder = shared / "hartmann"
    focimeter = Focimeter(Bench.load(folder / "bench.toml"), folder / "reference.png")
    for lens in read_lens_list(folder / "truth.csv"):
        result = focimeter.measure(lens.frame, lens.form)
        assert_agrees(result, lens.prescription, dioptres=0.005, prism=0.002)
        assert result.flags == ()


@pytest.mark.parametrize(
    ("reference", "frame", "pitch", "focal_length", "pixel"),
    [
        ("f5_hecto_ref", "auto_wfs_0037_ave", 0.6, 40, 0.02),
        ("f9_ref", "TREX_p500_0000", 0.625, 45, 0.02),
        ("f9_new_ref", "test_newf9", 0.625, 45, 0.0162),
        ("mmirs_camera2_ref", "mmirs_wfs_0150", 0.6, 40, 0.026),
        ("LED2sec_22", "1195.star.p2m18", 0.4, 53, 0.02),
    ],
)
def test_real_pairs_and_a_known_warp(shared, reference, frame, pitch, focal_length, pixel):
    folder = shared / "hartmann/real/mmtwfs"
    image = read_image(folder / f"{reference}.fits").astype(np.float32)
    focimeter = Focimeter(Bench(pitch=pitch, plate_to_sensor=focal_length, pixel=pixel), image)
    assert focimeter.measure(folder / f"{frame}.fits").spots_used > 120

    order = Prescription(sphere=0.6, cylinder=-0.4, axis_deg=25)
    stretch = np.eye(2) - 1e-3 * focal_length * order.power_matrix * [[1, -1], [-1, 1]]
    warped = cv2.warpAffine(image, np.column_stack([stretch, [5, 4]]), image.shape[::-1])
    result = focimeter.measure(np.where(warped == 0, np.median(image), warped))
    assert (result.sphere, result.cylinder) == approx((0.6, -0.4), abs=0.005)
    assert result.axis_deg == approx(25, abs=0.3)


def test_a_lens_too_steep_for_the_plate_is_not_simulated():
    # At -30 D and an index of 1.3, the back's radius is 10 mm: light is totally reflected at 7.7.
    lens = SpectacleLens.made_to(Prescription(sphere=-30), 1.3)
    assert np.isfinite(lens.trace(np.array([[7.0, 0]]), 0)).all()
    with pytest.raises(InputError, match="too steep"):
        lens.trace(np.array([[8.0, 0]]), 0)
