"""Routes for what every flow needs: uploads, a job's state, and downloads."""

import time
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import anyio
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import FileResponse

from lenswright import __version__, confocal, hartmann
from lenswright.designer.spec import Spec
from lenswright.errors import FileError, InputError
from lenswright.inputs import InputModel, read_toml
from lenswright.web.bounds import Refusal
from lenswright.web.context import KnownJob, Served
from lenswright.web.guards import UPLOAD_PATH
from lenswright.web.models import FormValues, JobState, Status, UploadedFile, without_paths

router = APIRouter(tags=["Jobs and files"])

_LONGEST_WAIT_S, _GLANCE_S = 0.25, 0.01
_STALLED_S = 60
_RAW_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": {}}}}
_MODELS: dict[str, type[InputModel]] = {
    "spec": Spec,
    "bench": hartmann.Bench,
    "setup": confocal.Setup,
}


@router.get("/api/status")
async def status(context: Served) -> Status:
    """The version, and whether a search would start at once."""
    return Status(version=__version__, ready=context.jobs.ready.is_set())


@router.post(UPLOAD_PATH, status_code=201, openapi_extra=_RAW_BODY)
async def upload(
    name: Annotated[str, Query(max_length=1000, description="Only a label, with the extension.")],
    request: Request,
    context: Served,
) -> UploadedFile:
    """Store the request's body as a file, and give the id by which other requests name it."""
    with context.store.adding(name, int(request.headers.get("content-length", 0))) as file:
        async with await anyio.open_file(file.path, "wb") as stream:
            with anyio.move_on_after(_STALLED_S) as patience:
                async for chunk in request.stream():
                    await stream.write(chunk)
                    patience.deadline = anyio.current_time() + _STALLED_S
        if patience.cancelled_caught:
            raise Refusal(408, f"The upload of {file.path.name} stalled. Add the file again.")
    return UploadedFile(id=file.id, name=file.path.name)


@router.get("/api/files/{file_id}/{kind}")
def values(file_id: str, kind: Literal["spec", "bench", "setup"], context: Served) -> FormValues:
    """Read an uploaded TOML file as a specification, a Hartmann bench or a confocal set-up."""
    path, notes = context.store.path(file_id), list[str]()
    keys = read_spec(path, notes) if kind == "spec" else read_toml(path)
    try:
        model = _MODELS[kind](**keys)
    except InputError as error:  # the fault is in the file, not in a field of the form
        raise FileError(f"{path.name}: {error}") from None
    return FormValues(values=model.model_dump(exclude_unset=True, exclude_none=True), notes=notes)


@router.get("/api/jobs/{job_id}")
async def job_state(
    job: KnownJob,
    context: Served,
    after: Annotated[int, Query(description="Wait up to 0.25 s for a later revision.")] = -1,
) -> JobState:
    """A job's progress and results. A job that nobody asks after is stopped."""
    deadline = time.monotonic() + _LONGEST_WAIT_S
    while job.active and job.revision <= after and time.monotonic() < deadline:
        await anyio.sleep(_GLANCE_S)
    return context.state(job)


@router.post("/api/jobs/{job_id}/stop")
async def stop(job: KnownJob, context: Served) -> JobState:
    """Stop a job. A search polishes what it has found, and keeps it."""
    if job.active:
        context.jobs.cancel(job)
    return context.state(job)


@router.get("/api/jobs/{job_id}/downloads/{name}", response_class=Response)
async def download(name: str, job: KnownJob, request: Request, context: Served) -> Response:
    """One of the files that the job's `downloads` lists."""
    if not (make := job.downloads.get(name)):
        raise Refusal(404, f"This run offers {', '.join(job.downloads) or 'no file'}.")
    return attachment(name, await context.draw(request, make))


def attachment(name: str, content: str | bytes | Path) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
    if isinstance(content, Path):
        return FileResponse(content, headers=headers)
    return Response(content, headers=headers, media_type="application/octet-stream")


def read_spec(path: Path, notes: list[str]) -> dict[str, Any]:
    """The keys of an uploaded specification, whose own paths are never followed."""
    given = read_toml(path)
    for key in [key for key in given if key.lower() == "catalogs"]:
        if named := given.pop(key):
            notes.append(f"{path.name} names the catalogs {named}. Only those that you add count.")
    try:
        without_paths(given)
    except ValueError as error:
        raise FileError(f"{path.name}: {error}") from None
    return given


def portable(spec: Spec) -> Spec:
    """The specification for a folder that holds the user's catalogs beside it."""
    return spec.model_copy(update={"catalogs": tuple(Path(one).name for one in spec.catalogs)})
