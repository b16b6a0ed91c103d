import csv
import json
import random
import re
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from pytest import approx
from sample_lenses import SINGLET_CSV, SINGLET_SEQ, SINGLET_ZMX, doublet, random_lens, read

from lenswright.errors import FileError, LenswrightError
from lenswright.formats.lens_files import read_lens, write_lens
from lenswright.formats.lens_json import lens_to_dict
from lenswright.formats.seq_writer import seq_text
from lenswright.formats.zmx_writer import zmx_text
from lenswright.glass.catalog import bundled
from lenswright.glass.glass import tabulated_glass
from lenswright.lens.paraxial import first_order
from lenswright.trace.rays import trace_rays

PUPIL = (np.array([0, 0, 0.6]), np.array([1, -1, 0.5]))


def landing_points(lens):
    rays = trace_rays(lens, *PUPIL, wavelengths_nm=sorted(w.nm for w in lens.wavelengths))
    return np.array([rays.x, rays.y])


@pytest.mark.parametrize("kind", ["zmx", "seq", "json"])
def test_writing_and_reading_changes_no_ray(tmp_path, kind):
    for seed in range(40):
        lens, path = random_lens(seed), tmp_path / f"{seed}.{kind}"
        write_lens(lens, path)
        again = read_lens(path)
        assert landing_points(again) == approx(landing_points(lens), abs=1e-9), seed
        assert [s.semi_diameter for s in again.surfaces] == [s.semi_diameter for s in lens.surfaces]
        assert (again.wavelengths[0], again.name) == (lens.wavelengths[0], lens.name)
        assert again == lens or kind != "json"


@pytest.mark.parametrize("kind", ["zmx", "seq"])
def test_optiland_traces_our_files_as_we_do(tmp_path, kind):
    from optiland.fileio import load_codev_file, load_zemax_file

    lens = replace(doublet().with_glass(1, bundled().get("schott:F2")), ray_aiming=False)
    write_lens(lens, tmp_path / f"a.{kind}")
    theirs = (load_zemax_file if kind == "zmx" else load_codev_file)(str(tmp_path / f"a.{kind}"))
    rays = theirs.trace_generic(np.zeros(3), np.ones(3), *PUPIL, 0.4861327)
    assert np.array([rays.x, rays.y]) == approx(landing_points(lens)[:, 1, 0], abs=1e-9)


def test_the_zmx_lines_that_other_programs_need():
    text = zmx_text(doublet().with_fields([2, 0]).with_aperture("f_number", 5))
    assert "\t" not in text
    for line in ("UNIT MM", "ENPD ", "GCAT SCHOTT OHARA\n", "RAIM 0 2", "YFLN 0 2\n", "PWAV 1"):
        assert f"\n{line}" in text
    assert "GLAS N-BK7 0 0 1.5168 64.167" in text
    assert text.count("  CURV ") == text.count(' 0 0 0 1 ""') == text.count("SURF ") == 5


def test_round_radii_stay_round():
    assert "\nS 61.47 6 NBK7_SCHOTT\n" in seq_text(doublet())


def test_a_name_that_two_makers_share_keeps_its_glass(tmp_path):
    catalog = bundled()
    lens = doublet().with_glass(2, catalog.get("cdgm:F2"))
    assert "GCAT CDGM SCHOTT\n" in zmx_text(lens)
    clash = lens.with_glass(1, catalog.get("schott:F2"))
    assert "name of another maker's glass" in write_lens(clash, tmp_path / "a.zmx")[0]
    assert read_lens(tmp_path / "a.zmx").glasses == clash.glasses


def test_a_private_glass_that_zmx_cannot_hold_is_reported(tmp_path):
    lens = doublet().with_glass(1, tabulated_glass("mine", [(450, 1.53), (550, 1.52), (700, 1.51)]))
    assert "mine becomes a model glass" in write_lens(lens, tmp_path / "a.zmx")[0]


@pytest.mark.parametrize("kind", ["zmx", "seq"])
def test_a_name_stays_text(tmp_path, kind):
    lens = replace(doublet(), name="x'\nSURF 9\u2028; S 1 1 ! &")
    write_lens(lens, tmp_path / f"a.{kind}")
    assert read_lens(tmp_path / f"a.{kind}").surfaces == lens.surfaces


def test_a_design_out_of_designs_json(tmp_path):
    lenses = [doublet(), doublet().scaled(2)]
    designs = [{"lens": lens_to_dict(lens), "spot": 1} for lens in lenses]
    text = json.dumps({"format": "lenswright-designs", "version": 1, "designs": designs})
    assert read(tmp_path, "d.json", text).surfaces == lenses[0].surfaces
    assert read(tmp_path, "d.json", text, configuration=2).surfaces == lenses[1].surfaces
    with pytest.raises(FileError, match="Upgrade"):
        read(tmp_path, "d.json", text, '"version": 1', '"version": 2')


