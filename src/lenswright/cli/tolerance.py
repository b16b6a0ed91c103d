"""`lenswright tolerance`."""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from lenswright.cli.lens_options import (
    LENS_FILE_HELP,
    Aim,
    Catalogs,
    Configuration,
    Report,
    announce_compiling,
    check_report,
)
from lenswright.cli.measuring import AsJson, Overwrite, Seed
from lenswright.errors import InputError


def tolerance(
    file: Annotated[Path | None, typer.Argument(metavar="FILE", help=LENS_FILE_HELP)] = None,
    grade: Annotated[
        str, typer.Option(metavar="NAME", help="commercial, precision, high, or your .toml file.")
    ] = "precision",
    print_grade: Annotated[
        bool, typer.Option("--print-grade", help="Only print the grade, as a file to edit.")
    ] = False,
    trials: Annotated[int, typer.Option(help="How many lenses to build at random.")] = 1000,
    seed: Seed = 0,
    threshold: Annotated[
        float | None,
        typer.Option(
            metavar="WAVES",
            help="The RMS wavefront error that a good build meets. By default 0.07, or 1.5 times "
            "the nominal error if that is more.",
        ),
    ] = None,
    focus_gap: Annotated[
        int | None,
        typer.Option(
            metavar="SURFACE",
            help="Refocus by the gap after this surface; 0 is the object. By default the working "
            "distance.",
        ),
    ] = None,
    catalog: Catalogs = None,
    configuration: Configuration = None,
    aim: Aim = False,
    as_json: AsJson = False,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Predict a lens's performance once built. Give percentiles, yield and the worst offenders."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # its waiting threads would slow the trials
    from lenswright.analysis.tolerance_grades import load_grade

    limits = load_grade(grade)
    if print_grade:
        typer.echo(limits.to_toml(), nl=False)
        return
    if file is None:
        raise InputError("Name a lens file, or pass --print-grade.")
    if report:
        check_report(report, overwrite)

    from lenswright.analysis import tolerance as analysis
    from lenswright.analysis.tolerance_figures import tolerance_figures
    from lenswright.files import write_file
    from lenswright.formats.lens_files import read_lens
    from lenswright.report.tolerance_report import tolerance_report, tolerance_text
    from lenswright.trace.perturbed_kernels import measure_builds

    lens = read_lens(file, catalogs=catalog or (), configuration=configuration)
    lens = replace(lens, ray_aiming=True) if aim else lens
    announce_compiling(measure_builds)
    result = analysis.tolerance(
        lens, limits, trials=trials, seed=seed, threshold_waves=threshold, focus_gap=focus_gap
    )
    if as_json:
        typer.echo(json.dumps({"file": str(file), **tolerance_figures(result)}, allow_nan=False))
    else:
        typer.echo(tolerance_text(result, f"{file}: {lens.name}" if lens.name else str(file)))
    if report:
        write_file(report, tolerance_report(result, file.name), overwrite=overwrite)
        typer.echo(f"Wrote {report}.", err=True)
