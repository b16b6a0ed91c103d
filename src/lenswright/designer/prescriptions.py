"""Between the optimiser's candidates and lenses at their true size."""

import math
from dataclasses import replace

import numpy as np

from lenswright.analysis.image_space import image_na
from lenswright.arrays import Record, Records
from lenswright.designer.origin import varied_terms
from lenswright.designer.problem import Problem
from lenswright.designer.rounding import Rounding
from lenswright.designer.tables import window_saving
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Aperture, Field, Lens, Surface
from lenswright.optimize.layout import (
    CANDIDATE,
    GIVEN,
    IMAGE_NA,
    LOCKED_CURVATURE,
    LOCKED_THICKNESS,
    ON_IMAGE,
    PUPIL,
)
from lenswright.trace.rays import trace_rays

_FIELDS = (0.0, 0.707, 1.0)


def to_lens(problem: Problem, candidate: Record, rounding: Rounding) -> Lens:
    """A CANDIDATE, rounded, and brought back to its magnification and its focus."""
    last, efl = int(candidate["last"]), problem.efl
    surfaces = [_surface(problem, candidate, s, rounding) for s in range(1, last + 1)]
    if problem.spec.stop_distance:
        surfaces[0] = replace(surfaces[0], thickness=problem.spec.stop_distance)
    distance = problem.geometry.distance
    if problem.geometry.distance_kind != GIVEN:
        distance = rounding.focus(_distance_for_magnification(problem, surfaces))
    lens = in_setting(problem, surfaces, int(candidate["stop"]), distance)
    if not candidate["locks"][last] & LOCKED_THICKNESS:
        gap = len(problem.window) + last
        focus = surfaces[-1].thickness + _to_focus(lens, gap) + float(candidate["defocus"]) * efl
        lens = lens.with_thickness(gap, rounding.focus(focus))
    return lens


def in_setting(problem: Problem, surfaces: list[Surface], stop: int, distance: float) -> Lens:
    """These surfaces with the problem's plates, aperture, fields and wavelengths.

    `stop` counts within `surfaces`, and `distance` is from the object to the first of them.
    """
    geometry, window = problem.geometry, problem.window
    if plate := problem.spec.object_window:
        window = window[0], Surface(thickness=distance - plate.thickness - plate.gap)
        distance = plate.gap
    lens = Lens(
        (*window, *surfaces, *problem.plates),
        Aperture("entrance_pupil", 2 * geometry.pupil_radius),
        stop=stop + len(window),
        wavelengths=problem.spec.spectrum,
        object_distance=distance,
    )
    full = problem.spec.field_deg
    if geometry.finite:
        size = abs(first_order(lens).magnification)
        full = geometry.field / (size if geometry.field_kind == ON_IMAGE else 1)
        lens = replace(lens, field_kind="object_height")
        if geometry.aperture_kind != PUPIL:
            sine = geometry.aperture * (size if geometry.aperture_kind == IMAGE_NA else 1)
            lens = lens.with_aperture("object_na", _tidy(sine))
    if scope := problem.spec.microscope:
        for _ in range(2):
            pupil = lens.aperture.value * np.nan_to_num(scope.na / image_na(lens), nan=1.0)
            lens = lens.with_aperture("entrance_pupil", _tidy(pupil))
    return replace(lens, fields=fields_of(problem, _tidy(full), _FIELDS))


def fields_of(problem: Problem, full: float, shares: tuple[float, ...]) -> tuple[Field, ...]:
    """At these shares of the full field, vignetted as the problem's origin is."""
    values = {_tidy(full * share): share for share in shares}
    if problem.origin:
        return tuple(problem.origin.field_at(share, value) for value, share in values.items())
    return tuple(map(Field, values))


