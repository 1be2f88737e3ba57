"""HDF5 files, through Python's own file objects: no locks, and no crash on a full disk."""

import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import h5py

File: TypeAlias = h5py.File


class _Forgiving(io.FileIO):
    """Keeps write errors from HDF5, which cannot close a file after one and crashes at exit."""

    error: OSError | None = None

    def write(self, data: Any) -> int:
        rest = memoryview(data).cast("B")
        size = len(rest)
        try:
            while rest and not self.error:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.error = error
        return size

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self.error = self.error or error
            return 0

    def check(self) -> None:
        if self.error:
            raise self.error


@contextmanager
def create(path: Path) -> Iterator[tuple[File, Callable[[], None]]]:
    """A new file, and a function that raises OSError early if writing it has already failed."""
    with _Forgiving(path, "w+") as raw:
        try:
            # From this version of the format on, HDF5 checksums its own structures.
            with h5py.File(raw, "w", libver=("v110", "v110")) as file:
                yield file, raw.check
        finally:
            raw.check()


@contextmanager
def read(path: Path) -> Iterator[File]:
    """The file as it is now, even if another takes its name meanwhile."""
    with path.open("rb") as raw, h5py.File(raw, "r") as file:
        yield file


def text() -> Any:
    """The type of a dataset of strings."""
    return h5py.string_dtype()
