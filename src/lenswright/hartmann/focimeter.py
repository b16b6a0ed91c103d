"""From a camera frame to a prescription with its uncertainty."""

from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import numpy as np

from lenswright.arrays import Bools, Floats
from lenswright.errors import LenswrightError, MeasurementError
from lenswright.formats.images import Image
from lenswright.hartmann.bench import Bench, LensForm
from lenswright.hartmann.frames import Frame, in_parallel, load_frame, portable
from lenswright.hartmann.measurement import Measurement, Spots
from lenswright.hartmann.plate import Plate
from lenswright.hartmann.wavefront import MIN_SPOTS, Wavefront, fit_wavefront
from lenswright.spots.grid import SpotGrid, count_saturated, find_grid
from lenswright.spots.lattice import median, smooth_trend

# Shares of the spots' pixels at the sensor's ceiling.
_SATURATION_FLAGGED, _SATURATION_REFUSED = 0.05, 0.5
# Relative differences between the reference's spacing and the bench's pitch.
_COLLIMATION_LIMIT, _PITCH_REFUSED = 0.005, 0.03
# What the pixel grid can shift all centroids by alike, which no residual shows.
_SHARED_BIAS_PX = 0.002
_ROTATION_FLAGGED_RAD, _ROTATION_REFUSED_RAD = 0.002, 0.15


