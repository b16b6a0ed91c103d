"""Routes that measure uploaded frames and scans, or simulated ones."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, Literal

from fastapi import APIRouter, Request

from lenswright import confocal, hartmann
from lenswright.errors import InputError, LenswrightError
from lenswright.formats.images import SUFFIXES
from lenswright.formats.tables import csv_cells, csv_text
from lenswright.hartmann.measurement import COLUMNS
from lenswright.web.context import Context, Served
from lenswright.web.examples import confocal_example, hartmann_example
from lenswright.web.jobs import Job
from lenswright.web.models import ConfocalRequest, HartmannRequest, JobState

router = APIRouter(tags=["Measure"])


@router.post("/api/hartmann", status_code=202)
async def start_hartmann(body: HartmannRequest, request: Request, context: Served) -> JobState:
    """Measure spectacle lenses. `measured.frames` will have a row for each frame."""
    if not body.frames:
        raise InputError("Add at least one frame of a lens, besides the reference.")
    job = Job("hartmann", await request.json(), context.files([body.reference, *body.frames]))
    return context.state(context.jobs.submit(job, partial(_hartmann, context, body)))


@router.post("/api/confocal", status_code=202)
async def start_confocal(body: ConfocalRequest, request: Request, context: Served) -> JobState:
    """Measure a microlens array. `measured` will count the lenses; results.csv lists them."""
    if not body.scans:
        raise InputError("Add a table of scans, a TIFF stack, or a stack's frames.")
    job = Job("confocal", await request.json(), context.files(body.scans))
    return context.state(context.jobs.submit(job, partial(_confocal, context, body)))


@router.post("/api/{method}/example", status_code=202)
async def start_example(method: Literal["hartmann", "confocal"], context: Served) -> JobState:
    """Simulate frames and measure them. The job's notes give the true values."""

    def work(job: Job) -> None:
        if method == "hartmann":
            _hartmann(context, hartmann_example(context, job), job)
        else:
            _confocal(context, confocal_example(context, job), job)

    return context.state(context.jobs.submit(Job(method, {}, simulated=True), work))


def _hartmann(context: Context, body: HartmannRequest, job: Job) -> None:
    from lenswright.report.hartmann import HartmannReport

    job.advance("measuring", 0.0)
    frames = [job.files[key] for key in body.frames]
    results = hartmann.Focimeter(body.bench, job.files[body.reference]).measure_all(
        frames, body.form
    )
    report = HartmannReport(body.bench, plus_cylinder=body.plus_cylinder)
    rows: list[dict[str, Any]] = []
    for frame, result in zip(frames, results, strict=True):
        report.add(frame, result)
        if isinstance(result, LenswrightError):
            rows.append({"file": frame.name, "error": context.for_page(str(result))})
        else:
            rows.append({"file": frame.name} | result.as_dict(plus_cylinder=body.plus_cylinder))
        job.advance("measuring", len(rows) / len(frames))
    header = ["file", *COLUMNS, "error"]
    with _offering(context, job, "results.csv") as table:
        table.write(csv_text([header, *(csv_cells(row, header) for row in rows)]).encode())
    _offer_report(context, job, report.html())
    job.measured = {"frames": rows}


def _confocal(context: Context, body: ConfocalRequest, job: Job) -> None:
    from lenswright.report.confocal import ConfocalReport

    job.advance("reading", 0.0)
    scans = _read_scans(context, body, [job.files[key] for key in body.scans])
    job.advance("measuring", 0.0)
    limits = confocal.Limits(nominal=body.nominal, tolerance=body.tolerance)
    report = ConfocalReport(scans, body.setup, limits, body.method, body.columns)
    verdicts: Counter[str] = Counter()
    with _offering(context, job, "results.csv") as table:
        for block in confocal.measure_blocks(scans, body.setup, body.method, body.astigmatism):
            header = list(block.columns)
            rows = [csv_cells(row, header) for row in block.rows()]
            table.write(csv_text(rows if verdicts else [header, *rows]).encode())
            report.add(block)
            verdicts.update(limits.count(block))
            job.advance("measuring", verdicts.total() / len(scans.names))
    _offer_report(context, job, report.html())
    job.measured = {"lenses": len(scans.names), **verdicts}


def _read_scans(context: Context, body: ConfocalRequest, files: list[Path]) -> confocal.Scans:
    if len(files) == 1:
        return confocal.read_scans(files[0], body.z_step_um, body.z_start_um)
    if any(file.suffix.lower() not in SUFFIXES for file in files):
        raise InputError("Several files must all be frames of one stack. Measure tables singly.")
    if len({file.name.casefold() for file in files}) < len(files):
        raise InputError("Two frames have the same name, so their order is unknown.")
    with TemporaryDirectory(dir=context.store.folder) as parent:
        folder = Path(parent, "The stack")
        folder.mkdir()
        for file in files:
            (folder / file.name).hardlink_to(file)
        return confocal.read_scans(folder, body.z_step_um, body.z_start_um)


@contextmanager
def _offering(context: Context, job: Job, name: str) -> Iterator[BinaryIO]:
    """Write a result to the store, so that finished jobs take no memory."""
    with context.store.adding(name) as file, file.path.open("wb") as stream:
        yield stream
    job.downloads = job.downloads | {name: partial(context.store.path, file.id)}


def _offer_report(context: Context, job: Job, html: str) -> None:
    with _offering(context, job, "report.html") as page:
        page.write(context.store.without_folders(html).encode())
