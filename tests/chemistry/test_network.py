"""Reading networks."""

import csv
import io
import shutil

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hpcmcmc.chemistry.network import table
from hpcmcmc.chemistry.network.formula import composition
from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.errors import InputError
from hpcmcmc.model.engines import network_folder

SPECIES = {"E-": (0, 0), "C": (12, 0), "C+": (12, 0), "CH": (13, 0), "#CH": (13, 925)}
REACTIONS = [
    ("C+ E-", "C PHOTON", 2.4e-12, -0.3, 0),
    ("C H", "CH", 1e-17, 0.5, 12.5),
    ("CH FREEZE", "#CH", 1, 0, 0),
    ("#CH THERM", "CH", 1, 0, 925),
]
reuse_fixtures = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])


@pytest.mark.parametrize(
    ("name", "atoms", "charge"),
    [
        ("HCO+", {"H": 1, "C": 1, "O": 1}, 1),
        ("@CH3OH", {"C": 1, "H": 4, "O": 1}, 0),
        ("SIS", {"SI": 1, "S": 1}, 0),
        ("HEH+", {"HE": 1, "H": 1}, 1),
        ("H213CO", {"H": 2, "13C": 1, "O": 1}, 0),
        ("(CH3)2CO", {"C": 3, "H": 6, "O": 1}, 0),
        ("E-", {}, -1),
    ],
)
def test_formulas(name, atoms, charge):
    assert composition(name) == (atoms, charge)


def test_uclchems_network_reads_whole(shared):
    network = read_network(shared / "data/uclchem-3.5.5")
    assert (len(network.species), len(network.reactions)) == (333, 3203)
    assert network.desorption


def test_a_network_of_uclchem_4_is_refused_by_what_it_needs(shared):
    with pytest.raises(InputError, match=r'is not supported.*engine = "uclchem"'):
        read_network(shared / "data/uclchem-4.0rc4")


@pytest.mark.parametrize(
    ("reaction", "expected"),
    [
        (("C H2", "CH", 1, 0, 0), "does not balance (H -1)"),
        (("C+ H", "CH", 1, 0, 0), "does not balance (charge -1)"),
        (("CH XRAY", "C H", 1, 0, 0), "unknown reaction type XRAY"),
        (("CH FREZE", "#CH", 1, 0, 0), "Did you mean FREEZE?"),
        (("C H2", "CH2", 1, 0, 0), "CH2 is not in species.csv"),
        (("CH THERM", "CH", 1, 0, 0), "wrong reactants"),
        (("C H", "CH", -1, 0, 0), "too low"),
        (("C H", "CH", "1e", 0, 0), "not a number"),
        (("C H", "CH", "nan", 0, 0), "missing"),
    ],
)
def test_a_bad_reaction_is_named_with_its_line(write_network, reaction, expected):
    with pytest.raises(InputError) as raised:
        read_network(write_network(SPECIES, [*REACTIONS, reaction]))
    (fault,) = raised.value.faults
    assert expected in fault.message and fault.line == 6 and "reactions.csv" in fault.file


def test_an_oversized_file_is_refused(write_network, monkeypatch):
    monkeypatch.setattr(table, "MAX_BYTES", 50)
    with pytest.raises(InputError, match="over the limit"):
        read_network(write_network(SPECIES, REACTIONS))


def test_one_changed_digit_changes_the_fingerprint(tmp_path):
    folder = shutil.copytree(network_folder("starter"), tmp_path / "copy")
    before = read_network(folder).fingerprint
    text = (folder / "species.csv").read_text()
    (folder / "species.csv").write_text(text.replace("1150", "1151", 1))
    assert before == read_network(network_folder("starter")).fingerprint
    assert before != read_network(folder).fingerprint


@reuse_fixtures
@given(
    delimiter=st.sampled_from(",;\t"),
    ending=st.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    top=st.sampled_from(["", "\ufeff", "My network\n\n", "# a comment\n"]),
    spell=st.sampled_from([str, str.lower, " {} ".format, lambda c: c.replace("NAN", "")]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    backwards=st.booleans(),
)
def test_any_way_of_saving_it_gives_the_same_network(
    write_network, delimiter, ending, top, spell, quoting, backwards
):
    folder = write_network(SPECIES, REACTIONS)
    clean = read_network(folder)
    for path in folder.glob("*.csv"):
        text = io.StringIO()
        writer = csv.writer(text, delimiter=delimiter, lineterminator=ending, quoting=quoting)
        for row in csv.reader(path.read_text().splitlines()):
            cells = [cell.replace(".", ",") if delimiter == ";" else cell for cell in row]
            writer.writerow(map(spell, cells[:: -1 if backwards else 1]))
        path.write_bytes((top + text.getvalue()).encode())
    assert read_network(folder).fingerprint == clean.fingerprint


@settings(reuse_fixtures, max_examples=200)
@given(
    st.sampled_from(["species.csv", "reactions.csv"]), st.integers(0, 300), st.binary(max_size=4)
)
def test_a_damaged_file_reads_or_is_refused_by_name(write_network, name, place, junk):
    path = write_network(SPECIES, REACTIONS) / name
    data = path.read_bytes()
    place %= len(data)
    path.write_bytes(data[:place] + junk + data[place + 1 :])
    try:
        assert read_network(path.parent).reactions
    except InputError as error:
        assert all(fault.file.endswith(".csv") for fault in error.faults)
