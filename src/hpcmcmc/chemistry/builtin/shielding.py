"""How dust and the gas's own lines shield H2, CO and C from the outside radiation field."""

import math

import numpy as np

from hpcmcmc.numerics import dual
from hpcmcmc.numerics.dual import Dual
from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import Lanes
from hpcmcmc.numerics.spline import cubic_pieces, evaluate, evaluate_2d

# Extinction relative to the visual (Savage & Mathis 1979, Table 2), by wavelength in Angstrom.
_WAVELENGTHS = np.array([910.0, 950.0, 1000.0, 1050.0, 1110.0])
_EXTINCTION = cubic_pieces(_WAVELENGTHS) @ [5.76, 5.18, 4.65, 4.16, 3.73]
_EXTINCTION_1000 = 4.65

# van Dishoeck & Black 1988, Table 5: log10 of CO's shielding, by log10 N(H2) and log10 N(CO).
_LOG_H2, _LOG_CO = np.arange(18.0, 24.0), np.arange(12.0, 20.0)
_LOG_SHIELDING = [
    [0.0, -0.01408, -0.1099, -0.4400, -1.154, -1.888, -2.760, -4.001],
    [-0.08539, -0.1015, -0.2104, -0.5608, -1.272, -1.973, -2.818, -4.055],
    [-0.1451, -0.1612, -0.2708, -0.6273, -1.355, -2.057, -2.902, -4.122],
    [-0.4559, -0.4666, -0.5432, -0.8665, -1.602, -2.303, -3.146, -4.421],
    [-1.303, -1.312, -1.367, -1.676, -2.305, -3.034, -3.758, -5.077],
    [-3.883, -3.888, -3.936, -4.197, -4.739, -5.165, -5.441, -6.446],
]
_SHIELDING = cubic_pieces(_LOG_H2) @ _LOG_SHIELDING @ cubic_pieces(_LOG_CO).T

# Flannery, Roberge & Rybicki 1980, for grains with albedo 0.3 and asymmetry 0.8.
_MODES = ((2.006, 0.849), (-1.438, 1.013), (0.7364, 1.282), (-0.5076, 2.005), (-0.0592, 5.832))


@helper
def _scattered(depth: Dual) -> Dual:
    """The light that reaches an optical depth."""
    deep = dual.constant(0.0)
    for weight, decay in _MODES:
        deep = deep + weight * dual.exp(depth * -decay)
    return dual.if_less(depth, dual.constant(1.0), dual.exp(depth * -0.7514), deep)


@helper
def _log_column(column: Dual) -> Dual:
    return dual.log(dual.at_least(column, 0.0) + 1.0)


@helper
def shielding(av: Dual, h2: Dual, co: Dual, c: Dual, screening: Lanes) -> tuple[Dual, Dual, Dual]:
    """What is left of the photo-rates of H2, CO and C behind these columns.

    That of C leaves out the dust, whose effect the network gives.
    """
    depth = av * (1 / 1.086)
    ln_h2 = _log_column(h2)
    # The damping wings of Federman, Glassgold & Kwan 1979.
    wings = dual.exp(_log_column(h2 * (1 / 6.02e11)) * -0.5)
    h2_light = _scattered(depth * _EXTINCTION_1000) * wings

    w, u = ln_h2 * (1 / math.log(10)), _log_column(co) * (1 / math.log(10))
    # van Dishoeck & Black 1988, eq. 4, between the first and last of the dissociating bands.
    mean = (5675.0 - 200.6 * w) - (571.6 - 24.09 * w) * u + (18.22 - 0.7664 * w) * u * u
    mean = dual.at_most(dual.at_least(mean, 913.6), 1076.1)
    lines = dual.exp(evaluate_2d(_LOG_H2, _LOG_CO, _SHIELDING, w, u) * math.log(10))
    co_light = _scattered(depth * evaluate(_WAVELENGTHS, _EXTINCTION, mean)) * lines

    by_h2 = screening * dual.exp((ln_h2 - math.log(1.59e21)) * 0.45)
    c_light = dual.exp(dual.at_least(c, 0.0) * -1.1e-17 - by_h2)
    return h2_light, co_light, c_light
