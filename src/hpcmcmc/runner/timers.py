"""Work that recurs on a timer."""

import time
from collections.abc import Callable

from hpcmcmc.parallel.stopping import StopRequest
from hpcmcmc.storage.cache import Cache


class Timer:
    """Calls `action` every `interval` seconds, or less often, to take at most `share` of all."""

    def __init__(self, interval: float, action: Callable[[], object], share: float = 1) -> None:
        self._interval, self._action, self._share = interval, action, share
        self._due = time.monotonic() + interval

    def tick(self) -> None:
        if (start := time.monotonic()) >= self._due:
            self._action()
            end = time.monotonic()
            self._due = end + max(self._interval, (end - start) * (1 / self._share - 1))


class Housekeeper:
    """What must go on even while one batch of models takes hours."""

    def __init__(self, cache: Cache, stop: StopRequest, interval: float) -> None:
        self._stop, self._publish = stop, Timer(interval, cache.sync)

    def poll(self) -> None:
        self._stop.check()
        self._publish.tick()
