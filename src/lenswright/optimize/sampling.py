"""Which rays the merit traces: Gaussian quadrature over the half pupil, at a few fields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Floats, Record
from lenswright.optimize.layout import SAMPLING
from lenswright.trace.layout import LANES
from lenswright.trace.quadrature import gauss_rings

#: From relative fields and pupil points to the points that vignetting leaves of them.
Vignetting = Callable[[Floats, Floats, Floats], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Sampling:
    """Fields are relative to the full field. The axis is the first, and the full field the last."""

    fields: Sequence[float]
    field_weights: Sequence[float]
    arms: Sequence[Sequence[int]]  # by field, the rays on each ring of the half pupil, centre first
    rim_fields: Sequence[float] = ()  # besides the full field: where clear apertures are watched
    chief_fields: Sequence[float] = ()  # besides the full field: where distortion is watched
    aims_every_wavelength: bool = False
    aim_tolerance: float = 2e-5

    def record(self, wavelengths: int, vignetting: Vignetting | None = None) -> Record:
        """As a SAMPLING record."""
        rims, chiefs = [(0.0, 0.0, 1.0)], []
        if self.fields[-1]:
            rims.append((1.0, 1.0, 0.0))
            rims += [(field, 0.0, y) for field in (1.0, *self.rim_fields) for y in (1.0, -1.0)]
            chiefs = [(field, 0.0, 0.0) for field in (1.0, *self.chief_fields)]
        rays = [(*ray, 0.0, 0.0) for ray in rims + chiefs]
        for field, weight, arms in zip(self.fields, self.field_weights, self.arms, strict=True):
            points = zip(*gauss_rings(tuple(arms), half=True), strict=True)
            rays += [(field, x, y, (share * weight) ** 0.5, share) for x, y, share in points]
        sets = -(-len(rays) // LANES)
        table = np.zeros((sets * LANES, 5))  # spare lanes hold the axis
        table[: len(rays)] = rays
        if vignetting:
            moved = np.r_[1 : len(rims), len(rims) + len(chiefs) : len(rays)]
            table[moved, 1], table[moved, 2] = vignetting(*table[moved, :3].T)

        record = np.zeros(1, SAMPLING)[0]
        fields, x, y, root_weights, shares = table.T.reshape(5, sets, LANES)
        record["field"][:sets], record["root_weight"][:sets] = fields, root_weights
        record["pupil_x"][:sets], record["pupil_y"][:sets] = x, y
        for number, field in enumerate(self.fields):
            record["member"][number, :sets] = member = (fields == field) & (shares > 0)
            record["share"][number, :sets] = member * shares
            used = np.flatnonzero(member.any(axis=1))
            record["first_set"][number], record["end_set"][number] = used[0], used[-1] + 1
        record["fields"], record["sets"] = len(self.fields), sets
        record["wavelengths"] = wavelengths
        record["rims"], record["chiefs"] = len(rims), len(chiefs)
        record["aims_every_wavelength"] = self.aims_every_wavelength
        record["aim_tolerance"] = self.aim_tolerance
        return record
