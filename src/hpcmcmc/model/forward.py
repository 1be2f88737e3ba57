"""The forward model: clouds to abundances to lines."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcmcmc.model.chemistry_stage import ChemistryStage, Entry
from hpcmcmc.model.dispatch import Dispatcher
from hpcmcmc.model.emitters import PARTNERS, Emitter, Outputs, partner_densities
from hpcmcmc.model.foresight import Forecast
from hpcmcmc.model.lines_stage import LinesStage
from hpcmcmc.model.problem import Problem
from hpcmcmc.parallel.protocol import Pool
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.storage.cache import Cache
from hpcmcmc.units import Floats

CHEMISTRY = slice(len(CHEMISTRY_PARAMETERS))  # of a cloud
PENDING = "not computed yet"


@dataclass(frozen=True)
class Evaluated:
    """Models of some clouds. A failed or pending model's outputs are NaN."""

    outputs: Floats  # (clouds, Outputs.width)
    abundances: Floats  # (clouds, species)
    failures: list[str | None]


class Forward:
    def __init__(
        self,
        problem: Problem,
        pool: Pool,
        cache: Cache | None = None,
    ) -> None:
        self.problem = problem
        self.dispatcher = Dispatcher(problem, pool)
        self.chemistry = ChemistryStage(problem, self.dispatcher, cache)
        self._lines = LinesStage(problem.radiation, self.dispatcher, cache)
        species = problem.chemistry.species
        self._has_partner = np.array([partner in species for partner in PARTNERS])
        self._partners = [species.index(p) if p in species else 0 for p in PARTNERS]
        self._unknown = np.full(len(species), math.nan)

    def evaluate(
        self,
        clouds: Floats,
        wanted: Outputs,
        *,
        integrate: bool = True,
        forecast: Forecast = tuple,
    ) -> Evaluated:
        """Unless `integrate`, a cloud whose chemistry is not in the cache is left PENDING.

        `forecast` yields the clouds that each coming step will probably ask for, and is read only
        as far as there is idle capacity for them.
        """
        inputs = clouds[:, CHEMISTRY]
        entries = self.chemistry.lookup(inputs)
        if integrate and (missing := [i for i, entry in enumerate(entries) if entry is None]):
            computed = self.chemistry.compute(
                inputs[missing], lambda: (soon[:, CHEMISTRY] for soon in forecast())
            )
            for index, entry in zip(missing, computed, strict=True):
                entries[index] = entry
        abundances, failures = _stack([PENDING if e is None else e for e in entries], self._unknown)
        return self.observe(clouds, wanted, abundances, failures)

    def observe(
        self, clouds: Floats, wanted: Outputs, abundances: Floats, failures: Sequence[str | None]
    ) -> Evaluated:
        """The outputs of clouds whose chemistry is known."""
        failures = list(failures)
        outputs = np.empty((len(clouds), wanted.width))
        for place, species in enumerate(wanted.sums, wanted.transitions):
            outputs[:, place] = sum(abundances[:, index] for index in species)
        if wanted.emitters and None in failures:
            self._add_lines(clouds, abundances, wanted, outputs, failures)
        for index, failure in enumerate(failures):
            if failure:
                outputs[index] = math.nan
                if failure != PENDING:
                    self.chemistry.ledger.failed(failure, self._describe(clouds[index]))
        return Evaluated(outputs, abundances, failures)

    def _add_lines(
        self,
        clouds: Floats,
        abundances: Floats,
        wanted: Outputs,
        outputs: Floats,
        failures: list[str | None],
    ) -> None:
        rows = [index for index, failure in enumerate(failures) if failure is None]
        clouds, abundances = clouds[rows], abundances[rows]
        partners = partner_densities(clouds, abundances[:, self._partners] * self._has_partner)
        lines = np.empty((len(rows), 2, wanted.transitions))
        for emitter in wanted.emitters:
            conditions = emitter.conditions(clouds, abundances[:, emitter.species], partners)
            lines[:, :, emitter.transitions], reasons = self._emission(emitter, conditions)
            for index, reason in zip(rows, reasons, strict=True):
                if reason and not failures[index]:
                    failures[index] = f"{emitter.name.label}: {reason}"
        outputs[rows, : wanted.transitions] = lines[:, 0]
        outputs[rows, -wanted.transitions :] = lines[:, 1]

    def _emission(self, emitter: Emitter, conditions: Floats) -> tuple[Floats, list[str | None]]:
        """T_R and tau, as (clouds, 2, lines), and why any cloud has none."""
        count = len(emitter.molecule.frequency)
        entries = self._lines.entries(emitter.molecule, conditions)
        spectra, reasons = _stack(entries, np.full(3 * count, math.nan))
        chosen = spectra.reshape(-1, 3, count)[:, ::2, emitter.lines]
        for index in np.flatnonzero(~np.isfinite(chosen[:, 0]).all(axis=1)):
            reasons[index] = reasons[index] or "an observed line is a maser or did not converge"
        return chosen, reasons

    def _describe(self, cloud: Floats) -> dict[str, float]:
        values = zip(self.problem.space.quantities, cloud.tolist(), strict=True)
        return {name: value for name, value in values if not math.isnan(value)}


def _stack(entries: Sequence[Entry], unknown: Floats) -> tuple[Floats, list[str | None]]:
    failures = [entry if isinstance(entry, str) else None for entry in entries]
    rows = [unknown if isinstance(entry, str) else entry for entry in entries]
    return np.array(rows, dtype=float).reshape(len(entries), len(unknown)), failures
