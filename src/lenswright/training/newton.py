"""Local optimisation of many small problems at once, to see how near a network has come."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from lenswright.arrays import Floats

_NUDGE = 1e-6


def minimize(loss: Callable[[Tensor], Tensor], start: Floats, iterations: int = 150) -> Floats:
    """Damped Newton steps on each row of `start`. `loss` gives a value a row, from it alone."""

    def value_and_gradient(x: Floats) -> tuple[Floats, Floats]:
        point = torch.tensor(x, requires_grad=True)
        value = loss(point)
        return value.detach().numpy(), torch.autograd.grad(value.sum(), point)[0].numpy()

    x, damping = start.copy(), np.ones(len(start))
    for _ in range(iterations):
        value, gradient = value_and_gradient(x)
        nudged = [value_and_gradient(x + nudge)[1] for nudge in _NUDGE * np.eye(x.shape[1])]
        hessian = (np.stack(nudged, 1) - gradient[:, None]) / _NUDGE
        stiffness, axes = np.linalg.eigh((hessian + hessian.swapaxes(1, 2)) / 2)
        along = np.einsum("kij,ki->kj", axes, gradient)
        pending = np.ones(len(x), bool)
        for _ in range(3):
            trial = x - np.einsum("kij,kj->ki", axes, along / (abs(stiffness) + damping[:, None]))
            better = pending & (loss(torch.tensor(trial)).numpy() < value)
            x[better] = trial[better]
            damping = (damping * np.select([better, pending], [0.3, 5], 1)).clip(1e-6, 1e12)
            pending &= ~better
    return x
