"""A whole inference on the Fortran codes, where both are installed."""

from importlib.util import find_spec

import numpy as np
import pytest
import toy

import hpcmcmc
from hpcmcmc.storage.checkpoint import read_checkpoint

pytestmark = pytest.mark.skipif(
    not (find_spec("uclchem") and find_spec("spectralradex")),
    reason="UCLCHEM, which users build from source, or spectralradex is not installed",
)
SETS = (
    "chemistry={engine='uclchem',network='uclchem',h2_encounter_desorption=false}",
    "radiation.engine=spectralradex",
    "parameters.density={min=5e4,max=2e5,values=[5e4,1e5,2e5]}",
    "parameters.temperature={min=12,max=16,values=[12,14,16]}",
    "parameters.zeta=1",
    "parameters.radius=0.05",
    "sampler.walkers=8",
    "sampler.steps=200",
)


def test_it_stops_continues_and_repeats_from_the_cache_under_mpi(tmp_path):
    path = hpcmcmc.init("l1544-ocs", tmp_path)
    assert toy.command("run", path, "--max-time", "15s", sets=SETS, ranks=3).returncode == 75
    for output in ("output", "again"):
        assert toy.command("run", path, sets=(*SETS, f"output={output}"), ranks=3).returncode == 0
    first, again = (read_checkpoint(tmp_path / name / "chain.h5") for name in ("output", "again"))
    assert np.array_equal(first.chain, again.chain) and np.isfinite(first.log_prob).all()
    assert again.info.models == {"computed": 0, "cached": 9, "failed": 0}
