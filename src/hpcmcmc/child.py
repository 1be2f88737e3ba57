"""A child process for compiled code that may hang, STOP, crash or remember its last call.

The child lives long, so its module is imported once. It forks for each call, so every call finds
the module as it was on import, and whatever ends a call costs that call alone.
"""

import contextlib
import importlib
import os
import signal
import subprocess
import sys
import tempfile
import traceback
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import Connection, Pipe, wait
from typing import IO, Any, NoReturn

from hpcmcmc.errors import HpcmcmcError

# With these set, an MPI library in the child would take it for one of the job's ranks.
_LAUNCHER = ("PMI_", "PMIX_", "OMPI_", "HYDRA_", "HYDI_", "MPIR_", "MPI_LOCAL", "I_MPI_", "PALS_")
# Threads do not survive a fork, and what Fortran has buffered does not survive a crash.
_ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "GFORTRAN_UNBUFFERED_PRECONNECTED": "y",
    "PYTHONUNBUFFERED": "1",
}
_CRASHES = {signal.SIGSEGV, signal.SIGBUS, signal.SIGFPE, signal.SIGILL, signal.SIGABRT}
_KEPT_OUTPUT = 4000  # bytes


class ChildImportError(HpcmcmcError):
    """The child could not import its module. The message is the last thing that it printed."""


@dataclass(frozen=True)
class Outcome:
    """What a call returned, or why it did not."""

    value: Any = None
    failure: str | None = None
    transient: bool = False  # a time-out or an outside signal: the same call may yet succeed
    output: str = ""  # the end of what it printed


class Child:
    """Runs functions in a process that has imported `module`. It starts when first called.

    It is started by `subprocess`, since `multiprocessing` refuses to in a pool's worker. A copy
    made by pickling or forking starts a process of its own.
    """

    def __init__(self, module: str) -> None:
        self.module = module
        self._server: _Server | None = None

    def __reduce__(self) -> tuple[type, tuple[str]]:
        return Child, (self.module,)

    def call(self, function: Callable[..., Any], *arguments: Any, time_limit: float) -> Outcome:
        """Call an importable function. If it raises, that is a bug, and this raises too."""
        if self._server is None or not self._server.usable():
            self._server = _Server(self.module)
        server = self._server
        try:
            server.connection.send((function, arguments, time_limit))
            reply = server.connection.recv()
        except (EOFError, ConnectionError):
            return server.lost(self.module)
        except BaseException:
            # An interrupted call's reply must never be taken for the next call's.
            server.close()
            raise
        if isinstance(reply, Exception):
            raise reply
        return reply

    def close(self) -> None:
        """End the process now, rather than with this object."""
        if self._server:
            self._server.close()


class _Server:
    """The parent's handle on the long-lived process."""

    def __init__(self, module: str) -> None:
        self.owner = os.getpid()
        self.output = tempfile.TemporaryFile()  # noqa: SIM115
        self.connection, theirs = Pipe()
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(_LAUNCHER)}
        script = f"import {__name__} as c; c.serve({module!r}, {theirs.fileno()}, {self.owner})"
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", script],
                env=inherited | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(sys.path)},
                stdin=subprocess.DEVNULL,
                stdout=self.output,
                stderr=self.output,
                pass_fds=[theirs.fileno()],
                start_new_session=True,  # out of Ctrl-C's reach, and one group with its forks
            )
        self.close = weakref.finalize(self, _end, self.process, self.output, self.owner)

    def usable(self) -> bool:
        # An idle child has nothing to say, so a readable connection is a closed one.
        return self.owner == os.getpid() and self.close.alive and not self.connection.poll()

    def lost(self, module: str) -> Outcome:
        status, output = self.process.wait(), _tail(self.output)
        self.close()
        outcome = _ended(status, output)
        if not outcome.transient:
            raise ChildImportError(f"Importing {module} {outcome.failure}")
        return outcome


def _end(process: subprocess.Popen, output: IO[bytes], owner: int) -> None:
    if os.getpid() == owner:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    output.close()


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _KEPT_OUTPUT))
    return file.read().decode(errors="replace")


def _ended(status: int, output: str) -> Outcome:
    """The outcome of a process that ended without an answer."""
    if status >= 0:
        last = output.strip().rpartition("\n")[2].strip()
        return Outcome(failure=f"stopped: {last or 'no message'}", output=output)
    name = signal.strsignal(-status)
    if -status in _CRASHES:
        return Outcome(failure=f"crashed: {name}", output=output)
    reason = "ran out of time" if -status == signal.SIGALRM else f"was ended by a signal: {name}"
    return Outcome(failure=reason, transient=True, output=output)


def serve(module: str, descriptor: int, parent_id: int) -> None:
    """The long-lived process: answer calls until the parent is gone."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    importlib.import_module(module)
    parent = Connection(descriptor)

    def receive(source: Connection) -> Any:
        # The parent's own forks hold its end of the connection open, so its id is watched too.
        while not (ready := wait({source, parent}, 1)) and os.getppid() == parent_id:
            pass
        if source not in ready:
            os.killpg(0, signal.SIGKILL)
        return source.recv()

    while True:
        request = receive(parent)
        ours, theirs = Pipe(duplex=False)
        with ours, tempfile.TemporaryFile() as output:
            with theirs:
                if not (fork := os.fork()):
                    parent.close()
                    _answer(theirs, output, *request)
            try:
                reply = receive(ours)
            except (EOFError, OSError):
                reply = None
            status = os.waitstatus_to_exitcode(os.waitpid(fork, 0)[1])
            if reply is None:
                reply = _ended(status, _tail(output))
            elif isinstance(reply, Outcome):
                reply = Outcome(reply.value, output=_tail(output))
        parent.send(reply)


def _answer(
    server: Connection, output: IO[bytes], function: Callable, arguments: tuple, time_limit: float
) -> NoReturn:
    """The fork. The kernel's timer ends it wherever it is, even if nobody is left to."""
    try:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
        signal.setitimer(signal.ITIMER_REAL, time_limit)
        server.send(Outcome(function(*arguments)))
    except Exception:
        server.send(RuntimeError(f"In a child process:\n{traceback.format_exc()}"))
    finally:
        os._exit(0)
