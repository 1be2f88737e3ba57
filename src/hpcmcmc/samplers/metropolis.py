"""Independent Metropolis chains, with the proposal of Makrymallis & Viti (2014, Appendix A)."""

import numpy as np

from hpcmcmc.config.schema import SamplerSettings
from hpcmcmc.samplers.protocol import LogProbability, SamplerState
from hpcmcmc.samplers.randomness import accept, step_random
from hpcmcmc.units import Floats

_SHARES = np.cumsum([0.4, 0.4])  # of the narrow and the wide Gaussian; the rest is uniform
_UNIFORM = 2
_ACCEPTANCE = (0.35, 0.1)  # that tuning aims at, for each Gaussian
_FIRST_FACTORS = (0.3, 1.5)
_FIRST_SPREAD = 0.1


class MetropolisSampler:
    """Proposes from a narrow Gaussian, a wide one or the whole prior range.

    A Gaussian's width in each parameter is its own factor times the chains' typical spread.
    The tuning array's rows are the two factors, each chain's running mean, and each one's variance.
    """

    def __init__(self, settings: SamplerSettings) -> None:
        self._settings = settings

    def start(self, log_prob: LogProbability, position: Floats) -> SamplerState:
        factors = np.outer(_FIRST_FACTORS, np.ones(position.shape[1]))
        tuning = np.vstack([factors, position, np.full(position.shape, _FIRST_SPREAD**2)])
        accepted = np.zeros(len(position), dtype=np.int64)
        return SamplerState(0, position, log_prob(position), accepted, tuning)

    def advance(self, log_prob: LogProbability, state: SamplerState) -> SamplerState:
        step = state.step + 1
        random = step_random(self._settings.seed, step)
        kind = _SHARES.searchsorted(random.rand(len(state.position)))
        proposal = _propose(state.position, kind, _widths(state.tuning), random)
        found = log_prob(proposal)
        taken = accept(found, state.log_prob, random)
        position = np.where(taken[:, None], proposal, state.position)
        tuning = state.tuning
        if step <= self._settings.burn_in:
            tuning = _tuned(tuning, position, kind, taken, step)
        current = np.where(taken, found, state.log_prob)
        return SamplerState(step, position, current, state.accepted + taken, tuning)


def _parts(tuning: Floats) -> tuple[Floats, Floats, Floats]:
    middle = len(tuning) // 2 + 1
    return tuning[:2], tuning[2:middle], tuning[middle:]


def _widths(tuning: Floats) -> Floats:
    """(2, dimensions). The median ignores a few chains that are stuck or lost."""
    factors, _, variance = _parts(tuning)
    return factors * np.sqrt(np.sort(variance, axis=0)[len(variance) // 2])


def _propose(
    position: Floats, kind: np.ndarray, widths: Floats, random: np.random.RandomState
) -> Floats:
    stepped = position + widths.take(kind, axis=0, mode="clip") * random.randn(*position.shape)
    # Reflection at the edges keeps the proposal symmetric. The paper's truncated Gaussian is
    # not, and would thin the samples near an edge.
    reflected = 1 - np.abs(stepped % 2 - 1)
    return np.where(kind[:, None] == _UNIFORM, random.rand(*position.shape), reflected)


def _tuned(
    tuning: Floats, position: Floats, kind: np.ndarray, taken: np.ndarray, step: int
) -> Floats:
    tuning = tuning.copy()
    factors, mean, variance = _parts(tuning)
    weight = 1 / (10 + step / 5)  # forgets the way in from the starting points
    offset = position - mean
    mean += weight * offset
    variance += weight * (offset**2 - variance)
    for gaussian, aim in enumerate(_ACCEPTANCE):
        if (used := kind == gaussian).any():
            factors[gaussian] *= np.exp((taken[used].mean() - aim) / np.sqrt(step / 10 + 1))
    # A flat posterior accepts any width, so its factors would grow without end.
    np.clip(factors, 1e-6, 100, out=factors)
    return tuning
