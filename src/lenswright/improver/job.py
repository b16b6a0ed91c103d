"""The improvement job: a lens in, a better one out, or else the same."""

import math
import time as clock
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from threading import Event
from typing import Any

import numpy as np

from lenswright.arrays import Records
from lenswright.designer.driver import Run, default_threads, search_and_finish
from lenswright.designer.finish import completed
from lenswright.designer.inspection import inspect, is_sound
from lenswright.designer.job import working_on
from lenswright.designer.polish import polish
from lenswright.designer.prescriptions import fields_of, to_candidate
from lenswright.designer.problem import Problem
from lenswright.designer.result import Design, Progress, Score, StopReason
from lenswright.designer.search import Search
from lenswright.designer.spec import Spec, read_spec_keys
from lenswright.designer.workers import Workers
from lenswright.errors import InfeasibleError, InputError
from lenswright.files import PathLike
from lenswright.formats.lens_files import read_lens
from lenswright.improver.assignment import Assignment, assign, partial_spec
from lenswright.improver.comparison import Swept
from lenswright.improver.current_glass import movable, unwanted, with_nearest_glass
from lenswright.improver.notes import (
    glass_note,
    input_notes,
    outcome_notes,
    stated,
    why_none,
)
from lenswright.lens.prescription import Lens, Surface
from lenswright.optimize.layout import LOCKED_GLASS

# Aspheres may end where a ray all but fails, so they are also polished less far.
_ITERATIONS, _ASPHERE_ITERATIONS = (100,), (40, 10, 3)
_LEAST_SECONDS = 0.01


@dataclass(frozen=True)
class Improvement:
    """A lens before and after, measured alike."""

    spec: Spec
    before: Design
    refocused: Design | None  # the input at its best focus, if it was out of focus
    after: Design
    is_improved: bool  # if not, `after` is the input, in focus, or is the best that meets `spec`
    ranked_by: Score
    notes: tuple[str, ...]
    seed: int
    stop_reason: StopReason
    trials: int  # of the Monte Carlo behind the figures as built

    @property
    def designs(self) -> tuple[Design, ...]:
        return tuple(filter(None, (self.before, self.refocused, self.after)))

    @property
    def gain(self) -> float:
        """The score of the input in focus over that of the result. Infinite if its rays fail."""
        before, after = ((self.refocused or self.before), self.after)
        return before.score(self.ranked_by) / after.score(self.ranked_by)


def improve(
    lens: Lens | PathLike,
    spec: Spec | Mapping[str, Any] | PathLike | None = None,
    *,
    lock: str | Iterable[str] = (),
    efl: float | None = None,
    goal: str | None = None,
    grade: PathLike | None = None,
    glasses: Iterable[str] | None = None,
    catalogs: Iterable[PathLike] = (),
    configuration: int | None = None,
    search: bool = False,
    seed: int = 0,
    threads: int | None = None,
    time: float | None = None,
    progress: Callable[[Progress], None] = lambda _: None,
    stop: Event | None = None,
    scheduler: str | None = None,
) -> Improvement:
    """Optimise a lens or a lens file, within the specification that it meets.

    What `spec` states replaces what the lens gives. It is a `Spec`, or some of its keys as a
    mapping or a TOML file; `efl`, `goal`, `grade` and `glasses` replace those in turn. `lock` has
    items such as "r3", "t4", "g2" and "e1". `search` also tries other forms. `catalogs` are AGF
    files, whose glass the lens may have and may be given. The rest is as in `design`.
    """
    threads = default_threads() if threads is None else threads
    run = Run(1, seed, threads, time, progress, stop=stop, scheduler=scheduler)
    wishes = _wishes(spec, efl=efl, goal=goal, grade=grade, glasses=glasses)
    shelf = partial_spec(wishes, "catalogs").catalogs
    only_offered = any(wishes.get(key) for key in ("glasses", "exclude_glasses", "catalogs"))
    if added := [catalogs] if isinstance(catalogs, str | Path) else list(catalogs):
        wishes = wishes if shelf else {"glasses": ["any"]} | wishes
        wishes["catalogs"] = shelf = (*map(str, added), *shelf)
    if not isinstance(lens, Lens):
        lens = read_lens(lens, catalogs=shelf, configuration=configuration)
    with np.errstate(all="ignore"):  # failed rays are NaN, and are dealt with as such
        job = assign(lens, wishes, lock, search=search, only_offered=only_offered)
        with working_on(job.problem, run) as workers:
            return _improved(job, workers, run, only_offered, lens)


def _wishes(spec: Spec | Mapping[str, Any] | PathLike | None, **options: Any) -> dict[str, Any]:
    if isinstance(spec, Spec):
        spec = spec.model_dump(exclude_unset=True)
    keys = spec if isinstance(spec, Mapping) else read_spec_keys(spec) if spec else {}
    wishes = {str(key).lower(): value for key, value in keys.items() if value is not None}
    if len(wishes) < sum(value is not None for value in keys.values()):
        raise InputError("The specification has a key twice, in different letter case.")
    return wishes | {key: value for key, value in options.items() if value is not None}


