"""Focimeter frames with diffraction, noise and dust.

Behind a lens of vergence V, the Fresnel pattern at distance L is the plate's own pattern at
L (1 − LV)⁻¹, scaled by 1 − LV. So one FFT gives the diffraction, all holes interfering, and traced
rays take the place of the scaling, which brings in the prism and every aberration.
"""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from lenswright.arrays import Floats
from lenswright.errors import InputError
from lenswright.formats.images import Image
from lenswright.hartmann.bench import FORM_SIGMA_D, Bench
from lenswright.hartmann.prescription import Prescription
from lenswright.hartmann.spectacle import SpectacleLens
from lenswright.inputs import InputModel
from lenswright.spots.lattice import monomials

# The published instrument, with a 5.5 µm camera.
DEFAULT_BENCH = Bench(pitch=0.57, plate_to_sensor=18.0, pixel=0.0055, support_radius=4.0)
_FULL_WELL_ELECTRONS, _READ_NOISE_ELECTRONS, _DARK_LEVEL = 10_000, 6.0, 0.004
_MAP_STEP = 16
_MAX_SAMPLES = 6000


class Rig(InputModel):
    """What the simulator needs beyond the bench. Hole sizes are diameters, in pitches."""

    hexagonal: bool = False
    plate_diameter: float = Field(default=8.0, gt=0)
    hole: float = Field(default=0.34 / 0.57, gt=0, lt=1)
    marker: float = Field(default=0.51 / 0.57, ge=0, lt=1)  # 0 for none
    roll_deg: float = 0.8
    offset: tuple[float, float] = (0.06, -0.04)
    frame_px: int = Field(default=2048, ge=64, le=4096)
    bits: Literal[8, 16] = 8
    exposure: float = Field(default=0.13, gt=0)  # the unobstructed beam, as a share of full scale


