"""The specification that a lens meets as it is."""

import math
from collections.abc import Mapping
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from typing import Any

from lenswright.designer.geometry import APERTURE_KEYS, FIELD_KEYS
from lenswright.designer.inspection import inspect
from lenswright.designer.problem import Problem
from lenswright.designer.spec_tables import Plate
from lenswright.generator.sequences import MAX_ELEMENTS
from lenswright.glass.catalog import Catalog
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Lens, Surface

_FAR = 0.02  # below this magnification it is the object's distance that is kept
_CONJUGATES = ("efl", "magnification", "object_distance")
_LEAST_DISTORTION = 0.1  # in percent: nobody asks for less by accident
_MEASURED = ("max_diameter", "max_chief_ray_angle_deg", "max_expansion_mismatch")
_FINITE = ("min_object_distance", "max_conjugate_length")


def first_order_keys(lens: Lens, last: int, *, holds_distance: bool = False) -> dict[str, Any]:
    """All but the limits and the plates, for a stripped lens whose last own surface is `last`."""
    size, field = lens.aperture.value, lens.fields[-1].value
    keys: dict[str, Any] = {"efl": _tidy(lens.efl)}
    if math.isinf(lens.object_distance):
        pupil, f_number = _tidy(size), _tidy(lens.efl / size)
        is_round = len(str(f_number)) <= len(str(pupil))
        keys |= {"f_number": f_number} if is_round else {"entrance_pupil": pupil}
        keys["half_field_deg"] = field
    else:
        magnification = first_order(lens).magnification
        keys |= {"object_na": _tidy(size), "object_height": field}
        if abs(magnification) < _FAR:
            keys["object_distance"] = lens.object_distance
        else:
            keys["magnification"] = _tidy(magnification)
            # A relay that is all but afocal has no focal length worth keeping.
            length = lens.object_distance + sum(one.thickness for one in lens.surfaces)
            if holds_distance or lens.efl > length:
                keys |= {"object_distance": lens.object_distance, "efl": None}
    keys["wavelengths"] = [one.nm for one in lens.wavelengths]
    if len(set(weights := [one.weight for one in lens.wavelengths])) > 1:
        keys["wavelength_weights"] = weights
    if (elements := sum(bool(one.glass) for one in lens.surfaces[: last - 1])) <= MAX_ELEMENTS:
        keys["max_elements"] = elements
    if lens.stop == 1 and not (first := lens.surfaces[0]).glass:
        keys["stop"] = "front"
        # Further off than the beam is wide, it stands for an eye, a mirror or another instrument.
        if first.thickness > 2 * abs(first_order(lens).marginal.heights[0]):
            keys["stop_distance"] = first.thickness
    return keys


def cover_glass(faces: tuple[Surface, ...], catalog: Catalog) -> tuple[Plate, ...]:
    """The plates behind a lens, or none unless the catalog has the glass of each."""
    plates: list[Plate] = []
    for face in faces:
        glass = face.glass
        if glass and face.thickness > 0 and glass in catalog.find(glass.name):
            plates.append(Plate(thickness=face.thickness, glass=f"{glass.maker}:{glass.name}"))
        elif plates and not glass and face.thickness >= 0:
            plates[-1] = plates[-1].model_copy(update={"gap": face.thickness})
        elif face.thickness:
            return ()
    return tuple(plates)


def overridden(keys: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """A given key replaces its own, and any other that says the same thing."""
    groups = [APERTURE_KEYS, FIELD_KEYS, _CONJUGATES[1:], ("stop", "stop_distance")]
    dropped = {key for group in groups if given.keys() & set(group) for key in group}
    if "stop" not in given:
        dropped.discard("stop")
    if given.keys() >= set(_CONJUGATES[1:]):
        dropped.add("efl")
    if "microscope" in given:
        dropped.update(_CONJUGATES, APERTURE_KEYS, FIELD_KEYS)
    return {key: value for key, value in keys.items() if key not in dropped} | dict(given)


def own_values(problem: Problem, lens: Lens, mount: float) -> dict[str, float]:
    """The lens's worst value for each limit, unless failed rays leave it unknown."""
    names = _MEASURED + _FINITE * ("min_object_distance" in problem.limits)
    limits = dict.fromkeys(names, 0.0) | problem.limits | {"mount_margin": mount}
    margins = inspect(replace(problem, limits=limits), lens).margins
    return {one.name: one.value for one in margins if math.isfinite(one.value)}


def derived_limits(problem: Problem, lenses: list[Lens]) -> dict[str, float]:
    """Limits that these lenses keep. The problem's are the user's, and defaults for the rest.

    The lens's room and its imaging are held at what it has. What a shop needs stays at the
    default, eased only as far as the lens needs.
    """
    default, given = problem.limits, problem.spec.limits.model_dump(exclude_none=True)
    mount = given.get("mount_margin", _mount_margin(problem, lenses[0]))
    measured = [own_values(problem, lens, mount) for lens in lenses]
    own = {
        name: (min if name.startswith("min_") else max)(one.get(name, value) for one in measured)
        for name, value in measured[0].items()
    }
    # A longer working distance that is asked for must fit.
    more = max(given.get("min_working_distance", 0) - own.get("min_working_distance", math.inf), 0)
    limits = {"mount_margin": mount} if problem.as_built else {}
    for name, value in own.items():
        match name:
            case "max_total_track" | "max_conjugate_length":
                value += more
            case "max_diameter":
                pupil = 0.0 if problem.geometry.finite else problem.spec.pupil_diameter
                value = 1.02 * max(value, pupil + 2 * mount)
            case "max_distortion_percent":
                value = min(max(value, _LEAST_DISTORTION), 100.0)
            case "max_chief_ray_angle_deg":
                value = min(1.1 * value + 0.1, 89.0)
            case "min_off_axis_beam_percent":
                value = min(value - 1, 200.0)
            case "max_center_thickness" | "max_expansion_mismatch" if name in default:
                value = max(value, default[name])
            case "min_center_thickness" | "min_edge_thickness" if value <= 0:
                value = min(default[name], abs(own["min_center_thickness"]) / 2 or math.inf)
            case "min_center_thickness" | "min_edge_thickness" | "min_air_gap":
                value = min(max(value, 0.0), default[name])
            case "min_working_distance" | "min_object_distance":
                value = value if value > 0 else -1.0
            case _:
                continue
        if value >= 0:
            limits[name] = outwards(name, value)
    return limits | given


def outwards(name: str, value: float) -> float:
    """To four digits, on the side that keeps the value within the limit of this name."""
    rounding = ROUND_FLOOR if name.startswith("min_") else ROUND_CEILING
    return float(Context(4, rounding).create_decimal(f"{value:.14g}"))


def _mount_margin(problem: Problem, lens: Lens) -> float:
    """The default, a half or a quarter of it, or none: the most that leaves each gap half open."""
    if not (default := problem.limits.get("mount_margin", 0.0)):
        return 0.0
    bare = own_values(problem, lens, 0.0)
    names = bare.keys() & {"min_edge_thickness", "min_air_gap", "min_working_distance"}
    for mount in (default, default / 2, default / 4):
        own = own_values(problem, lens, mount)
        if all(own.get(n, -math.inf) >= min(bare[n] / 2, problem.limits[n]) for n in names):
            return mount
    return 0.0


def _tidy(value: float) -> float:
    return float(f"{value:.7g}")
