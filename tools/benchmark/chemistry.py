"""One cloud on UCLCHEM's network: the built-in engine against UCLCHEM 3.5.5, in CPU time.

UCLCHEM runs as its users run it, in one call of `uclchem.model.cloud` at its default tolerances.
It stops only at its own output times, so the built-in engine is then given the age or density at
which it really stopped. The clouds are ones where the two codes mean to model the same thing.

python -m tools.benchmark.chemistry [--seed N] [--points STATIC.csv COLLAPSE.csv]
"""

import argparse
import csv
import math
import os
import pickle
import shutil
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path
from time import perf_counter, process_time

import numpy as np
from llvmlite.binding import get_host_cpu_features

from hpcmcmc.chemistry.builtin.engine import BuiltinChemistry
from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.chemistry.uclchem import inputs
from hpcmcmc.chemistry.uclchem.timing import collapse_seconds
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import InputError
from hpcmcmc.model.engines import network_folder
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.units import YEAR
from tools.random_clouds import draw, worst_dex

CLOUDS = 16  # of each kind
QUEUE = 10  # copies of them, to keep the lanes as full as a long job does
UCLCHEM_YEAR = 3.16e7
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
        folder, network, theirs, exact = Path(scratch), "UCLCHEM's", None, None
        try:
            source = network_folder("uclchem")
        except InputError:
            source, network = network_folder("starter"), "the starter"
        for name in ("species.csv", "reactions.csv"):
            shutil.copy(source / name, folder)
        if find_spec("uclchem"):
            clouds, seconds, exact = zip(*map(_run_uclchem, clouds), strict=True)
            theirs = 1e3 * float(np.mean(seconds))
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
        _row(f"One cloud, {network} network, in {how}", ms, "ms", "UCLCHEM 3.5.5", theirs)
        for how, ms in times.items()
    ]
    if exact:
        dex = worst_dex(abundances, np.array(exact))
        for which, value in (("median", np.median(dex)), ("worst", dex.max())):
            rows.append(_row(f"Largest difference from UCLCHEM, {which} cloud", value, "dex"))
    return [*rows, _row("Process start to first model, once compiled", start_up, "s")]


def _row(work, ours, unit, peer="", theirs=None):
    return {"work": work, "peer": peer, "ours": float(ours), "theirs": theirs, "unit": unit}


def _run_uclchem(cloud):
    """The cloud that UCLCHEM stopped at, its CPU seconds and its abundances."""
    import uclchem
    from uclchemwrap import defaultparameters

    whole = {name: parameter.default for name, parameter in PARAMETERS.items()} | cloud
    static = "age" in cloud
    initial = whole["density" if static else "initial_density"]
    seconds = whole["age"] * YEAR + collapse_seconds(
        initial, whole["density"], whole["collapse_rate"]
    )
    # Aim just short of the last output time that the cloud reaches; it then runs on to that.
    years = seconds / UCLCHEM_YEAR * (1 + 1e-4)
    spacing = 10 ** (min(math.floor(math.log10(years)), 6) - 1)
    motion = {"initialdens": initial, "finaldens": 1e12, "endatfinaldensity": False}
    motion |= {"freefall": not static, "freefallfactor": whole["collapse_rate"]}
    motion["finaltime"] = years // spacing * spacing * (1 - 1e-4)
    defaultparameters.enforcechargeconservation = True
    start = process_time()
    physics, chemistry, *_, flag = uclchem.model.cloud(
        inputs.for_cloud(whole) | motion, return_array=True
    )
    seconds = process_time() - start
    if flag < 0:
        raise RuntimeError(f"UCLCHEM failed with error {flag} on {cloud}")
    years, density = map(float, physics[-1, 0, :2])
    reached = {"age": years * UCLCHEM_YEAR / YEAR} if static else {"density": density}
    return cloud | reached, seconds, chemistry[-1, 0, :-2]  # without its two sums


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
        {name: float(value) for name, value in row.items()}
        for path in arguments.points or ()
        for row in csv.DictReader(path.read_text().splitlines())
    ]
    for row in compare(clouds) if clouds else measure(arguments.seed):
        ratio = f", {row['theirs'] / row['ours']:.0f}x {row['peer']}" if row["theirs"] else ""
        print(f"{row['work']}: {row['ours']:.3g} {row['unit']}{ratio}")


if __name__ == "__main__":
    main()
