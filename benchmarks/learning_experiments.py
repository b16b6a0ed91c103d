"""The experiments of both papers, at a length that one core finishes in minutes.

    python benchmarks/learning_experiments.py EXPERIMENT REFERENCES [--steps N] [--out FOLDER]

Each prints a table and draws EXPERIMENT.png. REFERENCES is a folder of doublets of both forms, or
for `branches` of objectives.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from lenswright.generator import objectives
from lenswright.generator.doublets import RAYS, DoubletNetwork
from lenswright.generator.scoring import trace_batch
from lenswright.generator.structure import structural_distance, structures_of_slopes
from lenswright.training.kinds import load_recipe
from lenswright.training.trainer import train

FORMS = ("cemented", "air-spaced")
UM_AT_100_MM = 1e5
ARMS = {
    "hybrid, fading (shipped)": {"guided": 0.15},
    "hybrid, constant (paper)": {"guided": None, "supervised_weight": 10.0},
    "unsupervised": {"guided": 0.0},
}


def trained(recipe):
    recipe.scores = lambda _: {}  # the card's figures take longer than these short runs
    with tempfile.TemporaryDirectory() as folder:
        return train(recipe, folder, threads=1)


def doublet_spots(network, specifications):
    return UM_AT_100_MM * trace_batch(network.infer(specifications), RAYS).spot


def reference_spots(recipe):
    """Specifications for the references, and their spots, each at its best focus."""
    lenses = recipe.references.batch()
    specifications = recipe.specifications_of(lenses, np.random.default_rng(0))
    lenses.half_field_rad[:] = specifications[:, 1]
    lenses = type(lenses)(**vars(lenses) | {"index": lenses.index[..., :3]})
    paraxial, spots = lenses.thickness[:, -1].copy(), []
    for defocus in np.linspace(-0.005, 0.005, 1001):
        lenses.thickness[:, -1] = paraxial + defocus
        spots.append(trace_batch(lenses, RAYS).spot)
    return specifications, UM_AT_100_MM * np.min(spots, 0)


def hybrid(references, steps, figure):
    """Figure 3 of the first paper: with and without supervision, from three seeds."""
    for form, axes in zip(FORMS, figure.subplots(1, 2), strict=True):
        for arm, changes in ARMS.items():
            finals, curves = [], []
            for seed in range(3):
                recipe = load_recipe(
                    f"doublets-{form}", references, steps=steps, seed=seed, **changes
                )
                stored = trained(recipe)
                network = DoubletNetwork(stored.group("network"), recipe.doublets)
                drawn = recipe.doublets.draw(np.random.default_rng(99), 5000)
                finals.append(f"{np.median(doublet_spots(network, drawn)):.2f}")
                curves.append(UM_AT_100_MM * np.exp(stored.arrays["curves.log spot"]))
            print(f"{form:11} {arm:25} median spot by seed, µm: {', '.join(finals)}", flush=True)
            at = stored.arrays["curves.step"]
            axes.fill_between(at, np.min(curves, 0), np.max(curves, 0), alpha=0.5, label=arm)
        axes.set(title=form, xlabel="Step", ylabel="RMS spot at 100 mm (µm)", yscale="log")
        axes.legend()


def spot_map(references, _, figure):
    """Figure 4: the shipped networks' spot over aperture and field, with the references as dots."""
    for form, axes in zip(FORMS, figure.subplots(1, 2), strict=True):
        network, recipe = DoubletNetwork.load(form), load_recipe(f"doublets-{form}", references)
        drawn = network.doublets.draw(np.random.default_rng(99), 100_000)
        shown, theirs = reference_spots(recipe)
        spots = doublet_spots(network, drawn)
        paint = {"norm": LogNorm(spots.min(), max(spots.max(), theirs.max())), "cmap": "viridis"}
        cells = axes.hexbin(drawn[:, 0], np.degrees(drawn[:, 1]), spots, gridsize=30, **paint)
        axes.scatter(
            shown[:, 0],
            np.degrees(shown[:, 1]),
            90,
            theirs,
            edgecolors="w",
            clip_on=False,
            zorder=3,
            **paint,
        )
        axes.set(title=form, xlabel="Entrance pupil / focal length", ylabel="Half field (°)")
        figure.colorbar(cells, label="RMS spot at 100 mm (µm)")
        ours = doublet_spots(network, shown.clip(network.doublets.low, network.doublets.high))
        print(f"{form:11} spot over each reference's: {(ours / theirs).round(2)}")


def leave_one_out(references, steps, figure):
    """Figure 5: each air-spaced reference against the lens of a network that never saw it."""
    full = load_recipe("doublets-air-spaced", references)
    (shown, theirs), ours = reference_spots(full), []
    names = [one.name for one in full.references.used]
    for k, name in enumerate(names):
        with tempfile.TemporaryDirectory() as others:
            for number, other in enumerate(names):
                if other != name:
                    Path(others, f"{number}-{Path(other).name}").symlink_to(
                        (references / other).absolute()
                    )
            recipe = load_recipe("doublets-air-spaced", others, steps=steps, guided=0.15)
        network = DoubletNetwork(trained(recipe).group("network"), recipe.doublets)
        row = shown[[k]].clip(recipe.doublets.low, recipe.doublets.high)
        ours.append(doublet_spots(network, row)[0])
        print(f"{name:34} reference {theirs[k]:.2f} µm, inferred {ours[-1]:.2f} µm", flush=True)
    axes, places = figure.subplots(), np.arange(len(names))
    axes.barh(places - 0.2, theirs, 0.4, label="reference")
    axes.barh(places + 0.2, ours, 0.4, label="inferred")
    axes.set(yticks=places, yticklabels=names, xlabel="RMS spot at 100 mm (µm)")
    axes.legend()


def branches(references, steps, figure):
    """The second paper's ablation: one branch without structural losses, against eight."""
    plain = {"branches": 1, "representation_weight": 0.0}
    for changes, axes in zip((plain, {}), figure.subplots(1, 2, sharey=True), strict=True):
        recipe = load_recipe("objectives", references, steps=steps, **changes)
        weights = trained(recipe).group("network")
        network = objectives.ObjectiveNetwork(weights, recipe.glass, recipe.domain)
        lenses, _ = network.at(0.4, 3.57).infer(np.arange(0, 7432, 25))
        ours, theirs = (
            structures_of_slopes(one.slope, one.thickness)
            for one in (lenses, recipe.references.batch())
        )
        nearest = structural_distance(theirs[:, None], ours).min(1)
        print(f"{recipe.settings.branches} branch(es)")
        print(
            f"  Median distance from a reference to the nearest structure: {np.median(nearest):.3f}"
        )
        for name, value in network.scores().items():
            print(f"  {name}: {value:.4g}", flush=True)
        axes.plot(np.linspace(0, 1, ours.shape[1]), ours[:: len(ours) // 200].T, "C0", alpha=0.2)
        axes.set(
            title=f"K = {recipe.settings.branches}", xlabel="z / track", ylabel="Marginal ray slope"
        )


EXPERIMENTS = {
    "hybrid": hybrid,
    "spot-map": spot_map,
    "leave-one-out": leave_one_out,
    "branches": branches,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiment", choices=EXPERIMENTS)
    parser.add_argument("references", type=Path)
    parser.add_argument("--steps", type=int, default=800)
    parser.add_argument("--out", type=Path, default=Path("results/experiments"))
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    drawing = Figure(figsize=(11, 4), layout="constrained")
    EXPERIMENTS[given.experiment](given.references, given.steps, drawing)
    drawing.savefig(given.out / f"{given.experiment}.png", dpi=90)
