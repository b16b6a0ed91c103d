"""The `lenswright` command.

Command modules import the library inside their functions, so that `--help` starts at once and a
command pays only for what it does.
"""

import atexit
import gc
import sys

import typer

from lenswright import __version__
from lenswright.cli import confocal, hartmann
from lenswright.cli.analyze import analyze
from lenswright.cli.archive import archive
from lenswright.cli.convert import convert
from lenswright.cli.design import design
from lenswright.cli.explore import explore
from lenswright.cli.improve import improve
from lenswright.cli.serve import serve
from lenswright.cli.tolerance import tolerance
from lenswright.cli.train import train
from lenswright.errors import LenswrightError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(design)
app.command()(improve)
app.command()(analyze)
app.command()(tolerance)
app.command()(convert)
app.command()(serve)
app.command()(explore)
app.command()(train)
app.command()(archive)
app.add_typer(hartmann.app, name="hartmann")
app.add_typer(confocal.app, name="confocal")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"lenswright {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Design lenses from a specification, analyse them, and measure them."""


def main() -> None:
    """Run the command. Bad input ends in a message and status 1, not a traceback."""
    gc.set_threshold(200_000)  # imports and compilation make many objects and little garbage
    atexit.register(gc.freeze)  # spares a last collection of all of Numba
    try:
        app()
    except LenswrightError as error:
        sys.exit(f"Error: {error}")
    except Exception as error:
        if not _is_out_of_memory(error):
            raise
        sys.exit("Error: Out of memory. Free some, or give a smaller job or fewer threads.")


def _is_out_of_memory(error: Exception) -> bool:
    cv2 = sys.modules.get("cv2")
    if cv2 and isinstance(error, cv2.error):
        return "Insufficient memory" in str(error) or "bad_alloc" in str(error)
    return isinstance(error, MemoryError)
