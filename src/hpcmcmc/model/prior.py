"""The prior: each parameter's own, limits on the column, and the order of two components."""

import math

import numpy as np

from hpcmcmc.config.schema import Config, Constraint
from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.model.space import SECOND, Space
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.units import COLUMN_PER_AV, Floats, hydrogen_column

_DENSITY, _RADIUS, _EDGE_AV = map(list(PARAMETERS).index, ("density", "radius", "edge_av"))
_CANDIDATES = 50_000


class Prior:
    """A density over the parameters' own scales, inside their ranges, with a peak of 1."""

    def __init__(self, config: Config, space: Space) -> None:
        self._space = space
        self._column, self._av = config.priors.column_density, config.priors.av
        self._normal = [
            (index, math.log10(free.mean) if free.prior == "log-normal" else free.mean, free.sigma)
            for index, free in enumerate(space.free.values())
            if free.mean is not None and free.sigma is not None
        ]
        self._order = _ordered_parameter(config, space)
        self.flat = not (self._normal or self._column or self._av or self._order)

    def log_density(self, points: Floats) -> Floats:
        total = np.zeros(len(points))
        if self.flat:
            return total
        scaled, clouds = self._space.scaled(points), self._space.clouds(points)
        for index, mean, sigma in self._normal:
            total -= 0.5 * ((scaled[:, index] - mean) / sigma) ** 2
        column = hydrogen_column(clouds[..., _DENSITY], clouds[..., _RADIUS]).sum(axis=1)
        if self._column:
            total += _constrain(self._column, column)
        if self._av:
            total += _constrain(self._av, clouds[:, 0, _EDGE_AV] + column / COLUMN_PER_AV)
        if self._order:
            first, second = clouds[..., self._space.quantities.index(self._order)].T
            total[first > second] = -np.inf
        return total

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Distinct points of the unit cube, distributed as the prior."""
        shape = (count if self.flat else _CANDIDATES + 100 * count, len(self._space.names))
        unit = rng.random(shape)
        if self.flat:
            return unit
        # Weighted sampling without replacement: the largest of log weight plus Gumbel noise.
        score = self.log_density(self._space.physical(unit)) + rng.gumbel(size=len(unit))
        best = np.argsort(-score, kind="stable")[:count]
        if not np.isfinite(score[best]).all():
            message = (
                "Almost nothing within the parameters' ranges meets these limits. Widen the "
                "limits, or move the ranges towards them."
            )
            raise InputError(Fault(message, key="priors"))
        return unit[best]


def _constrain(constraint: Constraint, values: Floats) -> Floats:
    total = np.zeros(len(values))
    if constraint.value is not None and constraint.error is not None:
        total -= 0.5 * ((values - constraint.value) / constraint.error) ** 2
    if constraint.min is not None:
        total[values < constraint.min] = -np.inf
    if constraint.max is not None:
        total[values > constraint.max] = -np.inf
    return total


def _ordered_parameter(config: Config, space: Space) -> str | None:
    """The user's choice; else, where the components could swap places, the first free one.

    Components that cannot swap are told apart already, and an order would only cut their prior.
    """
    second, chosen = config.second_component, config.priors.order
    if chosen is not None and chosen not in second:
        hint = suggest(chosen, second) if second else "Add that section, or remove this."
        raise InputError(
            Fault(f"{chosen} is not in [second_component]. {hint}", key="priors.order")
        )
    if chosen is None and all(space.slots[name].setting == second[name] for name in second):
        return next((name for name in second if name + SECOND in space.free), None)
    return chosen
