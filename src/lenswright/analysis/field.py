"""What changes over the field: focus, distortion, illumination and the chief ray's angle."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from lenswright.analysis.image_space import image_tilt, is_afocal, require_image
from lenswright.analysis.reference_sphere import on_sphere
from lenswright.analysis.sampling import Coverage, Fields, coverage, field_sweep, rim
from lenswright.arrays import Floats
from lenswright.errors import LensError
from lenswright.lens.paraxial import paraxial_ray
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.pupil import entrance
from lenswright.trace.rays import as_fields, trace_rays

_SWEEP = 21
_CLOSE = 1e-4  # how far beside the chief ray its neighbours pass, in pupil radii
_RIM_POINTS = 32


@dataclass(frozen=True)
class FieldCurves:
    """The z of each focus, from the image surface, shaped (field, wavelength)."""

    over: Coverage
    tangential: Floats
    sagittal: Floats


@dataclass(frozen=True)
class Distortion:
    """The chief ray of the primary wavelength against its ideal place. Barrel is negative."""

    over: Coverage
    percent: Floats  # against tan θ, or the object's height; NaN from 90° on
    f_theta_percent: Floats  # against θ; NaN for a finite object
    image_height: Floats  # the real one
    field_angle_deg: Floats  # the chief ray's, in object space


@dataclass(frozen=True)
class Illumination:
    """The light on the image of an evenly bright object, at the primary wavelength."""

    over: Coverage
    relative_percent: Floats  # of that on the axis, without losses in glass or coatings
    chief_ray_angle_deg: Floats  # to the image surface's normal; positive away from the axis


def swept(lens: Lens, fields: Fields) -> tuple[Field, ...]:
    """The fields given, or else a sweep from the axis to the largest."""
    return field_sweep(lens, _SWEEP) if fields is None else as_fields(lens, fields)


def field_curves(lens: Lens, fields: Fields = None) -> FieldCurves:
    """Where rays close to the chief ray focus."""
    require_image(lens, "field curves")
    values = [field.value for field in swept(lens, fields)]
    rays = trace_rays(lens, [0, 0, _CLOSE], [-_CLOSE, _CLOSE, 0], fields=values)
    with np.errstate(divide="ignore", invalid="ignore"):
        slope = rays.cos_y / rays.cos_z
        level = rays.y - slope * (rays.z - rays.z[..., 2:])
        tangential = (level[..., 0] - level[..., 1]) / (slope[..., 1] - slope[..., 0])
        sagittal = -(rays.x * rays.cos_z / rays.cos_x)[..., 2]
    return FieldCurves(coverage(lens, values), tangential, sagittal)


def distortion(
    lens: Lens, fields: Fields = None, *, scale: Literal["paraxial", "focal_length"] = "paraxial"
) -> Distortion:
    """Distortion on the image surface or, for an afocal lens, of the leaving ray's slope.

    The ideal image has the `scale` of the paraxial chief ray on that surface, so that defocus adds
    none, or else that of the focal length.
    """
    values = [field.value for field in swept(lens, fields)]
    rays = trace_rays(lens, fields=values, wavelengths_nm=[lens.wavelengths[0].nm], hits=True)
    assert rays.hits
    front = entrance(lens)
    pupil, indices = front.paraxial.entrance_pupil_position, list(front.paraxial.indices)
    angle = np.arctan2(rays.hits.cos_y[0], rays.hits.cos_z[0]).ravel()
    if front.finite:
        size = rays.hits.y[0].ravel()
        slope = -1 / np.float64(lens.object_distance + pupil)
        unit = paraxial_ray(lens, 1 + slope * lens.object_distance, slope, indices)
    else:
        size = np.where(abs(angle) < np.pi / 2 - 1e-9, np.tan(angle), np.nan)
        unit = paraxial_ray(lens, -pupil, 1.0, indices)
    height = rays.y.ravel()
    if is_afocal(lens):
        real, ideal = (rays.cos_y / rays.cos_z).ravel(), unit.slopes[-1]
    else:
        real, ideal = height, unit.heights[-1]
    on_axis = 0.0
    if scale == "focal_length":
        if front.finite or is_afocal(lens):
            raise LensError("The focal length sets the scale only for a far object and its image.")
        ideal = indices[0] * front.paraxial.efl
        on_axis = 100 * (unit.heights[-1] / ideal - 1)  # the limit, which defocus moves from 0
    with np.errstate(divide="ignore", invalid="ignore"):
        percent, f_theta = np.where(values, 100 * (real / ideal / [size, angle] - 1), on_axis)
    if front.finite:
        f_theta[:] = np.nan
    return Distortion(coverage(lens, values), percent, f_theta, height, np.degrees(angle))


def illumination(lens: Lens, fields: Fields = None) -> Illumination:
    """Irradiance follows the projected solid angle of each beam, vignetting factors included."""
    require_image(lens, "image to illuminate")
    points, primary = swept(lens, fields), [lens.wavelengths[0].nm]
    axis = next((field for field in lens.fields if field.value == 0), Field(0.0))
    beams = points if points[:1] == (axis,) else (axis, *points)
    edge = on_sphere(lens, *rim(_RIM_POINTS), beams)
    # The area within a smooth closed curve, from its Fourier series.
    series = np.fft.fft(edge.aperture_x[:, 0] + 1j * edge.aperture_y[:, 0])
    area = abs(abs(series) ** 2 @ np.fft.fftfreq(_RIM_POINTS))
    chief = trace_rays(lens, fields=[field.value for field in points], wavelengths_nm=primary)
    angle = (np.arctan2(chief.cos_y, chief.cos_z) - image_tilt(lens, chief.y)) * np.sign(chief.y)
    return Illumination(
        coverage(lens, points), 100 * area[-len(points) :] / area[0], np.degrees(angle.ravel())
    )
