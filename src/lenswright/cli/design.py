"""`lenswright design`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, cast

import typer
from typer import Argument, Option

from lenswright.cli.designing import (
    Goal,
    Grade,
    Seconds,
    Seed,
    Threads,
    checkpoint_in,
    listed,
    print_designs,
    progress_bar,
)
from lenswright.cli.measuring import Scheduler

if TYPE_CHECKING:
    from lenswright.designer.sources import Source
    from lenswright.designer.spec import Spec


def design(
    spec: Annotated[Path | None, Argument(help="A specification in TOML.")] = None,
    out: Annotated[Path, Option(help="The folder for the results.")] = Path("results"),
    efl: Annotated[float | None, Option(help="Focal length in mm.")] = None,
    object_distance: Annotated[
        float | None, Option(help="To the first surface, in mm.  [default: infinite]")
    ] = None,
    magnification: Annotated[float | None, Option(help="Image size over object size.")] = None,
    f_number: Annotated[float | None, Option(help="Aperture as efl over the pupil.")] = None,
    na: Annotated[float | None, Option(help="Aperture as the image's NA.")] = None,
    entrance_pupil: Annotated[float | None, Option(help="Aperture as a diameter in mm.")] = None,
    working_f_number: Annotated[float | None, Option(help="Aperture as 1 / (2 na).")] = None,
    object_na: Annotated[float | None, Option(help="Aperture as the object's NA.")] = None,
    half_field_deg: Annotated[float | None, Option(help="Half field, 0 to 45.")] = None,
    image_height: Annotated[float | None, Option(help="Half field in mm at the image.")] = None,
    object_height: Annotated[float | None, Option(help="Half field in mm at the object.")] = None,
    wavelengths: Annotated[
        str | None,
        Option(help="Lines or nm, the primary first, or a band: 450-850.  [default: d,C,F]"),
    ] = None,
    cover_glass: Annotated[float | None, Option(help="Of glass on the image, in mm.")] = None,
    stop: Annotated[
        str | None, Option(help="free, front, or the element before it.  [default: free]")
    ] = None,
    min_elements: Annotated[int | None, Option(help="[default: 1]")] = None,
    max_elements: Annotated[int | None, Option(help="Up to 12.  [default: 6]")] = None,
    sequence: Annotated[str | None, Option(help="Fixed groups, such as 1-2-1.")] = None,
    glasses: Annotated[
        str | None, Option(help="Patterns, such as schott:N-*,ohara.  [default: any]")
    ] = None,
    catalog: Annotated[
        list[Path] | None, Option(metavar="FILE.agf", help="Design on this catalog's glass.")
    ] = None,
    goal: Goal = None,
    grade: Grade = None,
    count: Annotated[int, Option(help="How many designs.")] = 8,
    seed: Seed = 0,
    threads: Threads = None,
    time: Seconds = None,
    scheduler: Scheduler = None,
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
    keeps what it has found. If the search is killed, the same command goes on from its checkpoint.
    """
    specification = _specification(
        spec,
        efl=efl,
        object_distance=object_distance,
        magnification=magnification,
        working_f_number=working_f_number,
        object_na=object_na,
        object_height=object_height,
        cover_glass=cover_glass,
        stop=stop,
        catalogs=catalog or None,
        goal=goal,
        grade=grade,
        f_number=f_number,
        na=na,
        entrance_pupil=entrance_pupil,
        half_field_deg=half_field_deg,
        image_height=image_height,
        wavelengths=listed(wavelengths),
        min_elements=min_elements,
        max_elements=max_elements,
        sequence=sequence,
        glasses=listed(glasses),
    )
    from lenswright.designer import job
    from lenswright.report.design_folder import check_folder, save_designs
    from lenswright.report.design_report import RANKED_BY

    check_folder(out, overwrite=overwrite)
    with checkpoint_in(out) as checkpoint, progress_bar() as show:
        result = job.design(
            specification,
            count=count,
            seed=seed,
            threads=threads,
            time=time,
            starts=cast("Source", starts.lower()),
            model=model,
            progress=show,
            scheduler=scheduler,
            checkpoint=checkpoint,
        )
        save_designs(result, out, overwrite=overwrite)
    print_designs(result.designs)
    typer.echo(f"Ranked by {RANKED_BY[result.ranked_by]}. Nine builds in ten meet 'as built'.")
    if result.stop_reason == "interrupted":
        typer.echo("Interrupted: these are the best lenses found so far.")
    for note in result.notes:
        typer.echo(note)
    typer.echo(f"Open {out / 'report.html'}. The lenses are beside it, as .zmx files.")


def _specification(path: Path | None, **options: Any) -> "Spec":
    from lenswright.designer.spec import Spec
    from lenswright.errors import InputError

    given = {key: value for key, value in options.items() if value is not None}
    if not (path or given):
        raise InputError(
            "Give a specification file, or at least --efl, --f-number and --half-field-deg."
        )
    return Spec.load(path, **given) if path else Spec(**given)
