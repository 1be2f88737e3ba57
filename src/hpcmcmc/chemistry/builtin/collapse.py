"""Free-fall collapse (Rawlings et al. 1992), on a clock that keeps pace with it.

With p = 0.33, dn/dt = C (n^4 / n0)^p sqrt(8.4e-30 n0 ((n / n0)^p - 1)). Time is a poor clock for
that, since n becomes infinite in a finite time. So let (n / n0)^p = cosh^2(phase). Then

    dt/dphase = 2 n0^(1 - 3p) cosh(phase)^(2/p - 9) / (p C sqrt(8.4e-30 n0)),

and the phase grows like time at first and like log n at the end, smoothly throughout.
"""

import numpy as np
from numpy.typing import ArrayLike

from hpcmcmc.chemistry.builtin.constants import COLLAPSE_POWER
from hpcmcmc.units import YEAR, Floats


def phase(compression: ArrayLike) -> Floats:
    """The phase at which n / n0 has that value."""
    return np.arccosh(np.power(compression, COLLAPSE_POWER / 2))


START = float(phase(1.001))  # at n0 itself the cloud would stay at rest


def compression(clock: Floats) -> Floats:
    """n / n0, when the phase is `clock` past the start."""
    return np.cosh(START + clock) ** (2 / COLLAPSE_POWER)


def seconds_per_phase(initial_density: float, rate: float) -> float:
    """dt/dphase at phase 0."""
    speed = COLLAPSE_POWER * rate * (8.4e-30 * initial_density) ** 0.5
    return 2 * initial_density ** (1 - 3 * COLLAPSE_POWER) / speed


def years(clock: Floats, initial_density: float, rate: float) -> Floats:
    """The time since the start, by Gaussian quadrature."""
    nodes, weights = np.polynomial.legendre.leggauss(32)
    phases = START + np.outer(clock, (nodes + 1) / 2)
    mean = np.cosh(phases) ** (2 / COLLAPSE_POWER - 9) @ weights / 2
    return seconds_per_phase(initial_density, rate) * clock * mean / YEAR
