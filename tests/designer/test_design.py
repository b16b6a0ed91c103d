import json
import signal
import subprocess
import sys
import time
from itertools import combinations

import numpy as np
import pytest
from pytest import approx

from lenswright import InfeasibleError, InputError, Spec, design, read_lens, save_designs
from lenswright.designer.variety import BUILT_DIFFERENTLY, DISTINCT
from lenswright.generator.structure import structural_distance, structures

SPEC = """
efl = 40
f_number = 3.5
half_field_deg = 14
wavelengths = ["d", "C", "F"]
max_elements = 4
goal = "spot"
glasses = ["schott", "ohara"]
[limits]
min_working_distance = 25
max_total_track = 60
min_center_thickness = 1.5
max_center_thickness = 6
min_edge_thickness = 1
min_air_gap = 0.3
max_distortion_percent = 1
"""
DOUBLET = ["--efl", 80, "--f-number", 6, "--half-field-deg", 2, "--max-elements", 2]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("design")
    (folder / "spec.toml").write_text(SPEC)
    result = design(folder / "spec.toml", time=1.5, count=4)
    save_designs(result, folder)
    return result, folder


def test_designs_are_ranked_and_within_their_limits(run):
    designs = run[0].designs
    spots = [one.rms_spot_um for one in designs]
    assert len(spots) == 4 and spots == sorted(spots)
    for one in designs:
        assert one.lens.efl == approx(40, rel=1e-4)
        assert len(one.margins) == 8 and min(margin.margin for margin in one.margins) >= 0
        assert {glass.status for glass in one.lens.glasses} <= {"standard", "preferred"}


def test_designs_differ_in_form(run):
    def structure(lens):
        unit = lens.scaled(1 / lens.efl).surfaces
        columns = [(s.curvature, s.thickness, s.glass.nd if s.glass else 1) for s in unit]
        return structures(*np.transpose(columns)[:, None])[0]

    distances = [
        structural_distance(structure(a.lens), structure(b.lens))
        for a, b in combinations(run[0].designs, 2)
    ]
    assert min(distances) > 0.99 * BUILT_DIFFERENTLY and max(distances) > DISTINCT


def test_saved_files_hold_the_same_lenses(run):
    result, folder = run
    stored = json.loads((folder / "designs.json").read_text())
    assert (stored["version"], Spec(**stored["spec"])) == (1, result.spec)
    for number, one in enumerate(result.designs, 1):
        assert (
            read_lens(folder / "designs.json", configuration=number).surfaces == one.lens.surfaces
        )
        written = read_lens(folder / f"design-{number:02}.zmx")
        assert written.glasses == one.lens.glasses
        assert written.efl == approx(one.lens.efl, rel=1e-12)
    assert "design-04" in (folder / "report.html").read_text(encoding="utf-8")


def test_an_independent_tracer_finds_the_same_figures(run, shared):
    result, folder = run
    files = [folder / "spec.toml", *sorted(folder.glob("*.zmx"))]
    judged = subprocess.run([sys.executable, shared / "judge.py", *files], capture_output=True)
    for one, line in zip(result.designs, judged.stdout.splitlines(), strict=True):
        verdict = json.loads(line)
        assert verdict["faults"] == []
        assert verdict["rms_spot_um"] == approx(one.rms_spot_um, rel=1e-3)
        assert verdict["working_distance"] == approx(one.working_distance, rel=1e-4)


def test_a_seed_gives_the_same_files_on_any_threads(command, tmp_path):
    for threads in (1, 3):
        done = command("design", *DOUBLET, "--threads", threads, "--out", tmp_path / str(threads))
        assert done.returncode == 0 and "design-01" in done.stdout
    one, other = ({p.name: p.read_bytes() for p in (tmp_path / n).iterdir()} for n in "13")
    assert one == other and {"design-01.zmx", "designs.json", "report.html"} <= set(one)


@pytest.mark.parametrize("sequence", [(2,), (1, 2, 1), (4, 1)])
def test_a_fixed_sequence_is_kept(sequence):
    spec = Spec(efl=60, f_number=5, half_field_deg=5, sequence=sequence)
    assert {one.sequence for one in design(spec, time=0.3).designs} == {
        "-".join(map(str, sequence))
    }


def test_the_fewest_elements_are_kept():
    spec = Spec(efl=20, f_number=8, half_field_deg=0, min_elements=11, max_elements=12)
    assert {one.elements for one in design(spec, time=0.5, count=3).designs} <= {11, 12}


def test_an_impossible_lens_names_the_limit_it_missed():
    # A singlet is no telephoto: it cannot be a fifth as long as its focal length.
    spec = Spec(
        efl=50, f_number=4, half_field_deg=3, max_elements=1, limits={"max_total_track": 10}
    )
    with pytest.raises(InfeasibleError, match=r"missed.* max_total_track = 10 by \d"):
        design(spec)


@pytest.mark.parametrize("option", [{"count": 0}, {"seed": -1}, {"threads": 0}, {"time": np.nan}])
def test_bad_options_are_named(option):
    with pytest.raises(InputError, match=next(iter(option))):
        design(Spec(efl=50, f_number=4, half_field_deg=3), **option)


def test_earlier_results_are_kept_unless_asked(command, tmp_path):
    (tmp_path / "design-20.zmx").write_text("mine")
    (tmp_path / "notes.txt").write_text("mine")
    arguments = ["design", *DOUBLET, "--time", 0.2, "--out", tmp_path]
    refused = command(*arguments)
    assert refused.returncode == 1 and "--overwrite" in refused.stderr
    assert (tmp_path / "design-20.zmx").read_text() == "mine"
    assert command(*arguments, "--overwrite").returncode == 0
    assert not (tmp_path / "design-20.zmx").exists() and (tmp_path / "notes.txt").exists()


def test_options_replace_the_files_keys(command, tmp_path):
    (tmp_path / "spec.toml").write_text(SPEC)
    command("design", tmp_path / "spec.toml", "--na", 0.1, "--time", 0.3, "--out", tmp_path)
    stored = json.loads((tmp_path / "designs.json").read_text())["spec"]
    assert stored["na"] == 0.1 and "f_number" not in stored and stored["efl"] == 40


def test_ctrl_c_keeps_what_was_found():
    def interrupt(state):
        if state.phase == "searching" and state.best_spot_um:
            signal.raise_signal(signal.SIGINT)
            time.sleep(5)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = design(Spec(efl=50, f_number=4, half_field_deg=9), time=600, progress=interrupt)
    finally:
        signal.signal(signal.SIGINT, previous)
    assert result.stop_reason == "interrupted" and result.designs
