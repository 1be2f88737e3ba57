"""The UCLCHEM engine against a stand-in package, which can be told to misbehave."""

import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import solve_ivp

from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.chemistry.uclchem import installed
from hpcmcmc.chemistry.uclchem.engine import UclchemChemistry
from hpcmcmc.chemistry.uclchem.timing import collapse_seconds
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import InputError

# C+ decays in 1e5 years, the density never changes, and the temperature chooses a fault.
WRAP = """
from types import SimpleNamespace as Module
import math, os, time
import numpy as np

constants = Module(seconds_per_year=3.16e7)
defaultparameters = Module(enforcechargeconservation=False, reltol=1e-8)
network = Module(specname=[b"H2 ", b"@H2", b"C  ", b"C+ ", b"E- ", b"BULK", b"SURFACE"], alpha=[1])
physicscore = Module(coreupdatephysics=lambda: None)

def updatetargettime():
    physicscore.targettime = (physicscore.timeinyears + 1e5) * 3.16e7

def updatechemistry():
    fault, x = defaultparameters.initialtemp, chemistry.abund[:, 0]
    if fault == 21: time.sleep(1000)
    if fault == 22: os.abort()
    if fault == 23: os._exit(0)
    step = (physicscore.targettime - defaultparameters.currenttime)
    if fault == 28 and step > 1e12: step /= 10
    defaultparameters.currenttime += step
    lost = -x[3] * math.expm1(-step / 3.15576e12)
    x[2:5] += lost, -lost, -lost
    if fault == 24: x[2] *= 2
    if fault == 25: x[4] = 0
    if fault == 26: x[:2] = 0.44, 0.06
    return -5 if fault == 27 else 0

cloud_mod = Module(updatetargettime=updatetargettime, updatephysics=lambda: None)
chemistry = Module(updatechemistry=updatechemistry)
"""
MODEL = """
import numpy as np
from uclchemwrap import chemistry, defaultparameters, physicscore

def cloud(inputs, return_array, timepoints):
    assert defaultparameters.enforcechargeconservation
    vars(defaultparameters).update(inputs, currenttime=0.0)
    carbon = inputs.get("fc", 1e-4)
    chemistry.abund = np.array([[0.5, 0, 0, carbon, carbon, 0, 0, 1]]).T
    physicscore.density = [inputs.get("initialdens")]
    return [-1 if "reltl" in inputs else 0]
"""


@pytest.fixture(scope="module")
def package(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site") / "uclchem"
    folder.mkdir()
    (folder / "__init__.py").write_text("from . import model")
    (folder / "model.py").write_text(MODEL)
    (folder.parent / "uclchemwrap.py").write_text(WRAP)
    for name in ("species.csv", "reactions.csv"):
        (folder / name).touch()
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder.parent)
        yield folder


def make(**settings):
    return UclchemChemistry(ChemistrySettings(**{"network": "uclchem", **settings}))


@pytest.fixture(scope="module")
def static(package):
    return make(cloud="static", time_limit=3)


@pytest.fixture(scope="module")
def collapse(package):
    return make()


def test_without_uclchem_one_message_links_to_its_guide(tmp_path, monkeypatch):
    (tmp_path / "uclchem").mkdir()  # a bare folder of that name is not the package
    monkeypatch.setattr(sys, "path", [str(tmp_path)])
    assert installed.network_folder() is None
    with pytest.raises(InputError, match=r"not installed.*https://uclchem\.github\.io") as caught:
        make()
    assert len(caught.value.faults) == 1


