"""The words on the page's forms. A key is a dotted path in a request; the models check values."""

from dataclasses import dataclass
from typing import Any, Literal

from lenswright.analysis.tolerance_grades import GRADES
from lenswright.generator.sequences import MAX_ELEMENTS
from lenswright.lens.prescription import Lens
from lenswright.optimize.layout import MAX_PLATE_FACES


@dataclass(frozen=True)
class Entry:
    key: str
    label: str
    unit: str = ""
    blank: str = ""  # what an empty field stands for
    help: str = ""
    kind: Literal["number", "text", "list", "check"] = "number"
    options: tuple[tuple[str, str], ...] = ()  # values and their words; the first is the default
    instead: tuple["Entry", ...] = ()  # other ways to state the same thing


def _limit(key: str, label: str, unit: str = "mm", blank: str = "auto", help: str = "") -> Entry:
    return Entry(f"spec.limits.{key}", label, unit, blank, help)


def _plate(table: str, name: str) -> tuple[Entry, ...]:
    return (
        Entry(f"spec.{table}.thickness", name, "mm", "none", "Its thickness."),
        Entry(f"spec.{table}.glass", "… of glass", blank="auto", kind="text"),
        Entry(f"spec.{table}.gap", "… air beyond it", "mm", "0", "Away from the lens."),
    )


_GOALS = (("as-built", "Best as built"), ("spot", "Least nominal spot"))
_GRADES = tuple((name, name.capitalize()) for name in sorted(GRADES, key="precision".__ne__))
_STOPS = (
    ("free", "Anywhere"),
    ("front", "In front"),
    *((str(number), f"After element {number}") for number in range(1, MAX_ELEMENTS)),
)
_TIME = Entry("time", "Search for", "s", "auto")

