"""Maximum-likelihood measurement of every lens in a scan."""

from typing import Any, Literal, TypeAlias

import numpy as np

from lenswright.arrays import Bools, Floats, Records
from lenswright.confocal import solver
from lenswright.confocal.bench import Setup
from lenswright.confocal.evidence import FIT
from lenswright.confocal.flags import W040_RANGE, flag_bits, own_flags
from lenswright.confocal.gram import MODEL_ERROR, make_work
from lenswright.confocal.library import Library
from lenswright.confocal.noise import noise_growth
from lenswright.confocal.pooling import share_astigmatism, shared_error
from lenswright.confocal.results import NUMBERS, Results
from lenswright.confocal.search import ASTIGMATISMS, PLACE_STEP, SCORE_ROWS, W040S, Bank
from lenswright.errors import InputError
from lenswright.pools import open_pool

Astigmatism: TypeAlias = Literal["auto", "always", "never"]

_MODES = {"auto": solver.WHERE_SEEN, "always": solver.ALWAYS, "never": solver.NEVER}
_MAX_DEPTHS = 2000
_ALIVE = 60.0  # in χ². The best match to pure noise stays far below it.
_BURIED = 0.2  # the residual, as a share of the peak, from which no value is given
_TABLE_BIAS = 3e-4  # in waves. Scans without noise show the table's own error, which is smaller.
_CHUNK, _SURVEY_VALUES = 250, 20_000


