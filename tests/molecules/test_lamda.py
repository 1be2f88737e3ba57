import pickle
import re
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcmcmc.errors import InputError
from hpcmcmc.molecules import lamda
from hpcmcmc.molecules.catalogue import SHIPPED
from hpcmcmc.molecules.lamda import read_lamda
from hpcmcmc.radiation.protocol import CONDITIONS

SAMPLE = """!MOLECULE
13XY, made up
!MOLECULAR WEIGHT
29.0
!NUMBER OF ENERGY LEVELS
3
!LEVEL + ENERGIES(cm^-1) + WEIGHT + J
1 0.0 1.0 "0"
2 12.0 5.0 2 a ! out of order
3 4.0 3.0 1
!NUMBER OF RADIATIVE TRANSITIONS
2
!TRANS + UP + LOW + EINSTEINA(s^-1) + FREQ(GHz) + E_u(K)
1 3 1 1.5e-07 119.917 5.76
2 2 3 2.5e-06 239.834 17.27
!NUMBER OF COLL PARTNERS
2
!COLLISIONS BETWEEN
4 XY-e
!NUMBER OF COLL TRANS
1
!NUMBER OF COLL TEMPS
1
!COLL TEMPS
50.0
!TRANS + UP + LOW + COLLRATES(cm^3 s^-1)
1 3 1 1.0e-06
!COLLISIONS BETWEEN
2 XY-pH2
!NUMBER OF COLL TRANS
2
!NUMBER OF COLL TEMPS
2
!COLL TEMPS
10.0 20.0
!TRANS + UP + LOW + COLLRATES(cm^3 s^-1)
1 3 1 1.0e-11 2.0e-11
2 2 1 3.0e-11 4.0e-11
"""
UNTIDY = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "tabs": lambda text: re.sub(" +", "\t", text),
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \n"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "Fortran's D": lambda text: re.sub(r"(?<=\d)[eE]-", "D-", text),
    "Fortran's bare exponent": lambda text: re.sub(r"(?<=\d)[eE]-", "-0", text),
    "no headings": lambda text: re.sub(r"(?m)^!.*\n", "", text),
    "headings without marks": lambda text: re.sub(r"(?m)^! *(?=NUMBER)", "", text),
    "notes": lambda text: text + "\nNOTES: see\n1999, A&A",
}


def read(folder, text):
    (folder / "xy.dat").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_lamda(folder / "xy.dat")


def contents(molecule):
    return [
        np.asarray(value).tolist()
        for part in (molecule, *molecule.collisions)
        for key, value in vars(part).items()
        if key not in ("path", "fingerprint", "collisions")
    ]


def test_values(tmp_path):
    molecule = read(tmp_path, SAMPLE)
    assert molecule.frequency.tolist() == [119.917, 239.834]
    assert molecule.upper_energy == pytest.approx([5.755, 17.265], abs=1e-3)
    assert molecule.einstein_a.tolist() == [1.5e-7, 2.5e-6]
    assert (molecule.upper.tolist(), molecule.lower.tolist()) == ([2, 1], [0, 2])
    assert molecule.labels == ("1 - 0", "2_a - 1")
    assert molecule.collision_temperatures == (10, 20)
    assert molecule.partners == ("electrons", "para_h2", "ortho_h2")
    assert molecule.collisions[1].rates.tolist() == [[1e-11, 2e-11], [3e-11, 4e-11]]


def test_missing_frequencies_come_from_the_levels(tmp_path):
    molecule = read(tmp_path, SAMPLE.replace(" 119.917 5.76", ""))
    assert molecule.frequency == pytest.approx([4 * 29.9792458, 239.834])


@pytest.mark.parametrize(
    ("first", "second", "densities"),
    [
        (3, 2, [("ortho_h2",), ("para_h2",)]),
        (1, 2, [("ortho_h2",), ("para_h2",)]),
        (3, 1, [("ortho_h2",), ("para_h2",)]),
        (6, 3, [("helium",), ("para_h2", "ortho_h2")]),
    ],
)
def test_all_h2_is_counted_once(tmp_path, first, second, densities):
    text = SAMPLE.replace("4 XY-e", f"{first} A").replace("2 XY-pH2", f"{second} B")
    assert [table.densities for table in read(tmp_path, text).collisions] == densities


@pytest.mark.parametrize("change", UNTIDY)
def test_an_untidy_file_gives_the_clean_result(tmp_path, change):
    assert contents(read(tmp_path, UNTIDY[change](SAMPLE))) == contents(read(tmp_path, SAMPLE))


