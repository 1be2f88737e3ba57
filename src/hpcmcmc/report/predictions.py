"""Each observation beside what the posterior predicts for it."""

import math
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel

from hpcmcmc.analysis.density import ONE_SIGMA
from hpcmcmc.observations.observed import Observed
from hpcmcmc.storage.record import Checkpoint
from hpcmcmc.units import Floats

CENTRAL = (0.5, (1 - ONE_SIGMA) / 2, (1 + ONE_SIGMA) / 2)  # the quantiles median, low and high

# JSON has neither NaN nor infinity.
Finite = Annotated[
    float | None, AfterValidator(lambda x: x if x is not None and math.isfinite(x) else None)
]


class Prediction(Observed, frozen=True):
    """An observation with the median and central 68% of its predictions, in its own unit."""

    predicted: Finite
    low: Finite
    high: Finite
    best: Finite  # of the most probable sample
    residual: Finite  # median, in sigmas, positive where the model is too high
    tau: Finite


class Goodness(BaseModel, frozen=True):
    """The posterior predictive check."""

    chi2: Finite  # of the most probable sample
    p_value: float  # how often data simulated from a draw fit it worse than the real data do
    draws: int
    observations: list[Prediction]


def draws(values: Floats) -> Floats:
    """A column of a Fit without its first row, which was chosen and not drawn."""
    return values[1:] if len(values) > 1 else values


def central(values: Floats) -> list[float]:
    """The median, low and high of the finite values."""
    finite = values[np.isfinite(values)]
    return np.quantile(finite, CENTRAL).tolist() if len(finite) else [math.nan] * 3


def goodness(checkpoint: Checkpoint) -> Goodness | None:
    if (fit := checkpoint.fit) is None or not len(fit.points):
        return None
    rows = []
    for index, observed in enumerate(checkpoint.info.observations):
        predicted, low, high = central(draws(fit.predicted[:, index]))
        rows.append(
            Prediction(
                **observed.model_dump(),
                predicted=predicted,
                low=low,
                high=high,
                best=fit.predicted[0, index],
                residual=central(draws(fit.residual[:, index]))[0],
                tau=central(draws(fit.tau[:, index]))[0],
            )
        )
    worse = draws(fit.replicated) >= draws(fit.discrepancy)
    return Goodness(
        chi2=fit.discrepancy[0], p_value=worse.mean(), draws=len(worse), observations=rows
    )
