"""The UCLCHEM engine against the real package, where it is installed."""

import csv
import json
import subprocess
import sys

import numpy as np
import pytest

from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.chemistry.uclchem import installed
from hpcmcmc.chemistry.uclchem.engine import UclchemChemistry
from hpcmcmc.chemistry.uclchem.timing import collapse_seconds
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import InputError
from hpcmcmc.units import YEAR

pytestmark = pytest.mark.skipif(
    not installed.package_folder(), reason="UCLCHEM is not installed: users build it from source"
)


def make(**settings):
    return UclchemChemistry(ChemistrySettings(network="uclchem", time_limit=200, **settings))


def test_a_model_is_the_same_alone_as_after_another():
    a = Track({"temperature": 25, "zeta": 5, "cr_desorption_yield": 0}, "age", (1e3,))
    b = Track({"temperature": 14, "density": 2e4}, "age", (2.3e3,), history=True)
    (alone,) = make(cloud="static").run([b])
    first, after = make(cloud="static").run([a, b])
    assert first.failures == alone.failures == (None,)
    assert (alone.abundances == after.abundances).all()
    assert alone.history[-1, 0] == pytest.approx(2.3e3)


def test_a_collapse_ends_at_its_density_with_the_elements_asked_for():
    engine = make()
    cloud = {"temperature": 15, "sulphur": 1e-7, "initial_density": 5e3, "collapse_rate": 2}
    track = Track(cloud, "density", (3.3e4,), history=True)
    (result,) = engine.run([track])
    assert result.history[-1, 1] == pytest.approx(3.3e4, rel=1e-3)
    assert result.history[0, 2 + engine.species.index("S+")] == pytest.approx(1e-7)
    assert np.isfinite(result.abundances).all()


def test_options_reach_uclchem():
    engine = make(cloud="static", options={"metallicity": 0.5})
    (result,) = engine.run([Track({"nitrogen": 1e-4}, "age", (1.0,))])
    assert result.abundances[0, engine.species.index("N")] == pytest.approx(5e-5, rel=1e-3)


def test_changed_coefficients_act_and_the_cloud_is_still_read():
    names = list(
        csv.reader((installed.network_folder() / "reactions.csv").read_text().splitlines())
    )
    off = {str(number): 0.0 for number, row in enumerate(names) if row[:2] == ["HE", "CRP"]}
    options = {"alpha": off | {"1": 1.0}, "beta": {"1": 0.0}}
    track = Track({"helium": 0.05}, "age", (1.0,))
    usual, changed = (
        dict(zip(engine.species, engine.run([track])[0].abundances[0], strict=True))
        for engine in (make(cloud="static"), make(cloud="static", options=options))
    )
    assert changed["HE"] == pytest.approx(0.05)
    assert changed["HE+"] < 0.7 * usual["HE+"]


def test_options_that_uclchem_cannot_read_are_refused_together():
    with pytest.raises(InputError, match="Did you mean reltol") as caught:
        make(options={"reltl": 1e-6, "omega": "high", "abstol_min": 1e-20})
    assert len(caught.value.faults) == 2


def test_an_age_follows_the_collapse_at_the_final_density():
    cloud = {"temperature": 20, "initial_density": 2e4, "density": 3e4, "collapse_rate": 10}
    (result,) = make().run([Track(cloud, "age", (1.3e4,), history=True)])
    collapse = collapse_seconds(2e4, 3e4, 10) / YEAR
    years, density = result.history[:, :2].T
    assert years[-1] == pytest.approx(collapse + 1.3e4)
    assert density[years > collapse + 1] == pytest.approx(3e4)


def test_stepping_gives_what_uclchems_own_cloud_model_gives():
    script = """
import json, uclchem, uclchemwrap
uclchemwrap.defaultparameters.enforcechargeconservation = True
inputs = {"initialTemp": 18, "initialDens": 3e4, "zeta": 4, "h2desorb": True}
if hasattr(uclchem.model, "Cloud"):
    x = uclchem.model.Cloud(inputs | {"finalTime": 3.01e4}).chemical_abun_array
else:
    x = uclchem.model.cloud(inputs | {"finalTime": 2.99e4}, return_array=True)[1]
print(json.dumps(x[-1, 0, :-2].tolist()))
"""
    plain = subprocess.run([sys.executable, "-c", script], capture_output=True, check=True)
    track = Track({"temperature": 18, "density": 3e4, "zeta": 4}, "age", (3e4 * 3.16e7 / YEAR,))
    (result,) = make(cloud="static").run([track])
    # 4.0 raises even a static cloud's density by 0.1%, which the engine undoes.
    expected = json.loads(plain.stdout.splitlines()[-1])
    assert result.abundances[0] == pytest.approx(expected, rel=0.01, abs=1e-14)
