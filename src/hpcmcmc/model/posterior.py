"""The log posterior of one source, and its predictions."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from hpcmcmc.model.emitters import Outputs
from hpcmcmc.model.forward import PENDING, Evaluated, Forward
from hpcmcmc.model.interpolation import Evaluate, Interpolator
from hpcmcmc.model.predictions import Observer, model_error
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.samplers.protocol import LogProbability
from hpcmcmc.units import Floats


class Posterior:
    """Its points are in the unit cube, except where they are called physical."""

    def __init__(self, forward: Forward, dataset: Dataset, interpolator: Interpolator) -> None:
        self.forward, self.dataset, self.interpolator = forward, dataset, interpolator
        self.space, self.prior = forward.problem.space, forward.problem.prior
        self.observer = Observer(dataset, interpolator.wanted, self.space)
        self.from_cache: Evaluate = partial(forward.evaluate, integrate=False)

    def log_prob(self, unit: Floats, evaluate: Evaluate | None = None) -> Floats:
        total = np.full(len(unit), -np.inf)
        inside = np.flatnonzero((np.abs(unit - 0.5) <= 0.5).all(axis=1))
        points = self.space.physical(unit[inside])
        prior = self.prior.log_density(points)
        if not self.prior.flat:
            allowed = prior > -np.inf
            inside, points, prior = inside[allowed], points[allowed], prior[allowed]
        if len(points):
            outputs = self.interpolator.outputs(points, evaluate or self.forward.evaluate)
            total[inside] = prior + self.log_likelihood(points, outputs)
        return total

    def log_likelihood(self, physical: Floats, outputs: Floats) -> Floats:
        clouds = self.space.clouds(physical)
        predicted = self.observer.predict(clouds, outputs)
        return self.dataset.log_likelihood(predicted, model_error(clouds))

    def foreseeing(self, rehearse: Callable[[LogProbability], Iterator[object]]) -> LogProbability:
        """`log_prob`, which gives idle lanes and ranks the models that the sampler will want next.

        `rehearse` takes the sampler's coming steps ahead of time, pausing after each. It is shown
        -inf for models that are not computed yet. Most such proposals are indeed rejected, so it
        makes mostly the same proposals as the real steps will. Only the cache is changed by it.
        """

        def forecast() -> Iterator[Floats]:
            pending = [np.empty((0, len(self.space.quantities)))]

            def note_pending(clouds: Floats, wanted: Outputs) -> Evaluated:
                models = self.from_cache(clouds, wanted)
                pending.append(clouds[[failure == PENDING for failure in models.failures]])
                return models

            for _ in rehearse(partial(self.log_prob, evaluate=note_pending)):
                yield np.concatenate(pending)
                del pending[1:]

        def evaluate(clouds: Floats, wanted: Outputs) -> Evaluated:
            return self.forward.evaluate(clouds, wanted, forecast=forecast)

        return partial(self.log_prob, evaluate=evaluate)
