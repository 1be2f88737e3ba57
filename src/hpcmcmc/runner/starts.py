"""Where the walkers begin."""

import logging
from collections import Counter
from itertools import islice

import numpy as np

from hpcmcmc.errors import HpcmcmcError
from hpcmcmc.model.chemistry_stage import chemistry_schema
from hpcmcmc.model.forward import CHEMISTRY
from hpcmcmc.model.posterior import Posterior
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS
from hpcmcmc.storage.cache import Cache
from hpcmcmc.units import Floats

log = logging.getLogger(__name__)
_ROUNDS = 20
_CANDIDATES = 20_000  # cached models that an informed start scores
_SCANNED = 1_000_000
_BATCH = 1000
_JITTER = 0.01  # of each range, so that walkers do not start in one plane of the grid
_STREAM = 1  # keeps these random numbers apart from others made from the same seed


def starting_points(posterior: Posterior, cache: Cache) -> Floats:
    """One point in the unit cube for each walker, each with a model and a finite probability."""
    settings = posterior.forward.problem.config.sampler
    rng = np.random.default_rng([settings.seed, _STREAM])
    points = np.empty((0, len(posterior.space.names)))
    for attempt in range(_ROUNDS):
        if attempt == 0 and settings.start == "informed":
            drawn = _nearest_cached(posterior, cache, settings.walkers, rng)
        else:
            drawn = posterior.prior.draw(settings.walkers - len(points), rng)
        points = np.concatenate([points, drawn[np.isfinite(posterior.log_prob(drawn))]])
        if len(points) == settings.walkers:
            return points
    if len(points):  # models are rare in this prior: the rest begin beside those found
        return _beside(points, posterior, settings.walkers, rng)
    reasons = Counter(failure.reason for failure in posterior.forward.chemistry.ledger.failures)
    listed = "".join(f"\n  {count} times: {reason}" for reason, count in reasons.most_common(5))
    raise HpcmcmcError(
        f"No starting point drawn from the prior has a model.{listed}\n"
        "Narrow the ranges to where the models work; `hpcmcmc check` shows where they fail."
    )


def _beside(points: Floats, posterior: Posterior, count: int, rng: np.random.Generator) -> Floats:
    spread = _JITTER
    while len(points) < count:
        near = _jitter(rng.choice(points, count - len(points)), spread, rng)
        points = np.concatenate([points, near[np.isfinite(posterior.log_prob(near))]])
        spread /= 2
    return points


def _jitter(unit: Floats, spread: float, rng: np.random.Generator) -> Floats:
    return 1 - np.abs(1 - np.abs(unit + spread * rng.standard_normal(unit.shape)))  # reflected


def _nearest_cached(
    posterior: Posterior, cache: Cache, count: int, rng: np.random.Generator
) -> Floats:
    """Up to `count` points at the cached models that fit the data best."""
    space, problem = posterior.space, posterior.forward.problem
    scan = cache.table(chemistry_schema(problem, "chemistry")).scan()
    rows = (inputs for inputs, entry in islice(scan, _SCANNED) if not isinstance(entry, str))
    held = np.fromiter(rows, np.dtype((float, len(CHEMISTRY_PARAMETERS))))
    # Parameters that chemistry does not see, such as the line width, come from the prior.
    points = space.physical(posterior.prior.draw(count, rng))[np.arange(_CANDIDATES) % count]
    for component, names in zip(problem.components, space.components, strict=True):
        ends = component.clouds(np.array([space.low, space.high])[:, component.columns])
        low, high = ends[:, CHEMISTRY]
        suits = ((low <= held) & (held <= high)) | (np.isnan(low) & np.isnan(held))
        chosen = rng.permutation(held[suits.all(axis=1)])[: len(points)]
        points = points[: len(chosen)]
        for place, name in enumerate(names[CHEMISTRY]):
            if name in space.free:
                points[:, space.names.index(name)] = chosen[:, place]
    score = posterior.prior.log_density(points)
    for first in range(0, len(points), _BATCH):
        batch = points[first : first + _BATCH]
        outputs = posterior.interpolator.exact(batch, posterior.from_cache)
        score[first : first + _BATCH] += posterior.log_likelihood(batch, outputs)
    best = np.argsort(-score, kind="stable")[: min(count, int(np.isfinite(score).sum()))]
    log.info("%d of %d walkers start at cached models near the data", len(best), count)
    return _jitter(space.unit(points[best]), _JITTER, rng)
