"""Check that each parameter's value or range makes physical sense."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from pydantic import ValidationError

from hpcmcmc.config.schema import Range
from hpcmcmc.errors import Fault, suggest
from hpcmcmc.parameters import PARAMETERS, RATIOS, Parameter, Scale


def scale_of(parameter: Parameter, free: Range) -> Scale:
    """The scale in which a free parameter is sampled."""
    if free.prior in ("log-uniform", "log-normal"):
        return "log"
    if free.scale:
        return free.scale
    return "linear" if free.prior or free.min <= 0 else parameter.scale


def bounds_problem(parameter: Parameter, value: float) -> str | None:
    if parameter.lowest <= value <= parameter.highest:
        return None
    allowed = f"{parameter.lowest:g} to {parameter.highest:g} {parameter.unit}".strip()
    return f"{value:g} is outside {allowed}. Give the value itself, in that range."


def parameter_faults(data: Mapping[str, Any]) -> list[Fault]:
    """Works on unvalidated data, so that these faults are reported along with the schema's."""
    faults = []
    for section in ("parameters", "second_component"):
        for name, setting in _table(data, section).items():
            key = f"{section}.{name}"
            if name in PARAMETERS:
                faults += [Fault(p, key=key) for p in _problems(PARAMETERS[name], setting)]
            else:
                faults.append(Fault(f"Unknown parameter. {suggest(name, PARAMETERS)}", key=key))
    molecules = _table(data, "molecules")
    for molecule in molecules:
        for name, setting in _table(molecules, molecule).items():
            if name in RATIOS:
                key = f"molecules.{molecule}.{name}"
                faults += [Fault(p, key=key) for p in _problems(RATIOS[name], setting)]
    return faults


def _table(data: Mapping[str, Any], key: str) -> Mapping[str, Any]:
    return data[key] if isinstance(data.get(key), dict) else {}


def _problems(parameter: Parameter, setting: Any) -> Iterator[str]:
    if isinstance(setting, int | float):
        if setting == setting and (problem := bounds_problem(parameter, setting)):
            yield problem
        return
    try:
        free = Range.model_validate(setting)
    except ValidationError:
        return  # the schema reports it
    ends = {free.min, free.max, *(free.values or ())}
    yield from filter(None, (bounds_problem(parameter, value) for value in sorted(ends)))
    if free.min > free.max:
        yield f"min ({free.min:g}) is above max ({free.max:g}). Swap them."
    if free.min == free.max:
        yield f"min equals max. To fix it, write {parameter.name} = {free.min:g}."
    if scale_of(parameter, free) == "log" and free.min <= 0:
        yield 'A log scale needs min above 0. Raise min, or set scale = "linear".'
    yield from _prior_problems(free)
    yield from _grid_problems(free)


def _prior_problems(free: Range) -> Iterator[str]:
    if free.prior in ("normal", "log-normal"):
        if free.mean is None or free.sigma is None:
            yield f"A {free.prior} prior needs mean and sigma. Add them."
        elif free.prior == "log-normal" and free.mean <= 0:
            yield "A log-normal prior's mean is its median, not a logarithm. Make it positive."
    elif free.mean is not None or free.sigma is not None:
        yield 'mean and sigma need prior = "normal" or "log-normal". Add it.'
    needed = {"normal": "linear", "log-normal": "log", "log-uniform": "log"}.get(free.prior or "")
    if needed and free.scale not in (None, needed):
        yield f"A {free.prior} prior has a {needed} scale. Remove scale."


def _grid_problems(free: Range) -> Iterator[str]:
    if free.values is None:
        return
    if free.step is not None:
        yield "step and values both set the grid. Remove one."
    if any(a >= b for a, b in pairwise(free.values)):
        yield "The grid's values do not ascend. Sort them, and remove repeats."
    elif not free.values or free.values[0] > free.min or free.values[-1] < free.max:
        yield "The grid's values do not reach from min to max. Add values, or narrow the range."
