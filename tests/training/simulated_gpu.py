"""Compares the CUDA kernels with the CPU's. Run with NUMBA_ENABLE_CUDASIM=1, set before import."""

from unittest.mock import patch

import numpy as np
import torch
from random_lenses import decoded, random_outputs

from lenswright.generator import loss_cuda
from lenswright.generator.scoring import RayPattern
from lenswright.training import optical_loss


def figures_and_gradient():
    outputs = torch.tensor(random_outputs(4, spread=0.4), requires_grad=True)
    lenses = decoded(outputs, pupil=0.6, field_deg=25)[:5]
    traced = optical_loss.trace_with_gradients(lenses, RayPattern.rings([0, 1], [1, 1], [[1], [3]]))
    assert 0 < (traced.passed < 1).sum() < 5, "both whole and failing beams must be covered"
    (
        traced.spot.log() + traced.steepness + traced.image_height + traced.heights.sum((1, 2))
    ).sum().backward()
    return [value.detach().numpy() for value in (*vars(traced).values(), outputs.grad)]


on_cpu = figures_and_gradient()
# The simulator takes NumPy views where a GPU takes views of device memory.
with (
    patch.object(optical_loss, "_run", optical_loss.run_on_gpu),
    patch.object(loss_cuda.cuda, "as_cuda_array", torch.Tensor.numpy, create=True),
    patch.object(optical_loss, "_MOST_GPU_THREADS", 4),
    patch.object(loss_cuda, "BLOCK", 2),
):
    for found, expected in zip(figures_and_gradient(), on_cpu, strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-6, atol=1e-9)
print("The simulated GPU agrees.")
