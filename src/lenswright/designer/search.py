"""The global search: optimised starts, then a population of annealed walkers.

It runs in rounds. A round's jobs are independent and carry their own seeds, so the threads that
run them make no difference. Work is counted in traces of a lens on the exploring stage's rays.
"""

from itertools import chain, islice

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.stages import exploring, settling
from lenswright.designer.starts import BATCH, Starts, random_starts
from lenswright.designer.walk import REFINE, WALK
from lenswright.designer.workers import Worker, Workers
from lenswright.generator.structure import structural_distance
from lenswright.optimize.layout import CANDIDATE

# Shares of the effort: starts take the first part, and the last part runs on more rays.
_STARTS_UNTIL, _SETTLE_FROM = 0.12, 0.8
# Each goes geometrically from its first value to its second. Temperatures are in ln(spot).
_WALKERS, _TEMPERATURE = (64, 12), (0.2, 0.03)
_TURNOVER = 6  # how many times over the population is culled and refilled
_NICHE, _CROWDING = 0.1, 0.3  # a structural distance, and what company within it adds to the cost
_ROUND_WORK = (4000, 40_000)  # least and most: short enough for progress and Ctrl-C to be prompt
_ROUNDS = 40
_WORK_A_START = 120
_ARCHIVE_SIZE = 4000


class Search:
    """Call `advance` until the effort is spent. `archive` holds the best lenses, best first."""

    def __init__(self, workers: Workers, starts: Starts, seed: int) -> None:
        self.archive: Records = np.zeros(0, CANDIDATE)
        self.spent = 0
        self._workers, self._problem = workers, workers.problem
        self._random = np.random.default_rng(seed)
        worker = workers.worker()
        self._starts = chain(starts(worker, self._random), random_starts(worker, self._random))
        self._stage, self._dearness = exploring(self._problem), 1.0
        self._walkers: Records = np.zeros(0, CANDIDATE)
        self._culls_due = 0.0
        self._settled = False

    @property
    def best_spot_um(self) -> float | None:
        """Of the best lens that is within its limits, or nearly."""
        spots = self.archive["spot"][self.archive["violation"] < 1e-4]
        return 1000 * self._problem.spec.efl * float(spots[0]) if len(spots) else None

    def advance(self, done: float, effort: float) -> None:
        """Run one round, at the fraction `done` of a search whose whole work is about `effort`."""
        work = float(np.clip(effort / _ROUNDS, *_ROUND_WORK))
        if done < _STARTS_UNTIL or not len(self.archive):
            self._try_starts(work)
        elif done > _SETTLE_FROM and not self._settled:
            self._settle()
        else:
            self._anneal((done - _STARTS_UNTIL) / (1 - _STARTS_UNTIL), work, effort)

    def _try_starts(self, work: float) -> None:
        batches = list(islice(self._starts, round(work / _WORK_A_START / BATCH)))
        self._record(self._workers.map(self._refine, batches))

    def _refine(self, worker: Worker, lenses: Records) -> tuple[Records, int]:
        spent = worker.run(REFINE, self._stage, lenses, effort=40, setting=3e-3)
        return lenses, spent + len(lenses)

    def _settle(self) -> None:
        """Go on to more rays, with the walkers and the pick of the archive."""
        lenses = np.concatenate([self._walkers, self._fittest(self.archive[:600], 32)])
        sparse, self._stage, self._settled = self._stage, settling(self._problem), True
        self._dearness = 0.3 + 0.8 * self._stage.bundles / sparse.bundles
        results = self._workers.map(self._refine, lenses[:, None])
        self.archive = self._walkers = self.archive[:0]
        self._record(results)

    def _anneal(self, done: float, work: float, effort: float) -> None:
        breadth = np.clip((effort / 3e5) ** 0.5, 0.35, 10.0)
        size = max(round(breadth * _between(*_WALKERS, done)), 6)
        temperature = _between(*_TEMPERATURE, done)
        if len(self._walkers):
            self._culls_due += min(_TURNOVER * work / effort, 0.3) * size
            culled = int(self._culls_due)
            self._culls_due -= culled
            fittest = self._fittest(self._walkers, size - culled)
        else:
            fittest = self._fittest(self.archive[: 6 * size], size)
        # Each row is a walker and the best lens that it meets. The fittest fill the culled places.
        pairs = np.repeat(fittest[np.arange(size) % len(fittest), None], 2, axis=1)
        share = int(work / self._dearness / size) + 1

        def walk(worker: Worker, job: tuple[Records, int]) -> tuple[Records, int]:
            pair, seed = job
            before = pair["cost"][0]
            spent = worker.run(
                WALK, self._stage, pair, seed=seed, effort=share, setting=temperature
            )
            return pair[pair["cost"] != before], spent

        seeds = self._random.integers(2**62, size=size).tolist()
        self._record(self._workers.map(walk, zip(pairs, seeds, strict=True)))
        self._walkers = pairs[:, 0].copy()

    def _fittest(self, lenses: Records, count: int) -> Records:
        """The best lenses, counting against each the ones like it that were already taken."""
        shapes = self._problem.structures(lenses)
        cost, crowd, taken = lenses["cost"].copy(), np.zeros(len(lenses)), []
        for _ in range(min(count, len(lenses))):
            best = int(np.argmin(cost + _CROWDING * np.log1p(crowd)))
            crowd += np.exp(-((structural_distance(shapes, shapes[best]) / _NICHE) ** 2))
            cost[best] = np.inf
            taken.append(best)
        return lenses[taken]

    def _record(self, results: list[tuple[Records, int]]) -> None:
        self.spent += round(self._dearness * sum(spent for _, spent in results))
        # Joined as bytes, since NumPy compares the fields of each structured array that it joins.
        parts = [self.archive, *(found for found, _ in results)]
        lenses = np.concatenate([part.view(f"V{CANDIDATE.itemsize}") for part in parts])
        cost = lenses.view(CANDIDATE)["cost"]
        _, order = np.unique(cost.round(5), return_index=True)
        self.archive = lenses[order[np.isfinite(cost[order])][:_ARCHIVE_SIZE]].view(CANDIDATE)


def _between(first: float, last: float, done: float) -> float:
    return float(first * (last / first) ** done)
