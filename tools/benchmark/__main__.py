"""Time hpcmcmc beside its peers, on work drawn afresh from a seed.

    python -m tools.benchmark [--seed N] [PART ...]

Run it on a quiet machine, in an environment that also has UCLCHEM 3.5.5, spectralradex and
pythonradex. A peer that is not installed is reported as absent.
"""

import argparse
import importlib
import os
import pkgutil
import platform
import time
from pathlib import Path

from hpcmcmc.parallel.worker import ONE_THREAD
from tools.benchmark._measure import show


def main() -> None:
    os.environ.update(ONE_THREAD)
    names = (module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)]))
    parts = [name for name in names if not name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--seed", type=int, default=int(time.time()) % 100_000)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {', '.join(unknown)}")
    print(f"Seed {options.seed}; Python {platform.python_version()}; {os.cpu_count()} cores\n")
    print("| Work | hpcmcmc | Peer | Its figure | Ratio |\n|---|---|---|---|---|")
    for part in options.parts or parts:
        show(importlib.import_module(f"tools.benchmark.{part}").measure(options.seed))


if __name__ == "__main__":
    main()
