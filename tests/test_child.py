import importlib
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hpcmcmc.child import Child, ChildImportError

STAND_IN = """
import ctypes, os, pathlib, signal, time

calls = 0

def count():
    global calls
    calls += 1
    return calls, os.getppid()

def shout(text):
    os.write(1, text.encode())
    os.write(2, b"!")

def stop():
    os.write(2, b"first\\nSTOP bad input\\n")
    ctypes.CDLL(None).exit(0)

def crash():
    ctypes.string_at(1)

def hang(note=None):
    if note:
        pathlib.Path(note + ".new").write_text(f"{os.getpid()} {os.getppid()}")
        os.rename(note + ".new", note)
    ctypes.PyDLL(None).pause()  # holds the interpreter's lock, as Fortran does

def signalled(number, server_too):
    os.killpg(0, number) if server_too else signal.raise_signal(number)

def environment():
    return dict(os.environ)
"""
LIMIT = 60


@pytest.fixture
def fortran(tmp_path, monkeypatch):
    (tmp_path / "stand_in_fortran.py").write_text(STAND_IN)
    monkeypatch.syspath_prepend(tmp_path)
    yield importlib.import_module("stand_in_fortran")
    del sys.modules["stand_in_fortran"]


@pytest.fixture
def child(fortran):
    child = Child(fortran.__name__)
    yield child
    child.close()


def wait_until(condition):
    deadline = time.monotonic() + LIMIT
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def gone(process_id):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(process_id)], capture_output=True)
    return state.stdout.strip()[:1] in (b"", b"Z")


needs_ps = pytest.mark.skipif(not shutil.which("ps"), reason="ps is not installed")


def test_one_process_serves_calls_that_share_no_state(child, fortran):
    first, second = (child.call(fortran.count, time_limit=LIMIT).value for _ in range(2))
    assert first == second
    assert first[0] == 1
    assert first[1] != os.getpid()


def test_prints_come_back_and_stay_out_of_the_users_output(child, fortran, capfd):
    assert child.call(fortran.shout, "x" * 10**6 + "end", time_limit=LIMIT).output.endswith("end!")
    assert child.call(fortran.shout, "next", time_limit=LIMIT).output == "next!"
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "arguments", "words", "transient"),
    [
        ("stop", (), "stopped: STOP bad input", False),
        ("crash", (), "crashed", False),
        ("hang", (), "ran out of time", True),
        *(
            ("signalled", (number, server_too), "signal", True)
            for number in (signal.SIGUSR1, signal.SIGINT, signal.SIGKILL)
            for server_too in (False, True)
        ),
    ],
)
def test_a_lost_call_costs_only_itself(child, fortran, name, arguments, words, transient):
    limit = 0.2 if name == "hang" else LIMIT
    outcome = child.call(getattr(fortran, name), *arguments, time_limit=limit)
    assert words in outcome.failure
    assert outcome.transient is transient
    assert child.call(fortran.count, time_limit=LIMIT).value[0] == 1


@needs_ps
def test_a_signal_between_calls_costs_nothing(child, fortran):
    server = child.call(fortran.count, time_limit=LIMIT).value[1]
    os.kill(server, signal.SIGUSR1)
    wait_until(lambda: gone(server))
    assert child.call(fortran.count, time_limit=LIMIT).failure is None


def test_an_exception_is_a_bug_and_is_raised(child):
    with pytest.raises(RuntimeError, match="invalid literal"):
        child.call(int, "x", time_limit=LIMIT)


def test_a_module_that_cannot_be_imported_is_named():
    with pytest.raises(ChildImportError, match="No module named 'no_such_fortran'"):
        Child("no_such_fortran").call(int, time_limit=LIMIT)


def test_the_launchers_variables_are_not_inherited(child, fortran, monkeypatch):
    launcher = {"PMI_RANK", "PMIX_NAMESPACE", "OMPI_COMM_WORLD_SIZE"}
    for name in (*launcher, "USERS_OWN"):
        monkeypatch.setenv(name, "1")
    environment = child.call(fortran.environment, time_limit=LIMIT).value
    assert "USERS_OWN" in environment
    assert launcher.isdisjoint(environment)


def test_a_pickled_copy_has_its_own_process(child, fortran):
    original = child.call(fortran.count, time_limit=LIMIT).value
    assert pickle.loads(pickle.dumps(child)).call(fortran.count, time_limit=LIMIT).value != original


@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_daemonic_fork_has_its_own_process_and_leaves_the_parents(child, fortran):
    before = child.call(fortran.count, time_limit=LIMIT).value
    context = multiprocessing.get_context("fork")
    results = context.SimpleQueue()
    worker = context.Process(
        target=lambda: results.put(child.call(fortran.count, time_limit=LIMIT).value), daemon=True
    )
    worker.start()
    worker.join()
    assert worker.exitcode == 0
    assert results.get()[1] != before[1]
    assert child.call(fortran.count, time_limit=LIMIT).value == before


@needs_ps
def test_a_hung_call_dies_with_a_killed_parent(fortran, tmp_path):
    note = tmp_path / "ids"
    script = (
        "import sys, stand_in_fortran as f; from hpcmcmc.child import Child;"
        "Child(f.__name__).call(f.hang, sys.argv[1], time_limit=300)"
    )
    with subprocess.Popen([sys.executable, "-c", script, note], cwd=tmp_path) as parent:
        try:
            wait_until(note.exists)
        finally:
            parent.kill()
    wait_until(lambda: all(map(gone, note.read_text().split())))


def test_it_works_inside_mpi_ranks(fortran, tmp_path):
    mpiexec = shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which("mpiexec")
    if not mpiexec:
        pytest.skip("mpiexec is not installed")
    script = """
from mpi4py import MPI
import stand_in_fortran as f
from hpcmcmc.child import Child
child = Child(f.__name__)
crashed = "crashed" in child.call(f.crash, time_limit=60).failure
clean = not any(name.startswith("PMI") for name in child.call(f.environment, time_limit=60).value)
assert MPI.COMM_WORLD.allgather(crashed and clean) == [True, True]
"""
    subprocess.run([mpiexec, "-n", "2", sys.executable, "-c", script], cwd=tmp_path, check=True)
