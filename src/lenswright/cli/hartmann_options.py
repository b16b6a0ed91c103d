"""What the focimeter's commands share: options, lists of frames, and the prescription table."""

from pathlib import Path
from typing import Annotated, Any

import typer

from lenswright.errors import FileError

BenchFile = Annotated[Path, typer.Option(help="The bench's geometry, in TOML.")]
Reference = Annotated[Path, typer.Option(help="A frame taken without a lens.")]

_WIDTHS = (16, 15, 13, 14, 14)


def frame_files(paths: list[Path]) -> list[Path]:
    """The paths, with each folder replaced by the images in it."""
    from lenswright.formats.images import image_files

    files = []
    for path in paths:
        if not (found := image_files(path) if path.is_dir() else [path]):
            raise FileError(f"The folder {path} holds no images.")
        files += found
    return files


def table_heading(name_width: int) -> str:
    titles = ("Sphere, D", "Cylinder, D", "Axis, °", "Prism x, cm/m", "Prism y, cm/m")
    return _line("Frame", name_width, titles, "(± is the 95% interval)")


def print_prescription(row: dict[str, Any], name_width: int) -> None:
    """Print a row of `Measurement.as_dict` with its `file`, or a `file` and its `error`."""
    from lenswright.hartmann.measurement import written

    if "error" in row:
        typer.echo(f"{row['file']:<{name_width}}  Error: {row['error']}")
    else:
        typer.echo(_line(row["file"], name_width, written(row), " ".join(row["flags"])))


def _line(name: str, name_width: int, cells: tuple[str, ...], note: str) -> str:
    columns = (cell.rjust(width) for cell, width in zip(cells, _WIDTHS, strict=True))
    return "  ".join([name.ljust(name_width), *columns, note]).rstrip()
