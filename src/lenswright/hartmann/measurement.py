"""What the focimeter reports about one lens."""

from dataclasses import dataclass, field, fields
from typing import Any

from lenswright.arrays import Floats
from lenswright.hartmann.prescription import transpose
from lenswright.hartmann.wavefront import Wavefront

FLAGS = {
    "prism_ambiguous": "No marker or outline tells which hole made which spot, so no prism is "
    "given.",
    "irregular": "One prescription does not describe this lens, as with a progressive or a "
    "bifocal. The values are those at the centre.",
    "saturated": "Parts of the spots are saturated, though too little to bias the result. Shorten "
    "the exposure.",
    "dirty": "Over two fifths of the spots were rejected. Clean the lens.",
    "rotated": "The pattern has turned since the reference was taken, which no lens causes. Take "
    "a new reference.",
    "pitch_mismatch": "The reference's spots are not one pitch apart. Check pitch and pixel in the "
    "bench file, and the collimation.",
}


@dataclass(frozen=True)
class Spots:
    """The spots behind a measurement. The fit has a row for each one that has a hole."""

    positions_px: Floats
    holes_mm: Floats
    residuals_px: Floats  # like the holes, with y up
    unmatched_px: Floats
    wavefront: Wavefront


@dataclass(frozen=True)
class Measurement:
    """Back vertex power in dioptres, in minus cylinder, and prism in cm/m.

    Each sigma is a standard uncertainty: ±1.96 sigma is the 95% interval.
    """

    sphere: float
    cylinder: float
    axis_deg: float
    prism_x: float | None
    prism_y: float | None
    sphere_sigma: float
    cylinder_sigma: float
    axis_sigma_deg: float
    prism_x_sigma: float | None
    prism_y_sigma: float | None
    flags: tuple[str, ...]
    calibrated: bool  # if not, the sigmas leave out errors in the bench's distances
    spots_found: int
    spots_used: int
    pitch_px: float
    residual_px: float
    vertex_gap: float
    plus_sphere_sigma: float = field(repr=False)  # of the sphere in plus cylinder
    spots: Spots = field(repr=False, compare=False)

    def as_dict(self, *, plus_cylinder: bool = False) -> dict[str, Any]:
        """The plain values, as `--json` prints them."""
        values = {name: getattr(self, name) for name in COLUMNS}
        if plus_cylinder:
            turned = transpose(self.sphere, self.cylinder, self.axis_deg)
            values |= zip(("sphere", "cylinder", "axis_deg"), turned, strict=True)
            values["sphere_sigma"] = self.plus_sphere_sigma
        return values


COLUMNS = tuple(item.name for item in fields(Measurement) if item.repr)


def written(values: dict[str, Any]) -> tuple[str, ...]:
    """`as_dict`'s five quantities as an optician writes them, with 95% intervals."""

    def cell(name: str) -> str:
        if values[name] is None:
            return "–"
        return f"{values[name]:+z.3f} ±{max(1.96 * values[f'{name}_sigma'], 0.001):.3f}"

    axis = "–"
    if abs(values["cylinder"]) > max(3 * values["cylinder_sigma"], 0.005):
        degrees = round(values["axis_deg"], 1) or 180.0
        axis = f"× {degrees:.1f} ±{max(1.96 * values['axis_sigma_deg'], 0.1):.1f}"
    return cell("sphere"), cell("cylinder"), axis, cell("prism_x"), cell("prism_y")
