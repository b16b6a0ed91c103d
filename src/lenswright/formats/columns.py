"""Tables of numbers with up to millions of columns, read a line at a time."""

import csv
import re
import tempfile
import weakref
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import TypeAlias

import numpy as np

from lenswright.arrays import Floats, Ints
from lenswright.errors import FileError
from lenswright.files import PathLike, read_text
from lenswright.formats.tables import Notation, split_cells

# A file up to this size may be in any encoding. A larger one is streamed, as UTF-8.
_DECODED_MB = 32
_MAX_LINE = 200_000_000
_IN_MEMORY_BYTES = 64_000_000
_HEAD_LINES, _HEAD_CHARACTERS = 200, 4_000_000
_NO_VALUE = {"", "-", "nan", "na", "n/a", "null", "none", "inf", "-inf", "+inf"}
_WORDS = re.compile(r"[^\W\d_].*")

# From the titles, the columns to read: first the key, then the others.
Chooser: TypeAlias = Callable[[list[str]], list[int]]


class ColumnStore:
    """Rows of numbers that come back as blocks of columns. Many rows go to a temporary file."""

    def __init__(self, columns: int) -> None:
        self._rows, self._columns = 0, columns
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, row: Floats) -> None:
        try:
            self._file.write(row.astype(np.float32).tobytes())
        except OSError as error:
            raise FileError(
                f"Cannot write to {tempfile.gettempdir()}: {error.strerror}. Set TMPDIR to a "
                "folder with room for 4 bytes a value."
            ) from error
        self._rows += 1

    def __getitem__(self, key: tuple[slice, slice]) -> Floats:
        start, stop, _ = key[1].indices(self._columns)
        rows = []
        for row in range(self._rows)[key[0]]:
            self._file.seek(4 * (row * self._columns + start))
            rows.append(np.frombuffer(self._file.read(4 * (stop - start)), np.float32))
        return np.array(rows, float)


@dataclass(frozen=True)
class Columns:
    """A key column, and the other columns with their titles. An empty cell is NaN."""

    key_title: str
    keys: Floats
    names: list[str]
    values: ColumnStore


def read_columns(path: PathLike, choose: Chooser, *, max_rows: int, max_columns: int) -> Columns:
    """Read a table with or without a header."""
    try:
        return _read(path, choose, max_rows, max_columns)
    except csv.Error as error:
        raise FileError(f"{path} is not a table ({error}). Save it as CSV.") from None
    except OSError as error:
        raise FileError(f"Cannot read {path}: {error.strerror}.") from error


def _read(path: PathLike, choose: Chooser, max_rows: int, max_columns: int) -> Columns:
    lines = (item for item in enumerate(_lines(path), 1) if item[1].strip(' \t\r\n,;|"`'))
    head, size = [], 0
    for item in islice(lines, _HEAD_LINES):
        head.append(item)
        if (size := size + len(item[1])) > _HEAD_CHARACTERS and len(head) > 5:
            break
    notation = Notation.of([line for _, line in head])
    first, titles, units = _find_header(path, [line for _, line in head], notation)
    width = len(titles) or len(split_cells(head[first][1], notation.separator))
    if width > max_columns + 1:
        raise FileError(f"{path} has more than the limit of {max_columns:,} columns.")
    titles = titles or [""] * width
    key, *others = choose(titles)
    chosen = np.array([key, *others])

    keys: list[float] = []
    values, footer = ColumnStore(len(others)), None
    for number, line in chain(head[first:], lines):
        if not _is_data(line, notation):
            if not line.startswith("#"):
                footer = footer or number  # a total or a note, unless more numbers follow
            continue
        if len(keys) == max_rows:
            raise FileError(f"{path} has more than the limit of {max_rows:,} rows.")
        try:
            row = _numbers(line, notation, chosen, width)
            if footer or np.isnan(row[0]):
                raise ValueError(f"column {key + 1} needs a number in each row.")
        except ValueError as error:
            raise FileError(f"{path}, line {footer or number}: {error}") from None
        keys.append(row[0])
        values.append(row[1:])
    title = " ".join([titles[key], *units[key : key + 1]])
    return Columns(title, np.array(keys), [titles[column] for column in others], values)


