import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from random_lenses import decoded, random_outputs

from lenswright.generator.scoring import RayPattern

torch = pytest.importorskip("torch", reason="needs the train extra")
from lenswright.training.optical_loss import trace_with_gradients  # noqa: E402

PATTERNS = {
    "best focus": RayPattern.rings([0, 0.7, 1], [2, 1, 1], [[1, 1, 1], [2, 3], [3, 3]]),
    "fans": RayPattern.fans([0, 1], 5),
}


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("figure", ["spot", "steepness", "image_height", "heights"])
@pytest.mark.parametrize(("pupil", "field_deg"), [(0.5, 25), (1.0, 45)])
def test_gradients_match_central_differences(pattern, figure, pupil, field_deg):
    start = decoded(torch.tensor(random_outputs(4, spread=0.4)), pupil, field_deg)
    rng = np.random.default_rng(0)

    def value(name, change):
        lenses = replace(start, **{name: getattr(start, name) + change})
        found = getattr(trace_with_gradients(lenses, PATTERNS[pattern]), figure)
        return (found * torch.linspace(1, 2, found.numel()).reshape(found.shape)).sum()

    for name in ("curvature", "thickness", "index"):
        change = torch.zeros_like(getattr(start, name), requires_grad=True)
        value(name, change).backward()
        along = torch.tensor(rng.normal(size=change.shape))
        if name == "index":  # where the index does not change, the steeper side is undefined
            along *= start.index > 1
        expected = (value(name, 1e-7 * along) - value(name, -1e-7 * along)) / 2e-7
        assert abs(expected) > 1e-4
        assert (change.grad * along).sum().item() == approx(expected.item(), rel=2e-4)


def test_tensors_and_arrays_decode_alike():
    outputs = random_outputs(5)
    for name, array in vars(decoded(outputs)).items():
        assert getattr(decoded(torch.tensor(outputs)), name).numpy() == approx(array)


def test_the_cuda_kernels_agree_with_the_cpu_in_the_simulator():
    script = Path(__file__).with_name("simulated_gpu.py")
    settings = {"NUMBA_ENABLE_CUDASIM": "1", "PYTHONPATH": str(script.parents[1])}
    run = subprocess.run(
        [sys.executable, script], env=os.environ | settings, capture_output=True, text=True
    )
    assert "agrees" in run.stdout, run.stderr
