"""The coefficients of a stiffly accurate Rosenbrock method."""

from typing import NamedTuple

import numpy as np

from hpcmcmc.units import Floats


class Tableau(NamedTuple):
    """In the form of Hairer & Wanner's RODAS, for an autonomous system:

        (M / (gamma h) - J) k_i = F(y + sum a_ij k_j) + M sum c_ij k_j / h

    The step ends at the last stage's argument plus the last k, which is also the error estimate.
    At a fraction s of the step, y(s) = (1 - s) y0 + s y1 + s (1 - s) sum s^p dense_pj k_j.
    """

    order: int
    gamma: float
    a: Floats
    c: Floats
    dense: Floats


def _padded(*rows: tuple[float, ...]) -> Floats:
    return np.array([row + (0.0,) * (6 - len(row)) for row in rows])


_FIFTH = (7.089566927282776, 4.573591406461604, -8.423496976860259, -0.959280113459775)

# Steinebach's Rodas4P2. On chemical networks it takes fewer steps than Rodas4 and Rodas4P for the
# same error, and the fifth-order Rodas5P saves too few to pay for its two more stages.
RODAS4P2 = Tableau(
    order=4,
    gamma=0.25,
    a=_padded(
        (),
        (3.0,),
        (0.906377755268814, -0.189707390391685),
        (3.758617027739064, 1.161741776019525, -0.849258085312803),
        _FIFTH,
        (*_FIFTH, 1.0),
    ),
    c=_padded(
        (),
        (-12.0,),
        (-6.354581592719008, 0.338972550544623),
        (-8.575016317114033, -7.606483992117508, 12.22499765012482),
        (-5.888975457523102, -8.157396617841821, 24.805546872612922, 12.790401512796979),
        (-4.408651676063871, -6.692003137674639, 24.625568527593117, 16.627521966636085, -40 / 7),
    ),
    dense=_padded(
        (
            -5.323528268423303,
            -10.042123754867493,
            17.175254928256965,
            -5.079931171878093,
            -0.016185991706112,
        ),
        (
            6.984505741529879,
            6.914061169603662,
            -0.849178943070653,
            18.104410789349338,
            -3.516963011559032,
        ),
    ),
)
