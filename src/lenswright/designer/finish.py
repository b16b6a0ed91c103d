"""From the search's archive to a ranked, varied set of checked lenses."""

import math
from dataclasses import replace

import numpy as np

from lenswright.analysis.apertures import with_clear_semi_diameters
from lenswright.arrays import Record, Records
from lenswright.designer.aimability import is_easy_to_aim
from lenswright.designer.inspection import broken_limits, inspect, is_sound
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design
from lenswright.designer.stages import Stage, finishing
from lenswright.designer.variety import pick_varied
from lenswright.designer.walk import REFINE
from lenswright.designer.workers import Worker, Workers
from lenswright.errors import InfeasibleError, LensError
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Aperture, Field, Lens, Surface, Wavelength

# Stiffness and margin. The first pass only approaches the limits; each later one is checked, and
# the wider margins are for the few lenses that rounding or an unwatched ray tips over.
_PASSES = ((100.0, 2e-4), (1000.0, 2e-4), (2000.0, 2e-3), (2000.0, 2e-2))
_ITERATIONS = 30
_FRONT_RUNNERS = 3  # polished whatever their form, since more rays can change their order
_BATCHES = 10
_RADIUS_DIGITS = 6


def finish(workers: Workers, archive: Records, count: int) -> list[Design]:
    """Up to `count` sound designs, best first, or an InfeasibleError."""
    problem = workers.problem
    stages = [finishing(problem, *settings) for settings in _PASSES]
    # Polishing can spoil a lens or merge two, so the pick is made again on what came out.
    pool, polished = archive.copy(), dict[int, Design | None]()
    last_resort: dict[int, float] = {}  # the costs of sound lenses that are hard to aim
    wanted = sorted({*range(min(_FRONT_RUNNERS, len(pool))), *pick_varied(problem, pool, count)})
    for _ in range(_BATCHES):
        lenses = pool[wanted]
        outcomes = workers.map(lambda worker, one: _polish(worker, stages, one), lenses[:, None])
        pool[wanted] = lenses
        for i, design in zip(wanted, outcomes, strict=True):
            polished[i] = design
            sound = design and is_sound(problem, design)
            spot = design.rms_spot_um / 1000 / problem.spec.efl if design and sound else math.inf
            pool["cost"][i] = math.log(spot)
            if design and sound and not is_easy_to_aim(design.lens):
                last_resort[i], pool["cost"][i] = math.log(spot), math.inf
        wanted = [i for i in pick_varied(problem, pool, count) if i not in polished]
        if not wanted:
            break
    pool["cost"][np.setdiff1d(np.arange(len(pool)), list(polished))] = math.inf
    if not np.isfinite(pool["cost"]).any():
        pool["cost"][list(last_resort)] = list(last_resort.values())
    designs = [design for i in pick_varied(problem, pool, count) if (design := polished[i])]
    if not designs:
        nearest = sorted(polished, key=lambda i: pool["violation"][i])
        raise InfeasibleError(_why_none([design for i in nearest if (design := polished[i])]))
    return [_named(design, rank) for rank, design in enumerate(designs, 1)]


def to_lens(problem: Problem, candidate: Record) -> Lens:
    """A CANDIDATE at its true size, rounded, and brought back to its focus."""
    spec, limits = problem.spec, problem.limits
    decimals = 5 - math.floor(math.log10(2 * spec.efl))
    surfaces = []
    for s in range(1, candidate["last"] + 1):
        glass, curvature = problem.glasses[candidate["glass"][s]], float(candidate["curvature"][s])
        thickness = round(float(candidate["thickness"][s]) * spec.efl, decimals)
        if glass:
            thinnest, thickest = limits["min_center_thickness"], limits["max_center_thickness"]
            allowed = min(max(thickness, thinnest), thickest)
            thickness = allowed if abs(allowed - thickness) < 1e-4 * spec.efl else thickness
        if curvature:
            curvature = 1 / float(f"{spec.efl / curvature:.{_RADIUS_DIGITS}g}")
        surfaces.append(Surface(curvature, thickness, glass))
    lens = Lens(
        tuple(surfaces),
        Aperture("entrance_pupil", spec.pupil_diameter),
        stop=int(candidate["stop"]),
        fields=tuple(map(Field, sorted({0.0, round(spec.field_deg * 0.707, 4), spec.field_deg}))),
        wavelengths=tuple(map(Wavelength, spec.wavelengths)),
    )
    focus = first_order(lens).back_focal_distance + float(candidate["defocus"]) * spec.efl
    return lens.with_thickness(len(surfaces), round(focus, decimals + 2))


def _polish(worker: Worker, stages: list[Stage], lens: Records) -> Design | None:
    """Optimise in place until the rounded lens is sound. The last try is returned either way."""
    design = None
    for stage in stages:
        worker.run(REFINE, stage, lens, effort=_ITERATIONS, setting=2e-4)
        if not np.isfinite(lens["cost"][0]):
            break
        if stage is not stages[0]:
            try:
                design = inspect(worker.problem, to_lens(worker.problem, lens[0]))
            except LensError:
                break
            if is_sound(worker.problem, design) or lens["violation"][0] > 1e-4:
                break
    return design


def _named(design: Design, rank: int) -> Design:
    name = f"design-{rank:02}"
    lens = with_clear_semi_diameters(design.lens, np.linspace(0, design.lens.fields[-1].value, 9))
    return replace(design, name=name, lens=replace(lens, name=name))


def _why_none(nearest_first: list[Design]) -> str:
    for design in nearest_first:
        misses = [
            f"{one.name} = {one.limit:g}{' (a default)' * one.is_default} by {-one.margin:.3g} "
            f"({one.value:.4g})"
            for one in broken_limits(design)
            if math.isfinite(one.value)
        ]
        if misses:
            return (
                f"No lens was found that meets every limit. The nearest missed {'; '.join(misses)}."
                " Relax these, allow more elements, or search for longer."
            )
    return (
        "No lens was found that passes every ray of this aperture and field. Allow more elements, "
        "relax the limits, or lower the aperture or the field."
    )
