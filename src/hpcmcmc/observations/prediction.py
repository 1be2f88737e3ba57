"""From a model's lines and abundances to what each row measures.

Nothing here uses a matrix product, whose rounding would depend on the other points of a batch.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from hpcmcmc.observations.measurement import Measurement, Species, Transition
from hpcmcmc.units import GAUSSIAN_AREA, Floats, hydrogen_column


@dataclass(frozen=True)
class Signals:
    """What the model supplies for a batch of n points."""

    t_r: Floats  # (n, components, transitions), K
    abundances: Floats  # (n, components, abundances), per H nucleus
    # Each (n, components): density, radius, line_width, filling_factor and, if set, source_size.
    parameters: Mapping[str, Floats]


class _Ratios:
    """Rows that are each one sum, or the ratio of two, out of all the sums laid in order."""

    def __init__(self, sides: Sequence[int]) -> None:
        self.first = np.array([0, *accumulate(sides)][:-1], dtype=np.intp)
        self._rows = np.flatnonzero(np.array(sides) == 2)

    def of(self, sums: Floats) -> Floats:
        if not self._rows.size:
            return sums
        values = sums.take(self.first, axis=1)
        with np.errstate(all="ignore"):
            values[:, self._rows] /= sums.take(self.first[self._rows] + 1, axis=1)
        return values


class Lines:
    def __init__(self, rows: Sequence[Measurement], transitions: Sequence[Transition]) -> None:
        places = {transition: place for place, transition in enumerate(transitions)}
        sums = [terms for row in rows for terms in row.lines]
        terms = [term for own in sums for term in own]
        self._places = np.array([places[term.transition] for term in terms], dtype=np.intp)
        self._starts = np.array([0, *accumulate(map(len, sums))][:-1], dtype=np.intp)
        self._ratios = _Ratios([len(row.lines) for row in rows])
        areas = [
            GAUSSIAN_AREA * (t.transition.line_width or 1) if t.integrated else 1 for t in terms
        ]
        self._factors = np.array([term.factor for term in terms]) * areas
        free = np.array([t.integrated and t.transition.line_width is None for t in terms])
        self._free_width = free if free.any() else None
        self._beams = np.array([term.beam or (0, 0) for term in terms], dtype=float).T ** 2

    def predict(self, signals: Signals) -> Floats:
        parameters = signals.parameters
        terms = signals.t_r.take(self._places, axis=2) * self._factors
        terms *= parameters["filling_factor"][:, :, None]
        if self._free_width is not None:
            terms *= np.where(self._free_width, parameters["line_width"][:, :, None], 1.0)
        if "source_size" in parameters:
            # A round Gaussian source, centred in an elliptical Gaussian beam.
            size = parameters["source_size"][:, :, None] ** 2
            dilution = size / np.sqrt((size + self._beams[0]) * (size + self._beams[1]))
            terms *= np.where(np.isnan(size), 1.0, dilution)  # unset for this component
        sums = _over_components(terms)
        if len(self._starts) < len(self._places):
            sums = np.add.reduceat(sums, self._starts, axis=1)
        return self._ratios.of(sums)

    def optical_depths(self, tau: Floats) -> Floats:
        deepest = tau.take(self._places, axis=2).max(axis=1)
        return np.maximum.reduceat(deepest, self._starts[self._ratios.first], axis=1)


class Abundances:
    def __init__(self, rows: Sequence[Measurement], abundances: Sequence[Species]) -> None:
        self._places = np.array([abundances.index(s) for row in rows for s in row.species])
        self._ratios = _Ratios([len(row.species) for row in rows])
        self._factors = np.array([row.factor for row in rows])
        columns = np.array([row.column for row in rows])
        self._columns = columns if columns.any() else None

    def predict(self, signals: Signals) -> Floats:
        own = signals.abundances.take(self._places, axis=2)
        if own.shape[1] == 1 and self._columns is None:
            return self._ratios.of(own[:, 0]) * self._factors
        columns = hydrogen_column(signals.parameters["density"], signals.parameters["radius"])
        total = _over_components(columns)[:, None]
        values = self._ratios.of(_over_components(own * (columns / total)[:, :, None]))
        if self._columns is not None:
            values = values * np.where(self._columns, total, 1.0)
        return values * self._factors


def _over_components(values: Floats) -> Floats:
    return values[:, 0] if values.shape[1] == 1 else values.sum(axis=1)
