"""One Rosenbrock step in every lane, each with its own size, and the values inside that step."""

from collections.abc import Callable

import numpy as np

from hpcmcmc.numerics import sparse_lu
from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import Lanes, Rows, rows, spread
from hpcmcmc.numerics.ordering import BLOCK
from hpcmcmc.numerics.system import SINKS, System, Terms
from hpcmcmc.numerics.tableau import Tableau
from hpcmcmc.numerics.workspace import Workspace
from hpcmcmc.units import Floats

# (inputs as duals, each lane's parameters, constants that all share, the factors as duals)
Factors = Callable[[Rows, Rows, Floats, Rows], None]


@helper
def add_terms(terms: Terms, first: int, end: int, k: Rows, vector: Rows, total: Rows) -> None:
    """Add some terms to `total`, given their coefficients k."""
    for t in range(np.uint32(first), np.uint32(end)):  # unsigned indices need no wrap-around
        entry, target, weight = terms[t]["entry"], terms[t]["target"], terms[t]["weight"]
        flux = k[terms[t]["source"]] * vector[entry[0]] * (vector[entry[1]] * vector[entry[2]])
        a, b, c, d = target[0], target[1], target[2], target[3]
        total[a], total[b], total[c], total[d] = (
            total[a] + weight[0] * flux,
            total[b] + weight[1] * flux,
            total[c] + weight[2] * flux,
            total[d] + weight[3] * flux,
        )


@helper
def _factor(system: System, work: Workspace, shift: Lanes) -> None:
    """Factor J - shift M, assembling each column only as the elimination reaches it."""
    size, pattern, starts = len(system.mass), system.pattern, system.columns
    k, vector = rows(work.coefficients, 0), rows(work.vector, 0)
    values, inverses = rows(work.values, 0), rows(work.inverses, 0)
    columns = (
        rows(work.columns, 0),
        rows(work.columns, size + SINKS),
        rows(work.columns, 2 * (size + SINKS)),
        rows(work.columns, 3 * (size + SINKS)),
    )
    for j in range(size):
        in_block = max(j - pattern.head, 0) % BLOCK
        column = columns[in_block]
        column[j] = shift * -system.mass[j]
        add_terms(system.partials, starts[j], starts[j + 1], k, vector, column)
        if j < pattern.head:
            pivots = np.int64(pattern.upper[j] - pattern.upper[j + 1])
            sparse_lu.finish_column(pattern, values, inverses, column, j, pivots)
        elif in_block == BLOCK - 1:
            sparse_lu.finish_block(pattern, values, inverses, columns, j - in_block)


def make_stepper(factors: Factors) -> Callable[[System, Floats, Tableau, Workspace], None]:
    """A function that steps from `work.state` by `work.step`, and ends in `work.vector`."""

    @helper
    def update_factors(system: System, constants: Floats, work: Workspace, seeds: int) -> None:
        first_input = len(system.mass) + 1
        vector, inputs = rows(work.vector, 0), rows(work.vector, first_input)
        for seed in range(seeds):
            for i in range(len(system.inputs)):
                inputs[2 * i] = vector[system.inputs[i]]
                inputs[2 * i + 1] = system.seeds[seed, i]
            first = first_input + 2 * (len(system.inputs) + seed * system.factor_count)
            factors(inputs, rows(work.parameters, 0), constants, rows(work.vector, first))

    @helper
    def step(system: System, constants: Floats, tableau: Tableau, work: Workspace) -> None:
        size = len(system.mass)
        state, vector, stages = rows(work.state, 0), rows(work.vector, 0), rows(work.stages, 0)
        k, values, inverses = (
            rows(work.coefficients, 0),
            rows(work.values, 0),
            rows(work.inverses, 0),
        )
        per_step = 1.0 / rows(work.step, 0)[0]
        # The matrix is J - M / (gamma h), so the stages are stored with the opposite sign.
        for s in range(len(tableau.a)):
            stage = rows(work.stages, s * size)
            for i in range(size):
                argument, carried = state[i], spread(0.0)
                for earlier in range(s):
                    argument -= tableau.a[s, earlier] * stages[earlier * size + i]
                    carried -= tableau.c[s, earlier] * stages[earlier * size + i]
                vector[i] = argument
                stage[i] = carried * per_step * system.mass[i]
            update_factors(system, constants, work, 1 if s else len(system.seeds))
            if s == 0:
                _factor(system, work, per_step * (1 / tableau.gamma))
            add_terms(system.terms, 0, len(system.terms), k, vector, stage)
            sparse_lu.solve(system.pattern, values, inverses, stage)
        for i in range(size):
            vector[i] -= stage[i]

    return step


@helper
def interpolate(tableau: Tableau, work: Workspace, lane: int, s: float, out: Floats) -> None:
    """The state of one lane at a fraction s of the step that it has just taken."""
    size = len(out)
    for i in range(size):
        out[i] = work.state[i, lane] + s * (work.vector[i, lane] - work.state[i, lane])
    for stage in range(len(tableau.a)):
        weight = 0.0
        for power in range(len(tableau.dense) - 1, -1, -1):
            weight = weight * s + tableau.dense[power, stage]
        for i in range(size):
            out[i] -= s * (1 - s) * weight * work.stages[stage * size + i, lane]
