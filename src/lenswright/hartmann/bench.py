"""The focimeter's geometry, and how far a lens's back vertex lies above its plate."""

import json
import math

from pydantic import Field

from lenswright.errors import InputError
from lenswright.inputs import InputModel

# How far real back surfaces stray from `usual_back_surface_d`, and the index if none is given.
FORM_SIGMA_D = 1.5
_USUAL_INDEX, _INDEX_SIGMA = 1.58, 0.06


class Bench(InputModel):
    """A hole plate or lenslet array in front of a sensor. Lengths are in mm."""

    pitch: float = Field(gt=0, le=50)
    plate_to_sensor: float = Field(gt=0, le=5000)
    pixel: float = Field(gt=0, le=0.5)
    wavelength_nm: float = Field(default=546.07, ge=200, le=20000)
    support_radius: float = Field(default=0.0, ge=0, le=50)
    support_height: float = Field(default=0.0, ge=-20, le=200)
    centre_px: tuple[float, float] | None = None
    mirrored: bool = False
    plate_to_sensor_sigma: float = Field(default=0.0, ge=0)
    support_height_sigma: float = Field(default=0.0, ge=0)
    correlation: float = Field(default=0.0, ge=-1, le=1)

    @property
    def calibrated(self) -> bool:
        return self.plate_to_sensor_sigma > 0

    def as_toml(self) -> str:
        """The text of a bench file."""
        values = self.model_dump(exclude_defaults=True)
        lines = [f"{key} = {json.dumps(value)}\n" for key, value in values.items()]
        return "".join(["# Lengths in mm.\n", *lines])


class LensForm(InputModel):
    """What is known of a lens's shape. The back radius is positive for a concave surface."""

    index: float | None = Field(default=None, ge=1.2, le=4.5)
    back_radius: float | None = None

    def sagitta(self, sphere: float, cylinder: float, support_radius: float) -> tuple[float, float]:
        """The back vertex's height above the support ring, and its standard uncertainty."""
        if self.back_radius is not None:
            if abs(self.back_radius) <= support_radius:
                raise InputError(
                    f"The back radius, {self.back_radius:g} mm, must be larger than the support "
                    f"radius, {support_radius:g} mm. For a flat surface give 1e9."
                )
            return ring_sagitta(1 / self.back_radius, support_radius), 0.0
        index = self.index or _USUAL_INDEX
        per_dioptre = 1e-3 / (index - 1)
        curvature = -usual_back_surface_d(sphere, cylinder, index) * per_dioptre
        sagitta = ring_sagitta(curvature, support_radius)
        from_index = 0.0 if self.index else sagitta * _INDEX_SIGMA / (index - 1)
        return sagitta, math.hypot(FORM_SIGMA_D * per_dioptre * support_radius**2 / 2, from_index)


def ring_sagitta(curvature: float, radius: float) -> float:
    """A spherical surface's depth over a ring."""
    return curvature * radius**2 / (1 + math.sqrt(max(1 - (curvature * radius) ** 2, 0)))


def usual_front_surface_d(sphere: float, cylinder: float) -> float:
    """Vogel's rule for a spectacle lens's base curve, which is never made concave."""
    mean = sphere + cylinder / 2
    return max(6 + (mean if mean > 0 else mean / 2), 0.5)


def usual_thickness(sphere: float, index: float) -> float:
    """2 mm, and for a plus lens what it takes to keep that at the rim of a 40 mm optic zone."""
    return 2 + min(max(sphere, 0), 25) * 1e-3 * 20**2 / (2 * (index - 1))


def usual_back_surface_d(sphere: float, cylinder: float, index: float) -> float:
    """The back surface's power along its steeper meridian, where it touches the ring."""
    front = min(usual_front_surface_d(sphere, cylinder), 31)
    return sphere + cylinder - front / (1 - 1e-3 * usual_thickness(sphere, index) / index * front)
