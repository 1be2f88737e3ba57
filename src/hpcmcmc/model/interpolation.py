"""A model's outputs at any point, interpolated between grid nodes or computed there."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from hpcmcmc.grid import Keys
from hpcmcmc.model.emitters import Outputs
from hpcmcmc.model.forward import PENDING, Evaluated
from hpcmcmc.model.problem import Problem
from hpcmcmc.units import Floats

Evaluate: TypeAlias = Callable[[Floats, Outputs], Evaluated]

# Outputs are interpolated as asinh(value / floor): a logarithm that passes through zero, as a line
# in absorption must. The floors lie far under anything that can be observed.
_LINE_FLOOR = 1e-9
_ABUNDANCE_FLOOR = 1e-25
_HELD_BYTES = 60e6  # of nodes for each component; beyond that they are read from the cache again
_BYTES_PER_KEY = 120


class _Nodes:
    """The outputs of the nodes met so far."""

    def __init__(self, width: int) -> None:
        self.rows: dict[int, int] = {}
        self.values = np.empty((1024, width))
        self.values[0] = np.nan  # the row of every node that is not held
        self.most = int(_HELD_BYTES / (_BYTES_PER_KEY + 8 * width))

    def missing(self, keys: list[int]) -> Keys:
        return np.array(sorted(set(keys).difference(self.rows)), dtype=np.int64)

    def add(self, keys: Keys, values: Floats) -> None:
        first = len(self.rows) + 1
        new = [i for i, key in enumerate(keys.tolist()) if key not in self.rows]
        end = first + len(new)
        if end > len(self.values):
            self.values = np.resize(self.values, (2 * end, self.values.shape[1]))
        self.values[first:end] = values[new]
        self.rows.update(zip(keys[new].tolist(), range(first, end), strict=True))


class Interpolator:
    """Serves every source that needs the same outputs."""

    def __init__(self, problem: Problem, wanted: Outputs) -> None:
        self.wanted, self._components = wanted, problem.components
        self._method = problem.config.sampler.interpolation
        self._nodes = [_Nodes(wanted.width) for _ in self._components]
        self._floor = np.full(wanted.width, _LINE_FLOOR)
        self._floor[wanted.transitions : wanted.transitions + len(wanted.sums)] = _ABUNDANCE_FLOOR

    def exact(self, points: Floats, evaluate: Evaluate) -> Floats:
        """(points, components, outputs), with no grid."""
        clouds = np.stack([c.clouds(points[:, c.columns]) for c in self._components], axis=1)
        outputs = evaluate(clouds.reshape(-1, clouds.shape[2]), self.wanted).outputs
        return outputs.reshape(len(points), len(self._components), self.wanted.width)

    def outputs(self, points: Floats, evaluate: Evaluate) -> Floats:
        """(points, components, outputs); NaN where a node around a point has no model."""
        if self._components[0].grid is None:
            return self.exact(points, evaluate)
        corners = [getattr(c.grid, self._method)(points[:, c.columns]) for c in self._components]
        keys = [k.ravel().tolist() for k, _ in corners]
        if not all(
            all(map(n.rows.__contains__, k)) for n, k in zip(self._nodes, keys, strict=True)
        ):
            self._fetch(keys, evaluate)
        outputs = np.empty((len(points), len(corners), self.wanted.width))
        for index, (nodes, (_, weights)) in enumerate(zip(self._nodes, corners, strict=True)):
            rows = nodes.rows
            values = nodes.values[[rows.get(key, 0) for key in keys[index]]]
            values = values.reshape(*weights.shape, -1) * weights[:, :, None]
            outputs[:, index] = values.sum(axis=1)
        return np.sinh(outputs) * self._floor

    def forget_if_full(self) -> None:
        """Call between steps, when no look-up is under way."""
        for nodes in self._nodes:
            if len(nodes.rows) > nodes.most:
                nodes.rows.clear()

    def _fetch(self, keys: list[list[int]], evaluate: Evaluate) -> None:
        missing = [nodes.missing(k) for nodes, k in zip(self._nodes, keys, strict=True)]
        clouds = [c.clouds_at(k) for c, k in zip(self._components, missing, strict=True)]
        models = evaluate(np.concatenate(clouds), self.wanted)
        values = np.arcsinh(models.outputs / self._floor)
        settled = np.array([failure != PENDING for failure in models.failures])
        first = 0
        for nodes, new in zip(self._nodes, missing, strict=True):
            part = slice(first, first := first + len(new))
            nodes.add(new[settled[part]], values[part][settled[part]])
