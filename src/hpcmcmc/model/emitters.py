"""What a data set needs of a model: which species emit its lines, and under what conditions."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.model.space import Space
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.molecules.names import MoleculeName, parse_name
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.radiation.protocol import CONDITIONS
from hpcmcmc.radiation.single import thermal_ortho_para
from hpcmcmc.units import Floats, hydrogen_column

# The species behind the last columns of the conditions, H2 standing for both of its forms.
PARTNERS = ("H2", "E-", "H", "HE", "H+")
_TEMPERATURE, _DENSITY, _RADIUS, _WIDTH, _H2_RATIO = map(
    list(PARAMETERS).index, ("temperature", "density", "radius", "line_width", "h2_ortho_para")
)


@dataclass(frozen=True)
class Emitter:
    """One radiative transfer calculation for each cloud."""

    name: MoleculeName
    molecule: Molecule
    species: int
    line_width: float | None  # None: the parameter
    background: float
    isotope_ratio: int | None  # these two are positions in a cloud
    form_ratio: int | None
    lines: tuple[int, ...]  # in the molecule's file
    transitions: tuple[int, ...]  # the same lines' places in the data set

    def conditions(self, clouds: Floats, abundance: Floats, partners: Floats) -> Floats:
        """Rows of CONDITIONS, from the abundance of the species and the partners' densities."""
        column = abundance * hydrogen_column(clouds[:, _DENSITY], clouds[:, _RADIUS])
        if self.isotope_ratio is not None:
            column /= clouds[:, self.isotope_ratio]
        if self.name.form:
            given = self.form_ratio
            ratio = _statistical_ratio(self.name) if given is None else clouds[:, given]
            column *= (ratio if self.name.form in ("o", "A") else 1) / (1 + ratio)
        conditions = np.empty((len(clouds), len(CONDITIONS)))
        conditions[:, 0] = clouds[:, _TEMPERATURE]
        conditions[:, 1] = column
        conditions[:, 2] = self.line_width or clouds[:, _WIDTH]
        conditions[:, 3] = self.background
        conditions[:, 4:] = partners
        return conditions


def partner_densities(clouds: Floats, abundances: Floats) -> Floats:
    """The last columns of the conditions, from the abundances of PARTNERS."""
    ratio = clouds[:, _H2_RATIO]
    ratio = np.where(np.isnan(ratio), thermal_ortho_para(clouds[:, _TEMPERATURE]), ratio)
    densities = np.empty((len(clouds), len(PARTNERS) + 1))
    densities[:, 1:] = abundances * clouds[:, _DENSITY, None]
    densities[:, 0] = densities[:, 1] / (1 + ratio)
    densities[:, 1] = densities[:, 0] * ratio
    return densities


@dataclass(frozen=True)
class Outputs:
    """A cloud's outputs are T_R of each transition, then each abundance, then each tau."""

    emitters: tuple[Emitter, ...] = ()
    sums: tuple[tuple[int, ...], ...] = ()  # for each abundance, the species that add up to it

    @property
    def transitions(self) -> int:
        return sum(len(emitter.lines) for emitter in self.emitters)

    @property
    def width(self) -> int:
        return 2 * self.transitions + len(self.sums)

    @classmethod
    def needed_by(
        cls, dataset: Dataset, config: Config, space: Space, species: Sequence[str]
    ) -> "Outputs":
        groups = defaultdict(list)
        for place, t in enumerate(dataset.transitions):
            groups[t.name, t.molecule, t.line_width, t.background].append((t.line, place))
        emitters = []
        faults: list[Fault] = []
        for (name, molecule, width, background), members in groups.items():
            try:
                carrier = _species(name, config, species)
                isotope, form = _ratios(name, space)
            except InputError as error:
                faults += error.faults
                continue
            lines, places = zip(*members, strict=True)
            emitters.append(
                Emitter(name, molecule, carrier, width, background, isotope, form, lines, places)
            )
        if faults:
            raise InputError(*dict.fromkeys(faults))
        sums = tuple(tuple(map(species.index, names)) for names in dataset.abundances)
        return cls(tuple(emitters), sums)


def _species(name: MoleculeName, config: Config, species: Sequence[str]) -> int:
    chosen = {parse_name(k).label: v.species for k, v in config.molecules.items() if v.species}
    carrier = chosen.get(name.label) or chosen.get(name.family) or name.species
    by_upper = {s.upper(): index for index, s in enumerate(species)}
    if carrier.upper() not in by_upper:
        message = (
            f"The network has no {carrier}. Name the species here. {suggest(carrier, species)}"
        )
        raise InputError(Fault(message, key=f"molecules.{name.label}.species"))
    return by_upper[carrier.upper()]


def _ratios(name: MoleculeName, space: Space) -> tuple[int | None, int | None]:
    places = {quantity: place for place, quantity in enumerate(space.quantities)}
    isotope = places.get(f"{name.family}.isotope_ratio")
    if name.isotopologue and isotope is None:
        message = (
            f"Missing. Give the ratio of {name.species} to {name.family}, or a range, under "
            f'[molecules."{name.family}"].'
        )
        raise InputError(Fault(message, key=f"molecules.{name.family}.isotope_ratio"))
    form = f"{name.family}.{'ortho_para' if name.form in ('o', 'p') else 'a_e'}"
    return isotope, places.get(form) if name.form else None


def _statistical_ratio(name: MoleculeName) -> float:
    """The high-temperature ratio of forms, which the number of equivalent nuclei sets."""
    if name.form in ("A", "E") or re.search(r"H3(?!\d)", name.family):
        return 1.0
    return 2.0 if re.search(r"D2(?!\d)", name.family) else 3.0
