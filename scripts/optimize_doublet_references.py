"""Optimise Fraunhofer and Steinheil doublets to serve as references of the air-spaced recipe.

    python scripts/optimize_doublet_references.py FOLDER

Their apertures and fields span those of the paper's eight. Each keeps its two Schott glasses.
"""

import sys
from pathlib import Path

import numpy as np
import torch

from lenswright.formats.lens_files import write_lens
from lenswright.generator.batch import LensBatch, marginal_ray
from lenswright.generator.doublets import RAYS
from lenswright.generator.glass_models import THREE_LINES_NM
from lenswright.generator.scoring import trace_batch
from lenswright.glass.catalog import bundled
from lenswright.training.doublets import optical_loss
from lenswright.training.newton import minimize

# Curvatures to start from, at unit focal length. The crown leads in the first form.
FORMS = {"fraunhofer": (1.65, -2.8, -2.75), "steinheil": (2.3, 4.3, 4.35)}
DOUBLETS = [  # form, f-number, half field in degrees, front glass, rear glass
    ("fraunhofer", 2.8, 1.0, "N-LAK22", "N-SF6"),
    ("steinheil", 3.5, 1.5, "N-SF5", "N-BAK1"),
    ("fraunhofer", 4.0, 2.0, "N-BAK1", "N-SF8"),
    ("steinheil", 5.0, 0.5, "SF2", "N-BK7"),
    ("fraunhofer", 6.0, 1.0, "N-BK7", "SF2"),
    ("steinheil", 8.0, 2.0, "F2", "N-BK7"),
    ("fraunhofer", 10.0, 1.5, "N-BK7", "F2"),
    ("fraunhofer", 14.0, 0.5, "N-K5", "F2"),
]


def main(folder: Path) -> None:
    media = [
        [g and bundled().get(f"schott:{g}") for g in (d[3], None, d[4], None)] for d in DOUBLETS
    ]
    index = torch.tensor(
        np.array([[g.index(THREE_LINES_NM) if g else np.ones(3) for g in row] for row in media])
    )
    pupil, field = torch.tensor(np.array([[1 / d[1], np.radians(d[2])] for d in DOUBLETS])).T
    leads = torch.tensor([d[0] == "fraunhofer" for d in DOUBLETS])
    crown, flint = 0.008 + 0.08 * pupil + 0.5 * pupil**2, 0.004 + 0.06 * pupil

    def lenses(x: torch.Tensor) -> LensBatch:
        """From three curvatures, the air gap's excess and the image distance."""
        gap = 0.005 + x[:, 3] ** 2
        thickness = torch.stack(
            [
                torch.where(leads, crown, flint),
                gap.clamp(max=0.02),
                torch.where(leads, flint, crown),
                x[:, 4],
            ],
            1,
        )
        height, slope = marginal_ray(x[:, :4], thickness, index[..., 0])
        inside = index[:, 2, 0]
        solved = (inside * slope[:, 2] + 1) / (height[:, 3] * (1 - inside))
        curvature = torch.column_stack([x[:, :3], solved])
        ray = marginal_ray(curvature, thickness, index[..., 0])
        return LensBatch(curvature, thickness, index, *ray, 0 * pupil + 4, 0 * pupil, pupil, field)

    start = np.array([[*FORMS[d[0]], 0.02, 0.97] for d in DOUBLETS])
    best = lenses(torch.tensor(minimize(lambda x: sum(optical_loss(lenses(x)).values()), start)))
    best = LensBatch(*(value.numpy() for value in vars(best).values()))
    for k, spot in enumerate(trace_batch(best, RAYS).spot):
        name = "{}-f{:g}.zmx".format(*DOUBLETS[k][:2])
        write_lens(best.lens(k, media[k], THREE_LINES_NM, 100.0), folder / name)
        print(f"{name:22} {1e5 * spot:.2f} µm")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
