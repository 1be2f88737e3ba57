"""How far the built-in engine lies from the installed UCLCHEM, on shielded collapsing clouds.

python -m tools.compare_uclchem [NETWORK], where NETWORK is the built-in engine's: "uclchem" (the
default) or a folder. Both run without cosmic-ray desorption and H2 encounter desorption, which
UCLCHEM 3.5 cannot do as asked.
"""

import argparse

import numpy as np

from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.model.engines import make_chemistry
from tools.compare_networks import abundances, log_uniform, print_differences


def draw_clouds(count: int, seed: int, warmest: float) -> list[dict[str, float]]:
    random = np.random.default_rng(seed)
    return [
        {
            "density": log_uniform(random, 1e4, 3e6),
            "temperature": random.uniform(12, warmest),
            "zeta": log_uniform(random, 0.3, 5),
            "radius": log_uniform(random, 0.01, 0.1),
            "initial_density": log_uniform(random, 100, 3000),
            "collapse_rate": random.uniform(0.5, 2),
            "edge_av": 10.0,
            "cr_desorption_yield": 0.0,
        }
        for _ in range(count)
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("network", nargs="?", default="uclchem")
    parser.add_argument("--clouds", type=int, default=10)
    parser.add_argument("--seed", type=int, default=1)
    # Above this, UCLCHEM may switch the freeze-out of H off.
    parser.add_argument("--warmest", type=float, default=26.0, help="K")
    arguments = parser.parse_args()
    clouds = draw_clouds(arguments.clouds, arguments.seed, arguments.warmest)
    settings = {"h2_encounter_desorption": False, "time_limit": 120.0}
    uclchem = make_chemistry(ChemistrySettings(engine="uclchem", network="uclchem", **settings))
    builtin = make_chemistry(ChemistrySettings(network=arguments.network, **settings))
    print_differences(abundances(builtin, clouds), abundances(uclchem, clouds), digits=3)


if __name__ == "__main__":
    main()
