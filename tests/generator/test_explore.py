import csv
import subprocess
import sys

import numpy as np
import pytest
from pytest import approx

from lenswright.analysis.spot import spot
from lenswright.designer.exploration import explore
from lenswright.designer.spec import Spec
from lenswright.errors import FileError, InputError
from lenswright.formats.lens_files import read_lens
from lenswright.generator.card import card
from lenswright.generator.objectives import FORMS
from lenswright.generator.stored import SHIPPED, Stored
from lenswright.report.explore_charts import pareto_front
from lenswright.report.explore_folder import save_exploration

NOMINAL = {"efl": 10, "na": 0.4, "half_field_deg": 3.57}


@pytest.fixture(scope="module")
def found():
    return explore(Spec(**NOMINAL))


def test_the_shipped_network_maps_the_nominal_case(found):
    sound = found.map.sound
    assert sound.size == 59_456
    assert sound.mean() > 0.95
    assert (np.bincount(found.map.form[sound], minlength=len(FORMS)) > 0.02 * sound.size).all()
    airy_radius_um = 0.61 * 0.5876 / 0.4
    assert (found.axial_spot_um[sound & (found.map.elements == 10)] < airy_radius_um).sum() > 100


def test_the_saved_lenses_have_the_spots_of_the_table(found, tmp_path):
    save_exploration(found, tmp_path)
    with (tmp_path / "lenses.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert len(rows) == 59_456
    for (branch, elements), sequence in list(found.best().items())[::5]:
        lens = read_lens(tmp_path / f"start-branch-{branch + 1}-elements-{elements:02}.zmx")
        row = rows[7432 * branch + sequence]
        assert (lens.elements, lens.stop) == (elements, int(row["stop_surface"]))
        assert lens.efl == approx(10, rel=1e-5)
        assert all(glass.is_model for glass in lens.glasses)
        listed = [float(row[f"spot_{field}_um"]) for field in ("axis", "0.7", "full")]
        assert spot(lens).rms_um == approx(listed, rel=0.03)
    assert "starting points on model glass" in (tmp_path / "report.html").read_text()
    with pytest.raises(FileError, match="--overwrite"):
        save_exploration(found, tmp_path)


@pytest.mark.parametrize(
    ("change", "model", "message"),
    [
        ({"na": 0.3}, SHIPPED / "objectives.safetensors", r"NA 0\.35 to 0\.45 .* 2\.5° to 4\.5°"),
        ({"na": 0.01}, None, r"this aperture.*domain is f/1 to f/1\d, half fields of 0\.0° to 45"),
        ({"wavelengths": [1064]}, None, "from 400 to 710 nm"),
    ],
)
def test_it_refuses_outside_the_domain_and_names_it(change, model, message):
    with pytest.raises(InputError, match=message):
        explore(Spec(**NOMINAL | change), model=model)


@pytest.mark.parametrize("elements", [{"max_elements": 4}, {"sequence": [1, 2]}])
def test_the_general_network_maps_other_lenses(elements, tmp_path):
    found = explore(Spec(efl=60, f_number=4, half_field_deg=12, **elements))
    save_exploration(found, tmp_path)
    (branch, count), sequence = list(found.best().items())[-1]
    lens = read_lens(tmp_path / f"start-branch-{branch + 1}-elements-{count:02}.zmx")
    assert lens.efl == approx(60, rel=1e-5) and lens.elements == count <= 4
    assert spot(lens).rms_um == approx(60_000 * found.map.spot[branch, sequence], rel=0.03)


def test_the_command_writes_a_map_without_torch(tmp_path):
    (tmp_path / "spec.toml").write_text("efl = 9\nf_number = 1.4\nimage_height = 0.6\n")
    program = (
        "import sys; sys.modules['torch'] = None; from lenswright.cli.main import main; main()"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, "explore", "spec.toml"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert "starting points on model glass" in run.stdout, run.stderr
    assert len(list((tmp_path / "map").glob("*.zmx"))) == 48


def test_the_pareto_front_holds_what_nothing_beats():
    spots, distances = np.array([3.0, 1.0, 2.0, 4.0, 2.0]), np.array([5.0, 2.0, 1.0, 4.0, 3.0])
    assert pareto_front(spots, distances).tolist() == [1, 4, 0]


@pytest.mark.parametrize(
    "name", ["doublets-cemented", "doublets-air-spaced", "objectives", "general"]
)
def test_each_card_is_that_of_its_weights(name):
    about = Stored.load(SHIPPED / f"{name}.safetensors").about
    assert (SHIPPED / f"{name}.md").read_text(encoding="utf-8") == card(about)
