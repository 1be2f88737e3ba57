"""The command that submits Slurm jobs."""

from pathlib import Path
from typing import Annotated

import typer

from hpcmcmc.cli.options import Overrides


def submit(
    configs: Annotated[
        list[Path], typer.Argument(metavar="CONFIG...", help="TOML files. Several make an array.")
    ],
    overrides: Overrides = None,
    fill: Annotated[bool, typer.Option("--fill", help="Fill the cache; do not sample.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only print the script.")] = False,
) -> None:
    """Submit a Slurm job that requeues itself until it is done."""
    from hpcmcmc.runner import submit as slurm

    if dry_run:
        print(slurm.job_script(configs, overrides or (), fill=fill), end="")
    else:
        job = slurm.submit(configs, overrides or (), fill=fill)
        print(f"Submitted batch job {job.id}\nScript: {job.path}\nLog: {job.log}")
