"""Leases: files by which a job shows other jobs, on any node, that it is alive.

A file lock alone will not do, since cluster file systems may refuse locks or keep them to one
node. So a lease is both locked and touched regularly. A held lock proves life anywhere, and a free
one proves death on the holder's own machine. Otherwise the last touch decides.
"""

import fcntl
import logging
import os
import random
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.storage.files import writing

log = logging.getLogger(__name__)

HEARTBEAT = 5.0  # seconds between touches
EXPIRY = 90.0  # seconds without a touch after which a job on another node is dead

State = Literal["alive", "dead", "unsure"]


def _machine() -> str:
    boot = Path("/proc/sys/kernel/random/boot_id")
    return f"{socket.gethostname()} {boot.read_text().strip() if boot.exists() else ''}"


class Lease:
    """The file `<prefix><random>.lease` in `folder`, held until `release` or the process's end."""

    def __init__(self, folder: Path, prefix: str = "") -> None:
        self.path = folder / f"{prefix}{secrets.token_hex(8)}.lease"
        self._pattern = f"{prefix}*.lease"
        draft = self.path.with_suffix(".part")  # so that no one sees it before it is locked
        with writing(folder):
            self._file = draft.open("xb", buffering=0)
            try:
                self._file.write(self._lock().encode())
                draft.rename(self.path)
            except OSError:
                self._file.close()
                draft.unlink(missing_ok=True)
                raise
        self._released = threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def _lock(self) -> str:
        holder = f"process {os.getpid()} on {socket.gethostname()}"
        if job := os.environ.get("SLURM_JOB_ID"):
            holder += f", Slurm job {job}"
        try:
            fcntl.flock(self._file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError:
            return f"{holder}\n"
        return f"{holder}\n{_machine()}"

    def _beat(self) -> None:
        while not self._released.wait(HEARTBEAT):
            with suppress(OSError):
                os.utime(self._file.fileno())

    def now(self) -> float:
        """The time by the file system's clock, which all nodes share."""
        os.utime(self._file.fileno())
        return os.fstat(self._file.fileno()).st_mtime

    def rivals(self) -> dict[Path, State]:
        """The other leases of this kind that may be alive. Dead ones are removed."""
        now = self.now()
        paths = [path for path in self.path.parent.glob(self._pattern) if path != self.path]
        states = {path: judge(path, now) for path in paths}
        for path in paths:
            if states[path] == "dead":
                del states[path]
                with suppress(OSError):
                    path.unlink()
        return states

    def release(self) -> None:
        self._released.set()
        self._heart.join()
        with suppress(OSError):
            self.path.unlink()
        self._file.close()


def judge(lease: Path, now: float) -> State:
    """Whether a lease's holder lives. `unsure`: it is elsewhere, and was alive a moment ago."""
    try:
        with lease.open("rb") as file:  # opening makes NFS fetch the true time of the last touch
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return "alive"
            except OSError:
                pass
            else:
                if file.read().partition(b"\n")[2] == _machine().encode():
                    return "dead"
            return "dead" if now - os.fstat(file.fileno()).st_mtime > EXPIRY else "unsure"
    except FileNotFoundError:
        return "dead"
    except OSError:
        return "alive"  # another user's, and unreadable: not ours to clear away


def _touched(lease: Path) -> int:
    with suppress(OSError), lease.open("rb") as file:
        return os.fstat(file.fileno()).st_mtime_ns
    return 0


def _live_rival(lease: Lease) -> Path | None:
    """Watch the other leases until one shows life or all are dead."""
    first_seen: dict[Path, int] = {}
    while rivals := lease.rivals():
        if not first_seen and "alive" not in rivals.values():
            log.info("Waiting up to %.0f s to see if a job on another node is alive.", EXPIRY)
        for path, state in rivals.items():
            touched = _touched(path)
            if state == "alive" or touched > first_seen.setdefault(path, touched):
                return path
        time.sleep(HEARTBEAT / 5)
    return None


@contextmanager
def output_lock(folder: Path) -> Iterator[None]:
    """Hold `folder` (made if need be) for this job, or raise InputError if a live job has it.

    The lock is a hidden file `.job-*.lease` in the folder.
    """
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    holder = "just starting"
    # Each job shows its lease before it looks for others. Two that start together both step
    # back, and random pauses let one of them through.
    for _ in range(5):
        lease = Lease(folder, ".job-")
        try:
            if (rival := _live_rival(lease)) is None:
                yield
                return
        finally:
            lease.release()
        with suppress(OSError):
            holder = rival.read_text().partition("\n")[0]
        time.sleep(random.SystemRandom().uniform(0, 0.2))
    message = f"Another job ({holder}) is using this output. Let it end, or choose another output."
    raise InputError(Fault(message, file=str(folder)))
