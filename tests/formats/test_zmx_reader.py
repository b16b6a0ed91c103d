import math
from dataclasses import replace

import pytest
from pytest import approx
from sample_lenses import SINGLET_EFL, SINGLET_ZMX, read, thick_lens_efl

from lenswright.errors import FileError, LensError
from lenswright.formats.lens_files import read_lens
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Aperture, Field, Surface


@pytest.fixture
def zmx(tmp_path):
    return lambda *edits, **options: read(tmp_path, "a.zmx", SINGLET_ZMX, *edits, **options)


def test_a_singlet(zmx):
    lens = zmx()
    assert lens.efl == approx(SINGLET_EFL)
    assert [wavelength.nm for wavelength in lens.wavelengths] == [587.5618, 486.1327]
    assert lens.fields == (Field(0), Field(5))
    assert (lens.name, lens.notes, lens.ray_aiming) == ("Singlet", (), False)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-8-sig", "cp1252"])
def test_encodings_line_ends_letter_case_and_decimal_commas(zmx, tmp_path, encoding):
    text = SINGLET_ZMX.lower().replace(".", ",").replace("\n", "\r\n") + "note 0 Ø 25 µm\r\n"
    (tmp_path / "b.ZMX").write_bytes(text.encode(encoding))
    assert read_lens(tmp_path / "b.ZMX").surfaces == zmx().surfaces


def test_an_old_versions_lines(zmx):
    waves = "WAVM 1 0.4861327 1\nWAVM 2 0.5875618 1\nWAVM 3 0.55 1"
    old = zmx("0 0 2 2 0 0 0", "0", "XFLN", "XFLD", "YFLN", "YFLD", waves, "WAVL .4861327 .5875618")
    assert old == zmx() == zmx("0 0 2 2 0 0 0", "0 0", "YFLN 0 5", "YFLN 0 5 0 0 0")


def test_inches_scale_lengths_and_terms_but_not_angles(zmx):
    lens = zmx("UNIT MM", "UNIT IN", "CURV 0.02", "CURV 0.02\nTYPE EVENASPH\nPARM 2 1e-5")
    assert (lens.efl, lens.aperture.value) == approx((25.4 * SINGLET_EFL, 254))
    assert (lens.surfaces[0].asphere[3], lens.fields[1].value) == approx((1e-5 / 25.4**3, 5))


@pytest.mark.parametrize(
    "lines, expected",
    [
        ("TYPE EVENASPH\nPARM 1 0.01\nPARM 2 0.5", (0, 0.01, 0, 0.5)),
        ("TYPE ODDASPHE\nPARM 2 0.01\nPARM 3 0.5", (0, 0.01, 0.5)),
        ("TYPE XASPHERE\nXDAT 1 2\nXDAT 2 10\nXDAT 3 1\nXDAT 4 5\nXDAT 5 9", (0, 0.01, 0, 5e-4)),
        ("TYPE XASPHERE\nPARM 1 0.01\nPARM 2 0.5", (0, 0.01, 0, 0.5)),
        ("TYPE XOSPHERE\nXDAT 1 3\nXDAT 2 10\nXDAT 4 1\nXDAT 5 5", (0, 0.01, 5e-3)),
    ],
)
def test_aspheres_whose_r2_term_carries_the_power(zmx, lines, expected):
    lens = zmx("CURV 0.02", lines)
    assert lens.surfaces[0].asphere == approx(expected) and lens.efl == approx(SINGLET_EFL)


@pytest.mark.parametrize(
    "line, expected",
    [
        ("FNUM 4 0", Aperture("f_number", 4)),
        ("FNUM 4 1", Aperture("working_f_number", 4)),
        ("OBNA 0.02 0", Aperture("object_na", 0.02)),
        ("OBNA 2 1", Aperture("object_na", math.sin(math.radians(2)))),
        ("FLOA", Aperture("stop_radius", 6)),
        ("ENPD 10\nRAIM 0 1", Aperture("stop_radius", 5)),
        ("", Aperture("stop_radius", 6)),
    ],
)
def test_apertures(zmx, line, expected):
    assert zmx("ENPD 10", line, "INFINITY", "200").aperture == expected


def test_vignetting_and_fields_off_the_y_axis(zmx):
    assert zmx("PWAV", "VCYN 0 .3\nVDYN 0 -.1\nPWAV").fields[1] == Field(5, 1, 0, 0.3, 0, -0.1)
    assert zmx("FTYP 0", "FTYP 2", "XFLN 0 0", "XFLN 0 12").fields[1].value == 13


