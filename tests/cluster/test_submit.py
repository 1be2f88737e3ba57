"""The job scripts, run by bash, with programs that record their calls in place of Slurm's."""

import os
import subprocess
import sys

import pytest
from cluster.jobs import HPCMCMC, Job
from parallel.processes import finish

from hpcmcmc import resources
from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.runner.submit import job_script, submit

AWKWARD = 'it\'s a $(touch made) `touch made`; "%j"\n#SBATCH --x'


@pytest.fixture
def calls(tmp_path, monkeypatch):
    folder = tmp_path / "bin"
    folder.mkdir()
    ends = {"srun": 'exit "$STATUS"', "sbatch": 'echo "$REPLY_TEXT"', "scontrol": "", "module": ""}
    for name, end in ends.items():
        (folder / name).write_text(f'#!/bin/sh\nprintf "%s\\0" "$@" >> "$0.log"\n{end}\n')
        (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def arguments(name):
        log = folder / f"{name}.log"
        return log.read_text().split("\0")[:-1] if log.exists() else []

    return arguments


def execute(script, folder, status, **variables):
    environment = {"PATH": os.environ["PATH"], "STATUS": str(status), "SLURM_JOB_ID": "7"}
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment | variables)
    assert done.returncode == status


@pytest.mark.parametrize("name", ["run", "fill", "array"])
@pytest.mark.parametrize(
    ("status", "restarts", "requeued"),
    [(0, 0, False), (1, 0, False), (2, 0, False), (137, 0, False), (75, 19, True), (75, 20, False)],
)
def test_only_a_stopped_job_requeues_up_to_a_cap(tmp_path, calls, name, status, restarts, requeued):
    script = (resources.shipped("jobscripts") / f"{name}.sbatch").read_text()
    array = {"SLURM_ARRAY_JOB_ID": "7", "SLURM_ARRAY_TASK_ID": "1"} if name == "array" else {}
    execute(script, tmp_path, status, SLURM_RESTART_COUNT=str(restarts), **array)
    assert calls("scontrol") == (["requeue", "7_1" if array else "7"] if requeued else [])
    assert ("second/run.toml" if array else "run.toml") in calls("srun")


def test_settings_reach_slurm(job, calls):
    settings = ["account=astro", "partition=long", "ranks=64", "nodes=2", "mpi=pmix"]
    settings += ["modules=['gcc', 'openmpi/5']", "options=['--mem=8G']"]
    script = job_script(job.config, [f"slurm.{setting}" for setting in settings], fill=True)
    for option in ("account=astro", "partition=long", "ntasks=64", "nodes=2", "mem=8G", "requeue"):
        assert f"\n#SBATCH --{option}\n" in script
    execute(script, job.folder, 0)
    assert calls("module") == ["load", "gcc", "load", "openmpi/5"]
    assert calls("srun")[0] == "--mpi=pmix"
    assert f"{sys.executable} -P -m hpcmcmc cache fill {job.config}" in " ".join(calls("srun"))


@pytest.mark.parametrize(
    ("time", "limit"),
    [("'90'", "01:30:00"), ("2h", "02:00:00"), ("1-12", "36:00:00"), ("'0:00:30'", "00:01:00")],
)
def test_time_limits(job, time, limit):
    assert f"#SBATCH --time={limit}\n" in job_script(job.config, [f"slurm.time={time}"])


def test_users_text_stays_text(tmp_path, calls):
    job = Job(tmp_path / AWKWARD)
    script = job_script(job.config, [f"output={AWKWARD}", "slurm.modules=['a; touch made']"])
    execute(script, tmp_path, 0)
    assert {str(job.config), f"--set=output={AWKWARD}"} < set(calls("srun"))
    assert calls("module") == ["load", "a; touch made"]
    assert not (tmp_path / "made").exists()
    assert "--x" not in script.partition("\nCONFIG=")[0]  # sbatch reads no further


def test_bad_settings_are_reported_together(job):
    settings = ['account="a\\nb"', 'options=["mem"]', "nodes=99", 'time="12:30"']
    with pytest.raises(InputError) as caught:
        job_script(job.config, [f"slurm.{setting}" for setting in settings])
    keys = [fault.key for fault in caught.value.faults]
    assert keys == ["slurm.account", "slurm.options", "slurm.nodes", "slurm.time"]


def test_an_array_needs_separate_outputs(job, tmp_path, calls):
    other = Job(tmp_path / "other")
    script = job_script([job.config, other.config])
    assert "#SBATCH --array=0-1\n" in script
    execute(script, tmp_path, 0, SLURM_ARRAY_TASK_ID="1")
    assert str(other.config) in calls("srun")
    with pytest.raises(InputError, match="same output"):
        job_script([job.config, other.config], [f"output={tmp_path}"])


def test_submit_returns_the_job_or_says_why_not(job, calls, monkeypatch):
    monkeypatch.setenv("REPLY_TEXT", "Welcome to the cluster\n41;west")
    submitted = submit(job.config)
    assert (submitted.id, submitted.script) == ("41", submitted.path.read_text())
    assert calls("sbatch") == ["--parsable", str(submitted.path)]
    monkeypatch.setenv("REPLY_TEXT", "Invalid account")
    with pytest.raises(HpcmcmcError, match="Invalid account"):
        submit(job.config)


def test_bad_data_and_dry_runs_never_queue(job, calls):
    done = finish([*HPCMCMC, "submit", str(job.config), "--dry-run"])
    assert done.stdout == job_script(job.config)
    (job.folder / "lines.csv").unlink()
    with pytest.raises(InputError, match=r"lines\.csv"):
        submit(job.config)
    assert not calls("sbatch") and not job.chain.parent.exists()
