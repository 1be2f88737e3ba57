"""Start, find and stop the job of a run.

The output's lease and Slurm's queue say who has a run, so all of this works as well after the
server has restarted, and for runs started from the command line.
"""

import os
import re
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from hpcmcmc.errors import HpcmcmcError, Stopped
from hpcmcmc.parallel.pool import usable_cores
from hpcmcmc.runner.submit import submit as submit_to_slurm
from hpcmcmc.storage.lock import judge
from hpcmcmc.web.runs import Run
from hpcmcmc.web.settings import lookup

CONSOLE = "console.log"
_LIVE_INTERVAL = 4  # seconds between checkpoints, and so between figures
_QUEUE_INTERVAL = 10  # seconds between questions to Slurm
_HOLDER = re.compile(r"process (\d+) on ([^,]+)(?:, Slurm job (\S+))?")

_started: dict[Path, subprocess.Popen[bytes]] = {}  # a run takes a moment to show its lease


@dataclass(frozen=True)
class Job:
    """A job that has a run. Only one with a `pid` or a `slurm_id` can be stopped from here."""

    description: str
    pid: int | None = None
    slurm_id: str | None = None
    waiting: bool = False


def usual_processes() -> int:
    """Not every core: a login node's are shared."""
    return min(usable_cores(), 4)


def spawn(arguments: Sequence[object], folder: Path, **options: Any) -> subprocess.Popen[bytes]:
    """Begin a command. -P keeps the folder's own files from being imported."""
    words = [sys.executable, "-P", "-m", "hpcmcmc", *map(str, arguments)]
    return subprocess.Popen(words, cwd=folder, stdin=subprocess.DEVNULL, **options)


def start(run: Run, processes: int) -> None:
    """Run in a session of its own, which outlives the server and its terminal."""
    run.config()
    arguments = ["run", run.file, "--processes", processes]
    if lookup(run.settings(), ("sampler", "checkpoint_interval")) is None:
        arguments.append(f"--set=sampler.checkpoint_interval={_LIVE_INTERVAL}")
    run.notes().mkdir(exist_ok=True)
    with (run.notes() / CONSOLE).open("wb") as console:
        _started[run.file] = spawn(
            arguments, run.folder, stdout=subprocess.DEVNULL, stderr=console, start_new_session=True
        )


def submit(run: Run) -> None:
    run.config()
    submit_to_slurm(run.file)
    _started.pop(run.file, None)
    _queue.cache_clear()


def failure_time(run: Run) -> float | None:
    """When the process last started here spoke last, if it ended badly."""
    status = _started[run.file].poll() if run.file in _started else None
    if status in (None, 0, Stopped.exit_status, -signal.SIGTERM):
        return None
    with suppress(FileNotFoundError):
        return (run.notes() / CONSOLE).stat().st_mtime
    return None


def current(run: Run) -> Job | None:
    process = _started.get(run.file)
    if process and process.poll() is None:
        return Job(f"process {process.pid} on {socket.gethostname()}", pid=process.pid)
    output = run.output()
    if (script := output / "run.sbatch").exists():
        for number, state, command in _queue(int(time.monotonic() / _QUEUE_INTERVAL)):
            if command == str(script):
                waiting = state not in ("RUNNING", "COMPLETING")
                return Job(f"Slurm job {number}, {state.lower()}", slurm_id=number, waiting=waiting)
    for lease in output.glob(".job-*.lease"):
        with suppress(FileNotFoundError):
            if (state_of_lease := judge(lease, time.time())) != "dead":
                _started.pop(run.file, None)
                return _holder(lease, locked=state_of_lease == "alive")
    return None


def stop(job: Job) -> None:
    """Ask the job to save and end."""
    if job.slurm_id:
        done = subprocess.run(["scancel", job.slurm_id], capture_output=True, text=True)
        _queue.cache_clear()
        if done.returncode:
            raise HpcmcmcError(f"scancel failed: {done.stderr.strip()}")
    elif job.pid:
        with suppress(ProcessLookupError):
            os.kill(job.pid, signal.SIGTERM)
    else:
        raise HpcmcmcError(f"This run is held by {job.description}. Stop it there.")


def _holder(lease: Path, locked: bool) -> Job:
    try:
        description = lease.read_text(errors="replace").partition("\n")[0]
    except PermissionError:
        return Job("another user's job")
    match = _HOLDER.fullmatch(description)
    # A batch job would answer a signal by requeuing itself.
    if match and match[2] == socket.gethostname() and match[3] == os.environ.get("SLURM_JOB_ID"):
        pid = int(match[1])
        if _has_open(pid, lease) if Path("/proc/self/fd").is_dir() else locked:
            return Job(description, pid=pid)
    return Job(description)


def _has_open(pid: int, file: Path) -> bool:
    """Proof that the number has not been reused, and is not from another container."""
    with suppress(OSError):
        for descriptor in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(OSError):
                if descriptor.samefile(file):
                    return True
    return False


@lru_cache(maxsize=1)
def _queue(_period: int) -> list[list[str]]:
    """The number, state and script of each of this user's jobs. Numbers alone get reused."""
    command = ["squeue", "--noheader", f"--user={os.getuid()}", "--format=%i %T %o"]
    try:
        done = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=10)
    except (FileNotFoundError, subprocess.TimeoutExpired):
        return []
    return [row for line in done.stdout.splitlines() if len(row := line.split(" ", 2)) == 3]
