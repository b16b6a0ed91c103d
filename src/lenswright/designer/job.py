"""The design job: a specification in, finished lenses out."""

import math
import time as clock
from collections.abc import Callable
from itertools import islice
from numbers import Integral

import numpy as np
from threadpoolctl import threadpool_limits

from lenswright.compiled import available_threads, is_compiled
from lenswright.designer.finish import finish
from lenswright.designer.problem import Problem
from lenswright.designer.result import DesignResult, Progress, StopReason
from lenswright.designer.search import Search
from lenswright.designer.sources import Source, choose_starts
from lenswright.designer.spec import Spec
from lenswright.designer.stages import exploring
from lenswright.designer.starts import Starts, random_starts
from lenswright.designer.walk import run_job
from lenswright.designer.workers import Workers
from lenswright.errors import InputError
from lenswright.files import PathLike
from lenswright.lens.prescription import Aperture, Lens, Surface
from lenswright.trace.rays import trace

MAX_COUNT = 99
MAX_THREADS = 256
MAX_SECONDS = 7 * 24 * 3600
_DEFAULT_CORE_SECONDS = 15.0  # by `_seconds_a_trace`, not by the clock
_TRACES_A_POLISH = 1500
_LEAST_WORK = 30_000


def design(
    spec: Spec | PathLike,
    *,
    count: int = 8,
    seed: int = 0,
    threads: int | None = None,
    time: float | None = None,
    starts: Source | Starts = "model",
    model: PathLike | None = None,
    progress: Callable[[Progress], None] = lambda _: None,
) -> DesignResult:
    """Design up to `count` lenses of different form for a specification or its TOML file.

    `time` is in seconds, for search and polish. Without it the effort is counted in work, and a
    seed gives the same lenses on any number of threads. Ctrl-C ends the search and keeps what it
    has found. `model` is a file that `lenswright train` wrote, to use in the shipped one's place.
    """
    threads = min(available_threads(), MAX_THREADS) if threads is None else threads
    _check_options(count, seed, threads, time)
    problem = Problem.of(spec if isinstance(spec, Spec) else Spec.load(spec))
    source, notes = choose_starts(problem, starts, model)
    if not is_compiled(run_job):
        progress(Progress("compiling", 0.0, None))
    # The matrices are small, and BLAS's idle threads would spin on the cores that the search needs.
    with threadpool_limits(1, "blas"), Workers(problem, threads) as workers:
        _load_kernels(workers, source)
        search = Search(workers, source, seed)
        reason: StopReason = "effort spent" if time is None else "time up"
        try:
            _drive(search, workers, count, time, progress)
            progress(Progress("polishing", 1.0, search.best_spot_um))
            designs = finish(workers, search.archive, count)
        except KeyboardInterrupt:
            if search.best_spot_um is None:
                raise
            reason, designs = "interrupted", finish(workers, search.archive, count)
    if len(designs) < count:
        notes.append(
            f"Of the {count} designs asked for, {len(designs)} could be found that differ in form "
            "and come within 30 times the best spot."
        )
    return DesignResult(problem.spec, int(seed), reason, tuple(designs), tuple(notes))


def _drive(
    search: Search,
    workers: Workers,
    count: int,
    seconds: float | None,
    progress: Callable[[Progress], None],
) -> None:
    """Advance the search until the work, or the time less that of the polish, is spent."""
    problem, began = workers.problem, clock.monotonic()
    rate = 1 / _seconds_a_trace(problem)
    effort = rate * _DEFAULT_CORE_SECONDS * min(1.0, (problem.spec.element_range[1] / 5) ** 2)
    rate *= min(workers.threads, available_threads())
    done = 0.0
    # However short the time, a specification gets a fair try before it is called impossible.
    while done < 1 or (search.best_spot_um is None and search.spent < _LEAST_WORK):
        if seconds is not None:
            polish = min((count + 4) * _TRACES_A_POLISH / rate + 0.01 * count, seconds / 2)
            effort = rate * (seconds - polish)
        search.advance(min(done, 1.0), effort)
        done = search.spent / effort
        if seconds is not None:
            elapsed = clock.monotonic() - began
            rate, done = search.spent / elapsed, elapsed / (seconds - polish)
        progress(Progress("searching", min(done, 1.0), search.best_spot_um))


def _seconds_a_trace(problem: Problem) -> float:
    """A fixed model of a unit of work on one core, so that every size of lens takes as long."""
    surfaces = 2 * problem.spec.element_range[1] + 1
    return 1e-6 * (1.0 + surfaces * (0.17 + 0.115 * exploring(problem).bundles))


def _load_kernels(workers: Workers, source: Starts) -> None:
    """Compile or load them on this thread, where Ctrl-C can reach, before the clock starts."""
    next(random_starts(workers.worker(), np.random.default_rng(0)))
    list(islice(source(workers.worker(), np.random.default_rng(0)), 2))
    trace(Lens((Surface(thickness=1.0),), Aperture("entrance_pupil", 1.0)))


def _check_options(count: int, seed: int, threads: int, seconds: float | None) -> None:
    for name, value, low, high in [
        ("count", count, 1, MAX_COUNT),
        ("seed", seed, 0, np.iinfo(np.int64).max),
        ("threads", threads, 1, MAX_THREADS),
    ]:
        if not (isinstance(value, Integral) and low <= value <= high):
            raise InputError(f"{name} must be a whole number from {low} to {high}, not {value}.")
    if seconds is not None and not (math.isfinite(seconds) and 0 < seconds <= MAX_SECONDS):
        raise InputError(f"time must be above 0 and at most {MAX_SECONDS} seconds, not {seconds}.")