class Simulator:
    """Makes the frames that a bench would take."""

    def __init__(self, bench: Bench = DEFAULT_BENCH, rig: Rig | None = None) -> None:
        self.bench, self.rig = bench, rig or Rig()
        # In a simple ratio to the pixels, the samples would round alike at every spot.
        self._step = min(1.2137 * bench.pixel, self.rig.hole * bench.pitch / 16)
        samples = (self.rig.plate_diameter + 4 * bench.pitch) / self._step
        if samples > _MAX_SAMPLES or self.rig.plate_diameter < 3 * bench.pitch:
            raise InputError(
                f"The simulated plate must be from 3 pitches to {_MAX_SAMPLES} pixels across."
            )
        self._size = cv2.getOptimalDFTSize(int(samples))
        self._plate = np.zeros((self._size, self._size), np.float32)
        for centre, diameter in self._holes():
            window, disc = self._disc(centre, diameter)
            self._plate[window] += disc

    def frame(
        self, lens: SpectacleLens | None = None, *, dust: int = 0, seed: int | None = None
    ) -> Image:
        """One exposure, with this many specks in the beam. Without a lens it is a reference."""
        random = np.random.default_rng(seed)
        plate = self._plate.copy()
        for _ in range(dust):
            distance = self.rig.plate_diameter / 2 * np.sqrt(random.random())
            angle = random.uniform(0, 2 * np.pi)
            centre = distance * np.array([np.cos(angle), np.sin(angle)])
            window, disc = self._disc(centre, self.bench.pitch * random.uniform(0.05, 0.45))
            plate[window] *= 1 - disc
        sources, scaling = self._rays(lens)
        light = cv2.remap(self._diffract(plate, scaling), sources, None, cv2.INTER_LINEAR)
        return self._expose(light, 1 / np.linalg.det(scaling), random)

    def _holes(self) -> list[tuple[Floats, float]]:
        rig, pitch = self.rig, self.bench.pitch
        angles = np.radians([rig.roll_deg, rig.roll_deg + (60 if rig.hexagonal else 90)])
        basis = pitch * np.column_stack([np.cos(angles), np.sin(angles)])
        marked = [(0, 0), (2, 2), (-2, -2), (2, -2), (-2, 2)]
        if rig.hexagonal:
            marked = [(0, 0), (1, 2), (-1, -2), (3, -2), (-3, 2)]
        reach = range(-int(rig.plate_diameter / pitch), int(rig.plate_diameter / pitch) + 1)
        return [
            (centre, pitch * (rig.marker if rig.marker and (i, j) in marked else rig.hole))
            for i in reach
            for j in reach
            if 2 * np.hypot(*(centre := (i, j) @ basis)) + rig.hole * pitch <= rig.plate_diameter
        ]

    def _disc(self, centre: Floats, diameter: float) -> tuple[tuple[slice, slice], Floats]:
        middle, radius = centre / self._step + self._size / 2, diameter / 2 / self._step
        x, y = (np.arange(int(m - radius - 1), int(m + radius + 3)) for m in middle)
        distance = np.hypot(x - middle[0], y[:, None] - middle[1])
        window = slice(y[0], y[-1] + 1), slice(x[0], x[-1] + 1)
        return window, np.clip(radius + 0.5 - distance, 0, 1)

    def _rays(self, lens: SpectacleLens | None) -> tuple[Image, Floats]:
        """For each pixel, the sample of the plate that lights it; and the matrix 1 − LV."""
        bench, rig = self.bench, self.rig
        reach = rig.plate_diameter / 2 + bench.pitch
        on_plate = np.mgrid[-1:1:21j, -1:1:21j].reshape(2, -1).T * reach
        on_sensor = on_plate = on_plate[np.hypot(*on_plate.T) <= reach]
        if lens:
            gap = bench.support_height + lens.rest_height(bench.support_radius)
            on_plate, slopes = lens.trace(on_plate, gap)
            on_sensor = on_plate + bench.plate_to_sensor * slopes
        affine = np.linalg.lstsq(monomials(on_plate, 1), on_sensor, rcond=None)[0]
        scaling = (affine[1:] + affine[1:].T) / 2
        if not np.linalg.eigvalsh(scaling).min() > 0.15:
            raise InputError("This lens focuses too near the sensor for the spots to stay apart.")

        def unscaled(points: Floats) -> Floats:
            return np.asarray((points - affine[0]) @ np.linalg.inv(affine[1:]) / reach)

        rough = unscaled(on_sensor)
        warp = np.linalg.lstsq(monomials(rough, 7), on_plate - reach * rough, rcond=None)[0]
        # The map is smooth, so it is worked out coarsely, with a margin, and then enlarged.
        nodes = np.arange(-1, rig.frame_px // _MAP_STEP + 2)
        along = ((nodes + 0.5) * _MAP_STEP - rig.frame_px / 2) * bench.pixel
        pixels = np.stack(np.meshgrid(along, along if bench.mirrored else -along), axis=-1)
        rough = unscaled(pixels.reshape(-1, 2) - rig.offset)
        near = rough / np.maximum(np.hypot(*rough.T), 1)[:, None]
        sources = (reach * rough + monomials(near, 7) @ warp) / self._step + self._size / 2
        coarse = sources.reshape(pixels.shape).astype(np.float32)
        fine = cv2.resize(coarse, None, fx=_MAP_STEP, fy=_MAP_STEP, interpolation=cv2.INTER_LINEAR)
        inside = slice(_MAP_STEP, _MAP_STEP + rig.frame_px)
        return fine[inside, inside], scaling

    def _diffract(self, plate: Image, scaling: Floats) -> Image:
        from scipy import fft

        spread = 1e-6 * self.bench.wavelength_nm * self.bench.plate_to_sensor
        (xx, xy), (_, yy) = (-np.pi * spread * np.linalg.inv(scaling)).astype(np.float32)
        u = fft.fftfreq(self._size, self._step).astype(np.float32)
        phase = xx * u**2 + (yy * u**2)[:, None] + np.outer(2 * xy * u, u)
        transfer = np.empty(phase.shape, np.complex64)
        transfer.real, transfer.imag = np.cos(phase), np.sin(phase)
        transfer *= fft.fft2(plate)
        field = fft.ifft2(transfer, overwrite_x=True)
        # Smoothing stands for the pixels' area.
        return np.asarray(cv2.GaussianBlur(field.real**2 + field.imag**2, (5, 5), 0.5))

    def _expose(self, light: Image, gain: float, random: np.random.Generator) -> Image:
        electrons = np.maximum(light, 0) * np.float32(gain * self.rig.exposure)
        electrons *= _FULL_WELL_ELECTRONS
        noise = random.standard_normal(light.shape, np.float32)
        electrons += noise * np.sqrt(electrons + _READ_NOISE_ELECTRONS**2)
        top = 2**self.rig.bits - 1
        counts = electrons * (top / _FULL_WELL_ELECTRONS) + (_DARK_LEVEL * top + 0.5)
        return np.asarray(np.clip(counts, 0, top), f"uint{self.rig.bits}")


def random_lens(
    random: np.random.Generator, order: Prescription | None = None, addition: float = 0.0
) -> tuple[Prescription, SpectacleLens]:
    """A lens of a stock index, in one of the forms that makers use. Any order, if none is given."""
    if order is None:
        quarters = int(random.integers(17))
        order = Prescription(
            sphere=int(random.integers(quarters - 80, 81)) / 4,
            cylinder=-quarters / 4,
            axis_deg=int(random.integers(180)),
            prism_x=round(random.uniform(-2, 2), 2),
            prism_y=round(random.uniform(-2, 2), 2),
        )
    index = float(random.choice([1.5, 1.56, 1.6, 1.67]))
    # A thick lens magnifies a change of its base curve, which the back surface must undo.
    change = FORM_SIGMA_D * np.clip(random.normal(), -2.5, 2.5) / (1 + max(order.sphere, 0) / 50)
    return order, SpectacleLens.made_to(order, index, change, addition)


def stock_lens(power: float, index: float, random: np.random.Generator) -> SpectacleLens:
    """A sphere as a machine puts it down: within about 0.2 mm of centred, and 0.01 D of right."""
    x, y = power * random.normal(0, 0.02, 2)
    order = Prescription(sphere=power + random.normal(0, 0.01), prism_x=x, prism_y=y)
    return SpectacleLens.made_to(order, index)
