"""What a run has produced so far. Each checkpoint is read and drawn once, however many watch."""

import re
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from hpcmcmc.report.figures.canvas import encode
from hpcmcmc.report.figures.fit import fit_figure
from hpcmcmc.report.figures.posterior import corner_figure
from hpcmcmc.report.posterior import Posterior
from hpcmcmc.report.runs import read_posterior
from hpcmcmc.report.summary import Summary, summarise
from hpcmcmc.storage.checkpoint import read_info
from hpcmcmc.web import jobs
from hpcmcmc.web.runs import Run

_LOG_BYTES, _LOG_LINES = 8000, 14
_PROGRESS = re.compile(r"step (\d+) of \d+; models: (.*)")


@dataclass(frozen=True)
class Saved:
    """One version of a checkpoint."""

    path: Path
    version: int

    @classmethod
    def at(cls, path: Path) -> "Saved":
        return cls(path, path.stat().st_mtime_ns)


@dataclass(frozen=True)
class Heading:
    """What can be told of a chain without reading its samples."""

    source: str
    status: str
    steps: int  # the most that it was to take


@dataclass(frozen=True)
class Progress:
    step: int
    models: dict[str, int]


@lru_cache(maxsize=1)
def _posterior(saved: Saved) -> Posterior:
    return read_posterior(saved.path)


@lru_cache(maxsize=256)
def summary(saved: Saved) -> Summary:
    return summarise(_posterior(saved))


@lru_cache(maxsize=4096)
def heading(saved: Saved) -> Heading:
    info = read_info(saved.path)
    return Heading(info.source, info.status, info.config["sampler"]["steps"])


@lru_cache(maxsize=16)
def figure(saved: Saved, name: str) -> bytes | None:
    posterior = _posterior(saved)
    drawn = corner_figure(posterior) if name == "corner" else fit_figure(posterior.checkpoint)
    return encode(drawn) if drawn else None


def state(run: Run, job: jobs.Job | None) -> str:
    if job:
        return "queued" if job.waiting else "running"
    chains = run.chains()
    failure = jobs.failure_time(run)
    if failure and all(chain.stat().st_mtime <= failure for chain in chains):
        return "failed"
    statuses = {heading(Saved.at(chain)).status for chain in chains}
    if not statuses:
        return "not started"
    if "running" in statuses:
        return "interrupted"
    # The table of many sources is written once the last of them is done.
    whole = chains[0].parent == run.output() or (run.output() / "results.csv").exists()
    return "finished" if statuses == {"finished"} and whole else "stopped"


def log(run: Run, job: jobs.Job | None) -> list[str]:
    """The end of the newest log. Only a process's own tells of faults before it had its output."""
    logs = [run.notes() / jobs.CONSOLE, run.output() / "run.log"]
    if (run.output() / "run.sbatch").exists():
        logs += run.folder.glob(f"hpcmcmc-{job.slurm_id if job else '*'}.log")
    if not (found := [path for path in logs if run.workspace.holds(path) and path.is_file()]):
        return []
    newest = max(found, key=lambda path: path.stat().st_mtime_ns)
    with newest.open("rb") as stream:
        stream.seek(max(newest.stat().st_size - _LOG_BYTES, 0))
        return stream.read().decode(errors="replace").splitlines()[-_LOG_LINES:]


def progress(saved: Summary | None, lines: list[str]) -> Progress:
    """By the checkpoint or the log, whichever has got further."""
    known = [Progress(saved.steps, saved.models) if saved else Progress(0, {})]
    if lines and (match := _PROGRESS.search(lines[-1])):
        counts = re.findall(r"(\d[\d,]*) (\w+)", match[2])
        known.append(Progress(int(match[1]), {kind: int(n.replace(",", "")) for n, kind in counts}))
    return max(known, key=lambda found: (found.step, sum(found.models.values())))
