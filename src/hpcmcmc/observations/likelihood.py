"""The probability of the data, given what a model predicts for each row.

A row measures m (1 + c z) + noise. Here m is the prediction, c the row's calibration error, z a
standard normal that the rows of one telescope share, and the noise has the variance
error^2 + (model_error m)^2. A limit says only on which side of its value that measurement fell.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.observations.measurement import Measurement
from hpcmcmc.units import Floats

# Several limits of one telescope need a quadrature over z. The trapezoidal rule converges
# faster here than Gauss-Hermite, since a limit with a small error is nearly a step.
_NODES = np.linspace(-8, 8, 161)
_LOG_WEIGHTS = -0.5 * _NODES**2 + math.log((_NODES[1] - _NODES[0]) / math.sqrt(2 * math.pi))


@dataclass(frozen=True)
class _Group:
    """The rows of one telescope, or all those that have no calibration error."""

    detections: NDArray[np.intp]
    limits: NDArray[np.intp]
    calibrated: bool


class Likelihood:
    """Sums run over `rows` in the order of their meanings, so a table's order changes no bit."""

    def __init__(self, rows: Sequence[Measurement]) -> None:
        self._values = np.array([row.observed.value for row in rows])
        self._errors = np.array([row.observed.error for row in rows])
        self._calibration = np.array([row.calibration for row in rows])
        sides = {None: 0.0, "upper": 1.0, "lower": -1.0}
        self._sides = np.array([sides[row.observed.limit] for row in rows])
        self._order = np.array(sorted(range(len(rows)), key=lambda i: rows[i].meaning))
        members: dict[str | None, list[int]] = {}
        for i in self._order:
            members.setdefault(rows[i].telescope if rows[i].calibration else None, []).append(i)
        self._groups = [
            _Group(own[self._sides[own] == 0], own[self._sides[own] != 0], telescope is not None)
            for telescope, own in zip(members, map(np.array, members.values()), strict=True)
        ]

    def log_likelihood(self, predicted: Floats, model_error: Floats) -> Floats:
        """Without the Gaussians' constant factors, which would depend on the rows' units."""
        misfit, log_volume = self._score(predicted, model_error, self._values)
        return np.fmax(-0.5 * (misfit + log_volume), -np.inf)  # fmax drops NaN

    def discrepancy(self, predicted: Floats, model_error: Floats, values: Floats | None) -> Floats:
        misfit, _ = self._score(predicted, model_error, self._values if values is None else values)
        return np.fmin(misfit, np.inf)

    def residuals(self, predicted: Floats, model_error: Floats) -> Floats:
        sigma = np.hypot(self._noise(predicted, model_error), self._calibration * predicted)
        residuals = (predicted - self._values) / sigma
        return np.where(self._sides * residuals < 0, 0.0, residuals)

    def simulate(self, predicted: Floats, model_error: Floats, rng: np.random.Generator) -> Floats:
        gain, noise = np.ones_like(predicted), np.empty_like(predicted)
        noise[:, self._order] = rng.standard_normal(predicted.shape)
        for group in self._groups:
            own = np.concatenate([group.detections, group.limits])
            gain[:, own] += self._calibration[own] * rng.standard_normal((len(predicted), 1))
        return predicted * gain + noise * self._noise(predicted, model_error)

    def _noise(self, predicted: Floats, model_error: Floats) -> Floats:
        if not np.count_nonzero(model_error):
            return self._errors
        return np.hypot(self._errors, model_error[:, None] * predicted)

    @np.errstate(all="ignore")
    def _score(
        self, predicted: Floats, model_error: Floats, values: Floats
    ) -> tuple[Floats, Floats | float]:
        """Chi-squared with -2 log P of the limits; and the log of the covariance's determinant."""
        noise = self._noise(predicted, model_error)
        gaps = (values - predicted) / noise
        misfit: Floats | float = 0.0
        log_volume: Floats | float = 0.0
        for group in self._groups:
            own = gaps.take(group.detections, axis=1)
            mean = variance = None
            if noise.ndim == 2:
                excess = (noise / self._errors).take(group.detections, axis=1)
                log_volume = log_volume + 2 * _total(np.log(excess))
            if group.calibrated:
                # z's posterior given the detections is normal. Taking the misfit at its mean
                # avoids the cancellation in the equivalent Sherman-Morrison form.
                slopes = self._calibration * predicted / noise
                slope = slopes.take(group.detections, axis=1)
                variance = 1 / (1 + _total(slope * slope))
                mean = variance * _total(slope * own)
                own -= slope * mean[:, None]
                misfit = misfit + mean * mean
                log_volume = log_volume - np.log(variance)
            misfit = misfit + _total(own * own)
            if group.limits.size:
                # A replicated value may fall on the other side of the limit.
                sides = np.where(self._sides * (self._values - values) < 0, -1, 1) * self._sides
                margin = (sides * (self._values - predicted) / noise).take(group.limits, axis=1)
                drift = None
                if mean is not None and variance is not None:
                    slope = (sides * slopes).take(group.limits, axis=1)
                    margin -= slope * mean[:, None]
                    drift = slope * np.sqrt(variance)[:, None]
                misfit = misfit - 2 * _log_censored(margin, drift)
        return np.asarray(misfit), log_volume


def _total(values: Floats) -> Floats:
    """Along contiguous rows, as `take` leaves them, the rounding is the same in any batch."""
    return np.add.reduce(values, axis=-1)


def _log_censored(margin: Floats, drift: Floats | None) -> Floats:
    """log of the mean, over a standard normal z, of the product of Phi(margin - drift z)."""
    from scipy.special import log_ndtr

    if drift is None:
        return _total(log_ndtr(margin))
    if margin.shape[1] == 1:
        return log_ndtr(margin / np.hypot(1, drift))[:, 0]
    terms = _total(log_ndtr(margin[:, None] - drift[:, None] * _NODES[:, None])) + _LOG_WEIGHTS
    peak = terms.max(axis=1)
    return peak + np.log(_total(np.exp(terms - peak[:, None])))
