"""What a sampler is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.units import Floats

# (points, dimensions) -> (points,), -inf outside the unit cube and for failed models.
LogProbability = Callable[[Floats], Floats]


@dataclass(frozen=True)
class SamplerState:
    """All that the next step depends on, beside the settings."""

    step: int  # steps taken
    position: Floats  # (walkers, dimensions), in the unit cube
    log_prob: Floats  # (walkers,)
    accepted: NDArray[np.int64]  # (walkers,), proposals accepted so far
    tuning: Floats  # whatever the sampler adapts during burn-in


class Sampler(Protocol):
    """Made from the `[sampler]` settings.

    Its random numbers follow from the seed and the step's number alone, so an interrupted step
    is simply taken again.
    """

    def start(self, log_prob: LogProbability, position: Floats) -> SamplerState:
        """The state at step 0."""

    def advance(self, log_prob: LogProbability, state: SamplerState) -> SamplerState:
        """The state one step later."""
