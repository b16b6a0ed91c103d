import tomllib
from dataclasses import replace

import pytest

from lenswright.errors import GlassError, InputError
from lenswright.glass.catalog import DESIGN_MAKERS, bundled


def names(*patterns, exclude=()):
    return {glass.name for glass in bundled().select(patterns, exclude)}


def test_lookup_is_exact_and_follows_the_makers_order():
    catalog = bundled()
    assert catalog.get("n-bk7").name == "N-BK7"
    assert catalog.get("BK1").nd == pytest.approx(1.51009, abs=1e-5)  # BK10 has 1.49782
    assert catalog.get("F2", ["cdgm", "schott"]).nd == pytest.approx(1.61293, abs=1e-5)
    assert catalog.get("Schott:F2").nd == pytest.approx(1.62004, abs=1e-5)
    with pytest.raises(GlassError, match="nearest name is schott:N-BK7"):
        catalog.get("N-BK77")


def test_every_glass_has_an_index_throughout_its_range():
    for maker in DESIGN_MAKERS:
        for glass in bundled().glasses(maker):
            low, high = glass.index(glass.range_nm)
            assert low > glass.nd > high, glass


def test_any_gives_only_glass_on_sale_from_the_four_makers():
    glasses = bundled().select()
    assert {glass.maker for glass in glasses} == set(DESIGN_MAKERS)
    assert {glass.status for glass in glasses} == {"standard", "preferred"}
    unfit = {"BK7", "BK7G18", "N-SK10", "REALVIEW_2.0", "MP-FCD1-M20", "D-K9-25", "N-LAK28"}
    assert not unfit & {glass.name for glass in glasses}


def test_patterns_in_any_letter_case():
    assert names("SCHOTT:n-bk?") == {"N-BK7"}
    assert names("any:*FPL5[13]") == {"S-FPL51", "S-FPL53"}
    assert names("schott:N-BK*", exclude=["Schott:*ht*"]) == {"N-BK7", "N-BK10"}


def test_a_name_spelled_out_gives_special_glass():
    assert names("schott:BK7G18", "schott:N-LAK28", "misc:CAF2") == {"BK7G18", "N-LAK28", "CAF2"}


def test_a_name_that_two_chosen_makers_share_is_left_out():
    assert "F2" in names("schott") & names("schott", "ohara") & names("schott:F2", "cdgm")
    assert "F2" not in names("schott", "cdgm")


@pytest.mark.parametrize(
    "patterns, exclude, message",
    [
        (["schott:XYZ*"], [], "'schott:XYZ\\*' matches nothing"),
        (["shott"], [], "'shott' is not a maker"),
        (["N-BK7"], [], "Did you mean 'schott:N-BK7'"),
        (["schott:BK7"], [], "only obsolete"),
        (["hikari"], [], "spell out its name"),
        (["any"], ["schott:N-BK77"], "'schott:N-BK77' matches nothing"),
        (["schott"], ["any"], "No glass is left"),
    ],
)
def test_bad_patterns_are_named(patterns, exclude, message):
    with pytest.raises(InputError, match=message):
        bundled().select(patterns, exclude)


def test_added_glass_takes_precedence_and_leaves_the_rest():
    melt = replace(bundled().get("N-BK7"), nd=1.517)
    catalog = bundled().with_glasses([melt])
    assert catalog.get("N-BK7") == melt != bundled().get("N-BK7")
    assert catalog.get("N-SF6") == bundled().get("N-SF6")


def test_the_benchmark_specifications_have_their_glass(shared):
    for path in (shared / "specs").glob("*.toml"):
        spec = tomllib.loads(path.read_text(encoding="utf-8"))
        chosen = names(*spec["glasses"], exclude=spec.get("exclude_glasses", []))
        assert len(chosen) == (10 if "published" in path.name else 81)
