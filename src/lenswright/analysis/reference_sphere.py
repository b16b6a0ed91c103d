"""Rays carried back to the reference sphere, where the wavefront is measured."""

from dataclasses import dataclass

import numpy as np

from lenswright.analysis.image_space import image_tilt, is_afocal
from lenswright.arrays import Floats
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.pupil import entrance
from lenswright.trace.rays import Rays, trace_rays

_AFOCAL_SCALE = 1e-3  # any scale serves: nothing is measured in an afocal lens's image


@dataclass(frozen=True)
class OnSphere:
    """Arrays shaped (field, wavelength, ray)."""

    opd: Floats  # in mm: how much shorter the path is than that of the wavelength's chief ray
    # The index times the cosines of the direction to the image point, along the image surface.
    # The point spread function is the Fourier transform over these.
    aperture_x: Floats
    aperture_y: Floats


def on_sphere(lens: Lens, pupil_x: Floats, pupil_y: Floats, fields: tuple[Field, ...]) -> OnSphere:
    """Trace these pupil points, and measure them on a sphere through the paraxial exit pupil.

    Its centre is where the primary wavelength's chief ray meets the image. An afocal lens has a
    plane across that ray instead.
    """
    rays = trace_rays(lens, np.append(0.0, pupil_x), np.append(0.0, pupil_y), fields=fields)
    with np.errstate(divide="ignore", invalid="ignore"):
        further, x, y = _to_plane(rays) if is_afocal(lens) else _to_sphere(lens, rays)
    index = entrance(lens).train(tuple(one.nm for one in lens.wavelengths)).indices[:, -1:]
    path = rays.optical_path + index * further
    return OnSphere(path[..., :1] - path[..., 1:], index * x[..., 1:], index * y[..., 1:])


def _from_chief(rays: Rays) -> tuple[Floats, Floats, Floats]:
    x, y, z = (one - one[:, :1, :1] for one in (rays.x, rays.y, rays.z))
    return x, y, z


def _to_sphere(lens: Lens, rays: Rays) -> tuple[Floats, Floats, Floats]:
    """Each ray's distance to the sphere, but for its radius, which may be infinite."""
    height = rays.y[:, :1, :1]
    reach = rays.z[:, :1, :1] - entrance(lens).paraxial.exit_pupil_position
    bend = np.sign(reach) / np.hypot(height, reach)
    x, y, z = _from_chief(rays)
    along = x * rays.cos_x + y * rays.cos_y + z * rays.cos_z
    x, y, z = x - along * rays.cos_x, y - along * rays.cos_y, z - along * rays.cos_z
    miss = x * x + y * y + z * z
    root = np.sqrt(1 - miss * bend**2)
    tilt = image_tilt(lens, height)
    up = (root * rays.cos_y - bend * y) * np.cos(tilt)
    up -= (root * rays.cos_z - bend * z) * np.sin(tilt)
    return miss * bend / (1 + root) - along, root * rays.cos_x - bend * x, up


def _to_plane(rays: Rays) -> tuple[Floats, Floats, Floats]:
    x, y, z = _from_chief(rays)
    cos_x, cos_y, cos_z = (one[:, :1, :1] for one in (rays.cos_x, rays.cos_y, rays.cos_z))
    facing = rays.cos_x * cos_x + rays.cos_y * cos_y + rays.cos_z * cos_z
    further = -(x * cos_x + y * cos_y + z * cos_z) / facing
    return further, _AFOCAL_SCALE * x, _AFOCAL_SCALE * (y * cos_z - z * cos_y)
