import pytest
from pytest import approx
from sample_lenses import SINGLET_CSV, SINGLET_EFL, read

from lenswright.errors import FileError, GlassError
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Aperture

TYPED = {
    "csv": SINGLET_CSV,
    "semicolons": "Example 1;;\nR;d;nd;Vd\n50;5;1,5168;64,17\n;;;\n−100;60,5;;\n",
    "an unnamed image row": "```\n1 50 5 N-BK7\n2 -100 60.5\n3 inf\n```\n",
    "no header": "50 5 N-BK7\n-100 60.5\n",
    "numbered": "Table 2\n1  50.0  5.0  1.5168  64.17\n2  -100.0  60.5\n",
    "patent": "Surface No.  Radius (mm)  Thickness (mm)  Refractive index  Abbe number\n"
    "1  50  5  1.5168  64.17\n2  -100  60.5\n",
    "object and image": "Surf\tRadius\tThickness\tMaterial\nOBJ\tInfinity\tInfinity\n"
    "STO\t50\t5\tnbk7\n2\t-100\t60.5\tair\nIMA\t∞\t-\n",
    "gaps between blanks": "r d glass nd vd sd\n50 5 N-BK7 1.5\n-100 60.5 1.5\n",
    "nd and Vd in one cell": "radius,thickness,glass\n50,5,1.5168/64.17\n-100,60.5\n",
    "curvatures in cm": "curvature,thickness [cm],nd,vd\n0.2,0.5,1.5168,64.17\n-0.1,6.05,1,\n",
    "markdown": "| r | d | glass |\n|---|---|---|\n| 50 | 5 | schott:N-BK7 |\n| -100 | 60.5 | |\n",
    "labelled values": "r1 = 50  d1 = 5  n1 = 1.5168  v1 = 64.17\nr2 = -100  d2 = 60.5\n",
}


@pytest.mark.parametrize("kind", TYPED)
def test_tables_as_people_type_them(tmp_path, kind):
    lens = read(tmp_path, "a.txt", TYPED[kind])
    assert lens.efl == approx(SINGLET_EFL)
    assert [surface.thickness for surface in lens.surfaces] == approx([5, 60.5])


@pytest.mark.parametrize("row", ["3 (stop) inf 2", "STO ∞ 2", "3 Stop 2", "Stop 0 2"])
def test_the_stop_and_a_missing_image_distance(tmp_path, row):
    lens = read(tmp_path, "a.txt", f"1 50 5 N-BK7\n2 -100 1\n{row}\n4 inf 0\n5 inf\n")
    assert (lens.stop, lens.efl) == (3, approx(SINGLET_EFL))
    assert lens.surfaces[-1].thickness == approx(first_order(lens).image_distance)


def test_settings(tmp_path):
    settings = "f_number = 4\nhalf_field_deg: 10\nwavelengths = e, 650, 450\nobject_distance,500\n"
    lens = read(tmp_path, "a.csv", f"{settings}{SINGLET_CSV}stop = 2\n", " (stop)", "")
    assert (lens.aperture, lens.object_distance, lens.stop) == (Aperture("f_number", 4), 500, 2)
    assert [field.value for field in lens.fields] == [0, 7, 10]
    assert [wavelength.nm for wavelength in lens.wavelengths] == [546.074, 650, 450]


@pytest.mark.parametrize(
    "typed",
    [
        "F-number: 4\nHalf field (deg): 10\nWavelength (nm): 650\nObject distance (mm) 500\n",
        "FNO = f/4\nhalf field = 10°\nwavelength = 650 nm\nobject-distance = 500 mm\n",
    ],
)
def test_settings_as_people_spell_them(tmp_path, typed):
    lens = read(tmp_path, "a.txt", typed + TYPED["patent"])
    assert (lens.aperture, lens.object_distance) == (Aperture("f_number", 4), 500)
    assert (lens.fields[-1].value, [one.nm for one in lens.wavelengths]) == (10, [650])


