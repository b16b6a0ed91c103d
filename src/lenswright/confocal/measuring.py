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
from lenswright.pools import open_pool

Method: TypeAlias = Literal["fit", "network"]
_Block: TypeAlias = tuple[list[str], Floats, Floats | None]  # names, curves and places


def measure(
    scans: Scans,
    setup: Setup,
    *,
    method: Method = "fit",
    astigmatism: Astigmatism = "auto",
    network_range: tuple[float, float] = PUBLISHED_RANGE,
    scheduler: str | None = None,
) -> Results:
    """Each lens's spherical aberration and focus, with uncertainties and flags.

    `scheduler` is the address of a Dask scheduler, whose workers then fit the curves.
    """
    blocks = measure_blocks(scans, setup, method, astigmatism, network_range, scheduler=scheduler)
    return Results.joined(list(blocks))


def measure_blocks(
    scans: Scans,
    setup: Setup,
    method: Method = "fit",
    astigmatism: Astigmatism = "auto",
    network_range: tuple[float, float] = PUBLISHED_RANGE,
    *,
    scheduler: str | None = None,
) -> Iterator[Results]:
    """As `measure`, about ten thousand lenses at a time, so that memory stays level."""
    if method not in ("fit", "network"):
        raise InputError(f"The method is fit or network, not '{method}'.")
    library, z_um = Library(setup), np.sort(scans.z_um)
    fitter = Fitter(library, z_um, astigmatism)
    network = None
    blocks = (_block(scans, *bounds) for bounds in scans.blocks())
    # On this machine one block runs at a time, since the fitter spreads it over the cores.
    with open_pool(1, scheduler) as pool:
        for bounds, results in zip(scans.blocks(), pool.stream(_fit, fitter, blocks), strict=True):
            if method == "network" and not network and np.isfinite(results.focus_um).any():
                focus_um = float(np.nanmedian(results.focus_um))
                network = Network.trained(library, z_um, focus_um, network_range)
            if network:
                results = _by_network(network, library, scans.curves(*bounds), results)
            yield results


def _block(scans: Scans, start: int, stop: int) -> _Block:
    places = None if scans.places is None else scans.places[start:stop]
    return list(scans.names[start:stop]), scans.curves(start, stop), places


def _fit(fitter: Fitter, block: _Block) -> Results:
    names, curves, places = block
    return fitter.results(names, fitter.fit(curves), places)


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
