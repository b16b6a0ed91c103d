import subprocess
import sys
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from pytest import approx
from random_lenses import SEQUENCES, TOKENS, decoded, random_outputs

from lenswright.errors import FileError, InputError
from lenswright.formats.lens_files import write_lens
from lenswright.generator import stacked, transformer
from lenswright.generator.doublets import DoubletNetwork
from lenswright.generator.glass_models import FOUR_LINES_NM, as_glass
from lenswright.generator.objectives import ObjectiveNetwork, infer_outputs
from lenswright.generator.stored import SHIPPED, Stored
from lenswright.glass.glass import model_glass
from lenswright.lens.prescription import Surface

torch = pytest.importorskip("torch", reason="needs the train extra")
from lenswright.training import doublets, objectives, trainer  # noqa: E402
from lenswright.training.kinds import load_recipe  # noqa: E402
from lenswright.training.newton import minimize  # noqa: E402
from lenswright.training.references import as_reference  # noqa: E402
from lenswright.training.structural import structural_losses  # noqa: E402

SMALL_DOUBLETS = {"stack": 2, "layers": 2, "width": 16, "batch": 16}
SMALL_OBJECTIVES = {"branches": 2, "width": 16, "layers": 1, "branch_width": 8, "batch": 6}


@pytest.fixture(autouse=True)
def no_scores(monkeypatch):
    """The card's figures take longer than these runs."""
    for recipe in (doublets.DoubletRecipe, objectives.Objectives):
        monkeypatch.setattr(recipe, "scores", lambda *_: {})


@pytest.fixture(scope="module")
def references(tmp_path_factory):
    folder, network = tmp_path_factory.mktemp("references"), ObjectiveNetwork.load()
    for branch in range(4):
        write_lens(network.at(0.4, 3.5).lens(branch, 900 * branch, 10), folder / f"{branch}.zmx")
    write_lens(DoubletNetwork.load("cemented").lens(100, 4, 1), folder / "doublet.ZMX")
    (folder / "broken.zmx").write_text("not a lens")
    return folder


def test_both_forward_passes_agree_between_numpy_and_torch():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(len(SEQUENCES), 3)).astype(np.float32)
    for weights, run in [
        (
            transformer.initial_weights(transformer.Shape(3, 6, 2, 16, 2, 2, 8), rng),
            lambda w, x: infer_outputs(w, TOKENS, x),
        ),
        (stacked.initial_weights(3, 5, 4, 3, 8, rng), stacked.forward),
    ]:
        tensors = {name: torch.tensor(array) for name, array in weights.items()}
        assert run(tensors, torch.tensor(inputs)).numpy() == approx(run(weights, inputs), abs=1e-5)


@pytest.mark.parametrize(
    ("name", "sizes", "used"),
    [("doublets-cemented", SMALL_DOUBLETS, 1), ("objectives", SMALL_OBJECTIVES, 4)],
)
def test_training_learns_and_resumes_exactly(name, sizes, used, references, tmp_path):
    recipe = load_recipe(name, references, steps=90, learning_rate=0.02, guided=0.5, **sizes)
    assert recipe.data["Reference count"] == used
    assert any("broken.zmx" in note for note in recipe.notes)
    whole = trainer.train(recipe, tmp_path / "whole", threads=1)
    spots = whole.arrays["curves.log spot"]
    assert spots[-5:].mean() < spots[:5].mean() - np.log(3)

    def interrupt(state):
        if state.step == 37:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        trainer.train(recipe, tmp_path / "cut", threads=1, checkpoint_seconds=0, progress=interrupt)
    with pytest.raises(FileError, match="--resume"):
        trainer.train(recipe, tmp_path / "cut")
    with pytest.raises(InputError, match="another recipe"):
        trainer.train(load_recipe(name, references, **sizes), tmp_path / "cut", resume=True)
    steps = []
    resumed = trainer.train(
        recipe, tmp_path / "cut", threads=1, resume=True, progress=lambda s: steps.append(s.step)
    )
    assert steps == list(range(38, 91))
    for key, array in whole.arrays.items():
        assert np.array_equal(resumed.arrays[key], array), key


