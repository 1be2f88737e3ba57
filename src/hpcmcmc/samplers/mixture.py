"""Proposals from a mixture that is fitted to the burn-in, independent of where a walker is.

Differences between walkers cut across a curved ridge, so differential evolution creeps along it.
A chain of small ellipsoids follows the ridge, and one proposal can reach any part of it, or any
other mode. The Hastings ratio makes the move exact however poor the fit.
"""

import math
from dataclasses import dataclass

import numpy as np

from hpcmcmc.units import Floats

COMPONENTS = 33  # at most. The last covers all the points, to fill the gaps between the others.
FEWEST = 4
POINTS_PER_UNKNOWN = 3  # distinct ones; fewer would fit the walkers' paths, not the posterior
FREEDOM = 6  # of each Student's t, whose tails keep a walker outside the fit from sticking
OVERALL = 0.1  # the last component's weight
SHRINKAGE = 0.3  # points' worth of the pooled covariance in each component; more blurs a thin ridge
ROUNDS = 15

# Products are einsums throughout: BLAS could round differently with another number of threads.


@dataclass(frozen=True)
class Mixture:
    weight: Floats  # (components,)
    centre: Floats  # (components, dimensions)
    root: Floats  # (components, dimensions, dimensions): each shape's Cholesky factor
    inverse: Floats  # of each root

    def propose(self, position: Floats, random: np.random.RandomState) -> tuple[Floats, Floats]:
        """New points, and the logarithm of each one's Hastings ratio."""
        walkers = len(position)
        chosen = np.cumsum(self.weight)[:-1].searchsorted(random.rand(walkers))
        stretch = np.sqrt(FREEDOM / random.chisquare(FREEDOM, (walkers, 1)))
        step = np.einsum("nij,nj->ni", self.root[chosen], stretch * random.randn(*position.shape))
        proposal = self.centre[chosen] + step
        terms = self._log_terms(np.concatenate([position, proposal]))
        largest = terms.max(axis=0)
        density = largest + np.log(np.exp(terms - largest).sum(axis=0))
        return proposal, density[:walkers] - density[walkers:]

    def _log_terms(self, points: Floats) -> Floats:
        """(components, points): weight times density, up to one constant."""
        offsets = np.ascontiguousarray(points.T) - self.centre[:, :, None]
        white = np.einsum("kij,kjn->kin", self.inverse, offsets)
        squared = np.einsum("kin,kin->kn", white, white)
        height = np.log(self.weight) + np.log(np.einsum("kii->ki", self.inverse)).sum(axis=1)
        return height[:, None] - (FREEDOM + points.shape[1]) / 2 * np.log1p(squared / FREEDOM)


def fit_mixture(points: Floats, random: np.random.RandomState) -> Mixture:
    """By expectation and maximisation, from clusters around randomly chosen points."""
    dimensions = points.shape[1]
    unknowns = math.comb(dimensions + 2, 2)  # of one component: its weight, centre and shape
    supported = len(np.unique(points[:, 0])) // (POINTS_PER_UNKNOWN * unknowns)
    count = min(max(supported, FEWEST), COMPONENTS - 1)
    standard = points / (points.std(axis=0) + 1e-12)
    seeds = standard[random.choice(len(points), count)]
    nearest = ((standard - seeds[:, None]) ** 2).sum(axis=2).argmin(axis=0)
    shares = (nearest == np.arange(count)[:, None]).astype(float)
    for _ in range(ROUNDS):
        terms = _maximise(points, shares)._log_terms(points)[:-1]
        shares = np.exp(terms - terms.max(axis=0))
        shares /= shares.sum(axis=0)
    # A short burn-in misses the ends of a ridge, so the proposal reaches a little past its points.
    fitted, reach = _maximise(points, shares), 1 + 1 / dimensions
    return Mixture(fitted.weight, fitted.centre, fitted.root * reach, fitted.inverse / reach)


def _maximise(points: Floats, shares: Floats) -> Mixture:
    """The mixture whose components hold those shares of each point."""
    count, dimensions = points.shape
    shares = np.vstack([shares, np.ones(count)]) + 1e-12
    held = shares.sum(axis=1)
    centre = np.einsum("kn,ni->ki", shares, points) / held[:, None]
    offsets = np.ascontiguousarray(points.T) - centre[:, :, None]
    scatter = np.einsum("kin,kjn->kij", offsets * shares[:, None], offsets)
    pooled = scatter[:-1].sum(axis=0) / count
    shape = (scatter + SHRINKAGE * pooled) / (held + SHRINKAGE)[:, None, None]
    floor = 1e-10 * np.trace(pooled) + 1e-20  # for points that span too few directions
    root = np.linalg.cholesky(shape + floor * np.eye(dimensions))
    # Evening out the weights sends more proposals to places that few walkers have found.
    local = held[:-1] / count + 0.5 / (len(held) - 1)
    weight = np.append((1 - OVERALL) * local / local.sum(), OVERALL)
    return Mixture(weight, centre, root, np.linalg.inv(root))
