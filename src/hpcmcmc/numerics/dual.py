"""Dual numbers over lanes: a formula written once gives its value and its exact derivative."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

from numba.core import types
from numba.extending import overload

from hpcmcmc.numerics import lanes
from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import Lanes, Rows


class _Pair(NamedTuple):
    value: Lanes
    slope: Lanes


Dual: TypeAlias = Any  # a _Pair, with arithmetic inside kernels
_DUAL = types.NamedUniTuple(lanes.LANES, 2, _Pair)


@helper
def constant(x: Lanes | float) -> Dual:
    return _Pair(lanes.spread(x), lanes.spread(0.0))


@helper
def load(rows: Rows, index: int) -> Dual:
    """A dual from rows that hold values and slopes in turn."""
    return _Pair(rows[2 * index], rows[2 * index + 1])


@helper
def store(rows: Rows, index: int, x: Dual) -> None:
    rows[2 * index], rows[2 * index + 1] = x


def _define(function: Any, both: Callable, left: Callable, right: Callable) -> None:
    """Give an operator its rules for when both operands are duals, or only the left or right."""
    rules = {(True, True): both, (True, False): left, (False, True): right}
    overload(function, jit_options={"error_model": "numpy"})(
        lambda a, b: rules.get((a == _DUAL, b == _DUAL))
    )


_define(
    operator.add,
    lambda a, b: _Pair(a.value + b.value, a.slope + b.slope),
    lambda a, b: _Pair(a.value + b, a.slope),
    lambda a, b: _Pair(a + b.value, b.slope),
)
_define(
    operator.sub,
    lambda a, b: _Pair(a.value - b.value, a.slope - b.slope),
    lambda a, b: _Pair(a.value - b, a.slope),
    lambda a, b: _Pair(a - b.value, -1.0 * b.slope),
)
_define(
    operator.mul,
    lambda a, b: _Pair(a.value * b.value, a.slope * b.value + a.value * b.slope),
    lambda a, b: _Pair(a.value * b, a.slope * b),
    lambda a, b: _Pair(a * b.value, a * b.slope),
)


@helper
def reciprocal(x: Dual) -> Dual:
    value = 1.0 / x.value
    return _Pair(value, -1.0 * x.slope * value * value)


@helper
def exp(x: Dual) -> Dual:
    value = lanes.exp(x.value)
    return _Pair(value, value * x.slope)


@helper
def log(x: Dual) -> Dual:
    return _Pair(lanes.log(x.value), x.slope / x.value)


@helper
def if_less(a: Dual, b: Dual, then: Dual, otherwise: Dual) -> Dual:
    return _Pair(
        lanes.if_less(a.value, b.value, then.value, otherwise.value),
        lanes.if_less(a.value, b.value, then.slope, otherwise.slope),
    )


@helper
def at_least(x: Dual, floor: float) -> Dual:
    return if_less(x, constant(floor), constant(floor), x)


@helper
def at_most(x: Dual, ceiling: float) -> Dual:
    return if_less(x, constant(ceiling), x, constant(ceiling))
