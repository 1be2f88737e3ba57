"""A configuration with all that it names loaded and checked. No model runs here."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace

from hpcmcmc.chemistry.protocol import ChemistryEngine
from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.model.component import Component
from hpcmcmc.model.emitters import Outputs
from hpcmcmc.model.engines import make_chemistry, make_radiation
from hpcmcmc.model.prior import Prior
from hpcmcmc.model.space import Space
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.observations.read import read_datasets
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.radiation.protocol import RadiationEngine

Ranges = Mapping[str, tuple[float, float]]


@dataclass(frozen=True)
class Problem:
    config: Config
    chemistry: ChemistryEngine
    radiation: RadiationEngine
    space: Space
    prior: Prior
    components: tuple[Component, ...]
    datasets: tuple[Dataset, ...]  # one for each source
    outputs: tuple[Outputs, ...]  # what each of them needs of a model

    def integration_axes(self, component: Component) -> list[int]:
        collapse = self.config.chemistry.cloud == "collapse"
        return component.integration_axes(collapse, self.chemistry.sweeps)

    def integrations(self, component: Component) -> int:
        """How many it takes to fill a component's grid."""
        return component.nodes_over(self.integration_axes(component))


def build_problem(config: Config, spans: Ranges | None = None) -> Problem:
    """Raise InputError for anything that would spoil a run.

    `spans` holds the extremes of values that will stand in for the configuration's own.
    """
    with faults_of(config):
        chemistry, radiation = make_chemistry(config.chemistry), make_radiation(config.radiation)
        space = Space(config, chemistry.defaults)
        components = tuple(Component(space, names, config.sampler) for names in space.components)
        ranges = [component.ranges(spans or {}) for component in components]
        for component_ranges in ranges:
            _check_age(config, component_ranges)
            chemistry.check(
                {k: v for k, v in component_ranges.items() if k in CHEMISTRY_PARAMETERS}
            )
        temperatures = [end for r in ranges for end in r["temperature"]]
        datasets = read_datasets(config, chemistry.species, (min(temperatures), max(temperatures)))
        outputs = tuple(Outputs.needed_by(d, config, space, chemistry.species) for d in datasets)
        prior = Prior(config, space)
    return Problem(config, chemistry, radiation, space, prior, components, tuple(datasets), outputs)


@contextmanager
def faults_of(config: Config) -> Iterator[None]:
    """Add the configuration's file to faults that name only a key."""
    try:
        yield
    except InputError as error:
        faults = (replace(f, file=config.file) if not f.file else f for f in error.faults)
        raise InputError(*faults) from error


def _check_age(config: Config, ranges: Ranges) -> None:
    if (
        config.chemistry.cloud == "static"
        and "age" not in config.parameters
        and not ranges["age"][1]
    ):
        message = "A static cloud needs an age. Add age = 1e6, in years, or a range."
        raise InputError(Fault(message, key="parameters.age"))
