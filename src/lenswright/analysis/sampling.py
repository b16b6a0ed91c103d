"""Where analyses put their rays, in the pupil and over the field, and how they weigh them."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from lenswright.arrays import Floats
from lenswright.errors import InputError
from lenswright.lens.prescription import Field, FieldKind, Lens
from lenswright.trace.quadrature import gauss_rings
from lenswright.trace.rays import as_fields

Fields: TypeAlias = Iterable[Field | float] | None
MAX_SAMPLES = 1024  # along one direction


@dataclass(frozen=True)
class Coverage:
    """The fields and wavelengths that a result's arrays run over. NaN in them is a failed ray."""

    fields: tuple[float, ...]  # in degrees or mm
    field_kind: FieldKind
    wavelengths_nm: tuple[float, ...]


def coverage(lens: Lens, fields: Fields = None) -> Coverage:
    return Coverage(
        tuple(field.value for field in as_fields(lens, fields)),
        lens.field_kind,
        tuple(wavelength.nm for wavelength in lens.wavelengths),
    )


def spectrum(lens: Lens) -> tuple[Floats, Floats]:
    """The wavelengths in mm, and weights that sum to 1."""
    nm, weights = np.array([(one.nm, one.weight) for one in lens.wavelengths]).T
    weights = weights if weights.any() else np.ones_like(weights)
    return nm * 1e-6, weights / weights.sum()


def checked_count(name: str, count: int, least: int = 2) -> int:
    if not least <= count <= MAX_SAMPLES:
        raise InputError(f"{name} must be from {least} to {MAX_SAMPLES}, and is {count}.")
    return count


def gauss_pupil(rings: int, *, half: bool) -> tuple[Floats, Floats, Floats]:
    """`gauss_rings` with twice as many points round each whole ring as there are rings."""
    arms = checked_count("rings", rings) * (1 if half else 2)
    return gauss_rings((arms,) * rings, half=half)


@cache
def rim(count: int) -> tuple[Floats, Floats]:
    """Points evenly round the pupil's rim, from the top through +x."""
    angle = np.arange(count) * 2 * np.pi / count
    return np.sin(angle), np.cos(angle)


@cache
def hexapolar(rings: int) -> tuple[Floats, Floats]:
    """The centre, and rings of 6, 12, 18 ... points."""
    circles = [np.multiply(rim(6 * ring), ring / rings) for ring in range(1, rings + 1)]
    x, y = np.hstack([np.zeros((2, 1)), *circles])
    return x, y


def default_rings(lens: Lens) -> int:
    """Enough rings for figures good to 1%. Each aspheric term can add a ripple."""
    powers = max(len(surface.asphere) for surface in lens.surfaces)
    return min(max(8, powers), 24)


def is_symmetric(fields: tuple[Field, ...]) -> bool:
    return not any(field.decenter_x for field in fields)


def field_sweep(lens: Lens, count: int) -> tuple[Field, ...]:
    """Even steps from the axis to the largest field, with the vignetting factors interpolated."""
    largest = max((field.value for field in lens.fields), key=abs)
    known = np.array([astuple(field) for field in sorted(lens.fields, key=lambda f: abs(f.value))])
    known[:, -1] *= np.where(known[:, 0] * largest < 0, -1, 1)  # mirrored fields' decenter_y
    values = np.linspace(0, largest, checked_count("count", count) if largest else 1) + 0.0
    factors = (np.interp(abs(values), abs(known[:, 0]), column) for column in known.T[1:])
    return tuple(Field(*row) for row in np.column_stack([values, *factors]).tolist())
