"""Growing an archive: short searches on random specifications, each started from it so far."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from lenswright.designer.archive import KIND, Archive, shipped_archive
from lenswright.designer.archive_starts import archive_starts
from lenswright.designer.problem import Problem
from lenswright.designer.random_specs import random_objective, random_spec
from lenswright.designer.search import Search
from lenswright.designer.starts import in_turn, random_starts
from lenswright.designer.variety import pick_varied
from lenswright.designer.workers import Workers
from lenswright.errors import InfeasibleError, InputError
from lenswright.files import PathLike, refuse_existing
from lenswright.pools import open_pool

_STEP, _LONGEST_STEP = 8, 1024
_WORK_AN_ELEMENT = 10_000
_OBJECTIVE_EFFORT = 4  # times as much
_LENSES_A_SPECIFICATION = 5
_MOST_REGRET = 0.5
_STREAM = 0xA5C  # keeps these specifications apart from any drawn from a plain seed


def build_archive(
    path: PathLike,
    specifications: int,
    *,
    seed: int = 0,
    objectives: bool = False,
    threads: int = 1,
    scheduler: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda done, lenses: None,
) -> Archive | None:
    """Write an archive, saving as it grows. A seed gives the same one on any number of threads.

    `objectives` draws microscope objectives alone, and searches longer. `scheduler` is the address
    of a Dask scheduler, whose workers take the threads' place.
    """
    archive, done, spent, seen = None, 0, 0.0, 0
    if resume and Path(path).exists():
        archive, about = Archive.load(path)
        done, spent = about["recipe"]["specifications"], about["cpu_seconds"]
        seen = about.get("lenses_before_step", len(archive))
        if about["recipe"]["seed"] != seed:
            raise InputError(
                f"{path} began with the seed {about['recipe']['seed']}. Give the same."
            )
        if about["recipe"].get("objectives", False) != objectives:
            raise InputError(f"{path} began {'without' if objectives else 'with'} --objectives.")
    elif not overwrite:
        refuse_existing(path)
    with threadpool_limits(1, "blas"), open_pool(threads, scheduler) as pool:
        while done < specifications:
            step, parts = _step(done), [archive] if archive else []
            lenses = len(archive or ())
            seen = seen if done % step else lenses  # a build may have ended within this step
            shared = archive[np.arange(seen)] if archive and seen else None, seed, objectives
            numbers = range(done, min(done - done % step + step, specifications))
            for found, seconds in pool.stream(_timed, shared, numbers):
                parts += [found] if found else []
                done, spent, lenses = done + 1, spent + seconds, lenses + len(found or ())
                progress(done, lenses)
            if parts:
                archive = Archive.joined(parts)
                recipe = {
                    "kind": KIND,
                    "seed": seed,
                    "objectives": objectives,
                    "specifications": done,
                }
                about = {"recipe": recipe, "cpu_seconds": spent, "lenses_before_step": seen}
                archive.save(path, about)
    return archive


def _step(done: int) -> int:
    """How many specifications see the same archive, and so can run side by side.

    It grows with the archive, up to a sixteenth of it, and does not depend on the workers.
    """
    return min(max(2 ** done.bit_length() // 32, _STEP), _LONGEST_STEP)


def _timed(shared: tuple[Archive | None, int, bool], number: int) -> tuple[Archive | None, float]:
    began = time.thread_time()
    return _solve(*shared, number), time.thread_time() - began


def _solve(archive: Archive | None, seed: int, objectives: bool, number: int) -> Archive | None:
    random = np.random.default_rng([_STREAM, seed, number])
    try:
        problem = Problem.of(random_objective(random) if objectives else random_spec(random))
    except InfeasibleError:
        return None
    # Random starts stay in the mix, or the first forms found would crowd out the rest.
    known = [one for one in (archive, shipped_archive() if objectives else None) if one]
    starts = in_turn(*map(archive_starts, known), random_starts)
    effort = (
        _WORK_AN_ELEMENT * problem.spec.element_range[1] * (_OBJECTIVE_EFFORT if objectives else 1)
    )
    with Workers(problem, 1) as workers:
        search = Search(workers, starts, int(random.integers(2**62)))
        while search.spent < effort:
            search.advance(search.spent / effort, effort)
    lenses = search.archive[search.archive["violation"] < 1e-4]
    lenses = lenses[lenses["cost"] < lenses["cost"].min(initial=np.inf) + _MOST_REGRET]
    return Archive.of(problem, lenses[pick_varied(problem, lenses, _LENSES_A_SPECIFICATION)])