@pytest.mark.parametrize(
    ("source", "words"),
    [("raise ImportError('libgfortran is missing')", "libgfortran"), ("", "neither 3.5 nor 4.0")],
)
def test_a_broken_or_old_build_is_explained(tmp_path, monkeypatch, source, words):
    (tmp_path / "uclchem.py").write_text(source)
    (tmp_path / "uclchemwrap.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=words):
        make()


def test_the_package_is_found_without_importing_it(package, static):
    assert installed.network_folder() == package
    assert static.species == ("H2", "@H2", "C", "C+", "E-")
    assert "uclchem" not in sys.modules


@pytest.mark.parametrize("temperature", [12, 28], ids=["whole steps", "steps cut short"])
def test_any_age_is_reached_between_output_times(static, temperature):
    ages = (0.0, 3.7e3, 1.49e5, 2.6e5)
    track = Track({"carbon": 2e-4, "temperature": temperature}, "age", ages, history=True)
    (result,) = pickle.loads(pickle.dumps(static)).run([track])
    reached = -1e5 * np.log(result.abundances[:, 3] / 2e-4)
    assert reached == pytest.approx(ages, rel=1e-9)
    assert result.history[-1, 0] == pytest.approx(ages[-1])
    assert (np.diff(result.history[:, 0]) > 0).all()
    assert (result.history[-1, 2:] == result.abundances[-1]).all()


@pytest.mark.parametrize(
    ("fault", "words"),
    [
        (21, "ran out of time"),
        (22, "crashed"),
        (23, "stopped"),
        (24, "conserve C"),
        (25, "conserve charge"),
        (26, "buried"),
        (27, "error -5"),
    ],
)
def test_a_bad_model_fails_alone(static, fault, words):
    bad, good = static.run([Track({"temperature": t}, "age", (1e5,)) for t in (fault, 12)])
    assert words in bad.failures[0]
    assert bad.transient is (fault == 21)
    assert np.isnan(bad.abundances).all()
    assert good.failures == (None,)


def test_a_collapse_that_misses_its_density_has_failed(collapse):
    (result,) = collapse.run([Track({}, "density", (1e5,))])
    assert "did not end at the density" in result.failures[0]


@pytest.mark.parametrize(("initial", "final", "rate"), [(100, 1e3, 1), (300, 1e8, 0.5)])
def test_collapse_time_matches_direct_integration(initial, final, rate):
    def seconds_per_e_fold(log_n, _):
        n = np.exp(log_n)
        fall = np.sqrt(8.4e-30 * initial * ((n / initial) ** 0.33 - 1))
        return [n / (rate * (n**4 / initial) ** 0.33 * fall)]

    span = np.log([1.001 * initial, final])
    expected = solve_ivp(seconds_per_e_fold, span, [0], rtol=1e-9, atol=1).y[0, -1]
    assert collapse_seconds(initial, final, rate) == pytest.approx(expected, rel=2e-6)


def test_what_uclchem_cannot_honour_is_refused_together(collapse):
    collapse.check({"temperature": (10, 30), "density": (1e4, 1e8), "cr_desorption_yield": (0, 0)})
    ranges = {
        "water_branching": (0.5, 0.5),
        "temperature": (9, 30),
        "cr_desorption_yield": (0, 1e5),
    }
    with pytest.raises(InputError) as caught:
        collapse.check(ranges)
    assert [fault.key for fault in caught.value.faults] == [f"parameters.{n}" for n in ranges]


def test_the_output_records_what_applies(static):
    assert np.isnan(static.defaults["cr_desorption_yield"])
    assert "overwrites phi" in static.description["cr_desorption_yield"]
    assert static.description["h2_encounter_desorption"].startswith("off")


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"network": "starter"}, "network that it was built with"),
        ({"options": {"initialTemp": 20}}, "parameters.temperature"),
        ({"options": {"outputFile": "x"}}, "cache"),
        ({"options": {"reltol": 1, "relTol": 2}}, "twice"),
        ({"options": {"reltol": [1]}}, "Give a number"),
        ({"options": {"alpha": {"one": 1}}}, "reaction numbers"),
        ({"options": {"alpha": {"2": 1}}}, "up to 1"),
        ({"options": {"reltl": 1}}, "Did you mean reltol"),
    ],
)
def test_bad_settings_are_refused(package, settings, words):
    with pytest.raises(InputError, match=words):
        make(**settings)


def test_the_fingerprint_follows_the_settings_and_the_build(package, static, collapse):
    assert make(time_limit=5).fingerprint == collapse.fingerprint
    engines = [static, collapse, make(options={"reltol": 1e-6}), make(h2_desorption_limit=1500)]
    with Path(package.parent, "uclchemwrap.py").open("a") as file:
        file.write("# rebuilt")
    assert len({engine.fingerprint for engine in (*engines, make())}) == 5
