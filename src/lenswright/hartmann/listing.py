"""Tables that say which lens is in which frame: orders to judge, or standards to calibrate by."""

import difflib
import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lenswright.errors import FileError, InputError
from lenswright.files import PathLike
from lenswright.formats.images import Image
from lenswright.formats.tables import Row, Table, csv_text, read_table
from lenswright.hartmann.bench import LensForm
from lenswright.hartmann.prescription import Prescription

_NUMBERS = (*Prescription.model_fields, *LensForm.model_fields, "sigma")
_SYNONYMS = {"frame": "file", "sph": "sphere", "cyl": "cylinder", "axis": "axis_deg"}
_UNIT = re.compile(r"\s*[(\[].*|[ _](d|mm)$")
_NO_POWER = ("plano", "pl", "ds", "sph")


@dataclass(frozen=True)
class KnownLens:
    """A frame, and what its lens is said to be. `sigma` is that of the power, in dioptres."""

    frame: Path | Image
    prescription: Prescription
    form: LensForm = LensForm()  # noqa: RUF009 (it is frozen)
    sigma: float = 0.005


def read_lens_list(path: PathLike) -> list[KnownLens]:
    """Read a table with the columns `file` and `sphere`. Frames are found beside the table."""
    table = read_table(path, max_mb=20)
    found = table.below(lambda cells: {"file", "sphere"} <= set(map(_column_name, cells)))
    if found is None or not found[1]:
        raise FileError(
            f"{path} needs a header with the columns file and sphere, and a row for each frame. "
            f"It may also have: {', '.join(_NUMBERS[1:])}."
        )
    header, rows = found
    names = [_column_name(cell) for cell in header.cells]
    for name in filter(None, names):
        if name in ("file", *_NUMBERS):
            if names.count(name) > 1:
                raise FileError(f"{path} has the column {name} twice.")
        elif meant := difflib.get_close_matches(name, set(_NUMBERS) - set(names), 1, cutoff=0.8):
            raise FileError(f"{path} has the column '{name}'. Did you mean '{meant[0]}'?")
    return [_lens(table, names, row) for row in rows]


def lens_list_text(lenses: Iterable[tuple[str, Prescription, float]]) -> str:
    """The table for frames' names, prescriptions and indices."""
    rows = [[name, *order.model_dump().values(), index] for name, order, index in lenses]
    return csv_text([["file", *Prescription.model_fields, "index"], *rows])


def _column_name(cell: str) -> str:
    name = re.sub(r"[ -]", "_", _UNIT.sub("", cell.lower().lstrip("# ")))
    return _SYNONYMS.get(name, name)


def _lens(table: Table, names: list[str], row: Row) -> KnownLens:
    cells = {name: cell for name, cell in zip(names, row.cells, strict=False) if cell}
    values = {}
    try:
        if len(row.cells) > len(names):
            raise InputError("the row has more cells than the header. Check the decimal marks.")
        for name in filter(cells.__contains__, _NUMBERS):
            text = cells[name].rstrip("°D ")
            value = 0.0 if text.lower() in _NO_POWER else table.number(text, row.line)
            if value is None:
                raise InputError(f"{name} is '{cells[name]}', which is not a number.")
            values[name] = value
        if "file" not in cells or (values.get("cylinder") and "axis_deg" not in values):
            raise InputError("every row needs a file, and every cylinder an axis.")
        sigma = values.pop("sigma", KnownLens.sigma)
        if not 0 <= sigma < 10:
            raise InputError("sigma must be from 0 to 10 D.")
        form = LensForm(**{key: values.pop(key, None) for key in LensForm.model_fields})
        frame = Path(table.path).parent / cells["file"].replace("\\", "/")
        return KnownLens(frame, Prescription(**values), form, sigma)
    except InputError as error:
        raise FileError(f"{table.path}, line {row.line}: {error}") from None
