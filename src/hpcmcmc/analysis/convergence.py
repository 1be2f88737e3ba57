"""Whether a chain has converged, and how much of its start to discard."""

from dataclasses import dataclass

import numpy as np

from hpcmcmc.units import Floats

AUTOCORRELATION_TIMES = 50  # that the kept chain must span, as emcee asks
MAX_R_HAT = 1.01
_MIN_STEPS = 16
_BLOCKS = 1024
_DISCARDS = (0, 1 / 8, 1 / 4, 1 / 2)  # shares of the chain after burn-in


@dataclass(frozen=True)
class Diagnosis:
    """Arrays have an entry for each parameter. What cannot be estimated is inf, with no samples."""

    discard: int  # steps
    tau: Floats  # integrated autocorrelation time, in steps
    ess: Floats  # effective sample size
    r_hat: Floats | None  # only for independent chains
    converged: bool
    reasons: tuple[str, ...]  # why not, as sentences


def diagnose(chain: Floats, method: str, burn_in: int, effective_size: int) -> Diagnosis:
    """Judge a chain of (steps, walkers, parameters), each in its own scale (log or linear)."""
    steps, walkers, dimensions = chain.shape
    reasons = []
    start = burn_in
    if steps <= burn_in:
        start = steps // 2
        reasons.append(f"The run is still in its burn-in: {steps:,} of {burn_in:,} steps.")
    if steps - start < _MIN_STEPS:
        reasons.append(f"Only {steps - start} steps can be used, too few to judge.")
        unknown = np.full(dimensions, np.inf)
        r_hat = unknown if method == "metropolis" else None
        discard = min(start, steps // 2)
        return Diagnosis(discard, unknown, np.zeros(dimensions), r_hat, False, tuple(reasons))

    discard, tau, thinned = _best_start(chain, start)
    kept = steps - discard
    ess = kept * walkers / tau
    if (spanned := kept / tau.max()) < AUTOCORRELATION_TIMES:
        reasons.append(
            f"The chain spans {np.floor(spanned):.0f} autocorrelation times, "
            f"and needs {AUTOCORRELATION_TIMES}."
        )
    if ess.min() < effective_size:
        reasons.append(
            f"The effective sample size is {int(ess.min()):,}, and needs to be {effective_size:,}."
        )
    if stuck := _stuck(thinned):
        reasons.append(f"{stuck} of {walkers} walkers stood still for half of the chain or more.")
    r_hat = None
    if method == "metropolis":
        # Folding about the median shows chains that agree in their mean but not in their spread.
        folded = np.abs(thinned - np.median(thinned, axis=(0, 1)))
        r_hat = np.maximum(split_r_hat(thinned), split_r_hat(folded))
        if r_hat.max() > MAX_R_HAT:
            reasons.append(
                f"The chains disagree: split R-hat is {r_hat.max():.3f}, above {MAX_R_HAT}."
            )
    return Diagnosis(discard, tau, ess, r_hat, not reasons, tuple(reasons))


def split_r_hat(chain: Floats) -> Floats:
    """The spread of all samples over that within half-chains: 1 where they agree."""
    half = len(chain) // 2
    halves = np.concatenate([chain[:half], chain[-half:]], axis=1)
    within = halves.var(axis=0, ddof=1).mean(axis=0)
    between = halves.mean(axis=0).var(axis=0, ddof=1)
    return np.sqrt((half - 1) / half + _ratio(between, within))


def _best_start(chain: Floats, start: int) -> tuple[int, Floats, Floats]:
    """The discard that leaves the largest effective size, its tau, and the rest, thinned.

    A transient that outlasts the burn-in lengthens tau by more than its steps are worth.
    """
    steps = len(chain)
    # The means of blocks of steps hold all that tau depends on, at a bounded cost.
    size = -(-(steps - start) // _BLOCKS)
    count = (steps - start) // size
    blocks = chain[steps - count * size :].reshape(count, size, *chain.shape[1:])
    means, thinned = blocks.mean(axis=1), np.ascontiguousarray(blocks[:, -1])

    firsts = [int(share * count) for share in _DISCARDS]
    taus = [
        np.maximum(size * _ratio(_long_run_variance(means[i:]), _variance(thinned[i:])), 1)
        for i in firsts
    ]
    best = int(np.argmax([(count - i) / tau.max() for i, tau in zip(firsts, taus, strict=True)]))
    return steps - (count - firsts[best]) * size, taus[best], thinned[firsts[best] :]


def _long_run_variance(series: Floats) -> Floats:
    """The autocovariance summed over all lags, for each parameter.

    It is taken about the mean of all walkers. emcee takes it about each walker's own, which
    gives a short tau for walkers that never meet.
    """
    length, walkers, _ = series.shape
    centred = np.ascontiguousarray((series - series.mean(axis=(0, 1))).T)
    padded = 1 << (2 * length - 1).bit_length()
    spectrum = np.fft.rfft(centred, padded)
    power = (spectrum.real**2 + spectrum.imag**2).mean(axis=1)
    covariance = np.fft.irfft(power)[:, : length // 2 * 2] / length
    # Geyer's rule: sums of neighbouring lags are positive until noise takes over.
    pairs = covariance[:, ::2] + covariance[:, 1::2]
    summed = 2 * (pairs * np.logical_and.accumulate(pairs > 0, axis=1)).sum(axis=1)
    # Noise can end that sum before a faint, long tail. The scatter of the walkers' means estimates
    # the same quantity with the tail, but roughly, so it counts only when twice as large.
    scatter = length * (centred.mean(axis=2) ** 2).sum(axis=1) / max(walkers - 1, 1)
    return np.maximum(summed - covariance[:, 0], scatter / 2)


def _variance(samples: Floats) -> Floats:
    """Exactly zero for a constant, where rounding in the mean would leave a trace."""
    return (samples - samples[0, 0]).var(axis=(0, 1))


def _stuck(thinned: Floats) -> int:
    """How many walkers are ever in the very same place half a chain later."""
    half = len(thinned) // 2
    return int((thinned[half:] == thinned[:-half]).all(axis=2).any(axis=0).sum())


def _ratio(top: Floats, bottom: Floats) -> Floats:
    return np.divide(top, bottom, out=np.full(len(top), np.inf), where=bottom > 0)
