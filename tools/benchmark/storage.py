"""The cache and checkpoints, each beside the bare library that does the same work.

For the million-entry merge, which needs 7 GB of temporary space:

    python -m tools.benchmark.storage --entries 1000000
"""

import argparse
import os
import tempfile
from pathlib import Path

import lmdb
import numpy as np

from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.checkpoint import write_checkpoint
from hpcmcmc.storage.record import Checkpoint, RunInfo
from hpcmcmc.storage.schema import Schema
from tools.benchmark._measure import command, row, seconds, show

SPECIES = 335  # as in UCLCHEM's network
SCHEMA = Schema("chemistry", "benchmark", CHEMISTRY_PARAMETERS, tuple(map(str, range(SPECIES))))
SOURCES = 4
BATCH = 250


def fill(folder: Path, entries: int, rng: np.random.Generator) -> np.ndarray:
    """Store random models, and return some of their inputs."""
    values, some = rng.random((BATCH, SPECIES), np.float32), []
    with Cache(folder) as cache:
        for _ in range(entries // BATCH):
            inputs = rng.random((BATCH, len(SCHEMA.inputs)))
            cache.table(SCHEMA).put(inputs, values)
            some.append(inputs[:5].copy())
    return np.concatenate(some)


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
    merging, memory = command("cache", "merge", merged, *sources)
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
        row(f"Merge {entries:,} models", merging, "s", "LMDB, copying them", copying),
        row("Private memory of that merge", memory, "MB"),
        row("Open that cache, find a model", 1e3 * large, "ms", "1,000 models", 1e3 * small),
        row("First look-up of a model", each * hits, "us", "LMDB, unchecked", each * getting),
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
    return row(work, ours, "s", "Writing its bytes", seconds(plain, 2))


def measure(seed: int, entries: int = 100_000) -> list[dict]:
    rng = np.random.default_rng(seed)
    with tempfile.TemporaryDirectory() as scratch:
        rows = cache_rows(Path(scratch), entries, rng)
    with tempfile.TemporaryDirectory() as scratch:
        rows.append(checkpoint_row(Path(scratch), entries // 10, rng))
    return rows


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--entries", type=int, default=100_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    show(measure(arguments.seed, arguments.entries))
