"""The sampling loop of one source."""

import logging
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Literal

import numpy as np

from hpcmcmc.analysis.convergence import Diagnosis, diagnose
from hpcmcmc.errors import Stopped
from hpcmcmc.model.foresight import NEAR_STEPS
from hpcmcmc.model.ledger import Ledger
from hpcmcmc.model.posterior import Posterior
from hpcmcmc.runner.describe import describe
from hpcmcmc.runner.fit import posterior_fit
from hpcmcmc.runner.preflight import make_sampler
from hpcmcmc.runner.progress import progress
from hpcmcmc.runner.starts import starting_points
from hpcmcmc.runner.timers import Housekeeper, Timer
from hpcmcmc.samplers.protocol import LogProbability, SamplerState
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.checkpoint import read_checkpoint, write_checkpoint
from hpcmcmc.storage.record import Checkpoint

log = logging.getLogger(__name__)
_SAVING = 0.01  # the share of the time that checkpoints may take, however long the chain


def convergence_checks() -> Iterator[int]:
    """The steps at which a run may stop. They are fixed, so that restarts do not move its end."""
    step = 100
    while True:
        yield step
        step += 100 * max(1, step // 600)


class Sampling:
    """A chain, continued from its checkpoint if there is one."""

    def __init__(
        self, posterior: Posterior, path: Path, cache: Cache, housekeeper: Housekeeper
    ) -> None:
        problem = posterior.forward.problem
        self._posterior, self._path = posterior, path
        self._cache, self._housekeeper = cache, housekeeper
        self._settings, self._sampler = problem.config.sampler, make_sampler(problem.config)
        self._info = describe(problem, posterior.dataset)
        self._saved = saved = read_checkpoint(path) if path.exists() else None
        self._ledger = posterior.forward.chemistry.ledger = Ledger(saved.info if saved else None)
        self._began = time.monotonic() - (saved.info.seconds if saved else 0)
        shape = (0, self._settings.walkers, len(posterior.space.names))
        self._chain = saved.chain if saved else np.empty(shape)
        self._log_prob = saved.log_prob if saved else np.empty(shape[:2])
        self._state: SamplerState | None = None
        if saved:
            self._state = SamplerState(
                len(saved.chain), saved.position, saved.log_prob[-1], saved.accepted, saved.tuning
            )
        self._name = f"{posterior.dataset.source}: " if posterior.dataset.source else ""

    @property
    def _step(self) -> int:
        return self._state.step if self._state else 0

    def complete(self) -> Checkpoint:
        """Sample until convergence or the last step. If stopped, save first."""
        if self._saved:
            log.info("%sContinuing from step %d", self._name, self._step)
        try:
            with progress(f"{self._name}step", self._settings.steps, self._status) as show:
                self._sample(show)
            checkpoint = self._finish()
        except Stopped as stop:
            self._posterior.forward.dispatcher.poll = lambda: None
            self._save("stopped")
            raise Stopped(
                f"{self._name}Saved at step {self._step}. {stop} Run it again to continue."
            ) from stop
        log.info("%sFinished at step %d; %s", self._name, *self._status())
        return checkpoint

    def _sample(self, show: Callable[[], None]) -> None:
        def poll() -> None:
            self._housekeeper.poll()
            show()

        self._posterior.forward.dispatcher.poll = poll
        if self._state is None:
            position = starting_points(self._posterior, self._cache)
            self._state = self._sampler.start(self._posterior.log_prob, position)
        log_prob = self._posterior.foreseeing(self._rehearse)
        timer = Timer(self._settings.checkpoint_interval, lambda: self._save("running"), _SAVING)
        for check in convergence_checks():
            while self._step < min(check, self._settings.steps):
                state = self._sampler.advance(log_prob, self._state)
                poll()  # first, for the signal that stops a job may have spoilt this step's models
                self._keep(state)
                self._posterior.interpolator.forget_if_full()
                timer.tick()
            if self._step >= self._settings.steps:
                return
            if self._settings.stop_early and self._step == check and self._diagnose().converged:
                return

    def _rehearse(self, log_prob: LogProbability) -> Iterator[None]:
        assert self._state is not None
        state, capacity = self._state, self._posterior.forward.dispatcher.capacity
        for _ in range(min(max(NEAR_STEPS, capacity), self._settings.steps - state.step)):
            state = self._sampler.advance(log_prob, state)
            yield

    def _keep(self, state: SamplerState) -> None:
        if state.step > len(self._chain):
            room = min(max(1024, 2 * state.step), self._settings.steps)
            self._chain = np.resize(self._chain, (room, *self._chain.shape[1:]))
            self._log_prob = np.resize(self._log_prob, (room, *self._log_prob.shape[1:]))
        self._chain[state.step - 1] = self._posterior.space.physical(state.position)
        self._log_prob[state.step - 1] = state.log_prob
        self._state = state

    def _diagnose(self) -> Diagnosis:
        chain, settings = self._posterior.space.scaled(self._chain[: self._step]), self._settings
        return diagnose(chain, settings.method, settings.burn_in, settings.effective_size)

    def _status(self) -> tuple[int, str]:
        counts = ", ".join(f"{count:,} {kind}" for kind, count in self._ledger.counts.items())
        return self._step, f"models: {counts}"

    def _finish(self) -> Checkpoint:
        saved = self._saved
        idle = saved and saved.info.status == "finished" and len(saved.chain) == self._step
        if saved and idle and saved.info.config == self._info.config:
            return saved
        checkpoint = self._save("finished")
        assert checkpoint is not None
        return checkpoint

    def _save(self, status: Literal["running", "stopped", "finished"]) -> Checkpoint | None:
        if self._state is None or not self._step:
            return None
        posterior, state = self._posterior, self._state
        chain, log_prob = self._chain[: state.step], self._log_prob[: state.step]
        kept = slice(self._diagnose().discard, None)
        evaluate = posterior.forward.evaluate if status == "finished" else posterior.from_cache
        fit = posterior_fit(posterior, chain[kept], log_prob[kept], evaluate)
        info = self._info.model_copy(
            update={
                "status": status,
                "models": dict(self._ledger.counts),
                "failures": tuple(self._ledger.failures),
                "seconds": time.monotonic() - self._began,
            }
        )
        checkpoint = Checkpoint(
            info, chain, log_prob, state.accepted, state.position, state.tuning, fit
        )
        self._path.parent.mkdir(parents=True, exist_ok=True)
        self._cache.sync()  # so that no saved step rests on a model that a kill could lose
        write_checkpoint(self._path, checkpoint)
        return checkpoint
