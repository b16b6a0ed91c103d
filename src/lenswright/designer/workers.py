"""Running the compiled jobs: on threads, each with a workspace of its own, or on any executor."""

import threading
import uuid
from collections.abc import Callable, Iterable
from concurrent.futures import Executor, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, Self, TypeVar

from lenswright.arrays import Record, Records
from lenswright.designer.layout import SEARCH
from lenswright.designer.problem import Problem
from lenswright.designer.stages import Stage
from lenswright.designer.tables import Tables
from lenswright.designer.walk import run_job
from lenswright.optimize.layout import WORK
from lenswright.trace.layout import zeros

Item = TypeVar("Item")
Result = TypeVar("Result")
_thread = threading.local()


class Job(NamedTuple):
    """See `run_job`. Its outcome depends on nothing else but the tables and the stage."""

    kind: int
    lenses: Records
    seed: int = 0
    effort: int = 0
    setting: float = 0.0


class Workers:
    """`executor` runs the search's jobs in the place of this machine's threads."""

    def __init__(self, problem: Problem, threads: int, executor: Executor | None = None) -> None:
        self.problem, self.threads = problem, threads
        self._tables, self._name = Tables.of(problem), uuid.uuid4().hex
        self._pool = ThreadPoolExecutor(threads)
        self._executor = executor or self._pool

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def run(self, stage: Stage, job: Job) -> tuple[Records, int]:
        """On the calling thread: the job's lenses after it, and the work that it took."""
        return _run(self._name, self._tables, stage, job)

    def run_all(self, stage: Stage, jobs: Iterable[Job]) -> list[tuple[Records, int]]:
        return list(self._executor.map(partial(_run, self._name, self._tables, stage), jobs))

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Any task, on this machine's threads. Results are in the order of `items`."""
        return list(self._pool.map(task, items))

    def workspace(self, stage: Stage) -> tuple[Record, Record]:
        """The calling thread's WORK and SEARCH records."""
        return _workspace(self._name, self._tables, stage)


def _workspace(name: str, tables: Tables, stage: Stage) -> tuple[Record, Record]:
    if getattr(_thread, "name", None) != name:
        work, search = zeros(1, WORK), zeros(1, SEARCH)
        work[0]["setting"], search[0] = tables.setting, tables.search
        _thread.name, _thread.records, _thread.stage = name, (work[0], search[0]), None
    records: tuple[Record, Record] = _thread.records
    if _thread.stage is not stage:
        work, _thread.stage = records[0], stage
        work["sampling"], work["limits"] = stage.sampling, stage.limits
        work["stiffness"] = stage.stiffness
    return records


def _run(name: str, tables: Tables, stage: Stage, job: Job) -> tuple[Records, int]:
    lenses = job.lenses.copy()  # a job may be run again, and another machine's arrays are read-only
    work, search = _workspace(name, tables, stage)
    spent = run_job(
        job.kind, work, search, tables.indices, lenses, job.seed, job.effort, job.setting
    )
    return lenses, spent
