"""The rate matrix of a molecule: rates[i, j] leads from level i to level j, per second."""

import math

import numpy as np

from hpcmcmc.numerics.jit import kernel
from hpcmcmc.radiation.builtin.tables import Tables
from hpcmcmc.units import Floats


@kernel
def partner_density(tables: Tables, partner: int, conditions: Floats) -> float:
    density = 0.0
    for column in range(len(conditions)):
        density += tables.densities[partner, column] * conditions[column]
    return density


@kernel
def set_collisions(tables: Tables, conditions: Floats, levels: int, rates: Floats) -> None:
    """Rates are linear in temperature, and hold at the ends of each partner's table."""
    temperature, pairs = conditions[0], tables.first_pair[levels]
    down = np.zeros(pairs)
    for partner in range(len(tables.densities)):
        density = partner_density(tables, partner, conditions)
        cold, last = tables.first_row[partner], tables.first_row[partner + 1] - 1
        while cold < last and tables.temperatures[cold + 1] <= temperature:
            cold += 1
        warm, share = min(cold + 1, last), 0.0
        if warm > cold and temperature > tables.temperatures[cold]:
            span = tables.temperatures[warm] - tables.temperatures[cold]
            share = (temperature - tables.temperatures[cold]) / span
        below, above = tables.rates[cold], tables.rates[warm]
        for pair in range(pairs):
            down[pair] += density * (below[pair] + share * (above[pair] - below[pair]))

    # Detailed balance. factor[low] is exp(-(E_up - E_low) / T) / g_low, built up a level at a
    # time to save an exponential for each pair.
    factor = np.empty(levels)
    for up in range(levels):
        for j in range(levels):
            rates[up, j] = 0.0
    for up in range(levels):
        if up:
            step = math.exp((tables.energy[up - 1] - tables.energy[up]) / temperature)
            factor[up - 1] = 1 / tables.weight[up - 1]
            for low in range(up):
                factor[low] *= step
        for pair in range(tables.first_pair[up], tables.first_pair[up + 1]):
            low = tables.pair_lower[pair]
            rates[up, low] = down[pair]
            # Between levels of one energy, RADEX takes only the directions that the file lists.
            if tables.energy[low] < tables.energy[up]:
                rates[low, up] = down[pair] * tables.weight[up] * factor[low]


@kernel(inline="always")
def add_line(tables: Tables, line: int, spontaneous: float, induced: float, rates: Floats) -> None:
    """Add a line's rates, given in units of its Einstein A."""
    up, low, einstein_a = tables.upper[line], tables.lower[line], tables.einstein_a[line]
    rates[up, low] += einstein_a * (spontaneous + induced)
    rates[low, up] += einstein_a * induced * tables.ratio[line]


@kernel(inline="always")
def absorbers(tables: Tables, line: int, x: Floats) -> float:
    """g_u/g_l x_l - x_u, to which a line's tau is proportional."""
    return tables.ratio[line] * x[tables.lower[line]] - x[tables.upper[line]]
