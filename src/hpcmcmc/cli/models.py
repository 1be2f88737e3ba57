"""Commands that compute models without sampling."""

import logging
from pathlib import Path
from typing import Annotated

import typer

import hpcmcmc
from hpcmcmc.cli.options import ConfigFile, MaxTime, Overrides, Processes
from hpcmcmc.errors import HpcmcmcError, InputError

log = logging.getLogger(__name__)


def model(
    config: ConfigFile,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    points: Annotated[
        Path | None, typer.Option(help="A table with a column for each parameter to override.")
    ] = None,
    overrides: Overrides = None,
    processes: Processes = None,
) -> None:
    """Compute exact forward models, with no grid and no cache."""
    from hpcmcmc.runner.exact import parameter_slots
    from hpcmcmc.tables import read_numbers

    settings = hpcmcmc.load_config(config, overrides or ())
    inputs = (config, points, settings.observations.lines, settings.observations.abundances)
    if out.resolve() in [path.resolve() for path in inputs if path]:
        raise InputError(f"--out would overwrite the input {out}. Choose another name.")
    if out.is_dir() or not out.parent.is_dir():
        raise InputError(f"--out {out} is not a file in an existing folder. Choose another name.")
    columns = read_numbers(points, parameter_slots(settings)) if points else {}
    if models := hpcmcmc.forward_models(settings, columns, processes=processes):
        models.write(out)
        failed = [f"row {row}: {why}" for row, why in enumerate(models.failures, 1) if why]
        print(f"Wrote {len(models.failures):,} model(s) to {out}; {len(failed):,} failed")
        for failure in failed[:100]:
            log.warning("Failed, and written as nan: %s", failure)
        if len(failed) == len(models.failures):
            raise HpcmcmcError("Every model failed.")


def fill(
    config: ConfigFile,
    overrides: Overrides = None,
    processes: Processes = None,
    max_time: MaxTime = None,
) -> None:
    """Compute the configuration's whole grid. Run it again to continue."""
    from hpcmcmc.parallel.stopping import parse_duration

    counts = hpcmcmc.fill_cache(
        config,
        overrides or (),
        processes=processes,
        max_time=parse_duration(max_time) if max_time else None,
    )
    if counts:
        print("The grid is full:", ", ".join(f"{n:,} {kind}" for kind, n in counts.items()))


def mock(
    config: ConfigFile,
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the mock run.")],
    noise: Annotated[
        float | None,
        typer.Option(min=1e-9, help="Errors as a fraction of each value. Default: the tables'."),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the noise, and of truths not given.")] = 1,
    overrides: Overrides = None,
) -> None:
    """Simulate the observed lines and abundances. Give the truth as --set truth.NAME=VALUE."""
    settings = hpcmcmc.load_config(config, overrides or ())
    print(f"Wrote {hpcmcmc.mock(settings, out, noise=noise, seed=seed)}")


def chi2(
    config: ConfigFile,
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="MOLECULE=N", help="Fix a column density (cm-2). Default: fit it."),
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Map each molecule's chi-squared over temperature and density, with no chemistry."""
    from hpcmcmc.runner.chi2 import save_maps

    try:
        columns = {name: float(value) for name, value in (c.split("=") for c in column or ())}
    except ValueError as error:
        raise InputError("Write each --column as MOLECULE=N, such as OCS=4e12.") from error
    settings = hpcmcmc.load_config(config, overrides or ())
    maps = hpcmcmc.chi2_maps(settings, columns)
    for each in maps:
        print(each.best())
    print("Wrote", *save_maps(maps, settings.output))
