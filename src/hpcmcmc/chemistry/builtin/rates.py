"""The part of each reaction's coefficient that depends on temperature alone.

`equations.py` holds the rest: the cloud's other parameters, and whatever changes with time.
"""

import math
from collections.abc import Sequence

import numpy as np

from hpcmcmc.chemistry.builtin.constants import CROSS_SECTION, MONOLAYER, SITE_DENSITY
from hpcmcmc.chemistry.network.formula import SURFACE, bare
from hpcmcmc.chemistry.network.model import TWO_BODY, Network, Reaction, phase
from hpcmcmc.units import ATOMIC_MASS, BOLTZMANN, PLANCK, Floats

ENCOUNTER = "ENCOUNTER"  # the type of #H2 + #H2 -> #H2 + H2

COLDEST_GAS = 10.0  # K. The databases stop here, so colder gas keeps these coefficients
# K. On colder grains H and H2 hop, and H2 forms, as at this temperature. Thermal rates alone would
# freeze them in place and bury most of the cloud's hydrogen, but they go on moving by tunnelling.
COLDEST_HYDROGEN = 7.0
WARMEST_FREEZE = 150.0  # K. As in UCLCHEM, nothing sticks to warmer grains

_STICKING = {"H": (1.0, 52.0), "H2": (0.87, 87.0)}  # Chaabouni et al. 2012, eq. 1
_BARRIER_WIDTH = 1.4e-8  # cm
_H2_ON_H2 = 23.0  # K, the binding energy (Hincelin et al. 2015)
_KELVIN_PER_KCAL = 503.22  # per mole
_GAS_PHASE = (TWO_BODY, "IONOPOL1", "IONOPOL2", "CRP", "CRPHOT", "PHOTON")


def h2_formation(t: float) -> float:
    """Cazaux & Tielens 2004, on silicate and graphite, in cm3/s."""

    def efficiency(saddle: float, molecule: float, atom: float) -> float:
        kept = 5e-13 / (6e12 * math.exp(-molecule / t))
        lost = (1 + math.sqrt((3e4 - saddle) / (atom - saddle))) ** 2 * math.exp(-saddle / t) / 4
        return 1 / (1 + kept + lost)

    area = 8.473e-22 * efficiency(110, 320, 450) + 7.908e-22 * efficiency(260, 520, 800)
    sticking = 1 / (1 + 0.04 * math.sqrt(2 * t) + 0.002 * t + 8e-6 * t**2)
    return 0.5 * 1.45e4 * math.sqrt(t) * area * sticking


def desorbed_fraction(network: Network, reaction: Reaction) -> float:
    """The share of a surface reaction's products that leave the grain (Minissale et al. 2016)."""
    if reaction.channel in network.desorption:
        return network.desorption[reaction.channel]
    if reaction.reactants == ("#N", "#N"):
        return 0.5
    reactants = [network.by_name[name] for name in reaction.reactants]
    products = [
        network.by_name.get(SURFACE + bare(name)) or network.by_name[name]
        for name in reaction.products
    ]
    released = sum(s.enthalpy for s in reactants) - sum(s.enthalpy for s in products)
    mass = sum(s.mass for s in products)
    kept = ((mass - 120) / (mass + 120)) ** 2 * (released * _KELVIN_PER_KCAL + reaction.gamma)
    if kept <= 0:
        return 0.0
    freedom = 3 * max(sum(s.atoms.values()) for s in products)
    return 0.1 * math.exp(-freedom * max(s.binding_energy for s in products) / kept)


def _shares(network: Network, reactions: Sequence[Reaction]) -> list[float]:
    """What each reaction keeps, where the products may either stay on the grain or leave it."""
    fraction = {
        (r.kind.removesuffix("DES"), r.channel): desorbed_fraction(network, r)
        for r in reactions
        if r.kind in ("LHDES", "ERDES") and phase(r.reactants[0]) != "@"
    }

    def share(r: Reaction) -> float:
        leaving = fraction.get((r.kind.removesuffix("DES"), r.channel), 0.0)
        return leaving if r.kind.endswith("DES") else 1 - leaving

    return [share(r) if r.kind in ("LH", "LHDES", "ER", "ERDES") else 1.0 for r in reactions]


