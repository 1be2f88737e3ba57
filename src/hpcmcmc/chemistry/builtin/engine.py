"""The built-in engine, as the rest of the package sees it. Only `prepare` imports Numba."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hpcmcmc import __version__
from hpcmcmc.chemistry.builtin.processes import WATER_BRANCHING_NEEDS
from hpcmcmc.chemistry.builtin.start import carriers
from hpcmcmc.chemistry.network.formula import ELECTRON
from hpcmcmc.chemistry.network.reader import read_network
from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.config.schema import ChemistrySettings
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.parameters import ELEMENTS, PARAMETERS

if TYPE_CHECKING:
    from hpcmcmc.chemistry.builtin.tracks import TrackRunner

# Raise it with any change to the equations or the solver that alters a result: it keys the cache.
PHYSICS_VERSION = 1


class BuiltinChemistry:
    """A `ChemistryEngine` for the network in `folder`."""

    batch_size = 8  # the widest vector; ranks with narrower ones take a batch in turns
    sweeps = True

    def __init__(self, settings: ChemistrySettings, folder: Path) -> None:
        self.settings = settings
        self.network = read_network(folder)
        if faults := [Fault(m, str(folder / "species.csv")) for m in self._missing_species()]:
            raise InputError(*faults)
        self.species = self.network.names
        physics = (
            PHYSICS_VERSION,
            self.network.fingerprint,
            settings.cloud,
            settings.h2_encounter_desorption,
            float(settings.h2_desorption_limit),
            float(settings.cr_desorption_limit),
            float(settings.uv_desorption_limit),
        )
        self.fingerprint = hashlib.sha256(f"builtin {physics}".encode()).hexdigest()
        self.description: Mapping[str, str] = {
            "engine": "builtin",
            "version": f"{__version__} (physics {PHYSICS_VERSION})",
            "network": f"{settings.network} ({len(self.species)} species, "
            f"{len(self.network.reactions)} reactions)",
        }
        self.defaults: Mapping[str, float] = {}
        self._runner: TrackRunner | None = None

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_runner": None}  # a worker's CPU may have another vector width

    def _missing_species(self) -> Iterator[str]:
        names = self.network.by_name
        for name in ("H", "H2"):
            if name not in names:
                yield f"a cloud starts with {name}, which the network lacks. Add it."
        if ELECTRON not in names and any(species.charge for species in self.network.species):
            yield f"the network has ions but no electrons. Add {ELECTRON}."
        for symbol in sorted(set(self.network.elements) & set(ELEMENTS) - set(carriers(names))):
            yield f"{ELEMENTS[symbol]} starts as {symbol} or {symbol}+. Add one of them."

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        def span(name: str) -> tuple[float, float]:
            default = PARAMETERS[name].default or 0.0
            return ranges.get(name, (default, default))

        faults = []
        if self.settings.options:
            message = "the built-in engine takes no options. Remove them, or choose another engine."
            faults.append(Fault(message, key="chemistry.options"))
        lowest, initial = span("density")[0], span("initial_density")[1]
        if self.settings.cloud == "collapse" and lowest < initial:
            message = (
                f"a collapse from {initial:g} cm-3 cannot end at {lowest:g}. "
                'Raise density, lower initial_density, or set cloud = "static".'
            )
            faults.append(Fault(message, key="parameters.density"))
        lacking = [name for name in WATER_BRANCHING_NEEDS if name not in self.species]
        if "water_branching" in ranges and lacking:
            message = f"the network lacks {' and '.join(lacking)}. Add them, or leave this unset."
            faults.append(Fault(message, key="parameters.water_branching"))
        if faults:
            raise InputError(*faults)

    def prepare(self) -> None:
        if self._runner is None:
            self.run([Track({}, "age", (0.0,))])  # compiles the kernel, or loads it

    def run(self, tracks: Sequence[Track]) -> list[TrackResult]:
        if self._runner is None:
            from hpcmcmc.chemistry.builtin.equations import Equations
            from hpcmcmc.chemistry.builtin.solver import Solver
            from hpcmcmc.chemistry.builtin.tracks import TrackRunner

            solver = Solver(Equations(self.network, self.settings))
            self._runner = TrackRunner(solver, self.settings.cloud == "collapse")
        return self._runner.run(tracks)
