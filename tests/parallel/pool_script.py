"""A user's script, with no `__main__` guard: pool_script.py SCENARIO FOLDER."""

import os
import signal
import sys
import time
from pathlib import Path

from pool_jobs import Job

from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.parallel import dispatch
from hpcmcmc.parallel.pool import open_pool
from hpcmcmc.parallel.stopping import SIGNALS, StopRequest

scenario, folder = sys.argv[1], Path(sys.argv[2])


def results(pool, tasks, poll=lambda: None):
    found = dict(pool.imap(tasks, poll))
    return [found[index] for index in range(len(tasks))]


def work(pool, stop):
    assert pool.size == 2
    assert results(pool, []) == []
    assert results(pool, [("echo", n) for n in range(50)]) == list(range(50))
    big = [os.urandom(8 << 20) for _ in range(4)]
    assert results(pool, [("echo", data) for data in big]) == big
    assert results(pool, [("signal", number) for number in SIGNALS]) == ["alive"] * 3

    next(pool.imap([("echo", "stale")] * 4, stop.check))  # abandoned
    pool.install(Job(folder, "second"))
    seen = results(pool, [("describe", None)] * 6)
    assert {(label, threads) for label, _, _, threads in seen} == {("second", "1")}
    assert len({(calls, pid) for _, calls, pid, _ in seen}) == 6, "installed more than once"
    assert os.getpid() not in [pid for _, _, pid, _ in seen]

    before = sum(results(pool, [("cpu", None)] * 2)) + time.process_time()
    results(pool, [("sleep", 1)])
    spent = sum(results(pool, [("cpu", None)] * 2)) + time.process_time() - before
    assert spent < 0.5, "a waiting process spins"


def sleep(pool, stop):
    (folder / "root").write_text(str(os.getpid()))
    results(pool, [("sleep", 1000)] * 3, stop.check)


def stick(pool, stop):
    dispatch.PATIENCE = 0.2
    (folder / "root").write_text(str(os.getpid()))
    results(pool, [("stick", None)] * 2, stop.check)


def refuse(pool, stop):
    raise InputError("bad input")


def bad_close(pool, stop):
    pool.install(Job(folder, "fails to close"))
    results(pool, [("echo", 1)] * 2)


def fail(pool, stop):
    task = ("signal", signal.SIGKILL) if scenario == "killed" else ("fail", scenario)
    results(pool, [("sleep", 1000), task])


try:
    for _ in range(2 if scenario == "refuse" else 1):  # workers go on to a pool that never opens
        with StopRequest() as stop, open_pool(2) as pool:
            if pool is not None:
                pool.install(Job(folder, "first"))
                globals().get(scenario, fail)(pool, stop)
                print("done")
except HpcmcmcError as error:
    print(error, file=sys.stderr, flush=True)
    sys.exit(error.exit_status)
