"""Jobs: a short queue, threads that work it off, and the results of the latest ones."""

import hashlib
import logging
import secrets
import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal, Self, TypeAlias

from lenswright.designer.result import Design, DesignResult, Progress
from lenswright.errors import LenswrightError
from lenswright.lens.prescription import Lens
from lenswright.web.bounds import Bounds, Refusal

Kind: TypeAlias = Literal["design", "lens", "improve", "hartmann", "confocal"]
State: TypeAlias = Literal["queued", "running", "done", "failed", "cancelled"]
Work: TypeAlias = Callable[["Job"], None]

OUR_FAULT = "This is a fault in Lenswright. The terminal that runs it shows the details."
_KEPT_LENSES = 300  # of a job, so that one which a better lens displaced can still be looked at
_CLOSING_S = 3.0


@dataclass(frozen=True)
class Candidate:
    """A lens on show. Its key follows its content, so a link never gives another lens."""

    key: str
    name: str
    lens: Lens
    design: Design | None = None
    full_pupil: bool = False

    @property
    def stem(self) -> str:
        """What to call its files."""
        return self.name if self.design else Path(self.name).stem

    @classmethod
    def of(cls, name: str, source: Lens | Design, *, full_pupil: bool = False) -> Self:
        key = hashlib.sha256(repr((name, source, full_pupil)).encode()).hexdigest()[:12]
        if isinstance(source, Lens):
            return cls(key, name, source, None, full_pupil)
        return cls(key, name, source.lens, source)


@dataclass
class Job:
    kind: Kind
    request: dict[str, Any]  # as it was made, to fill the form again
    files: dict[str, Path] = field(default_factory=dict)  # the uploads that it reads, by id
    id: str = field(default_factory=lambda: secrets.token_hex(12))
    state: State = "done"
    revision: int = 0  # rises with each change of state or of results
    phase: str = ""
    done: float = 0.0
    began: float | None = None
    ended: float | None = None
    seen: float = field(default_factory=time.monotonic)
    stop: threading.Event = field(default_factory=threading.Event)
    abandoned: bool = False
    simulated: bool = False
    error: LenswrightError | None = None
    notes: tuple[str, ...] = ()
    lenses: tuple[Candidate, ...] = ()
    result: DesignResult | None = None
    ranked_by: str = ""
    grade: str = "precision"
    measured: dict[str, Any] | None = None
    downloads: dict[str, Callable[[], str | bytes | Path]] = field(default_factory=dict)
    _known: dict[str, Candidate] = field(default_factory=dict)

    @property
    def active(self) -> bool:
        return self.state in ("queued", "running")

    @property
    def seconds(self) -> float:
        return 0.0 if self.began is None else (self.ended or time.monotonic()) - self.began

    def show(self, lenses: Iterable[Candidate]) -> None:
        shown = tuple(lenses)
        latest = [*self._known.values(), *shown][-_KEPT_LENSES:]
        self._known, self.lenses = {one.key: one for one in latest}, shown
        self.revision += 1

    def lens(self, key: str) -> Candidate:
        if not (found := self._known.get(key)):
            raise Refusal(404, "This run does not hold that lens. Pick one of its present ones.")
        return found

    def follow(self, progress: Progress) -> None:
        """Note a search's progress. One that is stopped before it has found a lens ends here."""
        if progress.best_spot_um is None:
            self.advance(progress.phase, progress.done)
        self.phase, self.done = progress.phase, progress.done

    def advance(self, phase: str, done: float) -> None:
        """Note the progress of work that has no result until it is whole, or end it if stopped."""
        if self.stop.is_set():
            raise LenswrightError("Stopped.")
        self.phase, self.done = phase, done


