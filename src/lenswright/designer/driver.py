"""Running a search to its end, by work or by the clock, and finishing what it has found."""

import math
import time as clock
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from numbers import Integral
from threading import Event

import numpy as np

from lenswright.compiled import available_threads
from lenswright.designer.checkpoint import Checkpoint
from lenswright.designer.finish import finish
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design, Progress, StopReason
from lenswright.designer.search import Search
from lenswright.designer.stages import exploring
from lenswright.designer.workers import Workers
from lenswright.errors import InfeasibleError, InputError

MAX_COUNT = 99
MAX_THREADS = 256
MAX_SECONDS = 7 * 24 * 3600
_DEFAULT_CORE_SECONDS = 15.0  # by `_seconds_a_trace`, not by the clock
_AS_BUILT_DEARNESS = 1.8  # of a unit of work
_AS_BUILT_EFFORT = 0.5  # tolerances smooth the merit, so less work finds its best
_KEPT_FORM_EFFORT = 0.12  # there is only the glass to choose
_ASPHERE_DEARNESS = 4.0  # of tracing one, in spheres
_TRACES_A_POLISH = 1500
_LEAST_WORK = 30_000
_TRIALS, _QUICK_TRIALS, _QUICK_SECONDS = 1000, 125, 4.0
_FIRST_PREVIEW_SECONDS = 0.2


@dataclass(frozen=True)
class Run:
    """How a search is run. See `design`."""

    count: int
    seed: int
    threads: int
    seconds: float | None
    progress: Callable[[Progress], None]
    preview: Callable[[tuple[Design, ...]], None] | None = None
    stop: Event | None = None
    scheduler: str | None = None

    def __post_init__(self) -> None:
        for name, low, high in [
            ("count", 1, MAX_COUNT),
            ("seed", 0, np.iinfo(np.int64).max),
            ("threads", 1, MAX_THREADS),
        ]:
            value = getattr(self, name)
            if not (isinstance(value, Integral) and low <= int(value) <= high):
                raise InputError(
                    f"{name} must be a whole number from {low} to {high}, not {value}."
                )
        if self.seconds is not None and not 0 < self.seconds <= MAX_SECONDS:
            raise InputError(
                f"time must be above 0 and at most {MAX_SECONDS} seconds, not {self.seconds}."
            )

    @property
    def trials(self) -> int:
        """Of each design's Monte Carlo."""
        return _QUICK_TRIALS if (self.seconds or math.inf) < _QUICK_SECONDS else _TRIALS


def default_threads() -> int:
    return min(available_threads(), MAX_THREADS)


def search_and_finish(
    search: Search, workers: Workers, run: Run, checkpoint: Checkpoint | None = None
) -> tuple[StopReason, list[Design]]:
    """Ctrl-C ends the search, and what it has found is finished."""

    def finished() -> list[Design]:
        run.progress(Progress("polishing", 1.0, search.best_spot_um))
        return finish(workers, search.archive, search.score, run.count, run.trials)

    try:
        return _drive(search, workers, run, checkpoint), finished()
    except KeyboardInterrupt:
        if search.best_spot_um is None:
            raise
        return "interrupted", finished()


def _drive(search: Search, workers: Workers, run: Run, checkpoint: Checkpoint | None) -> StopReason:
    """Advance the search until the work, or the time less that of the polish, is spent."""
    done, earlier = checkpoint.resume(search) if checkpoint else (0.0, 0.0)
    problem, seconds, began = workers.problem, run.seconds, clock.monotonic() - earlier
    rate = 1 / _seconds_a_trace(problem)
    effort = rate * _DEFAULT_CORE_SECONDS * min(1.0, (problem.element_range[1] / 5) ** 2)
    effort *= _AS_BUILT_EFFORT if problem.as_built else 1
    effort *= _KEPT_FORM_EFFORT if problem.origin and problem.origin.keeps_form else 1
    core_rate = rate / (_AS_BUILT_DEARNESS if problem.as_built else 1)
    rate, spent_earlier = core_rate * workers.width, search.spent
    preview_at = _FIRST_PREVIEW_SECONDS
    # However short the time, a specification gets a fair try before it is called impossible.
    while done < 1 or (search.best_spot_um is None and search.spent < _LEAST_WORK):
        if search.is_stuck:
            break
        if run.stop and run.stop.is_set() and search.spent:
            return "interrupted"
        if seconds is not None:
            polish_rate = core_rate * workers.cores if workers.cluster else rate  # it runs here
            polish = min(_finishing_seconds(problem, run, polish_rate), seconds / 2)
            effort = rate * (seconds - polish)
        # Only a search by the clock may depend on the width.
        search.advance(min(done, 1.0), effort, max(workers.width / 2, 1) if seconds else 1)
        done, elapsed = search.spent / effort, clock.monotonic() - began
        if seconds is not None:
            rate = (search.spent - spent_earlier) / (elapsed - earlier)
            done = elapsed / (seconds - polish)
        if checkpoint:
            checkpoint.save_if_due(search, done, elapsed)
        run.progress(Progress("searching", min(done, 1.0), search.best_spot_um))
        if run.preview and elapsed > preview_at and done < 0.9 and search.best_spot_um:
            count = run.count if preview_at > _FIRST_PREVIEW_SECONDS else min(run.count, 3)
            with suppress(InfeasibleError):
                run.preview(
                    tuple(finish(workers, search.archive, search.score, count, _QUICK_TRIALS))
                )
            now = clock.monotonic() - began
            preview_at = max(1.5 * now, now + 4 * (now - elapsed))
    return "effort spent" if seconds is None else "time up"


def _finishing_seconds(problem: Problem, run: Run, rate: float) -> float:
    polishes = (run.count + 4) * _TRACES_A_POLISH * (1.5 if problem.as_built else 1) / rate
    return polishes + run.count * (0.01 + run.trials * 2 / rate)


def _seconds_a_trace(problem: Problem) -> float:
    """A fixed model of a unit of work on one core, so that every size of lens takes as long."""
    given = problem.origin.surfaces if problem.origin else ()
    surfaces = 2 * problem.element_range[1] + 1.0 + len(problem.plates)
    surfaces += (_ASPHERE_DEARNESS - 1) * sum(not surface.is_spherical for surface in given)
    return 1e-6 * (1.0 + surfaces * (0.17 + 0.115 * exploring(problem).bundles))
