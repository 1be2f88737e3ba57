"""The ensemble's proposals. Each moves one half of the walkers using only the other half."""

import numpy as np
from emcee.moves import DEMove, RedBlueMove

from hpcmcmc.units import Floats

JUMP_SHARE = 0.1
SHORT_SHARE = 0.25
SHORTEST = 0.05


class MultiScaleDEMove(DEMove):
    """emcee's differential evolution, with each proposal's length drawn from a mixture.

    The usual length suits a Gaussian. Shorter ones follow a curved ridge, and a whole difference
    vector carries a walker between modes. The length does not depend on any walker's position,
    so the proposal stays symmetric.
    """

    def get_proposal(
        self, s: Floats, c: list[Floats], random: np.random.RandomState
    ) -> tuple[Floats, Floats]:
        proposal, log_ratio = super().get_proposal(s, c, random)
        draw = random.rand(len(s), 1)
        length = SHORTEST ** np.maximum(1 - draw / SHORT_SHARE, 0)
        length[draw > 1 - JUMP_SHARE] = 1 / self.g0
        return s + length * (proposal - s), log_ratio


class SnookerMove(RedBlueMove):
    """The snooker update of ter Braak & Vrugt (2008).

    A walker slides along the line to an anchor, by the difference of two others projected on that
    line. emcee's own DESnookerMove neither normalises the line's direction nor applies the whole
    Jacobian, and so recovers too small a variance.
    """

    def get_proposal(
        self, s: Floats, c: list[Floats], random: np.random.RandomState
    ) -> tuple[Floats, Floats]:
        others = np.concatenate(c)
        walkers, dimensions = s.shape
        anchor, first, second = others[_distinct_triples(len(others), walkers, random)]
        line = s - anchor
        # A walker on top of its anchor has no line, and stays where it is.
        squared = np.maximum((line * line).sum(axis=1), np.finfo(float).tiny)
        slide = random.uniform(1.2, 2.2, walkers) * ((first - second) * line).sum(axis=1) / squared
        # The Jacobian is the ratio of distances from the anchor, to the power d - 1.
        return s + slide[:, None] * line, (dimensions - 1) * np.log(np.abs(1 + slide))


def _distinct_triples(size: int, count: int, random: np.random.RandomState) -> np.ndarray:
    """(3, count) indices below `size`, uniform over the triples that have no repeat."""
    first, gap, other_gap = (random.rand(3, count) * [[size], [size - 1], [size - 2]]).astype(int)
    other_gap += other_gap >= gap
    return np.array([first, first + 1 + gap, first + 1 + other_gap]) % size
