"""Confocal accuracy, coverage and speed on simulated scans.

python benchmarks/confocal.py accuracy
python benchmarks/confocal.py paper [FIGURE.png]
python benchmarks/confocal.py speed
python benchmarks/confocal.py million
"""

import os
import sys
import tempfile
from itertools import product
from pathlib import Path

import numpy as np
import timing

from lenswright.confocal import LensArray, Results, Scans, axial_response, measure, simulate_scans
from lenswright.confocal.library import Library
from lenswright.confocal.network import PUBLISHED_RANGE, Network
from lenswright.confocal.planning import cramer_rao
from lenswright.confocal.simulator import DEFAULT_SETUP
from lenswright.formats.stacks import write_stack

Z_UM = np.arange(-196.0, 197, 4)


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def exact_curves(setup, random, low=-1.0, high=1.0, astigmatism=0.0):
    """4,000 curves from the diffraction integral itself, not from the table that the fit uses."""
    w040, focus = random.uniform(low, high, (20, 200)), random.uniform(-10, 10, 20)
    parts = [axial_response(setup, Z_UM - focus[k], w040[k], astigmatism) for k in range(20)]
    curves = np.vstack(parts)
    return w040.ravel(), focus.repeat(200), curves / curves.max(axis=1, keepdims=True) + 0.02


def accuracy():
    random = np.random.default_rng(2027)
    print("diameter pinhole astigmatism noise    RMS  bound ratio covers flagged")
    cases = [(diameter, pinhole, 0) for diameter in (80, 100, 150, 200) for pinhole in (0, 1)]
    for diameter, pinhole, astigmatism in [*cases, (100, 1, 0.1), (100, 1, 0.3)]:
        setup = DEFAULT_SETUP.changed(diameter_um=diameter, pinhole_airy_radii=pinhole)
        w040, focus, curves = exact_curves(setup, random, astigmatism=astigmatism)
        for noise in (0.001, 0.01):
            results = measure(Scans.of(Z_UM, random.normal(curves, noise)), setup)
            errors = results.w040 - w040
            bound = (
                np.nan if astigmatism else rms(cramer_rao(Library(setup), Z_UM, w040, noise, focus))
            )
            covers = np.mean(np.abs(errors) < 1.96 * results.w040_sigma)
            print(
                f"{diameter:8} {pinhole:7} {astigmatism:11} {noise:5.1%} {rms(errors):.4f} "
                f"{bound:.4f} {rms(errors) / bound:5.2f} {covers:6.1%} "
                f"{results.doubtful.mean():7.1%}"
            )
    hard_cases(random)


def hard_cases(random):
    """Noisy scans, and set-ups other than stated. Coverage is that of the unflagged lenses."""
    print("\nmethod  diameter astigmatism noise in a file unflagged covers >4 sigma  true set-up")

    def case(diameter, noise, astigmatism=0.0, method="fit", size=4000, **true):
        setup = DEFAULT_SETUP.changed(diameter_um=diameter)
        span = (-1, 1) if method == "fit" else PUBLISHED_RANGE
        w040, _, curves = exact_curves(setup.changed(**true), random, *span, astigmatism)
        order = random.permutation(len(w040))[: 4000 if size == 4000 else 600]
        files = random.normal(curves, noise)[order].reshape(-1, size, len(Z_UM))
        results = Results.joined([measure(Scans.of(Z_UM, f), setup, method=method) for f in files])
        sigmas = (np.abs(results.w040 - w040[order]) / results.w040_sigma)[~results.doubtful]
        covers = f"{np.mean(sigmas < 1.96):.1%}" if len(sigmas) else "–"
        print(
            f"{method:7} {diameter:8} {astigmatism:11} {noise:5.1%} {size:9} "
            f"{len(sigmas) / len(order):9.1%} {covers:>6} {np.sum(sigmas > 4):8}  {true or ''}"
        )

    for method in ("fit", "network"):
        for diameter, noise in product((100, 200), (0.03, 0.1)):
            case(diameter, noise, method=method)
        case(200, 0.1, 0.2, method)
    errors = {"diameter_um": 201}, {"pinhole_airy_radii": 0.95}, {"apodisation": 0.05}
    for true, size in product(errors, (4000, 15, 1)):
        case(200, 0.01, size=size, **true)


