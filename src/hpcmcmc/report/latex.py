"""The estimates as a LaTeX table that needs no package."""

import math
import re

from hpcmcmc.report.summary import Estimate, Summary

_ESCAPES = str.maketrans(
    {
        **{letter: f"\\{letter}" for letter in "&%$#_{}"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def latex_table(summary: Summary) -> str:
    source = f" for {escape(summary.source)}" if summary.source else ""
    problems = "".join(
        f" {escape(f.headline)}" for f in summary.verdict.findings if f.level == "bad"
    )
    rows = [
        rf"{escape(name)} & {_unit(found.unit)} & ${_estimate(found)}$ & {100 * found.hds:.1f} \\"
        for name, found in summary.parameters.items()
    ]
    lines = [
        r"\begin{table}",
        r"\centering",
        rf"\caption{{Posterior medians and central 68\% intervals{source}, with the high-density "
        rf"spread (HDS).{problems}}}",
        r"\begin{tabular}{llcr}",
        r"\hline",
        r"Parameter & Unit & Estimate & HDS (\%) \\",
        r"\hline",
        *rows,
        r"\hline",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def escape(text: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in text).split()).translate(
        _ESCAPES
    )


def _unit(unit: str) -> str:
    unit = re.sub(r"([\d.]+)e(-?\d+)", r"$\1\\times10^{\2}$", escape(unit))
    return re.sub(r"(?<=[a-z])(-\d)", r"$^{\1}$", unit)


def _estimate(found: Estimate) -> str:
    """The median and its errors, to the second digit of the smaller error."""
    values = (found.median, found.high - found.median, found.median - found.low)
    power = math.floor(math.log10(abs(found.median))) if found.median else 0
    power = power if not -3 < power < 4 else 0
    smaller = min(filter(None, values[1:]), default=10.0 ** (power - 1)) / 10.0**power
    decimals = min(max(1 - math.floor(math.log10(smaller)), 0), 10)
    median, up, down = (f"{value / 10.0**power:.{decimals}f}" for value in values)
    return f"{median}^{{+{up}}}_{{-{down}}}" + (rf"\times10^{{{power}}}" if power else "")
