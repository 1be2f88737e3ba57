"""Integrate many problems of one system, giving a lane the next problem as soon as it is free.

Stops never shorten a step: the last step overshoots, and every stop is interpolated. So a stop's
values do not depend on which other stops were asked for.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.numerics.control import Control, measure_error, step_ratio
from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import WIDTH
from hpcmcmc.numerics.rosenbrock import Factors, interpolate, make_stepper
from hpcmcmc.numerics.system import System
from hpcmcmc.numerics.tableau import Tableau
from hpcmcmc.numerics.workspace import Workspace
from hpcmcmc.units import Floats

_IDLE = -1


class Problems(NamedTuple):
    """One row for each problem. Each starts at time 0."""

    coefficients: Floats  # of the fluxes
    parameters: Floats  # of the factors
    start: Floats
    first_step: Floats
    first_stop: NDArray[np.int64]  # problem p has stops[first_stop[p] : first_stop[p + 1]]
    stops: Floats  # ascending and positive


class Solutions(NamedTuple):
    """A problem that runs out of steps, or whose step vanishes, leaves its later stops alone."""

    states: Floats  # at each stop
    steps: NDArray[np.int64]  # of each problem, rejected ones included


@helper
def _load(system: System, problems: Problems, problem: int, work: Workspace, lane: int) -> None:
    for i in range(len(system.fluxes)):
        work.coefficients[i, lane] = problems.coefficients[problem, system.fluxes[i]]
    for i in range(len(work.parameters)):
        work.parameters[i, lane] = problems.parameters[problem, i]
    for i in range(len(work.state)):
        work.state[i, lane] = problems.start[problem, i]
    work.step[0, lane] = problems.first_step[problem]


def make_driver(factors: Factors) -> Callable[..., None]:
    """A function, for a kernel to call, that fills in `solutions`."""
    step = make_stepper(factors)

    @helper
    def integrate(
        system: System,
        constants: Floats,
        tableau: Tableau,
        control: Control,
        problems: Problems,
        work: Workspace,
        solutions: Solutions,
    ) -> None:
        problem, stop = np.full(WIDTH, _IDLE), np.full(WIDTH, 0)
        time, rejected = np.full(WIDTH, 0.0), np.full(WIDTH, 0)
        last_h, last_error = np.full(WIDTH, 0.0), np.full(WIDTH, 0.0)
        started = busy = 0
        while True:
            for lane in range(WIDTH):
                if problem[lane] == _IDLE and started < len(problems.start):
                    _load(system, problems, started, work, lane)
                    problem[lane], stop[lane] = started, problems.first_stop[started]
                    time[lane], rejected[lane], last_h[lane] = 0.0, 0, 0.0
                    started, busy = started + 1, busy + 1
            if busy == 0:
                return
            step(system, constants, tableau, work)
            measure_error(control, work)
            for lane in range(WIDTH):
                p, h, error = problem[lane], work.step[0, lane], work.error[0, lane]
                if p == _IDLE:
                    continue
                solutions.steps[p] += 1
                end = problems.first_stop[p + 1]
                if error <= 1:
                    while stop[lane] < end and problems.stops[stop[lane]] <= time[lane] + h:
                        fraction = (problems.stops[stop[lane]] - time[lane]) / h
                        interpolate(tableau, work, lane, fraction, solutions.states[stop[lane]])
                        stop[lane] += 1
                    time[lane] += h
                    for i in range(len(work.state)):
                        work.state[i, lane] = work.vector[i, lane]
                work.step[0, lane] *= step_ratio(
                    control, tableau.order, error, rejected[lane], h, last_h[lane], last_error[lane]
                )
                if error <= 1:
                    last_h[lane], last_error[lane] = h, error
                rejected[lane] = 0 if error <= 1 else rejected[lane] + 1
                stuck = rejected[lane] > 60 or solutions.steps[p] == control.max_steps
                if stop[lane] == end or stuck:
                    problem[lane], busy = _IDLE, busy - 1

    return integrate
