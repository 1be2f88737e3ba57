import os
import random

import h5py
import numpy as np
import pytest
from emcee.backends import HDFBackend
from storage.stock import assert_same, checkpoint, contents, files_limited_to, flip

from hpcmcmc.errors import InputError
from hpcmcmc.storage.checkpoint import previous, read_checkpoint, read_info, write_checkpoint
from hpcmcmc.storage.files import Damaged, WriteError


@pytest.fixture
def path(tmp_path):
    for steps in (5, 6):
        write_checkpoint(tmp_path / "chain.h5", checkpoint(steps))
    return tmp_path / "chain.h5"


@pytest.mark.parametrize("written", [checkpoint(0, with_fit=False), checkpoint(9)])
def test_round_trip(path, written):
    write_checkpoint(path, written)
    assert_same(read_checkpoint(path), written)
    assert read_info(path) == written.info
    assert_same(read_checkpoint(previous(path)), checkpoint(6))
    assert len(list(path.parent.iterdir())) == 2


def test_emcee_reads_it(path):
    backend = HDFBackend(path, read_only=True)
    assert backend.shape == (4, 2)
    assert np.array_equal(backend.get_chain(discard=1), checkpoint(6).chain[1:])
    assert np.array_equal(backend.get_last_sample().log_prob, checkpoint(6).log_prob[-1])
    assert backend.accepted.tolist() == [0, 1, 2, 3]


def test_a_reader_and_the_writer_do_not_disturb_each_other(path):
    with h5py.File(path) as reader:
        for steps in (7, 8):
            write_checkpoint(path, checkpoint(steps))
        assert np.array_equal(reader["mcmc/chain"], checkpoint(6).chain)
    assert_same(read_checkpoint(path), checkpoint(8))


def test_damage_anywhere_gives_this_checkpoint_or_the_one_before(path):
    good, generator, lengths = path.read_bytes(), random.Random(1), set()
    for offset in generator.sample(range(len(good)), 150):
        flip(path, offset, generator.randrange(1, 256))
        read = read_checkpoint(path)
        assert_same(read, checkpoint(len(read.chain)))
        lengths.add(len(read.chain))
        path.write_bytes(good)
    assert 5 in lengths


def test_a_damaged_checkpoint_is_kept_and_does_not_displace_the_good_one(path, caplog):
    os.truncate(path, 1000)
    assert_same(read_checkpoint(path), checkpoint(5))
    assert "damaged" in caplog.text
    write_checkpoint(path, checkpoint(7))
    assert_same(read_checkpoint(previous(path)), checkpoint(5))
    assert [kept.stat().st_size for kept in path.parent.glob("*damaged*")] == [1000]


def test_two_damaged_checkpoints_are_a_clear_error(path):
    for each in (path, previous(path)):
        os.truncate(each, 0)
    with pytest.raises(Damaged, match="--restart"):
        read_checkpoint(path)


def test_missing_and_newer_files_are_bad_input(path):
    with pytest.raises(InputError, match="No such file"):
        read_info(path.with_name("absent.h5"))
    with h5py.File(path, "a") as file:
        file.attrs["hpcmcmc_format"] = 99
    with pytest.raises(InputError, match="newer hpcmcmc"):
        read_info(path)


@pytest.mark.parametrize("room", [0, 3000, 100_000])
def test_a_full_disk_leaves_both_checkpoints(path, room):
    before = contents(path.parent)
    with files_limited_to(room), pytest.raises(WriteError, match="free space"):
        write_checkpoint(path, checkpoint(5000))
    assert contents(path.parent) == before


def test_without_hard_links(path, monkeypatch):
    def refuse(*_):
        raise PermissionError

    monkeypatch.setattr(os, "link", refuse)
    write_checkpoint(path, checkpoint(7))
    assert_same(read_checkpoint(previous(path)), checkpoint(6))
