"""How a lens performs once it is built: sensitivities, and a Monte Carlo of exact traces."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lenswright.analysis.apertures import clear_semi_diameters, vignetted
from lenswright.analysis.image_space import is_afocal
from lenswright.analysis.sampling import Coverage, coverage, default_rings
from lenswright.analysis.tolerance_bench import bench, field_numbers, lit_fields
from lenswright.analysis.tolerance_errors import Perturbation, Workshop, draw_shares, perturbations
from lenswright.analysis.tolerance_grades import DEFAULT_GRADE, Grade, load_grade
from lenswright.analysis.tolerance_parts import CONTACT, parts
from lenswright.arrays import Floats
from lenswright.compiled import available_threads
from lenswright.errors import InputError, LensError
from lenswright.files import PathLike
from lenswright.lens.prescription import Lens
from lenswright.trace.perturbed import Bench, Builds
from lenswright.trace.perturbed_kernels import MOST_LOST

MAX_TRIALS = 100_000
MAX_STEPS = 10**11  # builds times rays times surfaces: some minutes of one core
DIFFRACTION_LIMIT_WAVES = 0.07  # Maréchal's criterion, for a Strehl ratio of 0.8
ALLOWED_GROWTH = 1.5  # the default threshold over the nominal error, if that is the larger
_BATCH = 125  # builds with a seed of their own, so that threads change nothing
_RINGS = (4, 5, 6, 8, 12, 16)
_PILOTS, _SAMPLING_ERROR = 8, 0.005
_FURTHEST_FOCUS = 10  # in sizes of the lens; a wild wavefront can look best from infinity
_OVERFILL = 1.1  # a beam's fitted ellipse passes a semi-diameter by less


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


@dataclass(frozen=True)
class Sensitivity:
    """What one error does alone, at the worse of its two limits."""

    error: Perturbation
    rms_wavefront_waves: float
    added_waves: float  # the root of what it adds to the mean square
    refocus: float  # the size of the change of focus that it needs


@dataclass(frozen=True)
class Tolerancing:
    lens: Lens  # as it was traced: with the vignetting factors found, and its lit fields
    grade: Grade
    seed: int
    over: Coverage
    focus_gap: int | None  # the surface whose thickness is adjusted; 0 is the object
    rays: int  # for each field point and wavelength
    nominal: Performance  # of one build, without errors
    trials: Performance
    sensitivities: tuple[Sensitivity, ...]  # the worst first
    threshold_waves: float
    notes: tuple[str, ...]

    @property
    def rms_wavefront_nominal(self) -> float:
        return float(self.nominal.rms_wavefront_waves[0])

    @property
    def rms_wavefront_p90(self) -> float:
        """In waves: nine builds in ten are at least this good."""
        return float(percentile(self.trials.rms_wavefront_waves, 90))

    @property
    def yield_percent(self) -> float:
        """The share of builds whose RMS wavefront error is within the threshold."""
        return 100 * float(np.mean(self.trials.rms_wavefront_waves <= self.threshold_waves))


def percentile(values: Floats, percent: ArrayLike) -> Floats:
    """The least value that this share of builds meets. Failed builds count as the worst."""
    return np.asarray(np.percentile(values, np.asarray(percent), axis=0, method="inverted_cdf"))


def tolerance(
    lens: Lens,
    grade: Grade | PathLike = DEFAULT_GRADE,
    *,
    trials: int = 1000,
    seed: int = 0,
    threshold_waves: float | None = None,
    focus_gap: int | None = None,
    threads: int | None = None,
) -> Tolerancing:
    """Build the lens `trials` times with the errors that the grade allows, and refocus each.

    `grade` is "commercial", "precision", "high", a TOML file or a `Grade`. `focus_gap` is the
    surface whose thickness focuses, or 0 for the object; by default it is the working distance.
    """
    _check(lens, trials, seed, threshold_waves, focus_gap)
    grade = load_grade(grade)
    given = replace(lens, fields=tuple(dict.fromkeys(lens.fields)))
    with np.errstate(all="ignore"):  # failed rays are NaN, and are dealt with as such
        cut = vignetted(given)
        used = lit_fields(cut, default_rings(lens))
    gap = parts(used).focus if focus_gap is None else focus_gap
    errors = perturbations(used, grade)
    shop = Workshop(used, errors)
    tester = _coarsest_tester(shop, grade, gap)
    live = [i for i, error in enumerate(errors) if error.limit]
    _check_work(tester.bench, trials + 2 * len(live))

    def drawn(start: int, stop: int) -> Floats:
        return draw_shares(errors, grade, stop - start, np.random.default_rng([seed, start]))

    def at_limits(start: int, stop: int) -> Floats:
        shares, builds = np.zeros((stop - start, len(errors), 2)), np.arange(start, stop)
        shares[builds - start, np.array(live, int)[builds // 2], 0] = 1 - 2 * (builds % 2)
        return shares

    with ThreadPoolExecutor(threads or available_threads()) as pool:
        built = tester.run(pool, drawn, trials)
        ends = tester.run(pool, at_limits, 2 * len(live))
    nominal = tester.nominal
    if threshold_waves is None:
        allowed = ALLOWED_GROWTH * float(nominal.rms_wavefront_waves[0])
        threshold_waves = max(DIFFRACTION_LIMIT_WAVES, float(f"{allowed:.3g}"))
    return Tolerancing(
        lens=used,
        grade=grade,
        seed=seed,
        over=coverage(used),
        focus_gap=gap,
        rays=int(np.count_nonzero(tester.bench.area)),
        nominal=nominal,
        trials=built,
        sensitivities=_ranked([errors[i] for i in live], ends, nominal),
        threshold_waves=threshold_waves,
        notes=(*lens.notes, *_beam_notes(given, cut, used), *_build_notes(tester, gap, built)),
    )


class _Tester:
    """Measures builds on one bench, each starting from where the nominal lens is in focus."""

    def __init__(self, shop: Workshop, gap: int | None, rings: int) -> None:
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


def _coarsest_tester(shop: Workshop, grade: Grade, gap: int | None) -> _Tester:
    """The fewest rays that give, on a few builds, what the analyses' own sampling gives."""
    rings = default_rings(shop.lens)
    dense = _Tester(shop, gap, rings)
    size = sum(abs(surface.thickness) for surface in shop.lens.surfaces) + abs(shop.lens.efl)
    if not dense.strayed <= _FURTHEST_FOCUS * size:
        raise LensError(
            "The lens comes to no focus at which its wavefront can be measured. Check its "
            "aperture, its image distance, and the gap that refocuses it."
        )
    pilots = draw_shares(shop.errors, grade, _PILOTS, np.random.default_rng(0))
    pilots[0] = 0.0
    wanted = dense.measure(pilots)
    for fewer in (count for count in _RINGS if count < rings):
        tester = _Tester(shop, gap, fewer)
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


