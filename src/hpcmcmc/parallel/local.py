"""A pool of processes on this machine.

They are new interpreters. A fork, as in schwimmbad's MultiPool, would carry open LMDB files
along, and multiprocessing's spawn would run the user's script again.
"""

import os
import selectors
import signal
import subprocess
import sys
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from hpcmcmc.parallel.dispatch import PATIENCE, Dispatcher, WorkerDied
from hpcmcmc.parallel.stopping import SIGNALS
from hpcmcmc.parallel.worker import ONE_THREAD, Request

_PROGRAM = (
    "import sys; sys.path[:] = sys.argv[2:]; "
    "from hpcmcmc.parallel.worker import serve_locally; serve_locally()"
)


class LocalPool(Dispatcher):
    """Each process starts when there is first a task for it."""

    def __init__(self, size: int) -> None:
        super().__init__(size)
        self._processes: dict[int, subprocess.Popen[bytes]] = {}
        self._connections: dict[int, Connection] = {}
        self._selector = selectors.DefaultSelector()

    def _launch(self, worker: int) -> None:
        ours, theirs = Pipe()
        # The child inherits the mask, which protects it until it has set these signals aside.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, SIGNALS)
        try:
            self._processes[worker] = subprocess.Popen(
                [sys.executable, "-c", _PROGRAM, str(theirs.fileno()), *map(str, sys.path)],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                env=os.environ | ONE_THREAD,
            )
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)
            theirs.close()
        self._connections[worker] = ours
        self._selector.register(ours, selectors.EVENT_READ, worker)

    def _send(self, worker: int, request: Request) -> None:
        if worker not in self._processes:
            self._launch(worker)
        try:
            self._connections[worker].send(request)
        except OSError:
            raise self._death(worker) from None

    def _receive(self, timeout: float) -> tuple[int, bytes] | None:
        for key, _ in self._selector.select(timeout):
            try:
                return key.data, self._connections[key.data].recv_bytes()
            except (EOFError, OSError):
                raise self._death(key.data) from None
        return None

    def _death(self, worker: int) -> WorkerDied:
        self._selector.unregister(self._connections[worker])
        self._installed.pop(worker, None)
        self._running.pop(worker, None)
        status = self._processes[worker].wait()
        cause = f"exited with status {status}" if status >= 0 else f"died of signal {-status}"
        hint = " It may have run out of memory." if status == -signal.SIGKILL else ""
        return WorkerDied(f"A worker process {cause}.{hint} Run the command again to continue.")

    def close(self) -> None:
        stuck = False
        try:
            stuck = not self.finish()
        finally:
            self._selector.close()
            for connection in self._connections.values():
                connection.close()
            for process in self._processes.values():
                with suppress(subprocess.TimeoutExpired):
                    process.wait(0 if stuck else PATIENCE)
                process.kill()
                process.wait()
