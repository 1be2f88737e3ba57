"""Put each fault beside the field that it is about."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hpcmcmc.errors import Fault
from hpcmcmc.web.fields import AnyField, anchor
from hpcmcmc.web.runs import Run
from hpcmcmc.web.sheets import Sheet

_OWN_INPUTS = ("name", "copy", "more", "processes", "lines.upload", "abundances.upload")
_PAGES = {
    **dict.fromkeys(("parameters", "second_component", "priors"), "parameters"),
    **dict.fromkeys(("observations", "molecules", "lines", "abundances"), "observations"),
}


@dataclass
class Placed:
    beside: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by field
    keys: set[str] = field(default_factory=set)  # which may single out one of a field's inputs
    listed: list[tuple[str, str]] = field(default_factory=list)  # the rest, each with its page


def page_of(run: Run, fault: Fault) -> str:
    """The page on which it can be mended."""
    file = Path(fault.file)
    if fault.file and file != run.file:
        return "options" if file.name in ("species.csv", "reactions.csv") else "observations"
    return _PAGES.get(fault.key.partition(".")[0], "options")


def place(
    run: Run, faults: Iterable[Fault], fields: Sequence[AnyField] = (), sheets: Sequence[Sheet] = ()
) -> Placed:
    placed = Placed()
    for fault in faults:
        in_settings = fault.file in ("", str(run.file))
        if in_settings:
            name = fault.key if fault.key in _OWN_INPUTS else anchor(fault.key, fields)
            placed.keys.add(fault.key)
        else:
            name = next(filter(None, (sheet.anchor(fault) for sheet in sheets)), None)
        located = str(replace(fault, file="" if in_settings else Path(fault.file).name))
        if name is None:
            placed.listed.append((page_of(run, fault), located))
        elif "." not in name and not in_settings:
            placed.beside[name].append(located)
        else:
            part = fault.key.removeprefix(f"{name}.") if in_settings else fault.key
            placed.beside[name].append(f"{part}: " * (part != fault.key) + fault.message)
    return placed
