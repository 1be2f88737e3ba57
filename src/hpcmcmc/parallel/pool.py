"""Choosing a pool: MPI ranks under a launcher, local processes otherwise, or none."""

import math
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from hpcmcmc.parallel.launcher import launched_tasks
from hpcmcmc.parallel.protocol import Pool
from hpcmcmc.parallel.worker import close_callable


class SerialPool(Pool):
    """Runs each task in this process."""

    size = 1

    def __init__(self) -> None:
        self._worker: Any = None
        self._held: list[tuple[Any, Any]] = []

    def install(self, worker: Callable[[Any], Any]) -> None:
        if worker is not self._worker:
            self.close()
        self._worker = worker

    @property
    def idle(self) -> int:
        return 1 - len(self._held)

    def submit(self, task: Any, ticket: Any) -> None:
        self._held.append((task, ticket))

    def take(self, timeout: float) -> tuple[Any, Any]:
        task, ticket = self._held.pop()
        return ticket, self._worker(task)

    def close(self) -> None:
        worker, self._worker = self._worker, None
        close_callable(worker)


def usable_cores() -> int:
    """The cores that this process may use, within its affinity and its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        cores = min(cores or 1, math.ceil(quota / period))
    return cores or 1


@contextmanager
def open_pool(processes: int | None = None) -> Iterator[Pool | None]:
    """The pool, on the root. Other MPI ranks serve it until it closes, and then get None.

    If the installed callable has a `close` method, each process that ran it calls that when it
    is replaced and when the pool closes, also after an error.
    """
    if (tasks := launched_tasks()) > 1:
        from hpcmcmc.parallel.mpi import join

        ranks, status = join(tasks), 0
        try:
            yield ranks
        except BaseException as error:
            status = getattr(error, "exit_status", 1)
            raise
        finally:
            if ranks is not None:
                ranks.close(status)
    elif (size := processes or usable_cores()) == 1:
        with closing(SerialPool()) as serial:
            yield serial
    else:
        from hpcmcmc.parallel.local import LocalPool

        with closing(LocalPool(size)) as local:
            yield local
