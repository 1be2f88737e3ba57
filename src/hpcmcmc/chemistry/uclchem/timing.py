"""How long UCLCHEM takes to collapse a cloud."""

import math

import numpy as np

# UCLCHEM writes these in single precision. That moves the end by years, which at 1e9 cm-3 is a
# percent of the density.
START = float(np.float32(1.001))  # the density at which it starts, relative to the initial one
_EXPONENT = float(np.float32(0.33))
_NODES = 400


def collapse_seconds(initial: float, final: float, rate: float) -> float:
    """The integral of dn / (dn/dt) (Rawlings et al. 1992), or 0 if there is no way to fall.

    In s = sqrt((n / n0)^0.33 - 1) the integrand has no singularity at the start.
    """
    if final <= START * initial:
        return 0.0
    low, high = (math.sqrt(ratio**_EXPONENT - 1) for ratio in (START, final / initial))
    nodes, weights = np.polynomial.legendre.leggauss(_NODES)
    growth = 1 + (low + (high - low) * (nodes + 1) / 2) ** 2
    density = initial * growth ** (1 / _EXPONENT)
    speed = rate * (density**4 / initial) ** _EXPONENT * math.sqrt(8.4e-30 * initial)
    return float((high - low) * weights @ (density / (_EXPONENT * growth * speed)))