class Focimeter:
    """A bench with its reference frame, taken without a lens. Threads may share one."""

    def __init__(self, bench: Bench, reference: Frame) -> None:
        self.bench = bench
        image = load_frame(reference)
        try:
            grid = _find_spots(image, bench.pitch / bench.pixel)
        except MeasurementError as error:
            raise MeasurementError(f"The reference frame cannot be used. {error}") from None
        self.plate = Plate(grid)
        self._pitch_error = grid.pitch_px * bench.pixel / bench.pitch - 1
        if abs(self._pitch_error) > _PITCH_REFUSED:
            raise MeasurementError(
                f"The reference frame's spots are {grid.pitch_px:.2f} pixels apart, but the "
                f"bench's pitch and pixel give {bench.pitch / bench.pixel:.2f}. Check both (in "
                "mm), that the reference has the camera's usual size and binning, and that no "
                "lens was in place."
            )
        # A small difference is a beam that is not quite collimated. A larger one is a wrong
        # pitch or pixel, which cancels from the power if the spots stand for the holes.
        self._pitch_agrees = abs(self._pitch_error) <= _COLLIMATION_LIMIT
        self._spread = 1 + self._pitch_error * self._pitch_agrees
        self._metres = 1e-3 * bench.pixel * np.array([1, 1 if bench.mirrored else -1])

    def measure(self, frame: Frame, form: LensForm | None = None) -> Measurement:
        """Measure the lens in a frame. Raises `MeasurementError` if it cannot be trusted."""
        bench, plate, image = self.bench, self.plate, load_frame(frame)
        if image.shape != plate.grid.shape:
            sizes = ["{1} × {0}".format(*shape) for shape in (image.shape, plate.grid.shape)]
            raise MeasurementError(
                f"The frame's size is {sizes[0]} pixels, but the reference's is {sizes[1]}. Take "
                "both with the same camera settings."
            )
        grid = _find_spots(image, plate.grid.pitch_px)
        match = plate.match(grid)
        paired = match.holes >= 0
        holes, positions = match.holes[paired], grid.positions[paired]
        before = plate.grid.positions[holes]
        whole = grid.in_frame(positions, 0.45) & plate.grid.in_frame(before, 0.45)
        whole &= ~plate.markers[holes]  # their light overflows the window
        # Dust dims single spots. A graded tint or vignetting dims one side of every spot.
        dimming, tint = smooth_trend(positions, np.log(grid.flux[paired] / plate.grid.flux[holes]))
        trusted = whole & (np.abs(dimming) < max(0.02, 6 * median(np.abs(dimming))))
        positions = positions - grid.gain_sensitivity_px2[paired, None] * tint

        centre = np.asarray(bench.centre_px or plate.centre_px)
        if not (match.certain or bench.centre_px):
            centre = before.mean(axis=0)
        length = 1e-3 * bench.plate_to_sensor
        points = (before - centre) * self._metres / self._spread
        needed = int(np.clip(len(plate.markers) // 2, MIN_SPOTS, 24))
        slopes = (positions - before) * self._metres / length
        neighbours = plate.neighbours(holes)
        fit = fit_wavefront(points, slopes, trusted, plate.spill[holes], neighbours, needed)
        if np.linalg.eigvalsh(np.cov(points[fit.used].T))[0] < (0.7e-3 * bench.pitch) ** 2:
            raise MeasurementError(
                "Too few spots: the usable ones lie in a narrow band. Check that the lens and its "
                "mount leave the plate clear."
            )
        rotation = fit.twist * length
        if abs(rotation) > _ROTATION_REFUSED_RAD:
            raise MeasurementError(
                "The frame's grid does not match the reference's. Take a new reference with the "
                "same plate."
            )

        values = self._at_back_vertex(fit, form or LensForm())
        if not match.certain:
            values |= dict.fromkeys(["prism_x", "prism_y", "prism_x_sigma", "prism_y_sigma"])
        raised = {
            "prism_ambiguous": not match.certain,
            "irregular": _is_irregular(fit, points, trusted, match.certain),
            "saturated": max(grid.saturated_share, plate.grid.saturated_share)
            > _SATURATION_FLAGGED,
            "dirty": fit.used.sum() < 0.6 * whole.sum(),
            "rotated": abs(rotation) > _ROTATION_FLAGGED_RAD,
            "pitch_mismatch": not self._pitch_agrees,
        }
        to_px = length / self._metres[0]
        return Measurement(
            **values,
            flags=tuple(name for name, applies in raised.items() if applies),
            calibrated=bench.calibrated,
            spots_found=len(paired),
            spots_used=int(fit.used.sum()),
            pitch_px=grid.pitch_px,
            residual_px=float(fit.scatter * to_px),
            spots=Spots(
                positions, 1e3 * points, fit.residuals * to_px, grid.positions[~paired], fit
            ),
        )

    def measure_all(
        self,
        frames: Iterable[Frame],
        form: LensForm | list[LensForm] | None = None,
        *,
        scheduler: str | None = None,
    ) -> Iterator[Measurement | LenswrightError]:
        """Measure frames in order, on all cores or on the Dask scheduler at this address.

        `form` is that of all, or a list with each one's. A frame that fails yields its error.
        """
        frames = frames if scheduler is None else map(portable, frames)
        each = isinstance(form, list)
        forms = form if isinstance(form, list) else repeat(form)
        return in_parallel(self._measure_pair, zip(frames, forms, strict=each), scheduler)

    def _measure_pair(self, pair: tuple[Frame, LensForm | None]) -> Measurement:
        return self.measure(*pair)

    def _at_back_vertex(self, fit: Wavefront, form: LensForm) -> dict[str, Any]:
        """Carry the wavefront, and every source of doubt, from the plate back to the lens."""
        bench, unit = self.bench, np.eye(2)
        power = vergence = fit.vergence
        for _ in range(3):  # the gap depends on the power, weakly
            least, most = np.linalg.eigvalsh(power)
            sagitta, sagitta_sigma = form.sagitta(most, least - most, bench.support_radius)
            gap = 1e-3 * (bench.support_height + sagitta)
            transfer = np.linalg.inv(unit + gap * vergence)
            power = vergence @ transfer
        prism = 100 * transfer @ fit.tilt

        # Each row is one independent error, of relative length and of gap.
        length_sigma = bench.plate_to_sensor_sigma / bench.plate_to_sensor
        if not (bench.calibrated or self._pitch_agrees):
            length_sigma = abs(self._pitch_error)
        height_sigma, correlation = 1e-3 * bench.support_height_sigma, bench.correlation
        longer = np.array([length_sigma, 0, 0])
        higher = np.array(
            [correlation * height_sigma, np.sqrt(1 - correlation**2) * height_sigma, 0]
        )
        higher[2] = 1e-3 * sagitta_sigma
        tilt_errors, vergence_errors = fit.errors()
        centre_sigma = 0 if bench.centre_px else self.plate.centre_sigma_px * self._metres[0]
        turned = fit.twist**2 * 1e-3 * bench.plate_to_sensor / 2  # a rotation's cosine
        power_errors = np.concatenate(
            [
                transfer @ vergence_errors @ transfer,
                -longer[:, None, None] * (transfer @ power)
                - higher[:, None, None] * (power @ power),
                [turned * unit],
            ]
        )
        prism_errors = np.concatenate(
            [
                100 * (tilt_errors - gap * vergence_errors @ fit.tilt) @ transfer,
                -np.outer(longer, prism) - np.outer(higher, power @ prism),
                100 * centre_sigma * power,
                100 * _SHARED_BIAS_PX * bench.pixel / bench.plate_to_sensor * unit,
            ]
        )
        prism_sigma = np.linalg.norm(prism_errors, axis=0)
        return _sphere_and_cylinder(power, power_errors) | {
            "prism_x": float(prism[0]),
            "prism_y": float(prism[1]),
            "prism_x_sigma": float(prism_sigma[0]),
            "prism_y_sigma": float(prism_sigma[1]),
            "vertex_gap": float(1e3 * gap),
        }


def _find_spots(image: Image, pitch_px: float) -> SpotGrid:
    try:
        grid = find_grid(image, pitch_px)
        if grid.saturated_share <= _SATURATION_REFUSED:
            return grid
    except MeasurementError:
        if count_saturated(image) < 0.05 * image.size:
            raise
    raise MeasurementError(
        "Most of the spots' area is saturated, which would bias the result. Shorten the exposure."
    )


def _sphere_and_cylinder(power: Floats, errors: Floats) -> dict[str, float]:
    (least, most), directions = np.linalg.eigh(power)
    errors = directions.T @ errors @ directions
    across, along, skew = errors[:, 0, 0], errors[:, 1, 1], errors[:, 0, 1]
    # Noise at right angles to the true cylinder can only lengthen it.
    sideways = 2 * np.linalg.norm(skew)
    cylinder = np.sqrt(max((most - least) ** 2 - sideways**2, 0))
    any_axis_sigma = 180 / np.sqrt(12)
    return {
        "sphere": float(most + least + cylinder) / 2,
        "cylinder": 0.0 - float(cylinder),
        "axis_deg": float(np.degrees(np.arctan2(directions[1, 1], directions[0, 1])) % 180),
        "sphere_sigma": float(np.linalg.norm(along)),
        "plus_sphere_sigma": float(np.linalg.norm(across)),
        "cylinder_sigma": float(np.linalg.norm(across - along)),
        "axis_sigma_deg": float(min(np.degrees(sideways / 2 / (cylinder + 1e-30)), any_axis_sigma)),
    }


def _is_irregular(fit: Wavefront, points: Floats, trusted: Bools, tilt_known: bool) -> bool:
    """Whether the power varies over the plate more than any single-vision lens makes it."""
    middle = points[fit.used].mean(axis=0)
    offsets = points[fit.used] - middle
    reach = float(np.sqrt((offsets**2).sum(axis=1).mean()))
    here, opposite = fit.local_vergence(middle + offsets), fit.local_vergence(middle - offsets)
    gradient, bowl = (
        np.sqrt(part.var(axis=0).sum() / 8) for part in (here - opposite, here + opposite)
    )
    # Spherical aberration grows with the cube of the surfaces' power. Coma comes from seeing it
    # off centre, and from prism. The factors are 1.6 to 2 times what traced lenses show.
    strength = np.abs(np.linalg.eigvalsh(fit.vergence)).max() + 8
    tilt = np.hypot(*fit.tilt) if tilt_known else 0.04
    spherical = 4 * strength**3 * reach**2
    coma = 4.5 * strength**2 * reach * tilt + 4 * bowl * np.hypot(*middle) / reach
    margin = 0.04 + 12 * fit.scatter / (reach * np.sqrt(len(offsets)))
    # An edge, as of a bifocal's segment, leaves clean spots far from any polynomial.
    astray = np.hypot(*fit.residuals[trusted].T) > max(0.06 * reach, 5 * fit.scatter)
    broken = astray.sum() > 3 + 0.04 * len(astray)
    return bool(gradient > margin + coma or bowl > margin + spherical or broken)
