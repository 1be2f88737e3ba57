"""Kill real runs and merges with SIGKILL, and check that nothing is wrong or lost. Needs Linux.

    python -m tools.kill_study --kills 200

Each round kills one run again and again, lets it finish, kills merges of its cache, and repeats
the run from the merged cache. Every chain must equal that of a run which was never killed.
Most runs are forks of this process that call the command's `main`, to save importing it each time.
"""

import argparse
import multiprocessing
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import hpcmcmc
from hpcmcmc import cli, resources
from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.model.engines import make_chemistry
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.storage import maintenance
from hpcmcmc.storage.checkpoint import read_checkpoint
from hpcmcmc.storage.export import load_models

INTERVAL = 0.25  # seconds between checkpoints
HPCMCMC = [sys.executable, "-m", "hpcmcmc"]
CONFIG = f"""
[chemistry]
engine = "tools.kill_study:Recorded"
network = "starter"
[parameters]
density = {{ min = 5e4, max = 1e6 }}
temperature = {{ min = 8, max = 20 }}
zeta = {{ min = 0.1, max = 10 }}
radius = {{ min = 1e-3, max = 0.1 }}
line_width = 0.37
[observations]
lines = "{resources.shipped("configs") / "l1544-ocs" / "lines.csv"}"
[sampler]
walkers = 10
stop_early = false
checkpoint_interval = {INTERVAL}
"""
# What is killed, and how the job runs.
MOMENTS = {
    "mid-checkpoint": "serial",
    "mid-publish": "serial",
    "local worker": "local",
    "local root": "local",
    "serial run": "serial",
    "start-up": "fresh",
    "MPI root": "mpi",
    "MPI worker": "mpi",
}
_WEIGHTS = (6, 6, 1, 1, 4, 1, 1, 1)


class Recorded:
    """The built-in engine, noting when each integration ends in the file `computed`."""

    def __init__(self, settings: ChemistrySettings) -> None:
        self._engine = make_chemistry(settings.model_copy(update={"engine": "builtin"}))

    def __getattr__(self, name: str) -> object:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._engine, name)

    def run(self, tracks: Sequence[Track]) -> list[TrackResult]:
        results = self._engine.run(tracks)
        clouds = [track.clouds()[-1] for track in tracks]
        rows = [[time.time(), *(c.get(n, np.nan) for n in CHEMISTRY_PARAMETERS)] for c in clouds]
        with Path("computed").open("ab", buffering=0) as file:
            file.write(np.array(rows).tobytes())
        return results


class Forked(multiprocessing.get_context("fork").Process):
    """A command in a fork of this process, with the methods of Popen that the study uses."""

    def __init__(self, words: list[str], folder: Path) -> None:
        super().__init__()
        self._words, self._folder = words, folder
        self.start()

    def run(self) -> None:
        os.chdir(self._folder)
        with Path("log").open("ab") as log:
            os.dup2(log.fileno(), 1)
            os.dup2(log.fileno(), 2)
        sys.argv = ["hpcmcmc", *self._words]
        cli.main()

    def poll(self) -> int | None:
        return self.exitcode

    def wait(self) -> int | None:
        self.join()
        return self.exitcode


Job = Forked | subprocess.Popen[bytes]


