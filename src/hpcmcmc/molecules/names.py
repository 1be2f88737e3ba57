"""Molecules' names as people type them."""

import re
import unicodedata
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from hpcmcmc.errors import InputError

MAX_LENGTH = 60

# No symbol's second letter is itself a symbol, so that letter case never matters.
_ELEMENT = "HE|NA|MG|AL|SI|CL|AR|CA|TI|FE|[HDCNOFPSK]"
_MAIN_ISOTOPES = {"12C", "14N", "16O", "28SI", "32S", "35CL"}
_RARE_ISOTOPES = {"13C", "15N", "17O", "18O", "29SI", "30SI", "33S", "34S", "36S", "37CL"}
_ISOTOPE = "|".join(sorted(_MAIN_ISOTOPES | _RARE_ISOTOPES, key=len, reverse=True))
# Digits are a mass if they make a stable isotope (C34S, HC15N), and otherwise a count (HC13N).
_ATOM = re.compile(rf"(?!3[2346]SI)({_ISOTOPE}|{_ELEMENT})(|[1-9]\d??)(?=$|{_ISOTOPE}|{_ELEMENT})")
_NAME = re.compile(
    r"(?:(?P<form>ORTHO|PARA|[OPAE](?=-))-?)?(?:(?P<isomer>[CL])-(?=.))?"
    r"(?P<formula>[A-Z0-9]+?)(?P<charge>[+-]?)(?:-(?P<suffix>ORTHO|PARA|[OPAE]))?"
)
_FORMS = {"O": "o", "P": "p", "A": "A", "E": "E"}
# Without a hyphen, a first letter is a form only before these: oH2CS, but not OCS or PH3.
_WITH_FORMS = {
    *("H2O", "H2S", "H2CO", "H2CS", "NH3", "CH2", "C3H2", "H3O+", "SIC2", "CH2CO"),
    *("CH3OH", "CH3CN", "CH3CCH", "CH3CHO"),
}
# Formulas with runs of one element merged, where chemical networks spell them otherwise.
_SPELLINGS = {
    "CH3C2H": "CH3CCH",
    "H2C2O": "CH2CO",
    "H2C3": "H2CCC",
    "HCO2": "HCOO",
    "HCO2H": "HCOOH",
    "HOCO+": "HCO2+",
    "HN2+": "N2H+",
    "NC2N": "NCCN",
}


@dataclass(frozen=True)
class MoleculeName:
    label: str  # in one spelling: o-H2CS, HCO+, C18O, A-CH3OH, SiO
    species: str  # the main isotopologue, as networks spell it: H2CS, HCO+, CO, CH3OH, SIO
    family: str  # the label without its form
    form: str | None  # o, p, A or E
    isotopologue: bool

    def __str__(self) -> str:
        return self.label


class _Atom(NamedTuple):
    mass: str  # empty for the main isotope
    symbol: str
    number: int


def parse_name(text: str) -> MoleculeName:
    """Read a name such as hco+, HCO^+, oH2CS, ortho-H2CS, 13CO, CH3OH-E or c-C3H2."""
    plain = unicodedata.normalize("NFKC", text[: MAX_LENGTH + 1]).upper()
    plain = re.sub(r"[\s^_{}$]", "", re.sub("[\u2010-\u2014\u2212]", "-", plain))
    match = _NAME.fullmatch(plain) if len(text) <= MAX_LENGTH else None
    if match and not (match["form"] and match["suffix"]):
        formula, charge, isomer = match["formula"], match["charge"], match["isomer"] or ""
        form = (match["form"] or match["suffix"] or "")[:1]
        if not form and formula[0] in _FORMS:
            joined = _name(formula[0], isomer, formula[1:], charge)
            if joined and joined.species in _WITH_FORMS:
                return joined
        if name := _name(form, isomer, formula, charge):
            return name
    raise InputError(
        f"{text[:MAX_LENGTH]!r} is not a molecule's name. "
        "Write a formula such as CS, HCO+, C18O, o-H2CS or A-CH3OH."
    )


def _name(form: str, isomer: str, formula: str, charge: str) -> MoleculeName | None:
    atoms = _atoms(formula)
    if not atoms:
        return None
    rare = any(atom.mass or atom.symbol == "D" for atom in atoms)
    runs = groupby(atoms, key=lambda atom: "H" if atom.symbol == "D" else atom.symbol)
    merged = [_Atom("", symbol, sum(atom.number for atom in run)) for symbol, run in runs]
    main = _spell(merged) + charge
    main = _SPELLINGS.get(main, main)
    family = _spell(atoms) + charge if rare else main
    if main == "C3H2":  # in networks and in LAMDA, the ring
        isomer = isomer or "C"
        main = main if isomer == "C" else "H2CCC"
    if isomer:
        family = f"{isomer.lower()}-{family}"
    label = f"{_FORMS[form]}-{family}" if form else family
    return MoleculeName(label, main.upper(), family, _FORMS.get(form), rare)


def _atoms(formula: str) -> list[_Atom]:
    """The formula's atoms, or none if it is not a formula."""
    atoms, position = [], 0
    while match := _ATOM.match(formula, position):
        symbol = match[1].lstrip("0123456789")
        mass = match[1].removesuffix(symbol) if match[1] in _RARE_ISOTOPES else ""
        atoms.append(_Atom(mass, symbol.capitalize(), int(match[2] or 1)))
        position = match.end()
    return atoms if position == len(formula) else []


def _spell(atoms: list[_Atom]) -> str:
    return "".join(
        f"{mass}{symbol}{number if number > 1 else ''}" for mass, symbol, number in atoms
    )
