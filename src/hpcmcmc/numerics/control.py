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
    whole: int
    of_whole: Floats
    floor: float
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
    before, after = absolute(start[control.whole]), absolute(end[control.whole])
    whole = if_less(after, before, after, before) + control.floor
    for i in range(size):
        before, after = absolute(start[i]), absolute(end[i])
        small = whole * control.of_whole[i]
        small = if_less(small, control.absolute[i], small, control.absolute[i])
        allowed = small + control.relative * if_less(after, before, before, after)
        ratio = estimate[i] / allowed
        total += ratio * ratio
    rows(work.error, 0)[0] = total


@helper
def step_ratio(
    control: Control,
    order: int,
    error: float,
    rejections: int,
    h: float,
    last_h: float,
    last_error: float,
) -> float:
    if not error < 1e300 or (error > 1 and rejections > 1):
        return 0.1
    ratio = control.safety * max(error, 1e-30) ** (-0.5 / order)
    if error <= 1 and last_h > 0 and control.mode > 0:
        ratio *= min(
            control.mode, h / last_h * (max(last_error, 1e-4) / max(error, 1e-4)) ** (0.5 / order)
        )
    return max(control.shrink, min(ratio, 1.0 if rejections else control.grow))
