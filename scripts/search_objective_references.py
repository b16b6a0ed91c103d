"""Search for microscope objectives to serve as references of the objectives recipe.

    python scripts/search_objective_references.py FOLDER

Each has a random grouping of the recipe, and a random aperture and field of its domain. Limits on
length and working distance take turns, so that the search arrives at different forms.
"""

import sys
from pathlib import Path

import numpy as np

from lenswright.designer.job import design
from lenswright.designer.spec import Spec
from lenswright.errors import InfeasibleError
from lenswright.formats.lens_files import write_lens
from lenswright.generator.objectives import ELEMENTS, MAX_CEMENTED, MAX_GROUPS
from lenswright.generator.sequences import groupings

SEARCHES, SECONDS_EACH = 96, 0.6
WORKING_DISTANCE_AND_TRACK = [
    (2, 20),
    (1.5, 28),
    (3, 32),
    (2, 42),
    (3, 58),
    (6, 40),
    (7, 58),
    (11, 58),
]


def main(folder: Path) -> None:
    rng = np.random.default_rng(1)
    every = [groups for groups in groupings(ELEMENTS, MAX_GROUPS, MAX_CEMENTED) if len(groups) > 3]
    for number in range(SEARCHES):
        distance, track = WORKING_DISTANCE_AND_TRACK[number % len(WORKING_DISTANCE_AND_TRACK)]
        spec = Spec(
            efl=10,
            na=rng.uniform(0.35, 0.45),
            half_field_deg=rng.uniform(2.5, 4.5),
            wavelengths=["d", "C", "F", "g"],
            sequence=every[rng.integers(len(every))],
            glasses=["schott", "ohara"],
            limits={
                "min_working_distance": distance,
                "max_total_track": track,
                "min_center_thickness": 0.9,
                "max_center_thickness": 7,
                "min_edge_thickness": 0.45,
                "min_air_gap": 0.15,
                "max_distortion_percent": 5,
            },
        )
        try:
            best = design(spec, count=1, seed=number, threads=1, time=SECONDS_EACH).designs[0]
        except InfeasibleError:
            continue
        write_lens(best.lens, folder / f"{number:02}.zmx")
        print(f"{number:02}  {best.sequence:12} {best.rms_spot_um:.2f} µm")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
