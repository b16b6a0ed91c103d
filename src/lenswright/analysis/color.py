"""Axial and lateral colour."""

from dataclasses import dataclass

import numpy as np

from lenswright.analysis.field import swept
from lenswright.analysis.image_space import require_image
from lenswright.analysis.sampling import Coverage, Fields, checked_count, coverage
from lenswright.arrays import Floats
from lenswright.lens.prescription import Lens
from lenswright.trace.rays import trace_rays

_PARAXIAL = 1e-4  # the pupil height of a ray that stands for the paraxial one
_ZONES = 21


@dataclass(frozen=True)
class AxialColor:
    """Where the light of the axial point crosses the axis."""

    over: Coverage
    spectrum_nm: Floats  # even steps from the shortest wavelength to the longest
    focal_shift_um: Floats  # the paraxial focus at each, from that of the primary wavelength
    pupil: Floats  # heights from 0 to 1
    longitudinal_um: Floats  # from the image surface, shaped (wavelength, height)


@dataclass(frozen=True)
class LateralColor:
    over: Coverage
    shift_um: Floats  # each chief ray's y from the primary's, shaped (field, wavelength)

    @property
    def spread_um(self) -> Floats:
        return np.asarray(np.ptp(self.shift_um, axis=1))


def axial_color(lens: Lens, *, points: int = 17) -> AxialColor:
    """The chromatic focal shift, and each wavelength's longitudinal spherical aberration."""
    require_image(lens, "focal shift")
    over, pupil = coverage(lens, [0.0]), np.linspace(0, 1, _ZONES)
    band = np.linspace(min(own := over.wavelengths_nm), max(own), checked_count("points", points))
    zones = _crossings_um(lens, np.maximum(pupil, _PARAXIAL), list(own))
    shift = _crossings_um(lens, np.array([_PARAXIAL]), band.tolist())[:, 0] - zones[0, 0]
    return AxialColor(over, band, shift, pupil, zones)


def lateral_color(lens: Lens, fields: Fields = None) -> LateralColor:
    """How far apart the real chief rays land."""
    require_image(lens, "lateral colour")
    values = [field.value for field in swept(lens, fields)]
    height = trace_rays(lens, fields=values).y[..., 0]
    return LateralColor(coverage(lens, values), 1e3 * (height - height[:, :1]))


def _crossings_um(lens: Lens, pupil: Floats, wavelengths_nm: list[float]) -> Floats:
    rays = trace_rays(lens, 0.0, pupil, fields=[0.0], wavelengths_nm=wavelengths_nm)
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.asarray(1e3 * (rays.z - rays.y * rays.cos_z / rays.cos_y)[0])