def test_version_1_of_our_format_opens(tmp_path):
    text = """{"format": "lenswright-lens", "version": 1,
        "aperture": {"kind": "f_number", "value": 8},
        "surfaces": [{"curvature": 0.02, "thickness": 1, "glass": 0}, {"thickness": 99}],
        "glasses": [{"name": "x", "maker": "", "nd": 1.5, "vd": 0, "formula": 1,
                     "coefficients": [2.25]}]}"""
    assert read(tmp_path, "a.json", text).efl == approx(100)


def test_wrong_names_and_existing_files(tmp_path):
    with pytest.raises(FileError, match="must end in"):
        read_lens(tmp_path / "a.zar")
    with pytest.raises(FileError, match="Cannot read"):
        read_lens(tmp_path / "a.zmx")
    write_lens(doublet(), tmp_path / "a.zmx")
    with pytest.raises(FileError, match="exists already"):
        write_lens(doublet(), tmp_path / "a.zmx")


def mutated(text, pick):
    odd = ["", "0", "-1", "1e308", "1e-320", "nan", "inf", "999999999", "x", "'", "&", ";", "\n"]
    odd += ["null", "[]", "{}", '"a"', "true", "1.5", "²", "9" * 5000, "\0", "S0", "S99", "2"]
    parts = re.split(r"([\s,:]+)", text)
    for _ in range(pick.randint(1, 3)):
        parts[pick.randrange(0, len(parts), 2)] = pick.choice(
            [pick.choice(odd), pick.choice(parts)]
        )
    lines = "".join(parts).splitlines(keepends=True)
    if pick.random() < 0.3:
        lines[pick.randrange(len(lines))] = pick.choice(["", pick.choice(lines)])
    return "".join(lines[: pick.randrange(len(lines))] if pick.random() < 0.1 else lines)


ZMX_EXTRAS = "MNUM 2 1\nTHIC 1 2 9 0 0\nPRAM 1 2 1e-5 0 2\nYFIE 2 2 3 0 0\nWAVE 1 2 0.5 0 0\n"
SEQ_EXTRAS = "PIM\nPIK RDY S2 RDY S1 -4\nTHI S1 OAL S1..2 5\nZOO 2\nZOO YAN F2 5 3\nSCO S1 C4 1e-6"
Q_TYPE = "TYPE QED_TYPE\nXDAT 1 0\nXDAT 2 1\nXDAT 3 6\nXDAT 4 0.01\nMAZH 0 0\nCURV -0.01 4 1 -0.5"
SAMPLES = {
    "plain.zmx": zmx_text(random_lens(3)),
    "zoom.zmx": SINGLET_ZMX.replace("CURV -0.01", Q_TYPE) + ZMX_EXTRAS,
    "plain.seq": seq_text(random_lens(3)),
    "zoom.seq": SINGLET_SEQ.replace("GO", SEQ_EXTRAS),
    "a.json": json.dumps(lens_to_dict(random_lens(5)), indent=1),
    "a.csv": "f_number = 4\nwavelengths = d, 650\nstop = 2\n" + SINGLET_CSV,
    "a.txt": "1 50 5 1.5168 64.17\nSTO inf 1 N-SF6\n3 -100 60.5\n",
    "a.agf": "NM N-BK7 2 0 1.5 60 0 1\nED 7 8 2.5\nCD 1 0.006 0.2 0.02\nLD .3 2\nIT .4 .9 10\n",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_mutated_files_give_a_lens_or_one_of_our_errors(tmp_path, name, rounds=400):
    path, pick, lenses = tmp_path / name, random.Random(name), 0
    (tmp_path / "lens.zmx").write_text(SINGLET_ZMX)
    for _ in range(rounds):
        path.write_text(mutated(SAMPLES[name], pick), encoding="utf-8")
        with suppress(LenswrightError):
            if name == "a.agf":
                lens = read_lens(tmp_path / "lens.zmx", catalogs=[path])
            else:
                lens = read_lens(path, configuration=2 if "zoom" in name else None)
            lenses += 1
            hash(lens), first_order(lens)
            for kind in ("json", "zmx", "seq"):
                write_lens(lens, tmp_path / f"out.{kind}", overwrite=True)
    assert 0 < lenses < rounds


def test_real_files_have_the_focal_length_that_two_peers_agree_on(shared):
    with (shared / "lenses" / "index.csv").open(encoding="utf-8") as file:
        rows = [row for row in csv.DictReader(file) if row["peers_agreeing"] == "2"]
    rows = [row for row in rows if "mirror" not in row["features"] and row["efl_mm"]]
    found = {}
    for row in rows:
        with suppress(LenswrightError):
            found[row["file"]] = read_lens(shared / "lenses" / row["file"]).efl / float(
                row["efl_mm"]
            )
    assert len(found) > 0.99 * len(rows)
    assert {name: ratio for name, ratio in found.items() if abs(ratio - 1) > 1e-3} == {}
