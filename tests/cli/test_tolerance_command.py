import json
from dataclasses import replace

import pytest
from known_lenses import build, triplet
from typer.testing import CliRunner

from lenswright import plot_tolerance, tolerance
from lenswright.cli.main import app
from lenswright.errors import FileError, InputError
from lenswright.formats.lens_files import write_lens


@pytest.fixture
def file(tmp_path):
    write_lens(replace(triplet(), name="<b>Triplet"), tmp_path / "lens.json")
    return tmp_path / "lens.json"


def run(*arguments):
    return CliRunner().invoke(app, ["tolerance", *map(str, arguments)], catch_exceptions=False)


def test_json_gives_what_python_gives(file):
    found = json.loads(run(file, "--json", "--trials", 50, "--seed", 4, "--threshold", 0.5).stdout)
    result = tolerance(triplet(), trials=50, seed=4, threshold_waves=0.5)
    assert found["rms_wavefront_p90"] == result.rms_wavefront_p90
    assert found["yield_percent"] == result.yield_percent
    assert (found["grade"], found["trials"]) == ("precision", 50)
    added = [one["added_waves"] for one in found["offenders"]]
    assert added == sorted(added, reverse=True)
    radius = next(o for o in found["offenders"] if (o["kind"], o["surfaces"][0]) == ("radius", 1))
    assert (radius["limit"], radius["unit"]) == (pytest.approx(0.022), "mm")  # 0.1% of 22 mm


def test_a_printed_grade_can_be_edited(file, tmp_path):
    text = run("--print-grade", "--grade", "high").stdout
    (tmp_path / "own.toml").write_text(text.replace("decenter = 0.01", "decenter = 0.3"))
    found = json.loads(run(file, "--json", "--trials", 5, "--grade", tmp_path / "own.toml").stdout)
    assert found["grade"] == "high, edited"
    assert (found["offenders"][0]["kind"], found["offenders"][0]["limit"]) == ("decenter", 0.3)


def test_the_report_escapes_text_and_replaces_nothing_unasked(file, tmp_path):
    page = tmp_path / "page.html"
    named = file.rename(tmp_path / "a&b.json")
    assert "Worst offenders" in run(named, "--trials", 20, "--report", page).stdout
    assert "a&amp;b.json" in page.read_text() and "<svg" in page.read_text()
    with pytest.raises(FileError, match="exists already"):
        run(named, "--report", page)
    with pytest.raises(InputError, match=r"must end in \.html"):
        run(named, "--report", named, "--overwrite")


def test_an_afocal_lens_has_a_report_without_spots(tmp_path):
    write_lens(build([(1e9, 3.0, 1.5, 50), (1e9, 10.0)], 20.0), tmp_path / "window.json")
    text = run(tmp_path / "window.json", "--trials", 9, "--report", tmp_path / "page.html").stdout
    assert "Refocus (D)" in text and "spot" not in text


def test_the_plot_shows_the_yield_and_the_fields():
    figure = plot_tolerance(tolerance(triplet(), trials=20))
    assert [axes.get_title() for axes in figure.axes] == ["Yield", "Each field's worst side"]


def test_an_empty_grade_is_refused(file, tmp_path):
    (tmp_path / "empty.toml").touch()
    with pytest.raises(InputError, match="sets nothing"):
        run(file, "--grade", tmp_path / "empty.toml")


def test_a_lens_is_needed():
    with pytest.raises(InputError, match="Name a lens file"):
        run()
