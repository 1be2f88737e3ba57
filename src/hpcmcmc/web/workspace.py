"""The folder that the interface serves, outside which it touches nothing."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from hpcmcmc.errors import Fault, InputError

MAX_NAME = 80
_DEPTH, _FOLDERS = 4, 5000  # bound the search of a folder as large as a home


@dataclass(frozen=True)
class Workspace:
    root: Path  # resolved

    def holds(self, path: Path) -> bool:
        return "\0" not in str(path) and Path(os.path.realpath(path)).is_relative_to(self.root)

    def inside(self, path: Path, key: str = "") -> Path:
        """`path`, unless it leads out of the folder."""
        if not self.holds(path):
            message = (
                f"{path} leads outside {self.root}, the only folder that this interface may use. "
                "Move it inside, start `hpcmcmc ui` higher up, or use the commands."
            )
            raise InputError(Fault(message, key=key))
        return path

    def wholly_inside(self, path: Path, key: str = "") -> Path:
        """`path`, unless it or any link below it leads out of the folder."""
        with suppress(FileNotFoundError, NotADirectoryError):
            self.inside(path, key).stat()  # raises OSError if its links form a loop
        waiting, seen = [path.resolve()], set()
        while waiting:
            seen.add(folder := waiting.pop())
            for entry in _entries(folder):
                if entry.is_symlink():
                    self.inside(Path(entry), key)
                if entry.is_dir() and (below := Path(entry).resolve()) not in seen:
                    waiting.append(below)
        return path

    def files(self) -> Iterator[Path]:
        """The visible files, shallowest first. Links to folders are not followed."""
        level, budget = [self.root], _FOLDERS
        for _ in range(_DEPTH + 1):
            entries = [e for folder in level for e in _entries(folder) if _is_visible(e.name)]
            for entry in entries:
                if (not entry.is_symlink() or self.holds(Path(entry))) and Path(entry).is_file():
                    yield Path(entry)
            level = [Path(e) for e in entries if e.is_dir(follow_symlinks=False)][:budget]
            budget -= len(level)

    def new_folder(self, name: str, key: str, parent: Path | None = None) -> Path:
        """Where a run of this name would go."""
        folder = (parent or self.root) / name
        if not name:
            problem = "Give the run a name."
        elif len(name.encode()) > MAX_NAME:
            problem = f"That is too long. Use at most {MAX_NAME} characters."
        elif not _is_visible(name) or name[0] in "-~" or {"/", "\\"} & set(name):
            problem = "This names a folder. Leave out / and \\, and start with a letter or digit."
        elif os.path.lexists(folder) or name == "cache":
            problem = "That name is taken. Choose another."
        else:
            return folder
        raise InputError(Fault(problem, key=key))


def unused(path: Path) -> Path:
    """`path`, numbered if that is needed to overwrite nothing."""
    names = (path.with_stem(f"{path.stem}-{n}") if n > 1 else path for n in count(1))
    return next(name for name in names if not os.path.lexists(name))


def _is_visible(name: str) -> bool:
    return name.isprintable() and not name.startswith(".")


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []
