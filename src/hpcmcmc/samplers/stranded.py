"""Finding walkers that are stranded during burn-in, and moving them to the others."""

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.samplers.protocol import LogProbability
from hpcmcmc.units import Floats

NEGLIGIBLE = 7.0  # in ln(probability): under a thousandth
_JITTERS = 10.0 ** -np.arange(2, 8)

# A walker's record is a row: its best ln p in the last window of steps, then its best in this
# window and the lower and upper corners of the box that it has visited.
_LAST, _BEST, _BOX = 0, 1, 2

Indices = NDArray[np.intp]


def open_record(position: Floats, log_prob: Floats, last_best: Floats) -> Floats:
    return np.column_stack([np.maximum(last_best, log_prob), log_prob, position, position])


def best(record: Floats) -> Floats:
    return record[:, _BEST]


def note(record: Floats, position: Floats, log_prob: Floats) -> None:
    """Add a step to the record."""
    low, high = _box(record)
    np.maximum(best(record), log_prob, out=best(record))
    np.minimum(low, position, out=low)
    np.maximum(high, position, out=high)


def choose(
    record: Floats, windows_left: int, random: np.random.RandomState
) -> tuple[Indices, Indices]:
    """Walkers that lie in next to no probability and are not climbing out, and a host for each.

    A low density alone is not enough, since a broad mode makes up for it in volume.
    """
    last, peak = record[:, _LAST], best(record)
    low, high = _box(record)
    log_volume = np.log(np.maximum(high - low, 1e-12)).sum(axis=1)
    floor = peak.max() - NEGLIGIBLE - low.shape[1] / 2  # ln p falls by d/2 within any mode
    # Leaders that barely moved say little about the size of their mode.
    breadth = np.maximum(log_volume - log_volume[peak >= floor].max(), 0)
    climb = np.subtract(
        peak, last, out=np.zeros(len(peak)), where=np.isfinite(last) & (peak > last)
    )
    lost = peak + breadth + climb * windows_left < floor
    # Half at most, worst first, so that the ensemble keeps its spread.
    movers = np.flatnonzero(lost)
    movers = movers[np.argsort(peak[movers], kind="stable")][: len(peak) // 2]
    return movers, random.choice(np.flatnonzero(~lost), len(movers))


def move(
    target: LogProbability,
    position: Floats,
    log_prob: Floats,
    movers: Indices,
    hosts: Indices,
    random: np.random.RandomState,
) -> None:
    """Put each mover beside its host: exact copies would never leave the space that hosts span."""
    position[movers], log_prob[movers] = position[hosts], log_prob[hosts]
    for jitter in _JITTERS:
        if not len(movers):
            return
        beside = position[movers] + jitter * random.randn(len(movers), position.shape[1])
        found = target(beside)
        good = found > log_prob[movers] - 2
        position[movers[good]], log_prob[movers[good]] = beside[good], found[good]
        movers = movers[~good]


def _box(record: Floats) -> tuple[Floats, Floats]:
    middle = _BOX + (record.shape[1] - _BOX) // 2
    return record[:, _BOX:middle], record[:, middle:]