def _improved(
    job: Assignment, workers: Workers, run: Run, only_offered: bool, given: Lens
) -> Improvement:
    problem, origin, began = job.problem, job.problem.origin, clock.monotonic()
    assert origin

    def finished(design: Design) -> Swept:
        """At the file's fields and with its dummy surfaces, which change no nominal figure."""
        full = design.lens.fields[-1].value
        lens = replace(design.lens, fields=fields_of(problem, full, origin.field_shares))
        whole = replace(design, lens=job.stripped.restored(lens))
        return Swept.of(problem, completed(problem, whole, run.trials))

    measured = [inspect(problem, lens) for lens in (job.before, job.refocused) if lens]
    inputs = [finished(one) for one in measured]
    baseline = inputs[-1]
    odd = unwanted(problem, origin.surfaces, only_offered=only_offered)
    moved = movable(problem, odd)
    is_valid = _does_as_asked(job, measured[-1]) and not (only_offered and moved)

    start = _start(job, with_nearest_glass(problem, moved))
    search = Search(workers, None, run.seed, start)
    tried = _polished(workers, start, search.score)
    reason: StopReason = "effort spent"
    left = run.seconds and max(run.seconds - 2 * (clock.monotonic() - began), _LEAST_SECONDS)
    if _can_search(problem) and not search.is_stuck:
        try:
            reason, designs = search_and_finish(search, workers, replace(run, seconds=left))
            tried += designs
        except InfeasibleError:
            pass  # the polished lens says which limits are in the way
    score = search.score

    def sound(designs: list[Design | None], most_odd: int) -> list[Swept]:
        """Best first. A search may hand a locked element's odd glass on to another."""
        found = [
            finished(one)
            for one in designs
            if one
            and is_sound(problem, one)
            and len(unwanted(problem, _own(problem, one), only_offered=only_offered)) <= most_odd
        ]
        found = [one for one in found if math.isfinite(one.rms_um)]
        return sorted(found, key=lambda one: (one.score(score), one.rms_um))

    notes = list[str]()
    if math.isinf(baseline.design.score(score)) and math.isfinite(baseline.design.rms_spot_um):
        score = "rms_spot_um"
        notes.append(
            "Too many builds of the input lose their rays to compare the lenses as built, so the "
            "nominal spot decides. --goal spot optimises for that."
        )
    found = sound(tried, len(odd) - len(moved))
    best = next((one for one in found if one.beats(baseline, score)), None)
    if not best and moved and not only_offered:
        own = sound(_polished(workers, _start(job, list(origin.surfaces)), score), len(odd))
        best = next((one for one in own if one.beats(baseline, score)), None)
        if best or is_valid or not found:
            notes.append(_kept_glass_note(found, score))
            found, moved = found or own, []
    is_improved = best is not None
    if not (best or is_valid or found):
        raise InfeasibleError(why_none(measured[-1], tried))
    after = (best or (baseline if is_valid else found[0])).design
    if moved and after is not baseline.design:
        notes.append(glass_note(job, moved, after))
    outcome = outcome_notes(baseline.design, after, score, is_improved)
    said = (*outcome, *input_notes(job, [one.design for one in inputs]), *notes, *job.notes)
    return Improvement(
        spec=problem.spec,
        before=_named(inputs[0].design, "before", given),
        refocused=_named(baseline.design, "refocused", given) if job.refocused else None,
        after=_named(after, "after", given),
        is_improved=is_improved,
        ranked_by=score,
        notes=(*said, *given.notes),
        seed=int(run.seed),
        stop_reason=reason,
        trials=run.trials,
    )


def _does_as_asked(job: Assignment, design: Design) -> bool:
    """No limit that we derived counts against the input, as where two rims touch in its beam."""
    asked = tuple(one for one in design.margins if one.name in job.asked_limits)
    return job.keeps_locks and is_sound(job.problem, replace(design, margins=asked))


def _start(job: Assignment, surfaces: list[Surface]) -> Records:
    """The origin with these surfaces' glass, as far from its paraxial focus as the input is."""
    start = to_candidate(job.problem, job.refocused or job.before)
    rows = [job.problem.glasses.index(surface.glass) for surface in surfaces[:-1]]
    start["glass"][0, 1 : len(surfaces)] = rows
    return start


def _polished(workers: Workers, start: Records, score: Score) -> list[Design | None]:
    assert workers.problem.origin
    counts = _ASPHERE_ITERATIONS if workers.problem.origin.has_aspheres else _ITERATIONS
    return workers.map(lambda n: polish(workers, start, score == "as_built_waves", n)[1], counts)


def _can_search(problem: Problem) -> bool:
    """Within its form, a search only changes glass."""
    assert problem.origin
    pairs = zip(problem.origin.surfaces[:-1], problem.origin.locks, strict=False)
    free = any(surface.glass and not bits & LOCKED_GLASS for surface, bits in pairs)
    return free or not problem.origin.keeps_form


def _own(problem: Problem, design: Design) -> tuple[Surface, ...]:
    return design.lens.surfaces[: len(design.lens.surfaces) - len(problem.plates)]


def _kept_glass_note(on_current_glass: list[Swept], score: Score) -> str:
    best = "no lens was found that keeps the limits"
    if on_current_glass:
        nearest = stated(on_current_glass[0].design, score)
        best = f"no lens beats the input all over the field (the nearest has {nearest})"
    return (
        f"The obsolete or model glass stays, because on current glass {best}. To insist on "
        "current glass, give --glasses any."
    )


def _named(design: Design, name: str, given: Lens) -> Design:
    return replace(design, name=name, lens=replace(design.lens, name=given.name))
