"""Form fields, each showing one setting as text and writing it back.

Only a field whose text has changed is written, so a file keeps its order, its unset defaults and
all that no page shows. Whether a value will do is for the configuration's own validation to say.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from pydantic import ValidationError

from hpcmcmc.config.load import parse_config
from hpcmcmc.config.ranges import scale_of
from hpcmcmc.config.schema import Range
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.numerals import Numerals
from hpcmcmc.parameters import Parameter
from hpcmcmc.report.wording import number
from hpcmcmc.web.settings import Key, Settings, lookup, put

Texts: TypeAlias = Mapping[str, str]  # by input's name

_FLAGS = {"true": True, "false": False}
_NORMAL = ("normal", "log-normal")


def text_of(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and math.isfinite(value) and float(number(value, 12)) == value:
        return number(value, 12)
    return "" if value is None else str(value)


def _number(text: str, name: str, faults: list[Fault]) -> float | None:
    if not text:
        return None
    if text.isascii() and text.isdecimal() and len(text) < 20:
        return int(text)  # a float would round a large seed
    try:
        return Numerals().number(text)
    except InputError as error:
        faults.append(Fault(str(error), key=name))
        return None


def whole_number(text: str, name: str, most: float = math.inf) -> int:
    """A count that is typed into a page but is no setting."""
    value = _number(text.strip(), name, [])
    if value is None or value % 1 or not 1 <= value <= most:
        limits = "above 0" if most == math.inf else f"from 1 to {most}"
        raise InputError(Fault(f"Give a whole number {limits}.", key=name))
    return int(value)


@dataclass(frozen=True)
class Field:
    """A number, a text, or one of `choices` (labels by value) and nothing else."""

    key: Key
    label: str
    hint: str = ""
    default: Any = None
    choices: Mapping[str, str] = field(default_factory=dict)
    numeric: bool = True

    @property
    def name(self) -> str:
        return ".".join(self.key)

    @property
    def placeholder(self) -> str:
        return text_of(self.default)

    def show(self, settings: Settings) -> Texts:
        default = self.default if self.choices else None  # otherwise a placeholder shows it
        return {self.name: text_of(lookup(settings, self.key, default))}

    def write(self, texts: Texts, settings: Settings, faults: list[Fault]) -> None:
        text = texts[self.name]
        value: Any = None
        if text in self.choices:
            value = _FLAGS.get(text, text or None)
        elif self.choices:
            faults.append(Fault("That is not offered here. Choose from the list.", key=self.name))
        else:
            value = _number(text, self.name, faults) if self.numeric else text or None
        put(settings, self.key, value)


@dataclass(frozen=True)
class ParameterField:
    """A parameter: fixed, free with a range and a prior, or left blank at its default."""

    key: Key
    parameter: Parameter
    label: str
    placeholder: str

    @property
    def name(self) -> str:
        return ".".join(self.key)

    def show(self, settings: Settings) -> Texts:
        setting = lookup(settings, self.key)
        free = setting if isinstance(setting, dict) else {}
        parts = {part: free.get(part) for part in ("min", "max", "mean", "sigma", "step")} | {
            "mode": "free" if free else "fixed",
            "value": None if free else setting,
            "prior": self._prior(free),
        }
        return {f"{self.name}.{part}": text_of(value) for part, value in parts.items()}

    def _prior(self, free: Settings) -> str:
        if free.get("prior") in _NORMAL:
            return free["prior"]
        scale = self.parameter.scale
        with suppress(ValidationError):
            scale = scale_of(self.parameter, Range.model_validate(free))
        return "log-uniform" if scale == "log" else "uniform"

    def write(self, texts: Texts, settings: Settings, faults: list[Fault]) -> None:
        def read(part: str) -> float | None:
            return _number(texts[f"{self.name}.{part}"], f"{self.name}.{part}", faults)

        if texts[f"{self.name}.mode"] != "free":
            put(settings, self.key, read("value"))
            return
        before, prior = lookup(settings, self.key), texts[f"{self.name}.prior"]
        free = dict(before) if isinstance(before, dict) else {}
        same_prior = bool(free) and prior == self._prior(free)
        for part in ("min", "max", "step", "mean", "sigma"):
            used = prior in _NORMAL or part not in ("mean", "sigma")
            put(free, (part,), read(part) if used else None)
        if not same_prior or prior != self._prior(free):  # a new min may imply another scale
            free.pop("scale", None)
            free["prior"] = prior
        put(settings, self.key, free)


AnyField: TypeAlias = Field | ParameterField


def texts_of(fields: Sequence[AnyField], settings: Settings) -> dict[str, str]:
    return {name: text for field in fields for name, text in field.show(settings).items()}


def edited(fields: Sequence[AnyField], settings: Settings, typed: Texts) -> Settings:
    """A copy of `settings` with what was typed. Raises the faults of these fields, together."""
    changed, faults = deepcopy(settings), list[Fault]()
    for each in fields:
        shown = each.show(settings)
        texts = {name: typed.get(name, text).strip() for name, text in shown.items()}
        if texts != shown:
            each.write(texts, changed, faults)
    unread = {fault.key for fault in faults}
    faults += [fault for fault in _own_faults(fields, changed) if fault.key not in unread]
    if faults:
        raise InputError(*faults)
    return changed


def _own_faults(fields: Sequence[AnyField], settings: Settings) -> Iterator[Fault]:
    try:
        parse_config(settings)
    except InputError as error:
        yield from (fault for fault in error.faults if anchor(fault.key, fields))


def anchor(key: str, fields: Sequence[AnyField]) -> str | None:
    """The field beside which a fault belongs: its own, or the first of the table that it names."""
    for each in fields:
        within = f"{key}.".startswith(f"{each.name}.")
        if within or (isinstance(each, Field) and "." in key and each.name.startswith(f"{key}.")):
            return each.name
    return None
