"""Fit a bench's two distances to frames of lenses of known power."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lenswright.arrays import Floats
from lenswright.errors import LenswrightError, MeasurementError
from lenswright.hartmann.bench import Bench
from lenswright.hartmann.focimeter import Focimeter
from lenswright.hartmann.frames import Frame, in_parallel
from lenswright.hartmann.listing import KnownLens

# How well a drawing gives the support's height. It counts only where the lenses say little.
_DRAWN_HEIGHT_SIGMA = 2.0
_MIN_SPAN_D = 4.0


@dataclass(frozen=True)
class Calibration:
    """The fitted bench, and how far each standard's measured mean power is from its own."""

    bench: Bench
    residuals_d: Floats


def calibrate(bench: Bench, reference: Frame, standards: Sequence[KnownLens]) -> Calibration:
    """Fit `plate_to_sensor` and `support_height`, starting from the bench's drawn values."""
    orders = [standard.prescription.in_minus_cylinder() for standard in standards]
    powers = np.array([(order.sphere, order.sphere + order.cylinder) for order in orders])
    if len(powers) < 2 or np.ptp(powers.mean(axis=1)) < _MIN_SPAN_D:
        raise MeasurementError(
            f"Calibration needs at least two lenses whose powers differ by {_MIN_SPAN_D:g} D or "
            "more. A strong plus and a strong minus lens do best."
        )
    shrinkage, noise = _measure_shrinkage(Focimeter(bench, reference), standards)
    sagitta, sagitta_sigma = 1e-3 * np.transpose(
        [
            standard.form.sagitta(order.sphere, order.cylinder, bench.support_radius)
            for standard, order in zip(standards, orders, strict=True)
        ]
    )
    power_sigma = np.array([standard.sigma for standard in standards])
    # Frames of one standard share its error, so more frames of it do not average that away.
    same_lens = (powers[:, None] == powers).all(axis=2)

    drawn = 1e-3 * np.array([bench.plate_to_sensor, bench.support_height])
    prior = np.diag([0, (1e-3 * _DRAWN_HEIGHT_SIGMA) ** -2])
    distances = drawn.copy()
    for _ in range(8):
        length, height = distances
        vergence = powers / (1 - (height + sagitta)[:, None] * powers)
        jacobian = np.column_stack([vergence.mean(axis=1), length * (vergence**2).mean(axis=1)])
        doubt = np.hypot(length * power_sigma, jacobian[:, 1] * sagitta_sigma)
        weights = np.linalg.inv(same_lens * np.outer(doubt, doubt) + np.diag(noise**2))
        misses = shrinkage - length * jacobian[:, 0]
        covariance = np.linalg.inv(jacobian.T @ weights @ jacobian + prior)
        distances += covariance @ (jacobian.T @ weights @ misses + prior @ (drawn - distances))

    residuals = misses / length
    excess = misses @ weights @ misses / max(len(misses) - 2, 1)
    if not (0.5 < length / drawn[0] < 2 and (excess < 25 or np.abs(residuals).max() < 0.05)):
        worst = int(np.abs(residuals).argmax())
        raise MeasurementError(
            f"No bench near this one explains these lenses: {_name(standards, worst)} is off by "
            f"{residuals[worst]:+.2f} D. Check the listed powers, and the bench file."
        )
    sigmas = np.sqrt(np.diag(covariance))
    widened = 1e3 * sigmas * np.sqrt(max(excess, 1))
    fitted = {
        "plate_to_sensor": round(1e3 * distances[0], 5),
        "support_height": round(1e3 * distances[1], 5),
        "plate_to_sensor_sigma": float(f"{widened[0]:.3g}"),
        "support_height_sigma": float(f"{widened[1]:.3g}"),
        "correlation": round(covariance[0, 1] / sigmas.prod(), 5),
    }
    return Calibration(Bench(**bench.model_dump() | fitted), residuals)


def _measure_shrinkage(focimeter: Focimeter, standards: Sequence[KnownLens]) -> Floats:
    """How much each lens shrinks the pattern, L × V, and its noise. Neither depends on L."""
    length = 1e-3 * focimeter.bench.plate_to_sensor
    rows = []
    results = in_parallel(lambda standard: focimeter.measure(standard.frame), standards)
    for place, result in enumerate(results):
        if isinstance(result, LenswrightError):
            raise type(result)(f"{_name(standards, place)}: {result}")
        if unfit := {"irregular", "rotated"} & set(result.flags):
            raise MeasurementError(
                f"{_name(standards, place)} is flagged {min(unfit)}, so it cannot be a standard."
            )
        fit = result.spots.wavefront
        noise = np.linalg.norm(np.trace(fit.errors()[1], axis1=1, axis2=2))
        rows.append((np.trace(fit.vergence), noise))
    return np.asarray(length / 2 * np.array(rows).T)


def _name(standards: Sequence[KnownLens], place: int) -> str:
    frame = standards[place].frame
    return frame.name if isinstance(frame, Path) else f"Lens {place + 1}"
