"""The training loop. A step's chance comes from the seed and its number, so a resume is exact."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch

from lenswright import __version__
from lenswright.arrays import Floats
from lenswright.compiled import available_threads
from lenswright.errors import FileError, InputError
from lenswright.files import PathLike, write_file
from lenswright.generator.backend import Weights
from lenswright.generator.card import card
from lenswright.generator.stored import Stored, grouped
from lenswright.training.optimizer import Optimizer
from lenswright.training.recipe import Recipe

CHECKPOINT, WEIGHTS, CARD = "checkpoint.safetensors", "weights.safetensors", "card.md"
_CURVE_POINTS = 200


@dataclass(frozen=True)
class Progress:
    step: int
    steps: int
    curves: dict[str, Floats]  # each term's mean over each stretch of steps; "step" has their ends
    saved: bool  # whether a checkpoint was written at this step


def train(
    recipe: Recipe,
    out: PathLike,
    *,
    device: str = "cpu",
    threads: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    checkpoint_seconds: float = 20.0,
    progress: Callable[[Progress], None] = lambda _: None,
) -> Stored:
    """Train, and write the weights, their card and a checkpoint in the folder `out`."""
    _check_device(device)
    torch.set_num_threads(threads or available_threads())
    settings, folder = recipe.settings, Path(out)
    about = {
        "recipe": settings.model_dump(mode="json", exclude={"references"}),
        "data": recipe.data,
    }
    start = _starting_point(recipe, folder, about, resume=resume, overwrite=overwrite)
    weights = {
        name: torch.tensor(array, device=device, requires_grad=True)
        for name, array in sorted(start.group("network").items())
    }
    optimizer = Optimizer(weights, rotate=settings.optimizer == "soap")
    for name, array in start.group("optimizer").items():
        optimizer.state[name].copy_(torch.tensor(array))
    sums, stretch = start.group("sums"), -(-settings.steps // _CURVE_POINTS)
    began, saved_at = time.process_time() - start.about["cpu_seconds"], time.monotonic()

    for step in range(start.about["step"] + 1, settings.steps + 1):
        done = (step - 1) / settings.steps
        terms = recipe.loss(weights, np.random.default_rng([settings.seed, step]), done)
        terms["loss"].backward()
        size = torch.nn.utils.clip_grad_norm_(weights.values(), settings.gradient_clip)
        if not size.isfinite():
            raise InputError(f"Training diverged at step {step}. Lower the learning_rate.")
        optimizer.step(step, settings.rate(done))
        for name, value in {"count": 1, **{k: v.item() for k, v in terms.items()}}.items():
            sums.setdefault(name, np.zeros(_CURVE_POINTS))[(step - 1) // stretch] += value
        due = step in (1, settings.steps) or time.monotonic() - saved_at >= checkpoint_seconds
        if due:
            arrays = grouped(
                network=_arrays(weights), optimizer=_arrays(optimizer.state), sums=sums
            )
            state = {"step": step, "cpu_seconds": time.process_time() - began}
            Stored(arrays | recipe.constants, about | state).save(folder / CHECKPOINT)
            saved_at = time.monotonic()
        progress(Progress(step, settings.steps, _curves(sums), due))

    final = _arrays(weights)
    run = {"cpu_seconds": round(time.process_time() - began), "device": device}
    run |= {"scores": recipe.scores(final), "lenswright": __version__}
    network = Stored(grouped(network=final, curves=_curves(sums)) | recipe.constants, about | run)
    network.save(folder / WEIGHTS)
    write_file(folder / CARD, card(network.about), overwrite=True)
    return network


def _check_device(device: str) -> None:
    if device == "cpu":
        return
    if device != "cuda":
        raise InputError(f"The device must be cpu or cuda, not '{device}'.")
    from numba import cuda

    if not (torch.cuda.is_available() and cuda.is_available()):
        raise InputError(
            "No GPU can be used. --device cuda needs an NVIDIA GPU with its driver, a CUDA build "
            "of PyTorch, and: pip install 'lenswright[cuda]'"
        )


def _starting_point(
    recipe: Recipe, folder: Path, about: dict[str, Any], *, resume: bool, overwrite: bool
) -> Stored:
    if resume and (folder / CHECKPOINT).exists():
        stored = Stored.load(folder / CHECKPOINT)
        for part, what in (("recipe", "another recipe"), ("data", "other references")):
            if stored.about.get(part) != about[part]:
                raise InputError(
                    f"The run in {folder} began with {what}, so it cannot be resumed with these. "
                    "Give the same, or start anew in another folder."
                )
        return stored
    if not overwrite and any((folder / name).exists() for name in (CHECKPOINT, WEIGHTS, CARD)):
        raise FileError(
            f"{folder} holds a run already. Pass --resume to go on with it if it has a checkpoint, "
            "or --overwrite to replace it."
        )
    weights = recipe.initial_weights(np.random.default_rng([recipe.settings.seed, 0]))
    return Stored(grouped(network=weights), {"step": 0, "cpu_seconds": 0.0})


def _arrays(tensors: Weights) -> Weights:
    return {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}


def _curves(sums: Weights) -> dict[str, Floats]:
    count = sums["count"][sums["count"] > 0]
    means = {name: total[: len(count)] / count for name, total in sums.items() if name != "count"}
    return {"step": count.cumsum()} | means
