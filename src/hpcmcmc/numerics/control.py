"""Step control for unknowns that cannot be negative: a step's error, and the next step's size."""

from typing import NamedTuple

from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import absolute, if_less, rows, spread
from hpcmcmc.numerics.ordering import Indices
from hpcmcmc.numerics.system import SINKS
from hpcmcmc.numerics.workspace import Workspace
from hpcmcmc.units import Floats

_SAFETY = 0.85
_MOST_GROWTH, _MOST_SHRINKING = 10.0, 0.1


class Control(NamedTuple):
    """Unknown i may be wrong by relative |y_i| + min(absolute_i, share_i (|y_whole| + floor)).

    The second form is for parts of a whole that act through their shares of it, however small.
    """

    counted: Indices  # the other unknowns may have any error, and any sign
    relative: float
    absolute: Floats
    share: Floats
    whole: int
    floor: float
    undershoot: float  # how far below zero a step may end, to be set back to zero
    max_steps: int


@helper
def measure_error(control: Control, work: Workspace) -> None:
    """Set `work.error` to the last step's squared error, which is at most 1 for a good step.

    The squares are summed, not averaged, so that idle unknowns do not loosen the tolerance.
    """
    start, end = rows(work.state, 0), rows(work.vector, 0)
    estimate = rows(work.stages, len(work.stages) - SINKS - len(work.state))
    before, after = start[control.whole], absolute(end[control.whole])
    whole = if_less(after, before, after, before) + control.floor
    total = spread(0.0)
    for i in control.counted:
        part = whole * control.share[i]
        allowed = if_less(part, control.absolute[i], part, control.absolute[i])
        error = estimate[i] / (allowed + (start[i] + absolute(end[i])) * (control.relative / 2))
        below = if_less(end[i], 0.0, end[i], 0.0) * (1 / control.undershoot)
        total += error * error + below * below
    rows(work.error, 0)[0] = total


@helper
def accept(control: Control, work: Workspace, lane: int) -> None:
    """Move a lane to its step's end. Two negative reactants would consume each other for ever."""
    for i in range(len(work.state)):
        work.state[i, lane] = work.vector[i, lane]
    for i in control.counted:
        work.state[i, lane] = max(work.state[i, lane], 0.0)


@helper
def ideal_step(step: float, error: float, order: int) -> float:
    """The size at which that step's squared error would have been 1. NaN stays NaN."""
    return step * (error + 1e-12) ** (-0.5 / order)


@helper
def next_step(step: float, ideal: float, previous_ideal: float, rejections: int) -> float:
    """The size to try next, after that many rejections in a row before this step.

    Where the ideal size is falling, expect it to fall again (Gustafsson's controller). That saves
    rejecting every second step on the way into a sharp change.
    """
    if ideal >= step:
        trend = min(ideal / previous_ideal, 1.0) if previous_ideal > 0 else 1.0
        most = step if rejections else step * _MOST_GROWTH
        return max(min(_SAFETY * ideal * trend, most), step * _MOST_SHRINKING)
    if ideal > step * _MOST_SHRINKING and rejections < 2:
        return _SAFETY * ideal
    return step * _MOST_SHRINKING  # NaN, or a stiff layer whose error hardly falls with the step