def paper(picture=None):
    """The published network's error, and its figures 3 and 4."""
    from matplotlib.figure import Figure

    random = np.random.default_rng(3)
    for pinhole in (1, 0):
        setup = DEFAULT_SETUP.changed(pinhole_airy_radii=pinhole)
        w040, _, curves = exact_curves(setup, random, -0.7, 0.3)
        for noise in (0, 0.001, 0.01):
            results = measure(Scans.of(Z_UM, random.normal(curves, noise)), setup, method="network")
            errors = results.w040 - w040
            covers = np.mean(np.abs(errors) < 1.96 * results.w040_sigma)
            print(
                f"Pinhole {pinhole}, noise {noise:.1%}: RMS {rms(errors):.4f}, covers {covers:.1%}"
            )
    network, figure = Network.trained(Library(setup), Z_UM, 0), Figure(figsize=(10, 4))
    estimates, learning = (figure.add_axes((left, 0.14, 0.4, 0.8)) for left in (0.08, 0.58))
    trained, others = np.linspace(-0.7, 0.3, 11), np.linspace(-0.95, 0.55, 16)
    for true, marker, label in ((trained, "x", "Trained"), (others, "+", "Untrained")):
        shifts = network.estimates(axial_response(setup, Z_UM, true))
        estimates.plot(np.tile(true, 3), shifts.ravel(), marker, label=f"{label}, three shifts")
    estimates.plot([-1, 0.6], [-1, 0.6], "k", lw=0.7)
    estimates.set(xlabel="True w040, waves", ylabel="Estimated w040, waves")
    estimates.legend()
    learning.loglog(np.arange(len(network.history)) + 1, network.history)
    learning.set(xlabel="Epoch", ylabel="RMS training error, waves")
    if picture:
        figure.savefig(picture, dpi=90)


def timed(label, work):
    print(f"{label}: {timing.once(work)}")


def command(label, folder, *arguments):
    Path(folder, "setup.toml").write_text(DEFAULT_SETUP.as_toml())
    options = ("--setup", "setup.toml", "--json")
    run = timing.command("confocal", "measure", *arguments, *options, cwd=folder)
    print(f"{label}, {Path(folder, arguments[0]).stat().st_size / 1e6:.0f} MB: {run}")


def files(side, pitch_px):
    """Time the command on a table and on a stack of side × side lenses."""
    lenses = LensArray.moulded(DEFAULT_SETUP, side, seed=0)
    row = simulate_scans(DEFAULT_SETUP, Z_UM, np.linspace(-1, 1, 10_000), seed=0).curves(0, 10_000)
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "scans.csv").open("w") as table:
            print("z_um", *(f"lens-{k}" for k in range(side**2)), sep=",", file=table)
            for z, values in zip(Z_UM, row.T, strict=True):
                print(
                    z,
                    "".join(f",{v:.5f}" for v in values) * (side**2 // 10_000),
                    sep="",
                    file=table,
                )
        command(f"The command on a table of {side} × {side}", folder, "scans.csv")
        write_stack(Path(folder, "stack.tif"), lenses.frames(DEFAULT_SETUP, Z_UM, pitch_px, 0))
        command(
            f"The command on a stack of {side} × {side}", folder, "stack.tif", "--z-step-um", "4"
        )


def speed():
    random = np.random.default_rng(1)
    w040, focus = random.uniform(-1, 1, 10_000), random.uniform(-10, 10, 10_000)
    warm = simulate_scans(DEFAULT_SETUP, Z_UM, w040[:9])
    measure(warm, DEFAULT_SETUP, method="network")
    with tempfile.TemporaryDirectory() as empty:
        before = dict(os.environ)
        os.environ["LENSWRIGHT_CACHE"] = empty
        for diameter in (200, 100):
            setup = DEFAULT_SETUP.changed(diameter_um=diameter)
            timed(f"Preparing for {diameter} µm", lambda s=setup: Library(s))
            for size in (0, 0.2):
                scans = simulate_scans(setup, Z_UM, w040, focus, size, seed=0)
                timed(f"  100 × 100, astigmatism {size}", lambda a=scans, s=setup: measure(a, s))
        timed("Training the network", lambda: Network.trained(Library(setup), Z_UM, 0))
        del os.environ["LENSWRIGHT_CACHE"]
        os.environ.update(before)
    files(100, 10)


def million():
    files(1000, 5)


if __name__ == "__main__":
    {job.__name__: job for job in (accuracy, paper, speed, million)}[sys.argv[1]](*sys.argv[2:])
