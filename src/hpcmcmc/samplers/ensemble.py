"""The ensemble sampler: emcee's moves, taken one reproducible step at a time."""

from collections.abc import Iterator

import numpy as np
from emcee.moves import StretchMove

from hpcmcmc.config.schema import SamplerSettings
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.samplers.burn_in import Tuning
from hpcmcmc.samplers.moves import MultiScaleDEMove, SnookerMove
from hpcmcmc.samplers.protocol import LogProbability, SamplerState
from hpcmcmc.samplers.randomness import accept, step_random
from hpcmcmc.units import Floats


def check_walkers(walkers: int, dimensions: int) -> None:
    """Refuse an ensemble too small to span the parameters, or to give each half three walkers."""
    if walkers < (fewest := max(2 * dimensions, 6)):
        raise InputError(
            Fault(
                f"{walkers} walkers are too few for {dimensions} free parameter(s). "
                f"Use at least {fewest}; {max(4 * dimensions, 32)} would mix better.",
                key="sampler.walkers",
            )
        )


class EnsembleSampler:
    """Takes each step with one move, drawn by the weights in the settings."""

    def __init__(self, settings: SamplerSettings) -> None:
        if not settings.moves:
            message = "No move is given. Give a weight to de, mixture, snooker or stretch."
            raise InputError(Fault(message, key="sampler.moves"))
        self._settings = settings
        self._names = sorted(settings.moves)  # the order in the file must not change the chain
        shares = np.cumsum([settings.moves[name] for name in self._names])
        self._shares = shares / shares[-1]
        self._moves = {"de": MultiScaleDEMove(), "snooker": SnookerMove(), "stretch": StretchMove()}

    def start(self, log_prob: LogProbability, position: Floats) -> SamplerState:
        walkers, dimensions = position.shape
        check_walkers(walkers, dimensions)
        found, tuning = log_prob(position), Tuning(walkers, dimensions)
        tuning.begin(position, found)
        return SamplerState(0, position, found, np.zeros(walkers, dtype=np.int64), tuning.flat)

    def advance(self, log_prob: LogProbability, state: SamplerState) -> SamplerState:
        step, burn_in = state.step + 1, self._settings.burn_in
        random = step_random(self._settings.seed, step)
        position, current = state.position.copy(), state.log_prob.copy()
        accepted = state.accepted.copy()
        walkers, dimensions = position.shape
        tuning = Tuning(
            walkers, dimensions, state.tuning.copy() if step <= burn_in else state.tuning
        )

        for moving, proposal, log_ratio in self._proposals(position, tuning, random):
            found = log_prob(proposal)
            taken = accept(found + log_ratio, current[moving], random)
            moved = moving[taken]
            position[moved], current[moved] = proposal[taken], found[taken]
            accepted[moved] += 1

        if step <= burn_in:
            fit = "mixture" in self._names
            tuning.learn(log_prob, position, current, step, burn_in, fit, random)
        return SamplerState(step, position, current, accepted, tuning.flat)

    def _proposals(
        self, position: Floats, tuning: Tuning, random: np.random.RandomState
    ) -> Iterator[tuple[np.ndarray, Floats, Floats]]:
        """Batches of walkers, with their proposals and ln Hastings ratios.

        Each half is moved from the other (Foreman-Mackey et al. 2013), so `position` must be
        brought up to date between batches.
        """
        name = self._names[self._shares.searchsorted(random.rand())]
        if name == "mixture" and (mixture := tuning.mixture):
            yield np.arange(len(position)), *mixture.propose(position, random)
            return
        move = self._moves.get(name, self._moves["de"])  # which stands in until the first fit
        move.setup(position)
        order = random.permutation(len(position))
        for moving, resting in ((order[::2], order[1::2]), (order[1::2], order[::2])):
            proposal, log_ratio = move.get_proposal(position[moving], [position[resting]], random)
            yield moving, proposal, log_ratio
