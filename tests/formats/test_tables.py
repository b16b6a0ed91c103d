import csv
import io
import random

import pytest

from lenswright.errors import FileError
from lenswright.formats.tables import csv_text, read_table

EXPECTED = [["first lens", -2.25, 1.517], ["b", 1234.5, 64.0]]
SAVED = {
    "commas": "name,a,b\nfirst lens,-2.25,1.517\nb,1234.5,64\n",
    "semicolons": "name;a;b\r\nfirst lens;-2,25;1,517\r\nb;1234,5;64\r\n",
    "tabs": "name\ta\tb\nfirst lens\t−2,25\t1,517\t\nb\t1 234,5\t64\n",
    "quoted": 'name,a,b\n"first lens","-2,25","1,517"\nb,"1.234,5",64\n',
    "typed": 'name  a   b\n"first lens"  -2,25  1,517\n  b  1234,5  64\n',
    "titled": "sep=;\nRun 3, Monday;;\n;;\nname;a;b\n\nfirst lens;-2.25;1.517\n# x\nb;1234.5;64\n",
}


def values(path):
    table = read_table(path, max_mb=1)
    _, rows = table.below(lambda cells: cells[0] == "name")
    return [[row.cells[0], *(table.number(c, row.line) for c in row.cells[1:])] for row in rows]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("form", SAVED)
def test_every_form_reads_alike(tmp_path, form, encoding):
    path = tmp_path / "table.csv"
    path.write_bytes(SAVED[form].encode(encoding))
    assert values(path) == EXPECTED


def test_a_number_that_could_be_two_is_refused(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("name\ta\tb\nx\t1,234\t2.5\n")
    with pytest.raises(FileError, match=r"line 2: '1,234' could be 1234 or 1\.234"):
        values(path)


def test_written_numbers_read_back(tmp_path):
    draw = random.Random(1)
    rows = [[f"n{i}", draw.gauss(0, 10 ** draw.randint(-8, 8)), i * 1.001] for i in range(200)]
    path = tmp_path / "table.csv"
    path.write_text(csv_text([["name", "a", "b"], *rows]))
    assert values(path) == rows


def test_text_cannot_become_a_formula():
    text = csv_text([["=1+1", " @x", "-lens", -1.5, None, "plain"]])
    assert next(csv.reader(io.StringIO(text))) == ["'=1+1", "' @x", "'-lens", "-1.5", "", "plain"]
