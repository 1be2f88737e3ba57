"""The lattice of models that all runs share, and interpolation between its nodes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.config.ranges import scale_of
from hpcmcmc.config.schema import Range
from hpcmcmc.errors import InputError
from hpcmcmc.parameters import Parameter
from hpcmcmc.units import Floats

MAX_AXIS_NODES = 10_000
MAX_NODES = 2**62  # a node's number is one integer
COARSE_DEX = 0.1
FINE_PER_COARSE = 4
DECADES_ABOVE_ZERO = 3  # of logarithmic nodes, in a range that starts at 0

Keys = NDArray[np.int64]


@dataclass(frozen=True)
class Axis:
    """One parameter's nodes, which reach at least from its min to its max."""

    nodes: Floats
    logarithmic: bool

    @classmethod
    def covering(cls, parameter: Parameter, free: Range, fine: bool) -> "Axis":
        if free.values is not None or free.step is not None:
            logarithmic = scale_of(parameter, free) == "log"
        else:
            logarithmic = parameter.step is None
        if free.values is not None:
            _check_length(len(free.values))
            return cls(np.array(free.values), logarithmic)
        step = free.step or (parameter.step or COARSE_DEX) / (FINE_PER_COARSE if fine else 1)
        if logarithmic:
            low = free.min or free.max / 10**DECADES_ABOVE_ZERO
            nodes = [10**x for x in _multiples(step, math.log10(low), math.log10(free.max))]
            nodes += [0.0] * (free.min == 0)
        else:
            nodes = _multiples(step, free.min, free.max)
        # Twelve digits make a node the same number in every run, and equal to a typed 1e5 or 0.3.
        exact = [float(f"{node:.12g}") for node in nodes]
        return cls(np.unique(np.clip(exact, parameter.lowest, parameter.highest)), logarithmic)


def _multiples(step: float, low: float, high: float) -> list[float]:
    _check_length((high - low) / step)
    first = math.floor(low / step + 1e-9)
    last = max(math.ceil(high / step - 1e-9), first + 1)
    return [index * step for index in range(first, last + 1)]


def _check_length(length: float) -> None:
    if length > MAX_AXIS_NODES:
        raise InputError(
            f"The grid would have {length:,.0f} nodes on this axis, over the limit of "
            f'{MAX_AXIS_NODES:,}. Space them wider, or set sampler.grid = "none".'
        )


class Grid:
    """The product of some axes. Each node has an integer key."""

    def __init__(self, axes: Sequence[Axis]) -> None:
        self.axes = tuple(axes)
        lengths = [len(axis.nodes) for axis in axes]
        self.size = math.prod(lengths)
        if self.size > MAX_NODES:
            raise InputError(
                f"The grid would have {self.size:.1e} nodes, over the limit of {MAX_NODES:.1e}. "
                'Free fewer parameters, or set sampler.grid = "none".'
            )
        self._lengths = np.array(lengths, dtype=np.int64)
        self._last_cell = self._lengths - 2
        self._strides = np.array([math.prod(lengths[:i]) for i in range(len(axes))], np.int64)
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._nodes = np.concatenate([np.empty(0), *(axis.nodes for axis in axes)])
        self._logarithmic = np.array([axis.logarithmic for axis in axes], dtype=bool)
        # A node at zero stands a decade under the next. The axes are then laid end to end, each on
        # its own stretch of one line, so that a single table look-up serves them all.
        self._lift = np.array([axis.nodes[1] / 10 * (axis.nodes[0] == 0) for axis in axes])
        self._origin, self._stretch = np.zeros(len(axes)), np.ones(len(axes))
        low, high = self._place(self._nodes[[self._starts, self._starts + self._lengths - 1],])
        self._stretch = 1 / (high - low)
        self._origin = 2 * np.arange(len(axes)) - low * self._stretch
        padded = np.arange(max(lengths, default=0))[:, None].clip(max=self._lengths - 1)
        used = (np.arange(len(padded))[:, None] < self._lengths).T
        self._places = self._place(self._nodes[self._starts + padded]).T[used]
        self._indices = padded.T[used].astype(float)

    def _place(self, points: Floats) -> Floats:
        lifted = points + self._lift
        return np.where(self._logarithmic, np.log(lifted), lifted) * self._stretch + self._origin

    def _index(self, points: Floats) -> Floats:
        """Where points lie along each axis, counted in nodes."""
        if not self.axes:
            return points
        return np.interp(self._place(points), self._places, self._indices)

    def simplex(self, points: Floats) -> tuple[Keys, Floats]:
        """The keys and weights, each (points, axes + 1), of the corners around each point.

        A cell is cut into simplices by the order of a point's fractional coordinates (Kuhn 1960),
        which joins neighbouring cells continuously.
        """
        index = self._index(points)
        cell = np.minimum(index.astype(np.int64), self._last_cell)
        behind = cell - index
        keys = np.empty((len(points), len(self.axes) + 1), dtype=np.int64)
        keys[:, 0] = cell @ self._strides
        keys[:, 1:] = self._strides[behind.argsort(axis=1, kind="stable")]
        behind.sort(axis=1)
        weights = np.ones(keys.shape)
        weights[:, 1:] = -behind
        weights[:, :-1] += behind
        return keys.cumsum(axis=1), weights

    def nearest(self, points: Floats) -> tuple[Keys, Floats]:
        """As `simplex`, with all the weight on the nearest node."""
        keys = (self._index(points) + 0.5).astype(np.int64) @ self._strides
        return keys[:, None], np.ones((len(points), 1))

    def values(self, keys: Keys) -> Floats:
        """The parameters of nodes, as (nodes, axes)."""
        return self._nodes[self._starts + keys[:, None] // self._strides % self._lengths]

    def keys_over(self, axes: Sequence[int], first: int, end: int) -> Keys:
        """The keys of nodes `first` to `end` of the subgrid of some axes, the rest at their start.

        Keys of two subgrids that share no axis add up to the key of the combined node.
        """
        lengths = self._lengths[list(axes)]
        indices = np.arange(first, end)[:, None] // (np.cumprod(lengths) // lengths) % lengths
        return indices @ self._strides[list(axes)]
