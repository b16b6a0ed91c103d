"""Prescriptions, lists of them, verdicts and calibration."""

from dataclasses import replace

import numpy as np
import pytest
from pytest import approx

from lenswright.errors import FileError, InputError, MeasurementError
from lenswright.hartmann import (
    Bench,
    Focimeter,
    KnownLens,
    LensForm,
    Prescription,
    Tolerances,
    calibrate,
    judge,
    read_lens_list,
)


@pytest.mark.parametrize(
    "text", ["-2.25 -0.50 x 90", "−2,25/−0,50×90°", "-2.25DS -.5DC AXIS 090", "-2.75 +0.5 180"]
)
def test_written_prescriptions(text):
    power = Prescription.parse(text).in_minus_cylinder().power_matrix
    np.testing.assert_allclose(power, np.diag([-2.75, -2.25]), atol=1e-12)


@pytest.mark.parametrize("text", ["-2.25 -0.50", "225 x 90", "-2 -1 x 200", ""])
def test_an_incomplete_prescription_is_refused(text):
    with pytest.raises(InputError):
        Prescription.parse(text)


def test_a_list_as_a_spreadsheet_saves_it(tmp_path):
    path = tmp_path / "orders.csv"
    path.write_text("Monday;;\nFile;Sph (D);CYL;Axis;Note\na.png;-2,25;-0,5;90°;x\nb.png;pl;;;\n")
    first, second = read_lens_list(path)
    assert first.frame == tmp_path / "a.png"
    assert first.prescription == Prescription(sphere=-2.25, cylinder=-0.5, axis_deg=90)
    assert second.prescription == Prescription(sphere=0)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,sphere,cylindre\na,1,1", "Did you mean 'cylinder'"),
        ("file,sphere,cylinder\na,1,-1", "every cylinder an axis"),
        ("file,sphere\na,-2,25", "more cells"),
        ("file,sphere\na,two", "line 2: sphere is 'two'"),
    ],
)
def test_a_doubtful_list_is_refused(tmp_path, text, cause):
    (tmp_path / "orders.csv").write_text(text)
    with pytest.raises(FileError, match=cause):
        read_lens_list(tmp_path / "orders.csv")


@pytest.mark.parametrize(
    ("order", "changes", "verdict"),
    [
        ("-8 -1 x 179", {}, "pass"),
        ("-9 +1 x 89", {}, "pass"),
        ("-8.15 -1 x 1", {}, "pass"),  # 2% of 8.15 D is 0.163 D
        ("-8.16 -1 x 1", {"sphere_sigma": 0.02}, "undecided"),
        ("-8.25 -1 x 1", {}, "fail"),
        ("-8 -1 x 5", {}, "fail"),  # 3° at 1 D of cylinder
        ("-8 -1 x 1", {"prism_x": 0.4}, "fail"),
        ("-8 -1 x 1", {"prism_x": None, "prism_x_sigma": None}, "undecided"),
        ("-8 -1 x 1", {"flags": ("irregular",)}, "undecided"),
    ],
)
def test_verdicts(station, order, changes, verdict):
    measured = replace(station.measure("-8 -1 x 1"), **changes)
    assert judge(measured, Prescription.parse(order)).verdict == verdict


def test_bands_must_cover_every_size():
    with pytest.raises(InputError, match="left out of the last"):
        Tolerances(sphere=[{"up_to": 6, "limit": 0.1}], cylinder=[], axis_deg=[], prism=[])


def test_calibration_finds_the_true_distances(make_station, tmp_path):
    true = make_station({"plate_to_sensor": 18.3, "support_height": 0.4})
    drawn = Bench(**true.bench.model_dump() | {"plate_to_sensor": 18, "support_height": 0})
    standards = [
        KnownLens(true.frame(str(power)), Prescription(sphere=power), LensForm(index=1.6))
        for power in (-18, -8, 8, 18)
    ]
    (tmp_path / "bench.toml").write_text(
        calibrate(drawn, true.reference, standards).bench.as_toml()
    )
    bench = Bench.load(tmp_path / "bench.toml")
    assert abs(bench.plate_to_sensor - 18.3) < 2 * bench.plate_to_sensor_sigma < 0.02
    assert abs(bench.support_height - 0.4) < 2 * bench.support_height_sigma < 0.06
    result = Focimeter(bench, true.reference).measure(true.frame("-14"))
    assert result.sphere == approx(-14, abs=0.01)
    assert result.sphere_sigma > 1.2 * true.measure("-14").sphere_sigma

    standards[1] = replace(standards[1], prescription=Prescription(sphere=-7))
    with pytest.raises(MeasurementError, match="Lens 2 is off"):
        calibrate(drawn, true.reference, standards)
