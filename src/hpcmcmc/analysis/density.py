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
    counts: Floats  # as shares of the samples
    size: float  # effective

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
    """The kernel estimate for samples that the prior confines to [low, high]."""
    samples, size = np.clip(samples, low, high), max(effective_size, _FEWEST)
    margin = max(samples.std() / 2, 1e-7 * (high - low))
    span = max(low, samples.min() - margin), min(high, samples.max() + margin)
    counts, edges = np.histogram(samples, _BINS, span)
    shares = counts / len(samples)
    return Marginal(edges, _smooth(shares, size) / (edges[1] - edges[0]), shares, size)


def joint(
    x: Floats, y: Floats, of_x: Marginal, of_y: Marginal
) -> tuple[Floats, Floats, Floats, Floats]:
    """The bin edges in x and y, and each bin's smoothed and raw share of the samples, by row."""
    edges, cells = [], []
    for samples, own in ((x, of_x), (y, of_y)):
        ends, step = np.linspace(own.edges[0], own.edges[-1], _JOINT_BINS + 1, retstep=True)
        edges.append(ends)
        cells.append(np.clip((samples - ends[0]) / step, 0, _JOINT_BINS - 1).astype(int))
    flat = np.bincount(cells[1] * _JOINT_BINS + cells[0], minlength=_JOINT_BINS**2)
    shares = flat.reshape(_JOINT_BINS, _JOINT_BINS) / len(x)
    return edges[0], edges[1], _smooth(shares, max(of_x.size, of_y.size)), shares


def threshold(density: Floats, counts: Floats, mass: float) -> float:
    """The density above which that share of the samples lies.

    Counting samples, and not integrating the estimate, keeps smoothing from widening the region.
    """
    order = np.argsort(-density, axis=None)
    held = np.cumsum(counts.ravel()[order])
    return float(density.ravel()[order[held.searchsorted(mass * held[-1])]])


def _smooth(shares: Floats, size: float) -> Floats:
    """A Gaussian kernel estimate whose width adapts from place to place.

    No one width suits a sharp peak beside a long shelf: it blurs the peak, or breaks the shelf
    into false modes. So this starts from a wide kernel and halves it again and again, keeping what
    each halving adds only where that stands above the noise of `size` independent samples.
    """
    # Mirroring at the ends lets no probability leak past a prior's edge.
    mirrored = np.pad(shares, [(0, length) for length in shares.shape], mode="symmetric")
    *others, last = mirrored.shape
    frequencies = np.ix_(*map(np.fft.fftfreq, others), np.fft.rfftfreq(last))
    exponent = -2 * np.pi**2 * sum(frequency**2 for frequency in frequencies)
    spectrum, dimensions = np.fft.rfftn(mirrored), shares.ndim
    # The integral of the squared difference of kernels 1 and 2 bins wide.
    energy = (4 * np.pi) ** (-dimensions / 2) * (1 + 2**-dimensions - 2 * 0.4 ** (dimensions / 2))

    width = len(shares) / 4
    kernel = np.exp(exponent * width**2)
    wide = np.fft.irfftn(spectrum * kernel)
    estimate, kept = wide.copy(), np.ones(wide.shape)
    while (width := width / 2) > 0.7:
        finer = np.exp(exponent * width**2)
        narrow = np.fft.irfftn(spectrum * finer)
        detail = narrow - wide
        signal = np.fft.irfftn(np.fft.rfftn(detail**2) * kernel)
        # A narrower kernel has more places in which noise can stand out by chance.
        noise = np.maximum(wide, 0) * energy / (size * width**dimensions)
        doubt = np.minimum(noise * np.log(len(shares) / width) / np.maximum(signal, 1e-30), 1)
        # Where the last halving added nothing, this one needs four times the evidence.
        kept = np.maximum(np.minimum(kept, 1 - doubt**2), 1 - (4 * doubt) ** 2)
        estimate += kept * detail
        wide, kernel = narrow, finer
    estimate = np.maximum(estimate[tuple(map(slice, shares.shape))], 0)
    return estimate / estimate.sum()
