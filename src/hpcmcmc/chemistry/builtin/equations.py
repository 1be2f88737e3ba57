"""A network's rate equations, as a system for the integrator.

The sums that many fluxes depend on (electrons, S, B, D and the swap total) are algebraic unknowns.
That keeps the Jacobian sparse and exact. It also keeps D smooth: it is a small difference of the
huge fluxes of H2 and He on and off the grains, and its sign decides between burial and uncovering.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from functools import lru_cache

import numpy as np

from hpcmcmc.chemistry.builtin.constants import Factor, Input
from hpcmcmc.chemistry.builtin.processes import SWAPPED, Dust, Process, list_processes, scales
from hpcmcmc.chemistry.builtin.rates import Rates
from hpcmcmc.chemistry.builtin.start import initial_abundances
from hpcmcmc.chemistry.network.balance import gains
from hpcmcmc.chemistry.network.formula import BULK, ELECTRON, SURFACE, bare
from hpcmcmc.chemistry.network.model import Network, phase
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.numerics.system import Flux, build_system
from hpcmcmc.parameters import ELEMENTS
from hpcmcmc.units import Floats

CLOCK, S, B, D = "clock", "surface", "bulk", "growth"
_INPUTS = {Input.CLOCK: CLOCK, Input.SURFACE: S, Input.BULK: B, Input.GROWTH: D}
_INPUTS |= {Input.H2: "H2", Input.CO: "CO", Input.C: "C"}
_NEEDS: dict[Hashable, tuple[str, ...]] = {
    Factor.TIME: (CLOCK,),
    Factor.DENSITY: (CLOCK,),
    Factor.PER_SURFACE: (CLOCK, S),
    Factor.DENSITY_PER_SURFACE: (CLOCK, S),
    Factor.BULK_MOBILITY: (CLOCK, B),
    Factor.BULK_LIGHT: (CLOCK, B),
    Factor.H2_LIGHT: (CLOCK, "H2"),
    Factor.CO_LIGHT: (CLOCK, "H2", "CO"),
    Factor.C_LIGHT: (CLOCK, "H2", "C"),
    Factor.SURFACE_SHARE: (S,),
    Factor.BURIAL: (D,),
    Factor.UNCOVERING: (S, B, D),
}
_NEGLIGIBLE = 1e-45  # a smaller coefficient does nothing but breed slow, denormal products


class Equations:
    """The system, with the means to turn a cloud into its coefficients and starting state."""

    def __init__(self, network: Network, settings: ChemistrySettings) -> None:
        self.network = network
        processes, present = _reachable(network, list_processes(network, settings))
        species = [name for name in network.names if name in present and name != ELECTRON]

        # Processes that differ only in their coefficients share a flux.
        numbers: dict[Flux, int] = {}
        self._flux_of = np.array([numbers.setdefault(_flux(p), len(numbers)) for p in processes])
        self._variable = len(numbers)
        fluxes = [*numbers, *_bookkeeping(network, species)]
        self._flux_count = len(fluxes)
        kinds = np.array([process.reaction.kind for process in processes])
        self._swap_up, self._swap_down = (
            self._flux_of[kinds == k] for k in ("BULKSWAP", "SURFSWAP")
        )
        self._scale_of = np.array([process.scale for process in processes])
        self._weights = np.array([process.weight for process in processes])
        self._rates = lru_cache(256)(Rates(network, [p.reaction for p in processes]).at)

        dust = sorted({x for p in processes for x in p.entries if isinstance(x, Dust)})
        self.exponents = np.array([x.exponent for x in dust], dtype=float)
        inputs = [_INPUTS[name] for name in Input]
        algebraic = [ELECTRON, SWAPPED, B, S, D]
        self.system, self.place = build_system(
            [name for name in dict.fromkeys([*species, *inputs]) if name not in algebraic],
            algebraic,
            inputs,
            {factor: _NEEDS[factor] for factor in Factor} | dict.fromkeys(dust, (CLOCK,)),
            fluxes,
        )
        self._known = np.array([name in self.place for name in network.names])
        self._places = np.array([self.place.get(name, 0) for name in network.names])

    def coefficients(self, cloud: Mapping[str, float]) -> Floats:
        """One for each flux."""
        scale = np.array(scales(cloud))[self._scale_of] * self._weights
        each = self._rates(cloud["temperature"]) * scale
        k = np.bincount(self._flux_of, each, self._flux_count).astype(float)
        k[np.abs(k) < _NEGLIGIBLE] = 0.0
        k[self._variable :] = 1.0
        if not k[self._swap_up].any():  # in the cold, which lets the solver skip these
            k[self._swap_down] = 0.0
        return k

    def start(self, cloud: Mapping[str, float]) -> Floats:
        state = np.zeros(len(self.place))
        for name, abundance in initial_abundances(self.network.by_name, cloud).items():
            state[self.place[name]] = abundance
            state[self.place[ELECTRON]] += abundance * self.network.by_name[name].charge
        return state

    def abundances(self, states: Floats) -> Floats:
        """A column for each of the network's species."""
        return states[:, self._places] * self._known


def _reachable(network: Network, processes: list[Process]) -> tuple[list[Process], set[str]]:
    """The processes whose reactants can ever be there, and those species."""
    present = {ELECTRON, *initial_abundances(network.by_name, dict.fromkeys(ELEMENTS.values(), 1))}
    acting: list[Process] = []
    while True:
        found = [p for p in processes if present.issuperset(p.reaction.reactants)]
        if len(found) == len(acting):
            return acting, present
        acting = found
        present.update(name for p in acting for name in p.reaction.products)
        for ice, other in ((SURFACE, BULK), (BULK, SURFACE)):
            twins = {other + bare(name) for name in present if phase(name) == ice}
            present |= twins.intersection(network.names)


def _flux(process: Process) -> Flux:
    reaction = process.reaction
    changes: dict[str, float] = defaultdict(float)
    for sign, side in ((-1, reaction.reactants), (1, reaction.products)):
        for name in side:
            changes[name] += sign
            if name[0] == SURFACE:
                changes[D] += sign
    if reaction.kind == "FREEZE":
        changes["H2"] -= gains(reaction).get("H", 0) / 2
    if reaction.kind == "BULKSWAP":
        changes[SWAPPED] = 1
    changes.pop(ELECTRON, None)
    return Flux(process.entries, tuple(sorted(item for item in changes.items() if item[1])))


def _bookkeeping(network: Network, species: Sequence[str]) -> Iterator[Flux]:
    """The fluxes whose coefficient is 1: the clock, the sums, and transfer between the layers."""
    yield Flux((), ((CLOCK, 1),))
    for total in (ELECTRON, SWAPPED, B, S, D):
        yield Flux((total,), ((total, -1),))
    for name in species:
        if charge := network.by_name[name].charge:
            yield Flux((name,), ((ELECTRON, charge),))
        elif phase(name) == BULK:
            yield Flux((name,), ((B, 1),))
        elif phase(name) == SURFACE:
            yield Flux((name,), ((S, 1),))
            if (buried := BULK + bare(name)) in network.by_name:
                yield Flux((name, Factor.BURIAL), ((name, -1), (buried, 1)))
                yield Flux((buried, Factor.UNCOVERING), ((buried, -1), (name, 1)))
