"""A simulation of a run on 8 to 1,024 ranks.

    python -m tools.scaling FOLDER [--network NETWORK] [--steps N]

The L1544 example's integrations are really computed once, and recorded with their costs. The real
sampler, cache and scheduler then run on a simulated pool, which replays them against a simulated
clock. The root's own work is real, and is charged to that clock as measured. The file system's and
the network's delays are not simulated, beyond a fixed cost a message.
"""

import argparse
import heapq
import itertools
import pickle
import shutil
import time
from pathlib import Path

import numpy as np

import hpcmcmc
from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.model.problem import build_problem
from hpcmcmc.parallel.protocol import Pool
from hpcmcmc.parallel.stopping import StopRequest
from hpcmcmc.runner.fill import shares
from hpcmcmc.runner.inference import infer

SPECIES = ("H2", "OCS")
AXES = ("temperature", "zeta", "radius")
RANKS = (8, 16, 32, 64, 128, 256, 1024)
ROOT_SECONDS = 25e-6  # a task, and below, a byte: from `python -m tools.benchmark pool`
ROOT_SECONDS_PER_BYTE = 0.25e-9
# UCLCHEM 3.5.5's times on 44 clouds are log-normal. Some take minutes; their share is assumed.
UCLCHEM_MEDIAN, UCLCHEM_SPREAD, UCLCHEM_SLOW_SHARE, UCLCHEM_SLOW = 3.3, 0.37, 0.01, (10, 200)


def record(config) -> dict:
    """Every integration of the grid: its abundances and solver steps, and the seconds a step."""
    problem = build_problem(config)
    engine, axes = problem.chemistry, problem.components[0].axes
    fixed = problem.space.fixed
    keys = list(itertools.product(*(axes[name].nodes.tolist() for name in AXES)))
    stops = tuple(axes["density"].nodes.tolist())
    tracks = [Track(fixed | dict(zip(AXES, key, strict=True)), "density", stops) for key in keys]
    kept = [engine.species.index(name) for name in SPECIES]
    engine.prepare()
    began, models = time.process_time(), {}
    for first in range(0, len(keys), 512):
        for key, result in zip(keys[first:], engine.run(tracks[first : first + 512]), strict=False):
            models[key] = (result.abundances[:, kept], result.steps)
    step = (time.process_time() - began) / sum(steps for _, steps in models.values())
    return {"stops": stops, "models": models, "step": step, "width": len(engine.species)}


class Replay:
    """An engine that answers from the record, and is shaped like the built-in one or UCLCHEM."""

    recorded: dict
    fingerprint = "replay"

    def __init__(self, settings):
        self.builtin = self.sweeps = settings.options["like"] == "builtin"
        self.batch_size = 8 if self.builtin else 1
        self.species = (*SPECIES, *(f"X{i}" for i in range(self.recorded["width"] - len(SPECIES))))
        self.description, self.defaults = {}, {}

    def check(self, ranges):
        pass

    def prepare(self):
        pass

    def run(self, tracks):
        return [self._result(track) for track in tracks]

    def _result(self, track):
        values, steps = self.recorded["models"][tuple(track.parameters[name] for name in AXES)]
        abundances = np.zeros((len(track.stops), len(self.species)))
        abundances[:, : len(SPECIES)] = values[np.searchsorted(self.recorded["stops"], track.stops)]
        return TrackResult(abundances, (None,) * len(track.stops), steps=steps)

    def seconds(self, tracks, results):
        if self.builtin:  # all lanes step together, and a free lane takes the next track
            return makespan([r.steps for r in results], 8) * 8 * self.recorded["step"]
        (track,) = tracks
        seed = hash((track.stops, *(track.parameters[name] for name in AXES)))
        return uclchem_seconds(np.random.default_rng(abs(seed)), 1)[0]


def uclchem_seconds(rng, count):
    usual = rng.lognormal(np.log(UCLCHEM_MEDIAN), UCLCHEM_SPREAD, count)
    slow = np.exp(rng.uniform(*np.log(UCLCHEM_SLOW), count))
    return np.where(rng.random(count) < UCLCHEM_SLOW_SHARE, slow, usual)


