"""From a user's lens, locks and wishes to the problem that an improvement solves."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

from lenswright.designer.origin import Origin
from lenswright.designer.prescriptions import in_setting, object_distance
from lenswright.designer.problem import Problem
from lenswright.designer.spec import Spec, WideSpec, sequence_text
from lenswright.errors import InputError, LensError
from lenswright.formats.lens_files import load_catalog
from lenswright.generator.sequences import groups_of
from lenswright.improver.comparison import refocused, scored_spot
from lenswright.improver.current_glass import is_current
from lenswright.improver.derived_spec import (
    cover_glass,
    derived_limits,
    first_order_keys,
    overridden,
)
from lenswright.improver.locks import WHOLE, read_locks, stripped_locks
from lenswright.improver.stripping import Stripped, strip
from lenswright.lens.prescription import Lens, Surface
from lenswright.optimize.layout import LOCKED_CURVATURE, LOCKED_GLASS, LOCKED_THICKNESS

_IN_FOCUS = 0.98  # a lens is out of focus if refocusing leaves less than this of its spot
_NEAR_FOCUS = 0.01  # in focal lengths: so near that the limits admit the file's own image plane
_OF_PARTS = ("_thickness", "_air_gap", "_diameter")
_ANY: dict[str, Any] = {"efl": 1.0, "f_number": 8.0, "half_field_deg": 0.0}


@dataclass(frozen=True)
class Assignment:
    problem: Problem
    stripped: Stripped  # at the new size
    before: Lens  # the input in the problem's setting
    refocused: Lens | None  # the same in focus, if it was not
    keeps_locks: bool  # whether `before` has the locked values: it has not if it was rescaled
    asked_limits: frozenset[str]  # the names of those that the user gave
    notes: tuple[str, ...]


def assign(
    given: Lens,
    wishes: Mapping[str, Any],
    lock: str | Iterable[str] = (),
    *,
    search: bool = False,
    only_offered: bool = False,
) -> Assignment:
    """`wishes` are keys of a specification, which replace those that the lens gives.

    With `only_offered` they restrict the glass, so the lens's own is not allowed as such.
    """
    numbered = read_locks(lock, given)
    given = _in_colours(given, wishes)
    as_given = strip(given)
    asked = stripped_locks(numbered, as_given)[: as_given.last]
    stripped, notes = _resized(as_given, wishes, asked), list(as_given.notes)
    lens, last = stripped.lens, stripped.last
    if stripped is not as_given:
        notes.append(
            f"The lens is scaled from {given.efl:.6g} to {lens.efl:.6g} mm, and 'before' is that "
            "copy. Locked values and plates behind the lens keep their size."
        )
    surfaces = [
        _with_locked(*three)
        for three in zip(lens.surfaces, as_given.lens.surfaces, asked, strict=False)
    ]
    holds_distance = any(numbered.get(n, 0) & LOCKED_THICKNESS for n in range(stripped.number(0)))
    keys = first_order_keys(lens, last, holds_distance=holds_distance)
    if holds_distance and stripped is not as_given and "object_distance" in keys:
        keys |= {"object_distance": as_given.lens.object_distance, "magnification": None}
        keys["efl"] = lens.efl
    if asked[0] & LOCKED_THICKNESS and "stop_distance" in keys:
        keys["stop_distance"] = surfaces[0].thickness
    plates = lens.surfaces[last:]
    keys["cover_glass"] = cover_glass(
        plates, load_catalog(partial_spec(wishes, "catalogs").catalogs)
    )
    spec = _specification(keys, wishes)
    if "cover_glass" in wishes and (
        spec.cover_glass != keys["cover_glass"] or not spec.cover_glass
    ):
        plates = ()
    _refuse_other_forms(spec, lens, last)
    if spec.stop_distance:
        surfaces[0] = replace(surfaces[0], thickness=spec.stop_distance)

    locks = _with_own_locks(lens, asked, spec, frees_glass=only_offered)
    origin_lens = replace(lens, surfaces=(*surfaces, *plates))
    origin = Origin(origin_lens, len(plates), tuple(locks), keeps_form=not search)
    probe = Problem.of(spec, origin)
    own = list(lens.surfaces[:last])
    before = in_setting(probe, own, lens.stop, object_distance(probe, own, lens.object_distance))
    focused = None if asked[-1] & LOCKED_THICKNESS else _if_out_of_focus(probe, before)
    lenses = [focused or before]
    if focused and abs(_track(focused) - _track(before)) < _NEAR_FOCUS * probe.efl:
        lenses.append(before)
    limits = derived_limits(probe, lenses)
    if surfaces != own:  # locked parts were not scaled, and are as thin or as thick as they are
        start = in_setting(probe, surfaces, lens.stop, probe.geometry.distance)
        eased = derived_limits(probe, [*lenses, refocused(probe, start)])
        limits |= {name: value for name, value in eased.items() if name.endswith(_OF_PARTS)}
    if not any(lens.media[last - 1 : last + 1]):  # the optimiser measures from a stop behind
        from_stop = min(one.surfaces[-len(probe.plates) - 1].thickness for one in lenses)
        if spec.limits.min_working_distance is None:
            limits["min_working_distance"] = max(math.floor(100 * from_stop) / 100, 0.0)
    problem = Problem.of(_specification(keys, {**wishes, "limits": limits}), origin)
    names = frozenset(spec.limits.model_dump(exclude_none=True))
    return Assignment(problem, stripped, before, focused, surfaces == own, names, tuple(notes))


def partial_spec(wishes: Mapping[str, Any], *names: str) -> Spec:
    """A specification that has read just these keys."""
    return WideSpec(**_ANY | {name: wishes[name] for name in names if name in wishes})


def _specification(keys: Mapping[str, Any], wishes: Mapping[str, Any]) -> Spec:
    try:
        return WideSpec(**overridden(keys, wishes))
    except InputError as error:
        try:
            WideSpec(**keys)
        except InputError as own:
            if str(own) in str(error):
                raise LensError(f"This lens cannot be improved as it is: {own}") from None
        raise


def _in_colours(lens: Lens, wishes: Mapping[str, Any]) -> Lens:
    if "wavelengths" not in wishes:
        return lens
    return replace(
        lens, wavelengths=partial_spec(wishes, "wavelengths", "wavelength_weights").spectrum
    )


def _resized(stripped: Stripped, wishes: Mapping[str, Any], locks: list[int]) -> Stripped:
    """At the focal length that is wished for, with its plates as they were, and still in focus."""
    efl = stripped.lens.efl
    if "microscope" in wishes:
        efl = WideSpec(microscope=wishes["microscope"]).focal_length
    elif "efl" in wishes:
        efl = partial_spec(wishes, "efl").focal_length
    if math.isclose(efl, stripped.lens.efl, rel_tol=2e-4):
        return stripped
    factor, last = efl / stripped.lens.efl, stripped.last
    scaled, plates = stripped.lens.scaled(factor), stripped.lens.surfaces[last:]
    medium, *indices = scaled.indices()[last:]
    as_air = sum(face.thickness / index for face, index in zip(plates, indices, strict=True))
    gap = scaled.surfaces[last - 1].thickness + (factor - 1) * as_air * medium
    lens = replace(scaled, surfaces=(*scaled.surfaces[:last], *plates)).with_thickness(last, gap)
    whole = stripped.whole.scaled(factor)
    for s, given in enumerate(stripped.whole.surfaces):  # dummies in a gap that keeps its size
        gap_of = bisect_right(stripped.places, s) - 1
        if gap_of >= last or (gap_of >= 0 and locks[gap_of] & LOCKED_THICKNESS):
            whole = whole.with_thickness(s + 1, given.thickness)
    return replace(stripped, whole=whole, lens=lens)


def _with_locked(scaled: Surface, given: Surface, bits: int) -> Surface:
    thickness = (given if bits & LOCKED_THICKNESS else scaled).thickness
    return replace(given if bits & LOCKED_CURVATURE else scaled, thickness=thickness)


def _with_own_locks(lens: Lens, asked: list[int], spec: Spec, *, frees_glass: bool) -> list[int]:
    """Windows and prisms stay as they are, and so does the material of a moulded element."""
    locks, surfaces, media = list(asked), lens.surfaces, lens.media
    for s, glass in enumerate(media[1 : len(locks)]):
        faces = surfaces[s : s + 2]
        if not glass:
            continue
        if not (media[s] or media[s + 2] or any(f.curvature or any(f.asphere) for f in faces)):
            locks[s] |= WHOLE
            locks[s + 1] |= LOCKED_CURVATURE
        elif is_current(glass) and not (frees_glass or all(face.is_spherical for face in faces)):
            locks[s] |= LOCKED_GLASS
    if not any(media[len(locks) - 1 : len(locks) + 1]):
        locks[-1] |= LOCKED_CURVATURE  # a stop behind the lens cannot set the focal length
    if spec.stop_distance:
        locks[0] |= LOCKED_THICKNESS
    return locks


def _refuse_other_forms(spec: Spec, lens: Lens, last: int) -> None:
    is_glass = [bool(surface.glass) for surface in lens.surfaces[: last - 1]]
    groups, before_stop = groups_of([*is_glass, False]), sum(is_glass[: lens.stop - 1])
    count, stop = sum(groups), "front" if lens.stop == 1 and not is_glass[0] else before_stop
    for key, fits, found in (
        ("object_window", not spec.object_window, "its own windows, which stay as they are"),
        ("sequence", spec.sequence in (None, groups), f"the groups {sequence_text(groups)}"),
        ("min_elements", (spec.min_elements or 1) <= count, f"{count} elements"),
        ("max_elements", (spec.max_elements or count) >= count, f"{count} elements"),
        ("stop", spec.stop in ("free", stop), "its stop elsewhere"),
    ):
        if not fits:
            raise InputError(
                f"The specification's {key} does not fit the lens, which has {found}. Remove "
                f"{key}, or use `design` for a new lens."
            )


def _if_out_of_focus(problem: Problem, lens: Lens) -> Lens | None:
    focused = refocused(problem, lens)
    before, after = (scored_spot(problem, one) for one in (lens, focused))
    is_far = abs(_track(focused) - _track(lens)) > _NEAR_FOCUS * problem.efl
    return focused if after < _IN_FOCUS * before or (math.isnan(after) and is_far) else None


def _track(lens: Lens) -> float:
    return sum(surface.thickness for surface in lens.surfaces)
