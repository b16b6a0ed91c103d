"""The lens that the sections share, its larger forms, and its copy in Optiland."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import lenswright as lw
from suite import Peer

NOTE = "The lens is 50 mm f/2.8 with six elements, three fields to 15° and three wavelengths."
# From `lenswright design`: radius, thickness and glass.
_ROWS = (
    (51.661, 2.803, "N-LASF44"),
    (133.995, 10.049, ""),
    (-50.477, 16.0, "N-KZFS2"),
    (20.431, 16.0, "N-FK58"),
    (-48.949, 0.182, ""),
    (23.57, 5.654, "N-PK51"),
    (-126.197, 14.035, "N-SF57"),
    (-136.662, 16.041, ""),
    (-15.764, 2.3, "N-KZFS4"),
    (-66.713, 10.002, ""),
)


def lens(fields=1, surfaces=1, *, aimed=True):
    """With so many times the fields, or the surfaces: flat dummies divide each space."""
    rows = tuple(
        lw.Surface(0 if i else 1 / radius, gap / surfaces, lw.bundled().get(name) if name else None)
        for radius, gap, name in _ROWS
        for i in range(surfaces)
    )
    made = lw.Lens(rows, lw.Aperture("entrance_pupil", 17.857), 3 * surfaces + 1, ray_aiming=aimed)
    angles = [15 * (i / (3 * fields - 1)) ** 0.5 for i in range(3 * fields)]
    return made.with_fields(angles).with_wavelengths([587.5618, 656.2725, 486.1327])


def afresh(function, given, *arguments, **options):
    """The call, on a new copy of the lens each time, so that nothing about it is remembered."""
    return lambda: function(replace(given), *arguments, **options)


def write_lenses(scale):
    """`lens-SCALE` in each format, with that many times the surfaces."""
    for kind in ("zmx", "seq", "json"):
        lw.write_lens(lens(surfaces=scale), f"lens-{scale}.{kind}", overwrite=True)


def copies(count):
    """The names of so many lens files."""
    names = [f"copy-{i}.zmx" for i in range(count)]
    for name in names:
        Path(name).write_bytes(Path("lens-1.zmx").read_bytes())
    return names


@cache
def _optic():
    from optiland.fileio import load_zemax_file

    optic = load_zemax_file("lens-1.zmx")
    optic.ray_tracer.set_aiming("paraxial")  # its default, and its fastest
    return optic


def optiland(job):
    """The peer that calls `job(optic, names)`, where `names` holds Optiland's analyses."""

    def make():
        from types import SimpleNamespace

        from optiland import analysis, fileio, mtf, psf, wavefront

        modules = (analysis, fileio, mtf, psf, wavefront)
        names = SimpleNamespace(**{k: v for module in modules for k, v in vars(module).items()})
        return lambda: job(_optic(), names)

    return {"Optiland": Peer(make)}
