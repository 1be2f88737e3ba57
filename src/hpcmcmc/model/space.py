"""Which quantities a configuration fixes or frees, and how they reach each gas component."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hpcmcmc.config.ranges import scale_of
from hpcmcmc.config.schema import Config, Range
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.molecules.names import parse_name
from hpcmcmc.parameters import PARAMETERS, RATIOS, Parameter
from hpcmcmc.units import Floats

SECOND = "_2"  # ends the names of the second component's own parameters
_COLLAPSE_ONLY = ("initial_density", "collapse_rate")


@dataclass(frozen=True)
class Slot:
    """One number of the problem: fixed, free, or unset (NaN)."""

    name: str
    key: str  # where the configuration sets it
    parameter: Parameter
    setting: float | Range


class Space:
    """Maps the unit cube to the free parameters, and those to every component's quantities.

    A *cloud* is one component's row of `quantities`: the chemistry parameters first, then the
    other parameters, then the molecules' ratios.
    """

    def __init__(self, config: Config, defaults: Mapping[str, float]) -> None:
        self.slots = {slot.name: slot for slot in _slots(config, defaults)}
        ratios = sorted(name for name, slot in self.slots.items() if slot.parameter.name in RATIOS)
        self.quantities = (*PARAMETERS, *ratios)
        self.components = [self.quantities]
        if config.second_component:
            own = config.second_component
            self.components.append(tuple(q + SECOND if q in own else q for q in self.quantities))
        self.free = {n: s.setting for n, s in self.slots.items() if isinstance(s.setting, Range)}
        self.names = tuple(self.free)
        self.scales = [scale_of(self.slots[n].parameter, r) for n, r in self.free.items()]
        self.low = np.array([free.min for free in self.free.values()])
        self.high = np.array([free.max for free in self.free.values()])
        self._log = np.array([scale == "log" for scale in self.scales], dtype=bool)
        self._start = self.scaled(self.low)
        self._width = self.scaled(self.high) - self._start
        settings = [slot.setting for slot in self.slots.values()]
        self._fixed = np.array([math.nan if isinstance(s, Range) else s for s in settings])
        self._position = {name: index for index, name in enumerate(self.slots)}
        self._free_positions = self._positions(self.names)
        self._layout = np.array([self._positions(names) for names in self.components])

    def _positions(self, names: Iterable[str]) -> np.ndarray:
        return np.array([self._position[name] for name in names], dtype=np.intp)

    @property
    def fixed(self) -> dict[str, float]:
        """Every quantity that is set and not free."""
        values = zip(self.slots, self._fixed.tolist(), strict=True)
        return {name: value for name, value in values if not math.isnan(value)}

    def scaled(self, points: Floats) -> Floats:
        """Physical values in each parameter's own scale: log10, or as they are."""
        return np.log10(points, out=points.astype(float), where=self._log)

    def unit(self, points: Floats) -> Floats:
        return (self.scaled(points) - self._start) / self._width

    def physical(self, unit: Floats) -> Floats:
        points = self._start + self._width * unit
        np.power(10.0, points, out=points, where=self._log)
        return np.minimum(np.maximum(points, self.low), self.high)

    def clouds(self, points: Floats, names: Sequence[str] | None = None) -> Floats:
        """(points, components, quantities), from columns for `names`, or else the free ones."""
        table = np.empty((len(points), len(self._fixed)))
        table[:] = self._fixed
        table[:, self._free_positions if names is None else self._positions(names)] = points
        return table[:, self._layout]


def _slots(config: Config, defaults: Mapping[str, float]) -> Iterator[Slot]:
    """In the order of the file, which becomes that of the chain's columns."""
    given = dict(config.parameters)
    for name, parameter in PARAMETERS.items():
        default = defaults.get(name, parameter.default)
        given.setdefault(name, math.nan if default is None else float(default))
    for section, suffix, settings in (
        ("parameters", "", given),
        ("second_component", SECOND, config.second_component),
    ):
        for name, setting in settings.items():
            key = f"{section}.{name}"
            if config.chemistry.cloud == "static" and name in _COLLAPSE_ONLY:
                if isinstance(setting, Range):
                    raise InputError(Fault("A static cloud does not collapse. Remove it.", key=key))
                setting = math.nan
            yield Slot(name + suffix, key, PARAMETERS[name], setting)
    yield from _ratio_slots(config)


def _ratio_slots(config: Config) -> Iterator[Slot]:
    seen: dict[str, str] = {}
    for molecule, settings in config.molecules.items():
        for ratio, parameter in RATIOS.items():
            if (setting := getattr(settings, ratio)) is None:
                continue
            name, key = f"{parse_name(molecule).family}.{ratio}", f"molecules.{molecule}.{ratio}"
            if seen.setdefault(name, key) != key:
                raise InputError(Fault(f"{seen[name]} is the same ratio. Remove one.", key=key))
            yield Slot(name, key, parameter, setting)
