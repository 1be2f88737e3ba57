"""The arrays that an integration works in, each of shape (rows, lanes)."""

from typing import NamedTuple

from hpcmcmc.numerics.lanes import allocate
from hpcmcmc.numerics.ordering import BLOCK
from hpcmcmc.numerics.system import SINKS, System
from hpcmcmc.units import Floats


class Workspace(NamedTuple):
    coefficients: Floats  # of the terms
    parameters: Floats  # of the factors
    step: Floats  # its size
    error: Floats
    state: Floats  # at the step's start
    vector: Floats  # starts with the state at a stage, and finally at the step's end
    stages: Floats
    columns: Floats  # of the matrix being factored; zero between uses
    values: Floats  # of its factors
    inverses: Floats  # of its pivots


def make_workspace(system: System, parameters: int, stages: int) -> Workspace:
    size = len(system.mass)
    vector = size + 1 + 2 * (len(system.inputs) + system.factor_count * len(system.seeds))
    counts = (len(system.fluxes), parameters, 1, 1, size, vector)
    sizes = (stages * size + SINKS, BLOCK * (size + SINKS), len(system.pattern.rows), size)
    work = Workspace(*map(allocate, counts + sizes))
    work.vector[size] = 1.0
    return work
