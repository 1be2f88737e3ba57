import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcmcmc.errors import InputError
from hpcmcmc.molecules.names import MoleculeName, parse_name


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        ("HCO+;hco+;HCO^+; HCO + ;HCO$^{+}$;HCO\u207a", ("HCO+", "HCO+", "HCO+", None, False)),
        (
            "o-H2CS;oH2CS;ortho-H2CS;oh2cs;ortho H2CS;O-H2CS;o_H2CS;o\u2013H\u2082CS;H2CS-ortho",
            ("o-H2CS", "H2CS", "H2CS", "o", False),
        ),
        ("p-NH3;pNH3;para-nh3", ("p-NH3", "NH3", "NH3", "p", False)),
        ("A-CH3OH;a-ch3oh;CH3OH-A;aCH3OH", ("A-CH3OH", "CH3OH", "CH3OH", "A", False)),
        ("E-CH3OH;e-CH3OH;CH3OH-E", ("E-CH3OH", "CH3OH", "CH3OH", "E", False)),
        ("SiO;SIO;sio;28SiO", ("SiO", "SIO", "SiO", None, False)),
        ("CO;Co;12CO;12C16O", ("CO", "CO", "CO", None, False)),
        ("13CO;^13CO;\u00b9\u00b3CO;13C16O", ("13CO", "CO", "13CO", None, True)),
        ("C2H;CCH", ("C2H", "C2H", "C2H", None, False)),
        ("HC3N;HCCCN", ("HC3N", "HC3N", "HC3N", None, False)),
        ("c-C3H2;C3H2", ("c-C3H2", "C3H2", "c-C3H2", None, False)),
        ("o-c-C3H2;o-C3H2;ortho-c-C3H2", ("o-c-C3H2", "C3H2", "c-C3H2", "o", False)),
        ("l-C3H2", ("l-C3H2", "H2CCC", "l-C3H2", None, False)),
        ("o-NH2D;oNH2D", ("o-NH2D", "NH3", "NH2D", "o", True)),
    ],
)
def test_spellings(spellings, expected):
    assert {parse_name(text) for text in spellings.split(";")} == {MoleculeName(*expected)}


@pytest.mark.parametrize(
    "pair",
    [
        "C18O:CO",
        "H13CO+:HCO+",
        "C34S:CS",
        "DCO+:HCO+",
        "N2D+:N2H+",
        "HC15N:HCN",
        "HN13C:HNC",
        "29SiO:SIO",
        "HDO:H2O",
        "H213CO:H2CO",
        "HC13CCN:HC3N",
        "CH2DOH:CH3OH",
        "N15NH+:N2H+",
        "H2D+:H3+",
        "OC34S:OCS",
        "H37Cl:HCL",
    ],
)
def test_isotopologues(pair):
    text, species = pair.split(":")
    assert parse_name(text) == MoleculeName(text, species, text, None, True)


@pytest.mark.parametrize(
    "text",
    [
        "C3",
        "C3S",
        "HC13N",
        "HC11N",
        "C10H",
        "OCS",
        "OH",
        "OH+",
        "O2",
        "PH3",
        "PN",
        "PO",
        "CH3CCH",
        "HCOOH",
        "NCCN",
        "C6H-",
        "HCl",
        "NaCl",
    ],
)
def test_counts_are_not_masses_nor_elements_forms(text):
    assert parse_name(text) == MoleculeName(text, text.upper(), text, None, False)


@pytest.mark.parametrize(
    "text",
    ["", " ", "+", "ortho-", "water", "14CO", "C0", "CO++", "CS 2-1", "o-H2O-p", "CO" * 10**5],
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="Write a formula"):
        parse_name(text)


PIECES = ["H", "D", "C", "O", "S", "Si", "N", "13C", "34S", "2", "3", "+", "-", "o-", "p", "c-"]


@given(st.text(max_size=8) | st.lists(st.sampled_from(PIECES), max_size=6).map("".join))
def test_any_text_is_refused_or_has_a_stable_label(text):
    try:
        name = parse_name(text)
    except InputError as error:
        assert "not a molecule's name" in str(error)
    else:
        assert parse_name(name.label) == name
