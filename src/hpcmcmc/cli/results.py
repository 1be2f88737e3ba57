"""Commands that read a run's results. They work while it runs."""

from pathlib import Path
from typing import Annotated

import typer

from hpcmcmc.cli.options import Json, RunFolder


def summary(
    runs: Annotated[
        list[Path],
        typer.Argument(metavar="RUN...", help="Each run's output folder, chain.h5 or TOML file."),
    ],
    json: Json = False,
    compare: Annotated[
        bool, typer.Option("--compare", help="Put spreads side by side, as several runs do.")
    ] = False,
    plot: Annotated[bool, typer.Option(help="Save corner.png beside each chain.")] = True,
) -> None:
    """Print the estimates, the fit and a verdict, and save the corner plot."""
    from hpcmcmc.report.overview import as_json, as_text, summarise_runs

    summaries = summarise_runs(*runs, plot=plot)
    print(as_json([*summaries.values()]) if json else as_text(summaries, compare or len(runs) > 1))


def report(
    run: RunFolder,
    compare: Annotated[
        list[Path] | None, typer.Option(metavar="RUN", help="Another run to show beside it.")
    ] = None,
) -> None:
    """Write report.html, and its figures as PNG and PDF."""
    from hpcmcmc.report.html import write_report

    print(f"Wrote {write_report(run, compare or ())}")


def export(
    run: RunFolder,
    formats: Annotated[
        list[str] | None,
        typer.Option("--format", metavar="csv|netcdf|latex", help="May repeat. Default: all."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the run's output folder.")
    ] = None,
    thin: Annotated[int, typer.Option(min=1, metavar="N", help="Keep every Nth step.")] = 1,
) -> None:
    """Write the samples as CSV and ArviZ netCDF, and the estimates as a LaTeX table."""
    from hpcmcmc.report.export import export

    for path in export(run, formats or (), out, thin):
        print(f"Wrote {path}")
