"""Writing files so that a crash or a full disk leaves the old state or the new, never a part."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from hpcmcmc.errors import HpcmcmcError


class WriteError(HpcmcmcError):
    """A file could not be written. What was there before is untouched."""

    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(path, reason)

    def __str__(self) -> str:
        path, reason = self.args
        return (
            f"Cannot write {path}: {reason}. What was saved before is intact. Check the disk's "
            "free space, your quota and the folder's permissions, then run the command again."
        )


class Damaged(HpcmcmcError):
    """A stored file is not as it was written."""


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Report the system's errors as a failure to write `path`."""
    try:
        yield
    except OSError as error:
        raise WriteError(path, error.strerror or error) from error


@contextmanager
def replacing(path: Path, draft: Path | None = None) -> Iterator[Path]:
    """Yield a name to write to, and move that file to `path` once it is safely on the disk."""
    draft = draft or path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with writing(path):
            yield draft
            _flush(draft)
            draft.replace(path)
        with suppress(OSError):  # some file systems cannot flush a folder
            _flush(path.parent)
    finally:
        with suppress(OSError):
            draft.unlink()


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
