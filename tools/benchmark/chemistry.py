"""One cloud on UCLCHEM's network: the built-in engine against UCLCHEM 3.5.5, in CPU time.

UCLCHEM stops only at its own output times, so the built-in engine is given the age or density at
which it really stopped. The clouds are ones where the two codes mean to model the same thing.

python -m tools.benchmark.chemistry [--seed N] [--points STATIC.csv COLLAPSE.csv]
"""

import argparse
import csv
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from llvmlite.binding import get_host_cpu_features

from hpcmcmc.chemistry.builtin.engine import BuiltinChemistry
from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.model.engines import network_folder
from tools.benchmark import _uclchem
from tools.benchmark._measure import largest_network, row, show
from tools.random_clouds import draw, worst_dex

CLOUDS = 16  # of each kind
QUEUE = 10  # copies of them, to keep the lanes as full as a long job does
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
        ours, abundances = _in_new_process({}, folder, clouds)[:2]
        times = {
            f"a batch of {len(clouds)}": ours,
            "a long queue": _in_new_process({}, folder, clouds * QUEUE)[0],
        }
        if get_host_cpu_features().get("avx2"):
            times["a long queue, AVX2 only"] = _in_new_process(AVX2, folder, clouds * QUEUE)[0]
        start_up = _in_new_process({}, folder, clouds[:1])[2]
    rows = [
        row(f"One cloud, {network} network, in {how}", ms, "ms", _uclchem.NAME, theirs)
        for how, ms in times.items()
    ]
    if models:
        dex = worst_dex(abundances, np.array([model.abundances for model in models]))
        for which, value in (("median", np.median(dex)), ("worst", dex.max())):
            rows.append(row(f"Largest difference from UCLCHEM, {which} cloud", value, "dex"))
        rows.append(
            row("Left out, as UCLCHEM failed or ran out of time", tried - len(models), "clouds")
        )
    return [*rows, row("Process start to first model, once compiled", start_up, "s")]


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


def _in_new_process(environment, folder, clouds):
    """Our ms a cloud, the abundances, and the process's seconds. Numba picks its CPU at import."""
    start = perf_counter()
    child = subprocess.run(
        [sys.executable, "-c", "from tools.benchmark.chemistry import serve; serve()"],
        input=pickle.dumps((folder, clouds)),
        stdout=subprocess.PIPE,
        env=os.environ | environment,
        cwd=Path(__file__).parents[2],
        check=True,
    )
    return *pickle.loads(child.stdout), perf_counter() - start


def serve():
    folder, clouds = pickle.load(sys.stdin.buffer)
    seconds, abundances = 0.0, {}
    for kind, axis in (("static", "age"), ("collapse", "density")):
        chosen = {i: c for i, c in enumerate(clouds) if ("age" in c) == (kind == "static")}
        if not chosen:
            continue
        settings = ChemistrySettings(network="uclchem", cloud=kind, h2_encounter_desorption=False)
        engine = BuiltinChemistry(settings, folder)
        engine.prepare()
        start = process_time()
        results = engine.run([Track(cloud, axis, (cloud[axis],)) for cloud in chosen.values()])
        seconds += process_time() - start
        abundances |= {i: r.abundances[0] for i, r in zip(chosen, results, strict=True)}
    in_order = np.array([abundances[i] for i in range(len(clouds))])
    pickle.dump((1e3 * seconds / len(clouds), in_order), sys.stdout.buffer)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--points", type=Path, nargs="+", help="clouds, a column a parameter")
    arguments = parser.parse_args()
    clouds = [
        {name: float(value) for name, value in point.items()}
        for path in arguments.points or ()
        for point in csv.DictReader(path.read_text().splitlines())
    ]
    show(compare(clouds) if clouds else measure(arguments.seed))


if __name__ == "__main__":
    main()
