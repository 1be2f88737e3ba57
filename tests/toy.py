"""A chemistry engine with a closed form, and a problem on it, for tests that need many runs."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np

from hpcmcmc.chemistry.protocol import TrackResult

BIN = Path(sys.executable).parent
ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(__file__).parent), "OMP_NUM_THREADS": "1"}


def abundances(density, temperature, zeta, **_):
    """Power laws in density and zeta, and exponentials in temperature, as SPECIES."""
    n = density / 1e5
    return [
        0.5,
        1e-4 / n**0.5,
        1e-9 * zeta**0.5 * n**0.2,
        1e-9 * np.exp(temperature / 10),
        1e-5 * n,
    ]


class ToyChemistry:
    species = ("H2", "CO", "HCO+", "OCS", "#CO")
    batch_size = 4
    sweeps = True

    def __init__(self, settings):
        self.options = settings.options
        self.fingerprint = f"toy {self.options.get('version', 1)}"
        self.description = {"engine": "toy"}
        self.defaults = {}

    def check(self, ranges):
        pass

    def prepare(self):
        pass

    def run(self, tracks):
        return [self._track(track) for track in tracks]

    def _track(self, track):
        if track.parameters["zeta"] > self.options.get("raise_above", np.inf):
            raise ZeroDivisionError("a bug in the engine")
        failure = (
            "too hot" if track.parameters["temperature"] > self.options.get("hot", 99) else None
        )
        values = np.array([abundances(**cloud) for cloud in track.clouds()])
        return TrackResult(values * (np.nan if failure else 1), (failure,) * len(values))


class RicherChemistry(ToyChemistry):
    """Twice as much of everything."""

    def _track(self, track):
        result = super()._track(track)
        return TrackResult(2 * result.abundances, result.failures)


TRUTH = {"density": 2e5, "temperature": 12.3, "zeta": 1.7}
RUN = """
[chemistry]
engine = "toy:ToyChemistry"
network = "starter"

[parameters]
density = { min = 1e4, max = 1e7 }
temperature = { min = 5, max = 20 }
zeta = { min = 0.1, max = 10 }

[observations]
abundances = "abundances.csv"

[sampler]
walkers = 12
steps = 120
burn_in = 40
"""


def write_problem(folder, sources=("",)):
    """Exact abundances at TRUTH with errors of 5%. Returns the configuration's path."""
    folder.mkdir(parents=True, exist_ok=True)
    rows = ["species,phase,value,error" + ",source" * bool(sources[0])]
    for index, source in enumerate(sources):
        values = abundances(**TRUTH | {"zeta": TRUTH["zeta"] * (1 + index)})
        for name, value in zip(ToyChemistry.species[1:4], values[1:4], strict=True):
            rows.append(f"{name},gas,{value:.8g},{0.05 * value:.8g}" + f",{source}" * bool(source))
    (folder / "abundances.csv").write_text("\n".join(rows) + "\n")
    (folder / "run.toml").write_text(RUN)
    return folder / "run.toml"


def command(*arguments, ranks=None, sets=()):
    """Run hpcmcmc as a user would, under mpiexec if `ranks` is given."""
    launcher = [BIN / "mpiexec", "-n", ranks] if ranks else []
    overrides = [word for setting in sets for word in ("--set", setting)]
    words = map(str, [*launcher, BIN / "hpcmcmc", *arguments, *overrides])
    return subprocess.run(list(words), env=ENVIRONMENT, capture_output=True, text=True, timeout=380)
