"""Third-order aberrations, surface by surface."""

from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Floats
from lenswright.errors import LensError
from lenswright.lens.prescription import Lens
from lenswright.trace.pupil import entrance


@dataclass(frozen=True)
class Seidel:
    """Welford's sums in mm, for the full aperture and largest field. Item 0 is surface 1."""

    spherical: Floats  # S_I, which is 8 W040
    coma: Floats  # S_II, 2 W131
    astigmatism: Floats  # S_III, 2 W222
    petzval: Floats  # S_IV, 4 W220P
    distortion: Floats  # S_V, 2 W311
    axial_color: Floats  # C_I, 2 W020, between the shortest and longest wavelengths
    lateral_color: Floats  # C_II, W111


def seidel(lens: Lens) -> Seidel:
    """Each surface's share of the Seidel sums, with its conic and its r² and r⁴ terms."""
    terms = np.array([(*surface.asphere, 0, 0, 0, 0)[:4] for surface in lens.surfaces], float)
    if len(odd := np.flatnonzero(terms[:, ::2].any(axis=1))):
        raise LensError(f"Surface {odd[0] + 1} has a term in r or r³, and so no Seidel sums.")
    if lens.field_kind == "angle" and max(abs(field.value) for field in lens.fields) >= 90:
        raise LensError("A field of 90° or more has no paraxial chief ray, and so no Seidel sums.")
    paraxial = entrance(lens).paraxial
    base, conic, c = np.array(
        [
            (surface.curvature, surface.conic, surface.paraxial_curvature)
            for surface in lens.surfaces
        ]
    ).T
    n, u = np.array(paraxial.indices), np.array(paraxial.marginal.slopes)
    y, y_bar = np.array([paraxial.marginal.heights, paraxial.chief.heights])[:, :-1]
    a = n[:-1] * (u[:-1] + y * c)
    a_bar = n[:-1] * (np.array(paraxial.chief.slopes[:-1]) + y_bar * c)
    bend, petzval = -y * np.diff(u / n), c * np.diff(1 / n)
    figuring = ((1 + conic) * base**3 + 8 * terms[:, 3] - c**3) * np.diff(n)
    colours = [wavelength.nm for wavelength in lens.wavelengths]
    spread = y * np.diff(np.subtract(lens.indices(min(colours)), lens.indices(max(colours))) / n)
    # This form of S_V stays finite where the marginal ray meets a surface squarely.
    shape = petzval * y_bar * (2 * a_bar * y - a * y_bar) - a_bar**2 * y * np.diff(1 / n**2)
    return Seidel(
        spherical=a * a * bend + figuring * y**4,
        coma=a * a_bar * bend + figuring * y**3 * y_bar,
        astigmatism=a_bar * a_bar * bend + figuring * y**2 * y_bar**2,
        petzval=-((a * y_bar - a_bar * y) ** 2) * petzval,
        distortion=a_bar * shape + figuring * y * y_bar**3,
        axial_color=a * spread,
        lateral_color=a_bar * spread,
    )
