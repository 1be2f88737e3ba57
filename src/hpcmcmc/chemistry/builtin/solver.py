"""Integrate clouds through one leg of their lives: a collapse, or a stay at one density."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hpcmcmc.chemistry.builtin import collapse, kernel
from hpcmcmc.chemistry.builtin.constants import Setting
from hpcmcmc.chemistry.builtin.equations import CLOCK, D, S, Equations
from hpcmcmc.chemistry.builtin.processes import SWAPPED
from hpcmcmc.numerics.control import Control
from hpcmcmc.numerics.driver import Problems, Solutions
from hpcmcmc.numerics.tableau import RODAS4P
from hpcmcmc.numerics.workspace import make_workspace
from hpcmcmc.units import PARSEC, YEAR, Floats

RELATIVE_TOLERANCE = 1e-2
ABSOLUTE_TOLERANCE = 1e-16
MAX_STEPS = 20_000
_FIRST_STEP = 1e-4  # seconds at a density of 1 cm-3


class Leg(NamedTuple):
    """A cloud's evolution from a state."""

    cloud: Mapping[str, float]
    collapsing: bool  # if so the clock is the phase since the start, and otherwise years
    start: Floats
    stops: Floats  # ascending readings of the clock, from 0


class Solver:
    def __init__(self, equations: Equations, tightening: float = 1.0) -> None:
        self.equations = equations
        self._uncounted = [equations.place[name] for name in (CLOCK, D, SWAPPED)]
        absolute = np.full(len(equations.place), ABSOLUTE_TOLERANCE / tightening)
        absolute[self._uncounted] = np.inf
        of_whole = np.full(len(absolute), np.inf)
        of_whole[[i for n, i in equations.place.items() if n[0] == "#" or n == S]] = (
            1e-3 / tightening
        )
        self.control = Control(
            RELATIVE_TOLERANCE / tightening,
            absolute,
            MAX_STEPS,
            equations.place[S],
            of_whole,
            1e-20,
            mode=1.0,
        )
        self.tableau = RODAS4P

    def solve(self, legs: Sequence[Leg]) -> list[tuple[Floats, int]]:
        """For each leg, the state at each stop (NaN if it was not reached) and the steps taken."""
        equations = self.equations
        settings = np.array([_settings(leg) for leg in legs])
        start = np.array([leg.start for leg in legs])
        start[:, self._uncounted] = 0.0  # they are per unit of a clock that may have changed
        first_stop = np.cumsum([0, *(len(leg.stops) for leg in legs)])
        problems = Problems(
            np.array([equations.coefficients(leg.cloud) for leg in legs]),
            settings,
            start,
            _FIRST_STEP / (settings[:, Setting.DENSITY] * settings[:, Setting.SECONDS]),
            first_stop,
            np.concatenate([leg.stops for leg in legs]),
        )
        states = np.full((first_stop[-1], start.shape[1]), np.nan)
        solutions = Solutions(states, np.zeros(len(legs), dtype=np.int64))
        work = make_workspace(equations.system, len(Setting), len(self.tableau.a))
        kernel.integrate(
            equations.system,
            equations.exponents,
            self.tableau,
            self.control,
            problems,
            work,
            solutions,
        )
        return list(zip(np.split(states, first_stop[1:-1]), solutions.steps.tolist(), strict=True))


def _settings(leg: Leg) -> list[float]:
    """The value of each `Setting`, in order."""
    cloud = leg.cloud
    if leg.collapsing:
        seconds = collapse.seconds_per_phase(cloud["initial_density"], cloud["collapse_rate"])
        motion = [cloud["initial_density"], collapse.START, 1.0, seconds]
    else:
        motion = [cloud["density"], 0.0, 0.0, YEAR]
    return [*motion, cloud["radius"] * PARSEC, cloud["edge_av"], 0.9 * cloud["temperature"] ** 0.27]
