"""An analysis as plain numbers under stable names, ready for JSON."""

import math
from typing import Any

import numpy as np

from lenswright.analysis.image_space import airy_radius_um, defocus, image_na, is_afocal
from lenswright.analysis.summary import Analysis

_FIRST_ORDER = (
    "back_focal_distance",
    "image_distance",
    "total_track",
    "f_number",
    "working_f_number",
    "entrance_pupil_diameter",
    "entrance_pupil_position",
    "exit_pupil_diameter",
    "exit_pupil_position",
    "magnification",
    "image_height",
)
_PRIMARY = np.s_[:, 0]
# Each figure of a field: the result that holds it, its name there, and the part to take.
_BY_FIELD: dict[str, tuple[str, str, Any]] = {
    "image_height": ("distortion", "image_height", ...),
    "field_angle_deg": ("distortion", "field_angle_deg", ...),
    "rms_spot_um": ("spot", "rms_um", ...),
    "rms_wavefront_waves": ("wavefront", "rms_waves", ...),
    "strehl": ("strehl", "ratio", ...),
    "mtf_tangential": ("mtf", "tangential", ...),
    "mtf_sagittal": ("mtf", "sagittal", ...),
    "distortion_percent": ("distortion", "percent", ...),
    "f_theta_distortion_percent": ("distortion", "f_theta_percent", ...),
    "tangential_focus": ("field_curves", "tangential", _PRIMARY),
    "sagittal_focus": ("field_curves", "sagittal", _PRIMARY),
    "lateral_color_um": ("lateral_color", "spread_um", ...),
    "relative_illumination_percent": ("illumination", "relative_percent", ...),
    "chief_ray_angle_deg": ("illumination", "chief_ray_angle_deg", ...),
    "rms_spot_by_wavelength_um": ("spot", "rms_by_wavelength_um", ...),
    "rms_wavefront_by_wavelength_waves": ("wavefront", "rms_by_wavelength_waves", ...),
    "strehl_by_wavelength": ("strehl", "by_wavelength", ...),
    "zernike_waves": ("zernike", "waves", _PRIMARY),
}


def figures(analysis: Analysis) -> dict[str, Any]:
    """What `analyze --json` prints. What is infinite or cannot be had is None."""
    lens, paraxial = analysis.lens, analysis.first_order
    focused = paraxial is not None and not is_afocal(lens)
    found = {
        "name": lens.name,
        "efl": lens.efl,
        **{name: paraxial and getattr(paraxial, name) for name in _FIRST_ORDER},
        "afocal": paraxial and not focused,
        "defocus": defocus(lens) if focused else None,
        "image_na": image_na(lens) if focused else None,
        "airy_radius_um": airy_radius_um(lens) if focused else None,
        "axial_color_um": analysis.axial_color and np.ptp(analysis.axial_color.focal_shift_um),
        "elements": lens.elements,
        "surfaces": len(lens.surfaces),
        "stop": lens.stop,
        "object_distance": lens.object_distance,
        "wavelengths_nm": [wavelength.nm for wavelength in lens.wavelengths],
        "mtf_cycles_per_mm": analysis.mtf and analysis.mtf.cycles_per_mm,
        "field_kind": lens.field_kind,
        "fields": _field_rows(analysis),
        "seidel": analysis.seidel and vars(analysis.seidel),
        "notes": analysis.notes,
        "missing": analysis.missing,
    }
    return {name: _plain(value) for name, value in found.items()}


def _field_rows(analysis: Analysis) -> list[dict[str, Any]]:
    rows = [dict(vars(field)) for field in analysis.lens.fields]
    for key, (source, name, part) in _BY_FIELD.items():
        result = getattr(analysis, source)
        for i, row in enumerate(rows):
            row[key] = result and getattr(result, name)[part][i]
    return rows


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist() if np.isfinite(value).all() else _plain(value.tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value
