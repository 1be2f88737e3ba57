"""The numeric half of the sparse LU: left-looking, one column at a time, in every lane at once.

U has a unit diagonal. L's diagonal is kept apart, inverted, as `inverses`.
"""

import numpy as np

from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import Lanes, Rows
from hpcmcmc.numerics.ordering import BLOCK, Indices, Pattern

Block = tuple[Lanes, Lanes, Lanes, Lanes]
Origins = tuple[int, int, int, int]


@helper
def _subtract(x: Rows, rows: Indices, values: Rows, first: int, end: int, scale: Lanes) -> None:
    for p in range(np.uint32(first), np.uint32(end)):  # unsigned indices need no wrap-around
        x[rows[p]] -= values[p] * scale


@helper
def _apply_pivots(
    pattern: Pattern, values: Rows, inverses: Rows, column: Rows, first: int, end: int
) -> None:
    """Compute U's entries from `first` to `end`, all of one column, and update the rows below."""
    rows, lower = pattern.rows, pattern.lower
    for p in range(first, end):
        k = rows[p]
        values[p] = column[k] * inverses[k]
        column[k] = 0.0
        _subtract(column, rows, values, lower[k], lower[k + 1], values[p])


@helper
def finish_column(
    pattern: Pattern, values: Rows, inverses: Rows, column: Rows, j: int, pivots: int
) -> None:
    """Factor the dense `column` j, which has that many `pivots` still to meet, and zero it."""
    end = np.int64(pattern.upper[j])
    _apply_pivots(pattern, values, inverses, column, end - pivots, end)
    inverses[j] = 1.0 / column[j]
    column[j] = 0.0
    for p in range(pattern.lower[j], pattern.lower[j + 1]):
        values[p] = column[pattern.rows[p]]
        column[pattern.rows[p]] = 0.0


@helper
def _less_dot(x: Lanes, a: Block, b: Block) -> Lanes:
    return x - a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3]


@helper
def _lower_origins(pattern: Pattern, k: int) -> Origins:
    """For the tail's four columns from k on, where row 0 of L would lie if they were whole."""
    at = pattern.lower
    return at[k] - k - 1, at[k + 1] - k - 2, at[k + 2] - k - 3, at[k + 3] - k - 4


@helper
def _upper_origins(pattern: Pattern, k: int) -> Origins:
    at = pattern.upper
    return at[k] - k, at[k + 1] - k - 1, at[k + 2] - k - 2, at[k + 3] - k - 3


@helper
def _row(values: Rows, origins: Origins, i: int) -> Block:
    a, b, c, d = origins
    return values[a + i], values[b + i], values[c + i], values[d + i]


@helper
def _triangle(values: Rows, inverses: Rows, origins: Origins, x: Rows, k: int) -> Block:
    """Forward substitution through L's diagonal block at k."""
    a, b, c, _ = origins
    u0 = x[k] * inverses[k]
    u1 = (x[k + 1] - values[a + k + 1] * u0) * inverses[k + 1]
    u2 = (x[k + 2] - values[a + k + 2] * u0 - values[b + k + 2] * u1) * inverses[k + 2]
    u3 = x[k + 3] - values[a + k + 3] * u0 - values[b + k + 3] * u1 - values[c + k + 3] * u2
    return u0, u1, u2, u3 * inverses[k + 3]


@helper
def finish_block(
    pattern: Pattern, values: Rows, inverses: Rows, columns: tuple[Rows, ...], j: int
) -> None:
    """Factor the four dense `columns` of the tail from j on, and zero them.

    Sixteen entries of U stay in registers, so that each entry of L is loaded once for all four.
    """
    targets = _upper_origins(pattern, j)
    for i in range(BLOCK):
        first = np.int64(pattern.upper[j + i + 1])
        _apply_pivots(pattern, values, inverses, columns[i], first, targets[i] + pattern.head)
    w, x, y, z = columns
    for k in range(pattern.head, j, BLOCK):
        origins = _lower_origins(pattern, k)
        u = (
            _triangle(values, inverses, origins, w, k),
            _triangle(values, inverses, origins, x, k),
            _triangle(values, inverses, origins, y, k),
            _triangle(values, inverses, origins, z, k),
        )
        for column in range(BLOCK):
            for i in range(BLOCK):
                values[targets[column] + k + i] = u[column][i]
                columns[column][k + i] = 0.0
        for i in range(k + BLOCK, len(pattern.lower) - 1):
            row = _row(values, origins, i)
            w[i] = _less_dot(w[i], row, u[0])
            x[i] = _less_dot(x[i], row, u[1])
            y[i] = _less_dot(y[i], row, u[2])
            z[i] = _less_dot(z[i], row, u[3])
    for i in range(BLOCK):
        finish_column(pattern, values, inverses, columns[i], j + i, i)


@helper
def solve(pattern: Pattern, values: Rows, inverses: Rows, x: Rows) -> None:
    """Overwrite the right-hand side x with the solution.

    Stores are the bottleneck, so the tail takes four columns for each.
    """
    rows, lower, upper, head = pattern
    size = len(lower) - 1
    for j in range(head):
        x[j] *= inverses[j]
        _subtract(x, rows, values, lower[j], lower[j + 1], x[j])
    for k in range(head, size, BLOCK):
        origins = _lower_origins(pattern, k)
        x[k], x[k + 1], x[k + 2], x[k + 3] = known = _triangle(values, inverses, origins, x, k)
        for i in range(k + BLOCK, size):
            x[i] = _less_dot(x[i], _row(values, origins, i), known)
    for k in range(size - BLOCK, head - 1, -BLOCK):
        origins = _upper_origins(pattern, k)
        for j in range(BLOCK - 1, -1, -1):
            for i in range(k, k + j):
                x[i] -= values[origins[j] + i] * x[k + j]
            _subtract(x, rows, values, upper[k + j + 1], np.uint32(origins[j] + head), x[k + j])
        known = (x[k], x[k + 1], x[k + 2], x[k + 3])
        for i in range(head, k):
            x[i] = _less_dot(x[i], _row(values, origins, i), known)
    for j in range(head - 1, 0, -1):
        _subtract(x, rows, values, upper[j + 1], upper[j], x[j])
