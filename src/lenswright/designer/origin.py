"""The lens that an improvement starts from, in the optimiser's terms."""

from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Floats, Record
from lenswright.lens.prescription import Field, Lens, Surface
from lenswright.optimize.layout import LOCKED_CURVATURE, MAX_ASPHERE_TERMS
from lenswright.trace.layout import CONIC, KINDS

# A polynomial that no ray watches runs wild right outside the beam, where an aimer's first guess
# and the rays of a lens as built come to lie.
_BEYOND_RIM = 1.06


@dataclass(frozen=True)
class Origin:
    """`lens` is at its final size, and has no dummy surface but a stop in air.

    Its fields run from the axis outwards. Only their shares and their vignetting count.
    """

    lens: Lens
    plate_faces: int  # how many of its last surfaces are flat and fixed, as a cover glass's are
    locks: tuple[int, ...]  # for each other surface, bits from optimize.layout
    keeps_form: bool

    @property
    def surfaces(self) -> tuple[Surface, ...]:
        """Those that the optimiser may change. The last is followed by the working distance."""
        return self.lens.surfaces[: len(self.lens.surfaces) - self.plate_faces]

    @property
    def has_aspheres(self) -> bool:
        return not all(surface.is_spherical for surface in self.surfaces)

    @property
    def field_shares(self) -> tuple[float, ...]:
        """Its fields over the largest, which is the last."""
        values = [field.value for field in self.lens.fields]
        return tuple(value / values[-1] for value in values) if values[-1] else (0.0, 0.707, 1.0)

    def field_at(self, share: float, value: float) -> Field:
        """A field of this value, vignetted as the lens is at this share of its largest field."""
        return Field(value, 1.0, *(float(one) for one in self._factors(np.array(share))))

    def vignetting(self, shares: Floats, x: Floats, y: Floats) -> tuple[Floats, Floats]:
        """Where the optimiser's rays go. Rim rays stay on the rim, since they size the elements."""
        narrower, lower, _, shift = self._factors(shares)
        if any(any(surface.asphere) for surface in self.surfaces):
            spread = np.where((shares > 0) & (x * x + y * y < 0.9999), _BEYOND_RIM, 1.0)
            x, y = spread * x, spread * y
        return x * (1 - narrower), y * (1 - lower) + shift

    def _factors(self, shares: Floats) -> list[Floats]:
        fields = sorted(self.lens.fields, key=lambda field: abs(field.value))
        places = np.array([abs(field.value) for field in fields]) / (abs(fields[-1].value) or 1)
        rows = [(f.compress_x, f.compress_y, 0.0, f.decenter_y * np.sign(f.value)) for f in fields]
        # The axial beam is the aperture itself.
        known = np.array([(0.0,) * 4, *rows])[np.r_[True, places > 0]]
        return [np.interp(shares, np.r_[0, places[places > 0]], column) for column in known.T]


def varied_terms(surfaces: tuple[Surface, ...]) -> list[list[float]]:
    """For each surface its conic and its terms in r⁴, r⁶ and on, as far as they are optimised.

    Those that are 0 stay so. The highest terms are held where there are too many in all.
    """
    terms = [np.trim_zeros([one.conic, *one.asphere[3::2]], "b") for one in surfaces]
    most = KINDS - CONIC
    while sum(min(len(row), most) for row in terms) > MAX_ASPHERE_TERMS:
        most -= 1
    return [list(row[:most]) for row in terms]


def fill_originals(setting: Record, origin: Origin, rows: list[int], efl: float) -> None:
    """Write SETTING's originals. `rows` are the surfaces' glasses in the glass table."""
    surfaces, first = tuple(one.scaled(1 / efl) for one in origin.surfaces), 0
    setting["original_count"] = len(surfaces)
    for s, (surface, terms) in enumerate(zip(surfaces, varied_terms(surfaces), strict=True)):
        original = setting["originals"][s + 1]
        shape, asphere = original["shape"], np.trim_zeros(surface.asphere, "b")
        shape["curvature"], shape["thickness"] = surface.paraxial_curvature, surface.thickness
        shape["conic"], shape["powers"], shape["terms"] = surface.conic, len(asphere), len(terms)
        shape["asphere"][: len(asphere)] = asphere
        original["glass"], original["locks"] = rows[s], origin.locks[s]
        original["first_term"], first = first, first + len(terms)
        if not origin.locks[s] & LOCKED_CURVATURE:
            original["varies"][CONIC : CONIC + len(terms)] = np.not_equal(terms, 0)
