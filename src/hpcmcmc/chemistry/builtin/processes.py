"""The processes that act in a cloud: the network's reactions, and what the model adds to them."""

from collections.abc import Hashable, Iterator, Mapping
from enum import IntEnum
from typing import NamedTuple

from hpcmcmc.chemistry.builtin.constants import Factor
from hpcmcmc.chemistry.builtin.rates import ENCOUNTER
from hpcmcmc.chemistry.network.formula import ELECTRON
from hpcmcmc.chemistry.network.model import Network, Reaction, phase
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.parameters import PARAMETERS

SWAPPED = "swapped"  # the unknown that sums the BULKSWAP fluxes
WATER_BRANCHING_NEEDS = ("O", "H2", "#H2O", "#OH")

_ICE_ABSORPTION = 0.3  # relative to the same molecule in the gas (Kalvans 2018)
_SHIELDED = {"H2": (Factor.H2_LIGHT, 5.18e-11), "CO": (Factor.CO_LIGHT, 2e-10)}
_REPLACING = [factor for factor, _ in _SHIELDED.values()]


class Scale(IntEnum):
    """Which of a cloud's parameters multiply a coefficient."""

    NONE = 0
    COSMIC_RAYS = 1
    FIELD = 2
    FREEZING = 3
    FREEZING_O = 4  # as the network says
    FREEZING_O_TO_H2O = 5
    FREEZING_O_TO_OH = 6
    H2_YIELD = 7
    CR_YIELD = 8
    UV_YIELD_INSIDE = 9
    UV_YIELD_OUTSIDE = 10


def scales(cloud: Mapping[str, float]) -> list[float]:
    """The value of each `Scale`, in order."""
    zeta, uv, freezing = cloud["zeta"], cloud["uv"], cloud["freeze_out"]
    water = cloud.get("water_branching")
    oxygen = (1, 0, 0) if water is None else (0, water, 1 - water)
    return [
        1.0,
        zeta,
        uv / 1.7,  # the databases' rates are for the Draine field
        freezing,
        *(freezing * share for share in oxygen),
        cloud["h2_desorption_yield"],
        cloud["cr_desorption_yield"] * zeta,
        cloud["uv_desorption_yield"] * zeta,
        cloud["uv_desorption_yield"] * uv * 1000,
    ]


class Dust(NamedTuple):
    """The factor exp(-exponent Av)."""

    exponent: float


class Process(NamedTuple):
    """A flux: the reaction's coefficient, times `weight`, the scale and the entries."""

    reaction: Reaction
    entries: tuple[Hashable, ...]  # species, factors and SWAPPED
    scale: Scale = Scale.NONE
    weight: float = 1.0


def list_processes(network: Network, settings: ChemistrySettings) -> list[Process]:
    """Every process that could act in some cloud."""
    processes = [
        process
        for reaction in network.reactions
        if _can_act(reaction, settings)
        for process in _processes(reaction)
    ]
    # A shielded rate replaces all of the file's rows for that reaction, and so counts once.
    shielded = dict.fromkeys(p for p in processes if p.entries[-1] in _REPLACING)
    processes = [p for p in processes if p not in shielded] + list(shielded)
    if settings.h2_encounter_desorption and {"#H2", "H2"} <= set(network.names):
        reaction = Reaction(ENCOUNTER, ("#H2", "#H2"), ("#H2", "H2"))
        processes.append(Process(reaction, ("#H2", "#H2", Factor.TIME)))
    if set(WATER_BRANCHING_NEEDS) <= set(network.names):
        for ice, scale in (("#H2O", Scale.FREEZING_O_TO_H2O), ("#OH", Scale.FREEZING_O_TO_OH)):
            reaction = Reaction("FREEZE", ("O",), (ice,))
            processes.append(Process(reaction, ("O", Factor.DENSITY), scale))
    return processes


def _can_act(reaction: Reaction, settings: ChemistrySettings) -> bool:
    match reaction.kind:
        case "FREEZE" if reaction.reactants == (ELECTRON,):  # charge balance stands for it
            return False
        case "ER" | "ERDES" if set(reaction.reactants) == {"H", "#H"}:  # H2FORM stands for it
            return False
        case "DESOH2":
            return reaction.gamma <= settings.h2_desorption_limit
        case "DESCR":
            return reaction.gamma <= settings.cr_desorption_limit
        case "DEUVCR":
            return reaction.gamma <= settings.uv_desorption_limit
        case "LHDES" if phase(reaction.reactants[0]) == "@":
            return False
    return reaction.extrapolate or reaction.t_min <= PARAMETERS["temperature"].highest


def _processes(reaction: Reaction) -> Iterator[Process]:
    x = reaction.reactants
    in_bulk = phase(x[0]) == "@"
    light = Factor.BULK_LIGHT if in_bulk else Factor.TIME
    absorption = 1.0 if phase(x[0]) == "g" else _ICE_ABSORPTION
    match reaction.kind:
        case "CRP":
            yield Process(reaction, (*x, Factor.TIME), Scale.COSMIC_RAYS)
        case "CRPHOT":
            yield Process(reaction, (*x, light), Scale.COSMIC_RAYS, absorption)
        case "PHOTON" if x[0] in _SHIELDED and ELECTRON not in reaction.products:
            factor, unshielded = _SHIELDED[x[0]]
            replaced = Reaction("PHOTON", x, tuple(sorted(reaction.products)), alpha=unshielded)
            yield Process(replaced, (*x, factor), Scale.FIELD)
        case "PHOTON":
            light = Factor.C_LIGHT if x == ("C",) else light
            yield Process(reaction, (*x, Dust(reaction.gamma), light), Scale.FIELD, absorption)
        case "FREEZE":
            scale = Scale.FREEZING_O if x == ("O",) else Scale.FREEZING
            yield Process(reaction, (*x, Factor.DENSITY), scale)
        case "ER" | "ERDES":
            yield Process(reaction, (*x, Factor.DENSITY_PER_SURFACE), Scale.FREEZING)
        case "H2FORM":
            yield Process(reaction, (x[0], Factor.DENSITY))
        case "DESOH2":
            yield Process(reaction, (*x, "H", Factor.DENSITY_PER_SURFACE), Scale.H2_YIELD)
        case "DESCR":
            yield Process(reaction, (*x, Factor.PER_SURFACE), Scale.CR_YIELD)
        case "DEUVCR":
            yield Process(reaction, (*x, Factor.PER_SURFACE), Scale.UV_YIELD_INSIDE)
            yield Process(reaction, (*x, Dust(1.8), Factor.PER_SURFACE), Scale.UV_YIELD_OUTSIDE)
        case "THERM":
            yield Process(reaction, (*x, Factor.TIME))
        case "LH" | "LHDES" | "BULKSWAP":
            yield Process(reaction, (*x, Factor.BULK_MOBILITY if in_bulk else Factor.TIME))
        case "SURFSWAP":
            yield Process(reaction, (*x, SWAPPED, Factor.SURFACE_SHARE))
        case _:  # two bodies in the gas
            yield Process(reaction, (*x, Factor.DENSITY))
