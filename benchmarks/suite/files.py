"""Reading and writing lenses, and glass."""

from functools import partial
from pathlib import Path

import lenswright as lw
from suite import Command, Function, Section
from suite.lenses import NOTE, lens, optiland, write_lenses

_CONVERT = """
from optiland.fileio import load_zemax_file, save_codev_file
save_codev_file(load_zemax_file("lens-1.zmx"), "theirs.seq")
"""
_GLASS = "NM G{} 2 0 1.5168 64.17\nCD 1.0396 0.0060 0.2318 0.0200 1.0105 103.56\nLD 0.3 2.5\n"


def prepare(scale):
    write_lenses(scale)
    Path(f"maker-{scale}.agf").write_text("".join(map(_GLASS.format, range(200 * scale))))
    rows = (
        f"{one.radius},{one.thickness},{one.glass.name if one.glass else ''}\n"
        for one in lens(surfaces=scale).surfaces
    )
    Path(f"lens-{scale}.csv").write_text("f_number = 2.8\nradius,thickness,glass\n" + "".join(rows))


def reading(kind, peers=None):
    def make(scale):
        return partial(lw.read_lens, f"lens-{scale}.{kind}")

    return Function(f"`read_lens`, .{kind}", "10 surfaces", make, peers or {})


def writing(kind, peers):
    def make(scale):
        return partial(lw.write_lens, lens(surfaces=scale), f"ours.{kind}", overwrite=True)

    return Function(f"`write_lens`, .{kind}", "10 surfaces", make, peers)


def through_dict(scale):
    given = lens(surfaces=scale)
    return lambda: lw.lens_from_dict(lw.lens_to_dict(given))


def catalog(scale):
    path = Path(f"maker-{scale}.agf")
    return lambda: (path.touch(), lw.load_catalog([path]))  # or it would be remembered


def own_glass(scale):
    nms = [400 + 3 * i / scale for i in range(100 * scale)]
    table = [(400, 1.531), (500, 1.521), (600, 1.516), (700, 1.513)]
    return lambda: (lw.model_glass(1.6, 40).index(nms), lw.tabulated_glass("a", table).index(nms))


SECTION = Section(
    "Lens files and glass",
    NOTE,
    prepare=prepare,
    commands=[
        Command(
            "`lenswright convert`, .zmx to .seq",
            "10 surfaces",
            lambda scale: ["convert", f"lens-{scale}.zmx", "ours.seq", "--overwrite"],
            peer=("Optiland", _CONVERT),
        )
    ],
    functions=[
        reading("zmx", optiland(lambda _, o: o.load_zemax_file("lens-1.zmx"))),
        reading("seq", optiland(lambda _, o: o.load_codev_file("lens-1.seq"))),
        reading("json"),
        reading("csv"),
        writing("zmx", optiland(lambda optic, o: o.save_zemax_file(optic, "theirs.zmx"))),
        writing("seq", optiland(lambda optic, o: o.save_codev_file(optic, "theirs.seq"))),
        Function("`lens_to_dict` and `lens_from_dict`", "10 surfaces", through_dict),
        Function("`bundled` and `Catalog.select`", "", lambda _: lambda: lw.bundled().select()),
        Function("`load_catalog`", "200 glasses", catalog),
        Function("`model_glass` and `tabulated_glass`", "100 wavelengths", own_glass),
    ],
)
