"""What all figures share, and the only import of Matplotlib.

Neither pyplot nor mathtext is used, since neither is safe in threads.
"""

import io
import math
import re
from typing import Literal, TypeAlias

import numpy as np
from matplotlib import axes, colors, figure, ticker
from matplotlib.text import Text

from hpcmcmc.report.wording import number
from hpcmcmc.storage.record import FreeParameter

Figure: TypeAlias = figure.Figure
Axes: TypeAlias = axes.Axes

# Okabe and Ito's colours, which colour-blind readers can tell apart.
MODEL, TRUTH, DATA, FAINT = "#0072b2", "#d55e00", "black", "#888888"
RUNS = (MODEL, "#009e73", "#cc79a7", "#e69f00", "#56b4e9")
DENSITY = colors.LinearSegmentedColormap.from_list("density", ["white", "#8cc3e3", MODEL])
_RAISED = str.maketrans("-0123456789", "⁻⁰¹²³⁴⁵⁶⁷⁸⁹")


def panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    """A figure of `count` panels in rows, each of about that size in inches."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    page = Figure(figsize=(width * columns + 0.5, height * rows + 0.5), layout="constrained")
    return page, [page.add_subplot(rows, columns, index + 1) for index in range(count)]


def encode(page: Figure, kind: Literal["png", "pdf"] = "png") -> bytes:
    # Many a matplotlibrc asks for LaTeX, or for a font without raised digits.
    for label in page.findobj(Text):
        label.set(usetex=False, fontfamily="DejaVu Sans")
    stream = io.BytesIO()
    page.savefig(stream, format=kind, dpi=130)
    return stream.getvalue()


def literal(text: str) -> str:
    """A user's text, which Matplotlib must not take for mathematics."""
    shown = text if len(text) <= 48 else f"{text[:22]}…{text[-25:]}"
    return "".join(c if c.isprintable() else " " for c in shown).replace("$", r"\$")


def typeset(text: str) -> str:
    """Our own numbers and units, with raised powers: 1e5, cm-3, erg/s/cm2."""
    text = re.sub(r"(?<![\d.])1e(?=-?\d)", "10^", text)
    text = re.sub(r"(?<=\d)e(?=-?\d)", "\N{MULTIPLICATION SIGN}10^", text)
    return re.sub(r"(?:\^|(?<=[ms]))(-?\d+)", lambda power: power[1].translate(_RAISED), text)


def titled(name: str, unit: str, gap: str = " ") -> str:
    return literal(name) + (f"{gap}({typeset(literal(unit))})" if unit else "")


def set_axis(
    panel: Axes, which: Literal["x", "y"], scale: str, low: float, high: float, most: int = 5
) -> None:
    """A linear or log axis over physical values, with a few round ticks however short it is."""
    panel.set(**{f"{which}scale": scale})
    panel.set(**{f"{which}lim": (low, high)})
    axis = panel.xaxis if which == "x" else panel.yaxis
    ticks = _log_ticks(low, high, most) if scale == "log" else []
    if len(ticks) < 2:
        locator = ticker.MaxNLocator(most, steps=[1, 2, 5, 10])
        ticks = [float(t) for t in locator.tick_values(low, high) if low <= t <= high]
    axis.set_major_locator(ticker.FixedLocator(ticks))
    axis.set_major_formatter(lambda value, _: typeset(number(value, 10)))
    axis.set_minor_locator(ticker.NullLocator())


def parameter_axis(
    panel: Axes, which: Literal["x", "y"], parameter: FreeParameter, low: float, high: float
) -> None:
    """An axis from `low` to `high`, stretched to show the truth."""
    truth = parameter.truth
    if truth is not None and (truth > 0 or parameter.scale == "linear"):
        if not low < truth < high:
            low, high = padded(np.array([low, high, truth]), parameter.scale, 0.03)
        (panel.axvline if which == "x" else panel.axhline)(truth, color=TRUTH, lw=1, ls="--")
    set_axis(panel, which, parameter.scale, low, high)


def padded(values: np.ndarray, scale: str, share: float = 0.08) -> tuple[float, float]:
    """Limits with a margin around the values that the scale can show."""
    values = values[np.isfinite(values)]
    if scale == "log":
        low, high = padded(np.log10(values[values > 0]), "linear", share)
        return 10**low, 10**high
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    margin = share * (high - low) or 0.1 * abs(high) or 1
    return low - margin, high + margin


def _log_ticks(low: float, high: float, most: int) -> list[float]:
    decades = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for multiples in ((1, 2, 5), (1, 3), (1,)):
        rounds = (float(f"{multiple}e{decade}") for decade in decades for multiple in multiples)
        ticks = [tick for tick in rounds if low * (1 - 1e-9) <= tick <= high * (1 + 1e-9)]
        if len(ticks) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most) or 1]
