"""What a confocal measurement reports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from pydantic import Field

from lenswright.arrays import Bools, Floats, Ints
from lenswright.inputs import InputModel

FLAGS = {
    "dead": "No peak stands out of the noise, so no value is given.",
    "ambiguous_sign": "The opposite sign fits almost as well. Lower the noise, or scan farther.",
    "undersampled": "The steps across the peak are too long to fix its shape. Use shorter ones.",
    "cut_off": "The scan ends above half of the peak. Move or lengthen it.",
    "saturated": "The top of the peak is clipped, and was left out. Shorten the exposure.",
    "out_of_range": "The aberration is beyond the method's range, so the value may be wrong.",
    "unexplained": "The set-up does not explain this curve. Check the pinhole, the diameter, the "
    "apodisation and the direction of z, or calibrate.",
    "missing_samples": "Some cells held no number, and were left out.",
}
BITS = {name: 1 << place for place, name in enumerate(FLAGS)}
NUMBERS = (
    *("w040", "w040_sigma", "focus_um", "focus_sigma_um", "peak_um"),
    *("astigmatism", "astigmatism_sigma", "height", "residual"),
)
PLACES = ("row", "column", "x_px", "y_px")
_NAMES = [[name for name in FLAGS if bits & BITS[name]] for bits in range(1 << len(FLAGS))]


@dataclass(frozen=True)
class Results:
    """One entry a lens in each array; NaN where there is no value. Aberrations are in waves.

    Each sigma is a standard uncertainty: ±1.96 sigma is the 95% interval.
    """

    names: Sequence[str]
    w040: Floats
    w040_sigma: Floats
    focus_um: Floats  # paraxial
    focus_sigma_um: Floats
    peak_um: Floats
    astigmatism: Floats  # its size, where it was fitted
    astigmatism_sigma: Floats
    height: Floats  # of the peak above the background, in the scan's units
    residual: Floats  # RMS, as a share of the height
    flag_bits: Ints
    places: Floats | None = None
    calibrated: bool = False  # if not, the sigmas leave out errors in the set-up that no scan shows

    def __len__(self) -> int:
        return len(self.names)

    @classmethod
    def joined(cls, parts: Sequence["Results"]) -> "Results":
        arrays = (np.concatenate([getattr(p, n) for p in parts]) for n in (*NUMBERS, "flag_bits"))
        places = [part.places for part in parts if part.places is not None]
        names = [name for part in parts for name in part.names]
        values: list[Any] = [
            *arrays,
            np.concatenate(places) if places else None,
            parts[0].calibrated,
        ]
        return cls(names, *values)

    @property
    def columns(self) -> tuple[str, ...]:
        return ("lens", *NUMBERS, *(() if self.places is None else PLACES), "calibrated", "flags")

    def flags(self, lens: int) -> tuple[str, ...]:
        return tuple(_NAMES[self.flag_bits[lens]])

    def flagged(self, name: str) -> Bools:
        return np.asarray(self.flag_bits & BITS[name] > 0)

    @property
    def doubtful(self) -> Bools:
        """Whether a flag says that the value or its uncertainty may be wrong."""
        return np.asarray(self.flag_bits & ~BITS["missing_samples"] > 0)

    def rows(self, lenses: Ints | None = None) -> Iterator[dict[str, Any]]:
        """The plain values of these lenses, or of all, as `--json` prints them."""
        lenses = np.arange(len(self)) if lenses is None else lenses
        lists: list[Any] = [[self.names[lens] for lens in lenses.tolist()]]
        lists += [_plain(getattr(self, name)[lenses]) for name in NUMBERS]
        if self.places is not None:
            places = self.places[lenses].T
            lists += [*places[:2].astype(int).tolist(), *places[2:].round(2).tolist()]
        lists.append([self.calibrated] * len(lenses))
        lists.append([list(_NAMES[bits]) for bits in self.flag_bits[lenses].tolist()])
        columns = self.columns
        return (dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True))


class Limits(InputModel):
    """A good lens has a w040 within `tolerance` of `nominal`, in waves."""

    nominal: float = 0.0
    tolerance: float = Field(gt=0)

    def count(self, results: Results) -> dict[str, int]:
        """How many pass, fail and are undecided. A dead lens fails."""
        excess = np.abs(results.w040 - self.nominal) - self.tolerance
        decided = ~results.doubtful & (np.abs(excess) > 1.96 * results.w040_sigma)
        passed = int(np.count_nonzero(decided & (excess < 0)))
        failed = int(np.count_nonzero(decided & (excess > 0) | results.flagged("dead")))
        return {"pass": passed, "fail": failed, "undecided": len(results) - passed - failed}


def _plain(values: Floats) -> list[float | None]:
    """Seven digits, which print faster than seventeen."""
    size = np.nan_to_num(np.abs(values), nan=1, posinf=1).clip(1e-15, 1e6)
    scale = 10.0 ** (6 - np.floor(np.log10(size)))
    rounded = (np.rint(values * scale) / scale).astype(object)
    rounded[~np.isfinite(values)] = None
    return list(rounded)
