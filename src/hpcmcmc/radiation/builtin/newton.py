"""Statistical equilibrium with escape probabilities, by Newton's method.

A line's net downward flow is A beta(tau) (x_u - n a), where n is the background's photon occupation
and a = g_u/g_l x_l - x_u. Its derivatives in x_u and x_l have the signs of rates, so each Newton
step is itself the steady state of a rate matrix, with sources.

Each line keeps its own point of linearisation, whose moves are limited, while the populations take
the whole step. Shortening the whole step instead lets one maser hold back every other line.
"""

import math

import numpy as np

from hpcmcmc.numerics.jit import kernel
from hpcmcmc.radiation.builtin.balance import eliminate, steady_state, substitute
from hpcmcmc.radiation.builtin.escape import escape
from hpcmcmc.radiation.builtin.rates import absorbers, add_line
from hpcmcmc.radiation.builtin.tables import Tables
from hpcmcmc.units import Floats

_TOLERANCE = 1e-5  # of the last step in tau, relative to 1 + |tau|; the error is about its square
_FREE_STEPS = 12  # after which a line that turns back has its reach halved, to break cycles
_MAX_STEPS = 300
_NEGLIGIBLE = 1e-30  # share of the molecules


@kernel
def find_populations(
    tables: Tables,
    geometry: int,
    column: float,
    photons: Floats,
    thick: int,
    rates: Floats,
    x: Floats,
) -> bool:
    """Turn the guess `x` into the solution, given collisions in `rates`. Say whether it converged.

    `column` is per km/s. The lines of levels from `thick` up count as thin. Those levels then
    enter linearly, so they are eliminated once and only the rest iterate.
    """
    levels, lines = len(x), tables.first_line[thick]
    for line in range(lines, tables.first_line[levels]):
        add_line(tables, line, 1.0, photons[line], rates)
    source, count = np.zeros(levels), np.zeros(levels)
    for level in range(levels):
        count[level] = 1.0
    eliminate(rates, source, count, levels, thick)

    tau, excited = np.empty(lines), np.empty(lines)
    last_move, reach = np.zeros(lines), np.empty(lines)
    for line in range(lines):
        tau[line] = column * tables.opacity[line] * absorbers(tables, line, x)
        excited[line], reach[line] = x[tables.upper[line]], math.inf

    jacobian = np.empty((thick, thick))
    for step in range(_MAX_STEPS):
        for i in range(thick):
            x[i] = 0.0
            for j in range(thick):
                jacobian[i, j] = rates[i, j]
        for line in range(lines):
            opacity, n = column * tables.opacity[line], photons[line]
            beta, slope = escape(geometry, tau[line])
            # The first step only holds beta fixed, which is safe from any guess.
            trapping = -slope * (opacity * excited[line] - n * tau[line]) if step else 0.0
            trapping = max(trapping, -beta * n)
            add_line(tables, line, beta, beta * n + trapping, jacobian)
            if trapping:
                offset = tables.einstein_a[line] * trapping * tau[line] / opacity
                x[tables.upper[line]] -= offset
                x[tables.lower[line]] += offset
        steady_state(jacobian, count, x)

        converged = step > 0 or lines == 0
        for level in range(thick):
            converged &= x[level] >= 0
        for line in range(lines):
            move = column * tables.opacity[line] * absorbers(tables, line, x) - tau[line]
            small = _TOLERANCE * (1 + abs(tau[line]))
            converged &= abs(move) < small
            # beta grows as 1 / tau and then exponentially, far faster than its tangent.
            move = max(move, -0.9 * max(tau[line], 0.0) - 1)
            if step > _FREE_STEPS:
                turned = move * last_move[line] < 0
                reach[line] = max(abs(last_move[line]) / 2 if turned else 1.3 * reach[line], small)
                move = min(max(move, -reach[line]), reach[line])
            tau[line] += move
            last_move[line] = move
            # A tangent taken at a far fuller upper level magnifies even a small move.
            upper = x[tables.upper[line]]
            converged &= excited[line] < 2 * upper + _NEGLIGIBLE
            excited[line] = upper if upper >= 0 else 0.1 * excited[line]
        if converged:
            for level in range(thick, levels):
                x[level] = 0.0
            substitute(rates, x, thick, levels)
            return True
    return False
