"""The gas that a cloud starts from."""

from collections.abc import Container, Mapping

from hpcmcmc.parameters import ELEMENTS

_HYDROGEN = {"H": 0.5, "H2": 0.25}
_IONISED = ("C", "S", "SI", "CL")
_NEUTRAL_CARBON = 1e-10


def carriers(species: Container[str]) -> dict[str, str]:
    """The atom or ion that each element starts as: the usual one, or else the other."""
    forms = {
        symbol: (symbol + "+", symbol) if symbol in _IONISED else (symbol, symbol + "+")
        for symbol in ELEMENTS
    }
    return {
        symbol: first if first in species else second
        for symbol, (first, second) in forms.items()
        if first in species or second in species
    }


def initial_abundances(species: Container[str], cloud: Mapping[str, float]) -> dict[str, float]:
    """The species that are there at the start, but for the electrons."""
    start = {name: cloud[ELEMENTS[symbol]] for symbol, name in carriers(species).items()}
    if "C+" in start and "C" in species:
        start["C"] = min(_NEUTRAL_CARBON, start["C+"])
    return _HYDROGEN | start
