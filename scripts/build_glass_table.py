"""Build the bundled glass table from makers' catalogs. docs/glass.md says where to get them.

    python scripts/build_glass_table.py OLD_AGF_FOLDER SCHOTT.AGF CDGM.AGF HOYA.xlsx

Needs openpyxl and Optiland. It takes a few minutes, since Optiland reads back every glass on sale.
"""

import argparse
import re
import tempfile
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np

from lenswright.formats.agf import read_agf
from lenswright.formats.zmx_writer import zmx_text
from lenswright.glass.catalog import DESIGN_MAKERS, TABLE
from lenswright.glass.dispersion import SCHOTT
from lenswright.glass.glass import Glass, Status
from lenswright.glass.table import HEADER, table_line
from lenswright.lens.prescription import Aperture, Lens, Surface

LOOKUP_MAKERS = (
    *("hikari", "nikon", "sumita", "misc", "infrared", "corning", "heraeus", "lzos"),
    *("lightpath", "rpo", "archer", "zeon", "topas", "arton", "umicore", "isuzu", "rad_hard"),
)
# Preforms, and a glass's index after moulding or a fast anneal: not blanks that a shop polishes.
MOULDING_STATES = {"hoya": r"M[PC]-.*|.*\(P\)", "cdgm": r".*-25", "ohara": r"L-.*P"}
# Their formulas contradict the nd that their catalogs state.
FAULTY = {("cdgm", "H-TK9"), ("lzos", "LZ_NEWGLASS")}
CHECKED_NM = np.array([400.0, 486.1327, 587.5618, 656.2725, 1000.0])
# A tenth of the tolerance on nd of the finest grade that Schott sells.
SAME_INDEX = 1e-5

Shelf = dict[str, Glass]


def shelf(path: Path, maker: str) -> Shelf:
    """Of two entries with one name the first counts, as it does in Zemax."""
    glasses: Shelf = {}
    for glass in read_agf(path):
        if (maker, glass.name) not in FAULTY:
            glasses.setdefault(glass.name.upper(), replace(glass, maker=maker))
    return glasses


def updated(old: Shelf, new: Shelf) -> Shelf:
    """What the newer catalog no longer lists is obsolete."""
    gone = {name: replace(g, status="obsolete") for name, g in old.items() if name not in new}
    return new | gone


def hoya_sheet(path: Path, old: Shelf) -> Shelf:
    import openpyxl

    rows = list(openpyxl.load_workbook(path, data_only=True).worksheets[0].values)
    first_term = rows[1].index("A0")
    first_share = rows[2].index("(10mmt)")
    share_columns = range(first_share, rows[1].index("Chromaticity"))
    density = rows[0].index("Spec. Gravity")
    expansion = rows[2].index("α (-30/70)")
    glasses: Shelf = {}
    for row in rows[4:]:
        if not row[2]:
            continue
        name, mark = row[2].strip(), row[0] or ""
        terms = row[first_term : first_term + 12]
        shares = [(float(rows[3][i]), row[i]) for i in reversed(share_columns)]
        status: Status = "preferred" if "◎" in mark else "standard"
        glasses[name] = Glass(
            name=name,
            maker="hoya",
            nd=row[4],
            vd=row[5],
            formula=SCHOTT,
            coefficients=tuple(
                float(f"{a}e{power}") for a, power in zip(terms[::2], terms[1::2], strict=True)
            ),
            range_nm=(365.01, 1013.98),
            status="special" if "Ref" in mark or "※" in mark else status,
            relative_cost=old[name].relative_cost if name in old else None,
            expansion_ppm_per_k=row[expansion] / 10,
            density_g_cm3=row[density],
            transmittance=tuple((nm, t) for nm, t in shares if isinstance(t, int | float)),
        ).with_computed_nd_vd()
    return glasses


def with_our_status(glass: Glass) -> Glass:
    if glass.status == "obsolete":
        return replace(glass, transmittance=())
    if glass.maker not in DESIGN_MAKERS:
        return replace(glass, status="unknown", transmittance=())
    if re.fullmatch(MOULDING_STATES.get(glass.maker, ""), glass.name):
        return replace(glass, status="special")
    return glass


def optiland_reads(glass: Glass) -> bool:
    """Whether Optiland gets the same indices, with the maker listed alone and after the others."""
    from optiland.fileio import load_zemax_file

    text = zmx_text(Lens((Surface(0.01, 1, glass), Surface(0, 99)), Aperture("f_number", 10)))
    others = " ".join(maker for maker in DESIGN_MAKERS if maker != glass.maker).upper()
    for variant in (text, text.replace("GCAT", f"GCAT {others}")):
        with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            path = Path(folder, "lens.zmx")
            path.write_text(variant)
            material = load_zemax_file(str(path)).surfaces[1].material_post
            error = np.abs(np.ravel(material.n(CHECKED_NM / 1000)) - glass.index(CHECKED_NM)).max()
        if not (hasattr(material, "name") and error < SAME_INDEX):
            found = getattr(material, "material_data", {}).get("filename", "a model glass")
            print(f"{glass}: Optiland takes {found}, off by {error:.1e}")
            return False
    return True


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("folder", "schott", "cdgm", "hoya"):
        parser.add_argument(name, type=Path)
    given = parser.parse_args()
    makers = (*DESIGN_MAKERS, *LOOKUP_MAKERS)
    shelves = {maker: shelf(given.folder / f"{maker}.agf", maker) for maker in makers}
    shelves["schott"] = updated(shelves["schott"], shelf(given.schott, "schott"))
    shelves["cdgm"] = updated(shelves["cdgm"], shelf(given.cdgm, "cdgm"))
    shelves["hoya"] = updated(shelves["hoya"], hoya_sheet(given.hoya, shelves["hoya"]))
    glasses = [with_our_status(one[name]) for one in shelves.values() for name in sorted(one)]
    lines = [
        table_line(g, portable=g.status in ("standard", "preferred") and optiland_reads(g))
        for g in glasses
    ]
    TABLE.write_text(HEADER + "".join(lines), encoding="utf-8")
    print(f"Wrote {len(lines)} glasses to {TABLE}")


if __name__ == "__main__":
    main()