class _Group:
    """The reactions of one type, as arrays. Reactant arrays have rows for the first and last."""

    def __init__(self, network: Network, reactions: Sequence[Reaction]) -> None:
        self.kind = reactions[0].kind
        self.a, self.b, self.g, self.t_min, self.t_max, mu, extrapolate = np.array(
            [reaction[3:] for reaction in reactions]
        ).T
        self.extrapolate = extrapolate > 0
        # The gas-phase partner of an Eley-Rideal reaction sorts last.
        ends = [[network.by_name[pick(r.reactants)] for r in reactions] for pick in (min, max)]
        self.names = np.array([[species.name for species in row] for row in ends])
        self.mass = np.array([[species.mass for species in row] for row in ends])
        self.binding = np.array([[species.binding_energy for species in row] for row in ends])
        self.in_gas = np.array([phase(r.reactants[0]) == "g" for r in reactions])
        self.in_gas &= self.kind in _GAS_PHASE
        self.given_mass = mu

    def coefficients(self, temperature: float) -> Floats:
        t = np.where(self.in_gas, max(temperature, COLDEST_GAS), temperature)
        valid = self.extrapolate | ((self.t_min <= t) & (t <= self.t_max))
        with np.errstate(over="ignore", invalid="ignore"):  # a fit may explode outside its range
            return np.where(valid, self._formula(t, temperature), 0.0)

    def _formula(self, t: Floats, temperature: float) -> Floats | float:
        a, b, g = self.a, self.b, self.g
        match self.kind:
            case "TWOBODY":
                return a * (t / 300) ** b * np.exp(-g / t)
            case "IONOPOL1":  # KIDA's two formulas for ions and polar molecules
                return a * b * (0.62 + 0.4767 * g * np.sqrt(300 / t))
            case "IONOPOL2":
                return a * b * (1 + 0.0967 * g * np.sqrt(300 / t) + g**2 * 300 / (10.526 * t))
            case "CRP" | "PHOTON":
                return a
            case "CRPHOT":  # the 2 is 1 / (1 - albedo)
                return 2 * a * g * (t / 300) ** b
            case "FREEZE":
                return self._landing(t) * self._sticking(t)
            case "ER" | "ERDES":
                return self._landing(t) * np.exp(-g / t)
            case "H2FORM" | "DESOH2":
                return h2_formation(max(temperature, COLDEST_HYDROGEN))
            case "DESCR":  # Roberts et al. 2007: 1.64e-4 of cosmic rays are iron nuclei
                return 4 * math.pi * 1.64e-4 * 4 * CROSS_SECTION
            case "DEUVCR":  # Roberts et al. 2007: cosmic rays make 4875 photons/cm2/s
                return 4875 * CROSS_SECTION
            case "THERM":
                return self._vibration()[0] * np.exp(-g / t)
            case "BULKSWAP":
                return self._evaporation(t)[0]
            case "SURFSWAP":
                return 1.0
            case "LH" | "LHDES":  # reaction competes with hopping away and with evaporation
                hops, tries = self._hopping(t), self._crossing(t)
                chance = tries / (tries + hops + self._evaporation(t).sum(axis=0) + 1e-300)
                return a * hops * chance / MONOLAYER
            case _:  # ENCOUNTER: H2 on top of another either leaves or hops off
                leaves = 1 / (1 + np.exp(_H2_ON_H2 / (2 * t)))
                return 0.5 * self._hopping(t) * leaves / MONOLAYER

    def _landing(self, t: Floats) -> Floats:
        mass = np.where(self.mass[1] > 0, self.mass[1], np.inf) * ATOMIC_MASS
        speed = np.sqrt(8 * BOLTZMANN * t / (math.pi * mass))
        return self.a * (1 + 167.1 * self.b / t) * CROSS_SECTION * speed * (t <= WARMEST_FREEZE)

    def _sticking(self, t: Floats) -> Floats:
        chance = np.ones_like(t)
        for name, (cold, scale) in _STICKING.items():
            formula = cold * (1 + 2.5 * t / scale) / (1 + t / scale) ** 2.5
            chance = np.where(self.names[0] == name, formula, chance)
        return chance

    def _vibration(self) -> Floats:
        stiffness = 2 * SITE_DENSITY * BOLTZMANN * self.binding / math.pi**2
        return np.sqrt(stiffness / (self.mass * ATOMIC_MASS))

    def _evaporation(self, t: Floats) -> Floats:
        return self._vibration() * np.exp(-self.binding / t)

    def _hopping(self, t: Floats) -> Floats:
        hydrogen = (self.names == "#H") | (self.names == "#H2")
        t = np.where(hydrogen, np.maximum(t, COLDEST_HYDROGEN), t)
        return (self._vibration() * np.exp(-self.binding / (2 * t))).sum(axis=0)

    def _crossing(self, t: Floats) -> Floats:
        """Over the barrier or through it, whichever is faster (Hasegawa et al. 1992, eq. 6)."""
        pair = self.mass.prod(axis=0) / self.mass.sum(axis=0)
        mass = np.where(self.given_mass > 0, self.given_mass, pair) * ATOMIC_MASS
        through = 4 * math.pi * _BARRIER_WIDTH / PLANCK * np.sqrt(2 * mass * BOLTZMANN * self.g)
        return self._vibration().max(axis=0) * np.exp(-np.minimum(self.g / t, through))


class Rates:
    """The coefficients of some reactions among a network's species."""

    def __init__(self, network: Network, reactions: Sequence[Reaction]) -> None:
        members: dict[str, list[int]] = {}
        for i, reaction in enumerate(reactions):
            members.setdefault(reaction.kind, []).append(i)
        self._groups = [
            (np.array(group), _Group(network, [reactions[i] for i in group]))
            for group in members.values()
        ]
        self._shares = np.array(_shares(network, reactions))

    def at(self, temperature: float) -> Floats:
        """One coefficient for each reaction."""
        k = self._shares.copy()
        for members, group in self._groups:
            k[members] *= group.coefficients(temperature)
        return k
