import math

import pytest
from pytest import approx
from sample_lenses import SINGLET_EFL, SINGLET_SEQ, read, thick_lens_efl

from lenswright.errors import FileError, GlassError, LensError
from lenswright.lens.paraxial import first_order


@pytest.fixture
def seq(tmp_path):
    return lambda *edits, **options: read(tmp_path, "a.seq", SINGLET_SEQ, *edits, **options)


def test_a_singlet(seq):
    lens = seq()
    assert lens.efl == approx(SINGLET_EFL)
    assert (lens.name, lens.notes, lens.object_distance) == ("Singlet", (), math.inf)


def test_lower_case_comments_and_continued_lines(seq, tmp_path):
    text = SINGLET_SEQ.lower().replace("s -100 60", "s -100& ! it's; the back\n 60")
    assert read(tmp_path, "b.seq", text.replace("\n  ", "; ")).surfaces == seq().surfaces


def test_curvatures_are_declared_or_else_evident(seq):
    curvatures = ("S 50", "S .02", "S -100", "S -.01")
    assert seq("RDM", "RDM N", *curvatures) == seq() == seq("RDM;", "")
    guessed = seq("RDM;", "", *curvatures)
    assert guessed.efl == approx(SINGLET_EFL) and "read as curvatures" in guessed.notes[0]
    tiny = seq("RDM;", "", "S 50 5", "S .5 .05", "S -100", "S -.9", "EPD 10", "EPD .1")
    assert tiny.surfaces[0].radius == 0.5


def test_inches(seq):
    assert seq("DIM M", "DIM I").efl == approx(25.4 * SINGLET_EFL)


@pytest.mark.parametrize(
    "word, nd, vd",
    [
        ("517.642", 1.517, 64.2),
        ("516800.6417", 1.5168, 64.17),
        ("517642", 1.517, 64.2),
        ("1.6:35", 1.6, 35),
        ("SBSL7_OHARA", 1.51633, 64.14),
        ("F2_CDGM", 1.61293, 37.0),
        ("N-BK7", 1.5168, 64.17),
        ("SILICA_SPECIAL", 1.45846, 67.82),
        ("F_SILICA", 1.45846, 67.82),
    ],
)
def test_ways_to_write_a_glass(seq, word, nd, vd):
    glass = seq("NBK7_SCHOTT", word).surfaces[0].glass
    assert glass.nd == approx(nd, abs=1e-5) and glass.vd == approx(vd, abs=0.02)


def test_a_glass_is_not_taken_from_another_maker(seq):
    with pytest.raises(GlassError, match="'NBK7' is unknown in OHARA"):
        seq("SCHOTT", "OHARA")


@pytest.mark.parametrize("data", ["1.59 1.6 1.62", "LAU 2.56 0 0"])
def test_private_glass(seq, data):
    private = f"PRV\nPWL 700 587.5618 450\n'mine' {data}\n'unused' HAR 1 2 3\nEND\nSO"
    assert seq("SO", private, "NBK7_SCHOTT", "'mine'").efl == approx(thick_lens_efl(1.6))


def test_aspheres(seq):
    even = seq("STO", "STO; ASP; K -1; CUF 0; A 1e-5; B 2e-7").surfaces[0]
    assert (even.conic, even.asphere) == (-1, (0, 0, 0, 1e-5, 0, 2e-7))
    odd = seq("STO", "STO; SPS ODD; SCO K -1; SCO AR3 1e-4; SCO C5 2e-5").surfaces[0]
    assert (odd.conic, odd.asphere) == (-1, (0, 0, 1e-4, 2e-5))


def test_vignetting_moves_the_upper_and_lower_rays(seq):
    field = seq("SO", "VUY 0 .2; VLY 0 .4\nSO").fields[1]
    rims = [field.decenter_y + side * (1 - field.compress_y) for side in (1, -1)]
    assert rims == approx([0.8, -0.6])


def test_without_ref_the_middle_wavelength_leads(seq):
    assert seq("WL 587.5618 486.1327\nREF 1", "WL 650 550 450").wavelengths[0].nm == 550


def test_solves(seq):
    lens = seq("S -100 60", "S 0 0; CUY UMY -0.05; PIM", "SI 0 0", "SI 0 -0.2")
    assert lens.efl == approx(100)
    assert lens.surfaces[1].thickness == approx(first_order(lens).back_focal_distance - 0.2)
    assert first_order(seq("GO", "RED 0.25")).magnification == approx(-0.25)
    assert seq("GO", "PIK RDY S2 RDY S1 -4").surfaces[1].radius == approx(-200)
    assert seq("GO", "THI S2 OAL S1..3 70").surfaces[1].thickness == 65


def test_zoom_positions(seq):
    zoom = "ZOO 2\nZOO THI S1 5 9\nZOO GLA S1 NBK7 F2_SCHOTT\nZOO YAN F2 5 3\nTIT Z2 'tele'\nGO"
    assert seq("GO", zoom).surfaces == seq().surfaces
    lens = seq("GO", zoom, configuration=2)
    assert lens.efl == approx(thick_lens_efl(1.62004, thickness=9))
    assert (lens.fields[1].value, lens.name) == (3, "Singlet")


@pytest.mark.parametrize(
    "rest, kind",
    [
        ("REFL", "a mirror"),
        ("; RMD REFL", "a mirror"),
        ("; XDE 0; ADE 45", "a coordinate break"),
        ("; DIF DOE", "diffractive"),
        ("; SPS ZRN", "of a special shape"),
    ],
)
def test_what_cannot_be_traced_is_refused_by_number_and_kind(seq, rest, kind):
    with pytest.raises(LensError, match=f"surface 2 is {kind}"):
        seq("-100 60", f"-100 60 {rest}")


def test_unknown_commands_are_noted_and_macros_refused(seq):
    assert seq("GO", "XYZ 3\nAUT\nTHI S1 > 2").notes[-1] == "Commands left out: XYZ."
    with pytest.raises(FileError, match="Line 14: IN is a macro"):
        seq("GO", "IN other.seq")
    with pytest.raises(FileError, match="Line 3: EPD lacks a value"):
        seq("EPD 10", "EPD")