@pytest.mark.parametrize("title", ["All dimensions in inches", "# Lengths are in inches."])
def test_a_title_can_give_the_unit(tmp_path, title):
    lens = read(tmp_path, "a.txt", f"{title}\n{TYPED['no header']}")
    assert lens.efl == approx(25.4 * SINGLET_EFL)


def test_values_in_a_title_are_noted(tmp_path):
    lens = read(tmp_path, "a.txt", "f = 100, 2w = 40\n" + TYPED["patent"])
    assert "Line 1 is read as a title" in lens.notes[0]


def test_a_six_digit_glass_code(tmp_path):
    glass = read(tmp_path, "a.csv", SINGLET_CSV, "N-BK7", "517642").surfaces[0].glass
    assert (glass.nd, glass.vd) == (1.517, 64.2)


def test_an_assumed_aperture_is_noted(tmp_path):
    assert "f/8 is assumed" in read(tmp_path, "a.txt", TYPED["no header"]).notes[0]
    assert read(tmp_path, "a.csv", SINGLET_CSV).aperture == Aperture("stop_radius", 6.5)


def test_asphere_columns(tmp_path):
    lens = read(tmp_path, "a.csv", "no,r,d,glass,k,A4\n1*,50,5,N-BK7,-1,1e-5\n2,-100,60\n")
    assert (lens.surfaces[0].conic, lens.surfaces[0].asphere) == (-1, (0, 0, 0, 1e-5))


@pytest.mark.parametrize(
    "text, error, message",
    [
        ("r,d,glass\n5O,5,N-BK7\n-100,60\n", FileError, "Line 2: the radius '5O'"),
        ("5O 5 N-BK7\n-100 2\n30 3 F2\n-40 60\n", FileError, "Line 1: the radius '5O'"),
        ("r,d,glass\n50,,N-BK7\n-100,60\n", FileError, "Line 2 has no thickness"),
        ("r,d,nd,vd\n50,5,64.2,1.5\n-100,60\n", GlassError, "Line 2: No glass has nd = 64.2"),
        ("r,d,glass\n50*,5,N-BK7\n-100,60\n", FileError, "marks an asphere"),
        ("50 5 1.5 64 12\n-100 60\n", FileError, "Put a header"),
        ("r,d,glass\n50,5,N-BK7\n-100,60,N-BK77\n", GlassError, "N-BK77"),
        ("r,d,glass\n50,5,N-BK7\n(100),60\n", FileError, "Line 3: the radius"),
        ("no,r,d,nd\n1,50,5,1.5\n2,-100,60\nThe end\n", FileError, "Line 4 is not a surface"),
        ("objet distance = 500\n" + SINGLET_CSV, FileError, "Write object_distance"),
        ("object distance = 2 m\n" + SINGLET_CSV, FileError, "in the table's unit"),
        ("wavelength (µm) = 1.5\n" + SINGLET_CSV, FileError, "in nm"),
        ("f_number = 4\nepd = 9\n" + SINGLET_CSV, FileError, "1 and 2 give the aperture in two"),
        ("r (in),d (mm),glass\n2,5,N-BK7\n-4,60\n", FileError, "Line 1 gives the unit in two"),
        ("r,d,index (e-line),v\n50,5,1.5,64\n-100,60\n", FileError, "for the e line"),
        ("r,d,ne,ve\n50,5,1.5,64\n-100,60\n", FileError, "for the e line"),
        ("r,d,glass\n,5,N-BK7\n-100,60\n", FileError, "Line 2 has no radius"),
        ("r,d\n50,5\n-100,60\n", FileError, "no glass"),
        ("Dear reader,\n", FileError, "no prescription"),
    ],
)
def test_mistakes_are_named(tmp_path, text, error, message):
    with pytest.raises(error, match=message):
        read(tmp_path, "a.txt", text)
