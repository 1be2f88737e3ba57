"""Files written in format 1, which every later release must open. Never write them again."""

import shutil
from pathlib import Path

import numpy as np
from storage.stock import CLOUDS, HISTORY, assert_same, checkpoint, found, rows

from hpcmcmc.storage import maintenance
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.checkpoint import read_checkpoint

SAMPLES = Path(__file__).with_name("samples")


def test_the_checkpoint_sample_opens():
    assert_same(read_checkpoint(SAMPLES / "checkpoint-1.h5"), checkpoint(5))


def test_the_cache_sample_opens_with_its_dead_jobs_live_segment(tmp_path):
    folder = shutil.copytree(SAMPLES / "cache-1", tmp_path / "cache")
    outcome = maintenance.verify(folder)
    assert (outcome.entries, outcome.damaged) == (104, {})
    with Cache(folder) as cache:
        assert found(cache, range(200)) == list(range(102))
        assert cache.table(CLOUDS).get([[np.nan, 10]]) == ["too stiff"]
        assert np.array_equal(cache.table(HISTORY).get(rows([1]))[0], np.arange(1500))
