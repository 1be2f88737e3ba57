"""Abundances of clouds: from the cache, or else by as few integrations as will do."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Literal, TypeAlias

import numpy as np

from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.model.dispatch import Dispatcher
from hpcmcmc.model.ledger import Ledger
from hpcmcmc.model.problem import Problem
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.schema import Schema
from hpcmcmc.units import Floats

Entry: TypeAlias = np.ndarray | str  # values, or why the model failed
Axis: TypeAlias = Literal["density", "age"]

_PLACE = {name: CHEMISTRY_PARAMETERS.index(name) for name in ("density", "age")}


def chemistry_schema(problem: Problem, stage: Literal["chemistry", "history"]) -> Schema:
    engine = problem.chemistry
    outputs = engine.species if stage == "chemistry" else ("time", "density", *engine.species)
    return Schema(stage, engine.fingerprint, CHEMISTRY_PARAMETERS, outputs, engine.description)


class ChemistryStage:
    """Its inputs are rows of CHEMISTRY_PARAMETERS. Without a cache, it computes only those."""

    def __init__(self, problem: Problem, dispatcher: Dispatcher, cache: Cache | None) -> None:
        self._dispatcher = dispatcher
        self._collapse = problem.config.chemistry.cloud == "collapse"
        self._table = cache.table(chemistry_schema(problem, "chemistry")) if cache else None
        self._histories = None
        if cache and problem.config.chemistry.history:
            self._histories = cache.table(chemistry_schema(problem, "history"))
        self._free_stops: dict[str, set[float]] = {axis: set() for axis in _PLACE}
        for component in problem.components if cache and problem.chemistry.sweeps else ():
            for axis in _PLACE.keys() & component.axes.keys():
                self._free_stops[axis].update(component.axes[axis].nodes.tolist())
        if self._collapse:
            self._free_stops["age"].discard(0.0)  # that cloud lies on a density track
        self._sweeps = problem.chemistry.sweeps
        self.ledger = Ledger()

    def lookup(self, inputs: Floats) -> list[Entry | None]:
        """What the cache holds."""
        if self._table is None:
            return [None] * len(inputs)
        entries = self._table.get(inputs)
        for key, entry in zip(self._track_keys(inputs), entries, strict=True):
            if entry is not None:
                self.ledger.cached(key)
        return entries

    def compute(self, inputs: Floats, forecast: Iterable[Floats] = ()) -> list[Entry]:
        """Integrate. Lanes and ranks that would stand idle take the first inputs of `forecast`."""
        wanted: dict[bytes, list[Floats]] = {}
        keys = self._track_keys(inputs)
        for key, row in zip(keys, inputs, strict=True):
            wanted.setdefault(key, []).append(row)
        needed = set(wanted)
        for key, row in islice(
            self._novel(forecast, wanted), -len(wanted) % self._dispatcher.capacity
        ):
            wanted[key] = [row]
        order, tracks = list(wanted), [self._track(rows) for rows in wanted.values()]
        found: dict[bytes, dict[float, Entry]] = {}
        for index, result in self._dispatcher.tracks(tracks):
            key = order[index]
            entries = self._record(key, wanted[key][0], tracks[index], result)
            if key in needed:
                found[key] = dict(zip(tracks[index].stops, entries, strict=True))
        return [found[k][row[_PLACE[self._axis(row)]]] for k, row in zip(keys, inputs, strict=True)]

    def _novel(
        self, forecast: Iterable[Floats], wanted: dict[bytes, list[Floats]]
    ) -> Iterator[tuple[bytes, Floats]]:
        for inputs in forecast:
            for key, row in zip(self._track_keys(inputs), inputs, strict=True):
                if key not in wanted:
                    yield key, row

    def _axis(self, row: Floats) -> Axis:
        return "density" if self._collapse and row[_PLACE["age"]] == 0 else "age"

    def _track_keys(self, inputs: Floats) -> list[bytes]:
        """Equal for inputs that one integration passes through."""
        shared = inputs.copy()
        if self._sweeps:
            by_density = (inputs[:, _PLACE["age"]] == 0) & self._collapse
            shared[by_density, _PLACE["density"]] = shared[~by_density, _PLACE["age"]] = -1
        return [row.tobytes() for row in shared]

    def _track(self, rows: Sequence[Floats]) -> Track:
        axis = self._axis(rows[0])
        stops = self._free_stops[axis].union(float(row[_PLACE[axis]]) for row in rows)
        values = zip(CHEMISTRY_PARAMETERS, rows[0].tolist(), strict=True)
        parameters = {name: v for name, v in values if name != axis and not math.isnan(v)}
        return Track(parameters, axis, tuple(sorted(stops)), self._histories is not None)

    def _record(self, key: bytes, row: Floats, track: Track, result: TrackResult) -> list[Entry]:
        self.ledger.computed(key)
        abundances = result.abundances
        if self._table is not None:
            abundances = abundances.astype(np.float32)  # as a later run would read them
        sound = np.isfinite(abundances.sum(axis=1)).tolist()
        entries: list[Entry] = [
            failure or (values if finite else "abundances are not finite")
            for failure, values, finite in zip(result.failures, abundances, sound, strict=True)
        ]
        if self._table is not None and not result.transient:
            inputs = np.tile(row, (len(track.stops), 1))
            inputs[:, _PLACE[track.axis]] = track.stops
            self._table.put(inputs, entries)
            if self._histories is not None and result.history is not None:
                self._histories.put(inputs[-1:], [result.history.astype(np.float32).ravel()])
        return entries
