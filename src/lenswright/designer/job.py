"""The design job: a specification in, finished lenses out."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from threading import Event

import numpy as np
from threadpoolctl import threadpool_limits

from lenswright.compiled import is_compiled
from lenswright.designer.checkpoint import Checkpoint, digest
from lenswright.designer.driver import Run, default_threads, search_and_finish
from lenswright.designer.finish import ranked
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design, DesignResult, Progress, Score
from lenswright.designer.search import Search
from lenswright.designer.sources import Source, choose_starts
from lenswright.designer.spec import Spec
from lenswright.designer.stages import exploring
from lenswright.designer.starts import Starts, random_starts
from lenswright.designer.walk import run_job
from lenswright.designer.workers import Workers
from lenswright.errors import InputError
from lenswright.files import PathLike, read_bytes
from lenswright.generator.stored import MAX_MB
from lenswright.pools import open_pool

_POOL = 300  # lenses that a result keeps, for a search that goes further


def design(
    spec: Spec | PathLike,
    *,
    count: int = 8,
    seed: int = 0,
    threads: int | None = None,
    time: float | None = None,
    starts: Source | Starts = "model",
    model: PathLike | None = None,
    further: DesignResult | None = None,
    progress: Callable[[Progress], None] = lambda _: None,
    preview: Callable[[tuple[Design, ...]], None] | None = None,
    stop: Event | None = None,
    scheduler: str | None = None,
    checkpoint: PathLike | None = None,
) -> DesignResult:
    """Design up to `count` lenses of different form for a specification or its TOML file.

    `time` is in seconds, for search and polish. Without it the effort is counted in work, and a
    seed gives the same lenses on any number of threads. `model` is a file that `lenswright train`
    wrote, to use in the shipped one's place. `further` is an earlier result to go on from.
    `preview` is given the best designs so far, now and then. Ctrl-C, or setting `stop`, ends the
    search and keeps what it has found. `scheduler` is the address of a Dask scheduler to search on.
    The search is saved in the file `checkpoint` now and then, and goes on from it if it exists.
    """
    threads = default_threads() if threads is None else threads
    run = Run(count, seed, threads, time, progress, preview, stop, scheduler)
    problem = Problem.of(spec if isinstance(spec, Spec) else Spec.load(spec))
    if further and further.spec != problem.spec:
        raise InputError("A search can go further only on the same specification.")
    source, notes = choose_starts(problem, starts, model)
    saved = None
    if checkpoint is not None:
        settings = {
            "seed": int(seed),
            "time": time,
            "source of starts": starts if isinstance(starts, str) else "a function",
            "digest of the model": model and digest(read_bytes(model, max_mb=MAX_MB)),
            "digest of the earlier result": further and digest(further.pool),
        }
        saved = Checkpoint(checkpoint, problem, settings)
        if saved.elapsed:
            notes.append(f"The search went on from its checkpoint at {min(saved.done, 1):.0%}.")
    with working_on(problem, run) as workers:
        search = Search(workers, source, seed, further.pool if further else None)
        reason, designs = search_and_finish(search, workers, run, saved)
    if further:
        designs = _no_worse(designs, further.designs[0], search.score)[:count]
    if len(designs) < count:
        notes.append(
            f"Of the {count} designs asked for, {len(designs)} could be found that differ in form "
            "and come within 30 times the best."
        )
    if problem.geometry.finite and not problem.spec.magnification:
        sizes = ", ".join(f"{one.magnification:.4g}" for one in designs)
        notes.append(
            f"The magnification was left open, and is {sizes} in turn. To fix it, give "
            "magnification in the place of efl or of object_distance."
        )
    found = tuple(designs), tuple(notes), search.score, run.trials, search.archive[:_POOL].copy()
    return DesignResult(problem.spec, int(seed), reason, *found)


@contextmanager
def working_on(problem: Problem, run: Run) -> Iterator[Workers]:
    """Workers whose kernel is loaded, so that a search's clock can start."""
    compiling = partial(run.progress, Progress("compiling", 0.0, None))
    # The matrices are small, and BLAS's idle threads would spin on the cores that the search needs.
    with (
        nullcontext() if run.scheduler is None else open_pool(scheduler=run.scheduler) as cluster,
        threadpool_limits(1, "blas"),
        Workers(problem, run.threads, cluster) as workers,
    ):
        if not is_compiled(run_job):
            compiling()
        # On this thread, where Ctrl-C can reach a compilation.
        next(random_starts(workers, np.random.default_rng(0)))
        workers.load_on_cluster(exploring(problem), compiling)
        yield workers


def warm_up() -> None:
    """Compile or load all that a design needs, so that the next one starts at once."""
    design(Spec(efl=50, f_number=8, half_field_deg=5, max_elements=3), count=1, time=0.01)


def _no_worse(designs: list[Design], earlier: Design, score: Score) -> list[Design]:
    if designs[0].score(score) <= earlier.score(score):
        return designs
    alike = next((one for one in designs if one.sequence == earlier.sequence), None)
    return ranked([earlier, *(one for one in designs if one is not alike)], score)
