"""Numbers in lens and catalog files, read and written without losing a digit."""

import math
from decimal import Decimal

from lenswright.errors import FileError


def number(word: str) -> float:
    """A finite number. Words are parted by spaces here, so a comma is a decimal mark."""
    try:
        value = float(word.replace(",", ".").replace("_", "?"))
    except ValueError:
        value = math.nan
    if not math.isfinite(value):
        raise FileError(f"'{word:.40}' stands where a number is needed.")
    return value


def whole(word: str) -> int:
    """A count or a surface's number, which some programs write with a decimal point."""
    value = number(word)
    if value % 1 or abs(value) > 1e6:
        raise FileError(f"'{word:.40}' stands where a small whole number is needed.")
    return int(value)


def distance(word: str) -> float:
    """A number that may be infinite."""
    return math.inf if word.upper().lstrip("+-") in ("INF", "INFINITY") else number(word)


def numeral(value: float) -> str:
    """The shortest text that reads back as this very number."""
    return repr(float(value) + 0.0).removesuffix(".0").upper()


def shifted(value: float, places: int) -> float:
    """`value` times a power of ten, as if its decimal point were moved: 0.5876 gives 587.6."""
    return float(Decimal(repr(float(value))).scaleb(places))
