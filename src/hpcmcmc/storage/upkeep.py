"""Keeping a cache tidy: recovering dead jobs' models, and compacting small segments."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from hpcmcmc.storage.combine import difference, schemas_of, streams, together
from hpcmcmc.storage.files import Damaged, WriteError
from hpcmcmc.storage.folder import Folder, listing
from hpcmcmc.storage.lock import Lease
from hpcmcmc.storage.schema import Record, Schema
from hpcmcmc.storage.segment import Segment, read_live

log = logging.getLogger(__name__)

FAN_IN = 8  # this many segments of like size become one, so a model is rewritten a few times
_SIZE_CLASSES = (1 << 19, 1 << 22, 1 << 25, 1 << 28)  # bytes; larger segments are left alone
_MOST_AT_ONCE = 1 << 31  # bytes
# NFS takes a deleted file away from readers on other nodes, so a compacted one is kept for far
# longer than a reader goes without looking at the folder.
GRACE = 600.0  # seconds


def tidy(folder: Folder) -> None:
    """Do what needs doing, unless another job is at it. Failing to is no reason to stop a run."""
    try:
        if not _needs_tidying(folder):
            return
        turn = Lease(folder.live, "tidy-")
        try:
            if not turn.rivals():
                _recover(folder, turn.now())
                while _compact(folder):
                    pass
                _empty_retired(folder, turn.now())
        finally:
            turn.release()
    except (WriteError, OSError) as error:
        log.warning("The cache was not tidied. %s", error)


def _needs_tidying(folder: Folder) -> bool:
    return bool(
        any(not folder.owns(path) for path in listing(folder.live, ""))
        or listing(folder.retired, ".mdb")
        or len(listing(folder.published, ".mdb")) >= FAN_IN
    )


def _recover(folder: Folder, now: float) -> None:
    for path in folder.abandoned(".mdb", now):
        try:
            schemas, records = read_live(path)
        except FileNotFoundError:  # its job has just ended well
            continue
        except Damaged as error:
            kept = path.rename(folder.path / f"{path.stem}.damaged")
            log.warning("A dead job's live segment is damaged (%s). It is kept as %s.", error, kept)
            continue
        if records:
            folder.publish(schemas, records)
            log.info("Recovered %d cache entries from a job that died.", len(records))
        path.unlink(missing_ok=True)
    # A draft holds nothing that is not also in a live or published segment.
    for path in folder.abandoned(".part", now) + folder.abandoned(".lease", now):
        if path.suffix == ".lease" or len(path.suffixes) > 1 or _age(path, now) > GRACE:
            path.unlink(missing_ok=True)


def _age(path: Path, now: float) -> float:
    with suppress(FileNotFoundError):
        return now - path.stat().st_ctime  # a rename sets this time
    return 0


def _compact(folder: Folder) -> bool:
    """Replace one group of like-sized segments with a single one, if there is such a group."""
    folder.refresh()
    classes = defaultdict(list)
    for path, segment in folder.segments.items():
        if not segment.damaged:
            classes[next((top for top in _SIZE_CLASSES if segment.size < top), 0)].append(path)
    for top in _SIZE_CLASSES:
        if len(classes[top]) >= FAN_IN:
            paths = classes[top][: _MOST_AT_ONCE // top]
            if all(folder.segments[path].is_sound() for path in paths):
                _replace(folder, paths)
            return True
    return False


def _replace(folder: Folder, paths: list[Path]) -> None:
    group = [folder.segments[path] for path in paths]
    schemas = schemas_of(group)
    records = chain.from_iterable(_first_copies(group, schema) for schema in schemas)
    compacted = folder.publish(schemas, records, like=paths[0])
    retired = False
    try:
        for path, segment in zip(paths, group, strict=True):
            if not segment.damaged:
                path.rename(folder.retired / path.name)
                retired = True
    except PermissionError:
        if not retired:  # they are another user's; each attempt would leave one more copy
            compacted.unlink()
        raise


def _first_copies(group: list[Segment], schema: Schema) -> Iterator[Record]:
    disagreeing = 0
    for key, ((_, first), *others) in together(streams(group, schema)):
        disagreeing += any(difference(schema, first, value) for _, value in others)
        yield key, first
    if disagreeing:
        log.warning("Copies of %d %s entries disagree. The older stay.", disagreeing, schema.stage)


def _empty_retired(folder: Folder, now: float) -> None:
    alone = all(map(folder.owns, folder.live.glob("job-*.lease")))
    for path in listing(folder.retired, ".mdb"):
        if alone or _age(path, now) > GRACE:
            path.unlink(missing_ok=True)
