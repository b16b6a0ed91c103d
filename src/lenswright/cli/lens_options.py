"""Options that the commands which read lens files share."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from lenswright.errors import InputError
from lenswright.files import refuse_existing

LENS_FILE_HELP = "A .zmx, .seq or .json file, or a typed table."

Catalogs = Annotated[
    list[Path] | None,
    typer.Option(metavar="MAKER.agf", help="A glass catalog to search first. Repeatable."),
]
Configuration = Annotated[
    int | None, typer.Option(min=1, help="The configuration, zoom position or design, from 1.")
]
Aim = Annotated[
    bool, typer.Option("--aim", help="Aim rays at the real stop, whatever the file says.")
]
Report = Annotated[
    Path | None, typer.Option(metavar="OUT.html", help="Write a page with every plot.")
]


def announce_compiling(kernel: Callable[..., None]) -> None:
    from lenswright.compiled import is_compiled

    if not is_compiled(kernel):
        typer.echo("Compiling the ray tracer. This takes a few seconds, once.", err=True)


def check_report(report: Path, overwrite: bool) -> None:
    """Raise, before any work is done, if writing this page would lose something."""
    # `--report *.zmx` must not turn the first lens into a page.
    if report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is a web page, so its name must end in .html: {report}.")
    if not overwrite:
        refuse_existing(report)
