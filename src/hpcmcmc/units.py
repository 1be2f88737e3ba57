"""Physical constants in cgs, and the measures of a cloud and of a line that all parts share.

The constants are written out so that results do not change with astropy's CODATA release.
"""

import math
from typing import TypeAlias, TypeVar

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
_Real = TypeVar("_Real", float, Floats)

BOLTZMANN = 1.380649e-16
PLANCK = 6.62607015e-27
LIGHT_SPEED = 2.99792458e10
ATOMIC_MASS = 1.66053906660e-24
PARSEC = 3.0856775814913673e18
YEAR = 3.15576e7
CMB_TEMPERATURE = 2.7255
COLUMN_PER_AV = 1.6e21  # H nuclei per cm2 for one magnitude
GAUSSIAN_AREA = math.sqrt(math.pi / (4 * math.log(2)))  # of unit height and unit FWHM


def hydrogen_column(density: _Real, radius: _Real) -> _Real:
    """H nuclei per cm2, from their density in cm-3 and a radius in pc."""
    return density * radius * PARSEC


def integrated_intensity(t_r: Floats, line_width: Floats | float) -> Floats:
    """K km/s of a Gaussian line, from its peak in K and its FWHM in km/s."""
    return GAUSSIAN_AREA * t_r * line_width


def isotropic_flux(intensity: Floats, frequency: Floats | float) -> Floats:
    """erg/s/cm2 over 4 pi, as RADEX quotes it, from K km/s and GHz."""
    return 8 * math.pi * BOLTZMANN * (frequency * 1e9 / LIGHT_SPEED) ** 3 * 1e5 * intensity