class Jobs:
    """One search and one measurement run at a time, since each uses every core."""

    def __init__(self, bounds: Bounds, warm_up: Callable[[], None]) -> None:
        self._bounds = bounds
        self._jobs: OrderedDict[str, Job] = OrderedDict()
        self._waiting: dict[str, Work] = {}
        self._lock = threading.RLock()
        self._closing, self.ready = threading.Event(), threading.Event()
        self._searches: SimpleQueue[Job | None] = SimpleQueue()
        self._measurements: SimpleQueue[Job | None] = SimpleQueue()
        # Daemons, because Ctrl-C must not wait for a compilation.
        self._threads = [
            threading.Thread(target=self._search, args=[warm_up], daemon=True),
            threading.Thread(target=self._work_off, args=[self._measurements], daemon=True),
            threading.Thread(target=self._watch, daemon=True),
        ]
        for thread in self._threads:
            thread.start()

    def close(self) -> None:
        self._closing.set()
        for job in self.active():
            self.cancel(job)
        self._searches.put(None)
        self._measurements.put(None)
        deadline = time.monotonic() + _CLOSING_S
        for thread in self._threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def get(self, key: str) -> Job:
        """The job, which is thereby not abandoned."""
        with self._lock:
            if not (job := self._jobs.get(key)):
                raise Refusal(
                    404,
                    f"The server does not hold that run. It keeps the latest "
                    f"{self._bounds.kept_jobs} until it is closed.",
                )
            self._jobs.move_to_end(key)
            job.seen = time.monotonic()
            return job

    def active(self) -> list[Job]:
        with self._lock:
            return [job for job in self._jobs.values() if job.active]

    def files_in_use(self) -> set[str]:
        return {key for job in self.active() for key in job.files}

    def keep(self, job: Job) -> Job:
        with self._lock:
            self._jobs[job.id] = job
            ended = [one for one in self._jobs.values() if not one.active]
            for one in ended[: -self._bounds.kept_jobs]:
                del self._jobs[one.id]
        return job

    def submit(self, job: Job, work: Work) -> Job:
        """Queue a new job, or more work for one that has ended."""
        with self._lock:
            if job.active:
                raise Refusal(409, "This run has not ended yet.")
            if len(self.active()) >= self._bounds.active_jobs:
                raise Refusal(
                    429,
                    f"The server is busy with {self._bounds.active_jobs} jobs, which is its limit. "
                    "Stop one, or try again when one has ended.",
                )
            job.stop.clear()
            job.error, job.abandoned, job.began, job.ended = None, False, None, None
            job.phase, job.done = "", 0.0
            self._enter(job, "queued")
            self._waiting[job.id] = work
            self.keep(job)
            (self._searches if job.kind in ("design", "improve") else self._measurements).put(job)
        return job

    def cancel(self, job: Job) -> None:
        """A waiting job never starts. A search ends with what it has found."""
        with self._lock:
            job.stop.set()
            if self._waiting.pop(job.id, None):
                self._enter(job, "cancelled")

    def _search(self, warm_up: Callable[[], None]) -> None:
        try:
            warm_up()
        except Exception:
            self._log()
        self.ready.set()
        self._work_off(self._searches)

    def _work_off(self, queue: "SimpleQueue[Job | None]") -> None:
        for job in iter(queue.get, None):
            with self._lock:
                if not (work := self._waiting.pop(job.id, None)):
                    continue
                job.began = time.monotonic()
                self._enter(job, "running")
            state = self._attempt(job, work)
            job.ended = time.monotonic()
            self._enter(job, state)

    def _attempt(self, job: Job, work: Work) -> State:
        try:
            work(job)
        except LenswrightError as error:
            if job.stop.is_set():
                return "cancelled"
            error.__context__ = error.__cause__ = None  # tracebacks hold frames and workspaces
            job.error = error.with_traceback(None)
        except Exception:
            self._log()
            job.error = LenswrightError(OUR_FAULT)
        return "failed" if job.error else "done"

    def _watch(self) -> None:
        while not self._closing.wait(self._bounds.abandoned_s / 10):
            for job in self.active():
                if time.monotonic() - job.seen > self._bounds.abandoned_s and not job.stop.is_set():
                    job.abandoned = True
                    self.cancel(job)

    def _log(self) -> None:
        if not self._closing.is_set():
            logging.getLogger("uvicorn.error").exception("A job failed.")

    @staticmethod
    def _enter(job: Job, state: State) -> None:
        job.state = state
        job.revision += 1
