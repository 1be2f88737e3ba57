"""Kernel density estimates within a prior's range, and their highest-density regions."""

from dataclasses import dataclass

import numpy as np

from hpcmcmc.units import Floats

ONE_SIGMA = 0.6827
TWO_SIGMA = 0.9545
_BINS = 4096
_JOINT_BINS = 96
_FEWEST = 200  # effective samples assumed, so that modes stay apart in a chain that has not mixed

Interval = tuple[float, float]


@dataclass(frozen=True)
class Marginal:
    """One parameter's density, on equal bins that hold all its samples."""

    edges: Floats
    density: Floats
    counts: Floats
    bandwidth: float

    @property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    def region(self, mass: float = ONE_SIGMA) -> list[Interval]:
        """The highest-density region (Hyndman 1996), as ascending, disjoint intervals."""
        inside = self.density >= threshold(self.density, self.counts, mass)
        ends = self.edges[np.diff(inside, prepend=False, append=False)].tolist()
        return list(zip(ends[::2], ends[1::2], strict=True))

    def width(self) -> float:
        """The total length of the 68% region."""
        return sum(high - low for low, high in self.region())


def marginal(samples: Floats, low: float, high: float, effective_size: float) -> Marginal:
    """The Gaussian kernel estimate for samples that the prior confines to [low, high]."""
    size = max(effective_size, _FEWEST)
    widest = max(1.06 * samples.std() * size**-0.2, 1e-9 * (high - low))  # best for a Gaussian
    samples = np.clip(samples, low, high)
    span = max(low, samples.min() - 3 * widest), min(high, samples.max() + 3 * widest)
    counts, edges = np.histogram(samples, _BINS, span)
    step = edges[1] - edges[0]
    shares = counts / len(samples)
    bandwidth = _bandwidth(shares, widest / step, size)
    # Smoothing the first estimate's relative error restores the peaks that it flattened, and the
    # slope at an edge.
    first = _smooth(shares, bandwidth)
    density = first * _smooth(shares / np.maximum(first, 1e-12), bandwidth)
    return Marginal(edges, density / (density.sum() * step), shares, bandwidth * step)


def joint(
    x: Floats, y: Floats, of_x: Marginal, of_y: Marginal
) -> tuple[Floats, Floats, Floats, Floats]:
    """The bin edges in x and y, and the smoothed and raw counts of two parameters' samples."""
    edges, cells, widths = [], [], []
    for samples, own in ((x, of_x), (y, of_y)):
        ends, step = np.linspace(own.edges[0], own.edges[-1], _JOINT_BINS + 1, retstep=True)
        edges.append(ends)
        cells.append(np.clip((samples - ends[0]) / step, 0, _JOINT_BINS - 1).astype(int))
        widths.append(0.6 * own.bandwidth / step)  # a marginal's own would blur thin ridges
    flat = np.bincount(cells[1] * _JOINT_BINS + cells[0], minlength=_JOINT_BINS**2)
    counts = flat.reshape(_JOINT_BINS, _JOINT_BINS).astype(float)
    return edges[0], edges[1], _smooth(_smooth(counts, widths[0]).T, widths[1]).T, counts


def threshold(density: Floats, counts: Floats, mass: float) -> float:
    """The density above which that share of the samples lies.

    Counting samples, and not integrating the estimate, keeps smoothing from widening the region.
    """
    order = np.argsort(-density, axis=None)
    held = np.cumsum(counts.ravel()[order])
    return float(density.ravel()[order[held.searchsorted(mass * held[-1])]])


def _spectrum(values: Floats) -> tuple[Floats, np.ndarray]:
    """Angular frequencies per bin, and the transform of `values` mirrored at both ends."""
    mirrored = np.concatenate([values, values[..., ::-1]], axis=-1)
    return 2 * np.pi * np.fft.rfftfreq(mirrored.shape[-1]), np.fft.rfft(mirrored)


def _smooth(values: Floats, bandwidth: float) -> Floats:
    """Along the last axis, with reflection, so that no probability leaks past a prior's edge."""
    frequency, spectrum = _spectrum(values)
    smoothed = np.fft.irfft(spectrum * np.exp(-((frequency * max(bandwidth, 1)) ** 2) / 2))
    return np.maximum(smoothed[..., : values.shape[-1]], 0)


def _bandwidth(shares: Floats, widest: float, size: float) -> float:
    """In bins: the width that minimises the mean integrated squared error.

    That is (2 sqrt(pi) N R)^(-1/5), where R is the integral of f''^2. R is measured on a somewhat
    smoother estimate, again and again, so that the width comes down to that of separate modes.
    """
    frequency, spectrum = _spectrum(shares)
    curvature = frequency**4 * np.abs(spectrum) ** 2 / (2 * len(shares))
    bandwidth = widest
    for _ in range(20):
        roughness = curvature @ np.exp(-((1.5 * bandwidth * frequency) ** 2))
        bandwidth = min(widest, (2 * np.sqrt(np.pi) * size * roughness + 1e-300) ** -0.2)
    return bandwidth