def to_candidate(problem: Problem, lens: Lens) -> Records:
    """The problem's origin as one CANDIDATE. `lens` is the same, from `in_setting`."""
    assert problem.origin
    efl, head = problem.efl, len(problem.window)
    surfaces = tuple(surface.scaled(1 / efl) for surface in problem.origin.surfaces)
    lenses, last = np.zeros(1, CANDIDATE), len(surfaces)
    candidate, slots = lenses[0], slice(1, last + 1)
    candidate["curvature"][slots] = [surface.paraxial_curvature for surface in surfaces]
    candidate["thickness"][slots] = [surface.thickness for surface in surfaces]
    candidate["glass"][1:last] = [problem.glasses.index(one.glass) for one in surfaces[:-1]]
    candidate["origin"][slots], candidate["locks"][slots] = range(1, last + 1), problem.origin.locks
    terms = [term for row in varied_terms(surfaces) for term in row]
    candidate["terms"][: len(terms)], candidate["used_terms"] = terms, len(terms)
    candidate["last"], candidate["stop"] = last, lens.stop - head
    candidate["defocus"] = -_to_focus(lens, head + last) / efl
    if problem.geometry.finite:
        distance = lens.object_distance + sum(face.thickness for face in lens.surfaces[:head])
        candidate["distance"] = (distance - window_saving(problem)) / efl
    elif angle := math.radians(lens.fields[-1].value):
        chief = trace_rays(lens, fields=[lens.fields[-1].value], hits=True).hits
        assert chief
        pupil = (chief.z - chief.y / math.tan(angle))[0].flat[0]
        shift = pupil - first_order(lens).entrance_pupil_position
        candidate["pupil_shift"] = np.nan_to_num(shift / efl)
    return lenses


def object_distance(problem: Problem, surfaces: list[Surface], own: float) -> float:
    """Where the problem wants the object of these surfaces: at `own`, if that is all but right."""
    distance = problem.geometry.distance
    if problem.geometry.distance_kind != GIVEN:
        distance = _distance_for_magnification(problem, surfaces)
    return own if math.isclose(own, distance, rel_tol=1e-5) else distance


def at_paraxial_focus(lens: Lens, gap: int) -> Lens:
    """By a change of the thickness after surface `gap`."""
    return lens.with_thickness(gap, lens.surfaces[gap - 1].thickness + _to_focus(lens, gap))


def _surface(problem: Problem, candidate: Record, s: int, rounding: Rounding) -> Surface:
    efl, is_last = problem.efl, s == candidate["last"]
    glass = problem.immersion if is_last else problem.glasses[candidate["glass"][s]]
    curvature = float(candidate["curvature"][s]) / efl
    thickness = rounding.thickness(float(candidate["thickness"][s]) * efl, bool(glass) > is_last)
    surface = Surface(rounding.curvature(curvature), thickness, glass)
    if not (problem.origin and (number := int(candidate["origin"][s]))):
        return surface
    original, locks = problem.origin.surfaces[number - 1], problem.origin.locks[number - 1]
    if locks & LOCKED_THICKNESS:
        thickness = original.thickness
    if locks & LOCKED_CURVATURE:
        return replace(original, thickness=thickness, glass=glass, semi_diameter=None)
    if original.is_spherical:
        return replace(surface, thickness=thickness)
    # An asphere is not ground on a test plate, and its terms cancel too finely to be rounded.
    rows = varied_terms(problem.origin.surfaces)
    first = sum(map(len, rows[: number - 1]))
    conic, *evens = candidate["terms"][first : first + len(rows[number - 1])].tolist() or [0.0]
    asphere = list(original.asphere)
    asphere[3 : 3 + 2 * len(evens) : 2] = [t / efl ** (2 * i + 3) for i, t in enumerate(evens)]
    return Surface(curvature - 2 * sum(asphere[1:2]), thickness, glass, conic, tuple(asphere))


def _to_focus(lens: Lens, gap: int) -> float:
    """What the thickness after surface `gap` lacks, to put the image at the paraxial focus."""
    paraxial = first_order(lens)
    beyond = paraxial.image_distance - lens.surfaces[-1].thickness
    return beyond * paraxial.indices[gap] / paraxial.indices[-1]


def _distance_for_magnification(problem: Problem, surfaces: list[Surface]) -> float:
    """One over the magnification is linear in the distance."""
    near = problem.geometry.distance
    lens = Lens(tuple(surfaces), Aperture("stop_radius", 1.0), wavelengths=problem.spec.spectrum)
    paraxial = first_order(replace(lens, object_distance=near))
    further = paraxial.efl * (1 / paraxial.magnification + 1 / problem.geometry.magnification)
    return near + further + window_saving(problem)


def _tidy(value: float) -> float:
    return float(f"{value:.8g}")
