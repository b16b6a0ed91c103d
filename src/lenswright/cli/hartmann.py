"""`lenswright hartmann`: measure and judge spectacle lenses."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import asdict
from itertools import repeat
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lenswright.cli import hartmann_bench, hartmann_stock
from lenswright.cli.hartmann_options import (
    BenchFile,
    Reference,
    frame_files,
    print_prescription,
    table_heading,
)
from lenswright.cli.measuring import (
    AsJson,
    CsvFile,
    Overwrite,
    ReportFile,
    Scheduler,
    refuse_outputs,
)
from lenswright.errors import InputError, LenswrightError, MeasurementError

if TYPE_CHECKING:
    from lenswright.hartmann import Bench, LensForm, Measurement

app = typer.Typer(
    help="Measure spectacle lenses on a Hartmann focimeter.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Frames = Annotated[list[Path], typer.Argument(help="Frames of lenses, or folders of them.")]
Index = Annotated[float | None, typer.Option(help="The lenses' refractive index, if known.")]
BackRadius = Annotated[
    float | None, typer.Option(help="The back surface's radius in mm, if known. Concave is plus.")
]
# Status 1 is bad input, and 2 a mistyped command.
_STATUS = {"error": 1, "fail": 3, "undecided": 4}
_UNCALIBRATED = "The bench is not calibrated, so the intervals leave out errors in its distances."


@app.command()
def measure(
    frames: Frames,
    bench: BenchFile,
    reference: Reference,
    index: Index = None,
    back_radius: BackRadius = None,
    plus_cylinder: Annotated[
        bool, typer.Option("--plus-cylinder", help="Write the cylinder as a plus power.")
    ] = False,
    as_json: AsJson = False,
    csv: CsvFile = None,
    report: ReportFile = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Give each frame's sphere, cylinder, axis and prism. Status 1 if a frame is refused."""
    from lenswright.files import write_file
    from lenswright.formats.tables import csv_cells, csv_text
    from lenswright.hartmann import FLAGS, Bench, LensForm
    from lenswright.hartmann.measurement import COLUMNS

    refuse_outputs(csv, report, overwrite=overwrite)
    geometry, files = Bench.load(bench), frame_files(frames)
    form = LensForm(index=index, back_radius=back_radius)
    if report:
        from lenswright.report.hartmann import HartmannReport

        page = HartmannReport(geometry, plus_cylinder=plus_cylinder)
    header, rows, seen = ["file", *COLUMNS, "error"], [], set()
    width = max(len(str(file)) for file in files)
    results = _results(geometry, reference, files, [form] * len(files), as_json, scheduler)
    for place, (file, result) in enumerate(zip(files, results, strict=True)):
        row: dict[str, Any] = {"file": str(file)}
        if isinstance(result, LenswrightError):
            row["error"] = str(result)
        else:
            row |= result.as_dict(plus_cylinder=plus_cylinder)
        seen |= set(row.get("flags", ["error"]))
        if as_json:
            typer.echo(json.dumps(row))
        else:
            if place == 0:
                typer.echo(table_heading(width))
            print_prescription(row, width)
        if csv:
            rows.append(csv_cells(row, header))
        if report:
            page.add(file, result)
    if not as_json:
        for flag in sorted(seen & set(FLAGS)):
            typer.echo(f"{flag}: {FLAGS[flag]}")
        if not geometry.calibrated:
            typer.echo(_UNCALIBRATED)
    if csv:
        write_file(csv, csv_text([header, *rows]), overwrite=overwrite)
    if report:
        write_file(report, page.html(), overwrite=overwrite)
    raise typer.Exit("error" in seen)


@app.command()
def judge(
    bench: BenchFile,
    reference: Reference,
    frames: Annotated[list[Path] | None, typer.Argument(help="Frames, with --order.")] = None,
    order: Annotated[
        str | None, typer.Option(help="The prescription ordered, such as '-2.25 -0.50 x 90'.")
    ] = None,
    prism_x: Annotated[float, typer.Option(help="Prism ordered, in cm/m, base right.")] = 0.0,
    prism_y: Annotated[float, typer.Option(help="Prism ordered, in cm/m, base up.")] = 0.0,
    orders: Annotated[
        Path | None, typer.Option(help="A table of frames and their orders, instead.")
    ] = None,
    tolerances: Annotated[
        Path | None, typer.Option(help="Limits, as `hartmann tolerances` prints them.")
    ] = None,
    index: Index = None,
    back_radius: BackRadius = None,
    as_json: AsJson = False,
    scheduler: Scheduler = None,
) -> None:
    """Compare lenses with their orders. Status 0: pass, 3: fail, 4: undecided, 1: error."""
    from lenswright import hartmann

    limits = hartmann.Tolerances.load(tolerances) if tolerances else hartmann.Tolerances.default()
    common = hartmann.LensForm(index=index, back_radius=back_radius).model_dump()
    if orders and not (order or frames or prism_x or prism_y):
        lenses = hartmann.read_lens_list(orders)
    elif order and frames and not orders:
        ordered = hartmann.Prescription.parse(order, prism_x, prism_y)
        lenses = [hartmann.KnownLens(file, ordered) for file in frame_files(frames)]
    else:
        raise InputError("Give either frames and --order, or --orders alone.")
    files = [Path(str(lens.frame)) for lens in lenses]
    forms = [hartmann.LensForm(**common | one.form.model_dump(exclude_none=True)) for one in lenses]
    geometry = hartmann.Bench.load(bench)
    results = _results(geometry, reference, files, forms, as_json, scheduler)
    outcomes: Counter[str] = Counter()
    for file, lens, result in zip(files, lenses, results, strict=True):
        row: dict[str, Any] = {"file": str(file)}
        if isinstance(result, LenswrightError):
            outcome, reasons = "error", [str(result)]
            row["error"] = str(result)
        else:
            judgement = hartmann.judge(result, lens.prescription, limits)
            row |= asdict(judgement) | result.as_dict()
            outcome, reasons = judgement.verdict, [*result.flags]
            reasons += [str(check) for check in judgement.checks if check.verdict != "pass"]
        outcomes[outcome] += 1
        line = f"{outcome.upper():<9}  {file}  {'; '.join(reasons)}".rstrip()
        typer.echo(json.dumps(row) if as_json else line)
    if not (as_json or geometry.calibrated):
        typer.echo(_UNCALIBRATED)
    raise typer.Exit(next((status for name, status in _STATUS.items() if outcomes[name]), 0))


@app.command()
def tolerances() -> None:
    """Print the default tolerance table, to save and edit."""
    # By its place, since importing `hartmann` would load Numba.
    table = Path(__file__).parents[1] / "hartmann" / "default_tolerances.toml"
    typer.echo(table.read_text(encoding="utf-8"), nl=False)


def _results(
    bench: "Bench",
    reference: Path,
    files: list[Path],
    forms: "list[LensForm]",
    as_json: bool,
    scheduler: str | None,
) -> "Iterator[Measurement | LenswrightError]":
    from lenswright.hartmann.focimeter import Focimeter

    try:
        focimeter = Focimeter(bench, reference)
    except MeasurementError as error:
        if not as_json:
            raise
        return repeat(error, len(files))  # a program expects its line for every frame
    return focimeter.measure_all(files, forms, scheduler=scheduler)


app.command()(hartmann_bench.calibrate)
app.command()(hartmann_bench.simulate)
app.command()(hartmann_stock.train)
app.command()(hartmann_stock.classify)
