"""The numeric half of the sparse LU: left-looking, one column at a time, in every lane at once.

U has a unit diagonal. L's diagonal is kept apart, inverted, as `inverses`.
"""

from hpcmcmc.numerics.jit import helper
from hpcmcmc.numerics.lanes import Lanes, Rows
from hpcmcmc.numerics.ordering import BLOCK, Indices, Pattern

Block = tuple[Lanes, Lanes, Lanes, Lanes]


@helper
def _subtract(x: Rows, rows: Indices, values: Rows, first: int, end: int, scale: Lanes) -> None:
    for p in range(first, end):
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
    _apply_pivots(pattern, values, inverses, column, pattern.upper[j] - pivots, pattern.upper[j])
    inverses[j] = 1.0 / column[j]
    column[j] = 0.0
    for p in range(pattern.lower[j], pattern.lower[j + 1]):
        values[p] = column[pattern.rows[p]]
        column[pattern.rows[p]] = 0.0


@helper
def _triangle(
    pattern: Pattern, values: Rows, inverses: Rows, column: Rows, j: int, k: int
) -> Block:
    """U's four entries in column j from row k on."""
    a, b, c = pattern.lower[k], pattern.lower[k + 1], pattern.lower[k + 2]
    u0 = column[k] * inverses[k]
    u1 = (column[k + 1] - values[a] * u0) * inverses[k + 1]
    u2 = (column[k + 2] - values[a + 1] * u0 - values[b] * u1) * inverses[k + 2]
    u3 = column[k + 3] - values[a + 2] * u0 - values[b + 1] * u1 - values[c] * u2
    u = (u0, u1, u2, u3 * inverses[k + 3])
    for i in range(BLOCK):
        values[pattern.upper[j] - j + k + i] = u[i]
        column[k + i] = 0.0
    return u


@helper
def _less_dot(x: Lanes, a: Block, b: Block) -> Lanes:
    return x - a[0] * b[0] - a[1] * b[1] - a[2] * b[2] - a[3] * b[3]


@helper
def finish_block(
    pattern: Pattern, values: Rows, inverses: Rows, columns: tuple[Rows, ...], j: int
) -> None:
    """Factor the four dense `columns` of the tail from j on, and zero them.

    Sixteen entries of U stay in registers, so that each entry of L is loaded once for all four.
    """
    lower, upper = pattern.lower, pattern.upper
    for i in range(BLOCK):
        in_tail = j + i - pattern.head
        first, end = upper[j + i + 1], upper[j + i] - in_tail
        _apply_pivots(pattern, values, inverses, columns[i], first + 0, end)
    w, x, y, z = columns
    for k in range(pattern.head, j, BLOCK):
        uw = _triangle(pattern, values, inverses, w, j, k)
        ux = _triangle(pattern, values, inverses, x, j + 1, k)
        uy = _triangle(pattern, values, inverses, y, j + 2, k)
        uz = _triangle(pattern, values, inverses, z, j + 3, k)
        a, b, c, d = (
            lower[k] - k - 1,
            lower[k + 1] - k - 2,
            lower[k + 2] - k - 3,
            lower[k + 3] - k - 4,
        )
        for i in range(k + BLOCK, len(lower) - 1):
            row = (values[a + i], values[b + i], values[c + i], values[d + i])
            w[i] = _less_dot(w[i], row, uw)
            x[i] = _less_dot(x[i], row, ux)
            y[i] = _less_dot(y[i], row, uy)
            z[i] = _less_dot(z[i], row, uz)
    for i in range(BLOCK):
        finish_column(pattern, values, inverses, columns[i], j + i, i)


@helper
def solve(pattern: Pattern, values: Rows, inverses: Rows, x: Rows) -> None:
    """Overwrite the right-hand side x with the solution."""
    rows, lower, upper, _ = pattern
    size = len(lower) - 1
    for j in range(size):
        x[j] *= inverses[j]
        _subtract(x, rows, values, lower[j], lower[j + 1], x[j])
    for j in range(size - 1, 0, -1):
        _subtract(x, rows, values, upper[j + 1], upper[j], x[j])
