"""What runs in the child process: the only module that imports UCLCHEM.

UCLCHEM stops only at its output times, which are up to 1e5 years apart. A collapse is made to end
on one by a slight change of its rate, and an age is made up of runs that each end on one.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from importlib import metadata
from typing import Any

import numpy as np

from hpcmcmc.chemistry.uclchem.timing import collapse_seconds
from hpcmcmc.units import YEAR, Floats

MAX_NUDGE = 0.05  # of the collapse rate
_AGE_TOLERANCE = 0.005
_DENSITY_TOLERANCE = 0.02
_ROUNDING = 1e-6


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
    """Whether UCLCHEM can take one step with these inputs."""
    try:
        _run(inputs, _output_times(0)[0], None)
    except _ModelError:
        return False
    return True


def model(inputs: Mapping[str, Any], cloud: Mapping[str, float], collapses: bool) -> Floats | str:
    """Rows of (years, density, *species) that end at the cloud, or why there are none."""
    try:
        rows = _collapse(inputs, cloud) if collapses else None
        static = {**inputs, "freefall": False, "initialdens": float(cloud["density"])}
        age = remaining = cloud["age"] * YEAR
        while remaining > _AGE_TOLERANCE * age or rows is None:
            times = _output_times(remaining + _AGE_TOLERANCE * age)
            leg = _run(
                static, times[max(0, len(times) - 2)], None if rows is None else rows[-1, 2:]
            )
            remaining -= leg[-1, 0]
            if rows is None:
                rows = leg
            else:
                leg[:, 0] += rows[-1, 0]
                rows = np.vstack([rows, leg])
    except _ModelError as error:
        return str(error)
    rows[:, 0] /= YEAR
    return rows


def _collapse(inputs: Mapping[str, Any], cloud: Mapping[str, float]) -> Floats:
    initial, final = float(cloud["initial_density"]), float(cloud["density"])
    rate = float(cloud["collapse_rate"])
    duration = collapse_seconds(initial, final, rate)
    end = min(_output_times(duration), key=lambda time: abs(time - duration))
    if abs(duration / end - 1) > MAX_NUDGE:
        raise _ModelError("the collapse is too short to end on one of UCLCHEM's output times")
    falling = {
        "freefall": True,
        "freefallfactor": rate * duration / end,
        "initialdens": initial,
        "finaldens": final * (1 + 2 * _DENSITY_TOLERANCE),  # out of reach: time ends the run
    }
    rows = _run({**inputs, **falling}, end, None)
    if abs(rows[-1, 1] / final - 1) > _DENSITY_TOLERANCE:
        raise _ModelError("UCLCHEM's solver cut a step short, and missed the end of the collapse")
    return rows


def _output_times(seconds: float) -> list[float]:
    """UCLCHEM's output times up to the first after `seconds`. Builds differ, so it is asked."""
    from uclchemwrap import cloud_mod, constants, physicscore

    times = [0.0]
    while times[-1] <= seconds:
        physicscore.timeinyears = times[-1] / constants.seconds_per_year
        cloud_mod.updatetargettime()
        times.append(float(physicscore.targettime))
    return times[1:]


def _run(inputs: Mapping[str, Any], end: float, start: Floats | None) -> Floats:
    """Rows of (seconds, density, *species) after time 0 and up to `end`, an output time."""
    import uclchem
    from uclchemwrap import constants, defaultparameters

    year = float(constants.seconds_per_year)
    room = 2 * len(_output_times(end)) + 50  # a struggling solver adds outputs
    # 3.5 refuses this in the dictionary.
    defaultparameters.enforcechargeconservation = True
    if _major() == 4:  # it stops before passing finalTime
        inputs = {**inputs, "finaltime": end * (1 + _ROUNDING) / year}
        cloud = uclchem.model.Cloud(
            inputs, starting_chemistry=start, timepoints=room, run_type="external"
        )
        if start is not None:  # run in this process, 4.0rc4 looks for it here and not where it is
            vars(cloud)["starting_chemistry_array"] = start[np.newaxis]
        try:
            cloud.run()
        except RuntimeError as error:
            raise _ModelError(str(error).partition(":")[0]) from None
        physics, abundances = cloud.physics_array, cloud.chemical_abun_array
    else:  # it stops once it has passed finalTime
        inputs = {**inputs, "finaltime": end * (1 - _ROUNDING) / year}
        try:
            physics, abundances, _, _, flag = uclchem.model.cloud(
                inputs, return_array=True, starting_chemistry=start, timepoints=room
            )
        except IndexError:  # from looking for the last of no outputs
            raise _ModelError("UCLCHEM took no step") from None
        if flag < 0:
            raise _ModelError(f"UCLCHEM error (code {flag})")
    rows = np.column_stack([physics[:, 0, 0] * year, physics[:, 0, 1], abundances[:, 0]])
    rows = rows[(rows[:, 0] > 0) & (rows[:, 0] <= end * (1 + _ROUNDING))]
    if not len(rows):
        raise _ModelError("UCLCHEM took no step")
    return rows
