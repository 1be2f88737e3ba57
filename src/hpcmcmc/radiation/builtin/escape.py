"""Escape probabilities, as RADEX defines them (van der Tak et al. 2007)."""

import math

from hpcmcmc.numerics.jit import kernel

GEOMETRIES = ("sphere", "lvg", "slab")
_SPHERE, _LVG = 0, 1

# A maser's exponential growth goes on as a straight line past this, so that it cannot overflow.
_MAX_GAIN = 40.0
_LVG_THICK = 2 * math.sqrt(math.pi) * math.exp(1.17**2)  # where its two formulas meet
_LVG_RAMP = (0.019, 0.021)


@kernel
def escape(geometry: int, tau: float) -> tuple[float, float]:
    """The probability that a photon escapes, and its derivative in tau."""
    if geometry == _LVG and tau > _LVG_THICK:
        log = math.log(tau / (2 * math.sqrt(math.pi)))
        beta = 1 / (tau * math.sqrt(log))
        return beta, -beta / tau * (1 + 0.5 / log)
    if geometry == _LVG and abs(tau) <= _LVG_RAMP[0]:
        return 1.0, 0.0

    scale = 1.0 if geometry == _SPHERE else 1.17 if geometry == _LVG else 3.0
    depth = max(scale * tau, -_MAX_GAIN)
    beta, slope = _sphere(depth) if geometry == _SPHERE else slab(depth)
    beta, slope = beta + slope * (scale * tau - depth), slope * scale

    if geometry == _LVG and abs(tau) < _LVG_RAMP[1]:
        # RADEX jumps by 1.2% at |tau| = 0.02, where its equations may have no solution.
        width = _LVG_RAMP[1] - _LVG_RAMP[0]
        share = (abs(tau) - _LVG_RAMP[0]) / width
        return 1 + share * (beta - 1), share * slope + (beta - 1) / math.copysign(width, tau)
    return beta, slope


@kernel
def slab(t: float) -> tuple[float, float]:
    """(1 - exp(-t)) / t, and its derivative."""
    if abs(t) < 1e-3:
        return 1 - t * (1 / 2 - t * (1 / 6 - t * (1 / 24))), -1 / 2 + t * (1 / 3 - t * (1 / 8))
    through = math.exp(-t) if t < 40 else 0.0
    beta = (1 - through) / t
    return beta, (through - beta) / t


@kernel
def _sphere(t: float) -> tuple[float, float]:
    """Osterbrock's formula for a uniform sphere of diameter t, and its derivative."""
    if abs(t) < 0.03:  # the formula cancels to third order
        beta = 1 - t * (3 / 8 - t * (1 / 10 - t * (1 / 48 - t * (1 / 280))))
        return beta, -3 / 8 + t * (1 / 5 - t * (1 / 16 - t * (1 / 70)))
    through = math.exp(-t) if t < 40 else 0.0
    r = 1 / t
    beta = 1.5 * r * (1 - 2 * r * r + 2 * r * (1 + r) * through)
    return beta, 3 * r * (r * (1 - through) - beta)
