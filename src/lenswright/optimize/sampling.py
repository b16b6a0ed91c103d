"""Which rays the merit traces: Gaussian quadrature over the half pupil, at a few fields."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Record
from lenswright.optimize.layout import SAMPLING
from lenswright.trace.layout import LANES


@dataclass(frozen=True)
class Sampling:
    """Fields are relative to the full field, which is the last."""

    fields: Sequence[float]
    field_weights: Sequence[float]
    arms: Sequence[Sequence[int]]  # by field, the rays on each ring of the half pupil, centre first
    rim_fields: Sequence[float] = ()  # besides the full field: where clear apertures are watched
    chief_fields: Sequence[float] = ()  # besides the full field: where distortion is watched
    aims_every_wavelength: bool = False
    aim_tolerance: float = 2e-5

    def record(self, wavelengths: int) -> Record:
        """As a SAMPLING record."""
        record = np.zeros(1, SAMPLING)[0]
        rims, chiefs = [(0.0, 0.0, 1.0)], []
        if self.fields[-1]:
            rims.append((1.0, 1.0, 0.0))
            rims += [(field, 0.0, y) for field in (1.0, *self.rim_fields) for y in (1.0, -1.0)]
            chiefs = [(field, 0.0, 0.0) for field in (1.0, *self.chief_fields)]
        rays = [(*ray, 0.0, 0.0) for ray in rims + chiefs]
        for number, (field, weight) in enumerate(zip(self.fields, self.field_weights, strict=True)):
            arms = self.arms[number]
            nodes, ring_weights = np.polynomial.legendre.leggauss(len(arms))
            for node, ring_weight, count in zip(nodes, ring_weights, arms, strict=True):
                radius, share = np.sqrt((node + 1) / 2), ring_weight / 2 / count / wavelengths
                for angle in (np.arange(count) + 0.5) * np.pi / count:
                    x, y = radius * np.sin(angle), radius * np.cos(angle)
                    rays.append((field, x, y, (share * weight) ** 0.5, share))
        sets = -(-len(rays) // LANES)
        table = np.zeros((sets * LANES, 5))  # spare lanes hold the axis
        table[: len(rays)] = rays
        *columns, shares = table.T.reshape(5, sets, LANES)
        for name, column in zip(
            ["field", "pupil_x", "pupil_y", "root_weight"], columns, strict=True
        ):
            record[name][:sets] = column
        for number, field in enumerate(filter(None, self.fields)):
            record["member"][number, :sets] = member = columns[0] == field
            record["share"][number, :sets] = member * shares
        record["sets"], record["wavelengths"] = sets, wavelengths
        record["rims"], record["chiefs"] = len(rims), len(chiefs)
        record["aims_every_wavelength"] = self.aims_every_wavelength
        record["aim_tolerance"] = self.aim_tolerance
        return record