@dataclass
class Study:
    """The tally of kills so far."""

    reference: Path
    steps: int
    rng: random.Random
    kills: Counter[str] = field(default_factory=Counter)
    half_written: Counter[str] = field(default_factory=Counter)
    worst_loss: float = 0  # the age, at its kill, of the oldest model that was lost
    rounds: int = 0

    def prepare(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        (folder / "run.toml").write_text(f"{CONFIG}steps = {self.steps}\n")
        (folder / "computed").write_bytes(b"")

    def start(self, folder: Path, how: str, *options: str) -> Job:
        self.prepare(folder)
        words = ["run", "run.toml", "--processes", "2" if how == "local" else "1", *options]
        if how in ("serial", "local"):
            return Forked(words, folder)
        launcher = [_mpiexec(), "-n", "3"] if how == "mpi" else []
        return _start([*launcher, *HPCMCMC, *words], folder)

    def complete(self, folder: Path, *options: str) -> None:
        status = self.start(folder, "serial", *options).wait()
        require(status == 0, f"a run failed:\n{(folder / 'log').read_text()}")
        ours, right = (read_checkpoint(f / "output" / "chain.h5") for f in (folder, self.reference))
        for name in ("chain", "log_prob", "accepted"):
            require(np.array_equal(getattr(ours, name), getattr(right, name)), f"{name} differs")

    def kill_run(self, folder: Path, moment: str) -> bool:
        """False if the run finished first."""
        drafts = {
            "mid-checkpoint": (folder / "output", ".chain.*.part"),
            "mid-publish": (folder / "cache" / "live", "job-*.*.part"),
        }.get(moment)
        old = set(drafts[0].glob(drafts[1])) if drafts else set()
        job = self.start(folder, MOMENTS[moment])
        if moment == "start-up":
            time.sleep(self.rng.uniform(0, 3))
        elif moment != "mid-checkpoint":  # only the first checkpoint of a sitting comes promptly
            _watch(job, lambda: (folder / "computed").stat().st_size, 0.02)
            time.sleep(self.rng.uniform(0, 2 * INTERVAL))
        if drafts:
            _watch(job, lambda: set(drafts[0].glob(drafts[1])) - old, 5e-4)
        family = _descendants(job.pid)
        maps = b"".join(_proc(pid, "maps") for pid in family).decode()
        with suppress(ProcessLookupError, IndexError):
            os.kill(self._victim(moment, job.pid, family), signal.SIGKILL)
        killed = time.time()
        status = job.wait()
        while any(map(_is_running, family)):
            require(time.time() < killed + 60, "a process outlived its job")
            time.sleep(0.02)
        for name in set(re.findall(r"/dev/shm/mpich_shm_\w+", maps)):  # a killed MPICH leaves these
            Path(name).unlink(missing_ok=True)
        require("Traceback" not in (folder / "log").read_text(), (folder / "log").read_text())
        if status == 0:
            return False
        self.kills[moment] += 1
        self.half_written[moment] += bool(drafts and set(drafts[0].glob(drafts[1])) - old)
        self.worst_loss = max(self.worst_loss, killed - _oldest_lost(folder, killed))
        return True

    def _victim(self, moment: str, job: int, family: list[int]) -> int:
        if moment == "local worker":
            return self.rng.choice(family)
        if MOMENTS[moment] == "mpi":
            root = moment == "MPI root"
            ranks = {pid: _rank(pid) for pid in family}
            return self.rng.choice([p for p, r in ranks.items() if r >= 0 and (r == 0) == root])
        return job

    def kill_merge(self, folder: Path) -> None:
        merged = folder / "merged"
        shutil.rmtree(merged, ignore_errors=True)
        job = _start([*HPCMCMC, "cache", "merge", "merged", "cache"], folder)
        _watch(job, lambda: any(merged.glob("live/job-*.*.part")), 1e-3)
        time.sleep(self.rng.uniform(0, 0.05))
        job.kill()
        if job.wait():
            self.kills["mid-merge"] += 1
            self.half_written["mid-merge"] += any(merged.glob("live/job-*.*.part"))
        outcome = maintenance.merge(merged, [folder / "cache"])
        require(not outcome.damaged and not outcome.disagreeing, f"a merge found {outcome}")
        require(not any((merged / "live").iterdir()), "a killed merge left files behind")

    def round(self, folder: Path, moments: list[str]) -> None:
        """Takes moments off the list until it is empty or the run finishes."""
        before = self.kills.total()
        while moments and self.kill_run(folder, moments[-1]):
            moments.pop()
        self.complete(folder)
        require(self.kills.total() > before, "the run ended before any kill; give more --steps")
        self.rounds += 1

    def repeat_from_merged(self, folder: Path, merges: int) -> None:
        goal = self.kills["mid-merge"] + merges
        while self.kills["mid-merge"] < goal:
            self.kill_merge(folder)
        self.complete(folder, "--restart", "--set", "cache='merged'")
        require(not (folder / "computed").stat().st_size, "the merged cache lacks models")


def require(condition: bool, failure: str) -> None:
    if not condition:
        sys.exit(f"FAILED: {failure}")


def _mpiexec() -> str:
    return shutil.which("mpiexec", path=Path(sys.executable).parent) or "mpiexec"


def _start(command: list[str], folder: Path) -> subprocess.Popen[bytes]:
    paths = [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH", "")]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, paths))}
    with (folder / "log").open("ab") as log:
        return subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )


def _watch(job: Job, condition: Callable[[], object], pause: float) -> None:
    while job.poll() is None and not condition():
        time.sleep(pause)


def _proc(pid: int | str, name: str) -> bytes:
    with suppress(OSError):
        return Path(f"/proc/{pid}/{name}").read_bytes()
    return b""


def _descendants(pid: int) -> list[int]:
    children = [int(child) for child in _proc(pid, f"task/{pid}/children").split()]
    return [each for child in children for each in (child, *_descendants(child))]


def _is_running(pid: int) -> bool:
    return _proc(pid, "stat").rpartition(b")")[2].split()[:1] not in ([], [b"Z"])


def _rank(pid: int) -> int:
    for variable in _proc(pid, "environ").split(b"\0"):
        if variable.startswith((b"PMI_RANK=", b"OMPI_COMM_WORLD_RANK=")):
            return int(variable.partition(b"=")[2])
    return -1


def _oldest_lost(folder: Path, killed: float) -> float:
    """When the first model that the last sitting computed, and the cache lacks, was finished."""
    computed = np.fromfile(folder / "computed").reshape(-1, 1 + len(CHEMISTRY_PARAMETERS))
    kept = set()
    if (folder / "cache" / "segments").is_dir():
        outcome = maintenance.verify(folder / "cache")
        require(not outcome.damaged and not outcome.disagreeing, f"verify found {outcome}")
        if outcome.entries:
            kept = {row.tobytes() for row in load_models(folder / "cache").inputs}
    return min([killed, *(row[0] for row in computed if row[1:].tobytes() not in kept)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--steps", type=int, default=100, help="of the run that is killed")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    rng = random.Random(arguments.seed)
    merges = max(1, arguments.kills // 5)
    runs = arguments.kills - merges
    moments = [*MOMENTS, *rng.choices(list(MOMENTS), _WEIGHTS, k=runs)][:runs]
    rng.shuffle(moments)
    with tempfile.TemporaryDirectory() as scratch:
        study = Study(Path(scratch, "reference"), arguments.steps, rng)
        study.prepare(study.reference)
        with chdir(study.reference):
            hpcmcmc.run("run.toml", processes=1)
        while moments:
            study.round(folder := Path(scratch, "killed"), moments)
            if due := merges * (runs - len(moments)) // runs - study.kills["mid-merge"]:
                study.repeat_from_merged(folder, due)
            shutil.rmtree(folder)
    for moment, count in sorted(study.kills.items()):
        print(f"{moment}: {count} kills, of which {study.half_written[moment]} left a draft")
    print(f"{study.kills.total()} kills in {study.rounds} runs: every chain is identical.")
    print(f"The oldest model lost was {study.worst_loss:.2f} s old; the interval is {INTERVAL} s.")


if __name__ == "__main__":
    main()
