"""The spot, ray failures and clearances of a batch of lenses, on the compiled kernel."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from lenswright.generator import loss_kernel as kernel
from lenswright.generator.backend import Array, namespace, shifted
from lenswright.generator.batch import LEAST_HEIGHT, LensBatch
from lenswright.generator.loss_kernel import Arrays
from lenswright.trace.quadrature import gauss_rings

_WIDEST_PACK = 8
_RIMS = [(0.0, 0.0, 1.0), (1.0, 0.0, 1.0), (1.0, 0.0, -1.0), (1.0, 0.0, 0.0)]
_STEEPEST_SINE = 0.85  # 58°


@dataclass(frozen=True)
class RayPattern:
    """Which rays measure the spot, and whether the image moves to best focus first."""

    arrays: Arrays

    @classmethod
    def rings(
        cls, fields: Sequence[float], weights: Sequence[float], arms: Sequence[Sequence[int]]
    ) -> Self:
        """Gaussian quadrature at best focus. `arms` are by field the rays on each half ring."""
        pupils = [np.transpose(gauss_rings(tuple(counts), half=True)) for counts in arms]
        return cls._of(fields, weights, pupils, refocus=True)

    @classmethod
    def fans(cls, fields: Sequence[float], rays: int) -> Self:
        """Evenly spaced meridional rays, with the image where the lens has it."""
        fan = [(0.0, y, 1 / rays) for y in np.linspace(-1, 1, rays)]
        return cls._of(fields, [1] * len(fields), [fan] * len(fields), refocus=False)

    @classmethod
    def _of(
        cls, fields: Sequence[float], weights: Sequence[float], pupils: Any, *, refocus: bool
    ) -> Self:
        rays: list[Any] = [(*rim, 0.0, 0) for rim in _RIMS]
        rays += [(fields[f], *ray, f) for f, pupil in enumerate(pupils) for ray in pupil]
        table = np.pad(rays, [(0, -len(rays) % _WIDEST_PACK), (0, 0)]).T.copy()
        options = np.array([refocus, _STEEPEST_SINE])
        return cls(
            (table[:4], table[4].astype(np.int64), np.divide(weights, sum(weights)), options)
        )

    def scratch_size(self, surfaces: int) -> int:
        rays, fields = len(self.arrays[1]), len(self.arrays[2])
        return (surfaces + 2) * kernel.ROWS * rays + kernel.SUMS * fields


@dataclass(frozen=True)
class Traced:
    """One value a lens unless said otherwise. In training the first four carry gradients.

    A lens that loses rays is measured with the share `passed` of its pupil and field, and its
    spot and heights are extrapolated from there.
    """

    spot: Array  # the weighted mean over the fields of the RMS radius about the centroid
    steepness: Array  # the ray-failure penalty: 0 while no rim ray meets a surface above 58°
    image_height: Array  # of the chief ray, before the defocus
    heights: Array  # (lens, surface, 4): the marginal ray, and the full field's upper, lower, chief
    spot_by_field: Array  # (lens, field)
    defocus: Array  # to add to the last thickness
    passed: Array

    @classmethod
    def of(cls, figures: Array, fields: Array, heights: Array) -> Self:
        spot, steepness, image_height, defocus, passed = figures.T
        return cls(spot, steepness, image_height, heights, fields[..., 0], defocus, passed)

    @property
    def semi_diameters(self) -> Array:
        return namespace(self.heights).amax(abs(self.heights), -1)


def kernel_inputs(lenses: LensBatch) -> Arrays:
    """The batch in the kernel's order, not yet in its number types."""
    beam = [lenses.pupil_diameter / 2, lenses.half_field_rad, lenses.pupil_position]
    stacked = namespace(lenses.count).stack(beam, -1)
    return lenses.curvature, lenses.thickness, lenses.index, lenses.count, stacked


def blank_results(curvature: Array, pattern: RayPattern) -> Arrays:
    lenses, surfaces = curvature.shape
    shapes = [(lenses, 5), (lenses, len(pattern.arrays[2]), 2), (lenses, surfaces, kernel.RIMS)]
    xp = namespace(curvature)
    return tuple(xp.zeros(shape, dtype=xp.float64, device=curvature.device) for shape in shapes)


def run_on_cpu(
    function: Callable[..., None], pattern: RayPattern, threads: int, lenses: Arrays, *rest: Arrays
) -> None:
    """Call `score_lenses` or `pull_back_lenses`, with a share of the lenses on each thread."""
    count, surfaces = lenses[0].shape

    def run(part: int) -> None:
        first, end = count * part // threads, count * (part + 1) // threads
        function(
            lenses, pattern.arrays, *rest, first, end, np.empty(pattern.scratch_size(surfaces))
        )

    if threads == 1:
        return run(0)
    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(run, range(threads)))
    return None


def trace_batch(lenses: LensBatch, pattern: RayPattern) -> Traced:
    """Trace a batch of NumPy arrays."""
    kinds = (np.float64, np.float64, np.float64, np.int64, np.float64)
    inputs = tuple(map(np.ascontiguousarray, kernel_inputs(lenses), kinds))
    results = blank_results(inputs[0], pattern)
    run_on_cpu(kernel.score_lenses, pattern, 1, inputs, results)
    return Traced.of(*results)


def edge_thickness(lenses: LensBatch, semi_diameters: Array) -> Array:
    """Of each space, between the rims of its two faces. The last ends at the image plane."""
    lean = (lenses.curvature * semi_diameters).clip(-0.999, 0.999)
    sag = lean * semi_diameters / (1 + (1 - lean * lean) ** 0.5)
    return lenses.thickness + shifted(sag, 0.0, -1) - sag


def is_sound(lenses: LensBatch, traced: Traced) -> Array:
    """Whether every ray passes, no surfaces overlap, and the image lies behind the lens."""
    gaps = namespace(traced.spot).minimum(
        edge_thickness(lenses, traced.semi_diameters), lenses.thickness
    )
    gaps = gaps + traced.defocus[:, None] * ~lenses.surfaces_before(lenses.count - 1)
    faults = ~((gaps > 0) & (lenses.height > LEAST_HEIGHT)) & lenses.surfaces_before(lenses.count)
    return (traced.passed == 1) & ~faults.any(-1)
