"""The table of abundances and column densities, of gas and of ice."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.molecules.names import parse_name
from hpcmcmc.numerals import ascii_signs
from hpcmcmc.observations.measurement import Measurement, Species
from hpcmcmc.observations.observed import Observed
from hpcmcmc.observations.row_units import ratio_of, split_scale
from hpcmcmc.observations.sheet import COMMON, Row, Sheet, Value

COLUMNS = {
    "species": ("molecule", "mol"),
    "phase": ("state",),
    "value": ("abundance",),
    "relative_to": ("rel_to",),
    **COMMON,
}
_PHASES = {
    **dict.fromkeys(("gas", "gaseous", "g"), "gas"),
    **dict.fromkeys(("ice", "ices", "solid", "s", "mantle", "grain"), "ice"),
}
_MARKED = re.compile(r"([#$]|s-)?(.+?)(?:[ _(]+(gas|ice|solid|g|s)\)?)?", re.I)


@dataclass(frozen=True)
class _Basis:
    """What a value is measured against."""

    name: str
    scale: float
    species: Species = ()  # none for H nuclei, and for a column density
    column: bool = False


class _Network:
    def __init__(self, species: Sequence[str]) -> None:
        self._names = {name.upper(): name for name in species}

    def find(self, text: str, phase: str) -> Species:
        name = re.sub(r"[\s^_]", "", ascii_signs(text)).upper()
        if name.startswith("@"):
            raise InputError(f"Ice is seen as surface plus bulk. Write {text[1:]}, with phase ice.")
        if name not in self._names:
            parsed = parse_name(text)
            if parsed.form or parsed.isotopologue:
                raise InputError(
                    f"The network has no {parsed}. Scale the value to all {parsed.species}."
                )
            name = parsed.species
        prefixes = ("#", "@") if phase == "ice" else ("",)
        if found := tuple(self._names[p + name] for p in prefixes if p + name in self._names):
            return found
        ice = phase == "ice"
        known = (n.lstrip("#") for n in self._names if n[0] != "@" and (n[0] == "#") == ice)
        raise InputError(f"The network has no {name} {phase}. {suggest(name, known)}")

    def has_ice(self, text: str) -> bool:
        return text.startswith("#") and text.upper() in self._names


def read_abundances(path: Path, species: Sequence[str], faults: list[Fault]) -> list[Measurement]:
    """The sound rows. The others' faults are added to `faults`."""
    sheet, network = Sheet(path, COLUMNS, ("species", "value"), faults), _Network(species)
    rows = sheet.rows + [row for row in sheet.comments if _is_data(row, network)]
    found = (_read_row(row, network) for row in sorted(rows, key=lambda row: row.line))
    return [row for row in found if row]


def _is_data(comment: Row, network: _Network) -> bool:
    """Whether a row only starts like a comment: with the unit %, or UCLCHEM's #CO for ice."""
    name, sheet = comment["species"], comment.sheet
    if sheet.places.get("unit") == 0:
        return comment["unit"].startswith("%") and bool(name)
    if (
        sheet.places["species"]
        or not network.has_ice(name)
        or not re.search(r"\d", comment["value"])
    ):
        return False
    if "phase" in sheet.places and not comment["phase"]:
        return True  # had it been commented out, it would have a phase
    if _phase(comment["phase"]) != "gas":
        comment.fault(
            "species",
            f"{name} could be ice, or a row that is commented out. For ice write {name[1:]} with "
            f"phase ice, or ${name[1:]}; for a comment, put a space after the #.",
        )
    return False


def _phase(text: str) -> str | None:
    return _PHASES.get(re.sub(r"[ _-]?phase$|\.$", "", ascii_signs(text).lower()))


