"""The commands. Each is a thin call into the Python API, which it imports only when run."""

import logging
import os
import sys

import typer

from hpcmcmc import __version__
from hpcmcmc.cli import cache, data, inference, lines, models, results, submit, ui
from hpcmcmc.errors import HpcmcmcError, Stopped
from hpcmcmc.parallel.worker import ONE_THREAD

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    inference.init,
    inference.check,
    inference.run,
    submit.submit,
    results.summary,
    results.report,
    results.export,
    inference.crosscheck,
    models.model,
    lines.lines,
    models.mock,
    models.chi2,
    ui.ui,
):
    app.command()(command)
cache.app.command()(models.fill)
app.add_typer(cache.app, name="cache")
app.add_typer(data.app, name="data")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"hpcmcmc {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: bool = typer.Option(False, "--version", callback=_print_version, is_eager=True),
) -> None:
    """Infer a molecular cloud's conditions from observed lines and abundances."""


class _Log(logging.StreamHandler):
    """Dated lines on standard error. On a terminal, a bar takes the place of those on progress."""

    def emit(self, record: logging.LogRecord) -> None:
        self.stream = sys.stderr  # which a progress bar redirects while it shows
        if not (sys.stdout.isatty() and hasattr(record, "progress")):
            super().emit(record)


def main() -> None:
    for name, threads in ONE_THREAD.items():  # before NumPy loads
        os.environ.setdefault(name, threads)
    handler = _Log()
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S"))
    package = logging.getLogger("hpcmcmc")
    package.addHandler(handler)
    package.setLevel(logging.INFO)
    try:
        app(prog_name="hpcmcmc")
    except HpcmcmcError as error:
        print(error if isinstance(error, Stopped) else f"Error: {error}", file=sys.stderr)
        sys.exit(error.exit_status)
    except OSError as error:  # a full disk, or a folder that cannot be written
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
