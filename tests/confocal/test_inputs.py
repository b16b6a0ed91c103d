"""Tables and stacks, and the commands that read them."""

import csv
import json

import cv2
import numpy as np
import pytest
import tifffile
from pytest import approx
from typer.testing import CliRunner

from lenswright.cli.confocal import app
from lenswright.confocal import LensArray, measure, read_scans
from lenswright.errors import FileError, MeasurementError
from lenswright.formats import columns

Z = np.arange(-30.0, 30, 4)
VALUES = np.random.default_rng(0).uniform(0, 2, (len(Z), 2)).round(4)


def body(separator=",", scale=1.0):
    rows = np.column_stack([Z * scale, VALUES])
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def numbered():
    return "".join(f"{k},{line}\n" for k, line in enumerate(body().splitlines()))


TABLES = {
    "plain": "z_um,a,b\n" + body(),
    "german": "Scan 4;;\n\nZ [µm];a;b\n" + body(";").replace(".", ",") + ";;\nMittel;1;1\n",
    "quoted": "z,a,b\n" + "".join(f'"{r}"\n' for r in body('","').replace(".", ",").split()),
    "millimetres": "z (mm)\ta\tb\t\n" + body("\t", 1e-3).replace("\n", "\t\r\n"),
    "units row": "Position,a,b\nnm,V,V\n" + body(",", 1e3),
    "savetxt": "# z a b\n" + body("  "),
    "z last": "a,b,z\n" + "".join(f"{a},{b},{z}\n" for z, (a, b) in zip(Z, VALUES, strict=True)),
    "row numbers": ",z_um,a,b\n" + numbered(),
}


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("form", TABLES)
def test_every_form_of_table_reads_alike(tmp_path, monkeypatch, form, streamed):
    if streamed:
        monkeypatch.setattr(columns, "_DECODED_MB", 0)
        monkeypatch.setattr(columns, "_IN_MEMORY_BYTES", 10)
    (tmp_path / "t.csv").write_bytes(TABLES[form].encode("utf-8-sig" if streamed else "utf-16"))
    scans = read_scans(tmp_path / "t.csv")
    assert scans.names == ["a", "b"] and scans.z_um == approx(Z)
    np.testing.assert_allclose(scans.curves(0, 2), VALUES.T, rtol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("z,a,b\n" + body().replace(".", ","), "3 titles over 6 columns"),
        ("z,a,b\n" + body() + "40,1,oops\n", "line 17: 'oops' in column 3"),
        ("z,a,b\n" + body() + "40,1", "line 17: the row has 2 cells"),
        ("z,a,b\n" + body() + ",1,1\n" + body(), "line 17: column 1 needs a number"),
        ("z,a,b\n(34),0.5,1\n" + body(), r"line 2: '\(34\)' in column 1"),
        ("z,a,b\n#N/A,0.5,1\n" + body(), "line 2: column 1 needs a number"),
        ("z,a,b\n", "no rows of numbers"),
    ],
)
def test_a_doubtful_table_is_refused(tmp_path, text, cause):
    (tmp_path / "t.csv").write_text(text)
    with pytest.raises(FileError, match=cause):
        read_scans(tmp_path / "t.csv")


@pytest.fixture(scope="module")
def array(setup, z):
    lenses = LensArray.moulded(setup, 7, seed=0)
    lenses.throughput[0, 0] = lenses.throughput[3, 4] = 0
    return lenses, np.array(list(lenses.frames(setup, z, seed=0)))


def write_folder(path, frames):
    path.mkdir()
    for number, frame in enumerate(frames, 1):
        cv2.imwrite(path / f"run2_{number}.png", frame)


