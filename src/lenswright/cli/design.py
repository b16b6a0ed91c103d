"""`lenswright design`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from lenswright.designer.result import DesignResult, Progress
    from lenswright.designer.sources import Source
    from lenswright.designer.spec import Spec

# An option replaces whichever key of its kind the file has.
_ALTERNATIVES = ({"f_number", "na", "entrance_pupil"}, {"half_field_deg", "image_height"})


def design(
    spec: Annotated[Path | None, Argument(help="A specification in TOML.")] = None,
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("results"),
    efl: Annotated[float | None, Option(help="Focal length in mm.")] = None,
    f_number: Annotated[float | None, Option(help="Aperture as an f-number.")] = None,
    na: Annotated[float | None, Option(help="Aperture as a pupil of 2 × na × efl.")] = None,
    entrance_pupil: Annotated[float | None, Option(help="Aperture as a diameter in mm.")] = None,
    half_field_deg: Annotated[float | None, Option(help="Half field, 0 to 45.")] = None,
    image_height: Annotated[float | None, Option(help="Half field in mm at the image.")] = None,
    wavelengths: Annotated[
        str | None, Option(help="Lines or nm, the primary first.  [default: d,C,F]")
    ] = None,
    min_elements: Annotated[int | None, Option(help="[default: 1]")] = None,
    max_elements: Annotated[int | None, Option(help="Up to 12.  [default: 6]")] = None,
    sequence: Annotated[str | None, Option(help="Fixed groups, such as 1-2-1.")] = None,
    glasses: Annotated[
        str | None, Option(help="Patterns, such as schott:N-*,ohara.  [default: any]")
    ] = None,
    count: Annotated[int, Option(help="How many designs.")] = 8,
    seed: Annotated[int, Option(help="Another seed is another search.")] = 0,
    threads: Annotated[int | None, Option(help="[default: every core]")] = None,
    time: Annotated[
        float | None, Option(metavar="SECONDS", help="Search and polish for this long.")
    ] = None,
    starts: Annotated[
        str,
        Option(help="Starting points: model (network and archive), network, archive or random."),
    ] = "model",
    model: Annotated[
        Path | None, Option(metavar="FILE", help="A network that `lenswright train` wrote.")
    ] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Replace earlier results.")] = False,
) -> None:
    """Design lenses for a specification.

    Give it as a file, as options, or both: options take precedence. Ctrl-C ends the search and
    keeps what it has found.
    """
    specification = _specification(
        spec,
        efl=efl,
        f_number=f_number,
        na=na,
        entrance_pupil=entrance_pupil,
        half_field_deg=half_field_deg,
        image_height=image_height,
        wavelengths=wavelengths and wavelengths.replace(",", " ").split(),
        min_elements=min_elements,
        max_elements=max_elements,
        sequence=sequence,
        glasses=glasses and glasses.replace(",", " ").split(),
    )
    from lenswright.designer import job
    from lenswright.report.design_folder import check_folder, save_designs

    check_folder(out, overwrite=overwrite)
    with _progress_bar() as show:
        result = job.design(
            specification,
            count=count,
            seed=seed,
            threads=threads,
            time=time,
            starts=cast("Source", starts.lower()),
            model=model,
            progress=show,
        )
    save_designs(result, out, overwrite=overwrite)
    _print_table(result)
    typer.echo(f"Open {out / 'report.html'}. The lenses are beside it, as .zmx files.")


def _specification(path: Path | None, **options: Any) -> "Spec":
    from lenswright.designer.spec import Spec
    from lenswright.errors import InputError
    from lenswright.inputs import read_toml

    given = {key: value for key, value in options.items() if value is not None}
    if not given:
        if path:
            return Spec.load(path)
        raise InputError(
            "Give a specification file, or at least --efl, --f-number and --half-field-deg."
        )
    replaced = set(given).union(*(keys for keys in _ALTERNATIVES if keys & given.keys()))
    stored = read_toml(path) if path else {}
    return Spec(**{key: v for key, v in stored.items() if key.lower() not in replaced}, **given)


@contextmanager
def _progress_bar() -> Iterator[Callable[["Progress"], None]]:
    from rich import progress as rich
    from rich.console import Console

    console = Console(stderr=True)
    columns = (rich.TextColumn("{task.description}"), rich.BarColumn(), rich.TaskProgressColumn())
    best = rich.TextColumn("{task.fields[best]}")
    with rich.Progress(
        *columns, best, console=console, transient=True, disable=not console.is_terminal
    ) as bar:
        task = bar.add_task("Starting", total=1, best="")

        def show(state: "Progress") -> None:
            if state.phase == "compiling":
                console.print("Compiling for this processor. It takes about half a minute, once.")
            spot = f"best spot {state.best_spot_um:.3g} µm" if state.best_spot_um else ""
            bar.update(task, description=state.phase.title(), completed=state.done, best=spot)

        yield show


def _print_table(result: "DesignResult") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table("Design", "Groups", box=box.SIMPLE_HEAD, show_edge=False, padding=(0, 0, 0, 1))
    for heading in ("Spot\nµm RMS", "Working\ndist. mm", "Track\nmm", "Distor-\ntion %", "Cost"):
        table.add_column(heading, justify="right")
    for one in result.designs:
        lengths = (f"{value:.2f}" for value in (one.working_distance, one.total_track))
        cost = "?" if one.glass_cost is None else f"{one.glass_cost:.1f}"
        spot, distortion = f"{one.rms_spot_um:#.4g}", f"{one.distortion_percent:.2f}"
        table.add_row(one.name, one.sequence, spot, *lengths, distortion, cost)
    Console(highlight=False).print(table)
    if result.stop_reason == "interrupted":
        typer.echo("Interrupted: these are the best lenses found so far.")
    for note in result.notes:
        typer.echo(note)
