"""A specification in words."""

from pathlib import Path

from lenswright.designer.geometry import APERTURE_KEYS, FIELD_KEYS
from lenswright.designer.glass_choice import plate_glass_name
from lenswright.designer.spec import Spec, sequence_text
from lenswright.designer.spec_tables import Plate

_GIVEN = {
    "f_number": "f/{:g}",
    "na": "NA {:g} at the image",
    "entrance_pupil": "pupil {:g} mm",
    "working_f_number": "f/{:g} in use",
    "object_na": "NA {:g} at the object",
    "half_field_deg": "{:g}°",
    "image_height": "image height {:g} mm",
    "object_height": "object height {:g} mm",
}


def summary(spec: Spec) -> list[tuple[str, str]]:
    """Labels and values for a reader."""
    fewest, most = spec.element_range
    elements = f"{fewest} to {most}" if fewest < most else str(most)
    if spec.sequence:
        elements += f", in groups of {sequence_text(spec.sequence)}"
    colours = ", ".join(f"{nm:.5g}" for nm in spec.wavelengths) + " nm"
    if spec.wavelength_weights:
        colours += ", weighted " + ", ".join(f"{weight:g}" for weight in spec.wavelength_weights)
    glass = ", ".join(spec.glasses or [Path(name).name for name in spec.catalogs] or ["any"])
    if spec.goal == "as-built" and not (spec.glasses or spec.catalogs):
        glass += " of known cost"
    if spec.exclude_glasses:
        glass += " without " + ", ".join(spec.exclude_glasses)
    rows = [*_first_order(spec), ("Wavelengths", colours), ("Elements", elements)]
    if spec.stop == "front":
        rows.append(
            ("Stop", f"{spec.stop_distance:g} mm in front" if spec.stop_distance else "in front")
        )
    elif spec.stop != "free":
        rows.append(("Stop", f"after element {spec.stop}"))
    if spec.object_window:
        rows.append(("Object window", _plate(spec, spec.object_window)))
    rows += [("Cover glass", _plate(spec, plate)) for plate in spec.cover_glass]
    goal = "the least error as built" if spec.goal == "as-built" else "the least nominal spot"
    return [*rows, ("Glass", glass), ("Goal", goal), ("Tolerances", Path(spec.grade).name)]


def _first_order(spec: Spec) -> list[tuple[str, str]]:
    geometry = spec.geometry
    size = f"{geometry.efl:g} mm" if spec.efl or spec.microscope else "free"
    if geometry.finite:
        aperture, field = (
            next(_GIVEN[key].format(v) for key in keys if (v := getattr(spec, key)) is not None)
            for keys in (APERTURE_KEYS, FIELD_KEYS)
        )
        where = [f"at {spec.object_distance:g} mm"] if spec.object_distance else []
        where += [f"magnification −{geometry.magnification:g}"] if spec.magnification else []
        rows = [("Aperture", aperture), ("Half field", field), ("Object", ", ".join(where))]
        return [("Focal length", size), *rows]
    na, pupil = geometry.image_na, spec.pupil_diameter
    rows = [
        ("Focal length", size),
        ("Aperture", f"f/{0.5 / na:.3g}, NA {na:.3g}, pupil {pupil:.4g} mm"),
        ("Half field", f"{spec.field_deg:.4g}°, image height {geometry.image_height:.4g} mm"),
    ]
    if scope := spec.microscope:
        terms = f"{scope.magnification:g}x/{scope.na:.2f}, tube lens {scope.tube_lens:g} mm"
        rows.append(("Microscope", f"{terms}, field number {scope.field_number:g}"))
    return rows


def _plate(spec: Spec, plate: Plate) -> str:
    gap = f", {plate.gap:g} mm of air beyond it" if plate.gap else ""
    return f"{plate.thickness:g} mm of {plate_glass_name(spec, plate)}{gap}"
