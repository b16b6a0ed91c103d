"""Every main figure of a lens at once, where one that cannot be had does not stop the rest."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from lenswright.analysis.apertures import overfilled_surfaces, vignetted
from lenswright.analysis.color import AxialColor, LateralColor, axial_color, lateral_color
from lenswright.analysis.diffraction import Mtf, Strehl, key_frequencies, mtf, strehl
from lenswright.analysis.field import (
    Distortion,
    FieldCurves,
    Illumination,
    distortion,
    field_curves,
    illumination,
)
from lenswright.analysis.image_space import airy_radius_um, defocus, is_afocal
from lenswright.analysis.seidel import Seidel, seidel
from lenswright.analysis.spot import Spot, spot
from lenswright.analysis.wavefront import Wavefront, Zernike, wavefront, zernike
from lenswright.errors import LensError
from lenswright.lens.paraxial import FirstOrder
from lenswright.lens.prescription import Field, Lens
from lenswright.trace.pupil import entrance
from lenswright.trace.rays import stop_radius, trace_rays

Result = TypeVar("Result")

_OFF_CENTRE = 0.2  # how far an unaimed chief ray may miss the stop's centre, in stop radii
_FAR_OUT_OF_FOCUS = 10  # the blur of the defocus, in Airy radii


@dataclass(frozen=True)
class Analysis:
    """Results at the lens's own fields. Where one is None, `missing` says why under its name."""

    stated: Lens  # as it was given, less the semi-diameters if the full pupil was asked for
    lens: Lens  # as it was analysed: with the vignetting factors found, and each field once
    notes: tuple[str, ...]
    missing: dict[str, str]
    first_order: FirstOrder | None = None
    seidel: Seidel | None = None
    spot: Spot | None = None
    wavefront: Wavefront | None = None
    zernike: Zernike | None = None
    strehl: Strehl | None = None
    mtf: Mtf | None = None
    distortion: Distortion | None = None
    field_curves: FieldCurves | None = None
    illumination: Illumination | None = None
    axial_color: AxialColor | None = None
    lateral_color: LateralColor | None = None


def analyze(lens: Lens, *, full_pupil: bool = False) -> Analysis:
    """Analyse the light that the stated semi-diameters let through, or else the `full_pupil`."""
    given = replace(lens, fields=tuple(dict.fromkeys(lens.fields)))
    stated = _without_semi_diameters(given) if full_pupil else given
    missing: dict[str, str] = {}
    if attempt(missing, "all", lambda: entrance(stated)) is None:
        return Analysis(stated, stated, lens.notes, missing)
    used = vignetted(stated)
    own = used.fields
    jobs: dict[str, Callable[[], Any]] = {
        "first_order": lambda: entrance(used).paraxial,
        "seidel": lambda: seidel(used),
        "spot": lambda: spot(used),
        "wavefront": lambda: wavefront(used),
        "zernike": lambda: zernike(used),
        "strehl": lambda: strehl(used),
        "mtf": lambda: mtf(used, cycles_per_mm=key_frequencies(used)),
        "distortion": lambda: distortion(used, own),
        "field_curves": lambda: field_curves(used, own),
        "illumination": lambda: illumination(used, own),
        "axial_color": lambda: axial_color(used),
        "lateral_color": lambda: lateral_color(used, own),
    }
    results = {name: attempt(missing, name, job) for name, job in jobs.items()}
    notes = [
        *lens.notes,
        *_beam_notes(given, used, full_pupil),
        *_image_notes(used, results["spot"]),
        *(results["strehl"].notes if results["strehl"] else ()),
    ]
    return Analysis(stated, used, tuple(dict.fromkeys(notes)), missing, **results)


def attempt(missing: dict[str, str], name: str, job: Callable[[], Result]) -> Result | None:
    """The job's result, or None with the reason noted under `name`."""
    try:
        with np.errstate(all="ignore"):  # failed rays are NaN, and say so in the results
            return job()
    except LensError as error:
        missing[name] = str(error)
        return None


def _without_semi_diameters(lens: Lens) -> Lens:
    bare = (replace(surface, semi_diameter=None) for surface in lens.surfaces)
    return replace(lens, surfaces=tuple(bare))


def _beam_notes(given: Lens, used: Lens, full_pupil: bool) -> list[str]:
    notes = []
    cut = [
        f"{_area(after) / _area(before):.0%} at field {after.value:g}"
        for before, after in zip(given.fields, used.fields, strict=True)
        if before != after
    ]
    if cut:
        cause = "Rays that fail" if full_pupil else "Stated semi-diameters or failing rays"
        remedy = "" if full_pupil else " --full-pupil ignores the semi-diameters."
        notes.append(
            f"{cause} cut the beam to {', '.join(cut)}. The figures are for an ellipse fitted to "
            f"what passes.{remedy}"
        )
    if full_pupil and (over := overfilled_surfaces(replace(given, fields=used.fields))):
        notes.append(
            f"Rays pass outside the stated semi-diameter of surface {', '.join(map(str, over))}, "
            "where the real lens would stop them."
        )
    rays = trace_rays(used, fields=[field.value for field in used.fields], hits=True)
    assert rays.hits
    for field, passed in zip(used.fields, rays.passed[:, 0, 0], strict=True):
        if not passed:
            notes.append(f"No chief ray gets through at field {field.value:g}.")
    miss = np.fmax.reduce(abs(rays.hits.y[used.stop, :, 0, 0])) / stop_radius(used)
    if miss > _OFF_CENTRE:
        notes.append(
            f"Ray aiming is off, and a chief ray misses the stop's centre by {miss:.0%} of its "
            "radius. --aim fills the real stop."
        )
    return notes


def _area(field: Field) -> float:
    return abs((1 - field.compress_x) * (1 - field.compress_y)) or math.nan


def _image_notes(lens: Lens, size: Spot | None) -> list[str]:
    if is_afocal(lens) or size is None:
        return ["The lens is afocal: its wavefront is measured against a plane."]
    slope = entrance(lens).paraxial.marginal.slopes[-1]
    blur_um = 1e3 * abs(defocus(lens) * slope) / math.sqrt(2)
    best_um = np.fmin.reduce(size.rms_by_wavelength_um[:, 0])
    # Defocus that balances spherical aberration leaves a spot well below its own blur.
    if blur_um > _FAR_OUT_OF_FOCUS * airy_radius_um(lens) and best_um > 0.7 * blur_um:
        side = "behind" if defocus(lens) > 0 else "before"
        return [
            f"The image surface lies {abs(defocus(lens)):.4g} mm {side} the paraxial focus, and "
            "the figures are for that surface."
        ]
    return []
