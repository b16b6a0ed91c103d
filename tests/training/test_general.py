import numpy as np
from pytest import approx

from lenswright import Spec, design, write_lens
from lenswright.designer.archive import shipped_archive
from lenswright.generator.general import GeneralNetwork
from lenswright.training.kinds import load_recipe
from lenswright.training.trainer import WEIGHTS, train

SMALL = {"width": 16, "layers": 1, "branch_width": 8, "branches": 2, "batch": 2}
SPEC = Spec(efl=50, f_number=4, half_field_deg=10, max_elements=3)


def test_training_on_an_archive_lowers_the_loss_and_serves_a_design(tmp_path):
    archive = shipped_archive()
    triplets = archive[np.flatnonzero(archive.is_glass.sum(axis=1) == 3)]
    triplets.save(tmp_path / "lenses" / "a.safetensors", {"recipe": {"kind": "archive"}})
    recipe = load_recipe("general", tmp_path / "lenses", steps=150, supervised_only=0.9, **SMALL)
    supervised = train(recipe, tmp_path, threads=1).group("curves")["supervised"]
    assert supervised[-10:].mean() < 0.8 * supervised[:3].mean()
    result = design(SPEC, time=0.2, count=1, starts="network", model=tmp_path / WEIGHTS)
    assert result.designs[0].lens.efl == approx(50, rel=1e-4) and not result.notes


def test_a_folder_of_lens_files_sets_the_domain(tmp_path):
    for one in design(SPEC, time=0.2, count=3).designs:
        write_lens(one.lens, tmp_path / "lenses" / f"{one.name}.zmx")
    recipe = load_recipe("general", tmp_path / "lenses", steps=4, **SMALL)
    network = GeneralNetwork.of(train(recipe, tmp_path, threads=1))
    typical = network.domain.mean(axis=0)
    assert network.outside(typical) == []
    assert network.outside(typical + np.eye(7)[1] * 2) == ["field"]
