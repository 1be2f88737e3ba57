"""Finding walkers that are stranded during burn-in, and moving them to the others."""

import numpy as np

from hpcmcmc.samplers.protocol import LogProbability
from hpcmcmc.units import Floats

WINDOWS = 10  # into which the burn-in is cut
FIRST_RESCUE, LAST_RESCUE = 3, 8  # windows: time to find the modes before, and to spread after
NEGLIGIBLE = 7.0  # in ln(probability): under a thousandth
_JITTERS = 10.0 ** -np.arange(2, 8)

# A walker's record is a row: the last window's best ln p, then this window's best ln p and the
# lower and upper corners of the box that it has visited.
_LAST, _BEST, _BOX = 0, 1, 2


def open_record(position: Floats, log_prob: Floats) -> Floats:
    """The record of walkers that have yet to move."""
    return np.column_stack([log_prob, log_prob, position, position])


def rescue(
    target: LogProbability,
    position: Floats,
    log_prob: Floats,
    record: Floats,
    step: int,
    burn_in: int,
    random: np.random.RandomState,
) -> Floats:
    """Add a step of the burn-in to the record, and return the new record.

    Where that step ends a window, stranded walkers are moved in `position` and `log_prob`.
    """
    record = record.copy()
    low, high = _box(record)
    np.maximum(record[:, _BEST], log_prob, out=record[:, _BEST])
    np.minimum(low, position, out=low)
    np.maximum(high, position, out=high)

    window = step * WINDOWS // burn_in
    if window == (step - 1) * WINDOWS // burn_in:
        return record
    if FIRST_RESCUE <= window <= LAST_RESCUE and np.isfinite(log_prob).any():
        stranded = _stranded(record, LAST_RESCUE - window)
        # Half at most, worst first, so that the ensemble keeps its spread.
        movers = np.flatnonzero(stranded)
        movers = movers[np.argsort(record[movers, _BEST], kind="stable")][: len(position) // 2]
        _move(target, position, log_prob, movers, np.flatnonzero(~stranded), random)
    fresh = open_record(position, log_prob)
    fresh[:, _LAST] = np.maximum(record[:, _BEST], log_prob)
    return fresh


def _box(record: Floats) -> tuple[Floats, Floats]:
    middle = _BOX + (record.shape[1] - _BOX) // 2
    return record[:, _BOX:middle], record[:, middle:]


def _stranded(record: Floats, windows_left: int) -> np.ndarray:
    """Which walkers lie where there is next to no probability, and are not on their way out.

    A low density alone is not enough, since a broad mode makes up for it in volume.
    """
    last, best = record[:, _LAST], record[:, _BEST]
    low, high = _box(record)
    log_volume = np.log(np.maximum(high - low, 1e-12)).sum(axis=1)
    margin = NEGLIGIBLE + low.shape[1] / 2  # ln p falls d/2 below the peak within any mode
    leaders = best >= best.max() - margin
    # Leaders that barely moved say little about the size of their mode.
    breadth = np.maximum(log_volume - log_volume[leaders].max(), 0)
    climbing = np.isfinite(last) & (best > last)
    climb = np.subtract(best, last, out=np.zeros(len(best)), where=climbing)
    return best + breadth + climb * windows_left < best.max() - margin


def _move(
    target: LogProbability,
    position: Floats,
    log_prob: Floats,
    movers: np.ndarray,
    hosts: np.ndarray,
    random: np.random.RandomState,
) -> None:
    """Put each mover beside a host: exact copies would never leave the space that hosts span."""
    chosen = random.choice(hosts, len(movers))
    position[movers], log_prob[movers] = position[chosen], log_prob[chosen]
    for jitter in _JITTERS:
        if not len(movers):
            return
        beside = position[movers] + jitter * random.randn(len(movers), position.shape[1])
        found = target(beside)
        good = found > log_prob[movers] - 2
        position[movers[good]], log_prob[movers[good]] = beside[good], found[good]
        movers = movers[~good]
