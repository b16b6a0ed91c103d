"""Adam, run in the eigenbasis of each weight matrix's gradient statistics.

This is SOAP (Vyas et al. 2024). A lens's spot is far stiffer in a few directions than in the rest,
and the rotation lets Adam's step sizes follow those directions.
"""

import torch
from torch import Tensor

_MOMENTUM, _MEMORY = 0.95, 0.99
_STEPS_A_BASIS = 40


class Optimizer:
    """Its whole state is the tensors in `state`. Without `rotate` it is plain Adam."""

    def __init__(self, weights: dict[str, Tensor], *, rotate: bool) -> None:
        self.weights = weights
        self.state: dict[str, Tensor] = {}
        for name, weight in weights.items():
            self.state[f"{name}.mean"] = torch.zeros_like(weight)
            self.state[f"{name}.square"] = torch.zeros_like(weight)
            if rotate and weight.ndim > 1 and min(weight.shape[-2:]) > 1:
                for side, size in zip(("left", "right"), weight.shape[-2:], strict=True):
                    unit = torch.eye(size, device=weight.device).repeat(*weight.shape[:-2], 1, 1)
                    self.state[f"{name}.{side}"] = unit
                    self.state[f"{name}.{side}_moment"] = torch.zeros_like(unit)

    @torch.no_grad()
    def step(self, number: int, rate: float) -> None:
        """Apply and clear the gradients. Steps count from 1."""
        rate *= (1 - _MEMORY**number) ** 0.5 / (1 - _MOMENTUM**number)
        for name, weight in self.weights.items():
            if (gradient := weight.grad) is None:
                continue
            weight.grad = None
            mean, square = self.state[f"{name}.mean"], self.state[f"{name}.square"]
            left, right = self.state.get(f"{name}.left"), self.state.get(f"{name}.right")
            if left is not None and right is not None:
                self._follow(name, gradient, number)
                gradient = left.mT @ gradient @ right
            mean.lerp_(gradient, 1 - _MOMENTUM)
            square.mul_(_MEMORY).addcmul_(gradient, gradient, value=1 - _MEMORY)
            change = mean / square.sqrt().add_(1e-9)
            if left is not None and right is not None:
                change = left @ change @ right.mT
            weight.sub_(change, alpha=rate)

    def _follow(self, name: str, gradient: Tensor, number: int) -> None:
        """Gather statistics, and now and then turn the bases towards their eigenvectors."""
        mean, square = self.state[f"{name}.mean"], self.state[f"{name}.square"]
        for side in ("left", "right"):
            basis, moment = self.state[f"{name}.{side}"], self.state[f"{name}.{side}_moment"]
            if number % 2:
                moment.lerp_(gradient @ gradient.mT, 2 * (1 - _MEMORY))
            if number % _STEPS_A_BASIS == 1:
                floor = 1e-6 * moment.amax((-2, -1), keepdim=True) + 1e-20
                image = moment @ basis / floor + basis
                order = (basis * image).sum(-2, keepdim=True).argsort(descending=True, stable=True)
                turned = torch.linalg.qr(image.take_along_dim(order, -1)).Q
                overlap = turned.mT @ basis
                mean.copy_(overlap @ mean)
                square.copy_(overlap.square() @ square)
                basis.copy_(turned)
            gradient, mean, square = gradient.mT, mean.mT, square.mT
