"""Handing tasks to workers, whichever way the messages travel."""

import logging
import pickle
import time
from abc import abstractmethod
from collections.abc import Callable
from typing import Any

from hpcmcmc.errors import HpcmcmcError
from hpcmcmc.parallel.protocol import POLL, Pool
from hpcmcmc.parallel.worker import FINISH, Request

log = logging.getLogger(__name__)

PATIENCE = 10.0  # seconds for a worker to drop its task at the end


class WorkerDied(HpcmcmcError):
    """A worker process ended in the middle of the job."""


class Dispatcher(Pool):
    """A pool whose workers are numbered from 0.

    A worker is sent a task only when it is idle, so neither side can block the other however
    large the messages are.
    """

    def __init__(self, size: int) -> None:
        self.size = size
        self._idle = list(reversed(range(size)))  # a stack, so that few tasks use few workers
        self._running: dict[int, Any] = {}  # worker: the ticket of its task
        self._callable = b""
        self._installed: dict[int, bytes] = {}

    @abstractmethod
    def _send(self, worker: int, request: Request) -> None: ...

    @abstractmethod
    def _receive(self, timeout: float) -> tuple[int, bytes] | None:
        """A worker and its answer, if one comes in time."""

    def install(self, worker: Callable[[Any], Any]) -> None:
        # It travels with each worker's next task, so a run that has no tasks sends nothing.
        self._callable = pickle.dumps(worker, pickle.HIGHEST_PROTOCOL)

    @property
    def idle(self) -> int:
        return len(self._idle)

    def submit(self, task: Any, ticket: Any) -> None:
        pickled = pickle.dumps(task, pickle.HIGHEST_PROTOCOL)
        worker = self._idle.pop()
        known = self._installed.get(worker) is self._callable
        self._send(worker, (None if known else self._callable, pickled))
        self._installed[worker] = self._callable
        self._running[worker] = ticket

    def take(self, timeout: float) -> tuple[Any, Any] | None:
        if (received := self._receive(timeout)) is None:
            return None
        worker, answer = received
        self._idle.append(worker)
        ticket = self._running.pop(worker)
        result, error = pickle.loads(answer)
        if error is not None:
            raise error
        return ticket, result

    def finish(self, patience: float | None = None) -> bool:
        """Have every worker drop its task and close its callable. False if one is stuck.

        An error in closing is raised once the others have closed.
        """
        closing = set(self._installed)
        self._installed = {}
        for worker in closing:
            self._send(worker, FINISH)
        errors = []
        deadline = time.monotonic() + (patience or PATIENCE)
        while closing:
            if received := self._receive(POLL):
                worker, answer = received
                if worker in self._running:  # the answer to its task comes first
                    del self._running[worker]
                else:
                    closing.remove(worker)
                    errors.append(pickle.loads(answer)[1])
            elif closing <= self._running.keys() and time.monotonic() > deadline:
                log.warning("%d workers did not stop when asked, and are killed.", len(closing))
                break
        if error := next((error for error in errors if error is not None), None):
            raise error
        return not closing
