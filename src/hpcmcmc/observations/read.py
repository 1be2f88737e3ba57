"""A configuration's tables, read into one data set for each source."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.observations.abundances import read_abundances
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.observations.lines import read_lines
from hpcmcmc.observations.matching import Catalogue
from hpcmcmc.observations.measurement import Measurement, source_key
from hpcmcmc.tables import refuse

Reader = Callable[..., list[Measurement]]


def read_datasets(
    config: Config, species: Sequence[str], temperatures: tuple[float, float]
) -> list[Dataset]:
    """The data sets, in order of their sources' names. All faults are raised together.

    `species` are the network's, and `temperatures` the least and greatest of the run.
    """
    catalogue = Catalogue(config, species, temperatures)
    readers: list[tuple[Path | None, Reader]] = [
        (config.observations.lines, partial(read_lines, config=config, catalogue=catalogue)),
        (config.observations.abundances, partial(read_abundances, species=species)),
    ]
    faults: list[Fault] = []
    tables = [(str(path), _read(path, reader, faults)) for path, reader in readers if path]
    sources = _by_source(tables, faults)
    refuse(faults)
    components = 2 if config.second_component else 1
    return [Dataset.of(name, sources[name], components) for name in sorted(sources, key=_natural)]


def _read(path: Path, reader: Reader, faults: list[Fault]) -> list[Measurement]:
    before = len(faults)
    try:
        rows = reader(path, faults=faults)
    except InputError as error:
        faults += error.faults
        return []
    if not rows and len(faults) == before:
        faults.append(Fault("Every row is a comment. Add an observation.", str(path)))
    return rows


def _by_source(
    tables: Sequence[tuple[str, list[Measurement]]], faults: list[Fault]
) -> dict[str, list[Measurement]]:
    spellings = defaultdict(set)
    for _, rows in tables:
        for row in rows:
            if row.source:
                spellings[source_key(row.source)].add(row.source)
    names = {key: min(own) for key, own in spellings.items()}
    only = next(iter(names.values()), "") if len(names) <= 1 else None
    sources, seen = defaultdict(list), dict[tuple[object, ...], int]()
    for file, rows in tables:
        for row in rows:
            name = names.get(source_key(row.source), only)
            if name is None:
                message = "There are several sources, and this row names none. Name its source."
                faults.append(Fault(message, file, row.line, "source"))
                continue
            first = seen.setdefault((name, row.meaning, row.observed.unit, row.telescope), row.line)
            if first != row.line:
                message = f"This repeats line {first}, and would count twice. Remove one."
                faults.append(Fault(message, file, row.line))
            sources[name].append(row)
    return sources


def _natural(name: str) -> list[str]:
    """Puts core2 before core10."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), name.casefold()), name]
