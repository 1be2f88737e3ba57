"""A pool of MPI ranks, on schwimmbad's MPIPool.

The workers run schwimmbad's loop, and it releases them. Its `map` is not used: that starts tasks
last first, cannot be stopped, and returns nothing until all have ended.
"""

import atexit
import math
import os
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any

import mpi4py
import mpi4py.run
import schwimmbad

from hpcmcmc.errors import InputError, Stopped
from hpcmcmc.parallel.dispatch import Dispatcher
from hpcmcmc.parallel.launcher import end_step_on_death, slurm_step
from hpcmcmc.parallel.worker import ONE_THREAD, Request, Server, ignore_stop_signals

end_step_on_death()
mpi4py.rc.thread_level = "funneled"
try:
    from mpi4py import MPI
except (ImportError, RuntimeError) as error:
    raise InputError(
        f"An MPI launcher started this job, but mpi4py cannot load an MPI library ({error}). "
        "Load your cluster's MPI module, or install hpcmcmc's `mpich` extra."
    ) from error

_FAREWELL = "farewell"


def _wait(arrived: Callable[[], bool], since: float, timeout: float = math.inf) -> bool:
    """MPI's own waits spin. Sleeping for 2% of the wait so far frees the core at little delay."""
    deadline = time.monotonic() + timeout
    # A probe may only fetch a message, and leave it for the next probe to find.
    while not (arrived() or arrived()):
        if (now := time.monotonic()) > deadline:
            return False
        time.sleep(min(max((now - since) / 50, 5e-5), 0.01))
    return True


class _Restful(MPI.Intracomm):
    """The communicator that schwimmbad's worker loop is given."""

    root_has_ended = False

    def recv(self, *args: Any, **kwargs: Any) -> Any:
        _wait(lambda: self.Iprobe(source=0), time.monotonic())
        message = super().recv(*args, **kwargs)
        _Restful.root_has_ended = message == _FAREWELL
        return None if _Restful.root_has_ended else message

    def ssend(self, obj: Any, dest: int, tag: int = 0) -> None:
        self.send(obj, dest, tag)  # a small answer need not wait for the root to take it


@cache
def _server() -> Server:
    return Server(lambda: any(MPI.COMM_WORLD.Iprobe(source=0) for _ in range(2)))


def _answer(request: Request) -> bytes:
    return _server().answer(request)


class RankPool(Dispatcher):
    """The root's side. Worker n is rank n + 1."""

    def __init__(self) -> None:
        self._pool = schwimmbad.MPIPool(MPI.COMM_WORLD)
        self._status = MPI.Status()
        self._active = time.monotonic()
        super().__init__(self._pool.size)

    def _send(self, worker: int, request: Request) -> None:
        self._pool.comm.send((_answer, request), worker + 1)
        self._active = time.monotonic()

    def _receive(self, timeout: float) -> tuple[int, bytes] | None:
        if not _wait(lambda: self._pool.comm.Iprobe(status=self._status), self._active, timeout):
            return None
        self._active = time.monotonic()
        return self._status.source - 1, self._pool.comm.recv(source=self._status.source)

    def close(self, status: int) -> None:
        """Release the workers. If that fails, the job aborts with `status` as this process ends."""
        try:
            # An abort under srun loses the status, and with it the requeue, so wait far longer.
            self.finish(240 if status == Stopped.exit_status and slurm_step() else None)
        finally:
            if self._running:
                atexit.unregister(_leave_together)
                mpi4py.run.set_abort_status(status or 1)
            else:
                self._pool.close()
            self._pool.workers = set()  # or schwimmbad releases them again at exit


def _leave_together() -> None:
    """Workers stay until the root's process ends, since launchers take an early exit for a death.

    This also frees any that wait in a later pool, which an error kept the root from opening.
    """
    if MPI.Is_finalized():
        return
    if MPI.COMM_WORLD.rank == 0:
        for rank in range(1, MPI.COMM_WORLD.size):
            MPI.COMM_WORLD.send(_FAREWELL, rank)
    elif not _Restful.root_has_ended:
        _Restful(MPI.COMM_WORLD).recv(source=0)
        if not _Restful.root_has_ended:  # the root wants work from a rank that has left
            mpi4py.run.set_abort_status(1)


atexit.register(_leave_together)


def join(tasks: int) -> RankPool | None:
    """On the root, the pool. Any other rank serves it until released, and then gets None."""
    if MPI.COMM_WORLD.size == 1:
        library = MPI.Get_library_version().splitlines()[0].strip("\0").split()
        raise InputError(
            f"The launcher started {tasks} tasks, but MPI ({' '.join(library[:3])}) sees each one "
            "alone. Give srun the --mpi that suits this library (`srun --mpi=list`; pmi2 for "
            "MPICH; slurm.mpi in the configuration), or use the library's own mpiexec."
        )
    if MPI.COMM_WORLD.rank == 0:
        return RankPool()
    ignore_stop_signals()
    os.environ.update(ONE_THREAD)
    with suppress(SystemExit):  # how schwimmbad ends a worker
        schwimmbad.MPIPool(_Restful(MPI.COMM_WORLD))
    if _Restful.root_has_ended:
        sys.exit(0)
    return None
