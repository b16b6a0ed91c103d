"""What the routes share: the jobs, the files, and the threads that draw."""

import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, TypeVar

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request

from lenswright.errors import InputError, LenswrightError
from lenswright.web.bounds import Bounds, Refusal
from lenswright.web.forms import OPTION_LABELS
from lenswright.web.jobs import Job, Jobs
from lenswright.web.models import JobState, LensState, Problem, UploadedFile
from lenswright.web.store import FileStore

Result = TypeVar("Result")

_DRAWING_THREADS = 2
_OPTION = re.compile("|".join(rf"{option}\b" for option in OPTION_LABELS))


class Context:
    def __init__(self, folder: Path, bounds: Bounds, warm_up: Callable[[], None]) -> None:
        self.bounds = bounds
        self.jobs = Jobs(bounds, warm_up)
        self.store = FileStore(folder, bounds, self.jobs.files_in_use)
        self._threads, self._drawings = CapacityLimiter(_DRAWING_THREADS), 0

    def files(self, keys: Iterable[str | None]) -> dict[str, Path]:
        return {key: self.store.path(key) for key in keys if key is not None}

    async def draw(self, request: Request, work: Callable[[], Result]) -> Result:
        """Do a short piece of work off the event loop, in its turn, unless its reader has left."""
        if self._drawings >= self.bounds.drawings:
            raise Refusal(429, "The server is busy with other analyses. Try again in a moment.")
        self._drawings += 1
        try:
            async with self._threads:
                if await request.is_disconnected():
                    raise Refusal(499, "The request was withdrawn.")
                return await to_thread.run_sync(work)
        finally:
            self._drawings -= 1

    def for_page(self, text: str) -> str:
        """The library's words, with the page's names for files and for options."""
        named = self.store.without_folders(text)
        return _OPTION.sub(lambda found: f"“{OPTION_LABELS[found[0]]}”", named)

    def problem(self, error: LenswrightError) -> Problem:
        fields = error.fields if isinstance(error, InputError) else {}
        return Problem(
            error=self.for_page(str(error)),
            fields={key: self.for_page(message) for key, message in fields.items()},
        )

    def state(self, job: Job) -> JobState:
        revision = job.revision  # first: a change while the rest is read then shows as news
        return JobState(
            id=job.id,
            kind=job.kind,
            revision=revision,
            state=job.state,
            phase="compiling" if job.state == "queued" and self._compiling(job) else job.phase,
            done=job.done,
            seconds=round(job.seconds, 2),
            stopped=job.stop.is_set(),
            abandoned=job.abandoned,
            simulated=job.simulated,
            problem=self.problem(job.error) if job.error else None,
            notes=[self.for_page(note) for note in job.notes],
            request=job.request,
            files=[UploadedFile(id=key, name=path.name) for key, path in job.files.items()],
            lenses=[LensState.of(one) for one in job.lenses],
            ranked_by=job.ranked_by,
            measured=job.measured,
            downloads=list(job.downloads),
        )

    def _compiling(self, job: Job) -> bool:
        return job.kind in ("design", "improve") and not self.jobs.ready.is_set()


async def _context(request: Request) -> Context:
    context: Context = request.state.context
    return context


Served = Annotated[Context, Depends(_context)]


async def _job(job_id: str, context: Served) -> Job:
    return context.jobs.get(job_id)


KnownJob = Annotated[Job, Depends(_job)]
