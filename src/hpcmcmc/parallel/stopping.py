"""Stopping at a safe moment, after a signal or a time limit."""

import math
import re
import signal
import threading
import time
from typing import Any, Self

from hpcmcmc.errors import InputError, Stopped

SIGNALS = (signal.SIGUSR1, signal.SIGTERM, signal.SIGINT)

_NUMBER = r"(\d+(?:\.\d*)?|\.\d+)"
_UNITS = re.compile(
    "".join(
        rf"(?:{_NUMBER} *(?:{names}) *)?"
        for names in ("d|days?", "h|hrs?|hours?", "m|mins?|minutes?", "s|secs?|seconds?")
    )
)
_CLOCK = re.compile(r"(?:(\d+)-)?(\d+):([0-5]?\d):([0-5]?\d)")


def parse_duration(text: str) -> float:
    """Seconds in `90s`, `30m`, `1.5h`, `1h30m`, `HH:MM:SS` or `D-HH:MM:SS`.

    A bare number is in seconds. `12:30` is refused: people read it as hours and Slurm as minutes.
    """
    clean = text.strip().lower()
    clean += "s" if re.fullmatch(_NUMBER, clean) else ""
    match = _UNITS.fullmatch(clean) or _CLOCK.fullmatch(clean)
    parts = match.groups("0") if match else ()
    seconds = sum(float(n) * unit for n, unit in zip(parts, (86400, 3600, 60, 1), strict=False))
    if not 0 < seconds < math.inf:
        raise InputError(f"{text!r} is not a clear length of time. Write 90s, 30m, 2h or HH:MM:SS.")
    return seconds


class StopRequest:
    """While entered, notes USR1, TERM and Ctrl-C instead of dying. A second Ctrl-C interrupts."""

    def __init__(self, max_time: float | None = None) -> None:
        self._deadline = math.inf if max_time is None else time.monotonic() + max_time
        self._signal: signal.Signals | None = None
        self._interrupted = math.inf
        self._before: dict[signal.Signals, Any] = {}

    def __enter__(self) -> Self:
        if threading.current_thread() is threading.main_thread():
            self._before = {number: signal.signal(number, self._note) for number in SIGNALS}
        return self

    def __exit__(self, *_: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, signal.SIG_DFL if handler is None else handler)

    def _note(self, number: int, _: object) -> None:
        self._signal = signal.Signals(number)
        if number == signal.SIGINT:
            # One key press can arrive twice: from the terminal, and through the launcher.
            if time.monotonic() > self._interrupted + 1:
                raise KeyboardInterrupt
            self._interrupted = time.monotonic()

    def check(self) -> None:
        """Raise Stopped if it is time to stop."""
        if self._signal is not None:
            cause = self._signal.name
        elif time.monotonic() >= self._deadline:
            cause = "the time limit"
        else:
            return
        raise Stopped(f"Stopped by {cause}.")
