"""A small real inference, run by the real commands."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from parallel.processes import finish

from hpcmcmc import resources
from hpcmcmc.storage.checkpoint import read_checkpoint

HPCMCMC = [sys.executable, "-m", "hpcmcmc"]
CONFIG = """
[chemistry]
network = "starter"
[parameters]
density = { min = 1e5, max = 1e6 }
temperature = { min = 8, max = 16 }
zeta = { min = 1, max = 4 }
radius = 0.01
line_width = 0.37
[observations]
lines = "lines.csv"
[sampler]
walkers = 8
steps = 60
stop_early = false
checkpoint_interval = 0.05
"""


@dataclass
class Job:
    folder: Path

    def __post_init__(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        self.config, self.cache = self.folder / "run.toml", self.folder / "cache"
        self.chain = self.folder / "output" / "chain.h5"
        self.config.write_text(CONFIG)
        shutil.copy(resources.shipped("configs") / "l1544-ocs" / "lines.csv", self.folder)

    def command(self, *settings, words=("run",)):
        options = [f"--set={setting}" for setting in settings]
        return [*HPCMCMC, *words, str(self.config), "--processes=1", *options]

    def run(self, *settings, status=0, **options):
        done = finish(self.command(*settings, **options))
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    @property
    def computed(self):
        return read_checkpoint(self.chain).info.models["computed"]

    def assert_same_chain(self, other):
        ours, theirs = read_checkpoint(self.chain), read_checkpoint(other.chain)
        assert np.array_equal(ours.chain, theirs.chain)
        assert np.array_equal(ours.log_prob, theirs.log_prob)
