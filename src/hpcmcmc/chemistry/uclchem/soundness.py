"""Whether abundances that UCLCHEM calls a success can be believed."""

from collections.abc import Sequence

import numpy as np

from hpcmcmc.chemistry.network.formula import bare, composition
from hpcmcmc.units import Floats

CONSERVATION = 0.01  # the largest relative change of an element, or relative excess of charge
BURIED_HYDROGEN = 0.1
_TRACE = 1e-20  # UCLCHEM gives absent species 1e-30


def unsound(species: Sequence[str], first: Floats, last: Floats) -> str | None:
    """What is wrong with a model that went from the `first` abundances to the `last`."""
    if not np.isfinite(last).all():
        return "UCLCHEM returned abundances that are not numbers"
    atoms, charges = zip(*map(composition, species), strict=True)
    for element in sorted({symbol for formula in atoms for symbol in formula}):
        counts = np.array([formula.get(element, 0) for formula in atoms])
        if abs(counts @ (last - first)) > CONSERVATION * (counts @ first) + _TRACE:
            return f"UCLCHEM did not conserve {element.capitalize()}"
    if abs(last @ charges) > CONSERVATION * (last @ np.maximum(charges, 0)) + _TRACE:
        return "UCLCHEM did not conserve charge"
    frozen = [f.get("H", 0) * (name != bare(name)) for name, f in zip(species, atoms, strict=True)]
    if last @ frozen > BURIED_HYDROGEN:
        return "UCLCHEM buried over a tenth of the hydrogen in the ice"
    return None
