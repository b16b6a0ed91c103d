"""A stack of small self-normalising networks, whose outputs are averaged."""

import numpy as np

from lenswright.generator.backend import Array, Weights
from lenswright.generator.selu import selu


def initial_weights(
    inputs: int, outputs: int, stack: int, layers: int, width: int, rng: np.random.Generator
) -> Weights:
    """Normal with a variance of one over the inputs, as SELU needs."""
    weights = {
        "entry": rng.normal(0, inputs**-0.5, (stack, inputs, width)),
        "hidden": rng.normal(0, width**-0.5, (layers - 1, stack, width, width)),
        "bias": np.zeros((layers, stack, 1, width)),
        "exit": rng.normal(0, width**-0.5, (stack, width, outputs)),
        "exit_bias": np.zeros(outputs),
    }
    return {name: value.astype(np.float32) for name, value in weights.items()}


def forward(weights: Weights, inputs: Array) -> Array:
    """From (sample, input), of unit variance and like the weights, to (sample, output)."""
    x = inputs
    for matrix, bias in zip([weights["entry"], *weights["hidden"]], weights["bias"], strict=True):
        x = x @ matrix
        x += bias
        x = selu(x)
    return (x @ weights["exit"]).mean(0) + weights["exit_bias"]
