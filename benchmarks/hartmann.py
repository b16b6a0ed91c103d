"""The focimeter's accuracy and coverage on simulated 2048² frames.

python benchmarks/hartmann.py accuracy [LENSES]
python benchmarks/hartmann.py paper [FRAMES_PER_LENS]
"""

import sys

import numpy as np

from lenswright.hartmann import Bench, Focimeter, LensForm, Rig, Simulator, StockClassifier
from lenswright.hartmann.simulator import DEFAULT_BENCH, random_lens, stock_lens
from lenswright.hartmann.stock import find_markers

QUANTITIES = ["sphere", "cylinder", "axis_deg", "prism_x", "prism_y"]
SIGMAS = ["sphere_sigma", "cylinder_sigma", "axis_sigma_deg", "prism_x_sigma", "prism_y_sigma"]


def accuracy(lenses=200):
    simulator, random = Simulator(), np.random.default_rng(2027)
    errors, sigmas, flagged = [], [], 0
    for number in range(lenses):
        if number % 4 == 0:  # the reference's noise is part of the error
            focimeter = Focimeter(simulator.bench, simulator.frame(seed=10**6 + number))
        order, lens = random_lens(random)
        frame = simulator.frame(lens, dust=30, seed=number)
        result = focimeter.measure(frame, LensForm(index=lens.index))
        error = [getattr(result, name) - getattr(order, name) for name in QUANTITIES]
        error[2] = (error[2] + 90) % 180 - 90 if order.cylinder else np.nan
        errors.append(error)
        sigmas.append([getattr(result, name) for name in SIGMAS])
        flagged += bool(result.flags)
    print(f"{lenses} lenses, 30 specks each, form unknown; {flagged} flagged")
    for name, error, sigma in zip(QUANTITIES, np.abs(errors).T, np.transpose(sigmas), strict=True):
        error, sigma = error[np.isfinite(error)], sigma[np.isfinite(error)]
        print(
            f"{name:9} RMS {np.sqrt(np.mean(error**2)):.4f}  99% {np.percentile(error, 99):.4f}  "
            f"worst {error.max():.4f}  95% interval covers {np.mean(error < 1.96 * sigma):.1%}"
        )


def paper(frames_per_lens=5):
    """The published experiment: 83 stock powers, 30 frames of each, at two indices."""
    bench = Bench(**DEFAULT_BENCH.model_dump() | {"pixel": 0.011})
    simulator, random = Simulator(bench, Rig(frame_px=1024)), np.random.default_rng(3)
    powers = np.repeat([*np.arange(-15, -10, 0.5), *np.arange(-10, 8.1, 0.25)], frames_per_lens)
    labels = [f"{power:+.2f}" for power in powers]
    for index in (1.56, 1.60):
        distances = [
            find_markers(simulator.frame(stock_lens(power, index, random), seed=k)).distance_px
            for k, power in enumerate(powers)
        ]
        svm = StockClassifier(labels, distances).score("svm")
        print(f"Index {index}, {len(labels)} frames: SVM F1 {svm.f1:.2%}, {svm.folds} folds")
        for k in (1, 5, 25, 50, 100, 150, 200):
            knn = StockClassifier(labels, distances, k).score("knn")
            print(f"  KNN, k = {k}: F1 {knn.f1:.2%}")


if __name__ == "__main__":
    {"accuracy": accuracy, "paper": paper}[sys.argv[1]](*map(int, sys.argv[2:]))
