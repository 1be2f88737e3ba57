"""Real Slurm, on request. As root, with Slurm and munge installed; it takes about five minutes:

HPCMCMC_TEST_SLURM=1 pytest tests/cluster/test_slurm.py
"""

import os
import shlex
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest
from cluster.jobs import HPCMCMC, Job

from hpcmcmc.model.engines import make_chemistry
from hpcmcmc.storage import maintenance
from hpcmcmc.storage.checkpoint import read_info

pytestmark = [
    pytest.mark.skipif(
        not os.environ.get("HPCMCMC_TEST_SLURM"), reason="HPCMCMC_TEST_SLURM=1 runs it"
    ),
    pytest.mark.timeout(900),
]
TESTS = Path(__file__).parents[1]
WAIT = "while [[ $(squeue --noheader) ]]; do sleep 1; done"


class Slow:
    """The built-in engine, but too slow for the time limit until the job has been requeued."""

    def __init__(self, settings):
        self._engine = make_chemistry(settings.model_copy(update={"engine": "builtin"}))

    def __getattr__(self, name):
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._engine, name)

    def run(self, tracks):
        if "SLURM_JOB_ID" in os.environ and "SLURM_RESTART_COUNT" not in os.environ:
            if Path("output/chain.h5").exists():
                time.sleep(1000)
            time.sleep(0.1)
        return self._engine.run(tracks)


@pytest.fixture
def slurm(shared, tmp_path_factory):
    """Runs shell commands beside a private Slurm, and returns what they print."""

    def run(*commands):
        alone = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
        cluster = [
            TESTS / "cluster/one_node.sh",
            shared / "slurm.conf",
            tmp_path_factory.mktemp("s"),
        ]
        return subprocess.run(
            [*alone, *cluster, "bash", "-c", "\n".join(commands)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join([str(TESTS), *sys.path])},
            stdout=subprocess.PIPE,
            text=True,
            check=True,
            timeout=800,
        ).stdout

    return run


def submit(*words):
    return shlex.join([*HPCMCMC, "submit", *map(str, words), "--set=slurm.ranks=3"])


def test_a_job_stopped_by_its_time_limit_requeues_and_gives_the_same_chain(slurm, job, reference):
    settings = ["--set=slurm.time=2m", "--set=chemistry.engine=cluster.test_slurm:Slow"]
    state = slurm(submit(job.config, *settings), WAIT, "scontrol show job 1")
    log = (job.folder / "hpcmcmc-1.log").read_text()
    assert "Stopped by SIGUSR1" in log and "Continuing from step" in log, log
    assert "JobState=COMPLETED" in state and "Restarts=1" in state
    job.assert_same_chain(reference)


def test_a_fill_and_then_an_array_on_its_cache(slurm, job, tmp_path, reference):
    other = Job(tmp_path / "other")
    array = submit(job.config, other.config, f"--set=cache={job.cache}")
    slurm(submit("--fill", job.config), WAIT, array, WAIT)
    assert not maintenance.verify(job.cache).damaged
    for each in (job, other):
        assert read_info(each.chain).status == "finished" and each.computed == 0
        each.assert_same_chain(reference)


def test_srun_ends_when_a_rank_dies_or_mpi_does_not_start(slurm, tmp_path):
    script = shlex.join([sys.executable, str(TESTS / "parallel/pool_script.py")])
    statuses = slurm(
        f"timeout 100 srun -n 3 --mpi=pmi2 {script} killed {tmp_path}; echo $?",
        f"timeout 100 srun -n 3 --mpi=none {script} work {tmp_path}; echo $?",
    )
    assert statuses.split() == [str(128 + signal.SIGKILL), "2"]
