"""The `lenswright` command.

Command modules import the library inside their functions, so that `--help` starts at once and a
command pays only for what it does.
"""

import sys

import typer

from lenswright import __version__
from lenswright.cli.analyze import analyze
from lenswright.cli.convert import convert
from lenswright.cli.design import design
from lenswright.errors import LenswrightError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)
app.command()(design)
app.command()(analyze)
app.command()(convert)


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
    try:
        app()
    except LenswrightError as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
