import shutil

import pytest

from hpcmcmc.errors import InputError
from hpcmcmc.molecules.catalogue import FILES, SHIPPED, available, find_molecule, load_molecule
from hpcmcmc.molecules.names import parse_name

LINES = {  # GHz
    "CO": 115.2712,
    "CS": 97.9810,
    "SO": 109.2522,
    "OCS": 85.1391,
    "o-H2CS": 101.4778,
    "p-H2CS": 103.0405,
    "HCO+": 89.1885,
    "HCN": 88.6316,
    "HNC": 90.6636,
    "o-NH3": 23.8701,
    "p-NH3": 23.6945,
}


@pytest.fixture(autouse=True)
def no_downloads(tmp_path, monkeypatch):
    monkeypatch.setenv("HPCMCMC_DATA", str(tmp_path))


def test_labels_are_canonical():
    assert [parse_name(label).label for label in FILES] == list(FILES)


def test_shipped_molecules_hold_their_known_lines_and_are_credited():
    assert set(available()) == set(LINES)
    for name, frequency in LINES.items():
        molecule = load_molecule(parse_name(name))
        assert abs(molecule.frequency - frequency).min() < 3e-4
        assert f"`{molecule.path.name}`" in (SHIPPED / "README.md").read_text(encoding="utf-8")


def test_so_is_the_cold_file():
    assert find_molecule("SO").collision_temperatures == (5, 50)


def test_a_given_file_wins():
    assert load_molecule(parse_name("CO"), SHIPPED / "cs.dat") == find_molecule("CS")


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("hcs+", r"hpcmcmc data get HCS\+$"),
        ("H2CS", "Choose o-H2CS or p-H2CS"),
        ("NH3", "Choose o-NH3 or p-NH3"),
        ("CH3OH", "Choose A-CH3OH or E-CH3OH"),
        ("o-CO", "Choose CO"),
        ("HCO", r"Did you mean .*HCO\+.*path of its LAMDA file"),
        ("absent.dat", "Cannot be read"),
    ],
)
def test_a_missing_molecule_says_what_to_do(name, message):
    with pytest.raises(InputError, match=message):
        find_molecule(name)


def test_names_and_paths_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("CO", "co.dat", "mine"):
        shutil.copy(SHIPPED / "cs.dat", name)
    assert find_molecule("CO").path == SHIPPED / "co.dat"
    assert find_molecule("./CO") == find_molecule("co.dat") == find_molecule("CS")
    assert find_molecule("mine") == find_molecule("CS")
    assert find_molecule("hnc.dat") == find_molecule("HNC")
