"""Routes that design lenses."""

import io
import zipfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fastapi import APIRouter, Request

from lenswright.designer.job import design
from lenswright.designer.result import Design, DesignResult
from lenswright.designer.spec import Spec
from lenswright.report.design_folder import save_designs
from lenswright.report.design_report import RANKED_BY, design_report
from lenswright.web.api_jobs import portable
from lenswright.web.bounds import Refusal
from lenswright.web.context import KnownJob, Served
from lenswright.web.jobs import Candidate, Job
from lenswright.web.models import DesignRequest, JobState

router = APIRouter(tags=["Design"])


@router.post("/api/designs/check")
async def check(body: DesignRequest) -> dict[str, str]:
    """Check a request's values, and say in words what its specification asks for."""
    return dict(body.spec.summary())


@router.post("/api/designs", status_code=202)
async def start_design(body: DesignRequest, request: Request, context: Served) -> JobState:
    """Start a search. Its `lenses` are checked designs from the first, and improve as it runs."""
    job = Job("design", await request.json(), context.files(body.catalogs), grade=body.spec.grade)
    job.downloads["spec.toml"] = portable(_with_uploads(body.spec, job)).to_toml
    return context.state(context.jobs.submit(job, partial(_search, body)))


@router.post("/api/jobs/{job_id}/further", status_code=202)
async def search_further(job: KnownJob, context: Served) -> JobState:
    """Go on from where a search ended. The best design never gets worse."""
    if job.kind != "design":
        raise Refusal(409, "Only a design run can be searched further.")
    context.files(job.files)
    return context.state(context.jobs.submit(job, partial(_search, DesignRequest(**job.request))))


def _search(body: DesignRequest, job: Job) -> None:
    def show(designs: tuple[Design, ...]) -> None:
        job.show(Candidate.of(one.name, one) for one in designs)

    def preview(designs: tuple[Design, ...]) -> None:
        # A further search must beat the last result before it takes its place.
        if last := job.result:
            best, bar = (one[0].score(last.ranked_by) for one in (designs, last.designs))
            if best >= bar or len(designs) < len(last.designs):
                return
        show(designs)

    job.result = result = design(
        _with_uploads(body.spec, job),
        count=body.count,
        seed=body.seed,
        time=body.time,
        progress=job.follow,
        preview=preview,
        stop=job.stop,
        further=job.result,
    )
    public = replace(result, spec=portable(result.spec))
    job.notes, job.ranked_by = result.notes, RANKED_BY[result.ranked_by]
    job.downloads = job.downloads | {
        "report.html": partial(design_report, public),
        "designs.zip": partial(_zipped, public),
    }
    show(result.designs)


def _with_uploads(spec: Spec, job: Job) -> Spec:
    return spec.model_copy(update={"catalogs": tuple(map(str, job.files.values()))})


def _zipped(result: DesignResult) -> bytes:
    content = io.BytesIO()
    with TemporaryDirectory() as folder, zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as zip:
        save_designs(result, folder)
        for path in sorted(Path(folder).iterdir()):
            zip.write(path, path.name)
    return content.getvalue()
