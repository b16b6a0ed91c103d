"""Read a collection of lens files, and compare focal lengths with its index.

    python benchmarks/corpus.py ../shared/lenses [--list]

The folder has an index.csv with the columns `file` and `efl_mm`. Each lens that is read is also
written in each format and read again.
"""

import argparse
import csv
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np

from lenswright.errors import LenswrightError
from lenswright.formats.lens_files import read_lens, write_lens
from lenswright.glass.catalog import bundled
from lenswright.lens.paraxial import first_order
from lenswright.lens.prescription import Lens

SAME_FOCAL_LENGTH = 1e-3
SAME_NUMBER = 1e-9


def ray_data(lens: Lens) -> list[float]:
    """Every number that a ray depends on."""
    data = [lens.stop, lens.ray_aiming, 1 / first_order(lens).entrance_pupil_diameter]
    data.append(np.arctan(lens.object_distance))
    for surface in (*lens.surfaces, lens.image):
        data += [surface.curvature, surface.thickness, surface.conic, *surface.asphere]
    for field in lens.fields:
        data += vars(field).values()
    for nm in (lens.wavelengths[0].nm, *sorted(wavelength.nm for wavelength in lens.wavelengths)):
        data += lens.indices(nm)
    return data


def round_trip(lens: Lens, path: Path) -> str:
    try:
        write_lens(lens, path, overwrite=True)
        before, after = ray_data(lens), ray_data(read_lens(path))
    except LenswrightError as error:
        return f"failed: {error}"
    same = len(before) == len(after) and np.allclose(before, after, rtol=SAME_NUMBER, atol=0)
    return "same" if same else "changed"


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

    start = time.process_time()
    bundled()
    print(f"Loading the glass table: {(time.process_time() - start) * 1000:.1f} ms of CPU time")
    lenses = {}
    start = time.process_time()
    for row in rows:
        try:
            lenses[row["file"]] = read_lens(given.folder / row["file"])
        except LenswrightError as error:
            kind = "untraceable" if "can be traced" in str(error) else type(error).__name__
            count(f"refused, {kind}", row["file"], str(error).partition(": ")[2])
    print(f"Reading {len(rows)} files: {time.process_time() - start:.2f} s of CPU time")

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
                detail = "" if outcome == "same" else reason or "see its notes"
                count(f"through .{kind}: {outcome}", name, detail)
    for outcome, files in sorted(counts.items()):
        print(f"{files:5d}  {outcome}")


if __name__ == "__main__":
    main()
