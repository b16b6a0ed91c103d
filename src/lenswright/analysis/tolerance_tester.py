"""Measuring builds of a lens, with as few rays as will do."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from lenswright.analysis.image_space import is_afocal
from lenswright.analysis.sampling import default_rings
from lenswright.analysis.tolerance_bench import bench, field_numbers
from lenswright.analysis.tolerance_errors import Workshop, draw_shares
from lenswright.analysis.tolerance_grades import Grade
from lenswright.arrays import Floats
from lenswright.errors import LensError
from lenswright.trace.perturbed import Builds

_BATCH = 125  # builds with a seed of their own, so that threads change nothing
# The rays on each ring. A pattern fills whole bundles of 32, and has most rays near the rim, where
# aberrations have their highest harmonics.
_PATTERNS = (
    (5, 8, 9, 10),
    (3, 5, 7, 8, 9),
    (6, 8, 11, 13, 13, 13),
    (7, 9, 11, 13, 13, 15, 15, 13),
    *((2 * rings,) * rings for rings in (8, 12, 16)),
)
_PILOTS, _SAMPLING_ERROR = 8, 0.005
_FURTHEST_FOCUS = 10  # in sizes of the lens; a wild wavefront can look best from infinity


@dataclass(frozen=True)
class Performance:
    """One value a build, each at its own best focus. It is infinite for a build that fails."""

    rms_wavefront_waves: Floats  # the weighted RMS over the fields, on all sides of the axis
    rms_spot_um: Floats  # likewise; NaN for an afocal lens
    field_waves: Floats  # on each field's worst side; shaped (build, field)
    refocus: Floats  # in mm or, with no gap to adjust, in 1/mm of wavefront curvature; or NaN

    @property
    def worst_field_waves(self) -> Floats:
        return np.asarray(self.field_waves.max(axis=1))


class Tester:
    """Measures builds on one bench, each starting from where the nominal lens is in focus."""

    def __init__(self, shop: Workshop, gap: int | None, rings: int | tuple[int, ...]) -> None:
        self.shop, self.bench = shop, bench(shop.lens, gap, rings)
        perfect = Builds.perfect(shop.lens, 2)
        paraxial = self.bench.paraxial_focus(perfect)[0]
        # The file may be out of focus, and an asphere's paraxial focus may mean little.
        focus, squares = self.bench.measure(perfect, np.array([0.0, paraxial]))
        best = np.argsort(squares[:, 0] @ self.bench.points["weight"])[:1]
        self.nominal = self._performance(focus[best], squares[best])
        self._offset = focus[best] - paraxial
        #: How far the best focus lies from the nearer guess. NaN if there is none.
        self.strayed = abs(self.nominal.refocus - [0.0, paraxial]).min()

    def measure(self, shares: Floats) -> Performance:
        builds = self.shop.build(shares)
        guess = self.bench.paraxial_focus(builds) + self._offset
        return self._performance(*self.bench.measure(builds, guess))

    def run(
        self, pool: ThreadPoolExecutor, shares: Callable[[int, int], Floats], count: int
    ) -> Performance:
        """The performance of `count` builds, whose errors come from `shares(start, stop)`."""

        def batch(start: int) -> Performance:
            return self.measure(shares(start, min(start + _BATCH, count)))

        batches = [vars(one).values() for one in pool.map(batch, range(0, count or 1, _BATCH))]
        columns = [np.concatenate(column) for column in zip(*batches, strict=True)]
        for column in columns:
            column.flags.writeable = False
        return Performance(*columns)

    def _performance(self, focus: Floats, squares: Floats) -> Performance:
        lens, failed = self.shop.lens, np.isnan(squares).any(axis=(1, 2))
        means = np.sqrt((squares * self.bench.points["weight"]).sum(axis=2))
        firsts = np.unique(field_numbers(lens), return_index=True)[1]
        by_field = np.sqrt(np.maximum.reduceat(squares[:, 0], firsts, axis=1))
        means[failed] = by_field[failed] = np.inf
        spot_um = means[:, 1] * (np.nan if is_afocal(lens) else 1e3)
        return Performance(means[:, 0], spot_um, by_field, np.where(failed, np.nan, focus))


def coarsest_tester(shop: Workshop, grade: Grade, gap: int | None) -> Tester:
    """The fewest rays that give, on a few builds, what the analyses' own sampling gives."""
    rings = default_rings(shop.lens)
    dense = Tester(shop, gap, rings)
    size = sum(abs(surface.thickness) for surface in shop.lens.surfaces) + abs(shop.lens.efl)
    if not dense.strayed <= _FURTHEST_FOCUS * size:
        raise LensError(
            "The lens comes to no focus at which its wavefront can be measured. Check its "
            "aperture, its image distance, and the gap that refocuses it."
        )
    pilots = draw_shares(shop.errors, grade, _PILOTS, np.random.default_rng(0))
    pilots[0] = 0.0
    wanted = dense.measure(pilots)
    for fewer in (one for one in _PATTERNS if sum(one) < 2 * rings**2):
        tester = Tester(shop, gap, fewer)
        found = tester.measure(pilots)
        if all(
            np.allclose(getattr(found, name), getattr(wanted, name), limit, 1e-5, equal_nan=True)
            for name, limit in (
                ("rms_wavefront_waves", _SAMPLING_ERROR),
                ("field_waves", 2 * _SAMPLING_ERROR),
                ("rms_spot_um", 4 * _SAMPLING_ERROR),
            )
        ):
            return tester
    return dense
