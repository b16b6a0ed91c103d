"""Threads that run the compiled jobs, each in a workspace of its own."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

from lenswright.arrays import Record, Records
from lenswright.designer.problem import Problem
from lenswright.designer.stages import Stage
from lenswright.designer.walk import run_job

Item = TypeVar("Item")
Result = TypeVar("Result")


class Worker:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.work: Record
        self.work, self._search = problem.workspace()

    def run(
        self,
        kind: int,
        stage: Stage,
        lenses: Records,
        *,
        seed: int = 0,
        effort: int = 0,
        setting: float = 0.0,
    ) -> int:
        """See `run_job`."""
        work, indices = self.work, self.problem.indices
        work["sampling"], work["limits"] = stage.sampling, stage.limits
        work["stiffness"] = stage.stiffness
        return run_job(kind, work, self._search, indices, lenses, seed, effort, setting)


class Workers:
    def __init__(self, problem: Problem, threads: int) -> None:
        self.problem, self.threads = problem, threads
        self._pool = ThreadPoolExecutor(threads)
        self._local = threading.local()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(self, job: Callable[[Worker, Item], Result], items: Iterable[Item]) -> list[Result]:
        """Results in the order of `items`."""
        return list(self._pool.map(lambda item: job(self.worker(), item), items))

    def worker(self) -> Worker:
        """The calling thread's own."""
        if not hasattr(self._local, "worker"):
            self._local.worker = Worker(self.problem)
        worker: Worker = self._local.worker
        return worker
