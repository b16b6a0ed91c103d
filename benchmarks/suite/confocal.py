"""Confocal metrology."""

from functools import partial

import numpy as np
from timing import command

from lenswright import confocal
from suite import Command, Function, Peer, Section

_SETUP = ("--setup", "array-1/setup.toml")
_TABLE, _TRUTH = "array-1/scans.csv", "array-1/truth.csv"
_LENSES, _FITTED_BY_PEER = 10_000, 50


def prepare(scale):
    side = round(32 * scale**0.5)
    command("confocal", "simulate", f"array-{scale}", "--array", side, "--z-step-um", 4)


def run(words, size, arguments, detail="", **options):
    def whole(scale):
        return ["confocal", words.split()[0], *arguments(scale)]

    return Command(f"`lenswright confocal {words}`{detail}", size, whole, **options)


def stack(scale):
    return [f"array-{scale}/stack.tif", "--z-step-um", 4, *_SETUP]


def setup():
    return confocal.Setup.load(_SETUP[1])


def positions():
    return confocal.scan_positions(setup(), 4)


def simulating(scale):
    w040, focus = np.random.default_rng(1).uniform(-1, 1, (2, _LENSES * scale))
    return partial(confocal.simulate_scans, setup(), positions(), w040, 10 * focus, seed=0)


def measuring(scale):
    curves = np.tile(simulating(1)().curves(0, _LENSES), (scale, 1))
    return partial(confocal.measure, confocal.Scans.of(positions(), curves), setup())


def in_scipy():
    """`curve_fit` on a spline of the same model, for each lens, from the nearest curve."""
    from scipy.interpolate import RectBivariateSpline
    from scipy.optimize import curve_fit

    z, wide, w040 = positions(), np.linspace(-300, 300, 301), np.linspace(-1.2, 1.2, 49)
    table = confocal.axial_response(setup(), wide, w040)
    model = RectBivariateSpline(w040, wide, table / table.max(axis=1, keepdims=True))
    bank, curves = model(w040, z), simulating(1)().curves(0, _FITTED_BY_PEER)

    def shape(z, w040, focus, gain, background):
        return gain * model(w040, z - focus)[0] + background

    def fit(curve):
        start = w040[((bank - curve) ** 2).sum(axis=1).argmin()]
        return curve_fit(shape, z, curve, [start, 1, 1, 0.01])

    return lambda: list(map(fit, curves))


def reading(scale):
    return partial(confocal.read_scans, f"array-{scale}/stack.tif", 4)


def calibrating(_):
    scans, start = confocal.read_scans(_TABLE), setup()
    return lambda: confocal.calibrate(scans, start, confocal.read_standards(_TRUTH))


SECTION = Section(
    "Confocal metrology",
    "Scans are simulated, of 99 samples. SciPy's `curve_fit` has the same model without "
    "astigmatism, and tries one start.",
    prepare=prepare,
    commands=[
        run("measure", "1,024 lenses", stack, ", a stack", compiles=True),
        run(
            "measure --report",
            "1,024 lenses",
            lambda scale: [*stack(scale), "--report", "page.html", "--overwrite"],
        ),
        run(
            "measure --method network",
            "",
            lambda _: [_TABLE, *_SETUP, "--method", "network"],
            ", a table of 15",
        ),
        run(
            "calibrate",
            "",
            lambda _: [_TABLE, *_SETUP, "--known", _TRUTH, "--out", "s.toml", "--overwrite"],
        ),
        run("plan", "99 samples", lambda scale: [*_SETUP, "--samples", 99 * scale]),
        run(
            "simulate",
            "100 lenses",
            lambda scale: ["scans", "--array", round(10 * scale**0.5), "--overwrite"],
        ),
    ],
    functions=[
        Function(
            "`confocal.measure`, by `confocal.measure_blocks`",
            f"{_LENSES:,} lenses",
            measuring,
            {"SciPy": Peer(in_scipy, _FITTED_BY_PEER / _LENSES)},
        ),
        Function("`confocal.read_scans`, a stack", "1,024 lenses", reading),
        Function("`confocal.read_standards` and `confocal.calibrate`", "", calibrating),
        Function(
            "`confocal.plan`, at `confocal.scan_positions`",
            "",
            lambda _: partial(confocal.plan, setup(), positions(), 0.001),
        ),
        Function(
            "`confocal.axial_response`",
            "10 curves",
            lambda scale: partial(
                confocal.axial_response, setup(), positions(), np.linspace(-1, 1, 10 * scale)
            ),
        ),
        Function("`confocal.simulate_scans`", f"{_LENSES:,} lenses", simulating),
    ],
)
