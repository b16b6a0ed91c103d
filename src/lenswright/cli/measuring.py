"""Options that the two measuring commands share, some with other commands too."""

from pathlib import Path
from typing import Annotated

import typer

from lenswright.errors import InputError
from lenswright.files import refuse_existing

AsJson = Annotated[bool, typer.Option("--json", help="Print one line of JSON for each result.")]
CsvFile = Annotated[Path | None, typer.Option(help="Also write the results to this CSV file.")]
ReportFile = Annotated[Path | None, typer.Option(help="Also write this HTML report.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler."),
]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


def refuse_outputs(*paths: Path | None, overwrite: bool) -> None:
    """Raise, before any work is done, if writing these files would lose something."""
    given = [path for path in paths if path]
    if len({path.resolve() for path in given}) < len(given):
        raise InputError("Two outputs have the same name. Give each its own.")
    for path in [] if overwrite else given:
        refuse_existing(path)
