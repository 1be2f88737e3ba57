"""A batch of models, each from its conditions to its lines."""

import math

import numpy as np

from hpcmcmc.molecules.molecule import Indices
from hpcmcmc.numerics.jit import kernel
from hpcmcmc.radiation.builtin.escape import slab
from hpcmcmc.radiation.builtin.newton import find_populations
from hpcmcmc.radiation.builtin.rates import absorbers, partner_density, set_collisions
from hpcmcmc.radiation.builtin.tables import Tables
from hpcmcmc.units import Floats

FAILURES = (
    None,
    "a condition is negative or not finite, or the temperature or line width is zero",
    "none of the molecule's collision partners is present",
    "the level populations did not converge",
)
_SOLVED, _BAD_CONDITIONS, _NO_PARTNER, _NOT_CONVERGED = range(len(FAILURES))

_EMPTY = 60.0  # E / kT past which a level, at 1e-26 of the ground state, is left out
_THIN = 1e-4  # the tau below which every photon escapes


@kernel
def solve(tables: Tables, geometry: int, conditions: Floats, out: Floats, status: Indices) -> None:
    """Fill out[model] with each line's T_R, T_ex and tau. A status is a place in FAILURES."""
    for model in range(len(conditions)):
        status[model] = _check(tables, conditions[model]) or _solve_one(
            tables, geometry, conditions[model], out[model]
        )


@kernel(inline="always")
def _check(tables: Tables, conditions: Floats) -> int:
    for value in conditions:
        if not 0 <= value < math.inf:
            return _BAD_CONDITIONS
    if conditions[0] == 0 or conditions[2] == 0:
        return _BAD_CONDITIONS
    for partner in range(len(tables.densities)):
        if partner_density(tables, partner, conditions) > 0:
            return _SOLVED
    return _NO_PARTNER


@kernel(inline="always")
def _solve_one(tables: Tables, geometry: int, conditions: Floats, out: Floats) -> int:
    column, background = conditions[1] / conditions[2], conditions[3]
    warmest = max(conditions[0], background)
    levels = 1
    while levels < len(tables.energy) and tables.energy[levels] < _EMPTY * warmest:
        levels += 1
    photons = np.empty(tables.first_line[levels])
    for line in range(len(photons)):
        photons[line] = 1 / math.expm1(tables.gap[line] / background)

    x, rates = np.empty(levels), np.empty((levels, levels))
    _set_thermal(tables, warmest, x)
    thick = _thick_levels(tables, column, x, _THIN / 10)
    while True:
        set_collisions(tables, conditions, levels, rates)
        if not find_populations(tables, geometry, column, photons, thick, rates, x):
            return _NOT_CONVERGED
        # Thermal populations only suggested which lines are thin.
        if _thick_levels(tables, column, x, _THIN) <= thick:
            _emit(tables, column, background, photons, x, out)
            return _SOLVED
        thick = _thick_levels(tables, column, x, _THIN / 10)


@kernel(inline="always")
def _set_thermal(tables: Tables, temperature: float, x: Floats) -> None:
    total = 0.0
    for level in range(len(x)):
        x[level] = tables.weight[level] * math.exp(-tables.energy[level] / temperature)
        total += x[level]
    for level in range(len(x)):
        x[level] /= total


@kernel
def _thick_levels(tables: Tables, column: float, x: Floats, limit: float) -> int:
    """How many of the lowest levels hold every line whose |tau| is over the limit."""
    for line in range(tables.first_line[len(x)] - 1, -1, -1):
        if abs(column * tables.opacity[line] * absorbers(tables, line, x)) > limit:
            return tables.upper[line] + 1
    return 1


@kernel(inline="always")
def _emit(
    tables: Tables, column: float, background: float, photons: Floats, x: Floats, out: Floats
) -> None:
    for line in range(len(tables.upper)):
        up, low = tables.upper[line], tables.lower[line]
        t_r, t_ex, tau = 0.0, background, 0.0
        if up < len(x) and x[up] + x[low] > 0:
            gap, opacity = tables.gap[line], column * tables.opacity[line]
            tau = opacity * absorbers(tables, line, x)
            t_ex = gap / math.log(tables.ratio[line] * x[low] / x[up])
            # (J(T_ex) - J(T_bg)) (1 - exp(-tau)), in a form that is finite where T_ex is not.
            t_r = gap * (opacity * x[up] - photons[line] * tau) * slab(tau)[0]
        place = tables.place[line]
        out[0, place] = t_r if tau >= -1 else math.nan
        out[1, place] = t_ex
        out[2, place] = tau
