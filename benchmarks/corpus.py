"""Read a collection of lens files, and compare focal lengths with its index.

    python benchmarks/corpus.py FOLDER [--list]

The folder has an index.csv with the columns `file` and `efl_mm`. Each lens that is read is also
written in each format, read again, and its rays compared.
"""

import argparse
import csv
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np

from lenswright.errors import LenswrightError
from lenswright.formats.lens_files import read_lens, write_lens
from lenswright.lens.prescription import Lens
from lenswright.trace.rays import trace_rays

SAME_FOCAL_LENGTH = 1e-3
SAME_RAY_MM = 1e-9


def landing_points(lens: Lens) -> np.ndarray:
    """Where some rays of every field and wavelength meet the image. A failed ray is NaN."""
    nms = sorted(wavelength.nm for wavelength in lens.wavelengths)
    rays = trace_rays(lens, [0, 0, 0, 0.7], [0, 1, -1, 0.3], wavelengths_nm=nms, threads=1)
    return np.array([rays.x, rays.y])


def round_trip(lens: Lens, path: Path) -> str:
    try:
        write_lens(lens, path, overwrite=True)
        before, after = landing_points(lens), landing_points(read_lens(path))
    except LenswrightError as error:
        return f"failed: {error}"
    same = np.allclose(before, after, rtol=SAME_RAY_MM, atol=SAME_RAY_MM, equal_nan=True)
    return "same" if same else f"changed: by {np.nanmax(abs(before - after)):.1e} mm"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--list", action="store_true", help="name each file that stands out")
    given = parser.parse_args()
    with (given.folder / "index.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    counts: Counter[str] = Counter()

    def count(outcome: str, name: str, detail: str = "") -> None:
        counts[outcome] += 1
        if detail and given.list:
            print(f"{outcome}\t{name}\t{detail}")

    lenses = {}
    for row in rows:
        try:
            lenses[row["file"]] = read_lens(given.folder / row["file"])
        except LenswrightError as error:
            kind = "untraceable" if "can be traced" in str(error) else type(error).__name__
            count(f"refused, {kind}", row["file"], str(error).partition(": ")[2])

    with tempfile.TemporaryDirectory() as folder:
        for row in rows:
            if (lens := lenses.get(name := row["file"])) is None:
                continue
            if not row["efl_mm"]:
                count("read, no focal length in the index", name, f"{lens.efl:.6g}")
            elif abs(lens.efl / float(row["efl_mm"]) - 1) <= SAME_FOCAL_LENGTH:
                count("read, focal length within 0.1% of the index", name)
            else:
                count("read, focal length differs", name, f"{lens.efl:.6g}, not {row['efl_mm']}")
            for kind in ("zmx", "seq", "json"):
                outcome, _, reason = round_trip(lens, Path(folder, f"lens.{kind}")).partition(": ")
                count(f"through .{kind}: {outcome}", name, reason)
    for outcome, files in sorted(counts.items()):
        print(f"{files:5d}  {outcome}")


if __name__ == "__main__":
    main()
