"""Show progress: a bar on a terminal, dated lines in a log."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import get_console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

log = logging.getLogger(__name__)
_SECONDS_PER_LINE = 15
_SECONDS_PER_REDRAW = 0.2


@contextmanager
def progress(
    title: str, total: int, status: Callable[[], tuple[int, str]]
) -> Iterator[Callable[[], None]]:
    """Yield a function to call often. When it is time, it asks `status` for a count and a note."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=get_console(),
        transient=True,
        auto_refresh=False,  # no thread: local workers may be forked
        disable=not sys.stdout.isatty(),
    )
    task = bar.add_task(title, total=total, note="")
    drawn = logged = time.monotonic()

    def show() -> None:
        nonlocal drawn, logged
        if (now := time.monotonic()) - drawn < _SECONDS_PER_REDRAW:
            return
        drawn = now
        done, note = status()
        bar.update(task, completed=done, note=note, refresh=True)
        if now - logged >= _SECONDS_PER_LINE:
            logged = now
            log.info("%s %d of %d; %s", title, done, total, note, extra={"progress": True})

    if bar.disable:
        yield show
    else:
        with bar:
            yield show
