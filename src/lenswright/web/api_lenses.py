"""Routes that open, analyse, export and improve one lens."""

import json
from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Request, Response

from lenswright.analysis.figures import figures
from lenswright.analysis.summary import Analysis, analyze
from lenswright.analysis.tolerance import Tolerancing, tolerance
from lenswright.analysis.tolerance_figures import tolerance_figures
from lenswright.formats.lens_files import read_lens
from lenswright.formats.lens_json import lens_to_dict
from lenswright.formats.seq_writer import seq_text
from lenswright.formats.zmx_writer import zmx_text
from lenswright.improver.job import improve
from lenswright.report.analysis_report import analysis_report
from lenswright.report.improvement_report import improvement_report
from lenswright.web.api_jobs import attachment, portable, read_spec
from lenswright.web.context import KnownJob, Served
from lenswright.web.jobs import Candidate, Job
from lenswright.web.models import GradeName, ImproveRequest, JobState, LensRequest

router = APIRouter(tags=["Lenses"])

LENS = "/api/jobs/{job_id}/lenses/{key}"


async def _lens(key: str, job: KnownJob) -> Candidate:
    return job.lens(key)


KnownLens = Annotated[Candidate, Depends(_lens)]


@router.post("/api/lenses", status_code=201)
async def open_lens(body: LensRequest, request: Request, context: Served) -> JobState:
    """Read an uploaded lens file. The answer is a finished job that holds the lens."""
    job = Job("lens", await request.json(), context.files([body.file, *body.catalogs]))
    path, catalogs = job.files[body.file], [job.files[key] for key in body.catalogs]
    lens = await context.draw(
        request, partial(read_lens, path, catalogs=catalogs, configuration=body.configuration)
    )
    lens = replace(lens, notes=tuple(map(context.store.without_folders, lens.notes)))
    lens = replace(lens, ray_aiming=True) if body.aim else lens
    job.show([Candidate.of(path.name, lens, full_pupil=body.full_pupil)])
    return context.state(context.jobs.keep(job))


@router.get(LENS + "/analysis")
async def lens_analysis(one: KnownLens, request: Request, context: Served) -> dict[str, Any]:
    """The figures that `lenswright analyze --json` prints."""
    return await context.draw(request, lambda: figures(analysed(one)))


@router.get(LENS + "/tolerance")
async def lens_tolerance(
    one: KnownLens, job: KnownJob, request: Request, context: Served, grade: GradeName | None = None
) -> dict[str, Any]:
    """The figures that `lenswright tolerance --json` prints."""
    return await context.draw(request, lambda: tolerance_figures(toleranced(one, job, grade)))


@router.get(LENS + "/export/{kind}", response_class=Response)
async def export(
    kind: Literal["zmx", "seq", "json", "html"], one: KnownLens, request: Request, context: Served
) -> Response:
    """The lens as a file, or its analysis as a page."""
    writers = {
        "zmx": lambda: zmx_text(one.lens),
        "seq": lambda: seq_text(one.lens),
        "json": lambda: json.dumps(lens_to_dict(one.lens), indent=1) + "\n",
        "html": lambda: analysis_report({one.name: analysed(one)}),
    }
    return attachment(f"{one.stem}.{kind}", await context.draw(request, writers[kind]))


@router.post(LENS + "/improve", status_code=202)
async def start_improving(
    body: ImproveRequest, one: KnownLens, source: KnownJob, request: Request, context: Served
) -> JobState:
    """Start to improve a lens. The job's `lenses` will be the input in focus, and the result."""
    catalogs = source.request.get("catalogs", [])
    job = Job("improve", await request.json(), context.files([body.spec_file, *catalogs]))
    return context.state(context.jobs.submit(job, partial(_improve, body, one, catalogs)))


def analysed(one: Candidate) -> Analysis:
    return analyze(one.lens, full_pupil=one.full_pupil)


def toleranced(one: Candidate, job: Job, grade: str | None) -> Tolerancing:
    return tolerance(one.lens, grade or job.grade)


def _improve(body: ImproveRequest, one: Candidate, catalogs: list[str], job: Job) -> None:
    notes: list[str] = []
    result = improve(
        one.lens,
        read_spec(job.files[body.spec_file], notes) if body.spec_file else None,
        catalogs=[job.files[key] for key in catalogs],
        progress=job.follow,
        stop=job.stop,
        **body.model_dump(exclude={"spec_file"}),
    )
    public = replace(result, spec=portable(result.spec))
    job.notes, job.grade = (*result.notes, *notes), result.spec.grade.lower()
    job.downloads = {
        "report.html": partial(improvement_report, public),
        "spec.toml": public.spec.to_toml,
    }
    pair = (result.refocused or result.before, result.after)
    job.show(Candidate.of(f"{one.stem}-{design.name}", design) for design in pair)