def test_the_command_survives_a_kill(command, references, tmp_path):
    recipe, out = tmp_path / "mine.toml", tmp_path / "run"
    keys = "".join(f"{key} = {value}\n" for key, value in SMALL_DOUBLETS.items())
    recipe.write_text(
        "Kind = 'Doublets'\nform = 'cemented'\noptimizer = 'adam'\nsteps = 300\n"
        f"references = '{references}'\n{keys}"
    )
    arguments = ["train", recipe, "--out", out, "--threads", "1"]
    with subprocess.Popen([Path(sys.executable).with_name("lenswright"), *arguments]) as process:
        while process.poll() is None and not (out / "curves.html").exists():
            time.sleep(0.01)
        process.kill()
    assert not (out / trainer.WEIGHTS).exists()
    run = command(*arguments, "--resume")
    assert run.returncode == 0, run.stderr
    assert "doublet.ZMX" in (out / trainer.CARD).read_text(encoding="utf-8")
    assert "Step 300 of 300" in (out / "curves.html").read_text(encoding="utf-8")
    unbroken = trainer.train(load_recipe(recipe), tmp_path / "unbroken", threads=1)
    for name, array in DoubletNetwork.load(out / trainer.WEIGHTS).weights.items():
        assert np.array_equal(unbroken.arrays[f"network.{name}"], array)


@pytest.mark.parametrize("name", ["doublets-cemented", "doublets-air-spaced", "objectives"])
def test_shipped_recipes_are_those_of_the_shipped_weights(name):
    stated = load_recipe(name).settings.model_dump(mode="json", exclude={"references"})
    assert stated == Stored.load(SHIPPED / f"{name}.safetensors").about["recipe"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps = 5", "needs a kind"),
        ("kind = 'objectives'\nsteps = 5\nbrunches = 2", "Did you mean 'branches'"),
        ("kind = 'objectives'\nsteps = 5\nna = [0.4, 0.3]", "lower and then a higher"),
        ("kind = 'doublets'\nsteps = 5", "form is required"),
        ("kind = 'objectives'\nsteps = 5\nreferences = '.'", "No lens in"),
    ],
)
def test_a_wrong_recipe_is_explained(text, message, tmp_path):
    (tmp_path / "recipe.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path / "recipe.toml")


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_cuda_without_a_gpu_is_explained(tmp_path):
    with pytest.raises(InputError, match="No GPU"):
        trainer.train(load_recipe("doublets-cemented"), tmp_path, device="cuda")


def test_a_reference_loses_its_scale_dummy_surfaces_and_cover_glass():
    lenses = decoded(random_outputs(0))
    lens = lenses.lens(1, list(map(as_glass, lenses.index[1])), FOUR_LINES_NM, 50.0)
    cover = (Surface(0, 0.17, model_glass(1.52, 55)), Surface())
    padded = replace(lens, surfaces=(Surface(0, 9), *lens.surfaces, *cover), stop=lens.stop + 1)
    reference = as_reference("", padded)
    assert reference.sequence == SEQUENCES[1]
    assert (reference.pupil_diameter, reference.half_field_rad) == approx((0.25, np.radians(6)))
    assert [s.thickness for s in reference.surfaces] == approx(lenses.thickness[1, : lens.stop + 5])


def test_structural_losses_by_hand():
    levels = torch.tensor([[0.0, 0.0, 0.3], [0.2, 0.2, 0.2]], dtype=torch.float64)  # means 0.1, 0.2
    losses = structural_losses(levels[..., None].expand(2, 3, 51), torch.zeros(2, 51))
    assert losses["diversity"].item() == approx((0.25 - 0.1) / 2)
    assert losses["adherence"].item() == approx((0.2 - 0.1) / 6)
    assert losses["representation"].item() == approx((0.25 + 3 * 0.15) / 6)


def test_newton_finds_the_minimum_of_rosenbrocks_function():
    def valley(x):
        return (1 - x[:, 0]) ** 2 + 100 * (x[:, 1] - x[:, 0] ** 2) ** 2

    assert minimize(valley, np.array([[-1.2, 1.0], [2.0, -3.0]]), 60) == approx(1, abs=1e-5)
