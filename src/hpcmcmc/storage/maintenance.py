"""Describe, verify and merge caches. All of it is safe while jobs are using them."""

import os
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import TypeVar

import numpy as np

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.storage.combine import difference, distinct, schemas_of, streams, together
from hpcmcmc.storage.files import Damaged, WriteError, writing
from hpcmcmc.storage.folder import Folder, listing
from hpcmcmc.storage.schema import Record, Schema, inputs_of, is_failure
from hpcmcmc.storage.segment import Segment, open_segment, read_live, write_segment
from hpcmcmc.storage.upkeep import tidy

MAX_EXAMPLES = 20  # of disagreements; all are counted

T = TypeVar("T")


@dataclass(frozen=True)
class TableInfo:
    """One table of a cache."""

    id: str
    stage: str
    description: dict[str, str]
    entries: int  # each counted once, failures included
    failed: int
    outputs: int
    ranges: dict[str, tuple[float, float]]  # of each input that is ever set


@dataclass(frozen=True)
class CacheInfo:
    """What a cache holds."""

    entries: int
    segments: int
    bytes: int
    tables: list[TableInfo]
    damaged: dict[str, str]  # file: what is wrong with it


@dataclass(frozen=True)
class Disagreement:
    """Two copies of one model that differ by more than rounding."""

    stage: str
    inputs: dict[str, float]
    difference: str
    kept: str  # the two segments
    other: str


@dataclass
class Outcome:
    """What verifying or merging found."""

    entries: int = 0  # intact ones, each counted once
    added: int = 0  # by a merge
    disagreeing: int = 0
    examples: list[Disagreement] = field(default_factory=list)
    damaged: dict[str, str] = field(default_factory=dict)  # file: what is wrong with it


def batches(items: Iterator[T], size: int = 1000) -> Iterator[list[T]]:
    return iter(lambda: list(islice(items, size)), [])


def _require_caches(paths: Sequence[Path]) -> None:
    advice = "There is no cache here. Name the folder that a configuration gives as `cache`."
    if faults := [Fault(advice, str(p)) for p in paths if not os.path.isdir(p / "segments")]:  # noqa: PTH112 (Path.is_dir raises without permission)
        raise InputError(*faults)


@contextmanager
def snapshot(path: Path | str) -> Iterator[Folder]:
    """A cache as it is now, with what dead jobs left unpublished. The cache is not changed."""
    _require_caches([Path(path)])
    with closing(Folder(Path(path))) as folder:
        now = time.time()
        with suppress(WriteError):
            now = folder.lease.now()  # the lease keeps compacted segments from being deleted
        # Live segments come first: one that is recovered meanwhile is then found published.
        left = dict(_left_by_dead_jobs(folder, now))
        try:
            folder.refresh()
        except OSError as error:
            raise InputError(Fault(f"Cannot read it: {error.strerror}.", str(path))) from error
        folder.segments |= left
        yield folder


def _left_by_dead_jobs(folder: Folder, now: float) -> Iterator[tuple[Path, Segment]]:
    for path in folder.abandoned(".mdb", now):
        try:
            schemas, records = read_live(path)
        except FileNotFoundError:
            continue
        except (Damaged, OSError) as error:
            folder.unreadable[path] = str(error)
            continue
        with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory() as scratch:
            write_segment(Path(scratch, path.name), schemas, records)
            segment = open_segment(Path(scratch, path.name))
        yield path, segment


def _damage(*folders: Folder) -> dict[str, str]:
    found: dict[str, str] = {}
    for folder in folders:
        found |= {str(path): reason for path, reason in folder.unreadable.items()}
        unsound = (path for path, segment in folder.segments.items() if not segment.is_sound())
        found |= dict.fromkeys(map(str, unsound), "some of its checksums are wrong")
    return found


def info(cache: Path | str) -> CacheInfo:
    """Count a cache's entries, and find the ranges that they cover."""
    with snapshot(cache) as folder:
        segments = list(folder.segments.values())
        tables = [_table_info(schema, segments) for schema in schemas_of(segments)]
        return CacheInfo(
            entries=sum(table.entries for table in tables),
            segments=len(listing(folder.published, ".mdb")),
            bytes=sum(segment.size for segment in segments),
            tables=sorted(tables, key=lambda table: table.stage),
            damaged=_damage(folder),
        )


def _table_info(schema: Schema, segments: list[Segment]) -> TableInfo:
    entries = failed = 0
    low = high = np.full(len(schema.inputs), np.nan)
    for batch in batches(distinct(streams(segments, schema))):
        entries += len(batch)
        failed += sum(is_failure(value) for _, value in batch)
        rows = inputs_of([key for key, _ in batch])
        low, high = np.fmin(low, np.fmin.reduce(rows)), np.fmax(high, np.fmax.reduce(rows))
    ends = zip(schema.inputs, low.tolist(), high.tolist(), strict=True)
    ranges = {name: (lowest, highest) for name, lowest, highest in ends if not np.isnan(lowest)}
    description = dict(schema.description)
    return TableInfo(
        schema.id, schema.stage, description, entries, failed, len(schema.outputs), ranges
    )


def verify(cache: Path | str) -> Outcome:
    """Check every page and entry, and that copies of one model agree. Nothing is changed."""
    outcome = Outcome()
    with snapshot(cache) as folder:
        for _ in _compare(folder.segments, outcome):
            pass
        outcome.damaged = _damage(folder)
    return outcome


def merge(out: Path | str, inputs: Sequence[Path | str]) -> Outcome:
    """Add to `out` (made if need be) every intact entry of `inputs` that it lacks.

    Where copies disagree, the one in `out` stays, or else the first input's.
    """
    _require_caches([Path(path) for path in inputs])
    outcome = Outcome()
    with ExitStack() as stack:
        target = stack.enter_context(closing(Folder(Path(out))))
        target.create()
        tidy(target)
        sources = [stack.enter_context(snapshot(path)) for path in inputs]
        target.refresh()
        # A damaged segment's intact entries are written afresh, so that it can be thrown away.
        segments = {path: s for path, s in target.segments.items() if s.is_sound()}
        held = len(segments)
        for source in sources:
            known = set(segments.values())
            segments |= {path: s for path, s in source.segments.items() if s not in known}
        new = (record for holder, record in _compare(segments, outcome) if holder >= held)
        if first := next(new, None):
            target.publish(schemas_of(segments.values()), _counted(chain([first], new), outcome))
        outcome.damaged = _damage(*sources, target)
    return outcome


def _counted(records: Iterator[Record], outcome: Outcome) -> Iterator[Record]:
    for record in records:
        outcome.added += 1
        yield record


def _compare(segments: dict[Path, Segment], outcome: Outcome) -> Iterator[tuple[int, Record]]:
    """Each entry once, with the number of the first segment that has it."""
    names = [str(path) for path in segments]
    for schema in schemas_of(segments.values()):
        for key, ((holder, first), *others) in together(streams(segments.values(), schema)):
            outcome.entries += 1
            for other, value in others:
                if how := difference(schema, first, value):
                    outcome.disagreeing += 1
                    if len(outcome.examples) < MAX_EXAMPLES:
                        pairs = zip(schema.inputs, inputs_of([key])[0].tolist(), strict=True)
                        point = {name: x for name, x in pairs if not np.isnan(x)}
                        example = Disagreement(
                            schema.stage, point, how, names[holder], names[other]
                        )
                        outcome.examples.append(example)
                    break
            yield holder, (key, first)
