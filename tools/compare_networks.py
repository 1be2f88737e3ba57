"""How far the starter network lies from another, both run by the built-in engine.

python -m tools.compare_networks [NETWORK], where NETWORK is "uclchem" (the default) or a folder.
"""

import argparse
from collections.abc import Mapping, Sequence

import numpy as np

from hpcmcmc.chemistry.protocol import ChemistryEngine, Track
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.model.engines import make_chemistry
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS, PARAMETERS
from hpcmcmc.units import Floats

# Those of both papers' tables, with CO, HCN and HNC.
GASES = ("CO", "CS", "SO", "HCS+", "OCS", "H2CS", "NH3", "N2H+", "HCO+", "HCN", "HNC")
ICES = ("H2O", "CO", "CO2", "CH3OH")
LABELS = (*GASES, *(f"{name} ice" for name in ICES))
FAINTEST = 1e-13  # per H nucleus: where both results are below this, neither could be observed


def log_uniform(random: np.random.Generator, low: float, high: float) -> float:
    return float(low * (high / low) ** random.random())


def abundances(engine: ChemistryEngine, clouds: Sequence[Mapping[str, float]]) -> Floats:
    """(clouds, LABELS) at the end of each collapse; NaN where it failed."""
    usual = {name: PARAMETERS[name].default for name in CHEMISTRY_PARAMETERS}
    usual = {name: value for name, value in usual.items() if value is not None}
    tracks = []
    for cloud in clouds:
        parameters = usual | dict(cloud)
        tracks.append(Track(parameters, "density", (parameters.pop("density"),)))
    results = engine.run(tracks)
    for cloud, result in zip(clouds, results, strict=True):
        if result.failures[0]:
            print(f"Failed: {result.failures[0]}: {cloud}")
    found = dict(zip(engine.species, np.vstack([r.abundances for r in results]).T, strict=True))
    ices = (found[f"#{name}"] + found[f"@{name}"] for name in ICES)
    return np.column_stack([*(found[name] for name in GASES), *ices])


def print_differences(ours: Floats, theirs: Floats, digits: int) -> None:
    """A Markdown table of log10(ours / theirs)."""
    print("| Species | Clouds | Median (dex) | 10% to 90% | Largest |\n|---|---|---|---|---|")
    for label, a, b in zip(LABELS, ours.T, theirs.T, strict=True):
        kept = np.maximum(a, b) > FAINTEST
        if kept.any():
            dex = np.log10(np.maximum(a[kept], FAINTEST) / np.maximum(b[kept], FAINTEST))
            values = (*np.percentile(dex, [50, 10, 90]), max(dex, key=abs))
            median, low, high, largest = (f"{value:+.{digits}f}" for value in values)
            print(f"| {label} | {kept.sum()} | {median} | {low} to {high} | {largest} |")


def draw_clouds(count: int, seed: int) -> list[dict[str, float]]:
    random = np.random.default_rng(seed)
    return [
        {
            "density": log_uniform(random, 1e4, 1e6),
            "temperature": random.uniform(8, 30),
            "zeta": log_uniform(random, 0.1, 10),
            "radius": log_uniform(random, 0.01, 0.1),
        }
        for _ in range(count)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", nargs="?", default="uclchem")
    parser.add_argument("--clouds", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    clouds = draw_clouds(arguments.clouds, arguments.seed)
    starter, other = (
        abundances(make_chemistry(ChemistrySettings(network=network)), clouds)
        for network in ("starter", arguments.network)
    )
    print_differences(starter, other, digits=1)


if __name__ == "__main__":
    main()
