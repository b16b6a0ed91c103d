"""Simulated scans, and the camera stacks of whole arrays."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from lenswright.arrays import Floats
from lenswright.confocal.bench import Setup
from lenswright.confocal.library import Library
from lenswright.confocal.scans import MAX_SAMPLES, Scans
from lenswright.confocal.solver import MIN_SAMPLES
from lenswright.confocal.spline import MAX_SQUARED, W_LIMIT
from lenswright.errors import InputError
from lenswright.formats.images import Image

# The published lenses, behind a pinhole of the usual size.
DEFAULT_SETUP = Setup(
    wavelength_nm=632.8, focal_length_um=400, diameter_um=100, pinhole_airy_radii=1
)
_BACKGROUND = 0.02
_NOISE_VALUES = 100_000  # drawn at a time
_FULL_WELL_ELECTRONS, _READ_NOISE_ELECTRONS = 30_000, 5.0


def scan_positions(setup: Setup, step_um: float | None = None, count: int = 99) -> Floats:
    """Evenly spaced about the paraxial focus; by default a tenth of a depth apart."""
    step = float(f"{setup.depth_um / 10.2:.2g}") if step_um is None else step_um
    if not (0 < step < 1e6 and MIN_SAMPLES <= count <= MAX_SAMPLES):
        raise InputError(
            f"A scan needs a step above 0, and {MIN_SAMPLES} to {MAX_SAMPLES} samples."
        )
    return step * (np.arange(count) - (count - 1) / 2)


def simulate_scans(
    setup: Setup,
    z_um: Floats,
    w040: ArrayLike,
    focus_um: ArrayLike = 0,
    astigmatism: ArrayLike = 0,
    *,
    noise: float = 0.001,
    seed: int | None = None,
) -> Scans:
    """Curves with a peak of 1, a small background, and Gaussian noise as a share of the peak."""
    if not (np.max(np.abs(w040)) <= W_LIMIT and np.max(np.square(astigmatism)) <= MAX_SQUARED):
        raise InputError(f"Simulated w040 is within ±{W_LIMIT}, and astigmatism up to 0.5 waves.")
    if not 0 <= noise <= 10:
        raise InputError("The noise is a share of the peak, such as 0.001.")
    curves, random = (
        Library(setup).curves(z_um, w040, focus_um, astigmatism),
        np.random.default_rng(seed),
    )
    for part in np.array_split(curves, curves.size // _NOISE_VALUES + 1):
        part /= part.max(axis=1, keepdims=True)
        part += random.normal(_BACKGROUND, noise, part.shape)
    return Scans.of(z_um, curves)


@dataclass(frozen=True)
class LensArray:
    """A square array. Each field is shaped (row, column); a dead lens has no throughput."""

    w040: Floats
    focus_um: Floats
    throughput: Floats

    @classmethod
    def moulded(cls, setup: Setup, side: int, seed: int | None = None) -> "LensArray":
        """As from a mould: aberration that grows outwards, a tilted, bowed plate, a few duds."""
        random = np.random.default_rng(seed)
        y, x = np.meshgrid(*[np.linspace(-1, 1, side)] * 2, indexing="ij")
        w040 = -0.25 + 0.12 * (x**2 + y**2) + random.normal(0, 0.02, x.shape)
        bow = 0.12 * x - 0.05 * y + 0.1 * y**2 + random.normal(0, 0.01, x.shape)
        throughput = random.uniform(0.8, 1, x.shape) * (random.random(x.shape) > 0.004)
        return cls(w040, setup.depth_um * bow, throughput)

    def frames(
        self, setup: Setup, z_um: Floats, pitch_px: int = 10, seed: int | None = None
    ) -> Iterator[Image]:
        """16-bit frames of the lenses' pupils, with shot and read noise."""
        library, random = Library(setup), np.random.default_rng(seed)
        offsets = np.arange(pitch_px) - (pitch_px - 1) / 2
        pupil = np.clip(0.38 * pitch_px + 0.5 - np.hypot(offsets, offsets[:, None]), 0, 1)
        pupil = (0.8 * _FULL_WELL_ELECTRONS * pupil).astype(np.float32)
        signals = np.empty((len(z_um), *self.w040.shape), np.float32)
        for row, lit in enumerate(self.throughput):
            signals[:, row] = lit * library.curves(z_um, self.w040[row], self.focus_um[row]).T
        for signal in signals / signals.max():
            electrons = np.pad(np.kron(signal, pupil), pitch_px) + 200
            spread = np.sqrt(electrons + _READ_NOISE_ELECTRONS**2)
            electrons += spread * random.standard_normal(electrons.shape, np.float32)
            yield np.clip(electrons * (65535 / _FULL_WELL_ELECTRONS), 0, 65535).astype(np.uint16)
