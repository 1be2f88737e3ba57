"""The Rosenbrock step and its sparse LU, on a system that knows no astronomy."""

import numba
import numpy as np
import pytest
from scipy.integrate import solve_ivp

from hpcmcmc.numerics import dual
from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import WIDTH, allocate, exp, rows
from hpcmcmc.numerics.rosenbrock import interpolate, make_stepper
from hpcmcmc.numerics.system import Flux, build_system
from hpcmcmc.numerics.tableau import RODAS4P2
from hpcmcmc.numerics.workspace import make_workspace

SIZE = 40
RANDOM = np.random.default_rng(1)
TRIPLES = np.array([RANDOM.choice(SIZE, 3, replace=False) for _ in range(3 * SIZE)])
START = RANDOM.uniform(0.2, 1, SIZE)


@helper
def decay(inputs, parameters, constants, out):
    dual.store(out, 0, dual.exp(dual.load(inputs, 0) * -0.1))


step = make_stepper(decay)


@numba.njit
def advance(system, tableau, work, middle):
    step(system, np.empty(0), tableau, work)
    interpolate(tableau, work, 0, 0.4, middle)


def slopes(_, y):
    """a + b -> c for each triple, at a rate that depends on the sum of all."""
    a, b, c = TRIPLES.T
    flux = y[a] * y[b] * np.exp(-0.1 * y.sum())
    return np.bincount(c, flux, SIZE) - np.bincount(a, flux, SIZE) - np.bincount(b, flux, SIZE)


def errors(steps):
    """At the end, and inside the last step."""
    names = [f"y{i}" for i in range(SIZE)]
    fluxes = [Flux(("sum",), (("sum", -1),)), *(Flux((name,), (("sum", 1),)) for name in names)]
    for a, b, c in np.array(names)[TRIPLES].tolist():
        fluxes.append(Flux((a, b, "decay"), ((a, -1), (b, -1), (c, 1))))
    system, place = build_system(names, ["sum"], ["sum"], {"decay": ["sum"]}, fluxes)
    assert 0 < system.pattern.head < SIZE - 8, "both the sparse part and the dense tail are used"
    order, middle = [place[name] for name in names], np.empty(SIZE + 1)
    work = make_workspace(system, 1, len(RODAS4P2.a))
    work.coefficients[:], work.step[:] = 1, 1 / steps
    work.state[order], work.state[place["sum"]] = np.c_[START], START.sum()
    for _ in range(steps):
        advance(system, RODAS4P2, work, middle)
        work.state[:] = work.vector[: SIZE + 1]
    times = [1 - 0.6 / steps, 1]
    exact = solve_ivp(slopes, (0, 1), START, "DOP853", times, rtol=1e-13, atol=1e-14).y.T
    return np.abs([middle[order], work.state[order, -1]] - exact).max(axis=1)


def test_steps_and_dense_output_converge_at_fourth_order():
    assert np.log2(errors(32) / errors(64)) == pytest.approx([4, 4], abs=0.3)


@numba.njit
def exponentials(x):
    for i in range(len(x)):
        rows(x, 0)[i] = exp(rows(x, 0)[i])


def test_the_vector_exponential():
    x = allocate(500)
    x[:] = np.linspace(-199, 699, x.size).reshape(-1, WIDTH)
    x[0, :2] = -1e300, np.nan
    expected = np.exp(x)
    exponentials(x)
    assert x == pytest.approx(expected, rel=2e-13, abs=0, nan_ok=True)
