"""The global search: optimised starts, then a population of annealed walkers.

It runs in rounds. A round's jobs are independent and carry their own seeds, so the threads that
run them make no difference. Work is counted in traces of a lens on the exploring stage's rays.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.result import Score
from lenswright.designer.stages import exploring, settling
from lenswright.designer.starts import BATCH, Starts, random_starts
from lenswright.designer.variety import contrast
from lenswright.designer.walk import REFINE, START, WALK
from lenswright.designer.workers import Job, Workers
from lenswright.generator.structure import structural_distance
from lenswright.optimize.layout import CANDIDATE

# Shares of the effort: starts take the first part, and the last part runs on more rays.
_STARTS_UNTIL, _SETTLE_FROM = 0.12, 0.88
# Each goes geometrically from its first value to its second. Temperatures are in ln(spot).
_WALKERS, _TEMPERATURE = (96, 32), (0.2, 0.05)
_TURNOVER = 10  # how many times over the population is culled and refilled
_NICHE, _CROWDING = 0.1, 0.6  # a structural distance, and what company within it adds to the cost
_ROUND_WORK = (4000, 40_000)  # least and most: short enough for progress and Ctrl-C to be prompt
_ROUNDS = 40
_WORK_A_START = 120
_ARCHIVE_SIZE = 3000
_BYTES = np.dtype(f"V{CANDIDATE.itemsize}")
_NEAR_DIFFRACTION = 3.0  # Airy radii: below this spot as built, the wavefront is the better measure
_MOST_REPLAYED = 2000  # batches. Only random starts last longer, and their state is `random`.


@dataclass(frozen=True)
class State:
    """All that changes from round to round: what a checkpoint holds."""

    archive: Records
    walkers: Records
    spent: int
    batches_drawn: int
    culls_due: float
    is_settled: bool
    on_wavefront: bool
    best_spot_um: float | None
    random: dict[str, Any]


class Search:
    """Call `advance` until the effort is spent. `archive` holds the best lenses, best first.

    It begins with the `known` lenses, and with `starts` unless that is None.
    """

    def __init__(
        self, workers: Workers, starts: Starts | None, seed: int, known: Records | None = None
    ) -> None:
        self.archive: Records = np.zeros(0, CANDIDATE)
        self.spent = 0
        self._workers, self._problem = workers, workers.problem
        self._random = np.random.default_rng(seed)
        self._starts = starts and chain(
            starts(workers, self._random), random_starts(workers, self._random)
        )
        self._stage, self._dearness = exploring(self._problem), 1.0
        self._contrast = contrast(self._problem)
        self._walkers: Records = np.zeros(0, CANDIDATE)
        self._culls_due = 0.0
        self._batches_drawn = 0
        self._is_settled = self._on_wavefront = False
        self.best_spot_um: float | None = None  # of the best lens within its limits, or nearly
        if known is not None and len(known):
            self._refine(REFINE, self._fittest(known, 64)[:, None])

    def state(self) -> State:
        return State(
            archive=self.archive,
            walkers=self._walkers,
            spent=self.spent,
            batches_drawn=self._batches_drawn,
            culls_due=self._culls_due,
            is_settled=self._is_settled,
            on_wavefront=self._on_wavefront,
            best_spot_um=self.best_spot_um,
            random=dict(self._random.bit_generator.state),
        )

    def restore(self, state: State) -> None:
        """On a new search with the same arguments. Its starts are drawn again, to pass them."""
        for _ in islice(self._starts or (), min(state.batches_drawn, _MOST_REPLAYED)):
            pass
        self.archive, self._walkers, self.spent = state.archive, state.walkers, state.spent
        self._batches_drawn, self._culls_due = state.batches_drawn, state.culls_due
        self.best_spot_um, self._random.bit_generator.state = state.best_spot_um, state.random
        self._set_stage(state.is_settled, state.on_wavefront)

    @property
    def is_stuck(self) -> bool:
        """Whether it has no lens to go on from, and no way to get one."""
        return not (len(self.archive) or self._starts)

    @property
    def score(self) -> Score:
        """What the lenses should be finished on and ranked by."""
        if not self._problem.as_built:
            return "rms_spot_um"
        airy_um = 0.61e-3 * self._problem.spec.wavelengths[0] / self._problem.geometry.image_na
        is_near = (self.best_spot_um or np.inf) < _NEAR_DIFFRACTION * airy_um
        return "as_built_waves" if is_near or self._on_wavefront else "as_built_spot_um"

    def advance(self, done: float, effort: float, stretch: float = 1.0) -> None:
        """Run one round, at the fraction `done` of a search whose whole work is about `effort`.

        The longest round is `stretch` times the usual, to keep many cores busy.
        """
        work = float(np.clip(effort / _ROUNDS, _ROUND_WORK[0], stretch * _ROUND_WORK[1]))
        work = min(work, effort / 2)
        if self._starts and (done < _STARTS_UNTIL or not len(self.archive)):
            batches = max(round(work / _WORK_A_START / BATCH), 1)
            self._batches_drawn += batches
            self._refine(START, islice(self._starts, batches))
        elif (stage := self._stage_due(done)) != (self._is_settled, self._on_wavefront):
            self._change_stage(*stage)
        else:
            self._anneal(max(done - _STARTS_UNTIL, 0) / (1 - _STARTS_UNTIL), work, effort)

    def _refine(self, kind: int, batches: Iterable[Records]) -> None:
        jobs = (Job(kind, lenses, effort=40, setting=3e-3) for lenses in batches)
        results = self._workers.run_all(self._stage, jobs)
        self._record([(lenses, spent + len(lenses)) for lenses, spent in results])

    def _stage_due(self, done: float) -> tuple[bool, bool]:
        """Whether it is time for more rays, and for the wavefront. Neither is gone back on."""
        return self._is_settled or done > _SETTLE_FROM, self.score == "as_built_waves"

    def _change_stage(self, is_settled: bool, on_wavefront: bool) -> None:
        """Go on with the walkers and the pick of the archive, whose costs must be found anew."""
        pick = self._fittest(self.archive[:600], 32 if len(self._walkers) else 96)
        lenses = _joined([self._walkers, pick])
        self._set_stage(is_settled, on_wavefront)
        earlier, self.archive, self._walkers = self.archive, self.archive[:0], self.archive[:0]
        try:
            self._refine(REFINE, lenses[:, None])
        finally:  # Ctrl-C must find lenses to finish
            self.archive = self.archive if len(self.archive) else earlier

    def _set_stage(self, is_settled: bool, on_wavefront: bool) -> None:
        self._is_settled, self._on_wavefront = is_settled, on_wavefront
        self._stage = sparse = exploring(self._problem, on_wavefront)
        if is_settled:
            self._stage = settling(self._problem, on_wavefront)
            self._dearness = 0.3 + 0.8 * self._stage.bundles / sparse.bundles

    def _anneal(self, done: float, work: float, effort: float) -> None:
        breadth = np.clip((effort / 3e5) ** 0.5, 0.35, 10.0)
        size = max(round(breadth * _between(*_WALKERS, done)), 6)
        temperature = self._contrast * _between(*_TEMPERATURE, done)
        if len(self._walkers):
            self._culls_due += min(_TURNOVER * work / effort, 0.3) * size
            culled = int(self._culls_due)
            self._culls_due -= culled
            fittest = self._fittest(self._walkers, size - culled)
        else:
            fittest = self._fittest(self.archive[: 6 * size], size)
        # Each row is a walker, the best lens that it meets, and its mate. The fittest fill the
        # culled places, and are the likeliest mates.
        own = np.arange(size) % len(fittest)
        mates = (len(fittest) * self._random.random(size) ** 2).astype(int)
        rows = fittest.view(_BYTES)[np.column_stack([own, own, mates])].view(CANDIDATE)
        share = int(work / self._dearness / size) + 1

        seeds = self._random.integers(2**62, size=size).tolist()
        jobs = (
            Job(WALK, row, seed, share, temperature) for row, seed in zip(rows, seeds, strict=True)
        )
        results = self._workers.run_all(self._stage, jobs)
        self._walkers = _joined(row[:1] for row, _ in results)
        moved = zip(results, rows["cost"][:, 0], strict=True)
        self._record(
            [(row[:2][row["cost"][:2] != before], spent) for (row, spent), before in moved]
        )

    def _fittest(self, lenses: Records, count: int) -> Records:
        """The best lenses, counting against each the ones like it that were already taken."""
        shapes = self._problem.structures(lenses)
        cost, crowd, taken = lenses["cost"].copy(), np.zeros(len(lenses)), []
        for _ in range(min(count, len(lenses))):
            best = int(np.argmin(cost + self._contrast * _CROWDING * np.log1p(crowd)))
            crowd += np.exp(-((structural_distance(shapes, shapes[best]) / _NICHE) ** 2))
            cost[best] = np.inf
            taken.append(best)
        return lenses[taken]

    def _record(self, results: list[tuple[Records, int]]) -> None:
        self.spent += round(self._dearness * sum(spent for _, spent in results))
        lenses = _joined([self.archive, *(found for found, _ in results)])
        _, order = np.unique(lenses["cost"].round(5), return_index=True)
        kept = order[np.isfinite(lenses["cost"][order])][:_ARCHIVE_SIZE]
        self.archive = lenses.view(_BYTES)[kept].view(CANDIDATE)
        spots = self.archive["spot"][self.archive["violation"] < 1e-4]
        if len(spots) and not (self._on_wavefront and self.best_spot_um):
            self.best_spot_um = 1000 * self._problem.efl * float(spots[0])


def _joined(parts: Iterable[Records]) -> Records:
    """As bytes, since NumPy compares the fields of each structured array that it joins."""
    return np.concatenate([part.view(_BYTES) for part in parts]).view(CANDIDATE)


def _between(first: float, last: float, done: float) -> float:
    return float(first * (last / first) ** done)
