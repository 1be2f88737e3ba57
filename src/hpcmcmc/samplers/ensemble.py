"""The ensemble sampler: emcee's moves, taken one reproducible step at a time."""

import numpy as np
from emcee.moves import StretchMove

from hpcmcmc.config.schema import SamplerSettings
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.samplers import stranded
from hpcmcmc.samplers.moves import MultiScaleDEMove, SnookerMove
from hpcmcmc.samplers.protocol import LogProbability, SamplerState
from hpcmcmc.samplers.randomness import accept, step_random
from hpcmcmc.units import Floats

_MOVES = {"de": MultiScaleDEMove, "snooker": SnookerMove, "stretch": StretchMove}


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
    """Updates each half of the walkers in turn from the other (Foreman-Mackey et al. 2013)."""

    def __init__(self, settings: SamplerSettings) -> None:
        if not settings.moves:
            message = f"No move is given. Give a weight to one of {', '.join(_MOVES)}."
            raise InputError(Fault(message, key="sampler.moves"))
        self._settings = settings
        names = sorted(settings.moves)  # the order in the file must not change the chain
        self._moves = [_MOVES[name]() for name in names]
        shares = np.cumsum([settings.moves[name] for name in names])
        self._shares = shares / shares[-1]

    def start(self, log_prob: LogProbability, position: Floats) -> SamplerState:
        check_walkers(*position.shape)
        found = log_prob(position)
        accepted = np.zeros(len(position), dtype=np.int64)
        return SamplerState(0, position, found, accepted, stranded.open_record(position, found))

    def advance(self, log_prob: LogProbability, state: SamplerState) -> SamplerState:
        step = state.step + 1
        random = step_random(self._settings.seed, step)
        position, current = state.position.copy(), state.log_prob.copy()
        accepted = state.accepted.copy()

        move = self._moves[self._shares.searchsorted(random.rand())]
        move.setup(position)
        order = random.permutation(len(position))
        halves = order[::2], order[1::2]
        for moving, resting in (halves, halves[::-1]):
            proposal, log_ratio = move.get_proposal(position[moving], [position[resting]], random)
            found = log_prob(proposal)
            taken = accept(found + log_ratio, current[moving], random)
            moved = moving[taken]
            position[moved], current[moved] = proposal[taken], found[taken]
            accepted[moved] += 1

        tuning, burn_in = state.tuning, self._settings.burn_in
        if step <= burn_in:
            tuning = stranded.rescue(log_prob, position, current, tuning, step, burn_in, random)
        return SamplerState(step, position, current, accepted, tuning)
