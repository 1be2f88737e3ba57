"""Step control: how large a step's error was, and how long the next step should be."""

from typing import NamedTuple

from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import absolute, if_less, rows, spread
from hpcmcmc.numerics.system import SINKS
from hpcmcmc.numerics.workspace import Workspace
from hpcmcmc.units import Floats


class Control(NamedTuple):
    relative: float
    absolute: Floats  # for each unknown; infinite for one whose error does not count
    max_steps: int
    safety: float = 0.9
    grow: float = 6.0
    shrink: float = 0.2
    mode: float = 0.0


@helper
def measure_error(control: Control, work: Workspace) -> None:
    size = len(control.absolute)
    start, end = rows(work.state, 0), rows(work.vector, 0)
    estimate = rows(work.stages, len(work.stages) - SINKS - size)
    total = spread(0.0)
    for i in range(size):
        before, after = absolute(start[i]), absolute(end[i])
        allowed = control.absolute[i] + control.relative * if_less(after, before, before, after)
        ratio = estimate[i] / allowed
        total += ratio * ratio
    rows(work.error, 0)[0] = total


@helper
def step_ratio(control: Control, order: int, error: float, after_rejection: bool) -> float:
    if not error < 1e300:
        return control.shrink
    ratio = control.safety * max(error, 1e-30) ** (-0.5 / order)
    return max(control.shrink, min(ratio, 1.0 if after_rejection else control.grow))
