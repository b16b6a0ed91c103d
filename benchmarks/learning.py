"""Speed and quality of the shipped doublet and objective networks. It takes about half a minute.

python benchmarks/learning.py
"""

import tempfile
import time
from importlib.util import find_spec

import numpy as np

from lenswright.compiled import available_threads
from lenswright.designer.exploration import explore
from lenswright.designer.spec import Spec
from lenswright.generator import objectives
from lenswright.generator.doublets import DoubletNetwork
from lenswright.report.explore_folder import save_exploration


def timed(name, work, count=None):
    """Print the best of three runs after a first, which may compile."""
    work()
    runs = []
    for _ in range(3):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    wall, cpu = np.min(runs, 0)
    rate = f", {count / wall:,.0f} a second" if count else ""
    print(f"{name}: {wall:.3f} s ({cpu:.3f} CPU s){rate}")


def optical_loss(network):
    import torch

    from lenswright.generator.batch import LensBatch
    from lenswright.training.optical_loss import trace_with_gradients

    torch.set_num_threads(1)
    lenses, _ = network.at(0.4, 3.57).infer(np.arange(0, 7432, 16))
    tensors = LensBatch(*(torch.tensor(value) for value in vars(lenses).values()))
    tensors.curvature.requires_grad_()
    timed(
        "Optical loss of objectives with its gradient, one thread",
        lambda: trace_with_gradients(tensors, objectives.TRAINING_RAYS).spot.sum().backward(),
        len(lenses.count),
    )


def main():
    print(f"{available_threads()} threads")
    for form in ("cemented", "air-spaced"):
        network = DoubletNetwork.load(form)
        drawn = network.doublets.draw(np.random.default_rng(1), 100_000)
        timed(f"100,000 {form} doublets", lambda n=network, d=drawn: n.infer(d), len(drawn))

    spec = Spec(efl=objectives.NOMINAL_EFL, na=0.4, half_field_deg=3.57)
    timed("59,456 objectives inferred and scored", lambda: explore(spec))
    found, network = explore(spec), objectives.ObjectiveNetwork.load()
    with tempfile.TemporaryDirectory() as folder:
        timed("Their report and table", lambda: save_exploration(found, folder, overwrite=True))
    for name, value in network.scores().items():
        print(f"  {name}: {value:.5g}")
    lenses, components = network.at(0.4, 3.57).infer(np.arange(0, 7432, 16))
    away = network.glass.distance_to_catalog(components[lenses.index[..., 0] > 1])
    print(
        "  Distance to a real glass, median and 95th percentile:",
        np.percentile(away, [50, 95]).round(2),
    )
    if find_spec("torch"):
        optical_loss(network)


if __name__ == "__main__":
    main()
