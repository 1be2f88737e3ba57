import json
from dataclasses import replace

import numpy as np
import pytest
from storage.stock import CLOUDS, contents, flip, held, rows, segments, store, values
from typer.testing import CliRunner

from hpcmcmc.cli.cache import app
from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.storage import maintenance
from hpcmcmc.storage.cache import Cache


def command(*words):
    return CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False).output


def test_a_merge_is_the_union_and_can_be_repeated(tmp_path):
    out, inputs = tmp_path / "out", [tmp_path / name for name in "abc"]
    for first, folder in zip((0, 50, 300), inputs, strict=True):
        store(folder, range(first, first + 100))
    store(inputs[0], [1], replace(CLOUDS, fingerprint="two"))
    store(out, [0, 999])
    outcome = maintenance.merge(out, inputs)
    assert (outcome.entries, outcome.added, outcome.disagreeing) == (252, 250, 0)
    assert held(out, range(1000)) == [*range(150), *range(300, 400), 999]
    before = contents(tmp_path)
    assert maintenance.merge(out, [*inputs, out, inputs[0]]).added == 0
    assert contents(tmp_path) == before


def test_only_real_disagreement_is_reported_and_the_first_copy_stays(tmp_path):
    store(tmp_path / "a", range(1, 5))
    rounded, wrong, tiny, _ = values(range(1, 5))
    with Cache(tmp_path / "b") as cache:
        entries = [rounded * 1.0001, wrong * [1, 2, 1], tiny * [1, 1, 50], "too stiff"]
        cache.table(CLOUDS).put(rows(range(1, 5)), entries)
    said = command("merge", tmp_path / "out", tmp_path / "a", tmp_path / "b")
    assert "2 entries have copies that disagree" in said
    assert "density 2, temperature 12: #CO is 2e-09 in one and 4e-09" in said
    assert "only one failed (too stiff)" in said
    assert held(tmp_path / "out", range(5)) == [1, 2, 3, 4]


def test_every_missing_input_is_named_before_anything_is_made(tmp_path):
    with pytest.raises(InputError) as caught:
        maintenance.merge(tmp_path / "out", [tmp_path / "a", tmp_path])
    assert len(caught.value.faults) == 2
    assert not list(tmp_path.iterdir())


def test_info_counts_each_entry_once(tmp_path):
    store(tmp_path, range(1, 11))
    store(tmp_path, range(5, 21))
    with Cache(tmp_path) as cache:
        cache.table(CLOUDS).put([[50, np.nan]], ["failed"])
    info = json.loads(command("info", tmp_path, "--json"))
    [table] = info["tables"]
    assert (info["entries"], info["segments"], table["failed"]) == (21, 3, 1)
    assert info["bytes"] == sum(path.stat().st_size for path in segments(tmp_path))
    assert table["ranges"] == {"density": [1, 50], "temperature": [10, 16]}
    assert "network: toy" in command("info", tmp_path)


def test_verify_fails_on_damage_and_changes_nothing(tmp_path):
    store(tmp_path, range(10))
    assert "10 entries are intact" in command("verify", tmp_path)
    flip(segments(tmp_path)[0], -1)
    before = contents(tmp_path)
    with pytest.raises(HpcmcmcError, match=segments(tmp_path)[0].name):
        command("verify", tmp_path)
    assert contents(tmp_path) == before
