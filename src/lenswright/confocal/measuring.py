"""Measure every lens of a scan, by either method."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, TypeAlias

import numpy as np

from lenswright.arrays import Floats
from lenswright.confocal.bench import Setup
from lenswright.confocal.fitting import Astigmatism, Fitter
from lenswright.confocal.library import Library
from lenswright.confocal.network import PUBLISHED_RANGE, Network
from lenswright.confocal.results import BITS, Results
from lenswright.confocal.scans import Scans
from lenswright.errors import InputError

Method: TypeAlias = Literal["fit", "network"]


def measure(
    scans: Scans,
    setup: Setup,
    *,
    method: Method = "fit",
    astigmatism: Astigmatism = "auto",
    network_range: tuple[float, float] = PUBLISHED_RANGE,
) -> Results:
    """Each lens's spherical aberration and focus, with uncertainties and flags."""
    return Results.joined(list(measure_blocks(scans, setup, method, astigmatism, network_range)))


def measure_blocks(
    scans: Scans,
    setup: Setup,
    method: Method = "fit",
    astigmatism: Astigmatism = "auto",
    network_range: tuple[float, float] = PUBLISHED_RANGE,
) -> Iterator[Results]:
    """As `measure`, about ten thousand lenses at a time, so that memory stays level."""
    if method not in ("fit", "network"):
        raise InputError(f"The method is fit or network, not '{method}'.")
    library, z_um = Library(setup), np.sort(scans.z_um)
    fitter = Fitter(library, z_um, astigmatism)
    network = None
    for start, stop in scans.blocks():
        curves = scans.curves(start, stop)
        places = None if scans.places is None else scans.places[start:stop]
        results = fitter.results(list(scans.names[start:stop]), fitter.fit(curves), places)
        if method == "network" and not network and np.isfinite(results.focus_um).any():
            focus_um = float(np.nanmedian(results.focus_um))
            network = Network.trained(library, z_um, focus_um, network_range)
        yield _by_network(network, library, curves, results) if network else results


def _by_network(network: Network, library: Library, curves: Floats, fitted: Results) -> Results:
    """The network's w040. It cannot tell when it is wrong, so the fit supplies the flags."""
    z, (low, high) = network.z_um, network.w040_range
    alive = np.isfinite(fitted.w040)
    for lens in np.flatnonzero(alive & ~np.isfinite(curves).all(axis=1)):
        known = np.isfinite(curves[lens])
        curves[lens] = np.interp(z, z[known], curves[lens, known])
    w040 = np.full(len(curves), np.nan)
    w040[alive] = network.estimates(curves[alive]).mean(axis=0)
    sigma = network.sigma(library, fitted.w040, fitted.residual, fitted.focus_um[~fitted.doubtful])
    sigma = np.maximum(sigma, fitted.w040_sigma)  # it reads the same curve, so it can be no surer
    margin = 0.01 + 2 * fitted.w040_sigma
    outside = (fitted.w040 < low - margin) | (fitted.w040 > high + margin)
    apart = np.abs(w040 - fitted.w040)
    misled = ~outside & (apart > 4 * sigma)
    bits = fitted.flag_bits | BITS["out_of_range"] * outside | BITS["unexplained"] * misled
    # Four of its sigmas must reach all that the fit finds plausible.
    sigma = np.maximum(sigma, (apart + 3.5 * fitted.w040_sigma) / 4)
    untaught = outside | misled | (fitted.astigmatism > 0)
    sigma = np.where(untaught, np.hypot(sigma, apart), sigma)
    return replace(fitted, w040=w040, w040_sigma=sigma, flag_bits=bits)