class Fitter:
    """Fits curves that were sampled at one set of rising mirror positions."""

    def __init__(
        self,
        library: Library,
        z_um: Floats,
        astigmatism: Astigmatism = "auto",
        threads: int | None = None,
    ) -> None:
        depth = library.setup.depth_um
        if not 0.3 <= (z_um[-1] - z_um[0]) / depth <= _MAX_DEPTHS:
            raise InputError(
                f"The scan spans {z_um[-1] - z_um[0]:.4g} µm, but this set-up's peak is about "
                f"{depth:.3g} µm wide. Check the units: z is in µm unless its title says "
                "otherwise, as in z_mm."
            )
        if astigmatism not in _MODES:
            raise InputError(f"astigmatism is auto, always or never, not '{astigmatism}'.")
        self.library, self.z_um, self._mode = library, z_um, _MODES[astigmatism]
        self._astigmatism, self._threads = astigmatism, threads
        self._bank = _make_bank(library, z_um)

    def __reduce__(self) -> tuple[Any, ...]:
        """For a cluster: without the bank, which is large, and on the one thread that it gets."""
        return Fitter, (self.library, self.z_um, self._astigmatism, 1)

    def fit(self, curves: Floats) -> Records:
        """A record of `FIT` for each curve.

        A sample is fitted first, for what the lenses show only together: how the noise grows,
        and astigmatism too slight to see in one lens, which would still bias them.
        """
        # A regular stride could pick one column of an array.
        chosen = np.random.default_rng(0).permutation(len(curves))
        sample = curves[np.sort(chosen[: max(_SURVEY_VALUES // len(self.z_um), 30)])]
        ceiling, growth, mode = _ceiling(curves), np.zeros(3), self._mode
        fits = self._run(sample, growth, ceiling, mode)
        clean = (fits["significance"] > 400) & (fits["clipped_by"] < 3) & (fits["missing"] == 0)
        clean &= (fits["residual"] > 1.5 * MODEL_ERROR) & (fits["smoothness"] < 6)
        clean &= (np.abs(fits["w040"]) < W040_RANGE) & (fits["end_level"] < 0.9)
        # In a few coarse scans, a wrong set-up's residuals cannot be told from noise.
        fine = np.median(np.diff(self.z_um)) < self.library.setup.depth_um / 5
        if clean.sum() >= (1 if fine else 8):
            growth = self._noise_growth(sample[clean], fits[clean])
        if growth.any():
            weighted = self._run(sample, growth, ceiling, mode)
            if _leaves_only_noise(weighted[clean]):
                fits = weighted
            else:
                growth = np.zeros(3)
        if len(sample) < len(curves) and not self._all_astigmatic(fits):
            fits = self._run(curves, growth, ceiling, mode)
        if self._all_astigmatic(fits):
            mode = solver.ALWAYS
            fits = self._run(curves, growth, ceiling, mode)
        if growth.any():  # weights that follow a dead lens's noise would make a pattern of it
            faint = ~(np.abs(fits["residual"]) < _BURIED / 2)
            fits[faint] = self._run(curves[faint], np.zeros(3), ceiling, mode)
        return fits

    def results(self, names: list[str], fits: Records, places: Floats | None = None) -> Results:
        """The fits with the set-up's own uncertainty added, and their flags."""
        setup, void = self.library.setup, _void(fits)
        raised, sound = own_flags(fits, void, setup.depth_um)
        stated, shown = _stated_error(setup), shared_error(fits[sound & ~raised["unexplained"]])

        def variances(name: str) -> tuple[Floats, ...]:
            by = fits[f"{name}_by"]
            return fits[f"{name}_sigma"] ** 2, *((by @ e * by).sum(1) for e in (stated, shown))

        def sigma(name: str) -> Floats:
            own, *from_setup = variances(name)
            return np.asarray(np.sqrt(own + np.maximum(*from_setup)))

        own, allowed, found = variances("w040")
        raised["unexplained"] |= found > own + 9 * allowed + _TABLE_BIAS**2
        squared, spread = fits["squared"], 1.96 * np.abs(fits["squared_sigma"])
        size = np.where(np.isnan(spread), np.nan, np.sqrt(squared))
        # The fit is linear in the square, so the interval's lower side is the longer.
        lower, upper = np.sqrt(np.maximum(squared - spread, 0)), np.sqrt(squared + spread)
        values = (
            *(fits["w040"], sigma("w040"), fits["focus"], sigma("focus"), fits["peak"]),
            *(size, np.maximum(size - lower, upper - size) / 1.96),
            *(fits["height"], fits["residual"]),
        )
        bits = flag_bits(fits, raised, void, sound)
        numbers = {n: np.where(void, np.nan, v) for n, v in zip(NUMBERS, values, strict=True)}
        return Results(names, **numbers, flag_bits=bits, places=places, calibrated=setup.calibrated)

    def _all_astigmatic(self, fits: Records) -> bool:
        if self._mode != solver.WHERE_SEEN:
            return False
        _, sound = own_flags(fits, _void(fits), self.library.setup.depth_um)
        return share_astigmatism(fits[sound & (fits["smoothness"] < 6)])

    def _run(self, curves: Floats, growth: Floats, ceiling: float, mode: int) -> Records:
        table, fits = self.library.table, np.zeros(len(curves), FIT)

        def work(_: None, start: int) -> None:
            part, scratch = slice(start, start + _CHUNK), make_work(table, len(self.z_um))
            scans = self.z_um, curves[part], growth, ceiling
            solver.fit_curves(table, self._bank, *scans, mode, scratch, fits[part])

        with open_pool(self._threads) as pool:
            pool.gather(work, None, range(0, len(curves), _CHUNK))
        return fits

    def _noise_growth(self, curves: Floats, fits: Records) -> Floats:
        fitted = self.library.curves(self.z_um, fits["w040"], fits["focus"], fits["squared"] ** 0.5)
        residuals = curves - fits["background"][:, None] - fits["gain"][:, None] * fitted
        fitted -= fitted.min(axis=1, keepdims=True)
        shapes = fitted / fitted.max(axis=1, keepdims=True)
        return noise_growth(self.z_um, shapes, residuals / fits["height"][:, None])


def _void(fits: Records) -> Bools:
    """The fits that give no value."""
    return np.asarray((fits["significance"] < _ALIVE) | ~(fits["residual"] < _BURIED))


def _stated_error(setup: Setup) -> Floats:
    """The covariance of the shared values that a calibration leaves."""
    opening = setup.pinhole_sigma_airy_radii
    pinhole = opening * (2 * setup.pinhole_airy_radii + opening)
    sigmas = np.array([0, setup.diameter_sigma_um / setup.diameter_um, pinhole, 0])
    correlations = np.where(np.eye(len(sigmas)), 1, setup.correlation)
    return np.asarray(np.outer(sigmas, sigmas) * correlations)


def _ceiling(curves: Floats) -> float:
    """The highest value of all, if some curve has it twice. One sample may then be clipped too."""
    top = curves.max(where=np.isfinite(curves), initial=-np.inf)
    return float(top) if np.count_nonzero(curves == top, axis=1).max() > 1 else np.inf


def _leaves_only_noise(fits: Records) -> bool:
    """Whether the typical residual is white, and asks for no other set-up. Its χ² would be 1.4."""
    slack = 1 / np.sqrt(len(fits))
    white = np.median(fits["smoothness"]) < 0.1 + 3 * slack
    return bool(white and np.median(fits["setup_gain"]) < 2 + 8 * slack)


def _make_bank(library: Library, z: Floats) -> Bank:
    depth = library.setup.depth_um
    _, group_of, size = np.unique(
        np.floor((z - z[0]) / (depth / 8)), return_inverse=True, return_counts=True
    )
    group_z = np.bincount(group_of, z) / size
    step = PLACE_STEP * depth
    places = z[0] + step * np.arange(-SCORE_ROWS, (z[-1] - z[0]) / step + SCORE_ROWS)
    starts, stops = np.searchsorted(group_z, [places - 10 * depth, places + 10 * depth])
    width = int(max((stops - starts).max(), 1))
    shape = len(places), len(ASTIGMATISMS)
    return Bank(
        group_of,
        group_z,
        size.astype(float),
        float(places[0]),
        np.minimum(starts, len(group_z) - width),
        np.array([library.peak_offsets(W040S, size) for size in ASTIGMATISMS]),
        np.zeros((*shape, width + width % 2, len(W040S)), np.float32),
        np.zeros((*shape, len(W040S)), np.float32),
        np.zeros(shape, np.int64),
    )
