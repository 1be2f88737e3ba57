"""Pack models into tasks, and keep a pool busy with them."""

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from hpcmcmc.chemistry.protocol import ChemistryEngine, Track, TrackResult
from hpcmcmc.model.problem import Problem
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.parallel.protocol import POLL, Pool
from hpcmcmc.radiation.protocol import RadiationEngine, Spectra
from hpcmcmc.units import Floats

# A long task keeps the vector lanes full; a short one lets a stop or a checkpoint in sooner.
_BATCHES_PER_TASK = 8


@dataclass
class Worker:
    """What every process holds: the engines, and the molecules by fingerprint."""

    chemistry: ChemistryEngine
    radiation: RadiationEngine
    molecules: dict[str, Molecule]
    _ready: set[str] = field(default_factory=set)

    def prepared(self, stage: str) -> Any:
        engine = getattr(self, stage)
        if stage not in self._ready:
            engine.prepare()
            self._ready.add(stage)
        return engine

    def __call__(self, task: list[Track] | tuple[str, Floats]) -> list[TrackResult] | Spectra:
        if isinstance(task, list):
            return self.prepared("chemistry").run(task)
        fingerprint, conditions = task
        return self.prepared("radiation").run(self.molecules[fingerprint], conditions)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return Worker, (self.chemistry, self.radiation, self.molecules)  # a copy is not ready


class Dispatcher:
    """The root's side. Results are delivered during `wait`, which need not wait for them all."""

    def __init__(self, problem: Problem, pool: Pool) -> None:
        molecules = (e.molecule for outputs in problem.outputs for e in outputs.emitters)
        self._worker = Worker(
            problem.chemistry, problem.radiation, {m.fingerprint: m for m in molecules}
        )
        self._pool = pool
        self._queue: deque[tuple[Any, Callable[[Any], None]]] = deque()
        self.poll: Callable[[], None] = lambda: None  # called while waiting; may raise to stop
        self.capacity = pool.size * problem.chemistry.batch_size  # tracks that run at once
        pool.install(self._worker)

    def add_tracks(
        self, tracks: Sequence[Track], deliver: Callable[[int, TrackResult], None]
    ) -> None:
        """Queue tracks, the likely longest first. `deliver` gets each one's index and result."""

        def deliver_all(share: list[int], results: list[TrackResult]) -> None:
            for index, result in zip(share, results, strict=True):
                deliver(index, result)

        order = sorted(range(len(tracks)), key=lambda index: -expected_cost(tracks[index]))
        for part in self._deal(len(tracks), self._worker.prepared("chemistry").batch_size):
            task = [tracks[index] for index in order[part]]
            self._queue.append((task, partial(deliver_all, order[part])))

    def spectra(self, molecule: Molecule, conditions: Floats) -> list[tuple[slice, Spectra]]:
        """Parts of the conditions, with their spectra. A single batch is not worth sending."""
        parts = self._deal(len(conditions), self._worker.prepared("radiation").batch_size)
        if len(parts) == 1:
            return [(parts[0], self._worker.radiation.run(molecule, conditions))]
        results: list[tuple[slice, Spectra]] = []
        for part in parts:
            task = (molecule.fingerprint, conditions[part])
            self._queue.appendleft((task, partial(lambda p, s: results.append((p, s)), part)))
        self.wait(lambda: len(results) == len(parts))
        return results

    def wait(self, done: Callable[[], bool], refill: Callable[[], bool] = lambda: False) -> None:
        """Run tasks until `done`.

        While a worker stands idle and no result is waiting, `refill` is called to look a little
        further for a task to queue. It returns False if there will be none.
        """
        pool = self._pool
        while not done():
            if pool.idle and self._queue:
                pool.submit(*self._queue.popleft())
                continue
            self.poll()
            ended = pool.take(0) if pool.idle else None
            if not (ended or (pool.idle and refill()) or done()):  # a refill may deliver results
                ended = pool.take(POLL)
            if ended:
                deliver, result = ended
                deliver(result)

    def _deal(self, count: int, batch: int) -> list[slice]:
        """Share out like cards, so that costly and cheap models spread evenly."""
        most = batch * _BATCHES_PER_TASK if batch > 1 else 1
        hands = max(min(self._pool.size, math.ceil(count / batch)), math.ceil(count / most))
        return [slice(first, None, hands) for first in range(hands)]


def expected_cost(track: Track) -> float:
    """A rank order: stiffness grows with density, ionisation and desorption."""
    cloud = {**track.parameters, track.axis: track.stops[-1]}
    return cloud["density"] * (1 + cloud["zeta"]) * (1 + cloud["uv_desorption_yield"])
