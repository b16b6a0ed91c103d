import numpy as np
import pytest
from pytest import approx

from lenswright import InputError, Spec, design
from lenswright.designer.adoption import adopt
from lenswright.designer.archive import Archive, shipped_archive
from lenswright.designer.archive_build import build_archive
from lenswright.designer.problem import Problem
from lenswright.designer.sources import choose_starts
from lenswright.designer.stages import exploring
from lenswright.designer.walk import REFINE
from lenswright.designer.workers import Job, Workers

CAMERA = {"efl": 30, "f_number": 2.5, "half_field_deg": 22, "glasses": ["ohara"], "goal": "spot"}


def first_starts(spec, source, batches=6):
    problem = Problem.of(spec)
    worker = Workers(problem, 1)
    starts = choose_starts(problem, source, None)[0](worker, np.random.default_rng(0))
    return worker, np.concatenate([one for one, _ in zip(starts, range(batches), strict=False)])


@pytest.mark.parametrize("source", ["network", "archive"])
def test_learned_starts_optimise_to_better_lenses_than_random_ones(source):
    def median_cost(name):
        worker, lenses = first_starts(Spec(**CAMERA, max_elements=8), name)
        lenses, _ = worker.run(exploring(worker.problem), Job(REFINE, lenses, 0, 40, 3e-3))
        return np.median(lenses["cost"])

    assert median_cost(source) < median_cost("random") + np.log(0.7)


@pytest.mark.parametrize("source", ["network", "archive", "random"])
@pytest.mark.parametrize("sequence", [(1, 1, 1), (1, 2, 1, 1)])
def test_starts_keep_a_fixed_sequence(source, sequence):
    _, lenses = first_starts(Spec(**CAMERA, sequence=sequence), source)
    for glass in lenses["glass"]:
        runs = "".join("g" if row else " " for row in glass).split()
        assert tuple(map(len, runs)) == sequence


def test_a_lens_adopted_on_its_own_glass_is_unchanged():
    spec = Spec(**CAMERA, max_elements=5)
    worker, lenses = first_starts(spec, "random")
    lenses["spot"] = 1
    kept = Archive.of(worker.problem, lenses)
    again = adopt(worker.problem, kept.curvature, kept.thickness, kept.index, kept.last, kept.stop)
    assert worker.problem.indices[again["glass"]] == approx(worker.problem.indices[lenses["glass"]])
    assert again["curvature"] == approx(lenses["curvature"], rel=1e-5)


def test_outside_the_domain_random_starts_are_used_and_noted():
    result = design(Spec(efl=500, f_number=100, half_field_deg=1, max_elements=2), time=0.2)
    assert "not trained for this aperture" in result.notes[0] and result.designs


def test_a_model_is_refused_where_it_would_be_ignored(tmp_path):
    with pytest.raises(InputError, match="only with"):
        design(Spec(**CAMERA), starts="random", model=tmp_path / "weights.safetensors")


def test_a_resumed_archive_is_the_unbroken_one(tmp_path, monkeypatch):
    monkeypatch.setattr("lenswright.designer.archive_build._STEP", 2)
    monkeypatch.setattr("lenswright.designer.archive_build._WORK_AN_ELEMENT", 1500)
    whole = build_archive(tmp_path / "whole", 4, seed=3, threads=2)
    build_archive(tmp_path / "parts", 2, seed=3)
    resumed = build_archive(tmp_path / "parts", 4, seed=3, resume=True)
    assert len(whole) >= 3
    for name, array in vars(whole).items():
        assert np.array_equal(array, getattr(resumed, name))
        assert np.array_equal(array, getattr(Archive.load(tmp_path / "parts")[0], name))


def test_the_shipped_archive_covers_every_element_count():
    assert set(shipped_archive().is_glass.sum(axis=1)) == set(range(1, 13))


def test_an_archive_of_objectives_is_not_resumed_as_a_general_one(tmp_path, monkeypatch):
    monkeypatch.setattr("lenswright.designer.archive_build._WORK_AN_ELEMENT", 300)
    built = build_archive(tmp_path / "objectives", 1, objectives=True)
    assert built.is_glass.sum(axis=1).max() >= 7 and np.degrees(built.limits[:, 1]).max() < 4.9
    with pytest.raises(InputError, match="began with --objectives"):
        build_archive(tmp_path / "objectives", 2, resume=True)
