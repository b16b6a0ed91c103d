"""Axial scans of many lenses, from an array, a table or an image stack."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from lenswright.arrays import Floats
from lenswright.confocal.solver import MIN_SAMPLES
from lenswright.errors import FileError, InputError
from lenswright.files import PathLike
from lenswright.formats.columns import ColumnStore, read_columns

MAX_SAMPLES, MAX_LENSES = 20_000, 4_000_000
_BLOCK_VALUES = 1_100_000
_POSITION = re.compile(r"(z|.*\bz|.*position|pos|mirror|stage)(?![a-z])\D*", re.IGNORECASE)
_UNIT = re.compile(r"(?<![a-z])(nm|[uµμ]m|microns?|mm|cm|m)(?![a-z])", re.IGNORECASE)
_COUNTER = re.compile(r"|#|n|no\.?|nr\.?|index|row|step|frame|sample|time.*", re.IGNORECASE)
_MICRONS = {"nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6}


@dataclass(frozen=True)
class Scans:
    """One curve a lens, all at the same mirror positions. Large ones wait in a temporary file."""

    z_um: Floats
    names: Sequence[str]
    values: ColumnStore | Floats  # (z, lens); NaN is missing and infinity saturated
    places: Floats | None = None  # for each lens of a stack: row, column, x and y in pixels

    def __post_init__(self) -> None:
        self.check_positions(self.z_um)
        if not 0 < len(self.names) <= MAX_LENSES:
            raise InputError(f"A scan takes 1 to {MAX_LENSES:,} lenses.")

    @staticmethod
    def check_positions(z_um: Floats) -> None:
        distinct = len(np.unique(z_um))
        if not (np.isfinite(z_um).all() and distinct >= MIN_SAMPLES and len(z_um) <= MAX_SAMPLES):
            raise InputError(
                f"A scan needs {MIN_SAMPLES} to {MAX_SAMPLES:,} different mirror positions, each "
                f"of them a number. This one has {distinct}."
            )

    @classmethod
    def of(cls, z_um: ArrayLike, curves: ArrayLike, names: Sequence[str] | None = None) -> "Scans":
        """From an array with one row a lens."""
        z, values = np.asarray(z_um, float), np.atleast_2d(curves)
        if values.shape[1:] != z.shape or (names is not None and len(names) != len(values)):
            raise InputError(
                f"The curves are shaped {values.shape}. They need a row for each lens, and a "
                f"column for each of the {z.size} mirror positions."
            )
        return cls(
            z, [f"lens-{k + 1}" for k in range(len(values))] if names is None else names, values.T
        )

    def curves(self, start: int, stop: int) -> Floats:
        """These lenses' curves at rising z, shaped (lens, z)."""
        order = np.argsort(self.z_um, kind="stable")
        return np.ascontiguousarray(self.values[:, start:stop][order].T, float)

    def blocks(self) -> Iterator[tuple[int, int]]:
        """Equal ranges of lenses, each of which takes little memory."""
        count = -(-len(self.names) // max(_BLOCK_VALUES // len(self.z_um), 64))
        edges = np.linspace(0, len(self.names), count + 1).astype(int).tolist()
        return pairwise(edges)


def read_scans(path: PathLike, z_step_um: float | None = None, z_start_um: float = 0.0) -> Scans:
    """Read a table (z, then a column a lens), or a stack: a multi-page TIFF or a folder."""
    if Path(path).is_dir() or Path(path).suffix.lower() in (".tif", ".tiff"):
        from lenswright.confocal.stacks import scans_from_stack

        if not z_step_um:
            raise InputError("An image stack needs --z-step-um, the mirror's travel per frame.")
        return scans_from_stack(path, z_step_um, z_start_um)
    if z_step_um is not None or z_start_um:
        raise InputError("--z-step-um is for image stacks. A table has z in its first column.")
    table = read_columns(path, _z_then_lenses, max_rows=MAX_SAMPLES, max_columns=MAX_LENSES)
    if not table.names:
        raise FileError(f"{path} needs a column of z, and then a column for each lens.")
    unit = _UNIT.search(table.key_title)
    z_um = table.keys * _MICRONS.get(unit[1].lower() if unit else "", 1)
    names = [name or f"lens-{k + 1}" for k, name in enumerate(table.names)]
    return Scans(z_um, names, table.values)


def _z_then_lenses(titles: list[str]) -> list[int]:
    """z is the first column, unless a later title says so. Row numbers before it are no lens."""
    z = next((k for k, title in enumerate(titles) if _POSITION.fullmatch(title)), 0)
    before = [k for k in range(z) if not _COUNTER.fullmatch(titles[k])]
    return [z, *before, *range(z + 1, len(titles))]
