"""Integrate many problems of one system, giving a lane the next problem as soon as it is free.

Stops never shorten a step: the last step overshoots, and every stop is interpolated. So a stop's
values do not depend on which other stops were asked for.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.numerics.control import Control, accept, ideal_step, measure_error, next_step
from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import WIDTH
from hpcmcmc.numerics.rosenbrock import Factors, interpolate, make_stepper
from hpcmcmc.numerics.system import System
from hpcmcmc.numerics.tableau import Tableau
from hpcmcmc.numerics.workspace import Workspace
from hpcmcmc.units import Floats

_IDLE = -1
_REJECTIONS = 40  # in a row, before giving up


class Problems(NamedTuple):
    """One row for each problem. Each starts at time 0."""

    coefficients: Floats  # of the fluxes
    parameters: Floats  # of the factors
    start: Floats
    first_step: Floats
    first_stop: NDArray[np.int64]  # problem p has stops[first_stop[p] : first_stop[p + 1]]
    stops: Floats  # ascending, from 0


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


@helper
def _record_stops(
    tableau: Tableau,
    work: Workspace,
    lane: int,
    time: float,
    stops: Floats,
    states: Floats,
) -> int:
    """Fill in the states at those of the stops that the step from `time` covers, and count them."""
    step, count = work.step[0, lane], 0
    while count < len(stops) and stops[count] <= time + step:
        interpolate(tableau, work, lane, (stops[count] - time) / step, states[count])
        count += 1
    return count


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
        problem, stop, rejections = np.full(WIDTH, _IDLE), np.full(WIDTH, 0), np.full(WIDTH, 0)
        time, previous_ideal = np.full(WIDTH, 0.0), np.full(WIDTH, 0.0)
        started = finished = 0
        while finished < len(problems.start):
            for lane in range(WIDTH):
                if problem[lane] == _IDLE and started < len(problems.start):
                    _load(system, problems, started, work, lane)
                    problem[lane], stop[lane] = started, problems.first_stop[started]
                    time[lane], previous_ideal[lane], rejections[lane] = 0.0, 0.0, 0
                    started += 1
            step(system, constants, tableau, work)
            measure_error(control, work)
            for lane in range(WIDTH):
                p = problem[lane]
                if p == _IDLE:
                    continue
                h, end = work.step[0, lane], problems.first_stop[p + 1]
                ideal = ideal_step(h, work.error[0, lane], tableau.order)
                new_h = next_step(h, ideal, previous_ideal[lane], rejections[lane])
                rejections[lane] += 1
                if ideal >= h:
                    stops, states = problems.stops[stop[lane] : end], solutions.states[stop[lane] :]
                    stop[lane] += _record_stops(tableau, work, lane, time[lane], stops, states)
                    accept(control, work, lane)
                    time[lane], previous_ideal[lane], rejections[lane] = time[lane] + h, ideal, 0
                work.step[0, lane] = new_h
                solutions.steps[p] += 1
                stuck = rejections[lane] > _REJECTIONS or solutions.steps[p] == control.max_steps
                if stop[lane] == end or stuck:
                    problem[lane] = _IDLE
                    finished += 1

    return integrate
