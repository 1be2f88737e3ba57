import os
import signal
import sys
from pathlib import Path

import pytest
from parallel.pool_jobs import Job
from parallel.processes import PATIENCE, finish, is_running, mpiexec, started, wait_until

from hpcmcmc.parallel.launcher import launched_tasks
from hpcmcmc.parallel.pool import SerialPool, open_pool, usable_cores
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.schema import Schema

SCRIPT = [sys.executable, str(Path(__file__).with_name("pool_script.py"))]


@pytest.fixture(params=["local", "mpi"])
def script(request, tmp_path):
    launcher = mpiexec(3) if request.param == "mpi" else []
    return lambda scenario: [*launcher, *SCRIPT, scenario, str(tmp_path)]


def sleepers(folder):
    wait_until(lambda: len(list(folder.glob("sleeping-*"))) == 2)
    return [int(path.name.partition("-")[2]) for path in folder.glob("sleeping-*")]


def test_tasks_are_done_and_callables_closed(script, tmp_path):
    done = finish(script("work"))
    assert (done.returncode, done.stdout, done.stderr) == (0, "done\n", "")
    assert len(list(tmp_path.glob("closed-first-*"))) == 2
    assert len(list(tmp_path.glob("closed-second-*"))) == 2


@pytest.mark.parametrize(
    ("scenario", "status", "message"),
    [
        ("bug", 1, "in fail"),  # the worker's own traceback
        ("odd", 1, "Unpicklable"),
        ("exit", 1, "SystemExit"),
        ("refuse", 2, "bad input"),
        ("bad_close", 2, "cannot close"),
    ],
)
def test_an_error_ends_the_job_with_its_status(script, scenario, status, message):
    done = finish(script(scenario))
    assert done.returncode == status
    assert message in done.stderr


def test_a_workers_death_fails_the_job(script):
    assert finish(script("killed")).returncode not in (0, 75)


def test_a_local_worker_that_exits_quietly_fails_the_job(tmp_path):
    done = finish([*SCRIPT, "vanish", str(tmp_path)])
    assert done.returncode == 1
    assert "exited with status 0" in done.stderr


@pytest.mark.parametrize("scenario", ["sleep", "stick"])
def test_a_signal_to_every_process_stops_busy_workers(script, tmp_path, scenario):
    with started(script(scenario)) as job:
        workers = sleepers(tmp_path)
        for pid in [*workers, int((tmp_path / "root").read_text())]:
            os.kill(pid, signal.SIGUSR1)
        _, errors = job.communicate(timeout=PATIENCE)
    assert job.returncode == 75
    assert "SIGUSR1" in errors
    assert len(list(tmp_path.glob("closed-*"))) == (2 if scenario == "sleep" else 0)
    wait_until(lambda: not any(map(is_running, workers)))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_to_the_launcher_stops_the_job(script, tmp_path, number):
    with started(script("sleep")) as job:
        sleepers(tmp_path)
        job.send_signal(number)
        _, errors = job.communicate(timeout=PATIENCE)
    assert number.name in errors
    assert job.returncode == 75


def test_workers_die_with_the_root(script, tmp_path):
    with started(script("sleep")):
        workers = sleepers(tmp_path)
        os.kill(int((tmp_path / "root").read_text()), signal.SIGKILL)
        wait_until(lambda: not any(map(is_running, workers)))


def test_many_worlds_of_one_rank_are_refused(tmp_path):
    mpiexec(1)  # skips without an MPI library
    done = finish([*SCRIPT, "work", str(tmp_path)], env=os.environ | {"SLURM_STEP_NUM_TASKS": "4"})
    assert done.returncode == 2
    assert "4 tasks" in done.stderr and "--mpi" in done.stderr


def test_a_launcher_without_an_mpi_library_is_explained(tmp_path):
    broken = {"PMI_SIZE": "2", "MPI4PY_LIBMPI": str(tmp_path / "libmpi.so")}
    done = finish([*SCRIPT, "work", str(tmp_path)], env=os.environ | broken)
    assert done.returncode == 2
    assert "MPI module" in done.stderr


def test_a_pool_without_tasks_starts_no_process_and_no_mpi():
    code = (
        "import sys, subprocess; subprocess.Popen = None\n"
        "from hpcmcmc.parallel.pool import open_pool\n"
        "with open_pool(4) as pool: pool.install(abs); list(pool.imap([], print))\n"
        "assert not {'mpi4py', 'schwimmbad'} & set(sys.modules)"
    )
    assert finish([sys.executable, "-c", code]).returncode == 0


def test_no_cache_file_reaches_a_local_worker(tmp_path):
    with Cache(tmp_path / "cache") as cache, open_pool(2) as pool:
        cache.table(Schema("lines", "", ("x",), ("y",))).put([[1]], [[2]])
        cache.sync()
        pool.install(Job(tmp_path))
        [(_, files)] = pool.imap([("open_files", None)], lambda: None)
    assert files and not [name for name in files if str(tmp_path) in name]


def test_the_serial_pool_polls_between_tasks(tmp_path):
    events = []
    with open_pool(1) as pool:
        assert isinstance(pool, SerialPool)
        pool.install(Job(tmp_path))
        for item in pool.imap([("echo", "a"), ("echo", "b")], lambda: events.append("poll")):
            events.append(item)
    assert events == ["poll", (0, "a"), "poll", (1, "b")]
    assert list(tmp_path.glob("closed-*"))


@pytest.mark.parametrize(
    ("variables", "tasks"),
    [
        ({"SLURM_NTASKS": "8"}, 1),  # a batch script, without srun
        ({"SLURM_STEP_NUM_TASKS": "8"}, 8),
        ({"SLURM_STEP_NUM_TASKS": "8", "SLURM_PTY_PORT": "1"}, 1),
        ({"SLURM_STEP_NUM_TASKS": "2", "OMPI_COMM_WORLD_SIZE": "64"}, 64),
    ],
)
def test_launchers_are_recognised(monkeypatch, variables, tasks):
    monkeypatch.setattr(os, "environ", variables)
    assert launched_tasks() == tasks


def test_the_default_size_respects_affinity(monkeypatch):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: {3})
    assert usable_cores() == 1
