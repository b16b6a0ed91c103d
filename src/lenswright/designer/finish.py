"""From the search's archive to a ranked, varied set of checked lenses."""

import math
from dataclasses import replace

import numpy as np

from lenswright.analysis.apertures import with_clear_semi_diameters
from lenswright.arrays import Records
from lenswright.designer.aimability import is_easy_to_aim
from lenswright.designer.inspection import broken_limits, is_sound, toleranced
from lenswright.designer.polish import polish
from lenswright.designer.prescriptions import fields_of
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design, Score
from lenswright.designer.variety import pick_varied
from lenswright.designer.workers import Workers
from lenswright.errors import InfeasibleError

_FRONT_RUNNERS = 3  # polished whatever their form, since more rays can change their order
_BATCHES = 10


def finish(
    workers: Workers, archive: Records, score: Score, count: int, trials: int
) -> list[Design]:
    """Up to `count` sound designs, best first, or an InfeasibleError."""
    problem, wavefront = workers.problem, score == "as_built_waves"
    # Polishing can spoil a lens or merge two, so the pick is made again on what came out.
    pool, polished = archive.copy(), dict[int, Design | None]()
    last_resort: dict[int, float] = {}  # the costs of sound lenses that are hard to aim

    def polish_one(i: int) -> Design | None:
        pool[i : i + 1], design = polish(workers, pool[i : i + 1], wavefront)
        if not (design and is_sound(problem, design)):
            pool["cost"][i] = math.inf
            return design
        if not problem.as_built:
            pool["cost"][i] = math.log(design.rms_spot_um / 1000 / problem.efl)
        if not (problem.origin or is_easy_to_aim(design.lens)):
            last_resort[i], pool["cost"][i] = pool["cost"][i], math.inf
        return design

    wanted = sorted({*range(min(_FRONT_RUNNERS, len(pool))), *pick_varied(problem, pool, count)})
    for _ in range(_BATCHES):
        before = pool["cost"][wanted]
        polished |= zip(wanted, workers.map(polish_one, wanted), strict=True)
        # The search's costs are on fewer rays, and may be of the spot where these are not.
        changes = (pool["cost"][wanted] - before)[np.isfinite(pool["cost"][wanted])]
        if len(changes) and len(polished) == len(wanted):
            pool["cost"][np.setdiff1d(np.arange(len(pool)), wanted)] += max(np.median(changes), 0)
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
    return ranked(workers.map(lambda one: completed(problem, one, trials), designs), score)


def completed(problem: Problem, design: Design, trials: int) -> Design:
    """With its clear semi-diameters, and its figures as built."""
    fields = fields_of(problem, design.lens.fields[-1].value, tuple(np.linspace(0, 1, 9)))
    lens = with_clear_semi_diameters(design.lens, (*fields, *design.lens.fields))
    return toleranced(problem, replace(design, lens=lens), trials)


def ranked(designs: list[Design], score: Score) -> list[Design]:
    """Best first, and named by their places."""
    places = enumerate(sorted(designs, key=lambda one: one.score(score)), 1)
    named = ((f"design-{place:02}", one) for place, one in places)
    return [replace(one, name=name, lens=replace(one.lens, name=name)) for name, one in named]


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
