"""Tables as spreadsheets save them and as people type them, and CSV that is safe to open."""

import csv
import io
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from lenswright.errors import FileError
from lenswright.files import PathLike, read_text

_SPELLINGS = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "’": "'"})
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?", re.ASCII)
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,' ])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?", re.ASCII)
_HINT = re.compile(r'"?sep=(.)"?[,;\t]*', re.IGNORECASE)
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
# How many lines, and cells in each, decide the separator and the decimal mark.
_SAMPLE_LINES, _SAMPLE_CELLS = 2000, 30


class Row(NamedTuple):
    """A row's line in the file, from 1, and its cells without the empty ones at its end."""

    line: int
    cells: list[str]


@dataclass(frozen=True)
class Notation:
    """How one file separates cells and writes numbers. A space stands for any run of blanks."""

    separator: str
    decimal_marks: str
    group_marks: str

    @classmethod
    def of(cls, lines: Sequence[str]) -> "Notation":
        """The notation that these lines of a table are in."""
        separator = _find_separator(lines)
        decimal, group = set(), set()
        for line in lines:
            for cell in split_cells(line[: 40 * _SAMPLE_CELLS], separator)[:_SAMPLE_CELLS]:
                text = cell.translate(_SPELLINGS)
                plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
                if plain and not grouped:
                    decimal |= set(text) & set(".,")
                elif grouped and not plain:
                    group.add(grouped[1])
                    decimal |= set(text) & set(".,") - {grouped[1]}
        if not decimal:
            decimal = set(".," if separator == ";" else ".") - group
        return cls(separator, "".join(sorted(decimal)), "".join(sorted(group)))

    def number(self, cell: str) -> float | None:
        """The cell's value, or None if it is no number. Raises ValueError if it could be two."""
        text = cell.strip().translate(_SPELLINGS)
        plain, grouped = _PLAIN.fullmatch(text), _GROUPED.fullmatch(text)
        if plain and grouped:  # such as 1,234
            mark = grouped[1]
            if (mark in self.decimal_marks) == (mark in self.group_marks):
                raise ValueError(
                    f"'{cell}' could be {text.replace(mark, '')} or {text.replace(',', '.')}. "
                    "Use one decimal mark throughout, and no thousands separators."
                )
            return float(text.replace(mark, "." if mark in self.decimal_marks else ""))
        if grouped:
            return float(text.replace(grouped[1], "").replace(",", "."))
        return float(text.replace(",", ".")) if plain else None


@dataclass(frozen=True)
class Table:
    """Every row of a file that is not empty: titles, comments and the header too."""

    path: PathLike
    notation: Notation
    rows: list[Row]

    def number(self, cell: str, line: int) -> float | None:
        """The cell's value, or None if it is no number (as `inf` and `nan` are not)."""
        try:
            return self.notation.number(cell)
        except ValueError as error:
            raise FileError(f"{self.path}, line {line}: {error}") from None

    def below(self, is_header: Callable[[list[str]], bool]) -> tuple[Row, list[Row]] | None:
        """The first row that passes for the header, and the rows under it without comments."""
        for place, row in enumerate(self.rows):
            if is_header(row.cells):
                rest = self.rows[place + 1 :]
                return row, [row for row in rest if not row.cells[0].startswith("#")]
        return None


def read_table(path: PathLike, *, max_mb: float) -> Table:
    """Read a table that is separated by commas, semicolons, tabs, bars or blanks."""
    lines = read_text(path, max_mb=max_mb).removeprefix("\ufeff").splitlines()
    try:
        notation = Notation.of(list(islice(filter(str.strip, lines), _SAMPLE_LINES)))
        return Table(path, notation, list(_rows(lines, notation.separator)))
    except csv.Error as error:
        raise FileError(f"{path} is not a table ({error}). Save it as CSV.") from None


def split_cells(line: str, separator: str) -> list[str]:
    """One line's cells, unquoted and stripped, without the empty ones at its end."""
    return next((row.cells for row in _rows([line], separator)), [])


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    """Rows as a CSV file's content. Pass numbers as numbers, and None for an empty cell.

    Text that a spreadsheet would run as a formula gets a leading quote.
    """
    text = io.StringIO()
    csv.writer(text).writerows([_as_text(c) if isinstance(c, str) else c for c in r] for r in rows)
    return text.getvalue()


def csv_cells(record: Mapping[str, object], header: Iterable[str]) -> list[object]:
    """A record as a row for `csv_text`. A list of words shares one cell."""
    cells = map(record.get, header)
    return [" ".join(cell) if isinstance(cell, list | tuple) else cell for cell in cells]


def _as_text(cell: str) -> str:
    return f"'{cell}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else cell


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for typed in reader:
        cells = [cell.strip() for cell in typed]
        while cells and not cells[-1]:
            cells.pop()
        if cells and not _HINT.fullmatch(separator.join(cells)):
            yield Row(reader.line_num, cells)


def _find_separator(lines: Sequence[str]) -> str:
    if lines and (hint := _HINT.fullmatch(lines[0].strip())):
        return hint[1]
    starts = [line[: 20 * _SAMPLE_CELLS] for line in lines]

    def digits_in_numbers(separator: str) -> int:
        rows = (split_cells(line, separator) for line in starts)
        cells = (cell.translate(_SPELLINGS) for row in rows if len(row) > 1 for cell in row)
        numbers = (cell for cell in cells if _PLAIN.fullmatch(cell) or _GROUPED.fullmatch(cell))
        return sum(sum(map(str.isdigit, number)) for number in numbers)

    # Blanks also stand inside names and numbers, so they must do clearly better than a mark.
    scores = {mark: digits_in_numbers(mark) for mark in "\t;|," if any(mark in s for s in starts)}
    best = max(scores, key=scores.__getitem__, default=" ")
    spanned = sum(best in line for line in starts)
    margin = 1.25 if best != "," or spanned == len(starts) else 1.0
    return " " if digits_in_numbers(" ") > margin * scores.get(best, 0) else best