def test_model_glass_without_dispersion_and_an_image_inside_it(zmx):
    lens = zmx("DISZ 60", "DISZ 60\nGLAS ___BLANK 1 0 1.33 0")
    assert lens.indices(400)[-1] == 1.33


def test_a_glass_pickup_follows_its_source(zmx):
    lens = zmx("DISZ 60", "DISZ 60\nGLAS ___BLANK 2 1 1.5 40")
    assert lens.surfaces[1].glass == lens.surfaces[0].glass


def test_a_telecentric_object_space_gets_its_stop(zmx):
    lens = zmx("ENPD 10", "OBNA 0.02 0", "INFINITY", "200", "FTYP 0 0", "FTYP 1 1")
    assert first_order(lens).chief.slopes[0] == approx(0, abs=1e-12)


@pytest.mark.parametrize("first", [0, 1])
def test_a_bare_list_of_lens_surfaces(tmp_path, first):
    text = f"SURF {first}\nCURV .02\nDISZ 5\nDIAM 6\nGLAS x 1 2 1.6 0\nSURF 2\nCURV -.01\nDIAM 6\n"
    lens = read(tmp_path, "a.zmx", text)
    assert lens.efl == approx(thick_lens_efl(1.6))
    assert lens.surfaces[1].thickness == approx(first_order(lens).back_focal_distance)


ZOOM = """SURF 3
MNUM 2 1
THIC 1 1 5 0 0
THIC 1 2 9 0 0
APER 0 1 10 0 0
APER 0 2 7 0 0
YFIE 2 1 5 0 0
YFIE 2 2 3 0 0
GLSS 1 1 N-BK7 0 0
GLSS 1 2 F2 0 0
"""


def test_configurations_with_their_solves_run_again(zmx):
    edits = ("SURF 3\n", ZOOM, "CURV -0.01", "CURV -0.01 4 1 -0.5\nMAZH 0 0")
    assert zmx(*edits).surfaces == zmx().surfaces
    lens = zmx(*edits, "CURV 0.02", "CURV 0.04", configuration=2)
    assert lens.efl == approx(thick_lens_efl(1.62004, 0.04, -0.02, 9))
    assert lens.surfaces[1].thickness == approx(first_order(lens).back_focal_distance)
    assert (lens.aperture.value, lens.fields[1].value) == (7, 3)
    assert lens.notes == ("This is configuration 2 of 2.",)
    assert zmx("SURF 3\n", ZOOM, "MNUM 2 1", "MNUM 2 2").surfaces[0].thickness == 9


def test_a_configuration_that_cannot_be_built_is_refused(zmx):
    with pytest.raises(FileError, match="no configuration 3: the file has 2"):
        zmx("SURF 3\n", ZOOM, configuration=3)
    with pytest.raises(FileError, match="operand CBDX"):
        zmx("SURF 3\n", ZOOM + "CBDX 1 2 4 0 0", configuration=2)
    with pytest.raises(FileError, match=r"Surface 2.*solve"):
        zmx("SURF 3\n", ZOOM, "CURV -0.01", "CURV -0.01 7", configuration=2)


@pytest.mark.parametrize(
    "line, kind",
    [
        ("GLAS MIRROR 0 0 1.5 40", "a mirror"),
        ("GLAS ___BLANK 1 0 -1", "a mirror"),
        ("TYPE COORDBRK", "a coordinate break"),
        ("TYPE DGRATING", "a grating"),
        ("TYPE GRINSUR1", r"of another type \(GRINSUR1"),
        ("SCBD 1 0 0 0 0 90 0 0", "tilted"),
    ],
)
def test_what_cannot_be_traced_is_refused_by_number_and_kind(zmx, line, kind):
    with pytest.raises(LensError, match=f"surface 2 is {kind}"):
        zmx("DISZ 60", f"DISZ 60\n{line}", "N-BK7", "UNKNOWN")


def test_what_is_left_out_is_noted(zmx):
    notes = zmx("DIAM 6 1", "OBSC 0 2 0", "PWAV", "ENVD 80 1\nGFAC 1 1\nPWAV").notes
    assert all(word in " ".join(notes) for word in ("obscuration", "80 °C", "apodization"))


def test_a_damaged_number_is_named(zmx):
    with pytest.raises(FileError, match=r"a.zmx: Surface 2: On the CURV line, '\?0.01'"):
        zmx("-0.01", "?0.01")


def test_a_dummy_surface_behind_the_lens_leaves_the_back_focus_alone(zmx):
    lens = zmx()
    padded = replace(lens, surfaces=(*lens.surfaces, Surface(thickness=1.0)))
    assert first_order(padded).back_focal_distance == approx(first_order(lens).back_focal_distance)
