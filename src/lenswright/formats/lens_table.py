"""Prescriptions typed from a patent or a book: a row a surface, and a few settings."""

import math
import re
from dataclasses import dataclass
from itertools import pairwise

from lenswright.errors import FileError, GlassError
from lenswright.formats.draft import Draft, SurfaceDraft
from lenswright.formats.glass_names import GlassName, coded_glass
from lenswright.formats.lens_table_header import BRACKETS, column_titles
from lenswright.formats.lens_table_settings import Settings
from lenswright.formats.tables import Row, Table
from lenswright.glass.dispersion import LINES_NM
from lenswright.glass.glass import Glass, model_glass
from lenswright.lens.prescription import MAX_SURFACES, Wavelength

MAX_ROW_LENGTH = 2000
_GLASS_COLUMNS = ("glass", "nd", "vd")
_FLAT = ("inf", "infinity", "infinite", "∞", "flat", "plane", "plano", "planar")
_BLANK = ("", "-", "--", "–", "—", "air")
_STOP = re.compile(r"\b(sto?p?|aperture|diaphragm|iris|as)\b|\d(as|s)$", re.IGNORECASE)
_REMARK = re.compile(r"#|```|[-=_:+|]*$")  # a comment, or a ruled line
_LABELLED = re.compile(r"\b([rdtnv\u03bd])d?_?\d{1,4} ?= ?(\S+)", re.IGNORECASE)
_LETTERS = {"r": "radius", "d": "thickness", "t": "thickness", "n": "nd"}
_EXAMPLE = "Each row holds a radius, a thickness, and a glass name or nd and Vd."


@dataclass
class _Reader:
    table: Table
    draft: Draft
    line: int = 0

    def number(self, cell: str, what: str) -> float:
        if cell.lower().lstrip("+-") in _FLAT:
            return math.inf
        value = self.table.number(cell, self.line)
        if value is None:
            raise FileError(f"Line {self.line}: the {what} '{cell:.40}' is not a number.")
        return value

    def is_number(self, cell: str) -> bool:
        return cell.lower().lstrip("+-") in _FLAT or self.table.number(cell, self.line) is not None

    def starts_table(self, cells: list[str]) -> bool:
        """Whether a row is a surface's, even a mistyped one, and not a title."""
        if _LABELLED.match(" ".join(cells)):
            return True
        first = cells[0]
        starts = self.is_number(first) or _is_named(first) or re.search(r"\d", first)
        return bool(starts) and any(map(self.is_number, cells[1:3]))

    def cells_by_title(self, cells: list[str], titles: list[str]) -> dict[str, str]:
        """Where blanks part the cells, an empty one leaves no trace and has to be inferred."""
        if self.table.notation.separator == " " and len(cells) < len(titles):
            start = min(
                (titles.index(t) for t in _GLASS_COLUMNS if t in titles), default=len(cells)
            )
            given = self._glass_cells(cells[start:]) if start < len(cells) else {}
            after = [t for t in titles[start:] if t not in _GLASS_COLUMNS]
            if len(cells) - start == len(after) or "glass" in given:
                given = {t: cell for t, cell in given.items() if t == "glass"}
            titles = [t for t in titles if t not in _GLASS_COLUMNS or t in given]
        if len(cells) > len(titles) and not cells[len(titles)].startswith("#"):
            raise FileError(f"Line {self.line} has more cells than the header has columns.")
        return dict(zip(titles, cells, strict=False))

    def cells_by_place(self, cells: list[str], is_numbered: bool) -> dict[str, str]:
        titles = ["surface"] * is_numbered + ["radius", "thickness"]
        rest = [cell for cell in cells[len(titles) :] if cell]
        glass = self._glass_cells(rest)
        if len(rest) > len(glass):
            raise FileError(
                f"Line {self.line} has more than a radius, a thickness and a glass. Put a header "
                "above the table that names its columns."
            )
        return dict(zip(titles, cells, strict=False)) | glass

    def _glass_cells(self, cells: list[str]) -> dict[str, str]:
        named = bool(cells) and not self.is_number(cells[0])
        return dict(zip(_GLASS_COLUMNS[0 if named else 1 :], cells, strict=False))

    def surface(self, cells: dict[str, str]) -> SurfaceDraft:
        given = {title: cell for title, cell in cells.items() if cell.lower() not in _BLANK}
        surface = SurfaceDraft()
        for title, cell in given.items():
            if title in ("surface", "comment", *_GLASS_COLUMNS):
                continue
            if title in ("radius", "curvature"):
                cell = _STOP.sub("", cell).replace("()", "").strip("* ") or "0"
            value = self.number(cell, title.replace("_", "-"))
            if title == "radius":
                surface.curvature = 1 / value if value else 0.0
            elif title == "diameter":
                surface.semi_diameter = value / 2
            elif title[1:].isdigit():
                surface.terms[int(title[1:])] = value
            else:
                setattr(surface, title, value)
        if given.get("glass", "").lower() in ("mirror", "refl"):
            surface.untraceable.add("a mirror")
        try:
            surface.glass = self._glass(given)
        except GlassError as error:
            raise GlassError(f"Line {self.line}: {error}") from None
        return surface

    def _glass(self, given: dict[str, str]) -> Glass | GlassName | None:
        name = given.get("glass", "")
        if "nd" not in given and (coded := coded_glass(name)):
            return coded
        if "nd" in given and not name and not self.is_number(given["nd"]):
            name = given.pop("nd")
        elif pair := re.fullmatch(r"([\d.,]+)(?:\s*[/:\s]\s*([\d.,]+))?", name):
            name, given = "", {"nd": pair[1], "vd": pair[2] or given.get("vd", "0")}
        nd, vd = (self.number(given.get(title, "0"), title) for title in ("nd", "vd"))
        if name and not _STOP.fullmatch(name):
            maker, _, bare = name.rpartition(":")
            return GlassName(bare, maker, nd, vd)
        if nd not in (0, 1) and not vd:
            self.draft.notes.append("A glass without Vd has the same index at every wavelength.")
        return None if nd in (0, 1) else model_glass(nd, vd)


