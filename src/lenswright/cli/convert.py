"""`lenswright convert`."""

from pathlib import Path
from typing import Annotated

import typer

from lenswright.cli.lens_options import LENS_FILE_HELP, Catalogs, Configuration
from lenswright.cli.measuring import Overwrite


def convert(
    source: Annotated[Path, typer.Argument(help=LENS_FILE_HELP)],
    target: Annotated[Path, typer.Argument(help="The .zmx, .seq or .json file to write.")],
    catalog: Catalogs = None,
    configuration: Configuration = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a lens in another format. Say what could not be carried over."""
    from lenswright.formats.lens_files import read_lens, write_lens

    lens = read_lens(source, catalogs=catalog or (), configuration=configuration)
    losses = write_lens(lens, target, overwrite=overwrite)
    if source.suffix.lower() in (".zmx", ".seq"):
        losses.append(
            "Solves and pickups become fixed values. Variables, merit functions, tolerances, "
            "coatings and comments are not copied."
        )
    typer.echo(f"Wrote {target}: {len(lens.surfaces)} surfaces, focal length {lens.efl:.6g} mm.")
    for note in lens.notes:
        typer.echo(f"Note: {note}")
    for loss in losses:
        typer.echo(f"Not carried over: {loss}")
