"""A cache's folder: which segments it has, and how one is published."""

import logging
import os
import resource
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from hpcmcmc.storage.files import Damaged, replacing, writing
from hpcmcmc.storage.lock import Lease, judge
from hpcmcmc.storage.schema import Record, Schema
from hpcmcmc.storage.segment import Segment, open_segment, write_segment

log = logging.getLogger(__name__)


def listing(folder: Path, suffix: str) -> list[Path]:
    """The visible files of one kind, in order of name."""
    try:
        names = os.listdir(folder)  # noqa: PTH208 (glob would hide a lack of permission)
    except FileNotFoundError:
        return []
    return [folder / n for n in sorted(names) if n.endswith(suffix) and not n.startswith(".")]


class Folder:
    """One process's view of a cache on disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.published = path / "segments"
        self.live = path / "live"  # each writing job's lease, live segment and drafts
        self.retired = path / "retired"  # compacted segments that a reader may still have open
        self.segments: dict[Path, Segment] = {}  # oldest first
        self.unreadable: dict[Path, str] = {}
        self._lease: Lease | None = None

    def create(self) -> None:
        with writing(self.path):
            for folder in (self.published, self.live, self.retired):
                folder.mkdir(parents=True, exist_ok=True)

    def refresh(self) -> None:
        """Open the segments that have appeared, and let go of those that have gone."""
        # Compaction publishes before it retires, so a second look finds what a first one missed.
        paths = listing(self.published, ".mdb")
        for _ in range(10):
            _allow_open_files(2 * len(paths))
            for path in paths:
                if path not in self.segments and path not in self.unreadable:
                    self._open(path)
            before, paths = paths, listing(self.published, ".mdb")
            if paths == before:
                break
        self.segments = {path: self.segments[path] for path in paths if path in self.segments}

    def _open(self, path: Path) -> None:
        try:
            self.segments[path] = open_segment(path)
        except FileNotFoundError:
            pass
        except (Damaged, OSError) as error:
            self.unreadable[path] = str(error)
            log.warning("Cannot read %s: %s. It is left as it is, and not used.", path, error)

    @property
    def lease(self) -> Lease:
        """This job's lease. Its other files in `live` share the lease's stem."""
        if self._lease is None:
            self._lease = Lease(self.live, "job-")
        return self._lease

    def owns(self, path: Path) -> bool:
        """Whether a file in `live` is this job's."""
        return self._lease is not None and path.name.startswith(self._lease.path.stem)

    def abandoned(self, suffix: str, now: float) -> list[Path]:
        """The files of one kind in `live` whose job is dead."""
        return [
            path
            for path in listing(self.live, suffix)
            if judge(self.live / f"{path.name.partition('.')[0]}.lease", now) == "dead"
        ]

    def publish(
        self, schemas: Iterable[Schema], records: Iterable[Record], like: Path | None = None
    ) -> Path:
        """Add a segment of ascending records. It sorts last, or else beside `like`."""
        stamp = like.name.partition("-")[0] if like else f"{time.time_ns():016x}"
        unique = secrets.token_hex(8)
        path = self.published / f"{stamp}-{unique}.mdb"
        with replacing(path, self.lease.path.with_suffix(f".{unique}.part")) as draft:
            write_segment(draft, schemas, records)
        return path

    def close(self) -> None:
        self.segments = {}
        if self._lease is not None:
            self._lease.release()
            self._lease = None


def _allow_open_files(count: int) -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 <= soft < 2 * count + 128:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (hard if hard > 0 else 10_240, hard))
