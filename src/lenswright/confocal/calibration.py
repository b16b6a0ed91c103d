"""Fit a set-up's diameter and pinhole to scans of lenses of known aberration."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Floats
from lenswright.confocal.bench import Setup
from lenswright.confocal.library import Library
from lenswright.confocal.scans import Scans
from lenswright.confocal.search import peak_centres
from lenswright.confocal.spline import BY_DIAMETER, BY_FOCUS, BY_PINHOLE, BY_W040, CURVE, W_LIMIT
from lenswright.errors import FileError, InputError, MeasurementError
from lenswright.files import PathLike
from lenswright.formats.tables import read_table

MAX_STANDARDS = 500
KNOWN_SIGMA = 0.002  # waves, where the table gives none
_PINHOLES = (0.0, 0.6, 1.0, 1.5, 2.2, 3.2)
_MAX_PINHOLE = 6.0


@dataclass(frozen=True)
class Calibration:
    """The fitted set-up, and what is left of each standard's curve, as a share of its peak."""

    setup: Setup
    residuals: dict[str, float]


def read_standards(path: PathLike) -> dict[str, tuple[float, float]]:
    """Each lens's w040 and its sigma, from the columns `lens`, `w040` and maybe `w040_sigma`."""
    table = read_table(path, max_mb=20)
    found = table.below(lambda cells: {"lens", "w040"} <= {cell.lower() for cell in cells})
    if found is None or not found[1]:
        raise FileError(f"{path} needs the columns lens and w040, and a row for each known lens.")
    titles, standards = [cell.lower() for cell in found[0].cells], {}
    for line, cells in found[1]:
        row = dict(zip(titles, cells, strict=False))
        w040 = table.number(row.get("w040", ""), line)
        sigma = table.number(row["w040_sigma"], line) if row.get("w040_sigma") else KNOWN_SIGMA
        name = row.get("lens", "")
        if w040 is None or sigma is None or len(cells) > len(titles) or name in standards:
            raise FileError(
                f"{path}, line {line}: each row needs a lens of its own, a number for w040, and "
                "no more cells than the header."
            )
        standards[name] = w040, sigma
    return standards


def calibrate(
    scans: Scans, setup: Setup, standards: Mapping[str, tuple[float, float]]
) -> Calibration:
    """Fit the diameter and the pinhole. `standards` gives (w040, its sigma) by lens name."""
    problem = _Standards(scans, standards)
    starts = [setup, *(setup.changed(pinhole_airy_radii=radius) for radius in _PINHOLES)]
    current = min(starts, key=lambda start: problem.reduced(start).misfit)
    state, reach = problem.reduced(current), 1.0
    for _ in range(60):
        step = np.linalg.solve(state.normal, state.pull)
        opening = current.pinhole_airy_radii**2
        if opening + step[1] < 0:  # held at a point detector
            step[:] = (state.pull[0] + state.normal[0, 1] * opening) / state.normal[0, 0], -opening
        step *= reach / max(abs(step[0]) / 0.05, abs(step[1]) / (1 + opening), 1)
        if step @ state.normal @ step < 1e-3:
            break
        moved = current.changed(
            diameter_um=current.diameter_um * np.exp(step[0]),
            pinhole_airy_radii=min(np.sqrt(max(opening + step[1], 0)), _MAX_PINHOLE),
        )
        trial = problem.reduced(moved)
        if trial.misfit < state.misfit:
            current, state, reach = moved, trial, min(2 * reach, 1)
        else:
            reach /= 4

    if state.smoothness.max() > 5:
        worst = list(standards)[state.smoothness.argmax()]
        raise MeasurementError(
            f"No diameter and pinhole explain the curve of {worst}. Check its listed w040, that it "
            "is not astigmatic, the focal length, the wavelength, the apodisation and the "
            "direction of z."
        )
    covariance = np.linalg.inv(state.normal)
    diameter, squared = np.sqrt(np.diag(covariance))
    pinhole = current.pinhole_airy_radii
    fitted = current.changed(
        diameter_um=round(current.diameter_um, 4),
        pinhole_airy_radii=round(pinhole, 5),
        diameter_sigma_um=float(f"{current.diameter_um * diameter:.3g}"),
        pinhole_sigma_airy_radii=float(f"{np.sqrt(pinhole**2 + squared) - pinhole:.3g}"),
        correlation=round(covariance[0, 1] / (diameter * squared), 4),
    )
    return Calibration(fitted, dict(zip(standards, state.residuals.tolist(), strict=True)))


