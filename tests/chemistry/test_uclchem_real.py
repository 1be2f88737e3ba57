"""The UCLCHEM engine against the real package, where it is installed."""

import numpy as np
import pytest

from hpcmcmc.chemistry.protocol import Track
from hpcmcmc.chemistry.uclchem import installed
from hpcmcmc.chemistry.uclchem.engine import UclchemChemistry
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import InputError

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
    assert alone.history[-1, 0] == pytest.approx(2.3e3, rel=0.005)


def test_a_collapse_ends_at_its_density_with_the_elements_asked_for():
    engine = make()
    track = Track({"temperature": 15, "sulphur": 1e-7}, "density", (3.3e4,), history=True)
    (result,) = engine.run([track])
    assert result.history[-1, 1] == pytest.approx(3.3e4, rel=1e-3)
    assert result.history[0, 2 + engine.species.index("S+")] == pytest.approx(1e-7)
    assert np.isfinite(result.abundances).all()


def test_options_reach_uclchem():
    engine = make(cloud="static", options={"metallicity": 0.5})
    (result,) = engine.run([Track({"nitrogen": 1e-4}, "age", (1.0,))])
    assert result.abundances[0, engine.species.index("N")] == pytest.approx(5e-5, rel=1e-3)


def test_options_that_uclchem_cannot_read_are_refused_together():
    with pytest.raises(InputError, match="Did you mean reltol") as caught:
        make(options={"reltl": 1e-6, "omega": "high", "abstol_min": 1e-20})
    assert len(caught.value.faults) == 2
