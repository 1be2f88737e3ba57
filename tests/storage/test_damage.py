"""LMDB crashes on damaged pages. These tests would take pytest with them if one reached it."""

import os
import random
import struct
import zlib

import numpy as np
import pytest
from storage.stock import CLOUDS, HISTORY, contents, flip, found, held, rows, segments, store

from hpcmcmc.errors import InputError
from hpcmcmc.storage import maintenance
from hpcmcmc.storage.cache import Cache

PAGE = os.sysconf("SC_PAGE_SIZE")


def test_damage_anywhere_gives_a_miss_and_is_found_by_verify(tmp_path):
    store(tmp_path, range(6000))
    with Cache(tmp_path) as cache:
        cache.table(HISTORY).put(rows(range(3)), np.ones((3, 5000)))
    generator = random.Random(1)
    for path in segments(tmp_path) * 60:
        good = path.read_bytes()
        # Most of what LMDB trusts is at the start of a page.
        page = generator.randrange(len(good) // PAGE) * PAGE
        offset = page + generator.randrange(generator.choice([24, 160, PAGE]))
        flip(path, offset, generator.randrange(1, 256))
        with Cache(tmp_path) as cache:
            for first in range(0, 6000, 1500):
                found(cache, range(first, first + 1500, 40))
            for entry in cache.table(HISTORY).get(rows(range(3))):
                assert entry is None or np.array_equal(entry, np.ones(5000))
        if generator.random() < 0.2:
            assert list(maintenance.verify(tmp_path).damaged) == [str(path)]
        path.unlink()
        path.write_bytes(good)


@pytest.mark.parametrize("keep", [0, 100, 0.5, -1])
def test_a_truncated_segment_is_reported_and_kept(tmp_path, caplog, keep):
    store(tmp_path, range(2000))
    [path] = segments(tmp_path)
    size = path.stat().st_size
    os.truncate(path, int(keep * size if keep == 0.5 else keep % size))
    before = contents(tmp_path)
    for n in range(2000, 2010):  # enough to start a compaction
        store(tmp_path, [n])
    assert held(tmp_path, range(2010)) == list(range(2000, 2010))
    assert path.name in caplog.text
    assert contents(tmp_path)[path] == before[path]


def test_a_segment_cut_short_while_open_gives_misses(tmp_path, caplog):
    store(tmp_path, range(2000))
    with Cache(tmp_path) as cache:
        assert found(cache, [1999]) == [1999]
        os.truncate(segments(tmp_path)[0], PAGE)
        assert found(cache, range(2000)) == []
        assert list(cache.table(CLOUDS).scan()) == []
    assert "damaged" in caplog.text


def test_one_bad_page_costs_only_its_own_entries(tmp_path):
    cache = tmp_path / "cache"
    store(cache, range(3000))
    [path] = segments(cache)
    flip(path, path.read_bytes().rindex(CLOUDS.keys(rows([1510]))[0]))
    intact = held(cache, range(3000))
    assert 1510 not in intact and len(intact) > 3000 - PAGE // 50
    for n in range(10):
        store(cache, [5000 + n])
    assert path.exists(), "compaction must leave a damaged segment"
    outcome = maintenance.merge(tmp_path / "clean", [cache])
    assert list(outcome.damaged) == [str(path)]
    assert held(tmp_path / "clean", range(3000)) == intact
    assert not maintenance.verify(tmp_path / "clean").damaged


def test_a_newer_format_is_refused(tmp_path):
    store(tmp_path, [1])
    [path] = segments(tmp_path)
    data = bytearray(path.read_bytes())
    data[-28:-24] = struct.pack("<I", 99)
    data[-4:] = struct.pack("<I", zlib.crc32(data[-36:-4]))
    path.write_bytes(data)
    with pytest.raises(InputError, match="newer hpcmcmc"):
        Cache(tmp_path)
