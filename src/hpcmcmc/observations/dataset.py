"""One source's observations: what they need of a model, and how they score it."""

import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from hpcmcmc.observations.likelihood import Likelihood
from hpcmcmc.observations.measurement import Measurement, Species, Transition
from hpcmcmc.observations.observed import Observed
from hpcmcmc.observations.prediction import Abundances, Lines, Signals
from hpcmcmc.units import Floats

__all__ = ["Dataset", "Signals", "Transition"]


@dataclass(frozen=True)
class Dataset:
    """Arrays have a row for each of n points, and each point's result ignores the others."""

    source: str
    rows: tuple[Observed, ...]  # lines and then abundances, each in its file's order
    fingerprint: str  # of what the rows mean, whatever their order and spelling
    transitions: tuple[Transition, ...]
    abundances: tuple[Species, ...]
    uses: frozenset[str]  # those of line_width, filling_factor and source_size that matter
    measurements: tuple[Measurement, ...] = field(repr=False, compare=False)
    _lines: Lines | None = field(repr=False, compare=False)
    _abundances: Abundances | None = field(repr=False, compare=False)
    _likelihood: Likelihood = field(repr=False, compare=False)

    @classmethod
    def of(cls, source: str, measurements: Sequence[Measurement], components: int) -> Self:
        lines = [row for row in measurements if row.lines]
        others = [row for row in measurements if not row.lines]
        rows = (*lines, *others)
        needed = {term.transition for row in lines for terms in row.lines for term in terms}
        transitions = tuple(sorted(needed, key=lambda transition: transition.key))
        abundances = tuple(sorted({species for row in others for species in row.species}))
        meanings = "\n".join(sorted(row.meaning for row in rows))
        return cls(
            source,
            _labelled(rows),
            hashlib.sha256(meanings.encode()).hexdigest(),
            transitions,
            abundances,
            frozenset(name for row in lines for name in _uses(row, components)),
            rows,
            Lines(lines, transitions) if lines else None,
            Abundances(others, abundances) if others else None,
            Likelihood(rows),
        )

    def predict(self, signals: Signals) -> Floats:
        """(n, rows), in each row's own unit."""
        parts = [part.predict(signals) for part in (self._lines, self._abundances) if part]
        return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=1)

    def log_likelihood(self, predicted: Floats, model_error: Floats) -> Floats:
        """(n,), the same in any unit; -inf where a prediction is NaN."""
        return self._likelihood.log_likelihood(predicted, model_error)

    def residuals(self, predicted: Floats, model_error: Floats) -> Floats:
        """(n, rows) in total sigmas, positive where the model is too high; 0 for a limit met."""
        return self._likelihood.residuals(predicted, model_error)

    def discrepancy(
        self, predicted: Floats, model_error: Floats, values: Floats | None = None
    ) -> Floats:
        """(n,): chi-squared of the data, or of `values` from `simulate`."""
        return self._likelihood.discrepancy(predicted, model_error, values)

    def simulate(self, predicted: Floats, model_error: Floats, rng: np.random.Generator) -> Floats:
        """(n, rows) of new measurements. A limit's is the value before it is censored."""
        return self._likelihood.simulate(predicted, model_error, rng)

    def optical_depths(self, tau: Floats) -> Floats:
        """(n, rows): the largest among a row's lines and components; NaN for an abundance."""
        depths = np.full((len(tau), len(self.rows)), np.nan)
        if self._lines:
            own = self._lines.optical_depths(tau)
            depths[:, : own.shape[1]] = own
        return depths


def _labelled(rows: Sequence[Measurement]) -> tuple[Observed, ...]:
    """Number the rows that share a label, in an order that does not depend on the table's."""
    observed, seen = [row.observed for row in rows], Counter[str]()
    for place in sorted(range(len(rows)), key=lambda i: (rows[i].meaning, observed[i].unit)):
        label = observed[place].label
        seen[label] += 1
        if seen[label] > 1:
            observed[place] = observed[place].model_copy(
                update={"label": f"{label} ({seen[label]})"}
            )
    return tuple(observed)


def _uses(row: Measurement, components: int) -> set[str]:
    terms = [term for own in row.lines for term in own]
    cancels = len(row.lines) == 2 and components == 1  # a factor common to a ratio's sides
    beams = {term.beam for term in terms}
    used = {
        "line_width": any(term.transition.line_width is None for term in terms),
        "filling_factor": not cancels,
        "source_size": None not in beams and not (cancels and len(beams) == 1),
    }
    return {name for name, matters in used.items() if matters}
