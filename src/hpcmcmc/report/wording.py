"""Numbers and names as people read them."""

import math
from collections.abc import Iterable, Sequence


def number(value: float | None, digits: int = 3) -> str:
    """Such as 0.0123, 1230 or 1.23e5."""
    if value is None or not math.isfinite(value):
        return "-"
    rounded = float(f"{value:.{digits}g}")
    if rounded == 0 or 1e-3 <= abs(rounded) < 1e4:
        return f"{rounded:.12g}"
    mantissa, exponent = f"{rounded:.{digits - 1}e}".split("e")
    return f"{float(mantissa):.12g}e{int(exponent)}"


def digits_for(low: float, high: float) -> int:
    """Enough significant digits to tell the ends of an interval well apart."""
    if not high > low:
        return 3
    return min(max(math.ceil(math.log10(max(abs(low), abs(high)) / (high - low))) + 1, 3), 10)


def interval(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return "-"
    digits = digits_for(low, high)
    return f"{number(low, digits)} to {number(high, digits)}"


def region(intervals: Iterable[Sequence[float]]) -> str:
    return ", ".join(interval(low, high) for low, high in intervals)


def with_unit(text: str, unit: str) -> str:
    """A unit that is itself a number, as zeta's is, multiplies."""
    return f"{text} x {unit}" if unit[:1].isdigit() else f"{text} {unit}".strip()


def listing(items: Sequence[str], most: int = 12) -> str:
    """a, b and c."""
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))
