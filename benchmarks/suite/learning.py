"""The networks: exploring, inferring and training."""

from functools import partial

import numpy as np

import lenswright as lw
from suite import ROOT, Command, Function, Peer, Section

_OBJECTIVE, _CAMERA = (ROOT / "examples" / f"{n}.toml" for n in ("objective-20x", "camera-35mm"))


def drawn_doublets(scale):
    network = lw.DoubletNetwork.load("air-spaced")
    return network, network.doublets.draw(np.random.default_rng(1), 10_000 * scale)


def doublets(scale):
    network, drawn = drawn_doublets(scale)
    return partial(network.infer, drawn)


def doublets_in_torch():
    import torch

    network, drawn = drawn_doublets(1)
    weights = {name: torch.tensor(array) for name, array in network.weights.items()}

    @torch.inference_mode()
    def infer():
        parts = [network.doublets.variables(weights, rows) for rows in np.array_split(drawn, 20)]
        return network.doublets.decode(torch.vstack(parts).double(), drawn)

    return infer


def exploring(detail, spec, **options):
    arguments = ["explore", spec, "--out", "map", "--overwrite"]
    return Command(f"`lenswright explore`, {detail}", "", lambda _: arguments, **options)


def training(recipe, steps, **options):
    return Command(
        f"`lenswright train`, {recipe}",
        f"{steps} steps",
        lambda scale: ["train", recipe, "--steps", steps * scale, "--out", "run", "--overwrite"],
        **options,
    )


SECTION = Section(
    "Learned design",
    "Training's times include the scores on its card. PyTorch runs the same weights.",
    commands=[
        exploring("59,456 objectives", _OBJECTIVE, compiles=True),
        exploring("a camera lens", _CAMERA),
        training("doublets-cemented", 30, compiles=True),
        training("general", 10),
    ],
    functions=[
        Function("`explore`, 59,456 objectives", "", lambda _: partial(lw.explore, _OBJECTIVE)),
        Function(
            "`save_exploration`, the same",
            "",
            lambda _: partial(lw.save_exploration, lw.explore(_OBJECTIVE), "map", overwrite=True),
        ),
        Function(
            "`DoubletNetwork.infer`",
            "10,000 doublets",
            doublets,
            {"PyTorch": Peer(doublets_in_torch)},
        ),
    ],
)