def test_a_comment_may_be_in_another_encoding(tmp_path):
    text = ("! Schöier\n" + SAMPLE).encode("latin-1")
    assert contents(read(tmp_path, text)) == contents(read(tmp_path, SAMPLE))


@pytest.mark.parametrize("source", ["shipped", "shared", "spectralradex"])
def test_published_files_read_also_with_blank_lines_and_tabs(source, request, tmp_path):
    if source == "spectralradex":
        spec = find_spec(source) or pytest.skip("spectralradex is not installed")
        folder = Path(spec.origin).parent / "radex/data"
    else:
        folder = SHIPPED if source == "shipped" else request.getfixturevalue(source) / "data/lamda"
    paths = list(folder.glob("*.dat"))
    assert len(paths) >= 8
    for path in paths:
        molecule = read_lamda(path)
        assert set(molecule.partners) <= set(CONDITIONS)
        untidy = UNTIDY["blank lines"](UNTIDY["tabs"](path.read_text()))
        assert contents(read(tmp_path, untidy)) == contents(molecule)


@pytest.mark.parametrize(
    ("old", "new", "line", "message"),
    [
        ("LEVELS\n3", "LEVELS\n2", 10, "is the count above"),
        ("LEVELS\n3", "LEVELS\n4", 12, "Expected 3 numbers"),
        ("LEVELS\n3", "LEVELS\n3000000000", 6, "from 2 to 3000"),
        ("3 4.0 3.0", "4 4.0 3.0", 10, "numbered"),
        ("3 4.0 3.0", "3 4,0 3.0", 10, "Expected 3 numbers"),
        ("3 4.0 3.0", "3 4.0 0", 10, "weight"),
        ("2 2 3 2.5e-06", "2 2 4 2.5e-06", 15, "from 1 to 3"),
        ("2 2 3 2.5e-06", "2 3 2 2.5e-06", 15, "must lie above"),
        ("2.5e-06", "-2.5e-06", 15, "Einstein A"),
        ("239.834", "n/a", 15, "frequency"),
        ("4 XY-e", "8 XY-e", 19, "1 to 7"),
        ("4 XY-e", "2 XY-e", 29, "twice"),
        ("1 3 1 1.0e-06", "1 3 1 1.0e-06\n2 2 1 1.0e-06", 28, "partner's number"),
        ("TRANS\n2", "TRANS\n1", 38, "more rows"),
        ("10.0 20.0", "20.0 10.0", 35, "rise"),
        ("4.0e-11", "nan", 38, "Expected 5 numbers"),
        (" 4.0e-11", "", 38, "Expected 5 numbers"),
        ("4.0e-11", "-4.0e-11", 38, "negative"),
        ("2 2 1 3.0e-11 4.0e-11\n", "", 37, "ends too soon"),
    ],
)
def test_a_fault_is_given_with_its_file_and_line(tmp_path, old, new, line, message):
    with pytest.raises(InputError, match=rf"xy\.dat, line {line}: .*{message}"):
        read(tmp_path, SAMPLE.replace(old, new))


def test_unreadable_empty_and_oversized_files(tmp_path):
    for path in (tmp_path, tmp_path / "absent.dat"):
        with pytest.raises(InputError, match="Cannot be read"):
            read_lamda(path)
    with pytest.raises(InputError, match="ends too soon"):
        read(tmp_path, "")
    with (tmp_path / "huge.dat").open("wb") as file:
        file.truncate(lamda.MAX_BYTES + 1)
    with pytest.raises(InputError, match="larger than 100 MB"):
        read_lamda(tmp_path / "huge.dat")


def test_identity_follows_the_contents(tmp_path):
    molecule = read(tmp_path, SAMPLE)
    assert read_lamda(molecule.path) is molecule
    assert not molecule.frequency.flags.writeable
    edited = read(tmp_path, SAMPLE.replace("4.0e-11", "5.0e-11"))
    assert edited.fingerprint != molecule.fingerprint
    assert len({molecule, pickle.loads(pickle.dumps(molecule)), edited}) == 2


@given(st.integers(0, len(SAMPLE)), st.integers(0, 40), st.text("019.-+eD! \nx\0", max_size=6))
def test_a_damaged_file_is_refused_or_sound(tmp_path_factory, start, length, patch):
    try:
        molecule = read(
            tmp_path_factory.mktemp("x"), SAMPLE[:start] + patch + SAMPLE[start + length :]
        )
    except InputError as error:
        assert error.faults[0].file.endswith("xy.dat")
    else:
        assert (molecule.upper_energy > molecule.level_energy[molecule.lower]).all()
        assert (molecule.frequency > 0).all()
        assert all((table.rates >= 0).all() for table in molecule.collisions)
