"""Entries and checkpoints whose right values the tests can work out again."""

import hashlib
import resource
from contextlib import contextmanager

import numpy as np

from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.record import Checkpoint, Fit, FreeParameter, RunInfo
from hpcmcmc.storage.schema import Schema

CLOUDS = Schema(
    "chemistry", "one", ("density", "temperature"), ("CO", "#CO", "@CO"), {"network": "toy"}
)
HISTORY = Schema("history", "one", CLOUDS.inputs, ("time", "density", *CLOUDS.outputs))


def rows(numbers):
    return np.array([[n, 10 + n % 7] for n in numbers], float)


def values(numbers):
    return np.array([[n / 3, 1e-9 * n, 1e-30] for n in numbers], np.float32)


def store(folder, numbers, schema=CLOUDS):
    with Cache(folder) as cache:
        cache.table(schema).put(rows(numbers), values(numbers))


def found(cache, numbers):
    """Which of these the cache has. Any that it has must be right."""
    entries = cache.table(CLOUDS).get(rows(numbers))
    hits = {n: entry for n, entry in zip(numbers, entries, strict=True) if entry is not None}
    assert np.array_equal(list(hits.values()), values(hits))
    return list(hits)


def held(folder, numbers):
    with Cache(folder, writable=False) as cache:
        return found(cache, numbers)


def segments(folder):
    return sorted((folder / "segments").iterdir())


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path: hashlib.sha256(path.read_bytes()).digest() for path in files}


def flip(path, offset, mask=0xFF):
    data = bytearray(path.read_bytes())
    data[offset] ^= mask
    path.unlink()  # a new file, which no reader has open
    path.write_bytes(data)


@contextmanager
def files_limited_to(size):
    """Makes writes fail as on a full disk. Python ignores the signal that comes with it."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def checkpoint(steps, with_fit=True):
    def ramp(*shape):
        return np.arange(np.prod(shape)).reshape(shape) / 7

    info = RunInfo(
        source="Lynds 1544 \N{GREEK SMALL LETTER ALPHA}",
        method="ensemble",
        status="running",
        burn_in=2,
        parameters=[FreeParameter(name=n, unit="", low=0, high=1, scale="linear") for n in "ab"],
        fixed={"age": np.inf},
        observations=(),
        models={"computed": steps},
        identity={"seed": "1"},
        config={"sampler": {"steps": 10}},
        provenance={},
    )
    fit = Fit(ramp(3, 2), ramp(3, 1), ramp(3, 1), ramp(3, 1) * np.nan, ramp(3), ramp(3))
    arrays = ramp(steps, 4, 2), -ramp(steps, 4), np.arange(4), ramp(4, 2), ramp(0)
    return Checkpoint(info, *arrays, fit if with_fit else None)


def assert_same(a, b):
    assert a.info == b.info
    assert (a.fit is None) == (b.fit is None)
    np.testing.assert_equal(
        *(vars(c) | {"info": None, "fit": c.fit and vars(c.fit)} for c in (a, b))
    )
