"""Sphere, cylinder, axis and prism."""

import re
from typing import Self

import numpy as np
from pydantic import Field

from lenswright.arrays import Floats
from lenswright.errors import InputError
from lenswright.inputs import InputModel

_NUMBER = r"(?:\d+(?:\.\d*)?|\.\d+)"
_WRITTEN = re.compile(
    rf"(?P<sphere>[+-]?{_NUMBER}|plano|pl)\s*(?:ds|d|sph)?"
    rf"(?:[\s/]*(?P<cylinder>[+-]{_NUMBER}|(?<=[\s/]){_NUMBER})\s*(?:dc|d|cyl)?"
    rf"\s*(?:[x×@]|axis|\s)\s*(?P<axis>{_NUMBER})\s*°?)?"
)


class Prescription(InputModel):
    """Back vertex power in dioptres, in either cylinder form, and prism in cm/m.

    x points right and y up in the frame. The axis runs from +x towards +y, and the prism points
    towards its base.
    """

    sphere: float = Field(ge=-200, le=200)
    cylinder: float = Field(default=0.0, ge=-100, le=100)
    axis_deg: float = Field(default=0.0, ge=0, le=180)
    prism_x: float = Field(default=0.0, ge=-50, le=50)
    prism_y: float = Field(default=0.0, ge=-50, le=50)

    @classmethod
    def parse(cls, text: str, prism_x: float = 0.0, prism_y: float = 0.0) -> Self:
        """Read a prescription as it is written: `-2.25`, or `-2.25 -0.50 x 90`."""
        match = _WRITTEN.fullmatch(text.strip().lower().replace("−", "-").replace(",", "."))
        if match is None:
            raise InputError(
                f"Cannot read the prescription '{text}'. Write sphere, cylinder and axis, as in "
                "'-2.25 -0.50 x 90', or a sphere alone."
            )
        return cls(
            sphere=0 if match["sphere"].startswith("p") else float(match["sphere"]),
            cylinder=float(match["cylinder"] or 0),
            axis_deg=float(match["axis"] or 0),
            prism_x=prism_x,
            prism_y=prism_y,
        )

    def in_minus_cylinder(self) -> Self:
        """The same lens, written with a cylinder that is not positive."""
        if self.cylinder <= 0:
            return self
        sphere, cylinder, axis_deg = transpose(self.sphere, self.cylinder, self.axis_deg)
        return self.model_copy(
            update={"sphere": sphere, "cylinder": cylinder, "axis_deg": axis_deg}
        )

    @property
    def power_matrix(self) -> Floats:
        """The dioptric power matrix."""
        axis = np.radians(self.axis_deg)
        across = np.array([-np.sin(axis), np.cos(axis)])
        return np.asarray(self.sphere * np.eye(2) + self.cylinder * np.outer(across, across))


def transpose(sphere: float, cylinder: float, axis_deg: float) -> tuple[float, float, float]:
    """The same power in the other cylinder form."""
    return sphere + cylinder, -cylinder, (axis_deg + 90) % 180