def _lines(path: PathLike) -> Iterator[str]:
    if not Path(path).is_file() or Path(path).stat().st_size <= _DECODED_MB * 1e6:
        yield from read_text(path, max_mb=_DECODED_MB).removeprefix("\ufeff").splitlines()
        return
    with Path(path).open(encoding="utf-8-sig", errors="replace") as file:
        while line := file.readline(_MAX_LINE):
            if "\0" in line or len(line) == _MAX_LINE:
                raise FileError(f"{path} is not a table in UTF-8, as one this large must be.")
            yield line


def _is_data(line: str, notation: Notation) -> bool:
    """Whether a line is a row of the table, even one with a faulty first cell."""
    first, second, *_ = (*split_cells(line[:400], notation.separator), "", "")
    if _is_number(first, notation):
        return bool(second) or line.count(notation.separator) > 0
    faulty = first.lower() in _NO_VALUE or first.endswith(("!", "?", "/A"))  # as #DIV/0!
    if first.startswith("#") and not faulty:
        return False
    if any(map(str.isdigit, first)) and not _WORDS.fullmatch(first):
        return _is_number(second, notation)
    # Titles may be whole numbers.
    faulty = faulty or any(map(str.isdigit, first))
    return faulty and _is_number(second, notation) and not second.isdigit()


def _is_number(cell: str, notation: Notation) -> bool:
    try:
        return notation.number(cell) is not None
    except ValueError:
        return True


def _find_header(
    path: PathLike, lines: list[str], notation: Notation
) -> tuple[int, list[str], list[str]]:
    """The first line of numbers, the titles above it, and the row of units, if there is one."""
    numeric = [_is_data(line, notation) for line in lines]
    if True not in numeric:
        raise FileError(f"{path} has no rows of numbers. It needs z, then a column for each lens.")
    first = numeric.index(True)
    width = max(len(split_cells(line, notation.separator)) for line in lines[first : first + 3])
    above = [
        split_cells(line.removeprefix("#"), notation.separator)
        for line in lines[max(first - 2, 0) : first]
    ]
    if len(above) == 2 and len(above[0]) >= width > 2 and len(set(above[1][1:])) <= 1:
        return first, above[0], above[1]
    if len(above) == 2 and len(above[0]) == width and above[1][0].strip("()[]").endswith("m"):
        return first, above[0], above[1]
    if above and notation.separator == " " and len(above[-1]) > width:
        raise FileError(f"{path} has more titles than columns. Put a title with blanks in quotes.")
    if above and len(above[-1]) >= width:
        return first, above[-1], []
    if above and len(above[-1]) > 1 and not lines[first - 1].startswith("#"):
        raise FileError(
            f"{path} has {len(above[-1])} titles over {width} columns. Give each column a title, "
            "and check that the decimal mark is not also the separator."
        )
    return first, [], []


def _numbers(line: str, notation: Notation, chosen: Ints, width: int) -> Floats:
    separator, marks = notation.separator, notation.decimal_marks
    if not notation.group_marks and (marks == "." or (separator != "," and "." not in line)):
        plain = line.replace(",", ".") if "," in marks else line
        with suppress(ValueError):  # the quick way, for a row of nothing but numbers
            delimiter = separator.strip(" ") or None
            row = np.loadtxt(
                [plain.rstrip(f"{separator} \r\n")], delimiter=delimiter, comments=None, ndmin=1
            )
            if len(row) == width and np.abs(row).max() < 1e38:
                return row[chosen]
    cells = split_cells(line, separator)
    cut_short = len(cells) < width and line.count(separator) < width - 1
    if len(cells) > width or cut_short:
        raise ValueError(f"the row has {len(cells)} cells, but the table has {width} columns.")
    cells += [""] * (width - len(cells))
    row = np.full(len(chosen), np.nan)
    for place, column in enumerate(chosen.tolist()):
        cell = cells[column]
        if (value := notation.number(cell)) is not None and abs(value) < 1e38:
            row[place] = value
        elif cell.lower() not in _NO_VALUE and not cell.startswith("#"):  # as #N/A
            raise ValueError(f"'{cell[:40]}' in column {column + 1} is not a number in range.")
    return row
