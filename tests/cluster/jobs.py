"""A small real inference, run by the real commands."""

import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import hpcmcmc
from hpcmcmc import resources
from hpcmcmc.storage.checkpoint import read_checkpoint

HPCMCMC = [sys.executable, "-m", "hpcmcmc"]
CONFIG = """
[chemistry]
network = "starter"
[parameters]
density = { min = 1e5, max = 1e6 }
temperature = { min = 8, max = 16 }
zeta = { min = 1, max = 2.5 }
radius = 0.01
line_width = 0.37
[observations]
lines = "lines.csv"
[sampler]
walkers = 8
steps = 40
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

    def command(self, *settings):
        options = [f"--set={setting}" for setting in settings]
        return [*HPCMCMC, "run", str(self.config), "--processes=1", *options]

    def run(self, *settings, restart=False):
        """In this process, which saves importing everything again."""
        hpcmcmc.run(hpcmcmc.load_config(self.config, settings), processes=1, restart=restart)

    @property
    def computed(self):
        return read_checkpoint(self.chain).info.models["computed"]

    def assert_same_chain(self, other):
        ours, theirs = read_checkpoint(self.chain), read_checkpoint(other.chain)
        assert np.array_equal(ours.chain, theirs.chain)
        assert np.array_equal(ours.log_prob, theirs.log_prob)
