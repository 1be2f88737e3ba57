"""One gas component's grid."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from hpcmcmc.config.schema import SamplerSettings
from hpcmcmc.errors import InputError
from hpcmcmc.grid import Axis, Grid, Keys
from hpcmcmc.model.space import Space
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.units import Floats


class Component:
    """The free parameters that change a component's models, and their grid if it has one."""

    def __init__(self, space: Space, names: Sequence[str], sampler: SamplerSettings) -> None:
        self._space, self._names = space, names
        modelled = [
            (position, name)
            for position, name in enumerate(names)
            if name in space.free and space.slots[name].parameter.stage != "scoring"
        ]
        self.columns = np.array([space.names.index(name) for _, name in modelled], dtype=np.intp)
        self._positions = np.array([position for position, _ in modelled], dtype=np.intp)
        self._base = np.array([space.fixed.get(name, math.nan) for name in names])
        self.axes: dict[str, Axis] = {}
        self.grid: Grid | None = None
        if sampler.grid != "none":
            fine = sampler.grid == "fine"
            self.axes = {space.quantities[p]: _axis(space, name, fine) for p, name in modelled}
            self.grid = Grid(list(self.axes.values()))

    def clouds(self, points: Floats) -> Floats:
        """(points, quantities), from this component's `columns` of the free parameters."""
        clouds = np.empty((len(points), len(self._base)))
        clouds[:] = self._base
        clouds[:, self._positions] = points
        return clouds

    def clouds_at(self, keys: Keys) -> Floats:
        assert self.grid is not None
        return self.clouds(self.grid.values(keys))

    def integration_axes(self, collapse: bool, sweeps: bool) -> list[int]:
        """The grid's axes along which each node needs an integration of its own."""
        aged = "age" in self.axes or self._base[self._space.quantities.index("age")] > 0
        swept = ("density" if collapse and not aged else "age") if sweeps else None
        return [i for i, q in enumerate(self.axes) if q in CHEMISTRY_PARAMETERS and q != swept]

    def nodes_over(self, axes: Iterable[int]) -> int:
        lengths = [len(axis.nodes) for axis in self.axes.values()]
        return math.prod(lengths[axis] for axis in axes)

    def ranges(self, spans: Mapping[str, tuple[float, float]]) -> dict[str, tuple[float, float]]:
        """The extremes at which each quantity that is set may be modelled."""
        ranges, fixed = {}, self._space.fixed
        for quantity, name in zip(self._space.quantities, self._names, strict=True):
            if name in spans:
                ranges[quantity] = spans[name]
            elif axis := self.axes.get(quantity):
                ranges[quantity] = (float(axis.nodes[0]), float(axis.nodes[-1]))
            elif free := self._space.free.get(name):
                ranges[quantity] = (free.min, free.max)
            elif name in fixed:
                ranges[quantity] = (fixed[name], fixed[name])
        return ranges


def _axis(space: Space, name: str, fine: bool) -> Axis:
    slot = space.slots[name]
    try:
        return Axis.covering(slot.parameter, space.free[name], fine)
    except InputError as error:
        raise InputError(*(replace(fault, key=slot.key) for fault in error.faults)) from error
