"""Files that are fetched once, where there is internet, and then read offline."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote

from hpcmcmc import resources
from hpcmcmc.errors import HpcmcmcError, InputError

LAMDA_URL = "https://home.strw.leidenuniv.nl/~moldata/datafiles"
UCLCHEM_VERSION = "3.5.5"
UCLCHEM_URL = f"https://raw.githubusercontent.com/uclchem/UCLCHEM/v{UCLCHEM_VERSION}/src/uclchem"
UCLCHEM_SHA256 = {
    "species.csv": "4bdc3ea6c8aa91f166982c8b44cb4774744cfa0a4c4518e128d6c7b3429a407a",
    "reactions.csv": "3dd621707eae5d8b9676a4432faf8d9239f0a6ed0aeac73076afdb7558c7ef3d",
}
TIMEOUT = 30.0  # seconds of silence from a server


def lamda_folder() -> Path:
    return resources.downloads() / "lamda"


def uclchem_network() -> Path | None:
    """The folder of UCLCHEM's network, if `hpcmcmc data get uclchem` has filled it."""
    folder = _uclchem_folder()
    return folder if all((folder / name).is_file() for name in UCLCHEM_SHA256) else None


def get_uclchem_network() -> Path:
    """Download UCLCHEM's default network, unless it is there intact, and return its folder."""
    import pooch

    folder = _uclchem_folder()
    if uclchem_network() and all(
        pooch.file_hash(folder / name) == digest for name, digest in UCLCHEM_SHA256.items()
    ):
        return folder
    base = os.environ.get("HPCMCMC_UCLCHEM_URL") or UCLCHEM_URL
    with _staging(folder) as staging:
        files = [_fetch(base, name, digest, staging) for name, digest in UCLCHEM_SHA256.items()]
        for file in files:
            file.replace(folder / file.name)
    return folder


def get_lamda_file(name: str, validate: Callable[[Path], object]) -> Path:
    """Download one of LAMDA's files, and keep it unless `validate` raises InputError.

    LAMDA revises its files in place, so they cannot be pinned by checksum.
    """
    folder = lamda_folder()
    base = os.environ.get("HPCMCMC_LAMDA_URL") or LAMDA_URL
    with _staging(folder) as staging:
        file = _fetch(base, name, None, staging)
        try:
            validate(file)
        except InputError as error:
            raise HpcmcmcError(
                f"What {base} sent as {name} is not a sound LAMDA file, and was not kept. "
                f"{error.faults[0].message}"
            ) from None
        return file.replace(folder / name)


def _uclchem_folder() -> Path:
    return resources.downloads() / f"uclchem-{UCLCHEM_VERSION}"


@contextmanager
def _staging(folder: Path) -> Iterator[Path]:
    """A scratch folder from which a rename into `folder` is atomic."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder, prefix=".partial-") as staging:
            yield Path(staging)
    except OSError as error:
        raise HpcmcmcError(
            f"Cannot write in {folder}: {error.strerror}. Set HPCMCMC_DATA to another folder."
        ) from None


def _fetch(base: str, name: str, sha256: str | None, folder: Path) -> Path:
    import pooch

    pooch.get_logger().setLevel("WARNING")
    url = f"{base.rstrip('/')}/{quote(name, safe='@+')}"
    try:
        downloader = pooch.HTTPDownloader(timeout=TIMEOUT)
        fetched = pooch.retrieve(
            url, sha256, fname=f"{name}.raw", path=folder, downloader=downloader
        )
    except OSError as error:  # which includes all that requests raises
        raise HpcmcmcError(
            f"Could not download {url}: {error}\nTry again where there is internet, "
            f"or save that file in {folder.parent} yourself."
        ) from None
    except ValueError:
        raise HpcmcmcError(
            f"What {url} sent does not have the pinned checksum, and was not kept."
        ) from None
    # A copy, since pooch's file is private to its owner and a group may share the folder.
    return Path(shutil.copyfile(fetched, folder / name))
