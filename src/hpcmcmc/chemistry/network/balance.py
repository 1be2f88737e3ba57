"""Whether a reaction conserves atoms and charge."""

from collections import Counter

from hpcmcmc.chemistry.network.formula import composition
from hpcmcmc.chemistry.network.model import Reaction

# Grains take the charge of an ion that lands, and give one to a species that leaves as an ion.
_EXCHANGE_CHARGE = ("FREEZE", "THERM", "DESOH2", "DESCR", "DEUVCR")


def gains(reaction: Reaction) -> dict[str, int]:
    """How much more of each element, and of "charge", the products hold than the reactants."""
    gain: Counter[str] = Counter()
    for sign, side in ((-1, reaction.reactants), (1, reaction.products)):
        for name in side:
            atoms, charge = composition(name)
            gain["charge"] += sign * charge
            for symbol, count in atoms.items():
                gain[symbol] += sign * count
    return {key: amount for key, amount in gain.items() if amount}


def imbalance(reaction: Reaction) -> dict[str, int]:
    """The gains that the model cannot account for."""
    gain = gains(reaction)
    if reaction.kind in _EXCHANGE_CHARGE:
        gain.pop("charge", None)
    if reaction.kind == "FREEZE" and gain.get("H", 0) > 0:  # the model takes it from H2
        del gain["H"]
    return gain
