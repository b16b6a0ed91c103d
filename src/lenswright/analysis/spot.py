"""Spot sizes, spot diagrams and ray fans."""

from dataclasses import dataclass

import numpy as np

from lenswright.analysis.image_space import airy_radius_um, require_image
from lenswright.analysis.sampling import (
    Coverage,
    Fields,
    checked_count,
    coverage,
    default_rings,
    gauss_pupil,
    hexapolar,
    is_symmetric,
    spectrum,
)
from lenswright.arrays import Floats
from lenswright.lens.prescription import Lens
from lenswright.trace.rays import as_fields, trace_rays


@dataclass(frozen=True)
class Spot:
    """RMS spot radii on the image surface. A field is NaN if any of its rays fails."""

    over: Coverage
    rms_um: Floats  # of all wavelengths, about their common centroid; shaped (field,)
    rms_by_wavelength_um: Floats  # each about its own centroid; shaped (field, wavelength)
    centroid_x: Floats
    centroid_y: Floats


@dataclass(frozen=True)
class SpotDiagram:
    """Rays about each field's centroid, shaped (field, wavelength, ray)."""

    over: Coverage
    x_um: Floats
    y_um: Floats
    rms_um: Floats
    airy_radius_um: float


@dataclass(frozen=True)
class Fans:
    """An aberration along the pupil's y and x axes, shaped (field, wavelength, point)."""

    over: Coverage
    pupil: Floats
    tangential: Floats
    sagittal: Floats
    unit: str  # "µm" for rays, "waves" for the wavefront


def spot(lens: Lens, fields: Fields = None, *, rings: int | None = None) -> Spot:
    """The RMS spot radius by Gaussian quadrature, with the stop evenly lit."""
    require_image(lens, "spot")
    points = as_fields(lens, fields)
    half = is_symmetric(points)
    pupil_x, pupil_y, area = gauss_pupil(default_rings(lens) if rings is None else rings, half=half)
    rays, weights = trace_rays(lens, pupil_x, pupil_y, fields=points), spectrum(lens)[1]
    own_x, own_y = (0.0 if half else 1.0) * (rays.x @ area), rays.y @ area
    own = ((rays.x - own_x[..., None]) ** 2 + (rays.y - own_y[..., None]) ** 2) @ area
    x, y = own_x @ weights, own_y @ weights
    common = (own + (own_x - x[:, None]) ** 2 + (own_y - y[:, None]) ** 2) @ weights
    return Spot(coverage(lens, points), 1e3 * np.sqrt(common), 1e3 * np.sqrt(own), x, y)


def spot_diagram(lens: Lens, fields: Fields = None, *, rings: int = 6) -> SpotDiagram:
    """Where a hexapolar pattern of rays lands. The RMS radii are those of `spot`."""
    points = as_fields(lens, fields)
    size = spot(lens, points)
    rays = trace_rays(lens, *hexapolar(checked_count("rings", rings)), fields=points)
    # With failed rays there is no centroid, and the chief ray stands in.
    x = np.where(np.isnan(size.rms_um), rays.x[:, 0, 0], size.centroid_x)[:, None, None]
    y = np.where(np.isnan(size.rms_um), rays.y[:, 0, 0], size.centroid_y)[:, None, None]
    offsets = 1e3 * (rays.x - x), 1e3 * (rays.y - y)
    return SpotDiagram(size.over, *offsets, size.rms_um, airy_radius_um(lens))


def fan_pupil(points: int) -> tuple[Floats, Floats, Floats]:
    """The coordinate along a fan, then x and y of the chief ray and of both fans."""
    line = np.linspace(-1, 1, checked_count("points", points))
    zero = np.zeros(points + 1)
    return line, np.concatenate([zero, line]), np.concatenate([[0.0], line, zero[1:]])


def ray_fans(lens: Lens, fields: Fields = None, *, points: int = 41) -> Fans:
    """Transverse aberration in µm, from the chief ray of the primary wavelength."""
    require_image(lens, "ray fans")
    chosen = as_fields(lens, fields)
    line, pupil_x, pupil_y = fan_pupil(points)
    rays = trace_rays(lens, pupil_x, pupil_y, fields=chosen)
    tangential = 1e3 * (rays.y[..., 1:-points] - rays.y[:, :1, :1])
    sagittal = 1e3 * (rays.x[..., -points:] - rays.x[:, :1, :1])
    return Fans(coverage(lens, chosen), line, tangential, sagittal, "µm")
