"""What the root rank asks of a pool."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any

POLL = 0.05  # seconds between calls of `poll` while waiting


class Pool(ABC):
    """Workers that all hold one callable, and apply it to tasks."""

    size: int  # how many tasks run at once

    @property
    @abstractmethod
    def idle(self) -> int:
        """How many workers have no task."""

    @abstractmethod
    def install(self, worker: Callable[[Any], Any]) -> None:
        """Send `worker` to every process, once, in place of the one before."""

    @abstractmethod
    def submit(self, task: Any, ticket: Any) -> None:
        """Give an idle worker a task. The ticket stays here, and comes back with the result."""

    @abstractmethod
    def take(self, timeout: float) -> tuple[Any, Any] | None:
        """The ticket and result of a task that ends, if in time. A worker's error is raised."""

    def _collect(self, poll: Callable[[], None]) -> tuple[Any, Any]:
        while True:
            poll()
            if ended := self.take(POLL):
                return ended

    def imap(self, tasks: Sequence[Any], poll: Callable[[], None]) -> Iterator[tuple[int, Any]]:
        """Start tasks in order, and yield (index, result) as each one ends.

        `poll` is called while waiting. It may raise to abandon the wait.
        """
        while self.idle < self.size:  # left by a call that was abandoned
            self._collect(poll)
        started = 0
        for _ in tasks:
            while self.idle and started < len(tasks):
                self.submit(tasks[started], started)
                started += 1
            yield self._collect(poll)
