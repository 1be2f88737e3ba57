"""LMDB files: live segments, which have one writer, and published ones, which never change."""

import logging
import threading
import weakref
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import lmdb

from hpcmcmc.storage import pages
from hpcmcmc.storage.files import Damaged, WriteError
from hpcmcmc.storage.schema import (
    CATALOGUE,
    Record,
    Schema,
    decode_catalogue,
    encode_catalogue,
    intact,
)

log = logging.getLogger(__name__)

_TRANSACTION = 16 << 20  # bytes; LMDB holds a transaction in memory
_CHECK_AT_ONCE = 64  # pages; a file this small is checked whole at its first look-up


class Writer:
    """A new LMDB file. It takes no locks and no writable map, which clusters may refuse."""

    def __init__(self, path: Path, *, durable: bool) -> None:
        self.path = path
        try:
            self._env = lmdb.open(
                str(path), subdir=False, lock=False, lib_version=0, sync=durable, mode=0o777
            )
        except lmdb.Error as error:
            raise self._failure(error) from error

    def commit(self, records: list[Record], *, ascending: bool = False) -> None:
        while True:
            try:
                with self._env.begin(write=True) as transaction:
                    transaction.cursor().putmulti(records, append=ascending)
                return
            except lmdb.MapFullError:  # a huge map from the start would fail under ulimit -v
                size = self._env.info()["map_size"]
                self._env.set_mapsize(size + max(size // 4, 4 * _TRANSACTION))
            except lmdb.Error as error:
                raise self._failure(error) from error

    def _failure(self, error: Exception) -> WriteError:
        # LMDB reports a write that a full disk cut short as an input/output error.
        return WriteError(self.path, f"{error} (the disk may be full)")

    def close(self) -> None:
        self._env.close()


def write_segment(path: Path, schemas: Iterable[Schema], records: Iterable[Record]) -> None:
    """Write and seal a segment. The records' keys must ascend."""
    writer = Writer(path, durable=False)
    try:
        batch, size = [], 0
        for record in chain([encode_catalogue(schemas)], records):
            batch.append(record)
            size += len(record[0]) + len(record[1])
            if size > _TRANSACTION:
                writer.commit(batch, ascending=True)
                batch, size = [], 0
        writer.commit(batch, ascending=True)
    finally:
        writer.close()
    pages.seal(path)


def read_live(path: Path) -> tuple[list[Schema], list[Record]]:
    """All that was committed to a live segment which no one is writing any more."""
    from lmdb.verify import VerifyError, verify

    if path.stat().st_size <= 2 * 4096:
        return [], []  # its job died before it had written more than the two header pages
    try:
        if faults := verify(str(path), subdir=False):
            raise Damaged(faults[0])
        with _open(path, path.stat().st_size) as env, env.begin() as transaction:
            records = list(transaction.cursor())
    except (VerifyError, lmdb.Error) as error:
        raise Damaged(str(error)) from error
    if not records:
        return [], []
    if records[0][0] != CATALOGUE or not all(intact(*record) for record in records):
        raise Damaged("a checksum is wrong")
    return list(decode_catalogue(records[0][1]).values()), records[1:]


def _open(path: Path, size: int) -> lmdb.Environment:
    return lmdb.open(str(path), subdir=False, readonly=True, lock=False, map_size=size)


class Segment:
    """A published segment. Get one from `open_segment`; it closes when no one holds it."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._pages = pages.Pages(path)
        self.size = self._pages.length
        self.damaged = False  # so far as has been seen
        self._sound: bool | None = None  # None until every page has been checked
        self._lookups = 0
        try:
            self._env = _open(path, self.size)
        except lmdb.Error as error:
            path.stat()  # FileNotFoundError if it has just been compacted away
            raise Damaged(str(error)) from error
        found = self._fetch([CATALOGUE]) if self._pages.path_is_good(CATALOGUE) else []
        if not found:
            raise Damaged("its list of tables is unreadable")
        self.schemas = decode_catalogue(found[0][1])

    def is_sound(self) -> bool:
        """Whether every page is as written. The first call reads the whole file."""
        if self._sound is None:
            self._sound = self._pages.all_good()
        if not (self._sound and self._pages.unchanged()):
            self._note_damage()
        return not self.damaged

    def get(self, keys: list[bytes]) -> list[Record]:
        """The intact records that it has for these keys."""
        if not self._pages.unchanged():
            self._note_damage()
            return []
        if not self._sound:
            # Once checking paths has cost as much as checking the file would, do that instead.
            self._lookups += len(keys)
            due = self._sound is None and self._lookups + _CHECK_AT_ONCE > self._pages.count
            if not (due and self.is_sound()):
                asked, keys = keys, list(filter(self._pages.path_is_good, keys))
                if len(keys) < len(asked):
                    self._note_damage()
        return self._fetch(keys)

    def records(self, prefix: bytes) -> Iterator[Record]:
        """In order, the intact records whose keys start with `prefix`."""
        if not self.is_sound():
            for key in self._pages.good_keys():
                if key.startswith(prefix):
                    yield from self.get([key])
            return
        with self._env.begin() as transaction:
            cursor = transaction.cursor()
            for record in cursor if cursor.set_range(prefix) else ():
                if not record[0].startswith(prefix):
                    return
                if intact(*record):
                    yield record
                else:
                    self._note_damage()

    def _fetch(self, keys: list[bytes]) -> list[Record]:
        try:
            with self._env.begin() as transaction:
                found = transaction.cursor().getmulti(keys)
        except lmdb.Error:  # the first page of a long value is damaged
            self._note_damage()
            return [record for key in keys for record in self._fetch([key])] if keys[1:] else []
        good = [record for record in found if intact(*record)]
        if len(good) < len(found):
            self._note_damage()
        return good

    def _note_damage(self) -> None:
        if not self.damaged:
            log.warning("%s is damaged. Only its intact models are used.", self.path)
        self.damaged = True


# LMDB must not open one file twice in a process, so all readers share one Segment.
_opened: weakref.WeakValueDictionary[tuple[int, ...], Segment] = weakref.WeakValueDictionary()
_opening = threading.Lock()


def open_segment(path: Path) -> Segment:
    """Raises Damaged if none of it can be read, and FileNotFoundError if it has gone."""
    status = path.stat()
    identity = (status.st_dev, status.st_ino)
    with _opening:
        if (segment := _opened.get(identity)) is None:
            segment = _opened[identity] = Segment(path)
        return segment
