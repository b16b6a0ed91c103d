"""`lenswright archive`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lenswright.cli.measuring import Scheduler


def archive(
    out: Annotated[Path, Argument(help="The .safetensors file to write.")],
    specifications: Annotated[int, Option(min=1, max=10**6, help="How many to solve.")] = 2000,
    seed: Annotated[int, Option(min=0)] = 0,
    objectives: Annotated[
        bool, Option("--objectives", help="Microscope objectives alone, with longer searches.")
    ] = False,
    threads: Annotated[int | None, Option(min=1, max=256, help="[default: every core]")] = None,
    scheduler: Scheduler = None,
    resume: Annotated[bool, Option("--resume", help="Go on with the archive in OUT.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace OUT.")] = False,
) -> None:
    """Build an archive of optimised lenses, to train on."""
    from rich.console import Console
    from rich.progress import Progress

    from lenswright.compiled import available_threads
    from lenswright.designer.archive_build import build_archive

    with Progress(console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task("Starting", total=specifications)
        built = build_archive(
            out,
            specifications,
            seed=seed,
            objectives=objectives,
            threads=threads or available_threads(),
            scheduler=scheduler,
            resume=resume,
            overwrite=overwrite,
            progress=lambda done, lenses: bar.update(
                task, completed=done, description=f"{lenses:,} lenses"
            ),
        )
    typer.echo(f"{out} holds {len(built):,} lenses." if built else "No lens met its limits.")
