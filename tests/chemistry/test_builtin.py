"""The built-in engine on whole networks."""

import csv
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest

from hpcmcmc.chemistry.builtin.engine import BuiltinChemistry
from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import InputError
from hpcmcmc.model.engines import network_folder
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS, ELEMENTS, PARAMETERS


def make_engine(folder, **settings):
    return BuiltinChemistry(ChemistrySettings(network=str(folder), **settings), folder)


@pytest.fixture(scope="module")
def starter():
    return make_engine(network_folder("starter"))


@pytest.fixture(scope="module", params=["starter", "uclchem"])
def engine(request, starter):
    if request.param == "starter":
        return starter
    return make_engine(request.getfixturevalue("shared") / "data/uclchem-3.5.5")


def read(path):
    return [{k: float(v) for k, v in row.items()} for row in csv.DictReader(path.open())]


def worst_dex(ours, theirs):
    counted = np.maximum(ours, theirs) > 1e-12
    return np.abs(np.log10((ours + 1e-99) / (theirs + 1e-99))[counted]).max()


def final(engine, **cloud):
    axis = "age" if cloud.get("age") else "density"
    cloud = {"density": 1e5} | cloud
    (result,) = engine.run([Track(cloud, axis, (cloud[axis],))])
    assert result.failures == (None,)
    return result.abundances[0]


@pytest.mark.parametrize(("cloud", "axis"), [("static", "age"), ("collapse", "density")])
def test_it_agrees_with_uclchem_on_the_reference_clouds(shared, cloud, axis):
    engine = make_engine(shared / "data/uclchem-3.5.5", cloud=cloud, h2_encounter_desorption=False)
    points = read(shared / f"reference/{cloud}-points.csv")
    results = engine.run([Track(point, axis, (point[axis],)) for point in points])
    rows = read(shared / f"reference/{cloud}-abundances.csv")
    theirs = np.array([[row[name] for name in engine.species] for row in rows])
    assert worst_dex(np.vstack([result.abundances for result in results]), theirs) < 0.02


def test_random_clouds_keep_their_elements_their_charge_and_their_h2(engine):
    random = np.random.default_rng(1)
    ranges = {
        "zeta": (0.1, 10),
        "uv": (0.1, 10),
        "radius": (0.03, 0.1),
        "h2_desorption_yield": (0.01, 1),
        "cr_desorption_yield": (1e2, 1e6),
        "uv_desorption_yield": (1e-3, 100),
    }
    clouds = [
        {name: np.exp(random.uniform(*np.log(ends))) for name, ends in ranges.items()}
        | {"temperature": temperature, "freeze_out": random.random()}
        for temperature in np.linspace(5, 30, 48)
    ]
    results = engine.run([Track(cloud, "density", (1e6, 1e8)) for cloud in clouds])
    assert {failure for result in results for failure in result.failures} == {None}
    x, species = np.vstack([result.abundances for result in results]), engine.network.species
    totals = {"H": 1.0} | {symbol: PARAMETERS[name].default for symbol, name in ELEMENTS.items()}
    totals["C"] += 1e-10
    for symbol in engine.network.elements:
        found = x @ [s.atoms.get(symbol, 0) for s in species]
        assert found == pytest.approx(totals[symbol], rel=1e-6, abs=0)
    assert np.abs(x @ [s.charge for s in species] / x[:, engine.species.index("E-")]).max() < 1e-6
    assert x[:, engine.species.index("H2")].min() > 0.45


CHANGES = {
    "h2_desorption_yield": 1,
    "age": 1e5,
    "water_branching": 0.1,
    "freeze_out": 0.5,
    "temperature": 14,
}


@pytest.mark.parametrize("name", sorted(set(CHEMISTRY_PARAMETERS) - set(ELEMENTS.values())))
def test_each_parameter_changes_the_result(engine, name):
    cloud = {"density": 3e5, "radius": 0.005, "uv_desorption_yield": 1e-3}
    changed = CHANGES.get(name) or 3 * cloud.get(name, PARAMETERS[name].default)
    assert worst_dex(final(engine, **cloud), final(engine, **cloud | {name: changed})) > 0.02


def test_each_elements_abundance_is_its_parameter(engine):
    for symbol in set(engine.network.elements) - {"H"}:
        half = PARAMETERS[ELEMENTS[symbol]].default / 2
        atoms = [s.atoms.get(symbol, 0) for s in engine.network.species]
        found = final(engine, **{ELEMENTS[symbol]: half}) @ atoms
        assert found == pytest.approx(half, rel=2e-6, abs=0)


def test_co_forms_and_freezes_under_10_k(engine):
    x = dict(zip(engine.species, final(engine, temperature=7, density=1e6), strict=True))
    assert x["@CO"] > 1e-6 and x["CO"] > 1e-9


def test_a_result_depends_on_neither_its_company_nor_the_other_stops(engine):
    cloud = {"temperature": 8.5, "zeta": 2}
    others = [Track({"temperature": t}, "density", (1e7,)) for t in np.linspace(5, 30, 11)]
    sweep = Track(cloud, "density", (1e3, 2e5, 3e5, 1e7), history=True)
    together = engine.run([*others[:3], sweep, *others[3:]])[3]
    assert np.array_equal(together.abundances[2], final(engine, **cloud, density=3e5))
    assert np.array_equal(together.abundances[3], final(engine, **cloud, density=1e7))


def test_an_age_sweep_passes_through_each_age(starter):
    (sweep,) = starter.run([Track({"density": 1e5}, "age", (1e3, 1e5, 1e7))])
    assert np.array_equal(sweep.abundances[1], final(starter, age=1e5))


def test_a_density_under_the_start_is_refused_or_fails(starter):
    with pytest.raises(InputError, match="cannot end at 50"):
        starter.check({"density": (50, 1e5)})
    (result,) = starter.run([Track({}, "density", (50, 1e5))])
    assert "cannot reach" in result.failures[0] and np.isnan(result.abundances[0]).all()
    assert result.failures[1] is None


def test_each_setting_changes_the_fingerprint(starter):
    changes = {"cloud": "static", "h2_encounter_desorption": False}
    changes |= {f"{route}_desorption_limit": 900.0 for route in ("h2", "cr", "uv")}
    engines = [make_engine(network_folder("starter"), **{k: v}) for k, v in changes.items()]
    assert len({engine.fingerprint for engine in (starter, *engines)}) == len(changes) + 1


def test_a_cpu_with_narrower_vectors_agrees(starter):
    program = (
        "import pickle, sys; engine, tracks = pickle.load(sys.stdin.buffer);"
        "pickle.dump(engine.run(tracks), sys.stdout.buffer)"
    )
    tracks = [Track({"temperature": t}, "density", (1e6,)) for t in range(6, 30, 4)]
    answer = subprocess.check_output(
        [sys.executable, "-c", program],
        input=pickle.dumps((starter, tracks)),
        env=os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""},
    )
    for ours, theirs in zip(starter.run(tracks), pickle.loads(answer), strict=True):
        assert worst_dex(ours.abundances, theirs.abundances) < 0.005
