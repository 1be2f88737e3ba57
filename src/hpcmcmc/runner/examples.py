"""The shipped examples."""

import shutil
from pathlib import Path

from hpcmcmc import resources
from hpcmcmc.errors import Fault, InputError, suggest


def examples() -> dict[str, Path]:
    return {
        path.parent.name: path.parent
        for path in sorted(resources.shipped("configs").glob("*/run.toml"))
    }


def init(example: str, folder: Path | str) -> Path:
    """Copy an example's configuration and tables into `folder`, and return the former's path."""
    known, folder = examples(), Path(folder)
    if example not in known:
        raise InputError(f"There is no example {example!r}. {suggest(example, known)}")
    files = [path for path in known[example].iterdir() if path.suffix in (".toml", ".csv")]
    refuse_to_overwrite(folder, [path.name for path in files])
    for path in files:
        shutil.copyfile(path, folder / path.name)
    return folder / "run.toml"


def refuse_to_overwrite(folder: Path, names: list[str]) -> None:
    """Make the folder, unless that or writing `names` into it would lose something."""
    if taken := [folder / name for name in names if (folder / name).exists()]:
        raise InputError(
            *(Fault("It exists already. Choose another folder.", str(p)) for p in taken)
        )
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(Fault(f"{error.strerror}. Choose another folder.", str(folder))) from error
