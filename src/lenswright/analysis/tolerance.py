"""How a lens performs once it is built: sensitivities, and a Monte Carlo of exact traces."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from lenswright.analysis.apertures import clear_semi_diameters, vignetted
from lenswright.analysis.image_space import is_afocal
from lenswright.analysis.sampling import Coverage, coverage, default_rings
from lenswright.analysis.tolerance_bench import lit_fields
from lenswright.analysis.tolerance_errors import Perturbation, Workshop, draw_shares, perturbations
from lenswright.analysis.tolerance_grades import DEFAULT_GRADE, Grade, load_grade
from lenswright.analysis.tolerance_parts import CONTACT, parts
from lenswright.analysis.tolerance_tester import Performance, Tester, coarsest_tester
from lenswright.arrays import Floats
from lenswright.compiled import available_threads
from lenswright.errors import InputError
from lenswright.files import PathLike
from lenswright.lens.prescription import Lens
from lenswright.trace.perturbed import Bench
from lenswright.trace.perturbed_kernels import MOST_LOST

MAX_TRIALS = 100_000
MAX_STEPS = 10**11  # builds times rays times surfaces: some minutes of one core
DIFFRACTION_LIMIT_WAVES = 0.07  # Maréchal's criterion, for a Strehl ratio of 0.8
ALLOWED_GROWTH = 1.5  # the default threshold over the nominal error, if that is the larger
_OVERFILL = 1.1  # a beam's fitted ellipse passes a semi-diameter by less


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
    tester = coarsest_tester(shop, grade, gap)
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


def _build_notes(tester: Tester, gap: int | None, built: Performance) -> list[str]:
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
