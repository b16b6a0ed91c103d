"""The focimeter."""

import shutil
from functools import partial
from pathlib import Path

import numpy as np
from timing import command

from lenswright import hartmann
from suite import Command, Function, Peer, Section

_BENCH = ("--bench", "bench/bench.toml", "--reference", "bench/reference.png")
_LENSES, _STOCK = 4, 4


def prepare(scale):
    """A list and a stock folder for each scale. The larger ones repeat the frames."""
    if scale == 1:
        command("hartmann", "simulate", "bench", "--count", _LENSES, "--stock", _STOCK)
    header, *rows = Path("bench/truth.csv").read_text().splitlines(keepends=True)
    Path(f"bench/list-{scale}.csv").write_text("".join([header, *rows * scale]))
    for file in Path("bench/stock").glob("*/*.png"):
        (folder := Path(f"stock-{scale}", file.parent.name)).mkdir(parents=True, exist_ok=True)
        for i in range(scale):
            shutil.copy(file, folder / f"{i}-{file.name}")


def frames(count):
    return [f"bench/lens-{1 + i % _LENSES}.png" for i in range(count)]


def run(words, size, arguments, **options):
    def whole(scale):
        return ["hartmann", words.split()[0], *arguments(scale)]

    return Command(f"`lenswright hartmann {words}`", size, whole, **options)


def focimeter():
    return hartmann.Focimeter(hartmann.Bench.load("bench/bench.toml"), "bench/reference.png")


def decoded(name):
    from lenswright.hartmann.frames import load_frame

    return load_frame(f"bench/{name}.png")


def measuring(_):
    return partial(focimeter().measure, decoded("lens-1"))


def measuring_all(scale):
    ready = focimeter()
    return lambda: list(ready.measure_all(frames(10 * scale)))


def in_scipy():
    """Threshold, label, centroid, pair with the nearest hole, and fit. It knows nothing of dust."""
    from scipy import ndimage, spatial

    def centroids(frame):
        labels, _ = ndimage.label(frame > 0.3 * frame.max())
        return np.array(
            [
                np.add(ndimage.center_of_mass(frame[box]), [side.start for side in box])
                for box in ndimage.find_objects(labels)
            ]
        )

    holes, frame = centroids(decoded("reference")), decoded("lens-1")
    tree = spatial.KDTree(holes)

    def measure():
        spots = centroids(frame)
        paired = holes[tree.query(spots)[1]]
        return np.linalg.lstsq(np.column_stack([paired, np.ones(len(spots))]), spots - paired)

    return measure


def judging(_):
    order = hartmann.read_lens_list("bench/list-1.csv")[0].prescription
    return partial(hartmann.judge, focimeter().measure("bench/lens-1.png"), order)


def calibrating(scale):
    bench, listed = hartmann.Bench.load("bench/bench.toml"), f"bench/list-{scale}.csv"
    return lambda: hartmann.calibrate(bench, "bench/reference.png", hartmann.read_lens_list(listed))


def simulating(_):
    lens = hartmann.SpectacleLens.made_to(hartmann.Prescription(sphere=-2))
    return partial(hartmann.Simulator().frame, lens, dust=10, seed=0)


def classifying(_):
    return partial(hartmann.StockClassifier.load("stock.json").classify, decoded("lens-1"))


SECTION = Section(
    "Hartmann focimeter",
    "Frames are simulated, of 2048² pixels. The SciPy pipeline only labels spots, takes their "
    "centroids and fits a plane: it rejects no dust, and gives no uncertainty.",
    prepare=prepare,
    commands=[
        run("measure", "10 frames", lambda scale: [*frames(10 * scale), *_BENCH], compiles=True),
        run(
            "measure --report",
            "1 frame",
            lambda scale: [*frames(scale), *_BENCH, "--report", "page.html", "--overwrite"],
        ),
        run(
            "judge",
            f"{_LENSES} orders",
            lambda scale: ["--orders", f"bench/list-{scale}.csv", *_BENCH],
            statuses=(0, 4),
        ),
        run("tolerances", "", lambda _: []),
        run(
            "calibrate",
            f"{_LENSES} frames",
            lambda scale: [f"bench/list-{scale}.csv", *_BENCH, "--out", "b.toml", "--overwrite"],
        ),
        run("simulate", "1 lens", lambda scale: ["frames", "--count", scale, "--overwrite"]),
        run(
            "train",
            f"{5 * _STOCK} frames",
            lambda scale: [f"stock-{scale}", "--out", "stock.json", "--overwrite"],
        ),
        run("classify", "1 frame", lambda scale: [*frames(scale), "--model", "stock.json"]),
    ],
    functions=[
        Function(
            "`hartmann.Focimeter.measure`, a decoded frame",
            "",
            measuring,
            {"SciPy": Peer(in_scipy)},
        ),
        Function("`hartmann.Focimeter.measure_all`", "10 files", measuring_all),
        Function("`hartmann.judge`", "", judging),
        Function(
            "`hartmann.read_lens_list` and `hartmann.calibrate`", f"{_LENSES} frames", calibrating
        ),
        Function("`hartmann.Simulator.frame`", "", simulating),
        Function("`hartmann.StockClassifier.classify`", "", classifying),
    ],
)
