"""The global search: optimised starts, then a population of annealed walkers.

It runs in rounds. A round's jobs are independent and carry their own seeds, so the threads that
run them make no difference.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from lenswright.arrays import Floats, Ints, Records
from lenswright.designer.stages import exploring, settling
from lenswright.designer.starts import Starts
from lenswright.designer.structure import structural_distance
from lenswright.designer.walk import REFINE, WALK
from lenswright.designer.workers import Worker, Workers
from lenswright.optimize.layout import CANDIDATE

K = dict(share=0.12, p0=48, p1=12, t0=0.12, t1=0.015, cull=0.15, niche=0.08, crowd=0.15, rounds=40, it=40, tol=3e-3, settle=0.8, keep=40)
_STARTS_A_JOB = 8
_ARCHIVE_SIZE = 1500


class Search:
    """Call `advance` until the effort is spent; `archive` holds the best lenses, best first."""

    def __init__(self, workers: Workers, starts: Starts, seed: int) -> None:
        self.archive: Records = np.zeros(0, CANDIDATE)
        self.spent = 0
        self._workers, self._starts = workers, starts
        self._stage, self._dearness, self._settled = exploring(workers.problem), 1.0, False
        self._random = np.random.default_rng(seed)
        self._walkers: Records = np.zeros(0, CANDIDATE)

    @property
    def best_spot_um(self) -> float | None:
        """Of the best lens that is within its limits, or nearly."""
        spots = self.archive["spot"][self.archive["violation"] < 1e-4]
        return 1000 * self._workers.problem.spec.efl * float(spots[0]) if len(spots) else None

    def advance(self, done: float, effort: float) -> None:
        """Run one round, at the fraction `done` of a search whose whole work is about `effort`."""
        work = effort / K["rounds"]
        if done < K["share"] or not len(self.archive):
            self._try_starts(work)
        elif done > K["settle"] and not self._settled and len(self._walkers):
            self._settle()
        else:
            self._anneal((done - K["share"]) / (1 - K["share"]), work / self._dearness)

    def _settle(self) -> None:
        """Go on to more rays, with the walkers and the pick of the archive."""
        stage = settling(self._workers.problem)
        self._dearness = 0.35 + 0.65 * stage.bundles / self._stage.bundles * (1.25 if stage.sampling["aims_every_wavelength"] else 1)
        self._stage, self._settled = stage, True
        lenses = np.concatenate([self._walkers, self._fittest(self.archive[:600], K["keep"])])

        def job(worker: Worker, lens: Records) -> tuple[Records, int]:
            return lens, worker.run(REFINE, stage, lens, effort=K["it"], setting=K["tol"])

        results = self._workers.map(job, lenses[:, None])
        self.archive = self._walkers = self.archive[:0]
        self._record(results)

    def _seeds(self, count: int) -> list[int]:
        seeds: list[int] = self._random.integers(2**62, size=count).tolist()
        return seeds

    def _try_starts(self, work: float) -> None:
        def job(worker: Worker, seed: int) -> tuple[Records, int]:
            lenses = self._starts(worker, self._stage, _STARTS_A_JOB, seed)
            spent = worker.run(REFINE, self._stage, lenses, effort=K["it"], setting=K["tol"])
            return lenses, spent + _STARTS_A_JOB

        jobs = max(round(work / 150 / _STARTS_A_JOB), 2)
        self._record(self._workers.map(job, self._seeds(jobs)))

    def _anneal(self, done: float, work: float) -> None:
        size = round(K["p0"] * (K["p1"] / K["p0"]) ** done)
        temperature = K["t0"] * (K["t1"] / K["t0"]) ** done
        if len(self._walkers):
            fittest = self._fittest(self._walkers, size - round(K["cull"] * size))
        else:
            fittest = self._fittest(self.archive[: 6 * size], size)
        # Each row is a walker and the best lens that it meets. The fittest are there twice.
        pairs = np.repeat(fittest[np.arange(size) % len(fittest), None], 2, axis=1)

        def job(worker: Worker, item: tuple[Records, int]) -> tuple[Records, int]:
            pair, seed = item
            before = pair["cost"][0]
            spent = worker.run(WALK, self._stage, pair, seed=seed, effort=int(work / size), setting=temperature)
            return pair[pair["cost"] != before], spent

        self._record(self._workers.map(job, zip(pairs, self._seeds(size), strict=True)))
        self._walkers = pairs[:, K.get("from", 0)].copy()

    def _fittest(self, lenses: Records, count: int) -> Records:
        """The best lenses, counting against each the ones like it that were already taken."""
        shapes = self._workers.problem.structures(lenses)
        crowd, taken = np.zeros(len(lenses)), []
        cost = lenses["cost"].copy()
        for _ in range(min(count, len(lenses))):
            best = int(np.argmin(cost + K["crowd"] * np.log1p(crowd)))
            crowd += np.exp(-((structural_distance(shapes, shapes[best]) / K["niche"]) ** 2))
            cost[best] = np.inf
            taken.append(best)
        return lenses[taken]

    def _record(self, results: list[tuple[Records, int]]) -> None:
        self.spent += round(self._dearness * sum(spent for _, spent in results))
        lenses = np.concatenate([self.archive, *(found for found, _ in results)])
        lenses = lenses[np.isfinite(lenses["cost"])]
        _, first = np.unique(lenses["cost"].round(5), return_index=True)
        self.archive = lenses[first]
