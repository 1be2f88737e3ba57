"""`hpcmcmc ui`: the browser interface."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer

from hpcmcmc.errors import HpcmcmcError


def ui(
    folder: Annotated[
        Path, typer.Argument(help="Where runs are kept. Nothing outside it is touched.")
    ] = Path(),
    port: Annotated[
        int | None,
        typer.Option(min=0, max=65535, help="Port on 127.0.0.1. Default: 8765, or any free one."),
    ] = None,
) -> None:
    """Set up, watch and continue inferences in a browser."""
    if missing := [name for name in ("flask", "waitress") if find_spec(name) is None]:
        raise HpcmcmcError(
            f"The browser interface needs {' and '.join(missing)}. "
            "In hpcmcmc's folder, run: pip install '.[ui]'"
        )
    from hpcmcmc.web.server import serve

    serve(folder, port)
