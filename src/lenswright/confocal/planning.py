"""The precision that a set-up and a scan can reach."""

from dataclasses import dataclass

import numpy as np

from lenswright.arrays import Floats
from lenswright.confocal.bench import Setup
from lenswright.confocal.fitting import Fitter
from lenswright.confocal.library import Library
from lenswright.confocal.results import FLAGS
from lenswright.confocal.simulator import simulate_scans
from lenswright.confocal.spline import BY_DIAMETER, BY_PINHOLE, BY_SQUARED, BY_W040

_TRIALS = 200


@dataclass(frozen=True)
class Precision:
    """What to expect at one aberration. Everything but the flags' shares is in waves."""

    w040: float
    bound: float  # Cramér–Rao, with focus, gain and background free
    bound_with_astigmatism: float
    simulated_rms: float
    bias_per_diameter_percent: float  # if the true diameter is 1% larger than stated
    bias_per_pinhole_tenth: float  # if the true pinhole is 0.1 Airy radii larger
    flags: dict[str, float]


def plan(setup: Setup, z_um: Floats, noise: float) -> list[Precision]:
    """For w040 from −1 to 1. z is from the paraxial focus, and the noise a share of the peak."""
    library, z_um = Library(setup), np.sort(z_um)
    fitter, w040 = Fitter(library, z_um), np.linspace(-1, 1, 9)
    rows = _relative_rows(library, z_um, w040, 0)
    shifts = np.linalg.pinv(rows[:, : BY_W040 + 2].transpose(0, 2, 1))[:, BY_W040 + 1]
    by_diameter, by_pinhole = ((shifts * rows[:, k + 1]).sum(1) for k in (BY_DIAMETER, BY_PINHOLE))
    opened = (setup.pinhole_airy_radii + 0.1) ** 2 - setup.pinhole_airy_radii**2
    bounds = [cramer_rao(library, z_um, w040, noise, astigmatic=free) for free in (False, True)]
    focus = np.diff(z_um).max() * np.linspace(-0.5, 0.5, _TRIALS)
    precisions = []
    for k, true in enumerate(w040.tolist()):
        scans = simulate_scans(setup, z_um, np.full(_TRIALS, true), focus, noise=noise, seed=k)
        results = fitter.results(list(scans.names), fitter.fit(scans.curves(0, _TRIALS)))
        errors = np.nan_to_num(results.w040) - true
        shares = {name: float(results.flagged(name).mean()) for name in FLAGS}
        figures = bounds[0][k], bounds[1][k], np.sqrt(np.mean(errors**2))
        biases = 0.01 * by_diameter[k], opened * by_pinhole[k]
        common = {name: share for name, share in shares.items() if share > 0.01}
        a, b, c, d, e = map(float, (*figures, *biases))
        precisions.append(Precision(true, a, b, c, d, e, common))
    return precisions


def cramer_rao(
    library: Library,
    z_um: Floats,
    w040: Floats,
    noise: float,
    focus_um: Floats | float = 0.0,
    *,
    astigmatic: bool = False,
) -> Floats:
    """The least standard deviation of an unbiased w040, for noise as a share of the peak."""
    rows = _relative_rows(library, z_um, w040, focus_um)
    rows = rows[:, : 2 + (BY_SQUARED if astigmatic else BY_W040)]
    estimators = np.linalg.pinv(rows.transpose(0, 2, 1), rcond=1e-13)
    return np.asarray(noise * np.linalg.norm(estimators[:, BY_W040 + 1], axis=1))


def _relative_rows(library: Library, z_um: Floats, w040: Floats, focus: Floats | float) -> Floats:
    """A row for the background, then the curve and its derivatives over the curve's peak."""
    rows = library.derivatives(z_um, w040, focus)
    rows /= rows[:, :1].max(axis=2, keepdims=True)
    return np.hstack([np.ones_like(rows[:, :1]), rows])
