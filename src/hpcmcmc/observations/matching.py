"""Which transitions a molecule's name and a frequency stand for."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np

from hpcmcmc.config.schema import Config
from hpcmcmc.errors import InputError, suggest
from hpcmcmc.molecules.catalogue import load_molecule
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.molecules.names import MoleculeName, parse_name
from hpcmcmc.units import LIGHT_SPEED

KM_S = 1e5 / LIGHT_SPEED
_CLEARLY_NEARER = 5
_ROUNDING = 1e-6  # GHz, by which a range's ends reach out

Span = tuple[float, ...]  # GHz at rest: one frequency, or the two ends of a range


class Catalogue:
    """Loads each molecule once, and checks that the run can model it."""

    def __init__(
        self, config: Config, species: Sequence[str], temperatures: tuple[float, float]
    ) -> None:
        self._settings = {parse_name(key).label: value for key, value in config.molecules.items()}
        self._species = {name.upper(): name for name in species if name[0] not in "#@"}
        self._temperatures = temperatures
        self._find = cache(self._load)

    def find(self, text: str) -> tuple[MoleculeName, Molecule]:
        found = self._find(text)
        if isinstance(found, InputError):
            raise InputError(*found.faults)
        return found

    def _load(self, text: str) -> tuple[MoleculeName, Molecule] | InputError:
        try:
            name = parse_name(text)
            own = self._settings.get(name.label)
            molecule = load_molecule(name, own.file if own else None)
            self._check_species(name)
            self._check_temperatures(name, molecule)
        except InputError as error:
            return error
        return name, molecule

    def _check_species(self, name: MoleculeName) -> None:
        settings = (self._settings.get(key) for key in (name.label, name.family))
        chosen = any(own and own.species for own in settings)
        if not chosen and name.species not in self._species:
            raise InputError(
                f"The network has no {name.species}. Use another network, or give its name there "
                f'as species under [molecules."{name}"]. {suggest(name.species, self._species)}'
            )

    def _check_temperatures(self, name: MoleculeName, molecule: Molecule) -> None:
        # The edge's rates stand in beyond a table, which is fair within a factor of two or 10 K.
        first, last = molecule.collision_temperatures
        coldest, hottest = max(min(first / 2, first - 10), 0), 2 * last
        low, high = self._temperatures
        if low < coldest or high > hottest:
            raise InputError(
                f"The collision rates in {molecule.path.name} cover {first:g} to {last:g} K, and "
                f"the temperature ({low:g} to {high:g} K) goes far outside that. Keep it within "
                f'{coldest:g} to {hottest:g} K, or give another file under [molecules."{name}"].'
            )


@dataclass(frozen=True)
class Search:
    """One molecule's frequencies in one row."""

    name: MoleculeName
    molecule: Molecule
    spans: tuple[Span, ...]
    tolerance: float  # GHz
    line_width: float  # km/s
    redshift: float


@lru_cache(4096)
def match(search: Search) -> tuple[int, ...]:
    """The lines that are meant. A lone frequency must leave out no line that it could include."""
    frequency, lines, blended = search.molecule.frequency, [], set()
    for span in search.spans:
        if len(span) == 2:
            inside = (frequency >= span[0] - _ROUNDING) & (frequency <= span[1] + _ROUNDING)
            found = np.flatnonzero(inside).tolist()
        else:
            distance = np.abs(frequency - span[0])
            found = [int(distance.argmin())] if distance.min() <= search.tolerance + 1e-12 else []
            # A second line is a rival if it is nearly as close, or if the digits given allow it.
            rounding = 0.5 * 10.0 ** -len(repr(span[0]).partition(".")[2])
            rival = min(search.tolerance, max(_CLEARLY_NEARER * distance.min(), rounding))
            reach = max(rival, span[0] * KM_S * search.line_width / 2)
            blended |= set(np.flatnonzero(distance <= reach).tolist())
        if not found:
            raise InputError(_no_match(search, span))
        lines += found
    if blended - set(lines):
        near = sorted(blended | set(lines), key=lambda line: frequency[line])
        raise InputError(
            f"{search.name} has several lines here, which this frequency cannot tell apart: "
            f"{_listed(search.molecule, near)}. To sum them, give the range "
            f"{frequency[near[0]]:.6f}..{frequency[near[-1]]:.6f} GHz; for some of them, "
            "a range around just those."
        )
    if len(set(lines)) < len(lines):
        raise InputError(f"A line of {search.name} is named twice in this sum. Name it once.")
    return tuple(sorted(lines))


def _no_match(search: Search, span: Span) -> str:
    frequency = search.molecule.frequency
    nearest = np.argsort(np.abs(frequency - span[0]), kind="stable")[:3].tolist()
    remedy = "Give one of these, or raise observations.frequency_tolerance."
    for factor, hint in (
        (1e-3, "It looks like MHz: head the column 'frequency (MHz)'."),
        (1e-9, "It looks like Hz: head the column 'frequency (Hz)'."),
        (1 + search.redshift, "It looks redshifted: head the column sky_frequency."),
    ):
        if factor != 1 and np.abs(frequency / (span[0] * factor) - 1).min() < 1e-4:
            remedy = hint
    within = f"within {search.tolerance * 1e3:g} MHz of" if len(span) == 1 else "in"
    return (
        f"{search.name} has no line {within} {'..'.join(f'{end:.10g}' for end in span)} GHz. The "
        f"nearest in {search.molecule.path.name}: {_listed(search.molecule, nearest)}. {remedy}"
    )


def _listed(molecule: Molecule, lines: Sequence[int]) -> str:
    shown = (f"{molecule.frequency[i]:.6f} GHz ({molecule.labels[i]})" for i in lines[:15])
    return ", ".join(shown) + (", ..." if len(lines) > 15 else "")