def _ranked(
    errors: list[Perturbation], ends: Performance, nominal: Performance
) -> tuple[Sensitivity, ...]:
    waves = ends.rms_wavefront_waves.reshape(-1, 2).max(axis=1)
    added = np.sqrt(np.maximum(waves**2 - nominal.rms_wavefront_waves**2, 0.0))
    refocus = abs(ends.refocus - nominal.refocus).reshape(-1, 2).max(axis=1)
    found = map(Sensitivity, errors, waves.tolist(), added.tolist(), refocus.tolist())
    return tuple(sorted(found, key=lambda one: -one.added_waves))


def _check(lens: Lens, trials: int, seed: int, threshold: float | None, gap: int | None) -> None:
    if not 1 <= trials <= MAX_TRIALS:
        raise InputError(f"There must be 1 to {MAX_TRIALS:,} trials, and there are {trials:,}.")
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, and is {seed}.")
    if threshold is not None and not 0 < threshold < math.inf:
        raise InputError(f"The threshold must be a positive number of waves, and is {threshold:g}.")
    first = 0 if math.isfinite(lens.object_distance) else 1
    last = len(lens.surfaces) - is_afocal(lens)
    if gap is not None and not first <= gap <= last:
        raise InputError(
            f"The gap after surface {gap} cannot focus this lens: choose from {first} to {last}."
        )


def _check_work(light: Bench, builds: int) -> None:
    steps = builds * light.starts["x"].size * (len(light.lens.surfaces) + 1)
    if steps > MAX_STEPS:
        raise InputError(
            f"This would take {steps:.1e} steps of a ray to a surface, and the limit is "
            f"{MAX_STEPS:.0e}. Use fewer trials, fields or wavelengths."
        )


def _beam_notes(given: Lens, cut: Lens, used: Lens) -> list[str]:
    notes = []
    if cut.fields != given.fields:
        notes.append("Stated semi-diameters or failing rays cut the beams, as `analyze` reports.")
    if dark := [f"{field.value:g}" for field in cut.fields if field not in used.fields]:
        notes.append(f"Rays fail at field {', '.join(dark)}, which is left out.")
    heights = clear_semi_diameters(used)
    notes += [
        f"Rays pass well outside the semi-diameter of asphere {s + 1}, where its shape may be "
        "wild. Check the nominal figures of each field."
        for s, surface in enumerate(used.surfaces)
        if any(surface.asphere) and heights[s] > _OVERFILL * (surface.semi_diameter or math.inf)
    ]
    return notes


def _build_notes(tester: _Tester, gap: int | None, built: Performance) -> list[str]:
    lens = tester.shop.lens
    notes = [
        f"The medium after surface {layer.front} is taken as a cover glass or a sample, and has no "
        "errors."
        for layer in parts(lens).cover
    ]
    if gap is not None:
        stated = lens.surfaces[gap - 1].thickness if gap else lens.object_distance
        if (needed := stated + tester.nominal.refocus[0]) < -CONTACT <= stated:
            notes.append(
                f"The best focus needs a gap of {needed:.4g} mm after surface {gap}, which cannot "
                "be built. Check the file's object and image distances."
            )
    if failed := int(np.isinf(built.rms_wavefront_waves).sum()):
        notes.append(
            f"In {failed:,} trials over {MOST_LOST:.0%} of a beam misses a surface or is totally "
            "reflected. They count as the worst."
        )
    return notes
