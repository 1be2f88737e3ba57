"""Whole runs of the command on two cores, start-up, and memory.

The test of Keil et al. (2022) has 10 walkers and 1,000 steps over five parameters, on the nearest
node. Its peer is emcee with UCLCHEM and spectralradex in a process pool, scaled from a few steps.
"""

import multiprocessing
import tempfile
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import emcee
import numpy as np

import hpcmcmc
from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.model.engines import network_folder
from hpcmcmc.model.problem import build_problem
from hpcmcmc.units import PARSEC
from tools.benchmark import _uclchem
from tools.benchmark._measure import command, largest_network, row, seconds
from tools.record_radex import PARTNERS, silence

WALKERS, STEPS, PEER_STEPS = 10, 1000, 6
KEIL = (
    f"sampler.walkers={WALKERS}",
    f"sampler.steps={STEPS}",
    "sampler.interpolation=nearest",
    "sampler.moves={de=0.8,snooker=0.2}",
)


def measure(seed: int) -> list[dict]:
    sets = (f"chemistry.network={largest_network()}", f"sampler.seed={seed}")
    with tempfile.TemporaryDirectory() as scratch:
        return _keil(Path(scratch), sets, seed) + _l1544(Path(scratch) / "l1544", sets)


def _keil(folder: Path, sets: tuple[str, ...], seed: int) -> list[dict]:
    example = hpcmcmc.load_config(hpcmcmc.init("mock", folder / "example"), sets + KEIL)
    path = hpcmcmc.mock(example, folder / "keil", noise=0.05, seed=seed)  # which also compiles
    cold = command("run", path, "--processes", 2).seconds
    warm = command("run", path, "--processes", 2, "--restart").seconds
    runs = [hpcmcmc.run(path, restart=True)[0] for _ in range(3)]
    sampling = min(run.info.seconds for run in runs)
    peer = None
    if _uclchem.INSTALLED and find_spec("spectralradex"):
        peer = _plain(build_problem(hpcmcmc.load_config(path)), runs[0].position)
    trivial = emcee.EnsembleSampler(WALKERS, 5, lambda x: -0.5 * x @ x, moves=_moves())
    start = np.random.default_rng(seed).normal(size=(WALKERS, 5))
    bare = seconds(lambda: trivial.run_mcmc(start, STEPS), 3)
    work = f"Keil et al.'s test, {largest_network()} network"
    return [
        row(f"{work}, empty cache", cold, "s", "emcee, UCLCHEM and spectralradex", peer),
        row("The same, full cache", warm, "s"),
        row("Its sampling alone", sampling, "s", "emcee on a Gaussian", bare),
    ]


def _l1544(folder: Path, sets: tuple[str, ...]) -> list[dict]:
    path = hpcmcmc.init("l1544-ocs", folder)
    cold = command("run", path, "--processes", 2, sets=sets)
    if not all(s.converged for s in hpcmcmc.summarise_runs(path, plot=False).values()):
        raise RuntimeError("L1544 did not converge.")
    warm = command("run", path, "--processes", 2, "--restart", sets=sets)
    cloud = (f"parameters.{v}" for v in ("density=1e5", "temperature=10", "zeta=1", "radius=0.05"))
    first = command("model", path, "--out", folder / "out.csv", sets=(*sets, *cloud))
    return [
        row(f"L1544 converged, {largest_network()} network, empty cache", cold.seconds, "s"),
        row("Private memory of its largest process", cold.megabytes, "MB"),
        row("The same run, full cache", warm.seconds, "s"),
        row("Private memory of that", warm.megabytes, "MB"),
        row("`--help`", min(command("--help").seconds for _ in range(3)), "s"),
        row("`model`: one cloud and its lines", first.seconds, "s"),
    ]


def _moves() -> list:
    return [(emcee.moves.DEMove(), 0.8), (emcee.moves.DESnookerMove(), 0.2)]


def _plain(problem, start) -> float:
    """Seconds for the whole test, from steps that go on from where ours ended."""
    names = read_network(network_folder("uclchem")).names
    with multiprocessing.Pool(2, silence) as pool:
        log_prob = partial(_log_prob, problem, names)
        sampler = emcee.EnsembleSampler(WALKERS, 5, log_prob, pool=pool, moves=_moves())
        state = emcee.State(start, log_prob=np.array(pool.map(log_prob, start)))
        return seconds(lambda: sampler.run_mcmc(state, PEER_STEPS)) * STEPS / PEER_STEPS


def _log_prob(problem, names, unit) -> float:
    from spectralradex import radex

    if np.abs(unit - 0.5).max() > 0.5:
        return -np.inf
    cloud = dict(zip(problem.space.names, problem.space.physical(unit[None])[0], strict=True))
    if (model := _uclchem.model(cloud)) is None:
        return -np.inf
    (dataset,), (outputs,) = problem.datasets, problem.outputs
    chi2 = 0.0
    for emitter in outputs.emitters:
        column = model.abundances[emitter.species] * cloud["density"] * cloud["radius"] * PARSEC
        partners = [PARTNERS[table.partner] for table in emitter.molecule.collisions]
        lines = radex.run(
            radex.get_default_parameters()
            | {"h2": 0.0}
            | dict.fromkeys(partners, cloud["density"] / 2 / len(partners))
            | {"molfile": str(emitter.molecule.path), "tkin": cloud["temperature"], "fmax": 120}
            | {"cdmol": max(column, 1e5), "linewidth": 1.0, "geometry": 1}
        )
        if lines is None:
            return -np.inf
        for line in dataset.rows:
            if line.molecule == emitter.name.label:
                t_r = lines["T_R (K)"][(lines["freq"] - line.frequency).abs().idxmin()]
                chi2 += ((1e3 * t_r - line.value) / line.error) ** 2
    return -0.5 * chi2
