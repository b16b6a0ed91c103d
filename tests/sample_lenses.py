"""Small lenses and lens files that the tests of glass, lenses and formats share."""

import math
import random

from lenswright.formats.lens_files import read_lens
from lenswright.glass.catalog import bundled
from lenswright.glass.glass import model_glass
from lenswright.lens.prescription import Aperture, Field, Lens, Surface, Wavelength

N_BK7_ND = 1.5168  # Schott's data sheet

SINGLET_ZMX = """MODE SEQ
NAME Singlet
UNIT MM
ENPD 10
GCAT SCHOTT
FTYP 0 0 2 2 0 0 0
XFLN 0 0
YFLN 0 5
WAVM 1 0.4861327 1
WAVM 2 0.5875618 1
WAVM 3 0.55 1
PWAV 2
SURF 0
  DISZ INFINITY
SURF 1
  STOP
  CURV 0.02
  DISZ 5
  GLAS N-BK7 0 0 1.5 40
  DIAM 6 1
SURF 2
  CURV -0.01
  DISZ 60
SURF 3
"""

SINGLET_SEQ = """RDM;LEN "VERSION: 11"
TITLE 'Singlet'
EPD 10
DIM M
WL 587.5618 486.1327
REF 1
YAN 0 5
SO 0 1e13
S 50 5 NBK7_SCHOTT
  STO
  CIR 6
S -100 60
SI 0 0
GO
"""

SINGLET_CSV = """surface,radius,thickness,glass,semi-diameter
1 (stop),50.0,5.0,N-BK7,6.5
2,-100.0,60.5,,6.5
"""


def thick_lens_efl(index, c1=0.02, c2=-0.01, thickness=5.0):
    """The lensmaker's equation."""
    return 1 / ((index - 1) * (c1 - c2 + (index - 1) * thickness * c1 * c2 / index))


SINGLET_EFL = thick_lens_efl(N_BK7_ND)


def read(folder, name, text, *edits, **options):
    """Read `text` as a file, after replacing each first of a pair of `edits` with the second."""
    for old, new in zip(edits[::2], edits[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new, 1)
    path = folder / name
    path.write_text(text, encoding="utf-8")
    return read_lens(path, **options)


def doublet():
    crown, flint = bundled().get("schott:N-BK7"), bundled().get("ohara:S-TIM22")
    surfaces = (
        Surface(1 / 61.47, 6, crown),
        Surface(-1 / 44.64, 2.5, flint),
        Surface(-1 / 129.94, 90),
    )
    lens = Lens(surfaces, Aperture("entrance_pupil", 20), name="Doublet")
    return lens.with_fields([0, 2]).with_wavelengths([587.5618, 656.2725, 486.1327])


def random_lens(seed):
    """A weak lens that uses every feature that a file can hold."""
    pick = random.Random(seed)

    def glass():
        nd, vd = pick.uniform(1.45, 1.9), pick.uniform(25, 70)
        names = ("schott:F2", "ohara:S-LAH58", "hoya:FD60-W", "cdgm:H-K9L", "misc:F_SILICA")
        models = (model_glass(nd, vd), model_glass(nd, 0), model_glass(nd, vd, 0.02))
        return pick.choice([bundled().get(pick.choice(names)), pick.choice(models)])

    def asphere():
        powers = pick.choice([(), (4, 6), (2, 4), (3, 4), (4, 20), (3, 14)])
        return tuple(
            pick.uniform(-1, 1) * 20.0**-power if power in powers else 0.0
            for power in range(1, max(powers, default=0) + 1)
        )

    surfaces = [
        Surface(
            curvature=pick.uniform(0.005, 0.015) * (-1) ** i,
            thickness=pick.uniform(-1, 5),
            glass=glass() if i % 2 == 0 or pick.random() < 0.2 else None,
            conic=pick.choice([0, -1.25]),
            asphere=asphere(),
            semi_diameter=pick.choice([None, 8.5]),
        )
        for i in range(2 * pick.randint(1, 3))
    ]
    distance = pick.choice([math.inf, 400.0])
    apertures = [("entrance_pupil", 4), ("f_number", 30), ("working_f_number", 40)]
    apertures += [("image_na", 0.01), ("stop_radius", 2)] + [("object_na", 0.005)] * (
        distance == 400
    )
    kinds = ["angle", "paraxial_image_height"] + ["object_height"] * (distance == 400)
    return Lens(
        surfaces=tuple(surfaces),
        aperture=Aperture(*pick.choice(apertures)),
        stop=pick.randint(1, len(surfaces)),
        fields=(Field(0.0), Field(1.5, 2.0, 0.1, 0.3, 0.0, -0.05)),
        field_kind=pick.choice(kinds),
        wavelengths=(Wavelength(550.0, 2.0), Wavelength(656.3), Wavelength(435.8343)),
        object_distance=distance,
        image=Surface(pick.choice([0, -0.01])),
        ray_aiming=pick.random() < 0.5,
        name="Random lens",
    ).with_thickness(len(surfaces), 30.0)
