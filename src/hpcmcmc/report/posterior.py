"""A checkpoint's samples after burn-in, with the statistics that every view of them shares."""

from functools import cached_property

import numpy as np

from hpcmcmc.analysis.convergence import diagnose
from hpcmcmc.analysis.density import Marginal, marginal
from hpcmcmc.config.schema import Config, SamplerSettings
from hpcmcmc.parameters import PARAMETERS, RATIOS, Parameter
from hpcmcmc.storage.record import Checkpoint, FreeParameter
from hpcmcmc.units import Floats

MAX_SAMPLES = 200_000  # more would only repeat these: they are far from independent
_PRIOR_DRAWS = 2000


def scaled(parameter: FreeParameter, values: Floats | float | list) -> Floats:
    """Physical values in the parameter's own scale: log10, or as they are."""
    return np.log10(values) if parameter.scale == "log" else np.asarray(values, dtype=float)


def physical(parameter: FreeParameter, values: Floats | float | list) -> Floats:
    values = np.power(10.0, values) if parameter.scale == "log" else np.asarray(values)
    return np.clip(values, parameter.low, parameter.high)


def definition(name: str) -> Parameter | None:
    """The parameter behind a column such as `density`, `density_2` or `H2CS.ortho_para`."""
    return (PARAMETERS | RATIOS).get(name.removesuffix("_2").rpartition(".")[2])


class Posterior:
    """`chain`, `samples`, `bounds` and `marginals` are in the parameters' own scales."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint = checkpoint
        self.info = info = checkpoint.info
        self.parameters = info.parameters
        self.names = [p.name for p in self.parameters]
        self.bounds = np.array([scaled(p, [p.low, p.high]) for p in self.parameters])
        self.chain = np.empty(checkpoint.chain.shape)
        for index, parameter in enumerate(self.parameters):
            self.chain[..., index] = scaled(parameter, checkpoint.chain[..., index])
        needed = info.config.get("sampler", {}).get("effective_size")
        self.diagnosis = diagnose(
            self.chain, info.method, info.burn_in, needed or SamplerSettings().effective_size
        )

        steps, walkers, dimensions = checkpoint.chain.shape
        if steps:
            kept = steps - self.diagnosis.discard
            thinned = slice(self.diagnosis.discard, None, -(-kept * walkers // MAX_SAMPLES))
            self.samples = self.chain[thinned].reshape(-1, dimensions)
            self.log_prob = checkpoint.log_prob[thinned].ravel()
        else:  # only the starting points exist
            self.samples = self.bounds[:, 0] + checkpoint.position * np.ptp(self.bounds, axis=1)
            self.log_prob = np.zeros(walkers)
        self.marginals = self._marginals(self.samples, self.diagnosis.ess)

    def _marginals(self, samples: Floats, sizes: Floats) -> list[Marginal]:
        columns = zip(samples.T, self.bounds, sizes, strict=True)
        return [marginal(values, low, high, size) for values, (low, high), size in columns]

    def values(self, name: str) -> Floats | None:
        """A quantity's physical samples, or its one value if it is fixed."""
        if name in self.names:
            index = self.names.index(name)
            return physical(self.parameters[index], self.samples[:, index])
        return np.array([self.info.fixed[name]]) if name in self.info.fixed else None

    @property
    def two_components(self) -> bool:
        return bool(self.info.config.get("second_component"))

    @cached_property
    def priors(self) -> list[Marginal] | None:
        """Each parameter's marginal prior, or None where all are flat."""
        normal = any("normal" in parameter.prior for parameter in self.parameters)
        if not (normal or self.two_components or any(self.info.config.get("priors", {}).values())):
            return None
        from hpcmcmc.model.prior import Prior
        from hpcmcmc.model.space import Space

        config = Config.model_validate(self.info.config)
        space = Space(config, self.info.fixed)
        unit = Prior(config, space).draw(_PRIOR_DRAWS, np.random.default_rng(0))
        draws = space.scaled(space.physical(unit))[:, [space.names.index(n) for n in self.names]]
        return self._marginals(draws, np.full(len(self.names), _PRIOR_DRAWS))
