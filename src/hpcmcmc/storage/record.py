"""What a checkpoint holds: enough to continue a run, and to report on it with nothing else."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from hpcmcmc.observations.observed import Observed
from hpcmcmc.units import Floats


class FreeParameter(BaseModel, frozen=True):
    """One column of the chain."""

    name: str
    unit: str
    low: float
    high: float
    scale: Literal["log", "linear"]
    prior: str = "uniform"  # in that scale; or normal, log-normal
    truth: float | None = None  # of mock data


class Failure(BaseModel, frozen=True):
    """A model that the sampler asked for and could not have."""

    reason: str
    parameters: dict[str, float]


class RunInfo(BaseModel, frozen=True):
    """The part of a checkpoint that is not arrays."""

    source: str = ""
    method: Literal["ensemble", "metropolis"]
    status: Literal["running", "stopped", "finished"]
    burn_in: int  # steps during which the sampler adapts
    parameters: tuple[FreeParameter, ...]
    fixed: dict[str, float]
    observations: tuple[Observed, ...]
    models: dict[str, int]  # computed, cached, failed
    failures: tuple[Failure, ...] = ()  # the first thousand
    seconds: float = 0  # of wall time, over all sittings
    identity: dict[str, str]  # all that the chain depends on; continuing needs it unchanged
    config: dict[str, Any]  # resolved
    provenance: dict[str, str]  # versions, engines, and input files with their digests


@dataclass(frozen=True)
class Fit:
    """Predictions for draws from the posterior. The first is the most probable sample."""

    points: Floats  # (draws, parameters), physical
    predicted: Floats  # (draws, observations), in each row's unit
    residual: Floats  # (draws, observations), in sigmas, positive where the model is too high
    tau: Floats  # (draws, observations); NaN where it has no meaning
    discrepancy: Floats  # (draws,): chi-squared of the data
    replicated: Floats  # (draws,): the same for data simulated from that draw


@dataclass(frozen=True)
class Checkpoint:
    """A run as it stood after some step."""

    info: RunInfo
    chain: Floats  # (steps, walkers, parameters), physical
    log_prob: Floats  # (steps, walkers): density in the parameters' own scales
    accepted: NDArray[np.int64]  # (walkers,)
    position: Floats  # (walkers, parameters): the last step, exactly, in the unit cube
    tuning: Floats
    fit: Fit | None = None
