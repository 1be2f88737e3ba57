"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

ConfigFile = Annotated[Path, typer.Argument(metavar="CONFIG", help="The run's TOML file.")]
RunFolder = Annotated[
    Path, typer.Argument(metavar="RUN", help="A run's output folder, chain.h5 or TOML file.")
]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="SECTION.KEY=VALUE", help="Override a setting (a TOML value)."),
]
Processes = Annotated[
    int | None, typer.Option(min=1, help="Local processes, outside MPI. Default: every core.")
]
MaxTime = Annotated[
    str | None, typer.Option(help="Save and stop after this long: 90s, 30m, 2h or HH:MM:SS.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
