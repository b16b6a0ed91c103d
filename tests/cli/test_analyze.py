import json
import math
from dataclasses import replace

import pytest
from known_lenses import build, triplet
from pytest import approx
from typer.testing import CliRunner

from lenswright.analysis.spot import spot
from lenswright.cli.main import app
from lenswright.errors import FileError, InputError
from lenswright.formats.lens_files import write_lens


@pytest.fixture
def saved(tmp_path):
    def save(lens, name="lens.json"):
        write_lens(lens, tmp_path / name)
        return str(tmp_path / name)

    return save


def run(*arguments):
    return CliRunner().invoke(app, ["analyze", *map(str, arguments)], catch_exceptions=False)


def figures(*arguments):
    return json.loads(run("--json", *arguments).stdout)


def test_tables_for_people(saved):
    done = run(saved(triplet()))
    assert done.exit_code == 0
    assert f"{triplet().efl:.4f}" in done.stdout
    assert f"{spot(triplet()).rms_um[-1]:.3f}" in done.stdout


def test_a_bad_file_does_not_stop_many_good_ones(saved, command):
    good = saved(triplet())
    done = command("analyze", "--json", *[good] * 30, "absent.zmx", *[good] * 30)
    lines = [json.loads(line) for line in done.stdout.splitlines()]
    assert done.returncode == 1
    assert lines.pop(30).keys() == {"file", "error"}
    assert [(line["file"], line["efl"]) for line in lines] == [(good, triplet().efl)] * 60


def test_semi_diameters_cut_the_beam_unless_the_full_pupil_is_asked_for(saved):
    file = saved(triplet().with_surface(1, semi_diameter=6.0))
    cut, full = figures(file), figures(file, "--full-pupil")
    assert cut["fields"][-1]["compress_y"] > 0.2 and "cut the beam" in cut["notes"][0]
    assert [field["rms_spot_um"] for field in full["fields"]] == approx(spot(triplet()).rms_um)
    assert "outside the stated semi-diameter of surface 1," in full["notes"][0]


def test_poor_aiming_is_noted_and_can_be_mended(saved):
    lens = replace(triplet().with_aperture("entrance_pupil", 1), ray_aiming=False)
    file = saved(lens)
    assert "--aim" in figures(file)["notes"][0]
    assert figures(file, "--aim")["notes"] == []


def test_an_image_far_from_focus_is_noted(saved):
    assert (
        "behind the paraxial focus" in figures(saved(triplet().with_thickness(6, 50)))["notes"][0]
    )


def test_what_cannot_be_had_is_null_with_its_reason(saved):
    window = figures(saved(build([(math.inf, 2.0, 1.5, 60), (math.inf, 10.0)], 5.0)))
    assert window["efl"] is None and window["afocal"]
    assert window["fields"][0]["rms_spot_um"] is None and "afocal" in window["missing"]["spot"]
    assert window["fields"][0]["strehl"] == approx(1)
    no_beam = figures(saved(triplet().with_aperture("object_na", 0.1), "other.json"))
    assert no_beam["efl"] == triplet().efl and "finite distance" in no_beam["missing"]["all"]
    too_wide = figures(saved(triplet().with_fields([0, 80]), "wide.json"))
    assert too_wide["fields"][1]["rms_spot_um"] is None
    assert "No chief ray gets through at field 80." in too_wide["notes"]


def test_the_report_replaces_nothing_unasked(saved, tmp_path):
    file, page = saved(triplet()), tmp_path / "out.html"
    assert run(file, "--report", page).exit_code == 0
    assert "lens.json" in page.read_text() and str(tmp_path) not in page.read_text()
    with pytest.raises(FileError, match="--overwrite"):
        run(file, "--report", page)
    with pytest.raises(InputError, match="must end in"):
        run(file, "--report", file, "--overwrite")
    assert run(file, "--report", page, "--overwrite").exit_code == 0
