"""Predictions for draws from the posterior, which a checkpoint keeps for reports."""

import numpy as np

from hpcmcmc.model.interpolation import Evaluate
from hpcmcmc.model.posterior import Posterior
from hpcmcmc.model.predictions import model_error
from hpcmcmc.storage.record import Fit
from hpcmcmc.units import Floats

DRAWS = 400
_STREAM = 2  # keeps these random numbers apart from others made from the same seed


def posterior_fit(
    posterior: Posterior, chain: Floats, log_prob: Floats, evaluate: Evaluate
) -> Fit | None:
    """From the steps after burn-in, in physical values. None if no draw has a model at hand."""
    samples = chain.reshape(-1, chain.shape[2])
    if not len(samples):
        return None
    rng = np.random.default_rng([posterior.forward.problem.config.sampler.seed, _STREAM])
    drawn = rng.choice(len(samples), min(DRAWS, len(samples)), replace=False)
    points = samples[[log_prob.argmax(), *drawn]]
    outputs = posterior.interpolator.outputs(points, evaluate)
    clouds, dataset = posterior.space.clouds(points), posterior.dataset
    predicted = posterior.observer.predict(clouds, outputs)
    if not (known := np.isfinite(predicted.sum(axis=1)))[0]:
        return None
    predicted, error = predicted[known], model_error(clouds)[known]
    return Fit(
        points=points[known],
        predicted=predicted,
        residual=dataset.residuals(predicted, error),
        tau=posterior.observer.optical_depths(outputs[known]),
        discrepancy=dataset.discrepancy(predicted, error),
        replicated=dataset.discrepancy(predicted, error, dataset.simulate(predicted, error, rng)),
    )
