"""A network's species and reactions."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from hpcmcmc.chemistry.network.formula import BULK, SURFACE, bare, composition

TWO_BODY = "TWOBODY"  # the type of a reaction whose row names none

# For each type, the phases that its reactants may have: g for gas, # for surface, @ for bulk.
REACTANT_PHASES = {
    **dict.fromkeys((TWO_BODY, "IONOPOL1", "IONOPOL2", "H2FORM"), ("gg",)),
    **dict.fromkeys(("CRP", "CRPHOT", "PHOTON"), ("g", "#", "@")),
    **dict.fromkeys(("DESOH2", "DESCR", "DEUVCR", "SURFSWAP"), ("#",)),
    **dict.fromkeys(("LH", "LHDES"), ("##", "@@")),
    **dict.fromkeys(("ER", "ERDES"), ("g#", "#g")),
    "FREEZE": ("g",),
    "THERM": ("#", "@"),
    "BULKSWAP": ("@",),
}


def phase(name: str) -> str:
    """g for gas, # for surface ice, @ for bulk ice."""
    return name[0] if name[0] in (SURFACE, BULK) else "g"


class Species(NamedTuple):
    """One row of species.csv."""

    name: str
    mass: float  # atomic mass units
    binding_energy: float  # K
    enthalpy: float  # of formation, kcal/mol

    @property
    def atoms(self) -> Mapping[str, int]:
        return composition(self.name)[0]

    @property
    def charge(self) -> int:
        return composition(self.name)[1]


class Reaction(NamedTuple):
    """One row of reactions.csv."""

    kind: str
    reactants: tuple[str, ...]  # species only
    products: tuple[str, ...]
    alpha: float = 1.0
    beta: float = 0.0
    gamma: float = 0.0
    t_min: float = 0.0
    t_max: float = float("inf")
    reduced_mass: float = 0.0
    extrapolate: bool = False

    def __str__(self) -> str:
        left = self.reactants if self.kind == TWO_BODY else (*self.reactants, self.kind)
        return f"{' + '.join(left)} -> {' + '.join(self.products)}"

    @property
    def channel(self) -> "Channel":
        """What a surface reaction shares with its twin whose products leave the grain."""
        return tuple(sorted(self.reactants)), tuple(sorted(map(bare, self.products)))


Channel = tuple[tuple[str, ...], tuple[str, ...]]


@dataclass(frozen=True)
class Network:
    """Species and reactions in the files' order, known to be consistent."""

    species: tuple[Species, ...]
    reactions: tuple[Reaction, ...]
    desorption: Mapping[Channel, float]  # chemical desorption fractions that replace the formula's

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(species.name for species in self.species)

    @cached_property
    def by_name(self) -> Mapping[str, Species]:
        return dict(zip(self.names, self.species, strict=True))

    @cached_property
    def elements(self) -> tuple[str, ...]:
        return tuple(sorted({symbol for species in self.species for symbol in species.atoms}))

    @cached_property
    def fingerprint(self) -> str:
        """A digest of the contents, whatever way the files were saved."""
        rows = [*map(tuple, self.species + self.reactions), *sorted(self.desorption.items())]
        return hashlib.sha256(repr(rows).encode()).hexdigest()
