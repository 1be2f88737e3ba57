"""What runs in the child process: the only module that imports UCLCHEM.

UCLCHEM's cloud model stops only at its output times, which are up to 1e5 years apart, and updates
Av only there. So that model is used to set a cloud up, and its loop is then continued from here,
through the routines that the build exposes, with stops added where the cloud needs them.
"""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from hpcmcmc.chemistry.uclchem.timing import collapse_seconds
from hpcmcmc.units import YEAR, Floats

_STOPS_A_DECADE = 10  # of density, in a collapse
_DENSITY_TOLERANCE = 0.02
_FIRST_STEP = 1e-7  # years, as UCLCHEM takes it
_SOLVER_CALLS = 100  # in one step; UCLCHEM gives up after ten


class _ModelError(Exception):
    """Why a model has no result."""


@dataclass(frozen=True)
class Build:
    """What the installed UCLCHEM says of itself."""

    version: str
    major: int | None  # which interface it has; None: neither 3.5's nor 4.0's
    species: tuple[str, ...] = ()  # with its sums, BULK and SURFACE
    settings: tuple[str, ...] = ()
    reactions: int = 0


def _major() -> int | None:
    import uclchem
    import uclchemwrap

    if not hasattr(getattr(uclchemwrap, "defaultparameters", None), "enforcechargeconservation"):
        return None
    return 4 if hasattr(uclchem.model, "Cloud") else 3


def describe() -> Build:
    import uclchemwrap

    version = next((d.version for d in metadata.distributions(name="uclchem")), "unknown")
    if not (major := _major()):
        return Build(version, None)
    species = tuple(name.decode().strip() for name in uclchemwrap.network.specname)
    settings = tuple(dir(uclchemwrap.defaultparameters))
    return Build(version, major, species, settings, len(uclchemwrap.network.alpha))


def accepts(inputs: Mapping[str, Any]) -> bool:
    """Whether UCLCHEM can take its first step with these inputs."""
    try:
        _start(inputs)
    except _ModelError:
        return False
    return True


def model(inputs: Mapping[str, Any], cloud: Mapping[str, float], collapses: bool) -> Floats | str:
    """Rows of (years, density, *species) that end at the cloud, or why there are none."""
    try:
        return np.array(list(_evolve(inputs, cloud, collapses)))
    except _ModelError as error:
        return str(error)


def _evolve(
    inputs: Mapping[str, Any], cloud: Mapping[str, float], collapses: bool
) -> Iterator[Floats]:
    from uclchemwrap import defaultparameters, physicscore

    final, rate = float(cloud["density"]), float(cloud["collapse_rate"])
    initial = min(float(cloud["initial_density"]), final) if collapses else final
    duration = collapse_seconds(initial, final, rate)
    # finalDens is out of reach, since a sudden stop there would trouble the solver.
    fall = {"freefall": duration > 0, "freefallfactor": rate, "finaldens": 2 * final}
    _start({**inputs, **fall, "initialdens": initial})
    yield _row()
    if duration:
        stops = math.ceil(_STOPS_A_DECADE * math.log10(final / initial))
        for density in np.geomspace(initial, final, stops + 1)[1:]:
            yield from _advance(collapse_seconds(initial, density, rate))
        if abs(physicscore.density[0] / final - 1) > _DENSITY_TOLERANCE:
            raise _ModelError("UCLCHEM's collapse did not end at the density that it should")
    defaultparameters.freefall = False
    physicscore.density[0] = final
    yield from _advance(duration + cloud["age"] * YEAR)


def _start(inputs: Mapping[str, Any]) -> None:
    """Run UCLCHEM's own cloud model for its first step, which leaves everything set up."""
    import uclchem
    from uclchemwrap import defaultparameters, physicscore

    defaultparameters.enforcechargeconservation = True  # 3.5 refuses this in the dictionary
    try:
        if _major() == 4:  # it stops before finalTime, and 3.5 after it
            inputs = {**inputs, "finaltime": 2 * _FIRST_STEP}
            uclchem.model.Cloud(inputs, timepoints=_SOLVER_CALLS, run_type="external").run()
        else:
            inputs = {**inputs, "finaltime": _FIRST_STEP / 2}
            _check(uclchem.model.cloud(inputs, return_array=True, timepoints=_SOLVER_CALLS)[-1])
    except (RuntimeError, IndexError):  # 4.0's report, and 3.5's look for the last of no outputs
        raise _ModelError("UCLCHEM could not set the cloud up") from None
    physicscore.dstep = 1  # its loop over the one point has left this at 2


def _advance(end: float) -> Iterator[Floats]:
    """Step to `end` seconds, by way of UCLCHEM's own output times."""
    from uclchemwrap import chemistry, cloud_mod, constants, defaultparameters, physicscore

    while (now := float(defaultparameters.currenttime)) < end * (1 - 1e-12):
        physicscore.currenttimeold = now
        physicscore.timeinyears = now / constants.seconds_per_year
        cloud_mod.updatetargettime()
        physicscore.targettime = min(float(physicscore.targettime), end)
        if _major() == 4:  # through Python, its optional record of the solver is compulsory
            from uclchem.constants import N_DVODE_STATS

            chemistry.solver_stats_counter = 0
            record = np.zeros((_SOLVER_CALLS, 1, N_DVODE_STATS), order="F")
            _check(chemistry.updatechemistry(record, _SOLVER_CALLS, 1))
        else:
            _check(chemistry.updatechemistry())
        physicscore.timeinyears = physicscore.targettime / constants.seconds_per_year
        physicscore.coreupdatephysics()
        cloud_mod.updatephysics()
        yield _row()


def _check(flag: int) -> None:
    if flag < 0:
        raise _ModelError(f"UCLCHEM's solver failed (error {flag})")


def _row() -> Floats:
    from uclchemwrap import chemistry, defaultparameters, network, physicscore

    state = defaultparameters.currenttime / YEAR, physicscore.density[0]
    return np.concatenate([state, chemistry.abund[: len(network.specname), 0]])
