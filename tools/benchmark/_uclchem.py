"""UCLCHEM 3.5 as its users run it: one call of `model.cloud`, at its default tolerances."""

import math
from importlib.util import find_spec
from time import process_time
from typing import NamedTuple

from hpcmcmc.chemistry.uclchem import inputs
from hpcmcmc.chemistry.uclchem.timing import collapse_seconds
from hpcmcmc.child import Child
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.units import YEAR, Floats

NAME = "UCLCHEM 3.5.5"
INSTALLED = find_spec("uclchem") is not None
TIME_LIMIT = 20.0  # seconds. A few clouds take minutes, and would flatter every ratio
_YEAR = 3.16e7
_CHILD = Child("uclchem")


class Model(NamedTuple):
    cloud: dict[str, float]  # with the age or density at which UCLCHEM really stopped
    seconds: float
    abundances: Floats


def model(cloud: dict[str, float]) -> Model | None:
    """None if it fails or runs out of time. A cloud with an `age` is static."""
    return _CHILD.call(_model, cloud, time_limit=TIME_LIMIT).value


def _model(cloud: dict[str, float]) -> Model | None:
    import uclchem
    from uclchemwrap import defaultparameters

    whole = {name: parameter.default for name, parameter in PARAMETERS.items()} | cloud
    static = "age" in cloud
    initial = whole["density" if static else "initial_density"]
    seconds = whole["age"] * YEAR + collapse_seconds(
        initial, whole["density"], whole["collapse_rate"]
    )
    # Aim just short of the last output time that the cloud reaches; it then runs on to that.
    years = seconds / _YEAR * (1 + 1e-4)
    spacing = 10 ** (min(math.floor(math.log10(years)), 6) - 1)
    motion = {"initialdens": initial, "finaldens": 1e12, "endatfinaldensity": False}
    motion |= {"freefall": not static, "freefallfactor": whole["collapse_rate"]}
    motion["finaltime"] = years // spacing * spacing * (1 - 1e-4)
    defaultparameters.enforcechargeconservation = True
    start = process_time()
    physics, chemistry, *_, flag = uclchem.model.cloud(
        inputs.for_cloud(whole) | motion, return_array=True
    )
    seconds = process_time() - start
    if flag < 0:
        return None
    years, density = map(float, physics[-1, 0, :2])
    reached = {"age": years * _YEAR / YEAR} if static else {"density": density}
    return Model(cloud | reached, seconds, chemistry[-1, 0, :-2])  # without its two sums
