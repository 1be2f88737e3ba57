"""The errors that users see, each with the exit status that it gives a command."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches


class HpcmcmcError(Exception):
    """A failure whose message tells the user all there is to know."""

    exit_status = 1


@dataclass(frozen=True)
class Fault:
    """One thing wrong with the input. The message ends with what to do about it."""

    message: str
    file: str = ""
    line: int | None = None
    key: str = ""  # a dotted configuration key, or a table's column

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        where = ", ".join(part for part in (self.file, line, self.key) if part)
        return f"{where}: {self.message}" if where else self.message


class InputError(HpcmcmcError):
    """Bad input, with every fault that was found in it."""

    exit_status = 2

    def __init__(self, *faults: Fault | str) -> None:
        self.faults = tuple(Fault(f) if isinstance(f, str) else f for f in faults)
        super().__init__(*self.faults)

    def __str__(self) -> str:
        return "\n".join(map(str, self.faults))


class Stopped(HpcmcmcError):
    """A signal or a time limit ended the work early. It can be continued."""

    exit_status = 75


def suggest(word: str, choices: Iterable[str]) -> str:
    """A sentence that offers the choices nearest to a misspelt word, or else the first few."""
    by_lower = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(word.lower(), by_lower, n=3):
        return f"Did you mean {' or '.join(by_lower[n] for n in near)}?"
    names = list(by_lower.values())
    return f"Choose from {', '.join(names[:30])}{', ...' if len(names) > 30 else '.'}"
