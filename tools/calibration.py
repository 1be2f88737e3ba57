"""Do the intervals cover the truth as often as they claim?

    python -m tools.calibration FOLDER [--sets 100] [--seed 1]

Clouds are drawn from the prior and modelled exactly. Their lines, with 10% noise, are fitted on the
coarse grid as the sources of one run, which also shows what many sources cost.
"""

import argparse
import logging
from pathlib import Path

import numpy as np
from scipy import stats

import hpcmcmc
from hpcmcmc.config.load import write_toml
from hpcmcmc.report.summary import summarise
from hpcmcmc.tables import write_csv

RANGES = {"density": (5e4, 1e6), "temperature": (8, 20), "zeta": (0.3, 10), "radius": (0.01, 0.1)}
LINES = (
    ("CS", 97.98095),
    ("SO", 86.09395),
    ("SO", 99.29987),
    ("o-H2CS", 101.4778),
    ("OCS", 72.97678),
    ("OCS", 109.4631),
    ("HCO+", 89.18852),
    ("HCO+", 267.5576),
)
NOISE = 0.1
HEADER = ("molecule", "frequency", "value", "error", "unit", "source")


def simulate(folder: Path, sets: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    truth = {
        name: rng.uniform(*ends, sets)
        if name == "temperature"
        else np.exp(rng.uniform(*np.log(ends), sets))
        for name, ends in RANGES.items()
    }
    write_csv(folder / "lines.csv", HEADER[:-1], [(*line, 1, 1, "K") for line in LINES])
    settings = {
        "chemistry": {"network": "starter"},
        "parameters": {name: {"min": low, "max": high} for name, (low, high) in RANGES.items()},
        "observations": {"lines": "lines.csv"},
        "sampler": {"seed": seed, "effective_size": 400},
    }
    write_toml(folder / "run.toml", settings)
    models = hpcmcmc.forward_models(folder / "run.toml", truth)
    rows = [
        (
            *line,
            value * (1 + NOISE * rng.standard_normal()),
            NOISE * abs(value),
            "K",
            f"set{index:04}",
        )
        for line, values in zip(LINES, models.lines.values(), strict=True)
        for index, value in enumerate(values)
    ]
    write_csv(folder / "lines.csv", HEADER, rows)
    return truth


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sets", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    logging.basicConfig(format="%(asctime)s %(message)s")
    truth = simulate(options.folder, options.sets, options.seed)
    runs = hpcmcmc.run(options.folder / "run.toml")
    summaries = [summarise(run) for run in runs]
    ranks = np.array(
        [
            (
                run.chain[summary.discard :]
                < [truth[name][int(run.info.source[3:])] for name in RANGES]
            ).mean(axis=(0, 1))
            for run, summary in zip(runs, summaries, strict=True)
        ]
    )
    print(f"{sum(summary.converged for summary in summaries)} of {len(runs)} converged")
    for level in (0.68, 0.95):
        covered = (np.abs(ranks - 0.5) < level / 2).mean(axis=0)
        error = np.sqrt(level * (1 - level) / len(runs))
        shares = ", ".join(
            f"{name} {share:.0%}" for name, share in zip(RANGES, covered, strict=True)
        )
        print(f"{level:.0%} intervals (+- {error:.1%}) cover: {shares}")
    print("KS p of uniform ranks:", *(f"{stats.kstest(r, 'uniform').pvalue:.2f}" for r in ranks.T))
    seconds = [run.info.seconds for run in runs]
    print(f"The first source took {seconds[0]:.1f} s, and all took {sum(seconds):.0f} s")


if __name__ == "__main__":
    main()
