"""The real commands, sharing caches and meeting faults."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np
import pytest
from cluster.jobs import HPCMCMC, Job
from parallel.processes import PATIENCE, finish, started, wait_until
from storage.stock import contents, flip, segments

from hpcmcmc import resources
from hpcmcmc.errors import InputError
from hpcmcmc.storage import maintenance
from hpcmcmc.storage.checkpoint import read_checkpoint, read_info
from hpcmcmc.storage.export import Selection, load_models


@pytest.fixture
def copy(job, reference):
    """A job with the reference run's cache."""
    shutil.copytree(reference.cache, job.cache)
    return job


def mounted(mount, command):
    """Run a command where it alone sees what the shell text `mount` mounts."""
    alone = ["unshare", "--mount", "--map-root-user"]
    if not shutil.which("unshare") or subprocess.run([*alone, "true"]).returncode:
        pytest.skip("this machine gives no private mount namespace")
    return finish([*alone, "sh", "-ec", mount, "sh", *command])


def test_a_few_seeded_kills():
    command = [sys.executable, "-m", "tools.kill_study", "--kills=4", "--steps=20"]
    done = finish(command, cwd=Path(__file__).parents[2])
    assert done.returncode == 0, done.stderr
    assert "4 kills" in done.stdout


def test_four_jobs_share_a_cache_during_merges(tmp_path, reference):
    cache, merged, other = tmp_path / "cache", tmp_path / "merged", Job(tmp_path / "other")
    other.run("sampler.seed=2", "parameters.radius=0.02")
    jobs = [Job(tmp_path / str(n)) for n in range(4)]
    with ExitStack() as stack:
        running = [stack.enter_context(started(job.command(f"cache={cache}"))) for job in jobs]

        def merged_until_done():
            maintenance.merge(cache, [other.cache])
            outcome = maintenance.merge(merged, [cache])
            assert not outcome.damaged and not outcome.disagreeing
            time.sleep(0.2)
            return None not in [process.poll() for process in running]

        wait_until(lambda: any(cache.glob("segments/*")) or running[0].poll() is not None)
        wait_until(merged_until_done)
        assert [process.returncode for process in running] == [0] * 4
    for job in jobs:
        job.assert_same_chain(reference)
    assert finish([*HPCMCMC, "cache", "verify", str(cache)]).returncode == 0

    maintenance.merge(tmp_path / "both", [reference.cache, other.cache])
    repeats = ((reference, ()), (other, ("sampler.seed=2", "parameters.radius=0.02")))
    for n, (original, settings) in enumerate(repeats):
        third = Job(tmp_path / f"third{n}")
        third.run(f"cache={tmp_path / 'both'}", *settings)
        third.assert_same_chain(original)
        assert third.computed == 0


def test_a_live_run_refuses_a_second_allows_a_summary_and_stops_well(copy):
    with started(copy.command("sampler.steps=1000000")) as run:
        wait_until(copy.chain.exists)
        with pytest.raises(InputError, match=f"process {run.pid}"):
            copy.run(restart=True)
        assert finish([*HPCMCMC, "summary", str(copy.chain.parent), "--json"]).returncode == 0
        run.send_signal(signal.SIGTERM)
        _, log = run.communicate(timeout=PATIENCE)
    assert run.returncode == 75, log
    assert read_info(copy.chain).status == "stopped"


def test_damaged_segments_and_checkpoints_are_recovered_from(copy, reference, caplog):
    copy.run("sampler.steps=10")
    copy.run("sampler.steps=20")
    flip(copy.chain, copy.chain.stat().st_size // 2)
    first, *others = segments(copy.cache)
    os.truncate(first, first.stat().st_size // 2)
    for path in others:
        flip(path, path.stat().st_size // 2)
    before = contents(copy.cache)
    copy.run()
    assert "Using the checkpoint before it" in caplog.text and first.name in caplog.text
    copy.assert_same_chain(reference)
    assert contents(copy.cache)[first] == before[first]
    assert finish([*HPCMCMC, "cache", "verify", str(copy.cache)]).returncode == 1


def test_a_read_only_cache(copy, reference):
    done = mounted(f'mount --bind -o ro {copy.cache} {copy.cache}; exec "$@"', copy.command())
    assert done.returncode == 0 and "read-only" in done.stderr, done.stderr
    assert copy.computed == 0
    copy.assert_same_chain(reference)


@pytest.mark.parametrize(("place", "size"), [("cache", "100k"), ("output", "40k")])
def test_a_full_disk_is_explained_and_the_run_continues_later(job, reference, place, size):
    folder = job.folder / place
    folder.mkdir()
    keep = f"cp -a {folder} {folder}.kept"
    script = f'mount -t tmpfs -o size={size} none {folder}; "$@" || {{ s=$?; {keep}; exit $s; }}'
    done = mounted(script, job.command())
    assert done.returncode == 1 and "free space" in done.stderr, done.stderr
    assert "Traceback" not in done.stderr
    Path(f"{folder}.kept").replace(folder)
    job.run()
    job.assert_same_chain(reference)


def test_changed_inputs_never_hit_and_changed_grids_do(copy, tmp_path):
    def counts(*settings):
        copy.run("sampler.steps=2", *settings, restart=True)
        return read_info(copy.chain).models

    network = shutil.copytree(resources.DATA / "networks" / "starter", tmp_path / "network")
    assert counts(f"chemistry.network={network}")["computed"] == 0
    species = (network / "species.csv").read_text()
    assert "1150.0" in species
    (network / "species.csv").write_text(species.replace("1150.0", "1151.0"))
    assert counts(f"chemistry.network={network}")["cached"] == 0
    assert counts("parameters.radius=0.011")["cached"] == 0
    assert counts("parameters.temperature={min=10,max=14}")["cached"] > 0
    assert counts("sampler.grid=fine", "sampler.steps=20")["cached"] > 0

    counts()
    before = read_checkpoint(copy.chain).log_prob
    lamda = (resources.DATA / "lamda" / "ocs@xpol.dat").read_text()
    (tmp_path / "ocs.dat").write_text(lamda.replace("e-06", "e-05"))  # stronger lines
    counts(f"molecules.OCS.file={tmp_path / 'ocs.dat'}")
    assert not np.isin(read_checkpoint(copy.chain).log_prob, before).any()


def test_histories_are_stored_and_end_at_the_cached_model(job):
    job.run("chemistry.history=true", "sampler.steps=1")
    history, models = load_models(job.cache, Selection(stage="history")), load_models(job.cache)
    [row] = (models.inputs.astype(str) == history.inputs[-1].astype(str)).all(axis=1).nonzero()[0]
    assert history["CO"][-1] == pytest.approx(models["CO"][row], rel=1e-5)
    assert history["density"][-1] == pytest.approx(models["density"][row], rel=1e-5)
