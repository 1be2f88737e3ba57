"""What a task costs the root of real MPI ranks, and a local pool beside schwimmbad's."""

import json
import shutil
import subprocess
import sys
import time
from pathlib import Path

from hpcmcmc.parallel.pool import open_pool
from tools.benchmark._measure import row, seconds

TASKS, SIZE = 2000, 200_000


def measure(seed: int) -> list[dict]:
    from schwimmbad import MultiPool

    tasks, calls = list(range(8)), 100
    with open_pool(2) as pool:
        pool.install(abs)
        ours = seconds(lambda: [list(pool.imap(tasks, lambda: None)) for _ in range(calls)], 3)
    with MultiPool(2) as peer:
        theirs = seconds(lambda: [peer.map(abs, tasks, chunksize=1) for _ in range(calls)], 3)
    each = 1e6 / (calls * len(tasks))
    rows = [row("An empty local task", each * ours, "us", "schwimmbad's MultiPool", each * theirs)]
    if mpiexec := shutil.which("mpiexec", path=Path(sys.executable).parent) or shutil.which(
        "mpiexec"
    ):
        words = [mpiexec, "-n", "2", sys.executable, "-m", "tools.benchmark.pool"]
        empty, full = json.loads(subprocess.check_output(words, cwd=Path(__file__).parents[2]))
        rows.append(row("The root's CPU time for an empty MPI task", 1e6 * empty, "us"))
        rows.append(row("And for each byte of its result", 1e9 * (full - empty) / SIZE, "ns"))
    return rows


def root_seconds(pool, size: int) -> float:
    start = time.process_time()
    for _ in pool.imap([size] * TASKS, lambda: None):
        pass
    return (time.process_time() - start) / TASKS


if __name__ == "__main__":
    with open_pool() as ranks:
        if ranks:
            ranks.install(bytes)
            root_seconds(ranks, 0)
            print(json.dumps([root_seconds(ranks, size) for size in (0, SIZE)]))
