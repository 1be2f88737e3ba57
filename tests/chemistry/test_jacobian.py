import numba
import numpy as np
import pytest

from hpcmcmc.chemistry.builtin import solver
from hpcmcmc.chemistry.builtin.equations import CLOCK, D, Equations
from hpcmcmc.chemistry.builtin.kernel import factors
from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.model.engines import network_folder
from hpcmcmc.numerics.lanes import allocate, rows
from hpcmcmc.numerics.system import SINKS
from hpcmcmc.parameters import PARAMETERS

CLOUD = {name: p.default for name, p in PARAMETERS.items() if p.default is not None}
CLOUD |= {"temperature": 22, "radius": 0.01, "edge_av": 0.5}


@numba.njit
def fill_factors(inputs, settings, exponents, out):
    factors(rows(inputs, 0), rows(settings, 0), exponents, rows(out, 0))


def vector_at(equations, state):
    """The unknowns, the inputs and the factors, laid out as the tables expect."""
    system, values = equations.system, solver._settings(solver.Leg(CLOUD, True, state, state))
    inputs, settings = allocate(2 * len(system.inputs)), allocate(len(values))
    settings[:], inputs[::2] = np.c_[values], np.c_[state[system.inputs]]
    parts = [state, [1], inputs[:, 0]]
    for seed in system.seeds:
        inputs[1::2], out = np.c_[seed], allocate(2 * system.factor_count)
        fill_factors(inputs, settings, equations.exponents, out)
        parts.append(out[:, 0])
    return np.concatenate(parts)


def products(equations, terms, state):
    k = equations.coefficients(CLOUD)[equations.system.fluxes][terms["source"]]
    return terms["weight"] * np.c_[k * vector_at(equations, state)[terms["entry"]].prod(axis=1)]


@pytest.mark.parametrize("growth", [1e-5, -1e-5])
@pytest.mark.parametrize("network", ["starter", "uclchem"])
def test_the_jacobian_is_that_of_finite_differences(request, network, growth):
    folder = network_folder("starter")
    if network == "uclchem":
        folder = request.getfixturevalue("shared") / "data/uclchem-3.5.5"
    equations = Equations(read_network(folder), ChemistrySettings(network="starter"))
    system, place = equations.system, equations.place
    state = 10 ** np.random.default_rng(1).uniform(-6, -4, len(place))
    state[[place[CLOCK], place[D], place["H2"]]] = 1.2, growth, 0.4
    targets, length = system.terms["target"].ravel(), len(state) + SINKS
    for j, nudge in enumerate(1e-6 * np.diag(state)):
        # Differences are taken term by term, so that large fluxes do not drown small ones.
        up, down = (products(equations, system.terms, state + s * nudge) for s in (1, -1))
        slopes = ((up - down) / (2 * nudge[j])).ravel()
        partials = system.partials[system.columns[j] : system.columns[j + 1]]
        exact = products(equations, partials, state).ravel()
        error = np.bincount(partials["target"].ravel(), exact, length)
        error -= np.bincount(targets, slopes, length)
        rounding = 1e-8 * np.bincount(targets, np.abs(up * (up != down)).ravel(), length)
        allowed = 1e-5 * np.bincount(targets, np.abs(slopes), length) + rounding / abs(state[j])
        wrong = (np.abs(error) > allowed + 1e-30)[: len(state)]
        assert not wrong.any(), (list(place)[j], np.array(list(place))[wrong])
