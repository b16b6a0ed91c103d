import pytest
from pytest import approx
from sample_lenses import SINGLET_SEQ, SINGLET_ZMX, read

from lenswright.errors import GlassError


def glass_and_notes(folder, glass, listed="SCHOTT", **options):
    edits = ("N-BK7 0 0 1.5 40", glass, "SCHOTT", listed)
    lens = read(folder, "a.zmx", SINGLET_ZMX, *edits, **options)
    return lens.surfaces[0].glass, " ".join(lens.notes)


@pytest.mark.parametrize(
    "glass, catalogs, expected",
    [
        ("F2 0 0 1.5 40", "SCHOTT CDGM", "F2 (schott)"),
        ("F2 0 0 1.5 40", "CDGM SCHOTT", "F2 (cdgm)"),
        ("F2 0 0 1.62004 36.37", "CDGM SCHOTT", "F2 (schott)"),
        ("BK1", "SCHOTT", "BK1 (schott)"),
        ("n-bk7 0 0 1.7 30", "SCHOTT", "N-BK7 (schott)"),  # stale values beside a known name
        ("S-LAL21 0 0 0 0", "OHARA_210226_CATALOG", "S-LAL21 (ohara)"),
    ],
)
def test_the_files_catalogs_decide(tmp_path, glass, catalogs, expected):
    found, notes = glass_and_notes(tmp_path, glass, catalogs)
    assert (str(found), notes) == (expected, "")


@pytest.mark.parametrize(
    "glass, catalogs, expected",
    [("S-BSL7", "SCHOTT", "S-BSL7 (ohara)"), ("LAK14", "SUMITA", "K-LaK14 (sumita)")],
)
def test_a_glass_found_in_another_way_is_noted(tmp_path, glass, catalogs, expected):
    found, notes = glass_and_notes(tmp_path, glass, catalogs)
    assert str(found) == expected and expected in notes


@pytest.mark.parametrize("name", ["NEW1", "TAF1"])  # Hoya's TAF1 has other values
def test_unknown_glass_with_data_becomes_a_model(tmp_path, name):
    found, notes = glass_and_notes(tmp_path, f"{name} 0 0 1.601 50.3")
    assert found.is_model and (found.nd, found.vd) == (1.601, 50.3)
    assert f"{name} is unknown, and is read as a model glass" in notes


@pytest.mark.parametrize("glass", ["NEW1 0 0 1.5 40", "NEW1 0 0 0 0", "N-BK", "NBK7", "F2"])
def test_unknown_or_ambiguous_glass_without_data_is_an_error(tmp_path, glass):
    with pytest.raises(GlassError, match=f"'{glass.split()[0]}' is unknown.*--catalog"):
        glass_and_notes(tmp_path, glass, "OHARA")


@pytest.mark.parametrize("name", ["SCHOTT.AGF", "schott_2025.agf"])
def test_a_given_catalog_comes_before_the_bundled_one(tmp_path, name):
    (tmp_path / name).write_text("NM N-BK7 1\nCD 2.56\nNM NEW1 1\nCD 2.89\n")
    options = {"catalogs": [tmp_path / name]}
    assert glass_and_notes(tmp_path, "N-BK7", **options)[0].nd == approx(1.6)
    assert glass_and_notes(tmp_path, "NEW1", "HOYA", **options)[0].nd == approx(1.7)
    assert glass_and_notes(tmp_path, "N-SF6", **options)[0].nd == approx(1.80518, abs=1e-5)
    assert read(tmp_path, "a.seq", SINGLET_SEQ, **options).surfaces[0].glass.nd == approx(1.6)


def test_offsets_make_a_model_glass(tmp_path):
    found, notes = glass_and_notes(tmp_path, "N-BK7 4 0 1.5168 64.17 0 0 0 0 0.001 -2")
    assert (found.nd, found.vd) == approx((1.5178, 62.17), abs=5e-3) and "offsets" in notes
