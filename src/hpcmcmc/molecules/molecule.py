"""A molecule's levels, lines and collision rates."""

from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.units import BOLTZMANN, LIGHT_SPEED, PLANCK, Floats

Indices: TypeAlias = NDArray[np.int64]

KELVIN_PER_WAVENUMBER = PLANCK * LIGHT_SPEED / BOLTZMANN
GHZ_PER_KELVIN = BOLTZMANN / PLANCK / 1e9


@dataclass(frozen=True, eq=False)
class Collisions:
    """The rate coefficients of one collision partner."""

    partner: int  # LAMDA's number: 1 H2, 2 para-H2, 3 ortho-H2, 4 e, 5 H, 6 He, 7 H+
    densities: tuple[str, ...]  # the columns of the conditions whose sum multiplies these rates
    temperatures: Floats  # K, rising
    upper: Indices
    lower: Indices
    rates: Floats  # cm3/s, (transitions, temperatures)


@dataclass(frozen=True, eq=False, repr=False)
class Molecule:
    """The contents of a LAMDA file, in its order. Two with the same contents are equal."""

    path: Path
    fingerprint: str
    level_energy: Floats  # K
    level_weight: Floats
    upper: Indices  # each line's levels, counted from 0
    lower: Indices
    einstein_a: Floats  # 1/s
    frequency: Floats  # GHz
    labels: tuple[str, ...]  # quantum numbers, as "upper - lower"
    collisions: tuple[Collisions, ...]

    @property
    def upper_energy(self) -> Floats:
        """Each line's upper level, in K."""
        return self.level_energy[self.upper]

    @property
    def gap(self) -> Floats:
        """The energy between each line's levels, in K. RADEX uses it in place of `frequency`."""
        return self.upper_energy - self.level_energy[self.lower]

    @property
    def partners(self) -> tuple[str, ...]:
        """The densities that affect this molecule, as the radiation engines name them."""
        return tuple(name for table in self.collisions for name in table.densities)

    @property
    def collision_temperatures(self) -> tuple[float, float]:
        """The range in K that the rates for H2 cover, or else that the first partner's cover."""
        tables = [table for table in self.collisions if table.partner <= 3] or self.collisions[:1]
        return (
            max(float(table.temperatures[0]) for table in tables),
            min(float(table.temperatures[-1]) for table in tables),
        )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Molecule) and other.fingerprint == self.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    def __repr__(self) -> str:
        return f"<Molecule {self.path.name}: {len(self.frequency)} lines>"
