import pytest
from pytest import approx

from lenswright.errors import FileError
from lenswright.formats.agf import read_agf

AGF = """CC A catalog of two
NM ONE 5 0 1.5 50 0 1
GC
ED 7.1 8.3 2.5 0 0
CD 1.5 0.01
 0.001 0 0
OD 1.8 _ 0
LD 0.3 2.5
IT 0.4 0.81 20
IT 0.5 1 20
NM TWO 1 0 1.5 0 0 2
CD 2.25
OD -1
"""


@pytest.mark.parametrize("encoding", ["ascii", "utf-16"])
def test_a_catalog_with_a_wrapped_line_and_gaps(tmp_path, encoding):
    (tmp_path / "Acme.AGF").write_text(AGF, encoding=encoding)
    one, two = read_agf(tmp_path / "Acme.AGF")
    assert (one.maker, one.status, one.relative_cost) == ("acme", "preferred", 1.8)
    assert one.index(1000) == approx(1.511)
    assert one.nd == approx(one.index(587.5618), abs=1e-6)
    assert one.internal_transmittance(400) == approx(0.9)
    assert (two.status, two.relative_cost, two.index(500)) == ("obsolete", None, 1.5)


@pytest.mark.parametrize(
    "text, message",
    [("hello", "not an AGF"), ("NM X 99\nCD 2", "'X'.*formula 99"), ("NM X 1\nCD two", "'two'")],
)
def test_a_bad_catalog_is_named(tmp_path, text, message):
    (tmp_path / "bad.agf").write_text(text)
    with pytest.raises(FileError, match=message):
        read_agf(tmp_path / "bad.agf")


def test_makers_own_catalogs(shared):
    schott = {glass.name: glass for glass in read_agf(shared / "glass" / "SCHOTT.AGF")}
    statuses = [schott[name].status for name in ("N-BK7", "BK7", "N-SK10", "BK7G18")]
    assert statuses == ["preferred", "obsolete", "special", "special"]
    assert len(read_agf(shared / "glass" / "CDGM.AGF")) == 332
