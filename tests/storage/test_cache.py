import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import lmdb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from lmdb.verify import verify as lmdb_verify
from storage.stock import (
    CLOUDS,
    HISTORY,
    contents,
    files_limited_to,
    found,
    held,
    rows,
    segments,
    store,
    values,
)

from hpcmcmc.errors import InputError
from hpcmcmc.storage import cache as cache_module
from hpcmcmc.storage import maintenance, upkeep
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.files import WriteError


def die_after_storing(folder, numbers):
    code = (
        "import os; from storage.stock import *; from hpcmcmc.storage import cache\n"
        "cache.COMMIT_INTERVAL = 0\n"
        f"Cache({str(folder)!r}).table(CLOUDS).put(rows({numbers}), values({numbers}))\n"
        "os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parents[1])
    assert done.returncode == -signal.SIGKILL


def test_values_failures_and_histories_come_back_before_and_after_publishing(tmp_path):
    history = np.arange(5000, dtype=np.float32)

    def check(cache):
        first, failure, missing = cache.table(CLOUDS).get(rows([1, 2, 3]))
        assert first.dtype == np.float32 and np.array_equal(first, values([1])[0])
        assert (failure, missing) == ("too stiff \N{DEGREE SIGN}", None)
        assert np.array_equal(cache.table(HISTORY).get(rows([1]))[0], history)
        assert [inputs[0] for inputs, _ in cache.table(CLOUDS).scan()] == [1, 2]
        assert cache.table(CLOUDS).get(np.empty((0, 2))) == []

    with Cache(tmp_path) as cache:
        cache.table(CLOUDS).put(rows([2, 1]), ["too stiff \N{DEGREE SIGN}", values([1])[0]])
        cache.table(HISTORY).put(rows([1]), [history])
        check(cache)
        cache.sync()
        check(cache)
    with Cache(tmp_path) as cache:
        check(cache)


@given(st.floats(), st.floats())
def test_keys_are_equal_exactly_when_values_are(a, b):
    first, second = CLOUDS.keys([[a, 1], [b, 1]])
    assert (first == second) == (a == b or (np.isnan(a) and np.isnan(b)))


def test_signed_zeros_and_nans_are_one_key():
    assert len(set(CLOUDS.keys([[0.0, np.nan], [-0.0, -np.nan]]))) == 1


@pytest.mark.parametrize(
    "change",
    [{"fingerprint": "two"}, {"stage": "lines"}, {"inputs": ("a", "b")}, {"outputs": ("CO",)}],
)
def test_another_schema_never_hits(tmp_path, change):
    store(tmp_path, [1])
    with Cache(tmp_path) as cache:
        assert cache.table(replace(CLOUDS, **change)).get(rows([1])) == [None]
        assert cache.table(replace(CLOUDS, description={})).get(rows([1]))[0] is not None


def test_entries_of_the_wrong_size_are_refused(tmp_path):
    with Cache(tmp_path) as cache, pytest.raises(ValueError, match="do not fit"):
        cache.table(CLOUDS).put(rows([1]), [np.ones(4)])


def test_jobs_see_each_others_models_after_sync(tmp_path):
    with Cache(tmp_path) as first, Cache(tmp_path) as second:
        first.table(CLOUDS).put(rows([1]), values([1]))
        first.sync()
        second.sync()
        assert found(second, [1, 2]) == [1]


def test_many_new_entries_are_published_by_themselves(tmp_path, monkeypatch):
    monkeypatch.setattr(cache_module, "PUBLISH_SIZE", 1000)
    with Cache(tmp_path) as cache:
        cache.table(CLOUDS).put(rows(range(100)), values(range(100)))
        assert len(held(tmp_path, range(100))) == 100


def test_small_segments_are_compacted_under_a_reader(tmp_path, monkeypatch):
    store(tmp_path, [0])
    with Cache(tmp_path) as reader:
        for n in range(1, 30):
            store(tmp_path, [n, 0])
        assert len(segments(tmp_path)) < upkeep.FAN_IN
        assert list((tmp_path / "retired").iterdir()), "deleted while another job may be reading"
        assert found(reader, [0]) == [0]
        monkeypatch.setattr(cache_module, "_LOOK_INTERVAL", 0)
        assert found(reader, range(30)) == list(range(30))
    Cache(tmp_path).close()
    assert set(contents(tmp_path)) == set(segments(tmp_path))


def test_segments_that_cannot_be_retired_are_not_copied_again_and_again(tmp_path, monkeypatch):
    def rename(path, target):
        if target.parent.name == "retired":
            raise PermissionError
        os.replace(path, target)  # noqa: PTH105

    monkeypatch.setattr(Path, "rename", rename)
    for n in range(12):
        store(tmp_path, [n])
    assert len(segments(tmp_path)) == len(held(tmp_path, range(12))) == 12


def test_a_dead_jobs_live_segment_is_recovered(tmp_path):
    die_after_storing(tmp_path, [1, 2, 3])
    assert not segments(tmp_path)
    with Cache(tmp_path) as cache:
        assert found(cache, range(5)) == [1, 2, 3]
    assert not list((tmp_path / "live").iterdir())


def test_a_merge_takes_a_dead_jobs_models_and_leaves_its_input_alone(tmp_path):
    die_after_storing(tmp_path / "in", [1, 2])
    before = contents(tmp_path / "in")
    maintenance.merge(tmp_path / "out", [tmp_path / "in"])
    assert held(tmp_path / "out", range(5)) == [1, 2]
    assert contents(tmp_path / "in") == before


def test_a_damaged_live_segment_is_kept_aside(tmp_path, caplog):
    die_after_storing(tmp_path, list(range(1000)))
    [live] = (tmp_path / "live").glob("*.mdb")
    os.truncate(live, live.stat().st_size - 5000)
    with Cache(tmp_path) as cache:
        assert found(cache, range(1000)) == []
    assert "damaged" in caplog.text and list(tmp_path.glob("*.damaged"))


def test_a_live_jobs_segment_is_left_alone(tmp_path, monkeypatch):
    monkeypatch.setattr(cache_module, "COMMIT_INTERVAL", 0)
    with Cache(tmp_path) as cache:
        cache.table(CLOUDS).put(rows([1]), values([1]))
        Cache(tmp_path).close()
        assert list((tmp_path / "live").glob("*.mdb")) and not segments(tmp_path)
    assert held(tmp_path, [1]) == [1]
    assert not list((tmp_path / "live").iterdir())


def test_a_read_only_cache_is_read_with_a_notice(tmp_path, monkeypatch, caplog):
    store(tmp_path, [1])
    before = contents(tmp_path)
    monkeypatch.setattr(os, "access", lambda *_: False)  # permissions do not bind root
    with Cache(tmp_path) as cache:
        cache.table(CLOUDS).put(rows([2]), values([2]))
        cache.sync()
        assert found(cache, [1, 2, 3]) == [1, 2]
    assert "read-only" in caplog.text
    assert contents(tmp_path) == before


def test_a_missing_cache_is_empty_and_is_not_made_by_a_reader(tmp_path):
    assert held(tmp_path / "absent", [1]) == []
    assert not (tmp_path / "absent").exists()


def test_a_file_is_not_a_cache(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(InputError, match="folder"):
        Cache(tmp_path / "file")


@pytest.mark.parametrize("room", [0, 5000, 40_000])
def test_a_full_disk_is_an_error_that_loses_nothing(tmp_path, room):
    store(tmp_path, [0])
    with Cache(tmp_path) as cache:
        cache.table(CLOUDS).put(rows(range(1, 3000)), values(range(1, 3000)))
        with files_limited_to(room), pytest.raises(WriteError, match="free space"):
            cache.sync()
        assert not list(tmp_path.rglob("*.part"))
    assert len(held(tmp_path, range(3000))) == 3000


def test_a_segment_is_a_plain_lmdb_file(tmp_path):
    store(tmp_path, range(2000))
    [path] = segments(tmp_path)
    assert lmdb_verify(str(path), subdir=False) == []
    with lmdb.open(str(path), subdir=False, readonly=True, lock=False) as env:
        assert env.stat()["entries"] == 2001


def test_opening_reads_no_more_of_a_large_cache(tmp_path, monkeypatch):
    read, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *call: read.append(call[1]) or pread(*call))
    store(tmp_path, range(100_000))
    read.clear()
    assert held(tmp_path, [77_777]) == [77_777]
    assert sum(read) < 12 * os.sysconf("SC_PAGE_SIZE")
