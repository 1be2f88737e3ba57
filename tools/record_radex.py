"""Record spectralradex's lines for the tests, or compare the built-in engine with it at length.

    python -m tools.record_radex                 # rewrites the tests' reference file
    python -m tools.record_radex --compare 300   # models for each molecule and geometry

Needs the extra `radex`.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.molecules.catalogue import FILES, SHIPPED, find_molecule
from hpcmcmc.radiation.builtin.engine import BuiltinRadiation
from hpcmcmc.radiation.protocol import CONDITIONS
from hpcmcmc.radiation.single import thermal_ortho_para

REFERENCE = Path(__file__).parents[1] / "tests/radiation/test_builtin_reference.jsonl"
GEOMETRIES = ("sphere", "lvg", "slab")
PARTNERS = {1: "h2", 2: "p-h2", 3: "o-h2", 4: "e-", 5: "h", 6: "he", 7: "h+"}
COLUMNS = {
    "t_r": "T_R (K)",
    "t_ex": "T_ex",
    "tau": "tau",
    "flux_k_km_s": "FLUX (K*km/s)",
    "flux_erg": "FLUX (erg/cm2/s)",
}
FAINTEST = 1e-3  # of a model's brightest line
MASER = -0.1  # tau


def draw_conditions(rng, count, temperature=(5, 300), density=(1e3, 1e8), column=(1e11, 1e18)):
    """Rows of CONDITIONS, log-uniform in each range, with RADEX's usual background."""

    def draw(low, high):
        return np.exp(rng.uniform(np.log(low), np.log(high), count))

    rows = dict.fromkeys(CONDITIONS, np.zeros(count))
    rows |= {"temperature": draw(*temperature), "column": draw(*column), "line_width": draw(0.2, 5)}
    h2, ratio = draw(*density), thermal_ortho_para(rows["temperature"])
    rows |= {"para_h2": h2 / (1 + ratio), "ortho_h2": h2 * ratio / (1 + ratio)}
    rows |= {"background": np.full(count, 2.73), "electrons": h2 * draw(1e-8, 1e-4)}
    return np.stack(list(rows.values()), axis=1)


def radex_parameters(molecule, geometry, row):
    given = dict(zip(CONDITIONS, map(float, row), strict=True))
    densities = {
        PARTNERS[table.partner]: sum(given[name] for name in table.densities)
        for table in molecule.collisions
    }
    return {
        **dict.fromkeys(PARTNERS.values(), 0.0),
        **densities,
        "molfile": str(molecule.path),
        "tkin": given["temperature"],
        "tbg": given["background"],
        "cdmol": given["column"],
        "linewidth": given["line_width"],
        "geometry": GEOMETRIES.index(geometry) + 1,
        "fmin": 0.0,
        "fmax": 3e7,
    }


def in_own_processes(function, items):
    """spectralradex keeps the last file's collision rates wherever the next file lists none."""
    os.environ["GFORTRAN_UNBUFFERED_PRECONNECTED"] = "y"
    with get_context("spawn").Pool(1, silence, maxtasksperchild=1) as pool:
        return pool.map(function, items, chunksize=1)


def silence():
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def run_radex(parameters):
    """RADEX's table, or None if it does not converge or finds a maser."""
    from spectralradex import radex

    with tempfile.TemporaryFile() as printed:  # the only place where it admits to failure
        terminal = os.dup(1)
        os.dup2(printed.fileno(), 1)
        table = radex.run(parameters)
        sys.stdout.flush()
        os.dup2(terminal, 1)
        os.close(terminal)
        printed.seek(0)
        if table is None or b"not converge" in printed.read():
            return None
    tau = table["tau"].to_numpy()
    # After a NaN it silently puts every level at its floor, which leaves no optical depth.
    return table if tau.min() > MASER and tau.max() > 1e-11 else None


def record(name, count, seed):
    molecule, models = find_molecule(name), []
    rng = np.random.default_rng([seed, *name.encode()])
    for geometry in GEOMETRIES:
        for row in draw_conditions(rng, count):
            row = [float(f"{value:.4g}") for value in row]
            table = run_radex(radex_parameters(molecule, geometry, row))
            if table is None:
                continue
            strength = table[COLUMNS["t_r"]].abs()
            table = table[strength > FAINTEST * strength.max()]
            model = {"molecule": name, "geometry": geometry, "conditions": row}
            model["lines"] = table.index.tolist()
            for key, column in COLUMNS.items():
                model[key] = [float(f"{value:.5g}") for value in table[column]]
            models.append(model)
    return models


def compare(models):
    errors = []
    for model in models:
        engine = BuiltinRadiation(RadiationSettings(geometry=model["geometry"]))
        ours = engine.run(find_molecule(model["molecule"]), np.array([model["conditions"]]))
        errors.extend(np.abs(ours.t_r[0, model["lines"]] / model["t_r"] - 1))
    errors = np.array(errors)
    return (
        f"{len(models):5} models {len(errors):6} lines, T_R differs by: median "
        f"{np.median(errors):.3%}, most {errors.max():.2%}, over 1% in {np.sum(~(errors <= 0.01))}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--compare", type=int, metavar="MODELS")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    names = [name for name, file in FILES.items() if (SHIPPED / file).is_file()]
    results = in_own_processes(
        partial(record, count=options.compare or 6, seed=options.seed), names
    )
    every = [model for models in results for model in models]
    for name, models in zip([*names, "all"], [*results, every], strict=True):
        print(f"{name:7}", compare(models))
    if not options.compare:
        REFERENCE.write_text("".join(json.dumps(m, separators=(",", ":")) + "\n" for m in every))


if __name__ == "__main__":
    main()
