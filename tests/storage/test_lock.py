import errno
import fcntl
import os
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from parallel.processes import started

from hpcmcmc.errors import InputError
from hpcmcmc.storage import lock
from hpcmcmc.storage.lock import judge, output_lock


def test_a_live_job_blocks_and_a_killed_one_does_not(tmp_path):
    code = (
        "import sys, time, pathlib; from hpcmcmc.storage.lock import output_lock\n"
        "with output_lock(pathlib.Path(sys.argv[1])): print(flush=True); time.sleep(1000)"
    )
    with started([sys.executable, "-c", code, tmp_path]) as job:
        job.stdout.readline()
        with pytest.raises(InputError, match=f"process {job.pid}"), output_lock(tmp_path):
            pass
    with output_lock(tmp_path):
        assert len(list(tmp_path.iterdir())) == 1
    assert not list(tmp_path.iterdir())


def test_one_of_several_jobs_that_start_together_gets_through(tmp_path):
    start, end = threading.Barrier(4), threading.Barrier(4)

    def contend(_):
        start.wait()
        try:
            with output_lock(tmp_path):
                end.wait()
                return True
        except InputError:
            end.wait()
            return False

    with ThreadPoolExecutor(4) as threads:
        assert sum(threads.map(contend, range(4))) == 1


def test_a_free_lock_does_not_prove_a_job_on_another_node_dead(tmp_path):
    lease = tmp_path / ".job-0.lease"
    lease.write_text("process 1 on node7\nnode7 boot")
    touched = lease.stat().st_mtime
    assert judge(lease, touched + lock.EXPIRY - 1) == "unsure"
    assert judge(lease, touched + lock.EXPIRY + 1) == "dead"


def test_a_silent_job_on_another_node_is_waited_out(tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "HEARTBEAT", 0.05)
    lease = tmp_path / ".job-0.lease"
    lease.write_text("process 1 on node7\nnode7 boot")
    os.utime(lease, (0, time.time() - lock.EXPIRY + 0.3))
    with output_lock(tmp_path):
        assert not lease.exists()


def test_without_file_locks_the_heartbeat_shows_life(tmp_path, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(lock, "HEARTBEAT", 0.02)
    with output_lock(tmp_path), pytest.raises(InputError), output_lock(tmp_path):
        pass
