"""A run's numbers: what `hpcmcmc summary --json` prints."""

import numpy as np
from pydantic import BaseModel

from hpcmcmc.analysis.modes import main_mode
from hpcmcmc.report.posterior import Posterior, physical
from hpcmcmc.report.predictions import Finite, Goodness, central, goodness
from hpcmcmc.report.verdict import Verdict, judge
from hpcmcmc.storage.record import Checkpoint


class Estimate(BaseModel, frozen=True):
    """One parameter. Values are physical; `hdr` and `hds` follow the density in its own scale."""

    unit: str
    scale: str
    range: tuple[float, float]
    median: float
    low: float  # to high: the central 68%
    high: float
    hdr: list[tuple[float, float]]  # the 68% highest-density region
    hds: float  # that region's share of the range
    best: float  # in the most probable sample
    mode_mean: float  # over the most probable joint mode
    mode_sd: float
    ess: float
    tau: Finite
    r_hat: Finite
    truth: float | None


class Summary(BaseModel, frozen=True):
    source: str
    status: str
    method: str
    steps: int
    walkers: int
    discard: int  # steps left out of every statistic
    converged: bool
    acceptance: float
    seconds: float
    models: dict[str, int]
    parameters: dict[str, Estimate]
    mode_share: float  # of the posterior, in the most probable joint mode
    fit: Goodness | None
    verdict: Verdict


def summarise(run: Checkpoint | Posterior) -> Summary:
    posterior = run if isinstance(run, Posterior) else Posterior(run)
    checkpoint, info = posterior.checkpoint, posterior.info
    steps, walkers, _ = checkpoint.chain.shape
    mode = main_mode(posterior.samples, posterior.log_prob)
    fit = goodness(checkpoint)
    return Summary(
        source=info.source,
        status=info.status,
        method=info.method,
        steps=steps,
        walkers=walkers,
        discard=posterior.diagnosis.discard,
        converged=posterior.diagnosis.converged,
        acceptance=checkpoint.accepted.mean() / max(steps, 1),
        seconds=info.seconds,
        models=info.models,
        parameters={name: _estimate(posterior, i, mode) for i, name in enumerate(posterior.names)},
        mode_share=len(mode) / len(posterior.samples),
        fit=fit,
        verdict=judge(posterior, fit),
    )


def _estimate(posterior: Posterior, index: int, mode: np.ndarray) -> Estimate:
    parameter, found = posterior.parameters[index], posterior.marginals[index]
    diagnosis, fit = posterior.diagnosis, posterior.checkpoint.fit
    values = physical(parameter, posterior.samples[:, index])
    median, low, high = central(values)
    predicted = fit is not None and len(fit.points)
    return Estimate(
        unit=parameter.unit,
        scale=parameter.scale,
        range=(parameter.low, parameter.high),
        median=median,
        low=low,
        high=high,
        hdr=physical(parameter, found.region()).tolist(),
        hds=found.width() / np.ptp(posterior.bounds[index]),
        best=fit.points[0, index] if fit and predicted else values[posterior.log_prob.argmax()],
        mode_mean=values[mode].mean(),
        mode_sd=values[mode].std(),
        ess=diagnosis.ess[index],
        tau=diagnosis.tau[index],
        r_hat=None if diagnosis.r_hat is None else diagnosis.r_hat[index],
        truth=parameter.truth,
    )
