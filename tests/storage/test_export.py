import csv
from dataclasses import replace

import h5py
import numpy as np
import pytest
from storage.stock import CLOUDS, HISTORY, files_limited_to, rows, store, values
from typer.testing import CliRunner

from hpcmcmc.cli.cache import app
from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.export import Selection, export_models, load_models, parse_where


@pytest.fixture
def cache(tmp_path):
    store(tmp_path / "cache", range(1500))
    store(tmp_path / "cache", range(1000, 2500))
    with Cache(tmp_path / "cache") as cache:
        cache.table(CLOUDS).put(rows([2500]), ["=too stiff"])
        cache.table(HISTORY).put(rows([1, 2]), [np.arange(10), np.arange(15)])
    return tmp_path / "cache"


def test_csv_by_range_and_species(cache, tmp_path):
    out = tmp_path / "models.csv"
    words = ["--where", "density=2480:", "--where", "Temperature=11", "--species", "#co,CO"]
    CliRunner().invoke(app, ["export", str(cache), "--out", str(out), *words])
    header, *body, failed = csv.reader(out.read_text().splitlines())
    assert header == ["density", "temperature", "#CO", "CO", "failure"]
    expected = np.hstack([rows([2486, 2493]), values([2486, 2493])[:, [1, 0]]])
    assert np.array_equal(np.array(body)[:, :4].astype(float), expected)
    assert failed == ["2500.0", "11.0", "nan", "nan", "'=too stiff"]


def test_hdf5_holds_every_model_once(cache, tmp_path):
    assert export_models(cache, tmp_path / "models.h5") == 2501
    with h5py.File(tmp_path / "models.h5") as file:
        assert tuple(file["output_names"].asstr()) == CLOUDS.outputs
        assert np.array_equal(file["inputs"], rows(range(2501)))
        assert np.array_equal(file["values"][:-1], values(range(2500)))
        assert list(file["failures"].asstr()[-2:]) == ["", "=too stiff"]


def test_histories_have_a_row_for_each_moment(cache):
    models = load_models(cache, Selection(stage="history", species=["@CO"]))
    assert models.output_names == ("time", "density", "@CO")
    assert models["final_density"].tolist() == [1, 1, 2, 2, 2]
    assert models["@CO"].tolist() == [4, 9, 4, 9, 14]


def test_a_node_is_found_by_its_printed_value(tmp_path):
    store(tmp_path, [10**4.1, 10**4.125])
    assert len(load_models(tmp_path, Selection(parse_where(["density=12589.3"])))) == 1
    assert len(load_models(tmp_path, Selection(parse_where(["density=:100"])))) == 0


def test_models_of_different_networks_are_never_mixed(cache):
    other = replace(CLOUDS, fingerprint="two")
    store(cache, [7], other)
    with pytest.raises(InputError, match=other.id):
        load_models(cache)
    assert load_models(cache, Selection(table=other.id[:6]))["density"].tolist() == [7]


def test_faults_are_reported_together(cache):
    with pytest.raises(InputError) as caught:
        load_models(cache, Selection({"densty": (1, 2), "temperature": (20, 10)}, ["XY"]))
    assert len(caught.value.faults) == 3
    assert "Did you mean density" in str(caught.value)


@pytest.mark.parametrize("text", ["density", "density=1,5", "density=1e4-1e6", "density>3"])
def test_unclear_ranges_are_refused(text):
    with pytest.raises(InputError, match="density=1e4:1e6"):
        parse_where([text])


@pytest.mark.parametrize("name", ["models.csv", "models.h5"])
def test_a_full_disk_leaves_the_old_export(cache, tmp_path, name):
    (tmp_path / name).write_text("old")
    with files_limited_to(20_000), pytest.raises(HpcmcmcError, match="too large"):
        export_models(cache, tmp_path / name)
    assert (tmp_path / name).read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"cache", name}
