"""Read a folder of species.csv, reactions.csv and, optionally, desorption.csv."""

import re
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import TypeVar

from hpcmcmc.chemistry.network.balance import imbalance
from hpcmcmc.chemistry.network.formula import ELECTRON, composition
from hpcmcmc.chemistry.network.model import (
    REACTANT_PHASES,
    TWO_BODY,
    Channel,
    Network,
    Reaction,
    Species,
    phase,
)
from hpcmcmc.chemistry.network.table import Row, RowError, read_rows
from hpcmcmc.errors import Fault, InputError, suggest

MAX_SPECIES = 5_000
MAX_REACTIONS = 100_000
MAX_FAULTS = 100

_REACTANTS = ("Reactant 1", "Reactant 2", "Reactant 3")
_PRODUCTS = ("Product 1", "Product 2", "Product 3", "Product 4")
_RATE = ("Alpha", "Beta", "Gamma", "T_min", "T_max")
_TOTALS = ("BULK", "SURFACE")  # rows of species.csv that are sums, not species
# UCLCHEM 4.0's own barriers and prefactors; at 0 they leave the model as it was in 3.5.
_UNSUPPORTED_COLUMNS = ("DESORPTION_PREF", "DIFFUSION_BARRIER", "DIFFUSION_PREF")
_UNSUPPORTED_TYPES = ("CRS", "EXSOLID", "EXRELAX", "GAR", "ED")
_PHASE_NAMES = {"g": "gas", "#": "surface", "@": "bulk"}
_REMEDY = 'Remove it, or run this network with engine = "uclchem".'

_Item = TypeVar("_Item")


def read_network(folder: Path) -> Network:
    """The network in a folder. Raises InputError with the faults of the first file that has any."""
    species = _read_species(folder / "species.csv")
    reactions = _read_reactions(folder / "reactions.csv", species)
    overrides = folder / "desorption.csv"
    desorption = _read_desorption(overrides, reactions) if overrides.exists() else {}
    return Network(tuple(species.values()), tuple(reactions), desorption)


def _parse(rows: Iterable[Row], parse: Callable[[Row], _Item]) -> list[_Item]:
    """Parse every row, and report a fault that many rows share once, at the first of them."""
    items = []
    places: dict[tuple[str, str], list[Row]] = {}
    for row in rows:
        try:
            items.append(parse(row))
        except RowError as error:
            places.setdefault((error.message, error.column), []).append(row)
            if len(places) == MAX_FAULTS:
                break
    faults = []
    for (message, column), (first, *others) in places.items():
        if others:
            lines = ", ".join(str(row.line) for row in others[:10])
            message += f" Also on line {lines}{', ...' if len(others) > 10 else '.'}"
        faults.append(Fault(message, first.file, first.line, column))
    if faults:
        raise InputError(*faults)
    return items


def _check_count(path: Path, rows: list[Row], limit: int) -> None:
    if not 0 < len(rows) <= limit:
        message = f"the file has {len(rows):,} rows. Give between 1 and {limit:,}."
        raise InputError(Fault(message, str(path)))


def _read_species(path: Path) -> dict[str, Species]:
    rows = read_rows(path, ("NAME", "MASS", "BINDING ENERGY", "ENTHALPY"), _UNSUPPORTED_COLUMNS)
    rows = [row for row in rows if row.text("NAME") not in _TOTALS]
    _check_count(path, rows, MAX_SPECIES)
    first_lines: dict[str, int] = {}

    def parse(row: Row) -> Species:
        name = row.text("NAME")
        try:
            charge = composition(name)[1]
        except ValueError as error:
            raise RowError(f"{error}. Write a name such as HCO+, #CO or @CO.", "NAME") from None
        if (first := first_lines.setdefault(name, row.line)) != row.line:
            raise RowError(f"{name} is already on line {first}. Keep one.", "NAME")
        if charge and phase(name) != "g":
            raise RowError(f"{name} is charged ice, which is not supported. {_REMEDY}", "NAME")
        for column in _UNSUPPORTED_COLUMNS:
            if row.number(column, 0.0):
                raise RowError(f"this UCLCHEM 4.0 column is not supported. {_REMEDY}", column)
        mass = row.number("MASS", lowest=0 if name == ELECTRON else 1)
        default = 0.0 if phase(name) == "g" else None  # the model uses only those of ices
        binding_energy = row.number("BINDING ENERGY", default, lowest=0)
        return Species(name, mass, binding_energy, row.number("ENTHALPY", default))

    return {species.name: species for species in _parse(rows, parse)}