@dataclass(frozen=True)
class _Reduced:
    """The normal equations in log(diameter) and pinhole², with each lens's own terms fitted."""

    misfit: float
    normal: Floats
    pull: Floats
    residuals: Floats
    smoothness: Floats


class _Standards:
    def __init__(self, scans: Scans, standards: Mapping[str, tuple[float, float]]) -> None:
        places = {name: place for place, name in enumerate(scans.names) if name in standards}
        if absent := [name for name in standards if name not in places]:
            raise InputError(f"The scan has no lens '{absent[0]}'. Its first is {scans.names[0]}.")
        if not 0 < len(standards) <= MAX_STANDARDS:
            raise InputError(f"Calibration takes 1 to {MAX_STANDARDS} known lenses.")
        self.known, self.sigma = np.array(list(standards.values())).T
        if not (np.abs(self.known).max() <= 1.5 and self.sigma.min() >= 0):
            raise InputError("A known w040 must be within ±1.5 waves, and its sigma not negative.")
        self.sigma = np.maximum(self.sigma, 1e-5)
        self.z = np.sort(scans.z_um)
        curves = np.vstack([scans.curves(places[name], places[name] + 1) for name in standards])
        for name, curve in zip(standards, curves, strict=True):
            if not np.isfinite(curve).all() or np.count_nonzero(curve == curve.max()) > 3:
                raise MeasurementError(
                    f"The curve of {name} is saturated, dead or incomplete. Leave that lens out."
                )
        curves -= curves.min(axis=1, keepdims=True)
        self.curves = curves / curves.max(axis=1, keepdims=True)

    def reduced(self, setup: Setup) -> _Reduced:
        library, z, count = Library(setup, astigmatic=False), self.z, len(self.z)
        w040, focus = (
            self.known.copy(),
            peak_centres(z, self.curves) - library.peak_offsets(self.known),
        )
        gain = 1 / library.curves(z, w040, focus).max(axis=1)
        background = np.zeros(len(w040))
        for _ in range(12):
            rows = library.derivatives(z, w040, focus)
            misses = self.curves - background[:, None] - gain[:, None] * rows[:, CURVE]
            variance = (misses**2).sum(axis=1) / (count - 4) + 1e-8
            slopes = gain[:, None, None] * rows[:, [BY_FOCUS, BY_W040, BY_DIAMETER, BY_PINHOLE]]
            design = np.hstack([np.ones_like(rows[:, :1]), rows[:, :1], slopes, misses[:, None]])
            gram = design @ design.transpose(0, 2, 1) / variance[:, None, None]
            gram[:, 3, 3] += self.sigma**-2
            gram[:, 3, 6] += (self.known - w040) / self.sigma**2
            own = np.linalg.pinv(gram[:, :4, :4], rcond=1e-14) @ gram[:, :4, 4:]
            steps = own[:, :, 2].T
            background, gain = background + steps[0], gain + steps[1]
            focus = focus + steps[2].clip(-setup.depth_um / 2, setup.depth_um / 2)
            w040 = (w040 + steps[3]).clip(-W_LIMIT, W_LIMIT)
        rest = (gram[:, 4:6, 4:] - gram[:, 4:6, :4] @ own).sum(axis=0)
        strain = ((w040 - self.known) / self.sigma) ** 2
        lagged = (misses[:, 1:] * misses[:, :-1]).sum(axis=1)
        smoothness = np.maximum(lagged / ((variance + 4e-8) * np.sqrt(count)), np.sqrt(strain))
        misfit = (count - 4) * np.log(variance).sum() + strain.sum()
        return _Reduced(float(misfit), rest[:, :2], rest[:, 2], np.sqrt(variance), smoothness)
