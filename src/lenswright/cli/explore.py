"""`lenswright explore`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lenswright.cli.lens_options import announce_compiling


def explore(
    spec: Annotated[Path, Argument(help="A specification in TOML.")],
    out: Annotated[Path, Option(help="The folder for the map.")] = Path("map"),
    model: Annotated[
        Path | None, Option(metavar="FILE", help="Weights from your own training run.")
    ] = None,
    threads: Annotated[int | None, Option(min=1, max=256, help="[default: every core]")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace an earlier map.")] = False,
) -> None:
    """Map the lenses that the network infers, over all sequences.

    They are starting points on model glass. The specification must lie in the trained domain.
    """
    from lenswright.designer import exploration
    from lenswright.generator.loss_kernel import score_lenses
    from lenswright.report.explore_folder import check_map_folder, save_exploration

    check_map_folder(out, overwrite=overwrite)
    announce_compiling(score_lenses)
    found = exploration.explore(spec, model=model, threads=threads)
    save_exploration(found, out, overwrite=overwrite)
    sound = found.map.sound
    least = found.axial_spot_um[sound].min()
    typer.echo(
        f"{sound.size:,} starting points on model glass, {sound.mean():.2%} of them without ray "
        f"failure or overlap.\nThe least RMS spot on axis is {least:.3g} µm. "
        "They need not keep your limits, glasses or element counts.\n"
        f"Open {out / 'report.html'}. The lenses that it draws are beside it, as .zmx files."
    )
