"""Escape probabilities, as RADEX defines them (van der Tak et al. 2007)."""

import math

from hpcmcmc.numerics.jit import kernel

GEOMETRIES = ("sphere", "lvg", "slab")
_SPHERE, _LVG = 0, 1

# A maser's exponential growth goes on as a straight line past this, so that it cannot overflow.
_MAX_GAIN = 40.0
_LVG_THICK = 2 * math.sqrt(math.pi) * math.exp(1.17**2)  # where its two formulas meet
_RAMP = 0.01  # half the width, relative to tau, over which a jump is bridged


@kernel
def escape(geometry: int, tau: float) -> tuple[float, float]:
    """The probability that a photon escapes, and its derivative in tau."""
    if geometry == _SPHERE:
        return _closed_form(geometry, 1.0, tau)
    if geometry == _LVG and tau > _LVG_THICK:
        log = math.log(tau / (2 * math.sqrt(math.pi)))
        beta = 1 / (tau * math.sqrt(log))
        return beta, -beta / tau * (1 + 0.5 / log)

    # RADEX has other formulas for thin lines, 1.2% and 0.3% off at their edge. Lines near zero
    # magnify that, so we follow them, but bridge the jump, at which there may be no solution.
    if geometry == _LVG:
        scale, edge, thin, thin_slope = 1.17, 0.02, 1.0, 0.0
    else:
        scale, edge, thin, thin_slope = 3.0, 1 / 30, 1 - 1.5 * tau * (1 + tau), -1.5 - 3 * tau
    width = 2 * _RAMP * edge
    share = 0.5 + (abs(tau) - edge) / width
    if share <= 0:
        return thin, thin_slope
    beta, slope = _closed_form(geometry, scale, tau)
    if share >= 1:
        return beta, slope
    bridge = (beta - thin) / math.copysign(width, tau)
    return thin + share * (beta - thin), thin_slope + share * (slope - thin_slope) + bridge


@kernel
def _closed_form(geometry: int, scale: float, tau: float) -> tuple[float, float]:
    depth = max(scale * tau, -_MAX_GAIN)
    beta, slope = _sphere(depth) if geometry == _SPHERE else slab(depth)
    return beta + slope * (scale * tau - depth), slope * scale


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
