"""Run random collapses over both papers' ranges, and count what goes wrong.

python -m tools.random_clouds [NETWORK], where NETWORK is "starter" (the default), "uclchem" or a
folder. The first few clouds are also solved at a hundredth of the tolerances, to measure the error
at a hundred densities on the way.
"""

import argparse
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from time import process_time

import numpy as np

from hpcmcmc.chemistry.builtin.engine import BuiltinChemistry
from hpcmcmc.chemistry.builtin.equations import Equations
from hpcmcmc.chemistry.builtin.solver import Solver
from hpcmcmc.chemistry.builtin.tracks import TrackRunner
from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.model.engines import network_folder
from hpcmcmc.parameters import ELEMENTS, PARAMETERS
from hpcmcmc.units import COLUMN_PER_AV, Floats, hydrogen_column

# Makrymallis & Viti 2014, Table 1, with Keil et al. 2022, Table 2.
LINEAR = {"temperature": (5, 30), "freeze_out": (0, 1), "collapse_rate": (0.5, 3)}
LOGARITHMIC = {
    "density": (1e4, 1e8),
    "zeta": (0.1, 10),
    "uv": (0.1, 10),
    "radius": (1e-4, 0.1),
    "h2_desorption_yield": (0.01, 1),
    "cr_desorption_yield": (1e2, 1e6),
    "uv_desorption_yield": (1e-3, 100),
}
FAINTEST = 1e-12  # the least abundance whose error counts
DENSE, SHIELDED = 1e5, 5.0  # cm-3, and mag beyond the cloud's edge


def draw(random: np.random.Generator, linear: dict, logarithmic: dict) -> dict[str, float]:
    cloud = {name: random.uniform(*ends) for name, ends in linear.items()}
    return cloud | {k: float(np.exp(random.uniform(*np.log(v)))) for k, v in logarithmic.items()}


def draw_tracks(count: int, seed: int) -> list[Track]:
    """Every second one has `water_branching` set."""
    random = np.random.default_rng(seed)
    branching = ({}, {"water_branching": (0, 1)})
    clouds = [draw(random, LINEAR | branching[i % 2], LOGARITHMIC) for i in range(count)]
    return [Track(cloud, "density", (cloud.pop("density"),)) for cloud in clouds]


def worst_dex(ours: Floats, theirs: Floats) -> Floats:
    """For each row, the largest difference in any species that either has above FAINTEST."""
    difference = np.abs(np.log10((ours + 1e-99) / (theirs + 1e-99)))
    return np.where(np.maximum(ours, theirs) <= FAINTEST, 0, difference).max(axis=-1)


def report_soundness(
    engine: BuiltinChemistry, tracks: Sequence[Track], results: Sequence[TrackResult]
) -> None:
    print(f"Failures: {dict(Counter(r.failures[0] for r in results if r.failures[0])) or 'none'}")
    for track, result in zip(tracks, results, strict=True):
        if result.failures[0]:
            print(f"  {track.clouds()[0]}")
    x = np.vstack([result.abundances for result in results])
    species = engine.network.species
    totals = {"H": 1.0} | {symbol: PARAMETERS[name].default for symbol, name in ELEMENTS.items()}
    totals["C"] += 1e-10
    drift = [
        x @ [s.atoms.get(symbol, 0) for s in species] / totals[symbol] - 1
        for symbol in set(engine.network.elements) & set(totals)
    ]
    charge = x @ [s.charge for s in species] / x[:, engine.species.index("E-")]
    print(f"Worst drift: {np.nanmax(np.abs(drift)):.1e} in an element, ", end="")
    print(f"{np.nanmax(np.abs(charge)):.1e} in charge")
    density = np.array([track.stops[0] for track in tracks])
    radius = np.array([track.parameters["radius"] for track in tracks])
    inner = (density > DENSE) & (hydrogen_column(density, radius) > SHIELDED * COLUMN_PER_AV)
    h2 = x[inner, engine.species.index("H2")]
    print(f"Least gas H2 in {inner.sum()} dense, shielded clouds: {np.nanmin(h2):.3f}")


def report_error(engine: BuiltinChemistry, tracks: Sequence[Track]) -> None:
    sweeps = [replace(track, stops=tuple(np.geomspace(1e3, 1e8, 101))) for track in tracks]
    tight = TrackRunner(Solver(Equations(engine.network, engine.settings), 100), collapsing=True)
    ours, exact = (np.array([r.abundances for r in run(sweeps)]) for run in (engine.run, tight.run))
    median, most, worst = np.percentile(worst_dex(ours, exact), [50, 99, 100])
    print(f"Solver's error at {ours[..., 0].size} stops, in the worst species above {FAINTEST:g}:")
    print(f"  median {median:.4f}, 99% under {most:.4f}, worst {worst:.4f} dex")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", nargs="?", default="starter")
    parser.add_argument("--clouds", type=int, default=2000)
    parser.add_argument("--tight", type=int, default=200, help="how many to solve again")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    settings = ChemistrySettings(network=arguments.network)
    engine = BuiltinChemistry(settings, network_folder(arguments.network))
    engine.prepare()
    tracks = draw_tracks(arguments.clouds, arguments.seed)
    start = process_time()
    results = engine.run(tracks)
    steps = [result.steps for result in results]
    print(f"{len(tracks)} clouds, {(process_time() - start) / len(tracks) * 1e3:.2f} ms each")
    print(f"Steps: median {np.median(steps):.0f}, most {max(steps)}")
    report_soundness(engine, tracks, results)
    if arguments.tight:
        report_error(engine, tracks[: arguments.tight])


if __name__ == "__main__":
    main()