def red(frames):
    return np.stack([frames, frames // 50, frames // 50], axis=-1)


STACKS = {
    "plain.tif": tifffile.imwrite,
    "lzw.tif": lambda path, frames: cv2.imwritemulti(str(path), list(frames)),
    "colour.tiff": lambda path, frames: tifffile.imwrite(path, red(frames), compression="zlib"),
    "imagej.tif": lambda path, frames: tifffile.imwrite(path, frames, imagej=True, truncate=True),
    "folder": write_folder,
}


@pytest.mark.parametrize("form", STACKS)
def test_every_form_of_stack_gives_every_lens(tmp_path, setup, array, form):
    lenses, frames = array
    STACKS[form](tmp_path / form, frames[::-1].copy())
    results = measure(read_scans(tmp_path / form, z_step_um=-4, z_start_um=196), setup)
    alive = lenses.throughput.ravel() > 0
    assert results.names[:2] == ["r1c1", "r1c2"]
    np.testing.assert_array_equal(results.flagged("dead"), ~alive)
    assert results.w040[alive] == approx(lenses.w040.ravel()[alive], abs=0.004)
    assert results.focus_um[alive] == approx(lenses.focus_um.ravel()[alive], abs=0.3)


def test_a_rolled_hexagonal_array_with_a_hot_pixel_and_saturation(tmp_path, setup, z, scan):
    row, column = np.mgrid[:6, :8].reshape(2, -1)
    centres = 13.3 * (column + row % 2 / 2 + 0.866j * row) * np.exp(0.1j) + 18 + 12j
    w040 = np.linspace(-0.6, 0.6, 48)
    y, x = np.mgrid[:95, :135]
    spots = np.exp(-((np.abs(x + 1j * y - centres[:, None, None]) / 3) ** 2))
    spots[20] *= 1.6
    frames = np.tensordot(3500 * scan(setup, z, w040).T, spots, 1).clip(0, 4095)
    frames[:, 12, 18] = 4095
    tifffile.imwrite(tmp_path / "hex.tif", frames.round().astype(np.uint16))
    results = measure(read_scans(tmp_path / "hex.tif", z_step_um=4), setup)
    np.testing.assert_array_equal(results.places[:, :2], np.column_stack([row, column]) + 1)
    assert results.w040 == approx(w040, abs=0.006)
    assert np.flatnonzero(results.flag_bits).tolist() == [20] and results.flags(20) == (
        "saturated",
    )


def test_a_broken_stack_is_refused(tmp_path, array):
    frames = array[1]
    tifffile.imwrite(tmp_path / "cut.tif", frames)
    content = (tmp_path / "cut.tif").read_bytes()
    for size in (5, len(content) // 2, len(content) - 5000):
        (tmp_path / "cut.tif").write_bytes(content[:size])
        with pytest.raises(FileError, match="truncated"):
            read_scans(tmp_path / "cut.tif", 4)
    write_folder(tmp_path / "gap", frames)
    (tmp_path / "gap/run2_50.png").unlink()
    with pytest.raises(FileError, match=r"between run2_49\.png and run2_51\.png"):
        read_scans(tmp_path / "gap", 4)
    tifffile.imwrite(tmp_path / "dark.tif", 0 * frames)
    with pytest.raises(MeasurementError, match="no regular array"):
        read_scans(tmp_path / "dark.tif", 4)


def test_the_commands_from_simulation_to_report(tmp_path, monkeypatch):
    def run(line):
        done = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert done.exit_code == 0
        return done.stdout

    monkeypatch.chdir(tmp_path)
    run("simulate . --array 5")
    run("calibrate scans.csv --setup setup.toml --known truth.csv --out fitted.toml")
    table = tmp_path / "scans.csv"
    table.write_text(table.read_text().replace("lens-1,", "=<b>$^$,"))
    printed = run("measure scans.csv --setup fitted.toml --json --csv out.csv --report table.html")
    rows = [json.loads(line) for line in printed.splitlines()]
    assert [row["w040"] for row in rows] == approx(np.arange(-7, 8) / 10, abs=0.004)
    saved = next(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert (saved["lens"], float(saved["w040"])) == ("'=<b>$^$", rows[0]["w040"])
    assert "<b>$" not in (tmp_path / "table.html").read_text()
    summary = run(
        "measure stack.tif --setup setup.toml --z-step-um 4 --tolerance 1 --report a.html"
    )
    assert "25 pass" in summary and "Yield: 100.0%" in (tmp_path / "a.html").read_text()
    assert "keep steps under 20.5 µm" in run("plan --setup setup.toml")
    with pytest.raises(FileError, match="exists already"):
        run("simulate .")
