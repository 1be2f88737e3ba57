"""The cache, checkpoints and the pool, each beside the bare library that does the same work.

For the million-entry merge, which needs 7 GB of temporary space:

    python -m tools.benchmark.storage --entries 1000000
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import lmdb
import numpy as np

from hpcmcmc.parallel.pool import open_pool
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.checkpoint import write_checkpoint
from hpcmcmc.storage.record import Checkpoint, RunInfo
from hpcmcmc.storage.schema import Schema

SPECIES = 335  # as in UCLCHEM's network
SCHEMA = Schema("chemistry", "benchmark", CHEMISTRY_PARAMETERS, tuple(map(str, range(SPECIES))))
SOURCES = 4
BATCH = 250


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def result(work: str, peer: str, ours: float, theirs: float | None, unit: str) -> dict:
    return {"work": work, "peer": peer, "ours": ours, "theirs": theirs, "unit": unit}


def fill(folder: Path, entries: int, rng: np.random.Generator) -> np.ndarray:
    """Store random models, and return some of their inputs."""
    values, some = rng.random((BATCH, SPECIES), np.float32), []
    with Cache(folder) as cache:
        for _ in range(entries // BATCH):
            inputs = rng.random((BATCH, len(SCHEMA.inputs)))
            cache.table(SCHEMA).put(inputs, values)
            some.append(inputs[:5].copy())
    return np.concatenate(some)


def merge_command(out: Path, sources: list[Path]) -> tuple[float, float]:
    """The real command's seconds, and its peak private memory in MB (on Linux)."""
    start, peak = time.perf_counter(), 0
    command = [sys.executable, "-m", "hpcmcmc", "cache", "merge", out, *sources]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                status = Path(f"/proc/{process.pid}/status").read_text()
                peak = max(peak, int(status.partition("RssAnon:")[2].split()[0]))
            time.sleep(0.01)
    if process.returncode:
        raise RuntimeError("The merge failed.")
    return time.perf_counter() - start, peak / 1000


def plain_lmdb(folder: Path, copy: Path, inputs: np.ndarray) -> tuple[float, float]:
    """Seconds for LMDB alone to copy a merged cache's records, and to look some up."""
    [path] = (folder / "segments").iterdir()
    options = {"subdir": False, "lock": False}
    with (
        lmdb.open(str(path), readonly=True, **options) as source,
        lmdb.open(str(copy), map_size=2 * path.stat().st_size, **options) as target,
        source.begin() as reading,
    ):

        def write() -> None:
            with target.begin(write=True) as writing:
                writing.cursor().putmulti(iter(reading.cursor()), append=True)

        keys = SCHEMA.keys(inputs)
        return seconds(write), seconds(lambda: [reading.get(key) for key in keys], 2)


def cache_rows(folder: Path, entries: int, rng: np.random.Generator) -> list[dict]:
    sources, merged = [folder / str(n) for n in range(SOURCES)], folder / "merged"
    inputs = np.concatenate([fill(source, entries // SOURCES, rng) for source in sources])
    merging, memory = merge_command(merged, sources)
    copying, getting = plain_lmdb(merged, folder / "copy", inputs)
    few = fill(folder / "small", 1000, rng)

    def look_up(where: Path, rows: np.ndarray) -> None:
        with Cache(where) as cache:
            for first in range(0, len(rows), BATCH):
                cache.table(SCHEMA).get(rows[first : first + BATCH])

    hits = seconds(lambda: look_up(merged, inputs), 2)
    large = seconds(lambda: look_up(merged, inputs[:1]), 5)
    small = seconds(lambda: look_up(folder / "small", few[:1]), 5)
    each = 1e6 / len(inputs)
    return [
        result(f"Merge {entries:,} models", "LMDB, copying them", merging, copying, "s"),
        result("Private memory of that merge", "", memory, None, "MB"),
        result("Open that cache, find a model", "1,000 models", 1e3 * large, 1e3 * small, "ms"),
        result("First look-up of a model", "LMDB, unchecked", each * hits, each * getting, "us"),
    ]


def checkpoint_row(folder: Path, steps: int, rng: np.random.Generator) -> dict:
    chain = rng.random((steps, 100, 5))
    empty = {"parameters": (), "observations": ()} | {
        key: {} for key in ("fixed", "models", "identity", "config", "provenance")
    }
    info = RunInfo(method="ensemble", status="running", burn_in=0, **empty)
    log_prob = chain[..., 0].copy()
    checkpoint = Checkpoint(info, chain, log_prob, np.zeros(100, int), chain[-1], np.zeros(0))

    def plain() -> None:
        with (folder / "plain").open("wb") as file:
            file.writelines([chain.data, log_prob.data])
            os.fsync(file)

    ours = seconds(lambda: write_checkpoint(folder / "chain.h5", checkpoint), 2)
    work = f"Checkpoint of {(chain.nbytes + log_prob.nbytes) / 1e6:.0f} MB"
    return result(work, "Writing its bytes", ours, seconds(plain, 2), "s")


def pool_row() -> dict:
    from schwimmbad import MultiPool

    tasks, calls = list(range(8)), 100
    with open_pool(2) as pool:
        pool.install(abs)
        ours = seconds(lambda: [list(pool.imap(tasks, lambda: None)) for _ in range(calls)], 3)
    with MultiPool(2) as peer:
        theirs = seconds(lambda: [peer.map(abs, tasks, chunksize=1) for _ in range(calls)], 3)
    each = 1e6 / (calls * len(tasks))
    return result("An empty task", "schwimmbad's MultiPool", each * ours, each * theirs, "us")


def measure(seed: int, entries: int = 100_000) -> list[dict]:
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        rows = cache_rows(Path(scratch), entries, rng)
    with tempfile.TemporaryDirectory() as scratch:
        rows.append(checkpoint_row(Path(scratch), entries // 10, rng))
    return [*rows, pool_row()]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    for row in measure(arguments.seed, arguments.entries):
        peer = "" if row["theirs"] is None else f" ({row['peer']}: {row['theirs']:.3g})"
        print(f"{row['work']}: {row['ours']:.3g} {row['unit']}{peer}")