def _read_reactions(path: Path, species: Mapping[str, Species]) -> list[Reaction]:
    rows = read_rows(path, _REACTANTS + _PRODUCTS + _RATE, ("reduced_mass", "extrapolate"))
    _check_count(path, rows, MAX_REACTIONS)
    return _parse(rows, lambda row: _reaction(row, species))


def _reaction(row: Row, species: Mapping[str, Species]) -> Reaction:
    left = [name for column in _REACTANTS if (name := row.text(column))]
    kind = left.pop() if left and left[-1] in REACTANT_PHASES else TWO_BODY
    products = [name for column in _PRODUCTS if (name := row.text(column)) not in ("", "PHOTON")]
    for position, name in enumerate(left + products):
        if name not in species:
            raise _unknown(name, species, may_be_type=0 < position == len(left) - 1)
    reaction = Reaction(
        kind,
        tuple(left),
        tuple(products),
        row.number("Alpha", lowest=0),
        row.number("Beta"),
        row.number("Gamma"),
        row.number("T_min"),
        row.number("T_max"),
        row.number("reduced_mass", 0.0, lowest=0),
        row.flag("extrapolate"),
    )
    _check(reaction)
    return reaction


def _unknown(name: str, species: Iterable[str], may_be_type: bool) -> RowError:
    if name in _UNSUPPORTED_TYPES:
        return RowError(f"the reaction type {name} is not supported. {_REMEDY}")
    try:
        composition(name)
    except ValueError:
        if may_be_type:
            return RowError(f"unknown reaction type {name}. {suggest(name, REACTANT_PHASES)}")
    return RowError(f"{name} is not in species.csv. {suggest(name, species)}")


def _check(reaction: Reaction) -> None:
    allowed = REACTANT_PHASES[reaction.kind]
    if "".join(map(phase, reaction.reactants)) not in allowed:
        forms = " or ".join(" + ".join(_PHASE_NAMES[p] for p in form) for form in allowed)
        raise RowError(f"{reaction} has the wrong reactants for its type. Give {forms}.")
    if gain := imbalance(reaction):
        amounts = ", ".join(f"{key} {amount:+d}" for key, amount in gain.items())
        raise RowError(f"{reaction} does not balance ({amounts}). Correct its species.")
    if reaction.t_min > reaction.t_max:
        raise RowError("T_min is above T_max. Swap them.", "T_min")
    if reaction.kind in ("LH", "LHDES", "PHOTON", "CRPHOT") and reaction.gamma < 0:
        raise RowError(f"it cannot be negative for {reaction.kind}. Give 0 or more.", "Gamma")


def _read_desorption(path: Path, reactions: Iterable[Reaction]) -> dict[Channel, float]:
    channels: Container[Channel] = {r.channel for r in reactions if r.kind in ("LHDES", "ERDES")}
    first_lines: dict[Channel, int] = {}

    def parse(row: Row) -> tuple[Channel, float]:
        left, right = (
            tuple(re.split(r"\s*\+\s*(?=[#@\w(])", row.text(side)))
            for side in ("reactants", "products")
        )
        reaction = Reaction(TWO_BODY, left, right)
        if reaction.channel not in channels:
            raise RowError(f"{reaction} is no LHDES or ERDES reaction of the network. Remove it.")
        if (first := first_lines.setdefault(reaction.channel, row.line)) != row.line:
            raise RowError(f"{reaction} is already on line {first}. Keep one.")
        if (fraction := row.number("fraction", lowest=0)) > 1:
            raise RowError(
                f"{fraction:g} is over 1. Give a fraction, not a percentage.", "fraction"
            )
        return reaction.channel, fraction

    return dict(_parse(read_rows(path, ("reactants", "products", "fraction")), parse))
