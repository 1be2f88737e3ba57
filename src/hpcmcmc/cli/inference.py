"""Commands that set up, test and run an inference."""

from pathlib import Path
from typing import Annotated

import typer

import hpcmcmc
from hpcmcmc.cli.options import ConfigFile, Json, MaxTime, Overrides, Processes, RunFolder


def init(
    example: Annotated[str, typer.Argument(help="l1544-ocs, l1544-sulphur, mock, ices or blind.")],
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Where to write it.")],
) -> None:
    """Write an example's run.toml and its tables."""
    print(f"Wrote {hpcmcmc.init(example, folder)}")


def check(
    config: ConfigFile,
    overrides: Overrides = None,
    draws: Annotated[
        int | None, typer.Option(min=0, help="Models drawn from the prior; 0 only validates.")
    ] = None,
    processes: Processes = None,
    json: Json = False,
) -> None:
    """Validate a run, test its prior against the data, and estimate its cost."""
    outcome = hpcmcmc.check(config, overrides or (), draws=draws, processes=processes)
    if outcome:
        print(outcome.model_dump_json(indent=2) if json else outcome.text())


def run(
    config: ConfigFile,
    overrides: Overrides = None,
    processes: Processes = None,
    max_time: MaxTime = None,
    restart: Annotated[
        bool, typer.Option("--restart", help="Set the old output aside; keep the cache.")
    ] = False,
) -> None:
    """Sample the posterior, or continue what is there."""
    from hpcmcmc.parallel.stopping import parse_duration

    checkpoints = hpcmcmc.run(
        config,
        overrides or (),
        processes=processes,
        max_time=parse_duration(max_time) if max_time else None,
        restart=restart,
    )
    if len(checkpoints) == 1:
        from hpcmcmc.report.summary import summarise
        from hpcmcmc.report.text import render

        print(render(summarise(checkpoints[0])))
    elif checkpoints:
        print(f"Wrote {Path(checkpoints[0].info.config['output']) / 'results.csv'}")


def crosscheck(
    run: RunFolder,
    draws: Annotated[int, typer.Option(min=1, help="Posterior draws to recompute.")] = 8,
    chemistry: Annotated[str | None, typer.Option(help="The chemistry engine to try.")] = None,
    radiation: Annotated[str | None, typer.Option(help="The radiation engine to try.")] = None,
    processes: Processes = None,
    json: Json = False,
) -> None:
    """Recompute posterior draws with other engines, and say how far each observable moves."""
    outcome = hpcmcmc.crosscheck(
        run, draws=draws, chemistry=chemistry, radiation=radiation, processes=processes
    )
    if outcome:
        print(outcome.model_dump_json(indent=2) if json else outcome.text())
