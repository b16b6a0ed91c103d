"""The transformer encoder that turns a sequence and its conditions into K sets of variables."""

from dataclasses import dataclass

import numpy as np

from lenswright.generator.backend import Array, Weights, layer_norm, like, silu, softmax
from lenswright.generator.sequences import CODES, GROUPING_FEATURES, MAX_SURFACES, Tokens

_REACH = 6  # attention tells surfaces apart by their distance up to this many places
_OFFSETS = np.subtract.outer(np.arange(MAX_SURFACES), np.arange(MAX_SURFACES)).clip(-_REACH, _REACH)
_DISTANCES = np.eye(2 * _REACH + 1, dtype=np.float32)[_OFFSETS + _REACH]
_LAYER = ("attend", "distance_bias", "merge", "expand", "expand_bias", "contract")


@dataclass(frozen=True)
class Shape:
    conditions: int
    outputs: int  # for each surface and branch
    branches: int
    width: int
    layers: int
    heads: int
    branch_width: int


def initial_weights(shape: Shape, rng: np.random.Generator) -> Weights:
    """Random weights whose outputs are near 0. Those of the layers and branches are stacked."""

    def matrix(*size: int, gain: float = 1.0) -> Array:
        return rng.normal(0, gain / size[-2] ** 0.5, size)

    width, layers, branches = shape.width, shape.layers, shape.branches
    nearness = -abs(np.arange(-_REACH, _REACH + 1))[:, None] * np.linspace(0, 1, shape.heads)
    weights = {
        "embed": matrix(sum(CODES), width, gain=2.5),
        "context_in": matrix(shape.conditions + GROUPING_FEATURES, 2 * width, gain=2),
        "context_out": matrix(2 * width, width, gain=0.5),
        "attend": matrix(layers, width, 3 * width),
        "distance_bias": np.tile(nearness, (layers, 1, 1)),
        "merge": matrix(layers, width, width, gain=0.5),
        "expand": matrix(layers, width, 2 * width),
        "expand_bias": np.zeros((layers, 1, 2 * width)),
        "contract": matrix(layers, 2 * width, width, gain=0.5),
        "branch_in": matrix(branches, width, shape.branch_width),
        "branch_bias": np.zeros((branches, 1, shape.branch_width)),
        "branch_out": matrix(branches, shape.branch_width, shape.outputs, gain=0.05),
    }
    return {name: value.astype(np.float32) for name, value in weights.items()}


def forward(weights: Weights, tokens: Tokens, conditions: Array) -> Array:
    """Outputs shaped (branch, sequence, surface, output). `conditions` are of order 1.

    The tokens and conditions must be `like` the weights. Padding does not affect a sequence.
    """
    count, length, _ = tokens.features.shape
    width, known = weights["embed"].shape[1], conditions.shape[1]
    entry = weights["context_in"]
    context = silu(conditions @ entry[:known] + tokens.grouping @ entry[known:])
    x = tokens.features.reshape(count * length, -1) @ weights["embed"]
    x = (x.reshape(count, length, width) + (context @ weights["context_out"])[:, None]).reshape(
        -1, width
    )
    distances = like(x, _DISTANCES[:length, :length])
    padding = -1e4 * like(x, like(x, range(length)) >= tokens.count[:, None])[:, None, None]
    for attend, by_distance, merge, expand, bias, contract in zip(
        *(weights[name] for name in _LAYER), strict=True
    ):
        heads = by_distance.shape[1]
        parts = (layer_norm(x) @ attend).reshape(count, length, 3, heads, -1)
        query, key, value = parts.swapaxes(0, 2).swapaxes(1, 2).swapaxes(2, 3)
        scores = query @ key.swapaxes(2, 3) * (heads / width) ** 0.5
        attention = softmax(scores + ((distances @ by_distance).swapaxes(0, 2) + padding))
        x = x + (attention @ value).swapaxes(1, 2).reshape(-1, width) @ merge
        x = x + silu(layer_norm(x) @ expand + bias) @ contract
    hidden = silu(layer_norm(x) @ weights["branch_in"] + weights["branch_bias"])
    return (hidden @ weights["branch_out"]).reshape(len(hidden), count, length, -1)
