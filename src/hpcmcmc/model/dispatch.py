"""Pack models into tasks, and run them on a pool."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from hpcmcmc.chemistry.protocol import ChemistryEngine, Track, TrackResult
from hpcmcmc.model.problem import Problem
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.parallel.protocol import Pool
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
    """The root's side. `poll` is called while models run, and may raise to stop them."""

    def __init__(self, problem: Problem, pool: Pool) -> None:
        molecules = (e.molecule for outputs in problem.outputs for e in outputs.emitters)
        self._worker = Worker(
            problem.chemistry, problem.radiation, {m.fingerprint: m for m in molecules}
        )
        self._pool = pool
        self.poll: Callable[[], None] = lambda: None
        self._installed = False
        self.capacity = pool.size * problem.chemistry.batch_size  # tracks that run at once

    def tracks(self, tracks: Sequence[Track]) -> Iterator[tuple[int, TrackResult]]:
        """Each track's index and result, as they arrive."""
        batch = self._worker.prepared("chemistry").batch_size
        order = sorted(range(len(tracks)), key=lambda index: -expected_cost(tracks[index]))
        shares = [order[part] for part in self._deal(len(tracks), batch)]
        for task, results in self._imap([[tracks[index] for index in share] for share in shares]):
            yield from zip(shares[task], results, strict=True)

    def spectra(self, molecule: Molecule, conditions: Floats) -> Iterator[tuple[slice, Spectra]]:
        """Parts of the conditions with their spectra, as they arrive."""
        parts = self._deal(len(conditions), self._worker.prepared("radiation").batch_size)
        tasks = [(molecule.fingerprint, conditions[part]) for part in parts]
        results: Any = self._imap(tasks) if len(tasks) > 1 else enumerate(map(self._worker, tasks))
        for task, spectra in results:
            yield parts[task], spectra

    def _deal(self, count: int, batch: int) -> list[slice]:
        """Share out like cards, so that costly and cheap models spread evenly."""
        most = batch * _BATCHES_PER_TASK if batch > 1 else 1
        hands = max(min(self._pool.size, math.ceil(count / batch)), math.ceil(count / most))
        return [slice(first, None, hands) for first in range(hands)]

    def _imap(self, tasks: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        if not self._installed:
            self._pool.install(self._worker)
            self._installed = True
        return self._pool.imap(tasks, self.poll)


def expected_cost(track: Track) -> float:
    """A rank order: stiffness grows with density, ionisation and desorption."""
    cloud = {**track.parameters, track.axis: track.stops[-1]}
    return cloud["density"] * (1 + cloud["zeta"]) * (1 + cloud["uv_desorption_yield"])
