"""The UCLCHEM that is installed in this environment, found without importing it."""

import hashlib
from importlib.util import find_spec
from pathlib import Path

GUIDE = "https://uclchem.github.io"


def _file(module: str) -> Path | None:
    spec = find_spec(module)
    # A folder that merely has the name, such as a clone, has no origin.
    return Path(spec.origin) if spec and spec.origin else None


def package_folder() -> Path | None:
    file = _file("uclchem")
    return file.parent if file else None


def network_folder() -> Path | None:
    """The folder of the species.csv and reactions.csv that the package was built with."""
    folder = package_folder()
    names = ("species.csv", "reactions.csv")
    return folder if folder and all((folder / name).is_file() for name in names) else None


def build_digest(folder: Path) -> str:
    """Identifies the build. Its version cannot: users edit the source and the network."""
    digest = hashlib.sha256()
    for path in (
        _file("uclchemwrap"),
        *sorted(folder.rglob("*.py")),
        *sorted(folder.glob("*.csv")),
    ):
        if path:
            digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()
