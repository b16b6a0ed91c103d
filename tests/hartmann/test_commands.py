import csv
import json

import pytest
from pytest import approx
from typer.testing import CliRunner

from lenswright.cli.hartmann import app
from lenswright.errors import FileError
from lenswright.hartmann import StockClassifier
from lenswright.hartmann.stock import find_markers

BENCH = ["--bench", "bench.toml", "--reference", "reference.png"]


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture(scope="module")
def simulated(tmp_path_factory, station):
    folder = tmp_path_factory.mktemp("frames")
    (folder / "small.toml").write_text(station.bench.as_toml())
    (folder / "rig.toml").write_text("frame_px = 850")
    lenses = ["--lens", "-6 -1 x 30", "--lens", "+9", "--lens", "-2"]
    small = ["--bench", folder / "small.toml", "--rig", folder / "rig.toml"]
    assert run("simulate", folder, *lenses, *small, "--stock", 6).exit_code == 0
    return folder


@pytest.fixture(autouse=True)
def _in_folder(simulated, monkeypatch):
    monkeypatch.chdir(simulated)


def test_measure_goes_on_past_a_bad_frame(simulated, tmp_path):
    (simulated / "=<b>.png").write_bytes((simulated / "lens-1.png").read_bytes()[:5000])
    outputs = ["--csv", tmp_path / "out.csv", "--report", tmp_path / "out.html"]
    done = run("measure", "=<b>.png", "lens-1.png", *BENCH, "--json", "--plus-cylinder", *outputs)
    bad, good = map(json.loads, done.stdout.splitlines())
    assert done.exit_code == 1
    assert set(bad) == {"file", "error"} and "truncated" in bad["error"]
    assert [good["sphere"], good["cylinder"]] == approx([-7, 1], abs=0.01)
    assert good["axis_deg"] == approx(120, abs=0.3) and good["calibrated"] is False
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows[0]["file"] == "'=<b>.png" and float(rows[1]["sphere"]) == good["sphere"]
    page = (tmp_path / "out.html").read_text()
    assert "=&lt;b&gt;.png" in page and "Local mean power" in page
    with pytest.raises(FileError, match="exists already"):
        run("measure", "lens-1.png", *BENCH, *outputs)


def test_the_table_is_in_prescription_style():
    assert "× 30.0" in run("measure", "lens-1.png", *BENCH).stdout


def test_judge_tells_a_production_line_by_its_status(tmp_path):
    passed = run("judge", "--orders", "truth.csv", *BENCH)
    assert passed.exit_code == 0 and "not calibrated" in passed.stdout
    assert run("judge", "lens-3.png", "--order", "-2.25", *BENCH).exit_code == 3
    assert run("judge", "lens-3.png", "--order", "-2.13", *BENCH).exit_code == 4
    assert run("judge", "absent.png", "--order", "-2", *BENCH).exit_code == 1
    (tmp_path / "loose.toml").write_text(run("tolerances").stdout.replace("0.13", "0.3"))
    loose = ["--tolerances", tmp_path / "loose.toml"]
    assert run("judge", "lens-3.png", "--order", "-2.25", *BENCH, *loose).exit_code == 0


def test_calibrate_writes_a_bench_that_measure_reads(tmp_path):
    assert run("calibrate", "truth.csv", *BENCH, "--out", tmp_path / "b.toml").exit_code == 0
    done = run("measure", "lens-2.png", "--bench", tmp_path / "b.toml", *BENCH[2:], "--json")
    assert json.loads(done.stdout)["sphere"] == approx(9, abs=0.01)
    assert json.loads(done.stdout)["calibrated"] is True


def test_the_marker_distance_follows_the_geometry():
    # Four pitches, magnified by 1 − L F.
    assert find_markers("lens-3.png").distance_px == approx(4 * 0.57 / 0.014 * 1.036, rel=2e-3)


def test_train_and_classify(tmp_path):
    model = tmp_path / "model.json"
    done = run("train", "stock", "--out", model, "--report", tmp_path / "model.html")
    assert "SVM: 6-fold F1 100.00%" in done.stdout
    for method in ([], ["--knn"]):
        done = run("classify", "lens-3.png", "lens-2.png", "--model", model, "--json", *method)
        stocked, other = map(json.loads, done.stdout.splitlines())
        assert (stocked["label"], stocked["flags"]) == ("-2.00", [])
        assert other["flags"] == ["not_in_stock"]
    with pytest.raises(FileError, match="not a classifier"):
        StockClassifier.load("truth.csv")
