"""`cache fill` on one core, per node, against UCLCHEM run once for each of some of those nodes."""

import tempfile

import numpy as np

import hpcmcmc
from hpcmcmc.model.problem import build_problem
from tools.benchmark import _uclchem
from tools.benchmark._measure import command, largest_network, row

PEER_NODES = 8


def measure(seed: int) -> list[dict]:
    random, network = np.random.default_rng(seed), largest_network()
    fixed = {"uv": 10 ** random.uniform(-1, 1), "radius": 10 ** random.uniform(-2, -1)}
    sets = (
        f"chemistry.network={network}",
        "parameters.temperature={min=10,max=25}",
        *(f"parameters.{name}={value}" for name, value in fixed.items()),
    )
    with tempfile.TemporaryDirectory() as folder:
        path = hpcmcmc.init("l1544-ocs", folder)
        hpcmcmc.check(path, sets, draws=8, processes=1)  # compiles
        (component,) = build_problem(hpcmcmc.load_config(path, sets)).components
        ours = command("cache", "fill", path, "--processes", 1, sets=sets).seconds
    theirs = None
    if _uclchem.INSTALLED:
        nodes = [
            {name: random.choice(axis.nodes) for name, axis in component.axes.items()}
            for _ in range(PEER_NODES)
        ]
        models = filter(None, (_uclchem.model(fixed | node) for node in nodes))
        theirs = 1e3 * np.mean([model.seconds for model in models])
    work = f"A node of `cache fill` ({component.grid.size:,}, with OCS lines), {network} network"
    return [row(work, 1e3 * ours / component.grid.size, "ms", _uclchem.NAME, theirs)]
