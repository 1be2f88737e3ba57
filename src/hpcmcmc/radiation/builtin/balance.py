"""Steady states of a rate matrix, in which rates[i, j] leads from level i to level j.

The elimination is Grassmann, Taksar & Heyman's (1985). It never subtracts, so that a population of
1e-25 is as accurate as the ground state's, and it needs no pivoting.
"""

import numpy as np

from hpcmcmc.numerics.jit import kernel
from hpcmcmc.units import Floats

_LEAK = 1e-60  # per second to the ground state, for levels that the file leaves unconnected


@kernel
def steady_state(rates: Floats, count: Floats, x: Floats) -> None:
    """Replace the sources in `x`, which sum to zero, by populations with sum(count x) = 1."""
    levels = len(rates)
    unforced, first = np.zeros(levels), np.int64(1)  # a literal 1 would be compiled separately
    eliminate(rates, x, unforced, levels, first)  # which leaves zero counts at zero
    x[0], unforced[0] = 0.0, 1.0
    substitute(rates, x, first, levels)
    substitute(rates, unforced, first, levels)
    missing, total = 1.0, 0.0
    for i in range(levels):
        missing -= count[i] * x[i]
        total += count[i] * unforced[i]
    for i in range(levels):
        x[i] += missing / total * unforced[i]


@kernel(fastmath={"reassoc"})
def eliminate(rates: Floats, source: Floats, count: Floats, levels: int, keep: int) -> None:
    """Fold the levels from `keep` up into the rates and sources of those below.

    Afterwards such a level k holds source[k] + sum(x[i] rates[i, k] for i < k), and a unit of a
    kept level i stands for count[i] molecules. The sources of lower levels take up k's.
    """
    for k in range(levels - 1, keep - 1, -1):
        leaving = rates[k]
        leaving[0] += _LEAK
        total = 0.0
        for j in range(k):
            total += leaving[j]
        lifetime = 1 / total
        source[k] *= lifetime
        fed = source[k]
        for j in range(k):
            source[j] += fed * leaving[j]
        for i in range(k):
            row = rates[i]
            share = row[k] * lifetime
            row[k] = share
            count[i] += share * count[k]
            for j in range(k):
                row[j] += share * leaving[j]


@kernel
def substitute(rates: Floats, x: Floats, known: int, levels: int) -> None:
    """Add to each eliminated level, from `known` up, what the levels below it supply."""
    for k in range(known, levels):
        total = x[k]
        for i in range(k):
            total += x[i] * rates[i, k]
        x[k] = total
