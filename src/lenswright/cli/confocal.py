"""`lenswright confocal`: measure microlens arrays."""

import json
import sys
from collections import Counter
from contextlib import ExitStack
from enum import StrEnum
from typing import Annotated, Any

import typer

from lenswright.cli import confocal_bench
from lenswright.cli.confocal_bench import ScanFile, SetupFile, ZStart, ZStep
from lenswright.cli.measuring import (
    AsJson,
    CsvFile,
    Overwrite,
    ReportFile,
    Scheduler,
    refuse_outputs,
)

app = typer.Typer(
    help="Measure microlens arrays from a confocal axial scan.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

_LISTED = 200  # a longer table on a terminal helps nobody


class Method(StrEnum):
    fit = "fit"
    network = "network"


class Astigmatism(StrEnum):
    auto = "auto"
    always = "always"
    never = "never"


@app.command()
def measure(
    scans: ScanFile,
    setup: SetupFile,
    method: Annotated[
        Method, typer.Option(help="Maximum likelihood, or the published network.")
    ] = Method.fit,
    z_step_um: ZStep = None,
    z_start_um: ZStart = 0.0,
    astigmatism: Annotated[
        Astigmatism, typer.Option(help="When to fit it: auto is where the scans show it.")
    ] = Astigmatism.auto,
    network_range: Annotated[
        tuple[float, float], typer.Option(help="The w040 that the network is trained over.")
    ] = (-0.7, 0.3),
    nominal: Annotated[float, typer.Option(help="The w040 that was designed, in waves.")] = 0.0,
    tolerance: Annotated[
        float, typer.Option(help="How far from nominal a good lens may be, in waves.")
    ] = 0.25,
    columns: Annotated[
        int | None, typer.Option(min=1, help="Lenses in a row, to map those of a table.")
    ] = None,
    as_json: AsJson = False,
    csv: CsvFile = None,
    report: ReportFile = None,
    overwrite: Overwrite = False,
    scheduler: Scheduler = None,
) -> None:
    """Give each lens's spherical aberration, in waves, and its focus."""
    from lenswright import confocal
    from lenswright.files import write_file, writing
    from lenswright.formats.tables import csv_cells, csv_text

    refuse_outputs(csv, report, overwrite=overwrite)
    bench = confocal.Setup.load(setup)
    limits = confocal.Limits(nominal=nominal, tolerance=tolerance)
    data = confocal.read_scans(scans, z_step_um, z_start_um)
    if report:
        from lenswright.report.confocal import ConfocalReport

        page = ConfocalReport(data, bench, limits, method.value, columns)
    flags: Counter[str] = Counter()
    verdicts: Counter[str] = Counter()
    width = max(map(len, [*data.names[:_LISTED], "Lens"]))
    blocks = confocal.measure_blocks(
        data, bench, method.value, astigmatism.value, network_range, scheduler=scheduler
    )
    with ExitStack() as outputs:
        table = outputs.enter_context(writing(csv, overwrite=overwrite)) if csv else None
        for number, block in enumerate(blocks):
            if as_json:
                sys.stdout.write("".join(json.dumps(row) + "\n" for row in block.rows()))
            elif len(data.names) <= _LISTED:
                lines = [_heading(width)] * (number == 0)
                typer.echo("\n".join(lines + [_line(row, width) for row in block.rows()]))
            if table:
                header = list(block.columns)
                rows = (csv_cells(row, header) for row in block.rows())
                table.write(csv_text([*[header] * (number == 0), *rows]).encode())
            if report:
                page.add(block)
            flags.update({name: int(block.flagged(name).sum()) for name in confocal.FLAGS})
            verdicts.update(limits.count(block))
    if report:
        write_file(report, page.html(), overwrite=overwrite)
    if not as_json:
        counts = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items())
        typer.echo(
            f"{len(data.names):,} lenses against {nominal:g} ± {tolerance:g} waves: {counts}."
        )
        for name in +flags:
            typer.echo(f"{name} ({flags[name]:,}): {confocal.FLAGS[name]}")
        if not bench.calibrated:
            typer.echo("The set-up is not calibrated, so ± leaves out errors in its values.")
        if len(data.names) > _LISTED and not csv:
            typer.echo("For each lens's values, add --csv FILE or --json.")


def _heading(width: int) -> str:
    titles = f"{'w040, waves':>17}{'Focus, µm':>19}{'Astigmatism':>17}"
    return f"{'Lens':<{width}}{titles}  (± is the 95% interval)"


def _line(row: dict[str, Any], width: int) -> str:
    def cell(name: str, sigma: str, form: str) -> str:
        if row[name] is None or row[sigma] is None:
            return "–"
        return f"{row[name]:{form}} ±{1.96 * row[sigma]:{form.lstrip('+')}}"

    return (
        f"{row['lens']:<{width}}{cell('w040', 'w040_sigma', '+z.4f'):>17}"
        f"{cell('focus_um', 'focus_sigma_um', '+z.2f'):>19}"
        f"{cell('astigmatism', 'astigmatism_sigma', '.3f'):>17}  {' '.join(row['flags'])}"
    ).rstrip()


app.command()(confocal_bench.calibrate)
app.command()(confocal_bench.plan)
app.command()(confocal_bench.simulate)
