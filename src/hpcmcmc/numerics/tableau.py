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


def _padded(*rows: tuple[float, ...], stages: int = 6) -> Floats:
    return np.array([row + (0.0,) * (stages - len(row)) for row in rows])


_LAST = (-7.170454962423024, -4.741636671481785, -16.31002631330971, -1.062004044111401)

RODAS4P = Tableau(
    order=4,
    gamma=0.25,
    a=_padded(
        (),
        (3.0,),
        (1.831036793486759, 0.4955183967433795),
        (2.304376582692669, -0.05249275245743001, -1.176798761832782),
        _LAST,
        (*_LAST, 1.0),
    ),
    c=_padded(
        (),
        (-12.0,),
        (-8.791795173947035, -2.207865586973518),
        (10.81793056857153, 6.780270611428266, 19.53485944642410),
        (34.19095006749676, 15.49671153725963, 54.74760875964130, 14.16005392148534),
        (34.62605830930532, 15.30084976114473, 56.99955578662667, 18.40807009793095, -40 / 7),
    ),
    dense=_padded(
        (25.09876703708589, 11.62013104361867, 28.49148307714626, -5.664021568594133),
        (1.638054557396973, -0.7373619806678748, 8.477918219238990, 15.99253148779520, -32 / 17),
    ),
)
