"""What the root rank asks of a pool."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol


class Pool(Protocol):
    """Workers that all hold one callable, and apply it to tasks."""

    size: int  # how many tasks run at once

    def install(self, worker: Callable[[Any], Any]) -> None:
        """Send `worker` to every process, once, in place of the one before."""

    def imap(self, tasks: Sequence[Any], poll: Callable[[], None]) -> Iterator[tuple[int, Any]]:
        """Start tasks in order, and yield (index, result) as each one ends.

        `poll` is called between results and while waiting. It may raise to abandon the rest.
        A worker's exception is raised here.
        """
