"""Growing an archive: short searches on random specifications, each started from it so far."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

from lenswright.designer.archive import KIND, Archive
from lenswright.designer.archive_starts import archive_starts
from lenswright.designer.problem import Problem
from lenswright.designer.random_specs import random_spec
from lenswright.designer.search import Search
from lenswright.designer.starts import in_turn, random_starts
from lenswright.designer.variety import pick_varied
from lenswright.designer.workers import Workers
from lenswright.errors import InfeasibleError, InputError
from lenswright.files import PathLike, refuse_existing

_STEP = 8  # specifications that see the same archive, and so can run side by side
_WORK_AN_ELEMENT = 10_000
_LENSES_A_SPECIFICATION = 5
_MOST_REGRET = 0.5
_STREAM = 0xA5C  # keeps these specifications apart from any drawn from a plain seed


def build_archive(
    path: PathLike,
    specifications: int,
    *,
    seed: int = 0,
    threads: int = 1,
    resume: bool = False,
    overwrite: bool = False,
    progress: Callable[[int, int], None] = lambda done, lenses: None,
) -> Archive | None:
    """Write an archive, saving as it grows. A seed gives the same one on any number of threads."""
    archive, done, spent = None, 0, 0.0
    if resume and Path(path).exists():
        archive, about = Archive.load(path)
        done, spent = about["recipe"]["specifications"], about["cpu_seconds"]
        if about["recipe"]["seed"] != seed:
            raise InputError(
                f"{path} began with the seed {about['recipe']['seed']}. Give the same."
            )
    elif not overwrite:
        refuse_existing(path)
    began = time.process_time() - spent
    with ThreadPoolExecutor(threads) as pool:
        while done < specifications:
            numbers = range(done, min(done + _STEP, specifications))
            found = pool.map(partial(_solve, archive, seed), numbers)
            done = numbers.stop
            if parts := [part for part in (archive, *found) if part]:
                archive = Archive.joined(parts)
                recipe = {"kind": KIND, "seed": seed, "specifications": done}
                archive.save(path, {"recipe": recipe, "cpu_seconds": time.process_time() - began})
            progress(done, len(archive or ()))
    return archive


def _solve(archive: Archive | None, seed: int, number: int) -> Archive | None:
    random = np.random.default_rng([_STREAM, seed, number])
    try:
        problem = Problem.of(random_spec(random))
    except InfeasibleError:
        return None
    # Random starts stay in the mix, or the first forms found would crowd out the rest.
    starts = in_turn(archive_starts(archive), random_starts) if archive else random_starts
    effort = _WORK_AN_ELEMENT * problem.spec.element_range[1]
    with Workers(problem, 1) as workers:
        search = Search(workers, starts, int(random.integers(2**62)))
        while search.spent < effort:
            search.advance(search.spent / effort, effort)
    lenses = search.archive[search.archive["violation"] < 1e-4]
    lenses = lenses[lenses["cost"] < lenses["cost"].min(initial=np.inf) + _MOST_REGRET]
    return Archive.of(problem, lenses[pick_varied(problem, lenses, _LENSES_A_SPECIFICATION)])
