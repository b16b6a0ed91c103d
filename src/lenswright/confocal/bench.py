"""The confocal bench and the lenses on it."""

import math
from typing import Self

from pydantic import Field, model_validator

from lenswright.inputs import InputModel

MAX_FRESNEL_NUMBER = 1000


class Setup(InputModel):
    """A lens of the array, the light and the pinhole. A pinhole of 0 is a point detector."""

    wavelength_nm: float = Field(ge=150, le=20_000)
    focal_length_um: float = Field(gt=0, le=1e6)
    diameter_um: float = Field(gt=0)
    pinhole_airy_radii: float = Field(ge=0, le=6)
    apodisation: float = Field(default=0.0, ge=0, le=5)  # the rim's amplitude is exp(−this)
    diameter_sigma_um: float = Field(default=0.0, ge=0)
    pinhole_sigma_airy_radii: float = Field(default=0.0, ge=0)
    correlation: float = Field(default=0.0, ge=-1, le=1)

    @model_validator(mode="after")
    def _within_the_model(self) -> Self:
        if not 0.5 <= self.fresnel_number <= MAX_FRESNEL_NUMBER:
            raise ValueError(
                f"The lens's Fresnel number is {self.fresnel_number:.3g}, outside 0.5 to "
                f"{MAX_FRESNEL_NUMBER}. Check the units: µm for the lens, nm for the wavelength."
            )
        if self.diameter_um > 1.5 * self.focal_length_um:
            raise ValueError("The numerical aperture is above 0.6, where scalar theory fails.")
        return self

    @property
    def wavelength_um(self) -> float:
        return self.wavelength_nm / 1000

    @property
    def fresnel_number(self) -> float:
        return self.diameter_um**2 / (4 * self.wavelength_um * self.focal_length_um)

    @property
    def depth_um(self) -> float:
        """The mirror travel from the peak to the first zero, about λ / NA²."""
        rim_angle = math.atan(self.diameter_um / (2 * self.focal_length_um))
        return self.wavelength_um / (2 * (1 - math.cos(rim_angle)))

    @property
    def calibrated(self) -> bool:
        return self.diameter_sigma_um > 0 or self.pinhole_sigma_airy_radii > 0

    def changed(self, **values: float) -> "Setup":
        """A copy with other values."""
        return Setup(**self.model_dump() | values)

    def as_toml(self) -> str:
        """The text of a set-up file."""
        values = self.model_dump(exclude_defaults=True)
        return "".join(f"{key} = {value!r}\n" for key, value in values.items())
