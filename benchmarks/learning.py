"""The shipped objectives network's scores, and the speed of its optical loss.

python benchmarks/learning.py
"""

import numpy as np
from timing import best, duration

from lenswright.generator import objectives


def optical_loss(lenses):
    import torch

    from lenswright.generator.batch import LensBatch
    from lenswright.training.optical_loss import trace_with_gradients

    torch.set_num_threads(1)
    tensors = LensBatch(*(torch.tensor(value) for value in vars(lenses).values()))
    tensors.curvature.requires_grad_()

    def step():
        trace_with_gradients(tensors, objectives.TRAINING_RAYS).spot.sum().backward()

    step()
    print(f"Optical loss with its gradient, a lens: {duration(best(step).cpu / len(lenses.count))}")


def main():
    network = objectives.ObjectiveNetwork.load()
    for name, value in network.scores().items():
        print(f"{name}: {value:.5g}")
    lenses, components = network.at(0.4, 3.57).infer(np.arange(0, 7432, 16))
    away = network.glass.distance_to_catalog(components[lenses.index[..., 0] > 1])
    print(
        "Distance to a real glass, median and 95th percentile:",
        np.percentile(away, [50, 95]).round(2),
    )
    optical_loss(lenses)


if __name__ == "__main__":
    main()
