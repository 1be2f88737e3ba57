"""Abundances of clouds: from the cache, or else by as few integrations as will do."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, TypeAlias

import numpy as np

from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.model.dispatch import Dispatcher
from hpcmcmc.model.foresight import NEAR_STEPS, Forecast, Foresight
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


@dataclass
class _Integration:
    key: bytes
    row: Floats  # the inputs at any one of its stops
    track: Track
    entries: dict[float, Entry] = field(default_factory=dict)  # by stop, once it has run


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
        self._sweeps, self._batch = problem.chemistry.sweeps, problem.chemistry.batch_size
        self._running: dict[bytes, _Integration] = {}
        self._delivered: set[bytes] = set()  # during this call of `compute`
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

    def compute(self, inputs: Floats, forecast: Forecast = tuple) -> list[Entry]:
        """Integrate. Lanes and ranks that would stand idle take the inputs that are forecast.

        Those may still be running when this returns, and reach the cache in a later call.
        """
        keys, wanted = self._track_keys(inputs), defaultdict(list)
        for key, row in zip(keys, inputs, strict=True):
            wanted[key].append(row)
        needed, new = {}, []
        for key, rows in wanted.items():
            track, running = self._track(rows), self._running.get(key)
            if running and set(track.stops) <= set(running.track.stops):
                needed[key] = running
            else:
                needed[key] = _Integration(key, rows[0], track)
                new.append(needed[key])
        self._delivered.clear()

        def novel(rows: Floats) -> Iterator[tuple[bytes, Floats]]:
            for key, row in zip(self._track_keys(rows), rows, strict=True):
                if not (key in needed or key in self._running or key in self._delivered):
                    yield key, row

        ahead, read_at = Foresight(forecast, novel), 0

        def refill() -> bool:
            nonlocal read_at
            if len(self._delivered) - read_at > self._dispatcher.capacity / 2:  # much is new
                read_at = len(self._delivered)
                ahead.restart()
            if ahead.look(self._batch, steps=1) or ahead.exhausted:
                return self._launch([], ahead.take(self._batch))
            return True

        spare_lanes = -len(new) % self._batch
        ahead.look(spare_lanes, NEAR_STEPS)
        self._launch(new, ahead.take(spare_lanes))
        self._dispatcher.wait(lambda: all(each.entries for each in needed.values()), refill)
        stops = (row[_PLACE[self._axis(row)]] for row in inputs)
        return [needed[key].entries[stop] for key, stop in zip(keys, stops, strict=True)]

    def _launch(self, new: list[_Integration], foreseen: list[tuple[bytes, Floats]]) -> bool:
        """Queue them together. False if there are none."""
        queued = new + [_Integration(key, row, self._track([row])) for key, row in foreseen]
        if queued:
            self._running |= {each.key: each for each in queued}
            tracks = [each.track for each in queued]
            self._dispatcher.add_tracks(tracks, lambda i, result: self._record(queued[i], result))
        return bool(queued)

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

    def _record(self, integration: _Integration, result: TrackResult) -> None:
        row, track = integration.row, integration.track
        self._running.pop(integration.key, None)
        self._delivered.add(integration.key)
        self.ledger.computed(integration.key)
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
        integration.entries = dict(zip(track.stops, entries, strict=True))
