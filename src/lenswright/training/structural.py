"""The losses that give each branch a structure of its own (Côté et al. 2022, section 3.4)."""

import numpy as np
import torch
from torch import Tensor

from lenswright.arrays import Floats, Ints
from lenswright.errors import InputError
from lenswright.generator.structure import structural_distance

DIVERSITY_DISTANCE, REPRESENTATION_DISTANCE = 0.25, 0.05


def reference_structures(structures: Floats, branches: int, seed: int) -> tuple[Floats, Ints]:
    """The k-means centre for each branch, and the branch of each reference."""
    from sklearn.cluster import KMeans

    if (distinct := len(np.unique(structures, axis=0))) < branches:
        raise InputError(
            f"{branches} branches need as many different references, and there are {distinct}. "
            "Add lenses, or lower branches."
        )
    clusters = KMeans(branches, n_init=10, random_state=seed % 2**32).fit(structures)
    # Rounded, since the order in which threads add up the centres differs from run to run.
    return clusters.cluster_centers_.round(6), clusters.labels_.astype(np.int64)


def structural_losses(structures: Tensor, centres: Tensor | None) -> dict[str, Tensor]:
    """From structures shaped (branch, lens, point)."""
    branches, means = len(structures), structures.mean(1)
    first, second = torch.triu_indices(branches, branches, 1)
    apart = structural_distance(means[first], means[second])
    to_means = structural_distance(structures[:, :, None], means)
    losses = {
        "diversity": (DIVERSITY_DISTANCE - apart).relu().sum() / branches,
        "adherence": (to_means.diagonal(dim1=0, dim2=2).T - to_means.amin(-1)).mean(),
    }
    if centres is not None:
        away = structural_distance(structures, centres[:, None])
        losses["representation"] = (away - REPRESENTATION_DISTANCE).relu().mean()
    return losses
