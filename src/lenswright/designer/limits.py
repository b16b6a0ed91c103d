"""The limits in force: the user's, defaults for the rest, and conflicts among them."""

import math

from lenswright.designer.spec import Spec
from lenswright.errors import InfeasibleError


def limits_in_force(spec: Spec) -> dict[str, float]:
    """Every limit, by name. A default gives way to whatever the user has set."""
    given: dict[str, float] = spec.limits.model_dump(exclude_none=True)
    efl, field = spec.efl, math.radians(spec.field_deg)
    # What a typical element measures: the beam, and some of its walk across the field.
    diameter = spec.pupil_diameter + 0.7 * efl * math.tan(field)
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
    } | given
    if "max_center_thickness" not in given:
        limits["max_center_thickness"] = max(
            limits["max_center_thickness"], _tidy(2 * limits["min_edge_thickness"])
        )
    stack = elements * (max(0.5 * diameter, 1.5 * thinnest) + limits["min_air_gap"])
    limits.setdefault("max_total_track", _tidy(max(efl, 1.5 * working_distance) + efl / 2 + stack))
    _refuse_conflicts(spec, limits)
    return {name: limits[name] for name in type(spec.limits).model_fields}


def _tidy(length: float) -> float:
    return float(f"{length:.2g}")


def _refuse_conflicts(spec: Spec, limits: dict[str, float]) -> None:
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
    )
    if needed > limits["max_total_track"]:
        air = f", {gaps} × {named('min_air_gap')}" if gaps else ""
        raise InfeasibleError(
            f"{elements} × {named('min_center_thickness')}{air} and "
            f"{named('min_working_distance')} need {needed:g} mm, which is above "
            f"{named('max_total_track')}. Relax one of them."
        )
