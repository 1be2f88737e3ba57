"""The most probable mode of the joint posterior, after Makrymallis & Viti (2014, section 3.3)."""

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.units import Floats

CORE = 0.35  # the share of the posterior in the joint region that they use
_GAP = 0.04  # of a group's extent: an empty stretch this long parts two modes
_SMALLEST = 0.02  # of the core: fewer samples are a tail, not a mode

Indices = NDArray[np.intp]


def main_mode(samples: Floats, log_prob: Floats) -> Indices:
    """The samples in the heaviest separate piece of the 35% highest-density region.

    Each sample's density is known, so the region needs no histogram, which nine dimensions would
    leave almost empty. Its pieces are found from gaps along the parameters and the principal axes.
    """
    core = np.flatnonzero(log_prob >= np.quantile(log_prob, 1 - CORE, method="lower"))
    groups = [core]
    while True:
        heaviest = groups.pop(int(np.argmax([len(group) for group in groups])))
        side = _cut(samples[heaviest], max(int(_SMALLEST * len(core)), 20))
        if side is None:
            return heaviest
        groups += [heaviest[side], heaviest[~side]]


def _cut(points: Floats, smallest: int) -> NDArray[np.bool_] | None:
    """Which points lie below the widest gap, if there is one."""
    if len(points) <= 2 * smallest:
        return None
    points = points - points[0]  # so that a stuck walker has a mean of exactly zero
    scaled = (points - points.mean(axis=0)) / np.maximum(np.ptp(points, axis=0), 1e-300)
    views = np.hstack([scaled, scaled @ np.linalg.eigh(scaled.T @ scaled)[1]])
    ordered = np.sort(views, axis=0)
    extent = np.maximum(ordered[-1] - ordered[0], 1e-9)
    gaps = np.diff(ordered[smallest - 1 : len(points) - smallest + 1], axis=0) / extent
    row, view = np.unravel_index(gaps.argmax(), gaps.shape)
    if gaps[row, view] < _GAP:
        return None
    return views[:, view] <= ordered[smallest - 1 + row, view]