def table_draft(table: Table) -> Draft:
    """What the table says. Without settings, the lens is on axis in d, F and C light."""
    draft = Draft([SurfaceDraft(thickness=math.inf)], hyphens_optional=True)
    draft.wavelengths = [Wavelength(LINES_NM[line]) for line in "dFC"]
    reader = _Reader(table, draft)
    settings = Settings(draft, reader.number)
    titles: list[str] = []
    rows: list[Row] = []
    for row in table.rows:
        reader.line = row.line
        if sum(map(len, row.cells)) > MAX_ROW_LENGTH or len(rows) > 4 * MAX_SURFACES:
            raise FileError(f"At line {row.line}, it is too wide or too long for a prescription.")
        if not titles and (titles := column_titles(row, table, settings)):
            for title in rows:  # what stands above the header
                settings.pass_over(title)
            rows = []
        elif settings.read(row) or _REMARK.match("".join(row.cells)):
            continue
        elif titles or rows or reader.starts_table(row.cells):
            rows.append(Row(row.line, _joined_label(row.cells, table)))
        else:
            settings.pass_over(row)
    if not rows:
        raise FileError(f"It holds no prescription. {_EXAMPLE}")
    labelled = _labelled_surfaces(rows)
    rows = [Row(line, []) for line, _ in labelled] or rows
    is_numbered = not (titles or labelled) and _is_numbered(rows)
    for place, row in enumerate(rows):
        reader.line = row.line
        if labelled:
            cells = labelled[place][1]
        elif titles:
            cells = reader.cells_by_title(row.cells, titles)
        else:
            cells = reader.cells_by_place(row.cells, is_numbered)
        _add_row(reader, cells, is_last=row is rows[-1])
    if not any(surface.glass or surface.untraceable for surface in draft.surfaces):
        raise FileError(f"It has no glass. {_EXAMPLE}")
    return draft


