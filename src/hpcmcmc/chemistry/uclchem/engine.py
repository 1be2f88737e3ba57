"""The installed UCLCHEM 3.5 or 4.0, made to model the same cloud as the built-in engine."""

import hashlib
import logging
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache
from pathlib import Path

import numpy as np

from hpcmcmc.chemistry.network.formula import composition
from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.chemistry.uclchem import driver, inputs, installed
from hpcmcmc.chemistry.uclchem.soundness import unsound
from hpcmcmc.child import Child, ChildImportError, Outcome
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import Fault, HpcmcmcError, InputError, suggest
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS, PARAMETERS

log = logging.getLogger(__name__)
_warn_once = cache(log.warning)  # a crosscheck makes several engines

PHYSICS_VERSION = 1  # raise it when a change to this package changes a result
COLDEST = 10.0  # K
_SET_UP_LIMIT = 120.0  # seconds
_SUMS = ("BULK", "SURFACE")
_OR_BUILTIN = 'or use engine = "builtin".'


class UclchemChemistry:
    """Runs each cloud in a fresh copy of the imported UCLCHEM, in a child process."""

    batch_size = 1
    sweeps = False

    def __init__(self, settings: ChemistrySettings) -> None:
        self._child = Child("uclchem")
        self._time_limit = settings.time_limit
        self._collapses = settings.cloud == "collapse"
        folder, self._build = self._find()
        if settings.network != "uclchem" and Path(settings.network) != folder.resolve():
            message = 'UCLCHEM runs the network that it was built with. Set network = "uclchem".'
            raise InputError(Fault(message, key="chemistry.network"))
        major = self._build.major or 0
        self._inputs = inputs.for_every_model(settings, major)
        options = inputs.options(settings)
        if faults := list(self._option_faults(options)):
            raise InputError(*faults)

        self.species = tuple(name for name in self._build.species if name not in _SUMS)
        self._has_iron = "FE" in _elements(self.species)
        self.defaults = {"cr_desorption_yield": math.nan} | (
            {"iron": 0.0} if self._has_iron else {}
        )
        digest = installed.build_digest(folder)
        identity = (PHYSICS_VERSION, digest, settings.cloud, sorted(self._inputs.items()))
        self.fingerprint = hashlib.sha256(repr(("uclchem", identity)).encode()).hexdigest()
        encounter = "on" if settings.h2_encounter_desorption else "off"
        if major < 4 and settings.h2_encounter_desorption:
            encounter = "off: UCLCHEM 3.5 has none"
            _warn_once("UCLCHEM 3.5 has no H2 encounter desorption, so models run without it.")
        self.description = {
            "engine": "uclchem",
            "version": f"{self._build.version} ({major}.x interface, build {digest[:12]})",
            "network": f"as built, {len(self.species)} species: {folder}",
            "h2_encounter_desorption": encounter,
            "cr_desorption_yield": "if unset, UCLCHEM's own: it overwrites phi with "
            "G exp(-2.5 Av) sqrt(T) / n(e), held between 1e2 and 1e6",
            "options": ", ".join(f"{key} = {value}" for key, value in options.items()) or "none",
        }

    def _find(self) -> tuple[Path, driver.Build]:
        problem = "UCLCHEM is not installed in this Python environment."
        if folder := installed.package_folder():
            try:
                build = self._ask(driver.describe).value
            except ChildImportError as error:
                problem = f"UCLCHEM is installed but does not work here. {error}."
            else:
                if build and build.major:
                    return folder, build
                problem = f"The UCLCHEM in {folder} is neither 3.5 nor 4.0."
        message = f"{problem} Install 3.5 or 4.0 by its own guide, {installed.GUIDE}, {_OR_BUILTIN}"
        raise InputError(Fault(message, key="chemistry.engine"))

    def _ask(self, function: Callable, *arguments: object) -> Outcome:
        """A quick call of the set-up, to which a model's time limit does not apply."""
        outcome = self._child.call(function, *arguments, time_limit=_SET_UP_LIMIT)
        if outcome.transient:
            raise HpcmcmcError(f"UCLCHEM {outcome.failure} as it started. Try again.")
        return outcome

    def _option_faults(self, options: Mapping[str, object]) -> Iterator[Fault]:
        """Only UCLCHEM knows what its build can read, so it is given the options to try."""
        for key, value in options.items():
            if isinstance(value, dict) and max(value) > self._build.reactions:
                message = f"Give reaction numbers up to {self._build.reactions}."
            elif not self._ask(driver.accepts, {key: value}).value:
                if self._ask(driver.accepts, options).value:  # it needs one of the others
                    continue
                message = f"This UCLCHEM does not take {key} = {value!r}. " + (
                    "Correct the value, or remove it."
                    if key in self._build.settings
                    else suggest(key, self._build.settings)
                )
            else:
                continue
            yield Fault(message, key=f"chemistry.options.{key}")

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        faults = [
            Fault(f"{problem}, {_OR_BUILTIN}", key=f"parameters.{name}")
            for name, problem in self._refusals(ranges)
        ]
        if faults:
            raise InputError(*faults)

    def _refusals(self, ranges: Mapping[str, tuple[float, float]]) -> Iterator[tuple[str, str]]:
        usual = _usual()
        low, high = (usual | {name: ends[i] for name, ends in ranges.items()} for i in (0, 1))
        if "water_branching" in ranges:
            yield "water_branching", "UCLCHEM takes this from its network. Remove it"
        if low["temperature"] < COLDEST:
            yield "temperature", "UCLCHEM switches gas reactions off under 10 K. Start at 10 K"
        if high.get("cr_desorption_yield"):
            yield (
                "cr_desorption_yield",
                "UCLCHEM overwrites phi as it runs. Remove it, set it to 0 for no such desorption",
            )
        if self._has_iron and "iron" in ranges and high["iron"]:
            yield "iron", "UCLCHEM starts without iron, whatever it is told. Remove it"

    def prepare(self) -> None:
        """There is nothing to compile."""

    def run(self, tracks: Sequence[Track]) -> list[TrackResult]:
        return [self._track(track) for track in tracks]

    def _track(self, track: Track) -> TrackResult:
        outcomes = [self._model(_usual() | cloud) for cloud in track.clouds()]
        failed = np.full(len(self.species), np.nan)
        return TrackResult(
            abundances=np.array([failed if o.failure else o.value[-1, 2:] for o in outcomes]),
            failures=tuple(outcome.failure for outcome in outcomes),
            transient=any(outcome.transient for outcome in outcomes),
            history=outcomes[-1].value if track.history else None,
        )

    def _model(self, cloud: Mapping[str, float]) -> Outcome:
        named = self._inputs | inputs.for_cloud(cloud)
        outcome = self._child.call(
            driver.model, named, cloud, self._collapses, time_limit=self._time_limit
        )
        if outcome.output:
            log.debug("UCLCHEM printed:\n%s", outcome.output)
        if outcome.failure:
            return Outcome(failure=f"UCLCHEM {outcome.failure}", transient=outcome.transient)
        if isinstance(outcome.value, str):
            return Outcome(failure=outcome.value)
        rows = outcome.value[:, [True, True, *(name not in _SUMS for name in self._build.species)]]
        failure = unsound(self.species, rows[0, 2:], rows[-1, 2:])
        return Outcome(None if failure else rows, failure)


def _usual() -> dict[str, float]:
    """The parameters' defaults, but for those that UCLCHEM leaves unset."""
    defaults = {name: PARAMETERS[name].default for name in CHEMISTRY_PARAMETERS}
    del defaults["cr_desorption_yield"]
    return {name: value for name, value in defaults.items() if value is not None}


def _elements(species: Sequence[str]) -> set[str]:
    try:
        return {symbol for name in species for symbol in composition(name)[0]}
    except ValueError as error:
        message = f"In UCLCHEM's network, {error}, so conservation cannot be checked. Rename it."
        raise InputError(Fault(message, key="chemistry.network")) from None
