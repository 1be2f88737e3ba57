"""One molecule's lines: the built-in engine against spectralradex and pythonradex.

Each code gets the same dense-cloud conditions, one model a call, and is timed after a first call.
pythonradex needs NumPy 2 and spectralradex NumPy 1. To time both in one run, let the variable
PYTHONRADEX_PYTHON name an interpreter that has pythonradex and hpcmcmc.
"""

import json
import os
import subprocess
import sys
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from time import process_time

import numpy as np

from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.molecules.catalogue import find_molecule
from hpcmcmc.radiation.builtin.engine import BuiltinRadiation
from tools.benchmark._measure import row
from tools.record_radex import PARTNERS, draw_conditions, in_own_processes, radex_parameters

MODELS = 100
COLUMNS = {
    "CS": (1e12, 1e15),
    "SO": (1e12, 1e15),
    "OCS": (1e12, 1e15),
    "o-H2CS": (1e12, 1e15),
    "CO": (1e15, 1e19),
}
_COLLIDERS = {"h2": "H2", "p-h2": "para-H2", "o-h2": "ortho-H2"}


def measure(seed: int) -> list[dict]:
    rows = in_own_processes(partial(_time, "spectralradex", seed), COLUMNS)
    python = os.environ.get("PYTHONRADEX_PYTHON", sys.executable)
    command = [python, "-W", "ignore", "-m", "tools.benchmark.lines", str(seed)]
    child = subprocess.run(
        command, cwd=Path(__file__).parents[2], stdout=subprocess.PIPE, check=True
    )
    return rows + json.loads(child.stdout.splitlines()[-1])


def _time(peer, seed, name):
    molecule = find_molecule(name)
    rng = np.random.default_rng([seed, *name.encode()])
    conditions = draw_conditions(rng, MODELS, (5, 50), (1e4, 1e7), COLUMNS[name])
    engine = BuiltinRadiation(RadiationSettings())
    ours = _microseconds(lambda gas: engine.run(molecule, gas[None]), np.tile(conditions, (10, 1)))
    theirs = None
    if find_spec(peer):
        make = _spectralradex if peer == "spectralradex" else _pythonradex
        theirs = _microseconds(make(molecule), conditions)
    return row(f"Lines of {name}", ours, "us", peer, theirs)


def _microseconds(solve, conditions):
    solve(conditions[0])
    start = process_time()
    for gas in conditions:
        solve(gas)
    return (process_time() - start) / len(conditions) * 1e6


def _spectralradex(molecule):
    from spectralradex import radex

    return lambda gas: radex.run(radex_parameters(molecule, "sphere", gas))


def _pythonradex(molecule):
    from pythonradex import helpers, radiative_transfer

    # Its fastest use: one source with a fixed width and background, whose other values change.
    source = radiative_transfer.Source(
        str(molecule.path), "static sphere RADEX", "rectangular", 1e3, warn_negative_tau=False
    )
    fixed = {"ext_background": helpers.generate_CMB_background(), "T_dust": 0, "tau_dust": 0}
    partners = [PARTNERS[table.partner] for table in molecule.collisions]
    low, high = molecule.collision_temperatures  # beyond which it refuses

    def solve(gas):
        given = radex_parameters(molecule, "sphere", gas)
        source.update_parameters(
            N=given["cdmol"] / given["linewidth"] * 1e4,
            Tkin=min(max(given["tkin"], low), high),
            collider_densities={_COLLIDERS[partner]: given[partner] * 1e6 for partner in partners},
            **fixed,
        )
        fixed.clear()
        source.solve_radiative_transfer()

    return solve


if __name__ == "__main__":
    print(json.dumps([_time("pythonradex", int(sys.argv[1]), name) for name in COLUMNS]))
