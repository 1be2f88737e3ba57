"""`hpcmcmc check`, which runs models, in the background."""

import hashlib
import subprocess
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from hpcmcmc.runner.check import Check
from hpcmcmc.web.jobs import spawn
from hpcmcmc.web.runs import Run

_running: dict[Path, tuple[str, subprocess.Popen[bytes]]] = {}


@dataclass(frozen=True)
class Outcome:
    running: bool = False
    check: Check | None = None
    error: str = ""


def start(run: Run, processes: int) -> None:
    """Check the run as it is saved now, in place of any earlier check."""
    if (found := outcome(run)).running or found.check:
        return
    cancel(run)
    digest, notes = _digest(run), run.notes()
    notes.mkdir(exist_ok=True)
    for old in notes.glob("check-*"):
        old.unlink()
    with (
        (notes / f"check-{digest}.json").open("wb") as result,
        (notes / f"check-{digest}.log").open("wb") as log,
    ):
        arguments = ["check", run.file, "--json", "--processes", processes]
        _running[run.file] = digest, spawn(arguments, run.folder, stdout=result, stderr=log)


def cancel(run: Run) -> None:
    if run.file in _running:
        _, process = _running.pop(run.file)
        process.terminate()


def outcome(run: Run) -> Outcome:
    """The check of exactly the present settings and tables."""
    digest = _digest(run)
    checked, process = _running.get(run.file, ("", None))
    if process and checked == digest:
        if process.poll() is None:
            return Outcome(running=True)
        if process.returncode:
            said = (run.notes() / f"check-{digest}.log").read_text(errors="replace")
            return Outcome(error=said[-3000:] or f"It ended with status {process.returncode}.")
    with suppress(FileNotFoundError, ValidationError):
        result = run.notes() / f"check-{digest}.json"
        return Outcome(check=Check.model_validate_json(result.read_bytes()))
    return Outcome()


def _digest(run: Run) -> str:
    config = run.config()
    tables = filter(None, (config.observations.lines, config.observations.abundances))
    digest = hashlib.sha256(config.model_dump_json(exclude={"slurm"}).encode())
    for table in tables:
        with table.open("rb") as stream:
            digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()[:16]