def _is_numbered(rows: list[Row]) -> bool:
    """Whether the first cells count up from 0 or 1, perhaps past a stop that has no number."""
    labels = [re.sub(r"\D", "", row.cells[0]) for row in rows if not _is_named(row.cells[0])]
    counted = [int(label[:9] or -1) for label in labels]
    if len(labels) < len(rows):
        return True
    return len(counted) > 1 and counted[0] < 2 and all(0 < b - a <= 2 for a, b in pairwise(counted))


def _labelled_surfaces(rows: list[Row]) -> list[tuple[int, dict[str, str]]]:
    """Older patents write `r1 = 50  d1 = 5`, on one line or two. Each r starts a surface."""
    surfaces: list[tuple[int, dict[str, str]]] = []
    for row in rows:
        text = " ".join(row.cells)
        pairs = _LABELLED.findall(text)
        for letter, value in pairs:
            title = _LETTERS.get(letter.lower(), "vd")
            if title == "radius":
                surfaces.append((row.line, {"comment": ""}))
            if not surfaces or title in surfaces[-1][1]:
                raise FileError(f"Line {row.line} gives a {title} that belongs to no radius.")
            surfaces[-1][1][title] = value.rstrip(",;")
        rest = _LABELLED.sub("", text)
        if surfaces and re.search(r"\d", rest):
            raise FileError(f"Line {row.line} has a value without a label such as r1, d1 or n1.")
        if surfaces:
            surfaces[-1][1]["comment"] += rest
    return surfaces


def _add_row(reader: _Reader, cells: dict[str, str], *, is_last: bool) -> None:
    draft, surface = reader.draft, reader.surface(cells)
    label = cells.get("surface", "").lower()
    if len(draft.surfaces) == 1 and (
        re.match(r"0$|0\W|ob", label) or surface.thickness == math.inf
    ):
        has_distance = cells.get("thickness", "").lower() not in _BLANK
        draft.surfaces[0] = surface if has_distance else draft.surfaces[0]
        return
    if any(_STOP.search(cells.get(title, "")) for title in ("surface", "radius", "comment")):
        if draft.stop not in (None, len(draft.surfaces)):
            raise FileError(f"Line {reader.line} marks a second stop. Keep one.")
        draft.stop = len(draft.surfaces)
    if "*" in label + cells.get("radius", "") and not (surface.conic or surface.terms):
        raise FileError(
            f"Line {reader.line} marks an asphere with *, but gives no terms. Add columns k, "
            "A4, A6 and so on, or remove the mark."
        )
    has_thickness = cells.get("thickness", "").lower() not in _BLANK
    if not (has_thickness or is_last):
        raise FileError(f"Line {reader.line} has no thickness. {_EXAMPLE}")
    if surface == SurfaceDraft() and not re.search(r"\d", label) and not _is_named(label or "im"):
        raise FileError(f"Line {reader.line} is not a surface. Put # before a remark.")
    before, is_stop = draft.surfaces[-1], draft.stop == len(draft.surfaces)
    has_shape = cells.get("radius") or cells.get("curvature") or label.startswith("im")
    if surface.glass != before.glass and not has_shape:
        raise FileError(f"Line {reader.line} has no radius. Write inf if the surface is flat.")
    is_plain = not (surface.curvature or surface.thickness or before.glass or is_stop)
    draft.add(surface)
    if is_last and not (is_plain or label.startswith("im")):
        draft.add(SurfaceDraft())
    if is_last:
        draft.focus = not draft.surfaces[-2].thickness
        if draft.focus:
            draft.notes.append(
                "The last surface has no thickness, so the image is at the paraxial focus."
            )


def _is_named(cell: str) -> bool:
    return bool(_STOP.fullmatch(cell) or re.match(r"ob[j ]|im[ag]", cell, re.IGNORECASE))


def _joined_label(cells: list[str], table: Table) -> list[str]:
    """Between blanks, `5 (stop)` is still one cell."""
    if table.notation.separator == " " and cells[1:] and BRACKETS.fullmatch(cells[1]):
        return [f"{cells[0]} {cells[1]}", *cells[2:]]
    return cells