LENS = (
    Entry("spec.efl", "Focal length", "mm"),
    Entry(
        "spec.f_number",
        "f-number",
        instead=(
            Entry("spec.na", "Image NA"),
            Entry("spec.entrance_pupil", "Entrance pupil", "mm"),
            Entry("spec.working_f_number", "Working f-number"),
            Entry("spec.object_na", "Object NA"),
        ),
    ),
    Entry(
        "spec.half_field_deg",
        "Half field",
        "°",
        instead=(
            Entry("spec.image_height", "Image height", "mm"),
            Entry("spec.object_height", "Object height", "mm"),
        ),
    ),
    Entry("spec.object_distance", "Object distance", "mm", "∞"),
    Entry("spec.magnification", "Magnification", "×", "–"),
)
MICROSCOPE = (
    Entry("spec.microscope.magnification", "Magnification", "×"),
    Entry("spec.microscope.na", "NA"),
    Entry("spec.microscope.tube_lens", "Tube lens", "mm", "200"),
    Entry("spec.microscope.field_number", "Field number", "mm", "22"),
)
COMMON = (
    Entry(
        "spec.wavelengths",
        "Wavelengths",
        "nm",
        "d, C, F",
        "Numbers or lines, the primary first; or a band, as in 450-850.",
        "list",
    ),
    Entry("spec.max_elements", "Most elements", blank="6"),
    Entry(
        "spec.glasses",
        "Glass",
        blank="any",
        help="Makers or patterns, such as schott or ohara:S-LAH*.",
        kind="list",
    ),
    Entry("spec.goal", "Goal", options=_GOALS),
    Entry("spec.grade", "Tolerances", options=_GRADES),
)
FOLDED = {
    "Limits": (
        _limit("min_working_distance", "Working distance ≥"),
        _limit("max_total_track", "Total length ≤"),
        _limit("max_diameter", "Diameter ≤", blank="none"),
        _limit("max_distortion_percent", "Distortion ≤", "%"),
        _limit("max_chief_ray_angle_deg", "Chief ray angle ≤", "°", "none"),
        _limit("min_relative_illumination_percent", "Illumination ≥", "%", "none"),
        _limit("max_glass_cost", "Glass cost ≤", "", "none", "Summed, with BK7 as 1."),
        _limit("min_object_distance", "Object distance ≥", blank="none"),
        _limit("max_conjugate_length", "Object to image ≤", blank="none"),
        _limit("max_working_f_number", "Working f-number ≤", ""),
    ),
    "Workshop limits": (
        _limit("min_center_thickness", "Centre thickness ≥"),
        _limit("max_center_thickness", "Centre thickness ≤"),
        _limit("min_edge_thickness", "Edge thickness ≥"),
        _limit("min_air_gap", "Air gap ≥"),
        _limit("mount_margin", "Mount margin"),
        _limit("max_expansion_mismatch", "Cemented Δα ≤", "ppm/K"),
        _limit("min_transmittance_percent", "Transmittance ≥", "%", help="Of 10 mm of each glass."),
        _limit("min_off_axis_beam_percent", "Off-axis beam ≥", "%"),
    ),
    "Form, stop and glass": (
        Entry("spec.min_elements", "Fewest elements", blank="1"),
        Entry("spec.sequence", "Groups", "", "free", "Elements in each, as in 1-2-1.", "text"),
        Entry("spec.stop", "Stop", options=_STOPS),
        Entry("spec.stop_distance", "Stop distance", "mm", "free"),
        Entry("spec.wavelength_weights", "Spectral weights", blank="equal", kind="list"),
        Entry("spec.exclude_glasses", "Glass to avoid", blank="none", kind="list"),
    ),
    "Cover glass and windows": (
        *_plate("cover_glass.0", "Cover glass"),
        *_plate("object_window", "Object window"),
    ),
    "More plates before the image": tuple(
        entry
        for place in range(1, MAX_PLATE_FACES // 2)
        for entry in _plate(f"cover_glass.{place}", f"Plate {place + 1}")
    ),
    "Search": (Entry("count", "Designs", blank="8"), _TIME, Entry("seed", "Seed", blank="0")),
}

PRESETS: dict[str, dict[str, Any]] = {
    "Doublet": {
        "efl": 100,
        "entrance_pupil": 22,
        "half_field_deg": 1,
        "max_elements": 2,
        "min_elements": 2,
        "glasses": ["schott"],
        "limits": {"max_total_track": 110, "max_center_thickness": 7},
    },
    "Camera lens": {
        "efl": 35,
        "f_number": 2.8,
        "image_height": 14.2,
        "max_elements": 6,
        "glasses": ["ohara"],
        "limits": {"min_working_distance": 18, "max_total_track": 70},
    },
    "Microscope objective": {
        "microscope": {"magnification": 10, "na": 0.3, "tube_lens": 180, "field_number": 22},
        "wavelengths": ["e", "C'", "F'"],
        "max_elements": 6,
        "glasses": ["schott"],
        "cover_glass": [{"thickness": 0.17}],
        "limits": {"min_working_distance": 5, "max_total_track": 50},
    },
}

OPEN = (
    Entry("configuration", "Configuration", blank="as saved"),
    Entry("aim", "Aim rays", help="At the real stop, whatever the file says.", kind="check"),
    Entry("full_pupil", "Full pupil", help="No stated semi-diameter stops a ray.", kind="check"),
)
IMPROVE = (
    Entry("goal", "Goal", options=(("", "Default"), *_GOALS)),
    Entry("grade", "Tolerances", options=(("", "Default"), *_GRADES)),
    Entry("glasses", "Glass", "", "auto", "Only this glass: any, a maker or a pattern.", "list"),
    Entry("efl", "New focal length", "mm", "keep"),
    Entry("search", "Try other forms", kind="check"),
    _TIME,
)

HARTMANN = {
    "Bench": (
        Entry("bench.pitch", "Hole pitch", "mm"),
        Entry("bench.plate_to_sensor", "Plate to sensor", "mm"),
        Entry("bench.pixel", "Pixel", "mm"),
        Entry("bench.wavelength_nm", "Wavelength", "nm", "546.07"),
        Entry("bench.support_radius", "Support radius", "mm", "0"),
        Entry("bench.support_height", "Support height", "mm", "0"),
    ),
    "Lenses": (
        Entry("form.index", "Refractive index", blank="unknown"),
        Entry("form.back_radius", "Back radius", "mm", "unknown", "Concave is plus."),
        Entry("plus_cylinder", "Plus cylinder", kind="check"),
    ),
    "Camera and calibration": (
        Entry("bench.centre_px", "Centre x, y", "px", "marker", kind="list"),
        Entry("bench.mirrored", "Mirrored", kind="check"),
        Entry("bench.plate_to_sensor_sigma", "σ, plate to sensor", "mm", "0"),
        Entry("bench.support_height_sigma", "σ, support height", "mm", "0"),
        Entry("bench.correlation", "Their correlation", blank="0"),
    ),
}
CONFOCAL = {
    "Set-up": (
        Entry("setup.wavelength_nm", "Wavelength", "nm"),
        Entry("setup.focal_length_um", "Focal length", "µm"),
        Entry("setup.diameter_um", "Lens diameter", "µm"),
        Entry("setup.pinhole_airy_radii", "Pinhole radius", "Airy", help="0 is a point detector."),
        Entry(
            "z_step_um",
            "Step in z",
            "µm",
            "stacks only",
            "The mirror's travel per frame; negative if towards the lens.",
        ),
        Entry("z_start_um", "First z", "µm", "0"),
    ),
    "A good lens": (
        Entry("nominal", "Nominal w040", "waves", "0"),
        Entry("tolerance", "Tolerance ±", "waves", "0.25"),
    ),
    "Method and calibration": (
        Entry("method", "Method", options=(("fit", "Fit"), ("network", "Network"))),
        Entry(
            "astigmatism",
            "Astigmatism",
            options=(("auto", "Where seen"), ("always", "Always fit"), ("never", "Never fit")),
        ),
        Entry("columns", "Lenses in a row", blank="–", help="To map the lenses of a table."),
        Entry("setup.apodisation", "Apodisation", blank="0"),
        Entry("setup.diameter_sigma_um", "σ, diameter", "µm", "0"),
        Entry("setup.pinhole_sigma_airy_radii", "σ, pinhole", "Airy", "0"),
        Entry("setup.correlation", "Their correlation", blank="0"),
    ),
}

# The library's messages name the command line's options, and the page has fields for these.
OPTION_LABELS = {
    f"--{entry.key.replace('_', '-')}": entry.label
    for entry in (*OPEN, *IMPROVE, *CONFOCAL["Set-up"])
    if "." not in entry.key
}


def lock_rows(lens: Lens) -> list[dict[str, Any]]:
    """For each surface, its number and the element that begins there, if one does."""
    rows, element = [], 0
    for number, surface in enumerate(lens.surfaces, 1):
        begins = surface.glass not in (None, lens.media[number - 1])
        element += begins
        rows.append({"number": number, "surface": surface, "element": element if begins else None})
    return rows
