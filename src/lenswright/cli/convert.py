"""`lenswright convert`."""

from pathlib import Path
from typing import Annotated

import typer


def convert(
    source: Annotated[Path, typer.Argument(help="A .zmx, .seq or .json file, or a typed table.")],
    target: Annotated[Path, typer.Argument(help="The .zmx, .seq or .json file to write.")],
    catalog: Annotated[
        list[Path] | None,
        typer.Option(metavar="MAKER.agf", help="A glass catalog to search first. Repeatable."),
    ] = None,
    configuration: Annotated[
        int | None, typer.Option(min=1, help="The configuration, zoom position or design, from 1.")
    ] = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the target.")] = False,
) -> None:
    """Write a lens in another format, and say what could not be carried over."""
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
