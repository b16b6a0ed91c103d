"""`lenswright improve`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from lenswright.cli.designing import (
    Goal,
    Grade,
    Seconds,
    Seed,
    Threads,
    listed,
    print_designs,
    progress_bar,
)
from lenswright.cli.lens_options import LENS_FILE_HELP, Catalogs, Configuration
from lenswright.cli.measuring import Scheduler


def improve(
    lens: Annotated[Path, Argument(help=LENS_FILE_HELP)],
    spec: Annotated[
        Path | None, Option(metavar="SPEC.toml", help="Keys that replace the lens's own.")
    ] = None,
    lock: Annotated[
        list[str] | None,
        Option(
            metavar="ITEMS",
            help="r3 is a radius, t4 a thickness, g2 a glass, e1 an element. Also r1-4, or glass "
            "for all glass. Repeat it, or use commas.",
        ),
    ] = None,
    efl: Annotated[float | None, Option(metavar="MM", help="Scale to this focal length.")] = None,
    search: Annotated[bool, Option("--search", help="Try other forms too.")] = False,
    goal: Goal = None,
    grade: Grade = None,
    glasses: Annotated[
        str | None, Option(help="Use only this glass: patterns, such as schott:N-*,ohara.")
    ] = None,
    catalog: Catalogs = None,
    configuration: Configuration = None,
    seed: Seed = 0,
    threads: Threads = None,
    time: Seconds = None,
    scheduler: Scheduler = None,
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("improved"),
    as_json: Annotated[bool, Option("--json", help="Print the figures as JSON.")] = False,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier results.")] = False,
) -> None:
    """Improve a lens, within the specification that it meets.

    The result is never worse than an input that meets the specification. Ctrl-C ends the search
    and keeps what it has found.
    """
    from lenswright.improver import job
    from lenswright.report.design_folder import check_folder
    from lenswright.report.improvement_folder import FILES, improvement_json, save_improvement

    check_folder(out, FILES, overwrite=overwrite)
    with progress_bar() as show:
        result = job.improve(
            lens,
            spec,
            lock=lock or (),
            efl=efl,
            goal=goal,
            grade=grade,
            glasses=listed(glasses or None),
            catalogs=catalog or (),
            configuration=configuration,
            search=search,
            seed=seed,
            threads=threads,
            time=time,
            progress=show,
            scheduler=scheduler,
        )
    for loss in save_improvement(result, out, overwrite=overwrite):
        typer.echo(loss, err=True)
    if as_json:
        typer.echo(improvement_json(result), nl=False)
        return
    print_designs(result.designs)
    if result.stop_reason == "interrupted":
        typer.echo("Interrupted: this is the best lens found so far.")
    for note in result.notes:
        typer.echo(note)
    typer.echo(f"Open {out / 'report.html'}. The lens is {out / FILES[0]}.")
