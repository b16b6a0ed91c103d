"""Wavelengths as users write them: numbers in nm, names of lines, or a band."""

import re
from typing import Any

import numpy as np

from lenswright.glass.dispersion import LINES_NM
from lenswright.optimize.layout import MAX_WAVELENGTHS

_RANGE_NM = (300, 2500)
_BAND = re.compile(r"\s*([\d.]+)\s*(?:-|–|to)\s*([\d.]+)\s*(?:nm)?\s*")
_IN_A_BAND = (0.5, 0.0, 0.25, 0.75, 1.0)  # steps in frequency, the primary first


def read_wavelengths(given: Any) -> tuple[float, ...]:
    """In nm, the primary first. Raises ValueError, as pydantic wants."""
    many = hasattr(given, "__iter__") and not isinstance(given, str)
    items = list(given) if many else [given]
    if band := _BAND.fullmatch(" ".join(map(str, items))):
        low, high = sorted(map(_nanometres, band.groups()))
        inside = 1 / np.interp(_IN_A_BAND, [0, 1], [1 / low, 1 / high])
        return tuple(dict.fromkeys(inside.round(1).tolist()))
    if not 1 <= len(items) <= MAX_WAVELENGTHS:
        raise ValueError(f"give 1 to {MAX_WAVELENGTHS} wavelengths, not {len(items)}.")
    return tuple(map(_nanometres, items))


def _nanometres(given: Any) -> float:
    if isinstance(given, str):
        # No two lines differ only in case but d and D, which are matched first.
        for name in (given.strip(), given.strip().swapcase()):
            if name in LINES_NM:
                return LINES_NM[name]
    try:
        nm = float(given)
    except (TypeError, ValueError):
        lines = ", ".join(LINES_NM)
        raise ValueError(f"{given!r} is neither a number in nm nor a line ({lines}).") from None
    if _RANGE_NM[0] <= nm * 1000 <= _RANGE_NM[1]:
        raise ValueError(f"{nm:g} looks like µm. Wavelengths are in nm: write {nm * 1000:g}.")
    if not _RANGE_NM[0] <= nm <= _RANGE_NM[1]:
        raise ValueError(f"{nm:g} is outside {_RANGE_NM[0]} to {_RANGE_NM[1]} nm.")
    return nm
