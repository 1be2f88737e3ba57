"""One cloud on UCLCHEM's network: `hpcmcmc model`, less its start-up, against UCLCHEM 3.5.5.

UCLCHEM stops only at its own output times, so the built-in engine is given the age or density at
which it really stopped. The clouds are ones where the two codes mean to model the same thing.

python -m tools.benchmark.chemistry [--seed N] [--points STATIC.csv COLLAPSE.csv]
"""

import argparse
import csv
import os
import shutil
import tempfile
from pathlib import Path
from unittest.mock import patch

import numpy as np
from llvmlite.binding import get_host_cpu_features

from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.config.load import write_toml
from hpcmcmc.model.engines import network_folder
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.tables import read_numbers, write_csv
from tools.benchmark import _uclchem
from tools.benchmark._measure import command, largest_network, row, show
from tools.random_clouds import draw, worst_dex

CLOUDS = 16  # of each kind
QUEUE = 10  # near copies of them, so that the start-up can be told from the rest
AVX2 = {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx,+avx2,+fma,+bmi,+bmi2"}
_LINEAR = {"temperature": (12, 25), "freeze_out": (0.1, 1)}
_LOGARITHMIC = {
    "zeta": (0.1, 10),
    "uv": (0.1, 10),
    "radius": (0.005, 0.1),
    "h2_desorption_yield": (0.01, 1),
    "uv_desorption_yield": (1e-3, 0.1),
}
_COLLAPSE = {"density": (1e4, 1e7), "initial_density": (100, 3000), "collapse_rate": (0.5, 3)}
_STATIC = {"density": (1e3, 1e6), "age": (1e4, 1e6)}
_SHIELDED = {"edge_av": 10.0, "cr_desorption_yield": 0.0}


def measure(seed: int) -> list[dict]:
    random = np.random.default_rng(seed)
    kinds = [_STATIC] * CLOUDS + [_COLLAPSE] * CLOUDS
    return compare([draw(random, _LINEAR, _LOGARITHMIC | kind) | _SHIELDED for kind in kinds])


def compare(clouds: list[dict[str, float]]) -> list[dict]:
    """The rows for some clouds. Those with an `age` are static."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, network, theirs, models = Path(scratch), largest_network(), None, []
        for name in ("species.csv", "reactions.csv"):
            shutil.copy(network_folder(network) / name, folder)
        if _uclchem.INSTALLED:
            tried, models = len(clouds), list(filter(None, map(_uclchem.model, clouds)))
            clouds = [model.cloud for model in models]
            theirs = 1e3 * float(np.mean([model.seconds for model in models]))
            _write_desorption(folder)
        start_up = _model(folder, clouds[:1])[0]
        abundances, times = _model(folder, clouds)[1], {}
        # Equal clouds would be computed once.
        table = [c | {"zeta": c["zeta"] * (1 + i / 1000)} for i in range(QUEUE) for c in clouds]
        nothing = [_at_once(cloud) for cloud in clouds[:1] + clouds[-1:]]
        cases = {"": {}} | ({", AVX2 only": AVX2} if get_host_cpu_features().get("avx2") else {})
        for how, environment in cases.items():
            with patch.dict(os.environ, environment):
                seconds = _model(folder, table)[0] - _model(folder, nothing)[0]
            times[how] = 1e3 * seconds / len(table)
    rows = [
        row(f"One cloud, {network} network{how}", ms, "ms", _uclchem.NAME, theirs)
        for how, ms in times.items()
    ]
    if models:
        dex = worst_dex(abundances, np.array([model.abundances for model in models]))
        for which, value in (("median", np.median(dex)), ("worst", dex.max())):
            rows.append(row(f"Largest difference from UCLCHEM, {which} cloud", value, "dex"))
        rows.append(
            row("Left out, as UCLCHEM failed or ran out of time", tried - len(models), "clouds")
        )
    return [*rows, row("Its start-up: the whole command for one cloud", start_up, "s")]


def _write_desorption(folder):
    """The chemical desorption fractions that UCLCHEM really applies, unlike its formula's."""
    from uclchemwrap import surfacereactions

    rows = [("reactants", "products", "fraction")]
    for number, reaction in enumerate(read_network(folder).reactions, 1):
        if reaction.kind == "LHDES" and reaction.reactants[0].startswith("#"):
            sides = " + ".join(reaction.reactants), " + ".join(reaction.products)
            rows.append((*sides, surfacereactions.desorptionfraction(number)))
    with (folder / "desorption.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _at_once(cloud):
    """The same kind of cloud, with nothing to integrate."""
    return cloud | ({"age": 1e-20} if "age" in cloud else {"density": cloud["initial_density"]})


def _model(folder, clouds):
    """The seconds that the command takes on one core, once for each kind, and the abundances."""
    seconds, abundances = 0.0, {}
    for kind in ("static", "collapse"):
        chosen = {i: c for i, c in enumerate(clouds) if ("age" in c) == (kind == "static")}
        if chosen:
            settings = {"network": ".", "cloud": kind, "h2_encounter_desorption": False}
            write_toml(folder / "run.toml", {"chemistry": settings})
            names = list(next(iter(chosen.values())))
            write_csv(folder / "in.csv", names, [[c[n] for n in names] for c in chosen.values()])
            files = (
                folder / "run.toml",
                "--points",
                folder / "in.csv",
                "--out",
                folder / "out.csv",
            )
            seconds += min(command("model", *files, "--processes", 1).seconds for _ in range(3))
            table = np.loadtxt(folder / "out.csv", delimiter=",", skiprows=1, ndmin=2)
            abundances |= zip(chosen, table[:, len(names) :], strict=True)
    return seconds, np.array([abundances[i] for i in range(len(clouds))])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--points", type=Path, nargs="+", help="clouds, a column a parameter")
    arguments = parser.parse_args()
    tables = [read_numbers(path, PARAMETERS) for path in arguments.points or ()]
    clouds = [
        dict(zip(table, values, strict=True))
        for table in tables
        for values in np.column_stack(list(table.values())).tolist()
    ]
    show(compare(clouds) if clouds else measure(arguments.seed))


if __name__ == "__main__":
    main()
