"""Our parameters and settings under UCLCHEM's names."""

from collections.abc import Mapping
from typing import Any

from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.parameters import ELEMENTS

_PARAMETERS = {
    "temperature": "initialtemp",
    "zeta": "zeta",
    "uv": "radfield",
    "radius": "rout",
    "edge_av": "baseav",
    "freeze_out": "freezefactor",
    "h2_desorption_yield": "epsilon",
    "uv_desorption_yield": "uv_yield",
    **{name: f"f{symbol.lower()}" for symbol, name in ELEMENTS.items() if name != "iron"},
}
_LIMITS = {
    "h2_desorption_limit": "ebmaxh2",
    "cr_desorption_limit": "ebmaxcr",
    "uv_desorption_limit": "ebmaxuvcr",
}
# Options that would contradict something of ours, and what to set instead.
_REPLACED = {
    **{theirs: f"parameters.{ours}" for ours, theirs in _PARAMETERS.items()},
    **{theirs: f"chemistry.{ours}" for ours, theirs in _LIMITS.items()},
    **dict.fromkeys(("finaldens", "endatfinaldensity", "parcelstoppingmode"), "parameters.density"),
    **dict.fromkeys(("finaltime", "currenttime"), "parameters.age"),
    **dict.fromkeys(("phi", "crdesorb"), "parameters.cr_desorption_yield"),
    **dict.fromkeys(("rin", "points"), "parameters.radius"),
    "initialdens": "parameters.initial_density",
    "freefallfactor": "parameters.collapse_rate",
    "freefall": "chemistry.cloud",
    "h2encounterdesorption": "chemistry.h2_encounter_desorption",
}
# 4.0 integrates the density loosely, which would miss the end of a collapse by hundreds of years.
_DENSITY_TOLERANCES = {"reltol_phys": 1e-8, "abstol_phys_factor": 1e-10, "abstol_nh_min": 1e-8}


def options(settings: ChemistrySettings) -> dict[str, Any]:
    """The user's own UCLCHEM settings, in lower case as UCLCHEM reads them."""
    passed: dict[str, Any] = {}
    faults = []
    for given, value in settings.options.items():
        key = given.lower()
        if problem := _problem(key, value, passed):
            faults.append(Fault(problem, key=f"chemistry.options.{given}"))
        elif isinstance(value, dict):
            passed[key] = dict(sorted((int(number), v) for number, v in value.items()))
        else:
            passed[key] = value
    if faults:
        raise InputError(*faults)
    return passed


def _problem(key: str, value: Any, earlier: Mapping[str, Any]) -> str | None:
    if key in _REPLACED:
        return f"hpcmcmc sets this itself. Use {_REPLACED[key]}."
    if key == "enforcechargeconservation":
        return "Charge is always conserved. Remove it."
    if key.endswith("file") or key == "outspecies":
        return "Models are kept in the cache, not in UCLCHEM's files. Remove it."
    if key in earlier:
        return "This is given twice, in different letter case. Keep one."
    if isinstance(value, dict):
        if value and all(str(number).isdecimal() and int(number) > 0 for number in value):
            return None
        return "Give reaction numbers and their coefficients, such as { 12 = 1e-10 }."
    if not isinstance(value, bool | int | float | str):
        return "Give a number, a word, true or false."
    return None


def for_every_model(settings: ChemistrySettings, major: int) -> dict[str, Any]:
    """What the settings tell this major version of UCLCHEM."""
    fixed = {theirs: getattr(settings, ours) for ours, theirs in _LIMITS.items()}
    fixed["h2desorb"] = True
    if major >= 4:
        fixed |= _DENSITY_TOLERANCES | {"h2encounterdesorption": settings.h2_encounter_desorption}
    return fixed | options(settings)


def for_cloud(cloud: Mapping[str, float]) -> dict[str, Any]:
    """All of a cloud's parameters but its density and timing."""
    # UCLCHEM parses the dictionary's text, in which a NumPy number would be "np.float64(1)".
    named: dict[str, Any] = {theirs: float(cloud[ours]) for ours, theirs in _PARAMETERS.items()}
    return named | {"crdesorb": bool(cloud.get("cr_desorption_yield") != 0)}
