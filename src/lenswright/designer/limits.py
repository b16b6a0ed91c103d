"""The limits in force: the user's, defaults for the rest, and conflicts among them."""

import math

from lenswright.designer.spec import Spec
from lenswright.errors import InfeasibleError
from lenswright.optimize.layout import GIVEN, PUPIL


def typical_diameter(spec: Spec) -> float:
    """What an element measures: the beam, and some of its walk across the field."""
    return spec.pupil_diameter + 0.7 * spec.focal_length * math.tan(spec.geometry.half_field)


def limits_in_force(spec: Spec) -> dict[str, float]:
    """Every limit that applies, by name. A default gives way to whatever the user has set."""
    given: dict[str, float] = spec.limits.model_dump(exclude_none=True)
    geometry, diameter = spec.geometry, typical_diameter(spec)
    efl, plates = geometry.efl, sum(plate.thickness + plate.gap for plate in spec.cover_glass)
    elements = spec.element_range[1]
    track = given.get("max_total_track", math.inf)
    room = max(track - given.get("min_working_distance", 0.0), 0.0) / spec.element_range[0]

    thickest = given.get("max_center_thickness", math.inf)
    thinnest = given.get("min_center_thickness") or _tidy(
        min(max(diameter / 12, min(0.8, diameter / 4)), thickest / 2, room / 2 or math.inf)
    )
    working_distance = given.get("min_working_distance", _tidy(min(0.2 * efl, track / 4)))
    limits = {
        "min_working_distance": working_distance,
        "min_center_thickness": thinnest,
        "max_center_thickness": _tidy(max(0.6 * diameter, 3 * thinnest)),
        "min_edge_thickness": _tidy(
            min(max(diameter / 20, min(0.5, diameter / 6)), thickest / 2, room / 2 or math.inf)
        ),
        "min_air_gap": _tidy(min(max(diameter / 150, 0.1), diameter / 20)),
        "max_distortion_percent": 2.0 if spec.field_deg <= 30 else 5.0,
        "min_off_axis_beam_percent": 90.0,
        "min_transmittance_percent": 80.0,
    }
    if spec.goal == "as-built":
        limits["mount_margin"] = _tidy(max(diameter / 25, min(0.5, diameter / 10)))
        limits["max_expansion_mismatch"] = _tidy(min(max(100 / diameter, 2.0), 6.0))
    if geometry.distance_kind != GIVEN:
        limits["min_object_distance"] = _tidy(0.2 * efl + _window_length(spec))
    elif spec.object_window:  # or the rim of a concave face could reach into it
        limits["min_object_distance"] = _window_length(spec)
    if geometry.finite and geometry.aperture_kind == PUPIL:
        # Or a design would make itself slower, and so easier, by moving its pupil away.
        limits["max_working_f_number"] = float(f"{1.03 * 0.5 / geometry.image_na:.3g}")
    limits |= given
    if "max_center_thickness" not in given:
        limits["max_center_thickness"] = max(
            limits["max_center_thickness"], _tidy(2 * limits["min_edge_thickness"])
        )
    stack = elements * (max(0.5 * diameter, 1.5 * thinnest) + limits["min_air_gap"])
    # A pupil far outside the lens takes about a focal length more.
    remote = spec.stop == "front" or "max_chief_ray_angle_deg" in given
    outside = (spec.stop_distance or 0.0) + efl * remote + plates
    behind = max(efl * (1 + geometry.magnification), 1.5 * working_distance)
    limits.setdefault("max_total_track", _tidy(behind + efl / 2 + stack + outside))
    _refuse_conflicts(spec, limits, plates + (spec.stop_distance or 0.0))
    _refuse_misfits(spec, limits)
    return {name: limits[name] for name in type(spec.limits).model_fields if name in limits}


def _window_length(spec: Spec) -> float:
    return spec.object_window.thickness + spec.object_window.gap if spec.object_window else 0.0


def _tidy(length: float) -> float:
    return float(f"{length:.2g}")


def _refuse_conflicts(spec: Spec, limits: dict[str, float], fixed: float) -> None:
    def named(name: str) -> str:
        return f"{name} = {limits[name]:g}"

    for low, high in [
        ("min_working_distance", "max_total_track"),
        ("min_center_thickness", "max_center_thickness"),
        ("min_edge_thickness", "max_center_thickness"),  # some element must be positive
    ]:
        if limits[low] > limits[high]:
            raise InfeasibleError(f"{named(low)} is above {named(high)}. Relax one of them.")
    elements = spec.element_range[0]
    gaps = len(spec.sequence) - 1 if spec.sequence else 0
    needed = (
        limits["min_working_distance"]
        + elements * limits["min_center_thickness"]
        + gaps * limits["min_air_gap"]
        + fixed
    )
    if needed > limits["max_total_track"]:
        air = f", {gaps} × {named('min_air_gap')}" if gaps else ""
        air += f", {fixed:g} mm of plates and stop distance" if fixed else ""
        raise InfeasibleError(
            f"{elements} × {named('min_center_thickness')}{air} and "
            f"{named('min_working_distance')} need {needed:g} mm, which is above "
            f"{named('max_total_track')}. Relax one of them."
        )


def _refuse_misfits(spec: Spec, limits: dict[str, float]) -> None:
    """Limits that the first order rules out."""
    least = max(limits.get("min_object_distance", 0.0), _window_length(spec))
    if (spec.object_distance or least) < least:
        raise InfeasibleError(
            f"object_distance = {spec.object_distance:g} is less than the {least:g} mm that "
            "min_object_distance or object_window needs."
        )
    if limits.get("min_object_distance", math.inf) < _window_length(spec):
        raise InfeasibleError("min_object_distance leaves no room for object_window.")
    length = (spec.object_distance or least) + limits["min_working_distance"]
    if length > limits.get("max_conjugate_length", math.inf):
        raise InfeasibleError(
            f"The object's distance and min_working_distance need {length:g} mm, which is above "
            f"max_conjugate_length = {limits['max_conjugate_length']:g}."
        )
    front = spec.pupil_diameter + 2 * limits.get("mount_margin", 0.0)
    if not spec.geometry.finite and front > limits.get("max_diameter", math.inf):
        raise InfeasibleError(
            f"The entrance pupil and mount_margin need an element of {front:.4g} mm, which is "
            f"above max_diameter = {limits['max_diameter']:g}."
        )
