"""Tolerancing against Optiland, for agreement and speed, and the command's own speed.

python benchmarks/tolerance.py FOLDER

FOLDER holds lens files, at any depth. Lenses are drawn from it at random.
"""

import random
import resource
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from lenswright.analysis.sampling import default_rings
from lenswright.analysis.tolerance import tolerance
from lenswright.analysis.tolerance_bench import bench
from lenswright.analysis.tolerance_errors import Workshop, draw_shares, perturbations
from lenswright.errors import LenswrightError
from lenswright.formats.lens_files import read_lens

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from optiland_builds import measured_in_optiland

COMPARED, TIMED = 24, 9


def lenses(folder):
    files = sorted(p for p in Path(folder).rglob("*") if p.suffix.lower() in (".zmx", ".seq"))
    random.Random(0).shuffle(files)
    for path in files:
        with suppress(LenswrightError):
            yield path, read_lens(path)


def timed(job):
    """The wall-clock and the CPU time."""
    wall, cpu = time.perf_counter(), cpu_time()
    job()
    return time.perf_counter() - wall, cpu_time() - cpu


def cpu_time():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def first_trial(result):
    """The builds of which a result's first trial is number 0."""
    errors = perturbations(result.lens, result.grade)
    shares = draw_shares(errors, result.grade, 1, np.random.default_rng([result.seed, 0]))
    return Workshop(result.lens, errors).build(shares)


def speed(folder):
    chosen = list(islice((one for one in lenses(folder) if one[1].elements == 10), TIMED))
    tolerance(chosen[0][1], trials=1)
    times = np.array([timed(partial(tolerance, lens)) for _, lens in chosen])
    form = "{:.3f} s wall, {:.3f} s CPU".format
    print(f"1,000 trials of {len(chosen)} ten-element lenses")
    print("  median:", form(*np.median(times, axis=0)), "  slowest:", form(*times.max(axis=0)))
    path, lens = chosen[np.argsort(times[:, 1])[len(times) // 2]]
    result = tolerance(lens, trials=1)
    print(f"The median lens, {path.name}, with {result.rays} rays a beam")
    print("  10,000 trials:", form(*timed(partial(tolerance, lens, trials=10_000))))
    command = [Path(sys.executable).with_name("lenswright"), "tolerance", path, "--json"]
    run = partial(subprocess.run, command, check=True, capture_output=True)
    print("  the command:", form(*timed(run)))
    trial = (result.lens, first_trial(result), 0, result.focus_gap, result.trials.refocus[0])
    peer = partial(measured_in_optiland, *trial, round((result.rays / 2) ** 0.5), False)
    print(
        "  one build in Optiland, unaimed and with its focus given:",
        form(*min(timed(peer) for _ in range(3))),
    )


def agreement(folder):
    rows = []
    for _, given in lenses(folder):
        with suppress(LenswrightError):
            result = tolerance(given, trials=1)
            lens, gap, builds = result.lens, result.focus_gap, first_trial(result)
            # The comparison needs a flat, real image.
            if gap is None or lens.image.curvature or "cannot be built" in " ".join(result.notes):
                continue
            rings, focus = default_rings(lens), result.trials.refocus
            light = bench(lens, gap, rings, aimed=False)
            own_focus, squares = light.measure(builds, focus)
            same_rays = np.sqrt(squares[0, 0] @ light.points["weight"])
            theirs = (
                measured_in_optiland(lens, builds, 0, gap, own_focus[0], rings, aimed=False)[0],
                *measured_in_optiland(lens, builds, 0, gap, focus[0], rings),
            )
            ours = (same_rays, result.trials.rms_wavefront_waves[0], result.trials.rms_spot_um[0])
            rows.append(100 * abs(np.divide(ours, theirs) - 1))
        if len(rows) == COMPARED:
            break
    lost = np.isnan(rows).any(axis=1)
    print(f"Differences from Optiland in %, on one build each of {len(rows)} lenses")
    print(f"  passed over, as Optiland loses a ray: {lost.sum()}")
    names = ("wavefront, the same unaimed rays", "wavefront, as reported", "spot, as reported")
    for name, column in zip(names, np.array(rows)[~lost].T, strict=True):
        print(f"  {name}: median {np.median(column):.2g}, largest {column.max():.2g}")


if __name__ == "__main__":
    np.seterr(invalid="ignore")  # a ray that Optiland loses is counted
    speed(sys.argv[1])
    agreement(sys.argv[1])
