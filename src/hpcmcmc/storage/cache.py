"""The model cache, as a job uses it. Any number of jobs may share one folder."""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Self

from numpy.typing import ArrayLike

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.storage.combine import distinct, streams
from hpcmcmc.storage.files import WriteError, writing
from hpcmcmc.storage.folder import Folder
from hpcmcmc.storage.schema import Entry, Record, Schema, decode, encode_catalogue, inputs_of
from hpcmcmc.storage.segment import Segment, Writer, open_segment
from hpcmcmc.storage.upkeep import tidy
from hpcmcmc.units import Floats

log = logging.getLogger(__name__)

COMMIT_INTERVAL = 10.0  # seconds between commits to the live segment
PUBLISH_INTERVAL = 600.0  # seconds, if `sync` is not called sooner
PUBLISH_SIZE = 32 << 20  # bytes of new entries, which are held in memory until published
_LOOK_INTERVAL = 30.0  # seconds between looks for segments that have been compacted away


class Cache:
    """A folder of segments, and this job's new entries.

    New entries are committed to the job's live segment every few seconds, in case it dies, and
    published for other jobs by `sync` and `close`, or by themselves once they are many or old.
    """

    def __init__(self, folder: Path | str, *, writable: bool = True) -> None:
        self._folder = Folder(Path(folder))
        self._schemas: dict[bytes, Schema] = {}
        self._new: dict[bytes, bytes] = {}
        self._new_size = 0
        self._uncommitted: list[Record] = []
        self._live: Writer | None = None
        self._committed = self._published = self._looked = time.monotonic()
        try:
            self.writable = writable and self._can_write()
            if self.writable:
                with suppress(WriteError):  # a full disk matters only once there is more to store
                    self._folder.lease  # noqa: B018 (tells other jobs that this one is reading)
                tidy(self._folder)
            self._folder.refresh()
        except BaseException as error:
            self._folder.close()
            if isinstance(error, OSError):
                message = f"Cannot open the cache: {error.strerror}. Check the path."
                raise InputError(Fault(message, file=str(folder))) from error
            raise

    def _can_write(self) -> bool:
        folder = self._folder
        places = [p for p in (folder.published, folder.live) if p.exists()] or [folder.path]
        if folder.path.is_dir() and not all(os.access(place, os.W_OK) for place in places):
            log.warning(
                "The cache %s is read-only: its models are used, but new ones are not kept.",
                folder.path,
            )
            return False
        if folder.path.is_file():
            raise InputError(Fault("A cache is a folder. Name one.", file=str(folder.path)))
        folder.create()
        return True

    def table(self, schema: Schema) -> "Table":
        return Table(self, schema)

    def sync(self) -> None:
        """Publish new entries, tidy the folder, and pick up what other jobs have published."""
        if self.writable:
            self._publish()
            tidy(self._folder)
        self._folder.refresh()

    def close(self) -> None:
        """Publish new entries and let go of every file."""
        try:
            if self.writable and self._new:
                self._publish()
                tidy(self._folder)
        finally:
            self.writable = False
            if self._live is not None:  # publishing failed; the next job will recover it
                self._live.close()
            self._folder.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # After a failure to write, a second one says nothing new.
        with suppress(*([WriteError] if kind is WriteError else [])):
            self.close()

    def _segments(self) -> Iterable[Segment]:
        if time.monotonic() - self._looked > _LOOK_INTERVAL:
            self._looked = time.monotonic()
            if not all(path.exists() for path in self._folder.segments):
                self._folder.refresh()
        return self._folder.segments.values()

    def _add(self, schema: Schema, records: list[Record]) -> None:
        self._schemas[schema.prefix] = schema
        self._new.update(records)
        self._new_size += sum(len(key) + len(value) for key, value in records)
        if not self.writable:
            if self._new_size > PUBLISH_SIZE:
                self._new, self._new_size = dict(records), 0
            return
        self._uncommitted += records
        now = time.monotonic()
        if self._new_size > PUBLISH_SIZE or now - self._published > PUBLISH_INTERVAL:
            self._publish()
            tidy(self._folder)
        elif now - self._committed > COMMIT_INTERVAL:
            self._commit()

    def _commit(self) -> None:
        if self._live is None:
            self._live = Writer(self._folder.lease.path.with_suffix(".mdb"), durable=True)
        self._live.commit([encode_catalogue(self._schemas.values()), *self._uncommitted])
        self._uncommitted = []
        self._committed = time.monotonic()

    def _publish(self) -> None:
        if self._new:
            path = self._folder.publish(self._schemas.values(), sorted(self._new.items()))
            self._new, self._new_size, self._uncommitted = {}, 0, []
            if (live := self._live) is not None:
                self._live = None
                live.close()
                with writing(live.path):
                    live.path.unlink(missing_ok=True)
            try:
                self._folder.segments[path] = open_segment(path)
            except FileNotFoundError:  # another job has compacted it already
                self._folder.refresh()
        self._committed = self._published = time.monotonic()


class Table:
    """The entries of one schema. Rows of inputs that are equal name the same entry."""

    def __init__(self, cache: Cache, schema: Schema) -> None:
        self._cache = cache
        self.schema = schema

    def get(self, inputs: ArrayLike) -> list[Entry | None]:
        """For each row: read-only float32 values, the reason that the model failed, or None."""
        keys = self.schema.keys(inputs)
        new = self._cache._new
        found = {key: new[key] for key in keys if key in new}
        missing = [key for key in keys if key not in found]
        prefix = self.schema.prefix
        for segment in self._cache._segments():
            if missing and prefix in segment.schemas and (records := segment.get(missing)):
                found.update(records)
                missing = [key for key in missing if key not in found]
        return [decode(found[key]) if key in found else None for key in keys]

    def put(self, inputs: ArrayLike, entries: Iterable[ArrayLike | str]) -> None:
        """Store each row's values, rounded to float32, or the reason that its model failed."""
        pairs = zip(self.schema.keys(inputs), entries, strict=True)
        self._cache._add(self.schema, [(key, self.schema.encode(key, e)) for key, e in pairs])

    def scan(self) -> Iterator[tuple[Floats, Entry]]:
        """Every entry once, with its inputs, in their order."""
        prefix = self.schema.prefix
        new = sorted(record for record in self._cache._new.items() if record[0].startswith(prefix))
        for key, value in distinct([new, *streams(self._cache._segments(), self.schema)]):
            yield inputs_of([key])[0], decode(value)
