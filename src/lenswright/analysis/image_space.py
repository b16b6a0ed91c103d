"""Facts about the space in which the image lies."""

import math

import numpy as np

from lenswright.arrays import Floats
from lenswright.errors import LensError
from lenswright.lens.prescription import Lens, Surface
from lenswright.trace.pupil import entrance
from lenswright.trace.rays import trace_rays

_AFOCAL_F_NUMBER = 100


def defocus(lens: Lens) -> float:
    """How far the image surface lies behind the paraxial focus."""
    return lens.surfaces[-1].thickness - entrance(lens).paraxial.image_distance


def is_afocal(lens: Lens) -> bool:
    """Whether the light leaves all but collimated, and comes to no focus near the lens."""
    paraxial = entrance(lens).paraxial
    return (
        paraxial.working_f_number > _AFOCAL_F_NUMBER and abs(defocus(lens)) > paraxial.total_track
    )


def require_image(lens: Lens, what: str) -> None:
    if is_afocal(lens):
        raise LensError(
            f"The lens is afocal, so it has no {what}. Use its wavefront, or add a focusing lens."
        )


def image_na(lens: Lens) -> float:
    """n′ sin U′ of the real axial marginal ray, at the primary wavelength."""
    ray = trace_rays(lens, 0.0, 1.0, fields=[0.0], wavelengths_nm=[lens.wavelengths[0].nm])
    return entrance(lens).paraxial.indices[-1] * abs(float(ray.cos_y.item()))


def airy_radius_um(lens: Lens) -> float:
    """The first dark ring on the axis, at the primary wavelength."""
    na = image_na(lens)
    return 0.609835e-3 * lens.wavelengths[0].nm / na if na else math.inf


def sag(surface: Surface, height: Floats) -> Floats:
    """The surface's z at these heights. It is NaN past the rim of its conic."""
    c, r = surface.curvature, abs(height)
    with np.errstate(invalid="ignore", over="ignore"):
        z = c * r * r / (1 + np.sqrt(1 - (1 + surface.conic) * (c * r) ** 2))
        return np.asarray(z + np.polyval((*surface.asphere[::-1], 0.0), r))


def image_tilt(lens: Lens, height: Floats) -> Floats:
    """The angle in radians from the axis to the image surface's normal, positive towards +y."""
    if not (lens.image.curvature or lens.image.asphere):
        return np.zeros_like(height)
    step = 1e-6
    return np.arctan((sag(lens.image, height - step) - sag(lens.image, height + step)) / (2 * step))
