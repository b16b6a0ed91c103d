import json

import numpy as np
import pytest
from pytest import approx
from random_lenses import GLASS
from safetensors.numpy import save_file

from lenswright.errors import FileError
from lenswright.generator.glass_models import FOUR_LINES_NM, BoundedGlass, as_glass, model_indices
from lenswright.generator.stored import FORMAT, Stored
from lenswright.generator.structure import structural_distance, structures
from lenswright.glass.catalog import bundled


def test_catalog_components_are_white_and_a_real_glass_has_no_distance():
    assert np.cov(GLASS.catalog.T, bias=True) == approx(np.eye(4), abs=1e-8)
    indices = bundled().get("ohara:S-FPL53").index(FOUR_LINES_NM)
    assert GLASS.distance_to_catalog(GLASS.components(indices)[None]) == approx(0, abs=1e-5)
    assert as_glass(indices).index(FOUR_LINES_NM) == approx(model_indices(indices), abs=1e-9)
    assert model_indices(indices) == approx(indices, abs=5e-5)


def test_the_bounded_model_gives_back_f2():
    model, indices = BoundedGlass.fitted(), bundled().get("schott:F2").index(FOUR_LINES_NM[:3])
    assert model.indices(model.variables(indices)) == approx(indices, abs=2e-5)


def test_a_thin_lens_has_the_slope_minus_one_throughout():
    thin = structures(np.array([[2.0, 0.0]]), np.array([[0.0, 1.0]]), np.array([[1.5, 1.0]]))
    assert thin == approx(-1)
    assert structural_distance(thin, thin + 0.25) == approx(0.25)


def test_files_of_other_kinds_and_later_versions_are_refused(tmp_path):
    path = tmp_path / "network"
    Stored({"a.b": np.ones(2)}, {"recipe": {"kind": "doublets"}}).save(path)
    assert Stored.load(path, "doublets").group("a")["b"].tolist() == [1, 1]
    with pytest.raises(FileError, match="one for objectives is needed"):
        Stored.load(path, "objectives")
    for damaged in (path.read_bytes()[:-3], b"", b"not weights at all"):
        path.write_bytes(damaged)
        with pytest.raises(FileError, match="not a file that"):
            Stored.load(path)
    later = json.dumps({"version": 2, "recipe": {"kind": "doublets"}})
    save_file({"a": np.ones(1)}, path, {FORMAT: later})
    with pytest.raises(FileError, match="later Lenswright"):
        Stored.load(path)
