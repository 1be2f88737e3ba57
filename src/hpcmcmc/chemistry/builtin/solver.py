"""Integrate clouds through one leg of their lives: a collapse, or a stay at one density."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from hpcmcmc.chemistry.builtin import collapse
from hpcmcmc.chemistry.builtin.constants import BARE, Setting
from hpcmcmc.chemistry.builtin.equations import CLOCK, D, Equations, S
from hpcmcmc.chemistry.builtin.kernel import integrate
from hpcmcmc.chemistry.builtin.processes import SWAPPED
from hpcmcmc.chemistry.network.formula import SURFACE
from hpcmcmc.numerics.control import Control
from hpcmcmc.numerics.driver import Problems, Solutions
from hpcmcmc.numerics.system import without_idle_terms
from hpcmcmc.numerics.tableau import RODAS4P2
from hpcmcmc.numerics.workspace import make_workspace
from hpcmcmc.units import PARSEC, YEAR, Floats

_RELATIVE_TOLERANCE = 5e-3
_ABSOLUTE_TOLERANCE = 1e-15
_SURFACE_TOLERANCE = 1.5e-2  # of all the surface ice, if that is less: desorption goes by shares
_HYDROGEN_TOLERANCE = 5e-26  # #H drives the surface's chemistry even at 1e-20
_UNDERSHOOT = 1e-16
_MAX_STEPS = 10_000
_FIRST_STEP = 1e-4  # seconds at 1 cm-3: about the time that a bare grain takes to collect BARE


class Leg(NamedTuple):
    """A cloud's evolution from a state."""

    cloud: Mapping[str, float]
    collapsing: bool  # if so the clock is the phase since the start, and otherwise years
    start: Floats
    stops: Floats  # ascending readings of the clock, from 0


class Solver:
    """`tightening` divides the tolerances, to measure the error of the usual ones."""

    def __init__(self, equations: Equations, tightening: float = 1.0) -> None:
        self.equations = equations
        place = equations.place
        self._rates = [place[name] for name in (CLOCK, D, SWAPPED)]
        absolute = [_HYDROGEN_TOLERANCE if name == "#H" else _ABSOLUTE_TOLERANCE for name in place]
        share = [
            _SURFACE_TOLERANCE if name == S or name[0] == SURFACE else np.inf for name in place
        ]
        self._control = Control(
            counted=np.setdiff1d(np.arange(len(place)), self._rates).astype(np.uint32),
            relative=_RELATIVE_TOLERANCE / tightening,
            absolute=np.array(absolute) / tightening,
            share=np.array(share) / tightening,
            whole=place[S],
            floor=BARE,
            undershoot=_UNDERSHOOT,
            max_steps=_MAX_STEPS,
        )

    def solve(self, legs: Sequence[Leg]) -> list[tuple[Floats, int]]:
        """For each leg, the state at each stop (NaN if it was not reached) and the steps taken."""
        equations = self.equations
        settings = np.array([_settings(leg) for leg in legs])
        start = np.maximum([leg.start for leg in legs], 0)
        start[:, self._rates] = 0.0  # they belong to the previous leg's clock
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
        system = without_idle_terms(
            equations.system, np.count_nonzero(problems.coefficients, 0) > 0
        )
        work = make_workspace(system, len(Setting), len(RODAS4P2.a))
        integrate(system, equations.exponents, RODAS4P2, self._control, problems, work, solutions)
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
