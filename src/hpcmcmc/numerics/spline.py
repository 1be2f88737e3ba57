"""Natural cubic splines as sums of truncated powers, which need no look-up in each lane.

With knots k, a spline is c[0] + c[1] (x - k[0]) + sum of c[i + 2] max(x - k[i], 0)^3. That suits
a few knots only. Beyond the ends it keeps its end values.
"""

import numpy as np

from hpcmcmc.numerics import dual
from hpcmcmc.numerics.dual import Dual
from hpcmcmc.numerics.jit import helper
from hpcmcmc.units import Floats


def cubic_pieces(knots: Floats) -> Floats:
    """The matrix that turns the values at the knots into the coefficients c."""
    beyond = np.maximum(knots[:, None] - knots[:-1], 0)
    through = np.column_stack([np.ones_like(knots), beyond[:, 0], beyond**3])
    straight_at_end = [0, 0, *beyond[-1]]
    return np.linalg.inv(np.vstack([through, straight_at_end]))[:, :-1].copy()


@helper
def _basis(knots: Floats, i: int, x: Dual) -> Dual:
    if i == 0:
        return dual.constant(1.0)
    beyond = dual.at_least(dual.at_most(x, knots[-1]) - knots[max(i - 2, 0)], 0.0)
    return beyond if i == 1 else beyond * beyond * beyond


@helper
def evaluate(knots: Floats, c: Floats, x: Dual) -> Dual:
    total = dual.constant(0.0)
    for i in range(len(c)):
        total = total + _basis(knots, i, x) * c[i]
    return total


@helper
def evaluate_2d(x_knots: Floats, y_knots: Floats, c: Floats, x: Dual, y: Dual) -> Dual:
    total = dual.constant(0.0)
    for i in range(len(c)):
        total = total + _basis(x_knots, i, x) * evaluate(y_knots, c[i], y)
    return total
