"""What one row of a table means, whatever its spelling."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.molecules.names import MoleculeName
from hpcmcmc.observations.observed import Observed

Species = tuple[str, ...]  # of the network, to be summed
Beam = tuple[float, float]  # major and minor FWHM, arcsec


def source_key(name: str) -> str:
    """L1544 and l 1544 are one source; G10.6+0.4 and G10.6-0.4 are two."""
    return name.casefold().replace(" ", "")


@dataclass(frozen=True)
class Transition:
    """A line whose T_R the model must supply."""

    name: MoleculeName
    molecule: Molecule
    line: int  # its place in the molecule's file
    line_width: float | None  # km/s; None: the parameter
    background: float  # K

    @property
    def frequency(self) -> float:
        return float(self.molecule.frequency[self.line])

    @property
    def key(self) -> tuple[Any, ...]:
        width = self.line_width or 0.0
        return self.name.label, self.molecule.fingerprint, width, self.background, self.line


@dataclass(frozen=True)
class Term:
    """One transition's part in a row."""

    transition: Transition
    factor: float  # from T_R, or from K km/s if `integrated`, to the row's unit
    integrated: bool
    beam: Beam | None


@dataclass(frozen=True)
class Measurement:
    """A sum of lines, an abundance, or the ratio of two of either."""

    observed: Observed
    source: str
    line: int  # in its file
    cells: tuple[tuple[str, str], ...]  # by column, in plain spelling, apart from the value
    lines: tuple[tuple[Term, ...], ...] = ()  # one sum, or the two of a ratio
    species: tuple[Species, ...] = ()  # likewise
    factor: float = 1.0  # from the abundance, column density or ratio to the row's unit
    column: bool = False  # a column density
    telescope: str = ""
    calibration: float = 0.0

    @cached_property
    def meaning(self) -> str:
        """All that the likelihood depends on, free of the unit. It also orders the rows."""
        unit = self.lines[0][0].factor if len(self.lines) == 1 else self.factor
        sums = [
            [
                (*t.transition.key, t.integrated, t.beam, f"{t.factor / terms[0].factor:.11e}")
                for t in terms
            ]
            for terms in self.lines
        ]
        if len(self.lines) == 2:
            unit = self.lines[0][0].factor / self.lines[1][0].factor
        row = self.observed
        numbers = f"{row.value / unit:.11e} {row.error / unit:.11e}"
        shared = (self.telescope, self.calibration) if self.calibration else None
        return repr((sums, self.species, self.column, numbers, row.limit, shared))
