"""What a worker does with each request, whether it is an MPI rank or a local process."""

import os
import pickle
import signal
import sys
import traceback
from collections.abc import Callable
from typing import Any

from hpcmcmc.errors import HpcmcmcError
from hpcmcmc.parallel.stopping import SIGNALS

ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"
)
_LISTEN = 0.25  # seconds between a busy worker's checks on the root

# A pickled callable to install, if it is new to this worker, and a pickled task. With neither,
# the worker drops its task and closes its callable.
Request = tuple[bytes | None, bytes | None]
FINISH: Request = (None, None)


class _Abandoned(BaseException):
    """The root has gone, or no longer wants this task's result."""


def close_callable(worker: object) -> None:
    """Let a callable that has a `close` method save its work and free what it holds."""
    if close := getattr(worker, "close", None):
        close()


def ignore_stop_signals() -> None:
    """Launchers signal every process, but only the root knows when it is safe to stop."""
    for number in SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)


class Server:
    """Answers each request with a pickled (result, error), so that no error ends the process."""

    def __init__(self, root_has_spoken: Callable[[], bool]) -> None:
        self._root_has_spoken = root_has_spoken
        self._worker: Any = None
        self._busy = False
        signal.signal(signal.SIGALRM, self._listen)

    def _listen(self, *_: object) -> None:
        if self._busy and self._root_has_spoken():
            self._busy = False
            raise _Abandoned

    def answer(self, request: Request) -> bytes:
        try:
            return pickle.dumps((self._perform(*request), None), pickle.HIGHEST_PROTOCOL)
        except _Abandoned:
            return pickle.dumps((None, None))
        except BaseException as error:
            return pickle.dumps((None, _portable(error)))

    def _perform(self, worker: bytes | None, task: bytes | None) -> Any:
        if worker is not None or task is None:
            old, self._worker = self._worker, None
            close_callable(old)
        if worker is not None:
            self._worker = pickle.loads(worker)
        if task is None:
            return None
        signal.setitimer(signal.ITIMER_REAL, _LISTEN, _LISTEN)
        self._busy = True
        try:
            return self._worker(pickle.loads(task))
        finally:
            self._busy = False
            signal.setitimer(signal.ITIMER_REAL, 0)


def _portable(error: BaseException) -> Exception:
    """The error in a form that the root can unpickle and raise, with its traceback."""
    trace = "".join(traceback.format_exception(error))
    try:
        copy = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = None
    if not isinstance(copy, Exception):  # a worker's SystemExit must not pass for success
        copy = RuntimeError(f"A worker raised {error!r}")
    if not isinstance(copy, HpcmcmcError):
        copy.add_note(f"In a worker:\n{trace}")
    return copy


def serve_locally() -> None:
    """The life of a local worker process, whose first argument is its socket to the root."""
    from multiprocessing.connection import Connection

    ignore_stop_signals()
    os.set_inheritable(int(sys.argv[1]), False)  # or its children would hide its death
    root = Connection(int(sys.argv[1]))
    server = Server(root.poll)
    try:
        while True:
            root.send_bytes(server.answer(root.recv()))
    except (EOFError, OSError):
        server.answer(FINISH)
