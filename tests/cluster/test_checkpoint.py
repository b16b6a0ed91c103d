from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from lenswright.designer import driver
from lenswright.designer.checkpoint import Checkpoint
from lenswright.designer.problem import Problem
from lenswright.designer.search import Search
from lenswright.designer.sources import choose_starts
from lenswright.designer.workers import Workers
from lenswright.errors import FileError


class Killed(Exception):
    pass


def killed_after(share):
    def progress(state):
        if state.done > share:
            raise Killed

    return progress


@pytest.fixture(autouse=True)
def _save_after_every_round(monkeypatch):
    monkeypatch.setattr("lenswright.designer.checkpoint._LEAST_SECONDS", 0)
    monkeypatch.setattr("lenswright.designer.checkpoint._SHARE", 0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "search.safetensors"


@pytest.fixture(scope="module")
def new_search(triplet):
    problem = Problem.of(triplet)
    workers, (starts, _) = Workers(problem, 1), choose_starts(problem, "model", None)
    return lambda: Search(workers, starts, 1), problem


def test_a_search_killed_in_every_phase_ends_as_the_unbroken_one(short_design, unbroken, path):
    for share in (0.0, 0.4, 0.9):
        with pytest.raises(Killed):
            short_design(checkpoint=path, progress=killed_after(share))
    result = short_design(checkpoint=path)
    assert result.designs == unbroken.designs
    assert "went on from its checkpoint" in result.notes[0]


def test_a_checkpoint_holds_all_that_a_search_changes(new_search, path):
    make, problem = new_search
    search = make()
    for done in (0.0, 0.3, 0.5, 0.9, 0.95):
        search.advance(done, 1e4)
        path.unlink(missing_ok=True)
        Checkpoint(path, problem, {}).save_if_due(search, done, 7.0)
        assert Checkpoint(path, problem, {}).resume(restored := make()) == (done, 7.0)
        for name, value in vars(search).items():
            if name not in ("_starts", "_random"):
                assert _plain(getattr(restored, name)) == _plain(value), name
        assert restored._random.bit_generator.state == search._random.bit_generator.state


def test_a_restored_search_goes_on_with_the_starts_not_yet_tried(new_search):
    make, _ = new_search
    search, restored = make(), make()
    search.advance(0, 1e4)
    restored.restore(search.state())
    for one in (search, restored):
        one.advance(0, 1e4)
    assert np.array_equal(restored.archive["cost"], search.archive["cost"])


def _plain(value):
    if hasattr(value, "sampling"):
        return _plain(value.sampling), _plain(value.limits), value.stiffness
    return value.tobytes() if isinstance(value, np.ndarray | np.void) else value


def test_a_search_by_the_clock_runs_for_the_time_that_is_left(short_design, path, monkeypatch):
    seconds = count(step=100)  # by this clock a round takes 100 s
    monkeypatch.setattr(driver, "clock", SimpleNamespace(monotonic=lambda: next(seconds)))
    monkeypatch.setattr(driver, "_finishing_seconds", lambda *_: 0)
    with pytest.raises(Killed):
        short_design(time=500, checkpoint=path, progress=killed_after(0.5))
    states = []
    result = short_design(time=500, checkpoint=path, progress=states.append)
    assert [state.done for state in states if state.phase == "searching"] == [0.8, 1.0]
    assert result.stop_reason == "time up"


def test_another_search_is_refused_by_name(short_design, triplet, path, monkeypatch):
    with pytest.raises(Killed):
        short_design(checkpoint=path, progress=killed_after(0))
    content = path.read_bytes()
    for words, options in {
        "seed is 5, where this one's is 6": {"seed": 6},
        "time is not given": {"time": 9},
        "source of starts is model": {"starts": "random"},
        "f_number is 5": {"spec": triplet.model_copy(update={"f_number": 6})},
    }.items():
        with pytest.raises(FileError, match=words):
            short_design(checkpoint=path, **options)
    for name, words in {"__version__": "Lenswright version", "VERSION": "format version"}.items():
        monkeypatch.setattr(f"lenswright.designer.checkpoint.{name}", 9)
        with pytest.raises(FileError, match=words):
            short_design(checkpoint=path)
    assert path.read_bytes() == content


def test_a_damaged_file_and_lenses_out_of_bounds_are_refused(new_search, path):
    make, problem = new_search
    search, random = make(), np.random.default_rng(0)
    search.advance(0, 1e4)
    Checkpoint(path, problem, {}).save_if_due(search, 0.1, 1.0)
    whole, state = path.read_bytes(), search.state()
    damaged = [b"", b"efl = 50", whole[:100], whole[:-1]]
    for place in random.integers(len(whole) - 10_000, len(whole), 10):
        damaged.append(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
    for content in damaged:
        path.write_bytes(content)
        with pytest.raises(FileError, match="damaged"):
            Checkpoint(path, problem, {})
    wrong = {"last": 64, "stop": -1, "glass": 2047, "origin": 1, "used_terms": 129, "cost": np.nan}
    for column, value in [*wrong.items(), ("glass", 0), ("glass", 1), ("last", 40)]:
        lenses = state.archive.copy()
        lenses[column][-1] = value
        search.restore(replace(state, archive=lenses, batches_drawn=0))
        path.unlink()
        Checkpoint(path, problem, {}).save_if_due(search, 0.1, 1.0)  # so its checksum is right
        with pytest.raises(FileError, match="damaged"):
            Checkpoint(path, problem, {})


def test_a_file_that_appears_meanwhile_is_not_overwritten(new_search, path):
    make, problem = new_search
    checkpoint = Checkpoint(path, problem, {})
    path.write_text("another's")
    with pytest.raises(FileError, match="Another search"):
        checkpoint.save_if_due(make(), 0.1, 1.0)
    assert path.read_text() == "another's"
