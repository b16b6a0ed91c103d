import math
from pathlib import Path

import numpy as np
import pytest
from pytest import approx

from lenswright import FileError, InfeasibleError, InputError, Spec
from lenswright.designer.limits import limits_in_force
from lenswright.designer.problem import Problem
from lenswright.designer.random_specs import random_spec

BASE = {"efl": 50, "f_number": 4, "half_field_deg": 10}
TEXT = 'efl = 50\nf_number = 4 # ±°\nhalf_field_deg = 10\nwavelengths = ["d", 486.1]\n'


def test_every_aperture_and_field_key_means_the_same():
    height = 50 * math.tan(math.radians(10))
    for keys in ({"f_number": 4}, {"na": 0.125}, {"entrance_pupil": 12.5}):
        spec = Spec(efl=50, image_height=height, **keys)
        assert (spec.pupil_diameter, spec.field_deg) == approx((12.5, 10))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"max_elemnts": 3}, "Did you mean 'max_elements'"),
        ({"focal_length": 3}, "Did you mean 'efl'"),
        ({"min_air_gap": 1}, r"move it under \[limits\]"),
        ({"limits": {"max_elements": 3}}, r"move it above \[limits\]"),
        ({"limits": {"min_airgap": 3}}, "Did you mean 'min_air_gap'"),
        ({"limits": {"min_air_gap": -1}}, "min_air_gap = -1"),
        ({"object_distance": 300, "object_window": {"gap": 1}}, "object_window.thickness is req"),
        ({"wavelengths": [0.55]}, "looks like µm.*550"),
        ({"wavelengths": ["x"]}, "'x' is neither"),
        ({"wavelengths": [math.nan]}, "nan is outside"),
        ({"wavelengths": []}, "1 to 10"),
        ({"efl": math.nan}, "efl = nan"),
        ({"efl": -50}, "efl = -50"),
        ({"efl": True}, "efl cannot be true"),
        ({"na": 0.1}, "not f_number and na together"),
        ({"f_number": 0.7}, "f/0.7"),
        ({"half_field_deg": None}, "one of half_field_deg, image_height"),
        ({"half_field_deg": 50}, "half_field_deg = 50"),
        ({"max_elements": 13}, "max_elements = 13"),
        ({"min_elements": 5, "max_elements": 3}, "min_elements = 5 is above"),
        ({"sequence": "2-2", "max_elements": 3}, "sequence has 4"),
        ({"sequence": "two"}, "not a sequence"),
        ({"glasses": ["schott:X-*"]}, r"'schott:X-\*' matches nothing"),
    ],
)
def test_bad_values_are_named(change, message):
    with pytest.raises(InputError, match=message):
        Problem.of(Spec(**BASE | change))


@pytest.mark.parametrize(
    ("limits", "message"),
    [
        ({"min_working_distance": 90, "max_total_track": 80}, "min_working_distance = 90 is above"),
        ({"min_center_thickness": 5, "max_center_thickness": 4}, "max_center_thickness = 4"),
        (
            {"min_center_thickness": 9, "min_working_distance": 40, "max_total_track": 60},
            "need 67 mm.*max_total_track = 60",
        ),
    ],
)
def test_conflicting_limits_are_named(limits, message):
    with pytest.raises(InfeasibleError, match=message):
        limits_in_force(Spec(**BASE, min_elements=3, limits=limits))


def test_a_default_never_conflicts_with_a_given_limit():
    random = np.random.default_rng(0)
    for _ in range(200):
        full = random_spec(random)
        given = full.limits.model_dump(exclude_none=True)
        kept = {name: limit for name, limit in given.items() if random.random() < 0.4}
        limits = limits_in_force(Spec(**full.model_dump() | {"limits": kept}))
        assert limits.items() >= kept.items()
        assert min(limits.values()) > 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_reads_alike_however_it_was_saved(tmp_path, encoding):
    text = TEXT.replace("efl", "EFL").replace('"d"', '"d "').replace("\n", "\r\n\r\n")
    (tmp_path / "spec.toml").write_bytes(text.encode(encoding))
    assert Spec.load(tmp_path / "spec.toml") == Spec(**BASE, wavelengths=[587.5618, 486.1])


def test_a_decimal_comma_is_pointed_out(tmp_path):
    (tmp_path / "spec.toml").write_text(TEXT.replace("= 4", "= 2,8"), encoding="utf-8")
    with pytest.raises(FileError, match=r"decimal point.*f_number = 2,8"):
        Spec.load(tmp_path / "spec.toml")


def test_the_examples_are_valid():
    examples = (Path(__file__).parents[2] / "examples").glob("*.toml")
    paths = [path for path in examples if "\nefl =" in path.read_text(encoding="utf-8")]
    assert len([Problem.of(Spec.load(path)) for path in paths]) >= 3


def test_glass_that_absorbs_the_band_is_chosen_only_by_name():
    def names(*patterns):
        spec = Spec(**BASE, wavelengths=["d", 380], glasses=patterns)
        return {glass.name for glass in Problem.of(spec).glasses[1:]}

    # Schott's data sheets, for 10 mm at 380 nm: N-BK7 passes 99%, and N-SF57 about 30%.
    assert "N-BK7" in names("schott") and "N-SF57" not in names("schott")
    assert "N-SF57" in names("schott:N-SF57")


def test_a_formula_that_starts_at_the_h_line_serves_400_nm():
    spec = Spec(**BASE, wavelengths=[550, 400], glasses=["ohara:S-TIH*"])
    assert "S-TIH6" in {glass.name for glass in Problem.of(spec).glasses[1:]}
