"""The integrations that a sampler will probably need next, found a step at a time."""

from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeAlias

from hpcmcmc.units import Floats

Forecast: TypeAlias = Callable[[], Iterable[Floats]]  # the rows that each coming step will lack
NEAR_STEPS = 32  # how far to look, at most, while needed models wait to start


class Foresight:
    """`novel` gives the key of each of those rows that is worth an integration."""

    def __init__(
        self, forecast: Forecast, novel: Callable[[Floats], Iterable[tuple[bytes, Floats]]]
    ) -> None:
        self._forecast, self._novel = forecast, novel
        self.restart()

    def restart(self) -> None:
        self._steps: Iterator[Floats] = iter(self._forecast())
        self._found: dict[bytes, Floats] = {}
        self.exhausted = False

    def look(self, count: int, steps: int) -> bool:
        """Go up to that many steps further, until `count` are found. True if they are."""
        for _ in range(steps):
            if len(self._found) >= count or self.exhausted:
                break
            if (rows := next(self._steps, None)) is None:
                self.exhausted = True
            else:
                self._found.update(self._novel(rows))
        return len(self._found) >= count

    def take(self, count: int) -> list[tuple[bytes, Floats]]:
        """Up to that many of those found, the soonest needed first."""
        return [(key, self._found.pop(key)) for key in list(islice(self._found, count))]
