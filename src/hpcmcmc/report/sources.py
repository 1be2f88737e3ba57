"""One table of results for a run of many sources."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from hpcmcmc.report.summary import Summary, summarise
from hpcmcmc.storage.checkpoint import read_checkpoint
from hpcmcmc.storage.record import Checkpoint
from hpcmcmc.tables import write_csv


def write_results(runs: Iterable[Checkpoint | Path | Summary], folder: Path) -> Path:
    """Write `folder`/results.csv, with a row for each source, and return its path."""
    rows = [_row(_summary(run)) for run in runs]
    header = list(dict.fromkeys(key for row in rows for key in row))
    path = folder / "results.csv"
    write_csv(path, header, ([row.get(key) for key in header] for row in rows))
    return path


def _summary(run: Checkpoint | Path | Summary) -> Summary:
    if isinstance(run, Summary):
        return run
    return summarise(read_checkpoint(run) if isinstance(run, Path) else run)


def _row(summary: Summary) -> dict[str, Any]:
    row: dict[str, Any] = {"source": summary.source}
    for name, found in summary.parameters.items():
        row[name] = found.median
        row |= {f"{name}_{key}": getattr(found, key) for key in ("low", "high", "hds")}
    doubts = [finding.headline for finding in summary.verdict.findings if finding.level != "good"]
    return row | {
        "converged": summary.converged,
        "steps": summary.steps,
        "ess": int(min(found.ess for found in summary.parameters.values())),
        "chi2": summary.fit and summary.fit.chi2,
        "p_value": summary.fit and summary.fit.p_value,
        "verdict": summary.verdict.level,
        "cautions": " ".join(doubts),
    }
