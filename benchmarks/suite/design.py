"""The design job."""

from functools import partial
from pathlib import Path

import numpy as np
from timing import command, duration, markdown

import lenswright as lw
from suite import ROOT, Command, Function, Section
from suite.lenses import lens, write_lenses
from suite.runner import settled

_DOUBLET, _CAMERA = (ROOT / "examples" / name for name in ("cemented-doublet", "camera-35mm"))
_OUT = ("--out", "designs", "--overwrite")


def random_specifications(options):
    """The command at its default effort, with its files and report."""
    from lenswright.designer.random_specs import random_spec

    random, runs = np.random.default_rng(options.seed), []
    for _ in range(3 if options.quick else 30):
        spec = random_spec(random, "as-built")
        Path("spec.toml").write_text(spec.to_toml())
        lw.Spec.load("spec.toml")  # so that status 1 can only mean that no lens was found
        run = settled(partial(command, "design", "spec.toml", *_OUT, statuses=(0, 1)))
        runs.append((spec.max_elements, run.status == 0, run.time.wall, run.megabytes))
    table, rows = np.array(runs), []
    for fewest, most in ((1, 4), (5, 8), (9, 12), (1, 12)):
        counts, solved, seconds, peaks = table[(fewest <= table[:, 0]) & (table[:, 0] <= most)].T
        if len(counts):
            times = map(duration, (np.median(seconds), seconds.max()))
            peak = f"{peaks.max():.0f}"
            rows.append([f"{fewest} to {most}", len(counts), int(solved.sum()), *times, peak])
    header = ["Elements", f"Drawn from seed {options.seed}", "Solved", "Median", "Slowest", "MB"]
    return markdown(header, rows)


def saving(_):
    result = lw.design(f"{_CAMERA}.toml", time=0.3)
    return partial(lw.save_designs, result, "saved", overwrite=True)


def improved():
    return lw.improve(lens(), time=0.3)


SECTION = Section(
    "Design",
    "No peer searches from a specification alone. `benchmarks/kernel.py` compares one iteration.",
    commands=[
        Command(
            "`lenswright design`, a doublet",
            "",
            lambda _: ["design", f"{_DOUBLET}.toml", *_OUT],
            compiles=True,
        ),
        Command(
            "`lenswright design`, six elements",
            "5 designs",
            lambda scale: ["design", f"{_CAMERA}.toml", "--count", 5 * scale, *_OUT],
        ),
        Command(
            "`lenswright improve`, six elements",
            "",
            lambda _: ["improve", "lens-1.zmx", "--out", "improved", "--overwrite"],
        ),
        Command(
            "`lenswright archive`",
            "1 specification",
            lambda scale: ["archive", "a.safetensors", "--specifications", scale, "--overwrite"],
        ),
    ],
    functions=[
        Function("`design`, a doublet", "", lambda _: partial(lw.design, f"{_DOUBLET}.toml")),
        Function("`save_designs`, eight of six elements", "", saving),
        Function("`improve`, six elements", "", lambda _: partial(lw.improve, lens())),
        Function("`improvement_report`", "", lambda _: partial(lw.improvement_report, improved())),
        Function(
            "`save_improvement`",
            "",
            lambda _: partial(lw.save_improvement, improved(), "saved-improvement", overwrite=True),
        ),
    ],
    prepare=write_lenses,
    tables={"`lenswright design` on random specifications": random_specifications},
)
