"""Running the compiled jobs: on threads or on a cluster, each thread with its own workspace."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Self, TypeVar

import numpy as np

from lenswright.arrays import Record, Records
from lenswright.compiled import available_threads, is_compiled
from lenswright.designer.layout import SEARCH
from lenswright.designer.problem import Problem
from lenswright.designer.stages import Stage
from lenswright.designer.tables import Tables
from lenswright.designer.walk import DRAW, run_job
from lenswright.optimize.layout import CANDIDATE, WORK
from lenswright.pools import Pool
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
    """`cluster` runs the search's rounds in the place of this machine's threads."""

    def __init__(self, problem: Problem, threads: int, cluster: Pool | None = None) -> None:
        self.problem, self.cluster = problem, cluster
        self._tables = Tables.of(problem)
        self._shared: tuple[Tables, Stage] | None = None
        self._local = Pool(ThreadPoolExecutor(threads), threads)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._local.executor.shutdown(cancel_futures=True)

    @property
    def cores(self) -> int:
        """That this machine works on."""
        return min(self._local.width, available_threads())

    @property
    def width(self) -> int:
        """How many of a round's jobs run at once."""
        return self.cluster.width if self.cluster else self.cores

    def load_on_cluster(self, stage: Stage, before_compiling: Callable[[], None]) -> None:
        """Have the cluster's workers load the kernel, or compile it if they are new."""
        if self.cluster:
            if not all(self.cluster.on_each_worker(_has_kernel, None)):
                before_compiling()
            self.cluster.on_each_worker(_load_kernel, (self._tables, stage))

    def run(self, stage: Stage, job: Job) -> tuple[Records, int]:
        """On the calling thread: the job's lenses after it, and the work that it took."""
        return _run((self._tables, stage), job)

    def run_all(self, stage: Stage, jobs: Iterable[Job]) -> list[tuple[Records, int]]:
        if not self._shared or self._shared[1] is not stage:
            self._shared = self._tables, stage  # a cluster is sent each new object once
        return (self.cluster or self._local).gather(_run, self._shared, jobs)

    def map(self, task: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        """Any task, on this machine's threads. Results are in the order of `items`."""
        return list(self._local.executor.map(task, items))

    def workspace(self, stage: Stage) -> tuple[Record, Record]:
        """The calling thread's WORK and SEARCH records."""
        return _workspace(self._tables, stage)


def _workspace(tables: Tables, stage: Stage) -> tuple[Record, Record]:
    if getattr(_thread, "tables", None) is not tables:
        work, search = zeros(1, WORK), zeros(1, SEARCH)
        work[0]["setting"], search[0] = tables.setting, tables.search
        _thread.tables, _thread.records, _thread.stage = tables, (work[0], search[0]), None
    records: tuple[Record, Record] = _thread.records
    if _thread.stage is not stage:
        work, _thread.stage = records[0], stage
        work["sampling"], work["limits"] = stage.sampling, stage.limits
        work["stiffness"] = stage.stiffness
    return records


def _run(shared: tuple[Tables, Stage], job: Job) -> tuple[Records, int]:
    tables, stage = shared
    lenses = job.lenses.copy()
    work, search = _workspace(tables, stage)
    spent = run_job(
        job.kind, work, search, tables.indices, lenses, job.seed, job.effort, job.setting
    )
    return lenses, spent


def _has_kernel(_: None) -> bool:
    return is_compiled(run_job)


def _load_kernel(shared: tuple[Tables, Stage]) -> None:
    _run(shared, Job(DRAW, np.zeros(1, CANDIDATE)))
