"""The symbolic half of a sparse LU without pivoting: an order of elimination, and its fill."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

BLOCK = 4  # the dense tail is eliminated in blocks of this many pivots and columns
_TAIL_DENSITY = 0.9  # from here on, multiplying the zeros is cheaper than indexing around them

Indices = NDArray[np.uint32]


class Pattern(NamedTuple):
    """Where the factors' entries lie: by column, rows ascending, the diagonal left out.

    L's columns come first and then U's, backwards, so that a solve reads memory in order.
    """

    rows: Indices
    lower: Indices  # column j of L is lower[j] to lower[j + 1]
    upper: Indices  # column j of U is upper[j + 1] to upper[j]
    head: int  # the columns before the dense tail


def eliminate(nonzero: NDArray[np.bool_], last: list[int]) -> tuple[NDArray[np.intp], Pattern]:
    """Markowitz's order for a square matrix, ending with `last`, and the factors in that order."""
    size = len(nonzero)
    filled = nonzero | np.eye(size, dtype=bool)
    in_row, in_column = filled.sum(axis=1), filled.sum(axis=0)
    left, free = np.ones(size, dtype=bool), np.ones(size, dtype=bool)
    free[last] = False
    order = []
    while free.any() and in_row[left].mean() < _TAIL_DENSITY * left.sum():
        pivot = int(np.where(free, (in_row - 1) * (in_column - 1), size**2).argmin())
        order.append(pivot)
        left[pivot] = free[pivot] = False
        below, right = np.flatnonzero(filled[:, pivot] & left), np.flatnonzero(filled[pivot] & left)
        fill = ~filled[np.ix_(below, right)]
        filled[np.ix_(below, right)] = True
        in_row[below] += fill.sum(axis=1) - 1
        in_column[right] += fill.sum(axis=0) - 1
    head = size - min(-(-int(left.sum()) // BLOCK), size // BLOCK) * BLOCK
    whole = np.array([*order, *np.flatnonzero(free), *last], dtype=np.intp)
    filled = filled[np.ix_(whole, whole)]
    tail = min(head, len(order))
    filled[tail:, tail:] = True
    return whole, _pattern(filled, head)


def _pattern(filled: NDArray[np.bool_], head: int) -> Pattern:
    lower, upper = np.tril(filled, -1).T, np.triu(filled, 1).T[::-1]
    starts = np.cumsum([0, *lower.sum(axis=1), *upper.sum(axis=1)]).astype(np.uint32)
    rows = np.concatenate([np.nonzero(lower)[1], np.nonzero(upper)[1]]).astype(np.uint32)
    size = len(filled)
    return Pattern(rows, starts[: size + 1], starts[size:][::-1].copy(), head)
