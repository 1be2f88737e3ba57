"""Spectra of molecules: from the cache, or else from the radiation engine."""

import hashlib
from functools import cache as memoised

import numpy as np

from hpcmcmc.model.chemistry_stage import Entry
from hpcmcmc.model.dispatch import Dispatcher
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.radiation.protocol import CONDITIONS, RadiationEngine
from hpcmcmc.storage.cache import Cache, Table
from hpcmcmc.storage.schema import Schema
from hpcmcmc.units import Floats


class LinesStage:
    """An entry is T_R of every line in the molecule's file, then each T_ex, then each tau.

    It is keyed by the gas conditions themselves, so it holds for any chemistry.
    """

    def __init__(
        self, engine: RadiationEngine, dispatcher: Dispatcher, cache: Cache | None
    ) -> None:
        self._engine, self._dispatcher, self._cache = engine, dispatcher, cache
        self._table = memoised(self._open_table)

    def entries(self, molecule: Molecule, conditions: Floats) -> list[Entry]:
        table = self._table(molecule)
        entries: list = [None] * len(conditions) if table is None else table.get(conditions)
        missing = [index for index, entry in enumerate(entries) if entry is None]
        if not missing:
            return entries
        for part, spectra in self._dispatcher.spectra(molecule, conditions[missing]):
            rows = np.hstack([spectra.t_r, spectra.t_ex, spectra.tau])
            if table is not None:
                with np.errstate(over="ignore"):
                    rows = rows.astype(np.float32)  # as a later run would read them
            lasting = []
            for place, index in enumerate(missing[part]):
                entries[index] = spectra.failures[place] or rows[place]
                if place not in spectra.transient:
                    lasting.append(index)
            if table is not None:
                table.put(conditions[lasting], [entries[index] for index in lasting])
        return entries

    def _open_table(self, molecule: Molecule) -> Table | None:
        if self._cache is None:
            return None
        both = f"{self._engine.fingerprint} {molecule.fingerprint}"
        outputs = tuple(
            f"{quantity} {number} ({frequency:.6f} GHz)"
            for quantity in ("t_r", "t_ex", "tau")
            for number, frequency in enumerate(molecule.frequency, 1)
        )
        description = {**self._engine.description, "molecule": molecule.path.name}
        fingerprint = hashlib.sha256(both.encode()).hexdigest()
        return self._cache.table(Schema("lines", fingerprint, CONDITIONS, outputs, description))
