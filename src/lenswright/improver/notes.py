"""What an improvement tells its user, with the surface numbers of the user's file."""

import math

from lenswright.designer.inspection import broken_limits
from lenswright.designer.result import Design, Score
from lenswright.improver.assignment import Assignment
from lenswright.improver.current_glass import is_current
from lenswright.lens.prescription import Field

_WORDS: dict[Score, str] = {
    "rms_spot_um": "a spot of {:.3g} µm",
    "as_built_spot_um": "a spot of {:.3g} µm as built",
    "as_built_waves": "a wavefront error of {:.3g} waves as built",
}


def stated(design: Design, score: Score) -> str:
    value = design.score(score)
    return _WORDS[score].format(value) if math.isfinite(value) else "rays that fail"


def _missed_limits(design: Design | None, who: str = "it") -> str:
    """A remark in brackets, or nothing."""
    misses = "; ".join(
        f"{one.value:.4g} for {one.name} = {one.limit:g}"
        if math.isfinite(one.value)
        else f"glass of unknown cost, for {one.name} = {one.limit:g}"
        for one in (broken_limits(design) if design else [])
        if math.isfinite(one.value) or one.name == "max_glass_cost"
    )
    return f" ({who} has {misses})" if misses else ""


def why_none(given: Design, tried: list[Design | None]) -> str:
    if math.isnan(given.rms_spot_um) and not any(tried):
        return (
            "Rays of this aperture and field fail in the lens, and in every lens found from it. "
            "Go there in smaller steps, or use `design` for a new lens."
        )
    nearest = _missed_limits(next(filter(None, tried), None), "the nearest")
    return (
        f"The lens does not meet the specification{_missed_limits(given)}, and no lens was found "
        f"that does{nearest}. Relax these limits in a specification file, lock less, or search "
        "other forms."
    )


def outcome_notes(baseline: Design, after: Design, score: Score, is_improved: bool) -> list[str]:
    both = f"{stated(after, score)}, where the input has {stated(baseline, score)}"
    if after is baseline:
        return [
            "No better lens was found within the limits, so the result is the input. Relax the "
            "limits in spec.toml, lock less, allow more time, or search other forms."
        ]
    if not is_improved:
        return [
            f"The result is no better than the input: it has {both}. It is given because the "
            "input does not meet the specification, its choice of glass or its locks."
        ]
    notes = [f"The result has {both}."]
    if {g for g in baseline.lens.glasses if is_current(g)} - set(after.lens.glasses):
        notes.append("Some glass that is still sold was changed. To keep it, give --lock glass.")
    if after.rms_spot_um > 1.01 * baseline.rms_spot_um:
        notes.append(
            f"Its nominal spot is larger, {after.rms_spot_um:.3g} µm against "
            f"{baseline.rms_spot_um:.3g}. For the least nominal spot, give --goal spot."
        )
    return notes


def input_notes(job: Assignment, inputs: list[Design]) -> list[str]:
    """`inputs` are the lens as it was given and, if it was out of focus, refocused."""
    notes, (given, focused) = [], (inputs[0], inputs[-1])
    if job.refocused:
        notes.append(
            f"The input is {abs(given.total_track - focused.total_track):.3g} mm out of focus, "
            f"with {stated(given, 'rms_spot_um')}. Refocused it has "
            f"{stated(focused, 'rms_spot_um')}, and the gain is counted from there."
        )
    if math.isnan(focused.rms_spot_um):
        notes.append("Some rays of this aperture and field fail in the input.")
    if misses := _missed_limits(focused):
        notes.append(f"The input does not keep the limits{misses}.")
    if (corner := given.lens.fields[-1]) != Field(corner.value):
        share = (1 - corner.compress_x) * (1 - corner.compress_y)
        notes.append(
            f"The file's vignetting is kept: the full field's beam fills {share:.0%} of the stop."
        )
    return notes


def glass_note(job: Assignment, moved: list[int], after: Design) -> str:
    """`moved` are places in the stripped lens."""
    stripped, items = job.stripped, []
    is_alike = len(after.lens.surfaces) == len(stripped.whole.surfaces)
    is_alike &= bool(job.problem.origin and job.problem.origin.keeps_form)
    for s in moved:
        old = stripped.lens.surfaces[s].glass
        assert old
        why = {"obsolete": "obsolete", "model": "a model"}.get(old.status, "not on offer")
        new = f", now {after.lens.surfaces[stripped.places[s]].glass}" if is_alike else ""
        items.append(f"{old.name} after surface {stripped.number(s)} ({why}){new}")
    return f"This glass had to go: {'; '.join(items)}."
