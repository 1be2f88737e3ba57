"""Turn the outputs of clouds into what would be observed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from hpcmcmc.model.emitters import Outputs
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.space import Space
from hpcmcmc.observations.dataset import Dataset, Signals
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.units import Floats

_MODEL_ERROR = list(PARAMETERS).index("model_error")
_SCORED = ("density", "radius", "line_width", "filling_factor", "source_size")


class Observer:
    """Turns the outputs of clouds into a data set's rows."""

    def __init__(
        self, dataset: Dataset, wanted: Outputs, space: Space, also_set: Iterable[str] = ()
    ) -> None:
        self.dataset = dataset
        self._lines = slice(wanted.transitions)
        self._abundances = slice(wanted.transitions, wanted.transitions + len(wanted.sums))
        self._depths = slice(self._abundances.stop, None)
        given = {*space.fixed, *space.free, *also_set}
        self._places = {name: list(PARAMETERS).index(name) for name in _SCORED if name in given}

    def predict(self, clouds: Floats, outputs: Floats) -> Floats:
        """(points, rows), from arrays of (points, components, ...)."""
        parameters = {name: clouds[..., place] for name, place in self._places.items()}
        signals = Signals(outputs[..., self._lines], outputs[..., self._abundances], parameters)
        return self.dataset.predict(signals)

    def optical_depths(self, outputs: Floats) -> Floats:
        return self.dataset.optical_depths(outputs[..., self._depths])


def model_error(clouds: Floats) -> Floats:
    return clouds[:, 0, _MODEL_ERROR]


@dataclass(frozen=True)
class Predictions:
    """Each array has a row for each point."""

    abundances: Floats  # of the first component
    rows: list[Floats]  # for each source
    residuals: list[Floats]  # the same, in sigmas from the data
    failures: list[str | None]

    @property
    def all_rows(self) -> Floats:
        return np.hstack([np.empty((len(self.failures), 0)), *self.rows])


def predict_exactly(
    forward: Forward, points: Floats, names: Sequence[str] | None = None
) -> Predictions:
    """Model physical values of `names`, or else of the free parameters, with no grid."""
    problem, count = forward.problem, len(forward.problem.components)
    clouds = problem.space.clouds(points, names)
    flat = clouds.reshape(-1, clouds.shape[2])
    chemistry = forward.evaluate(flat, Outputs())
    models = {
        wanted: forward.observe(flat, wanted, chemistry.abundances, chemistry.failures)
        for wanted in dict.fromkeys(problem.outputs)
    }
    rows, residuals = [], []
    for dataset, wanted in zip(problem.datasets, problem.outputs, strict=True):
        outputs = models[wanted].outputs.reshape(len(points), count, -1)
        rows.append(Observer(dataset, wanted, problem.space, names or ()).predict(clouds, outputs))
        residuals.append(dataset.residuals(rows[-1], model_error(clouds)))
    failures: list[str | None] = [None] * len(points)
    for model in (chemistry, *models.values()):
        for index, failure in enumerate(model.failures):
            failures[index // count] = failures[index // count] or failure
    return Predictions(chemistry.abundances[::count], rows, residuals, failures)