def makespan(durations, workers, overhead=0.0):
    """When the last task ends, if each goes in turn to the first free worker."""
    free, root = [0.0] * workers, 0.0
    for duration in durations:
        root = max(root, free[0]) + overhead
        heapq.heapreplace(free, root + duration)
    return max(free)


class SimulatedPool(Pool):
    def __init__(self, size):
        self.size, self.clock = size, 0.0
        self._running, self._order = [], itertools.count()
        self._since = time.process_time()

    @property
    def idle(self):
        return self.size - len(self._running)

    def install(self, worker):
        self._worker = worker

    def charge_root(self):
        now = time.process_time()
        self.clock, self._since = self.clock + now - self._since, now

    def submit(self, task, ticket):
        self.charge_root()
        began = time.process_time()
        result = self._worker(task)
        seconds = time.process_time() - began
        if isinstance(task, list):
            seconds = self._worker.chemistry.seconds(task, result)
        self.clock += ROOT_SECONDS + ROOT_SECONDS_PER_BYTE * len(pickle.dumps(result))
        heapq.heappush(self._running, (self.clock + seconds, next(self._order), ticket, result))
        self._since = time.process_time()

    def take(self, timeout):
        self.charge_root()
        if not timeout and self._running[0][0] > self.clock:
            return None
        end, _, ticket, result = heapq.heappop(self._running)
        self.clock = max(self.clock, end)
        return ticket, result


def simulate_run(path, like, ranks, steps):
    shutil.rmtree(path.parent / "simulated", ignore_errors=True)
    settings = [
        f"chemistry.engine={__name__}:Replay",
        f"chemistry.options.like={like}",
        f"sampler.steps={steps}",
        "output=simulated/output",
        "cache=simulated/cache",
    ]
    pool = SimulatedPool(ranks - 1)
    (run,) = infer(hpcmcmc.load_config(path, settings), pool, StopRequest(), restart=False)
    pool.charge_root()
    return pool.clock, run


def fill_efficiency(path, like, ranks):
    """Of the five-parameter fine grid, with costs drawn from the record or from UCLCHEM's."""
    grid = "fine" if like == "builtin" else "coarse"
    settings = [f"chemistry.engine={__name__}:Replay", f"chemistry.options.like={like}"]
    settings += [f"sampler.grid={grid}", "parameters.uv={min=0.1,max=10}"]
    problem = build_problem(hpcmcmc.load_config(path, settings))
    rng, recorded = np.random.default_rng(1), Replay.recorded
    steps = np.array([steps for _, steps in recorded["models"].values()])
    tasks = []
    for share in shares(problem, ranks - 1):
        count = share.end - share.first
        costs = (
            rng.choice(steps, count) * recorded["step"]
            if like == "builtin"
            else uclchem_seconds(rng, count)
        )
        tasks.append(costs.sum())
    return sum(tasks) / (ranks * makespan(tasks, ranks - 1, ROOT_SECONDS))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--network", default="starter")
    parser.add_argument("--steps", type=int, default=3000)
    parser.add_argument("--ranks", type=int, nargs="+", default=RANKS)
    options = parser.parse_args()
    path, saved = options.folder / "run.toml", options.folder / "recorded.pickle"
    if not saved.exists():
        hpcmcmc.init("l1544-ocs", options.folder)
        config = hpcmcmc.load_config(path, [f"chemistry.network={options.network}"])
        saved.write_bytes(pickle.dumps(record(config)))
    Replay.recorded = pickle.loads(saved.read_bytes())
    print(
        "| Timings | Ranks | Simulated run, s | Integrations | Fill's efficiency |\n"
        + "|---" * 5
        + "|"
    )
    first = None
    for like, ranks in itertools.product(("builtin", "uclchem"), options.ranks):
        seconds, run = simulate_run(path, like, ranks, options.steps)
        first = first or run
        assert np.array_equal(run.chain, first.chain), "the chain depends on the ranks"
        efficiency = fill_efficiency(path, like, ranks)
        computed = run.info.models["computed"]
        print(
            f"| {like} | {ranks} | {seconds:,.1f} | {computed:,} | {efficiency:.0%} |", flush=True
        )


if __name__ == "__main__":
    main()
