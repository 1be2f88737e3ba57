"""The tables that the terminal and the HTML report both show, as plain text cells."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hpcmcmc.report.predictions import Goodness, Prediction
from hpcmcmc.report.summary import Estimate, Summary
from hpcmcmc.report.wording import digits_for, interval, number, region

_LIMIT_SIGNS = {"upper": "<", "lower": ">"}


@dataclass(frozen=True)
class Table:
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def of(cls, rows: Sequence[Mapping[str, str]]) -> "Table":
        """Without the columns that would be empty."""
        header = list(dict.fromkeys(key for row in rows for key in row))
        header = [key for key in header if any(row.get(key, "-") not in ("", "-") for row in rows)]
        return cls(header, [[row.get(key, "-") for key in header] for row in rows])


def _value(value: float | None, estimate: Estimate) -> str:
    return number(value, digits_for(estimate.low, estimate.high))


def estimates(summary: Summary) -> Table:
    return Table.of(
        [
            {
                "Parameter": name,
                "Median": _value(found.median, found),
                "68% interval": interval(found.low, found.high),
                "Unit": found.unit,
                "Truth": _value(found.truth, found),
                "HDS": f"{found.hds:.0%}" if found.hds >= 0.01 else "<1%",
                "ESS": f"{int(found.ess):,}",
            }
            for name, found in summary.parameters.items()
        ]
    )


def regions(summary: Summary) -> Table:
    return Table.of(
        [
            {
                "Parameter": name,
                "68% highest-density region": region(found.hdr),
                "Joint mode": f"{_value(found.mode_mean, found)} +/- {number(found.mode_sd, 2)}",
                "Best sample": _value(found.best, found),
            }
            for name, found in summary.parameters.items()
        ]
    )


def mixing(summary: Summary) -> Table:
    return Table.of(
        [
            {
                "Parameter": name,
                "Autocorrelation time (steps)": number(found.tau),
                "Effective size": f"{int(found.ess):,}",
                "Split R-hat": f"{found.r_hat:.3f}" if found.r_hat else "-",
            }
            for name, found in summary.parameters.items()
        ]
    )


def _observed(row: Prediction) -> str:
    if row.limit:
        return f"{_LIMIT_SIGNS[row.limit]} {number(row.value, 6)}"
    return f"{number(row.value, 6)} +/- {number(row.error)}"


def observations(fit: Goodness) -> Table:
    return Table.of(
        [
            {
                "Observation": row.label,
                "Observed": _observed(row),
                "Predicted": number(row.predicted, digits_for(row.low or 0, row.high or 0)),
                "68% interval": interval(row.low, row.high),
                "Unit": row.unit,
                "Sigmas": "-" if row.residual is None else f"{row.residual:+z.1f}",
                "Tau": number(row.tau, 2),
            }
            for row in fit.observations
        ]
    )


def spreads(summaries: Mapping[str, Summary]) -> Table:
    """The high-density spread of each run, as in Table 4 of Makrymallis & Viti (2014)."""
    runs = [summary.parameters for summary in summaries.values()]
    rows = []
    for name in dict.fromkeys(name for run in runs for name in run):
        # A share of one range says nothing against a share of another.
        domains = {(run[name].range, run[name].scale) for run in runs if name in run}
        label = name if len(domains) == 1 else f"{name} (ranges differ)"
        rows.append([label, *(f"{run[name].hds:.1%}" if name in run else "-" for run in runs)])
    if common := [name for name in runs[0] if all(name in run for run in runs)]:
        means = [sum(run[name].hds for name in common) / len(common) for run in runs]
        rows.append(["Mean of those in common", *(f"{mean:.1%}" for mean in means)])
    rows.append(["Converged", *("yes" if s.converged else "no" for s in summaries.values())])
    return Table(["HDS", *summaries], rows)


def sources(summaries: Sequence[Summary]) -> Table:
    return Table.of(
        [
            {
                "Source": summary.source,
                **{
                    name: f"{_value(found.median, found)} ({interval(found.low, found.high)})"
                    for name, found in summary.parameters.items()
                },
                "Converged": "yes" if summary.converged else "no",
                "Fit p": f"{summary.fit.p_value:.2f}" if summary.fit else "-",
            }
            for summary in summaries
        ]
    )
