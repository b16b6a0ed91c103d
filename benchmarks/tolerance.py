"""Tolerancing against Optiland, on real lens files.

python benchmarks/tolerance.py FOLDER

FOLDER holds lens files, at any depth. Lenses are drawn from it at random.
"""

import random
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
from suite.tolerance import first_trial
from timing import lens_files

from lenswright.analysis.sampling import default_rings
from lenswright.analysis.tolerance import tolerance
from lenswright.analysis.tolerance_bench import bench
from lenswright.errors import LenswrightError
from lenswright.formats.lens_files import read_lens

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from optiland_builds import measured_in_optiland

COMPARED = 24


def lenses(folder):
    files = lens_files(folder)
    random.Random(0).shuffle(files)
    for path in files:
        with suppress(LenswrightError):
            yield path, read_lens(path)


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
    agreement(sys.argv[1])
