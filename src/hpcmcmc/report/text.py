"""Summaries as plain text, the same on a terminal and in a batch log."""

import textwrap

from hpcmcmc.report import tables
from hpcmcmc.report.summary import Summary

_WIDTH = 100
MARKS = {"good": "ok", "warning": "caution", "bad": "problem"}


def render(summary: Summary) -> str:
    """The estimates, predicted against observed values, and the verdict."""
    parts = [
        _printable(describe(summary)),
        render_table(tables.estimates(summary)),
        render_table(tables.regions(summary)),
    ]
    if summary.fit and summary.fit.observations:
        parts.append(render_table(tables.observations(summary.fit)))
    lines = [textwrap.fill(summary.verdict.headline, _WIDTH)]
    for finding in summary.verdict.findings:
        lines.append(
            textwrap.fill(
                _printable(f"{finding.headline} {finding.detail}"),
                _WIDTH,
                initial_indent=f"  {MARKS[finding.level]:9}",
                subsequent_indent=" " * 11,
                break_on_hyphens=False,
            )
        )
    return "\n\n".join([*parts, "\n".join(lines)])


def describe(summary: Summary) -> str:
    """The run's state, in one line."""
    walkers = "chains" if summary.method == "metropolis" else "walkers"
    models = ", ".join(f"{count:,} {kind}" for kind, count in summary.models.items())
    return (
        f"{summary.source + ': ' if summary.source else ''}{summary.steps:,} steps of "
        f"{summary.walkers:,} {walkers} ({summary.status}), the first {summary.discard:,} "
        f"discarded; {summary.acceptance:.0%} accepted. Models: {models}."
    )


def render_table(table: tables.Table) -> str:
    rows = [[_printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def _printable(text: str) -> str:
    """Control characters in a user's names must not reach the terminal."""
    return "".join(letter if letter.isprintable() else " " for letter in text)