def _read_row(row: Row, network: _Network) -> Measurement | None:
    named = row.attempt("phase" if row["species"] else "species", _name_and_phase, row)
    species = row.attempt("species", network.find, *named) if named else None
    text = row.attempt("unit", row.unit, lambda a, b: a.lower() == b.lower() or ratio_of(a, b) == 1)
    value = row.value(text)
    if named is None or text is None:
        return None
    phase = named[1]
    basis = row.attempt("unit", _basis, text, row["relative_to"], phase, network)
    if not (species and value and basis):
        return None
    row.attempt("value", _check, value, basis, species)
    name = species[0].lstrip("#@")
    label = f"{name} ice" if phase == "ice" else name
    observed = Observed(
        label=f"N({label})" if basis.column else label,
        kind="abundance",
        value=value.value,
        error=value.error,
        unit=basis.name,
        limit=value.limit,
        molecule=name,
    )
    return Measurement(
        observed,
        row["source"],
        row.line,
        (("species", name), ("phase", phase), ("unit", basis.name)),
        species=(species, basis.species) if basis.species else (species,),
        factor=1 / basis.scale,
        column=basis.column,
    )


def _marked(text: str) -> tuple[str, str | None]:
    """A name without its mark of phase, as in #CO, s-CO or CO (ice), and that phase."""
    mark, name, word = _MARKED.fullmatch(text).groups()  # type: ignore[union-attr]
    return name, "ice" if mark else _phase(word or "")


def _name_and_phase(row: Row) -> tuple[str, str]:
    if not row["species"]:
        raise InputError("No species is given. Name it on every row.")
    name, marked = _marked(row["species"])
    phase = _phase(row["phase"])
    if not phase and (row["phase"] or ("phase" in row.sheet.places and not marked)):
        raise InputError(f"Unknown phase {row['phase']!r}. Write gas or ice.")
    if phase and marked and phase != marked:
        raise InputError(f"{row['species']} is {marked}, but its phase is {phase}. Keep one.")
    return name, phase or marked or "gas"


def _basis(text: str, relative_to: str, phase: str, network: _Network) -> _Basis:
    if scale := ratio_of(re.sub(r"(?i)mol(ecules?|ec)?\.? ?", "", text), "cm-2"):
        if relative_to:
            raise InputError("A column density is relative to nothing. Empty relative_to.")
        return _Basis("cm-2" if scale == 1 else f"{scale:g} cm-2", scale, column=True)
    scale, rest = split_scale(text)
    if rest.startswith("%"):
        scale, rest = scale / 100, rest[1:].strip()
    rest = re.sub(r"(?i)^(n?(\(x\))?|x) ?/ ?|^(per|of|relative to|rel\.? to|wrt) ", "", rest)
    if (rest and relative_to and rest.lower() != relative_to.lower()) or not 1e-60 < scale < 1e60:
        raise InputError(f"Cannot use {text!r} here. Give the unit, or relative_to, once.")
    other = re.sub(r"(?i)^n\((.+)\)$|^n_", r"\1", rest or relative_to) or "H"
    prefix = "" if scale == 1 else "% " if scale == 0.01 else f"{scale:g} "
    if other.lower() in ("h", "nh", "h nuclei", "h nucleus", "hydrogen"):
        return _Basis(f"{prefix}per H", scale)
    name, marked = _marked(other)
    phase = marked or ("gas" if name.replace("_", "").upper() in ("H2", "H\u2082") else phase)
    try:
        species = network.find(name, phase)
    except InputError:
        raise InputError(
            f"Unknown unit {other!r}. Write H, H2 or another of the network's species for an "
            "abundance relative to it, or cm-2 for a column density."
        ) from None
    name = species[0].lstrip("#@")
    return _Basis(f"{prefix}per {name}{'' if name == 'H2' else f' {phase}'}", scale, species)


def _check(value: Value, basis: _Basis, species: Species) -> None:
    number, of_hydrogen = value.value * basis.scale, basis.species in ((), ("H2",))
    if species == basis.species:
        raise InputError("This is relative to itself. Give it relative to H or another species.")
    if basis.column and max(abs(number), value.error * basis.scale) < 1e3:
        raise InputError(f"{number:g} cm-2 is no column density. Give the number, not its log.")
    if value.value < -5 * value.error or (of_hydrogen and not basis.column and number < -1):
        raise InputError("An abundance cannot be this negative. Give the number, not its log.")
    if of_hydrogen and not basis.column and number > 1:
        raise InputError(
            f"{number:g} {basis.name} is more than all the hydrogen. Give its unit, "
            "such as 1e-8, or cm-2 for a column density."
        )
