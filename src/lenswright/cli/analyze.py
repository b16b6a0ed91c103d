"""`lenswright analyze`."""

import json
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lenswright.cli.lens_options import (
    Aim,
    Catalogs,
    Configuration,
    Report,
    announce_compiling,
    check_report,
)
from lenswright.cli.measuring import Overwrite
from lenswright.errors import InputError, LenswrightError

if TYPE_CHECKING:
    from lenswright.analysis.summary import Analysis

MAX_REPORT_FILES = 200  # at about 0.4 MB each, a browser still opens the page
_FILES_PER_PROCESS = 24  # fewer do not repay its start


@dataclass(frozen=True)
class _Outcome:
    file: str
    text: str
    error: str = ""
    analysis: "Analysis | None" = None


@dataclass(frozen=True)
class _Job:
    catalogs: list[Path]
    configuration: int | None
    full_pupil: bool
    aim: bool
    as_json: bool
    keep: bool  # whether the analysis is wanted afterwards

    def __call__(self, file: str) -> _Outcome:
        from lenswright.analysis import summary
        from lenswright.formats.lens_files import read_lens

        try:
            lens = read_lens(file, catalogs=self.catalogs, configuration=self.configuration)
            lens = replace(lens, ray_aiming=True) if self.aim else lens
            analysis = summary.analyze(lens, full_pupil=self.full_pupil)
            text = _line(file, analysis) if self.as_json else _tables(file, analysis)
        except LenswrightError as error:
            return _Outcome(file, json.dumps({"file": file, "error": str(error)}), str(error))
        return _Outcome(file, text, analysis=analysis if self.keep else None)


def analyze(
    files: Annotated[
        list[str],
        typer.Argument(metavar="FILE...", help=".zmx, .seq or .json files, or typed tables."),
    ],
    catalog: Catalogs = None,
    configuration: Configuration = None,
    full_pupil: Annotated[
        bool, typer.Option("--full-pupil", help="Let no stated semi-diameter stop a ray.")
    ] = False,
    aim: Aim = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON a file.")] = False,
    report: Report = None,
    overwrite: Overwrite = False,
) -> None:
    """Analyse lens files: first order, spots, wavefront, MTF and more."""
    # Our matrices are small, and OpenBLAS's waiting threads would take cores from other files.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    from lenswright.files import write_file
    from lenswright.formats.lens_files import load_catalog
    from lenswright.trace.beam_kernels import trace_bundles

    if report:
        check_report(report, overwrite)
        if len(files) > MAX_REPORT_FILES:
            raise InputError(
                f"A report holds up to {MAX_REPORT_FILES} lenses, and there are {len(files)}. "
                "Split them, or use --json."
            )
    load_catalog(catalog or ())
    announce_compiling(trace_bundles)
    job = _Job(catalog or [], configuration, full_pupil, aim, as_json, keep=bool(report))
    analyses, errors = {}, {}
    for outcome in _each(job, files):
        if as_json or not outcome.error:
            typer.echo(outcome.text)
        else:
            named = outcome.file in outcome.error
            typer.echo(f"Error: {'' if named else outcome.file + ': '}{outcome.error}", err=True)
        if outcome.error:
            errors[outcome.file] = outcome.error
        elif outcome.analysis:
            analyses[outcome.file] = outcome.analysis
    if report and analyses:
        from lenswright.report.analysis_report import analysis_report

        # A page gets forwarded, so it names folders only where it must.
        distinct = len({Path(file).name for file in files}) == len(set(files))
        titled = {Path(file).name if distinct else file: one for file, one in analyses.items()}
        write_file(report, analysis_report(titled, errors), overwrite=overwrite)
        typer.echo(f"Wrote {report}.", err=True)
    if errors:
        raise typer.Exit(1)


def _each(job: Callable[[str], _Outcome], files: list[str]) -> Iterator[_Outcome]:
    """The outcomes in order. Many files are shared among processes."""
    from lenswright.compiled import available_threads

    workers = min(available_threads(), len(files) // _FILES_PER_PROCESS)
    if workers < 2:
        yield from map(job, files)
        return
    from concurrent.futures import ProcessPoolExecutor

    yield job(files[0])  # forked workers inherit what this loads
    pool = ProcessPoolExecutor(workers)
    try:
        yield from pool.map(job, files[1:], chunksize=8)
    finally:
        pool.shutdown(cancel_futures=True)


def _line(file: str, analysis: "Analysis") -> str:
    from lenswright.analysis.figures import figures

    return json.dumps({"file": file, **figures(analysis)}, allow_nan=False)


def _tables(file: str, analysis: "Analysis") -> str:
    from lenswright.analysis.figures import figures
    from lenswright.report.lens_tables import field_table, first_order_table

    found = figures(analysis)
    title = f"{file}: {found['name']}" if found["name"] else file
    notes = "\n".join(f"Note: {note}" for note in (*analysis.notes, *analysis.missing.values()))
    tables = (table for table in (first_order_table(found), field_table(found)) if table.rows)
    return "\n\n".join(filter(None, [title, *map(str, tables), notes])) + "\n"
