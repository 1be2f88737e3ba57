import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hpcmcmc import tables
from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.numerals import Numerals
from hpcmcmc.tables import read_numbers, read_table, write_csv

NAMES = ("density", "temperature", "line_width")


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def read(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return {name: values.tolist() for name, values in read_numbers(path, NAMES).items()}


@pytest.mark.parametrize(
    "text",
    [
        "density,temperature\n1e5,10.5\n2500,8\n",
        "\ufeffTEMPERATURE ; Density\r\n10,5;1,0E+05\r\n\r\n8;2500\r\n",
        "A grid in density\n\ndensity (cm-3)\ttemperature [K]\n# first\n1e5\t10.5\n2500\t8",
        "# density temperature\n1.0e+05 1.05e+01\n2.5e+03 8.0e+00\n",
        ",density,temperature\n0,100000.0,10.5\n1,2500.0,8.0\n",
        "| density | temperature |\n|---|---|\n| 10⁵ | 10.5 |\n| 2.5d3 | 8 |\n",
        'density,temperature\n"100,000.0",10.5,# first\ndensity,temperature\n2 500,8.\n',
    ],
)
def test_forms_of_one_table(path, text):
    assert read(path, text) == {"density": [1e5, 2500], "temperature": [10.5, 8]}


@pytest.mark.parametrize(
    "header", ["line_width", "Line width", "# line_width", "line width (km/s)"]
)
def test_a_single_column(path, header):
    assert read(path, f"{header}\n1\n\n2.5\n") == {"line_width": [1, 2.5]}


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("densty,temperature\n1,2", 1, "Did you mean density"),
        ("density,Density\n1,2", 1, "two columns"),
        ("density (m-3)\n1", 1, "own unit"),
        ("density\n1\n\nnan", 4, "not a finite number"),
        ("density\n1_0", 2, "not a finite number"),
        ("density\n1\n#DIV/0!", 3, "not a finite number"),
        ("density,temperature\n1", 2, "empty"),
        ("density\n1,5", 2, "decimal points"),
        ("density;temperature\n1,234;10", 2, "1.234 or 1234"),
        ("density;temperature\n1.234;10,5", 2, "1,234 or 1234"),
        ("density temperature\n1 2 3", 2, "Line up"),
        ("1,2\ndensity,temperature\n3,4", 1, "above the header"),
        ('density,temperature\n1,"2\n3,4\n', 2, "quote"),
        ("density\n", None, "no rows"),
        ("", None, "empty"),
        pytest.param("density," * 5000 + "\n1", 1, "too long", id="wide"),
        ("density\n1".encode("utf-16"), None, "UTF-8"),
        ("# %ECSV 1.0\n# ---\n# [\ndensity\n1", None, "ECSV"),
    ],
)
def test_faults(path, text, line, words):
    with pytest.raises(InputError) as caught:
        read(path, text)
    (fault,) = caught.value.faults
    assert (fault.file, fault.line) == (str(path), line) and words in fault.message


def test_ditto_marks_do_not_swallow_a_row(path):
    path.write_text('a,b,note\n1,2,"two\nlines"\n3,4,"\n5,6,"\n7,8,\n')
    table = read_table(path, "ab", 10)
    assert [line for line, _ in table.rows] == [2, 6]
    assert [fault.line for fault in table.faults] == [4]


def test_limits(path, monkeypatch):
    with pytest.raises(InputError) as caught:
        read(path, "density\n" + "x\n" * 5000)
    assert len(caught.value.faults) == tables.MAX_FAULTS + 1
    monkeypatch.setattr(tables, "MAX_POINTS", 1000)
    with pytest.raises(InputError, match="1,000 rows"):
        read_numbers(path, NAMES)
    with path.open("wb") as stream:
        stream.truncate(tables.MAX_BYTES + 1)
    with pytest.raises(InputError, match="MB, the limit"):
        read_numbers(path, NAMES)
    with pytest.raises(InputError, match="no such file"):
        read_numbers(path.parent, NAMES)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("\u22121.5e\u22123", -1.5e-3),
        ("1.2 \u00d7 10⁻⁵", 1.2e-5),
        (r"$1.2\times10^{5}$", 1.2e5),
        ("1.2(-5)", 1.2e-5),
        ("0,125", 0.125),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("1,234e5", 123400),
    ],
)
def test_numbers(text, value):
    assert Numerals().number(text) == value


FINITE = st.floats(allow_nan=False, allow_infinity=False)


@given(
    st.lists(st.tuples(FINITE, FINITE), min_size=1, max_size=8),
    st.sampled_from([",", ";", "\t", " | ", " ", "   "]),
    st.sampled_from(["\n", "\r\n", "\r", "\n\n", '\n# note, "odd\n']),
    st.booleans(),
)
def test_any_numbers_in_any_layout(path, rows, separator, newline, commas):
    mark = "," if commas and separator != "," else "."
    lines = [separator.join(f"{x:.17e}".replace(".", mark) for x in row) for row in rows]
    text = newline.join([f"density{separator}temperature", *lines])
    assert list(zip(*read(path, text).values(), strict=True)) == rows


@settings(max_examples=200)
@given(st.sampled_from(["", "density\n", "density  temperature\n"]), st.text('01.,;e-#" |\t\n\rK'))
def test_any_text_is_read_or_refused_in_words(path, header, text):
    try:
        columns = read(path, header + text)
    except InputError as error:
        assert all(fault.file == str(path) for fault in error.faults)
    else:
        assert columns and all(values and np.isfinite(values).all() for values in columns.values())


def test_written_numbers_read_back_exactly(path):
    values = np.random.default_rng(1).lognormal(0, 30, (50, 2)) * [1, -1]
    for rows in (values, [list(row) for row in values]):
        write_csv(path, NAMES[:2], rows)
        assert np.array_equal(np.column_stack(list(read_numbers(path, NAMES).values())), values)


def test_text_cannot_become_a_formula(path):
    risky = ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t1"]
    write_csv(path, ["@CO", "#CO", "E-", *risky], [[-1.5, None, "a,b", *risky]])
    with path.open(newline="") as stream:
        header, row = csv.reader(stream)
    escaped = [f"'{text}" for text in risky]
    assert (header, row) == (["@CO", "#CO", "E-", *escaped], ["-1.5", "", "a,b", *escaped])


def test_a_failed_write_leaves_the_old_file(tmp_path):
    def rows():
        yield [1]
        raise OSError(28, "No space left on device")

    (tmp_path / "out.csv").write_text("old")
    with pytest.raises(HpcmcmcError, match="No space"):
        write_csv(tmp_path / "out.csv", ["a"], rows())
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
