"""What `hpcmcmc data` lists and downloads: LAMDA's molecules, and UCLCHEM's network."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from hpcmcmc import downloads
from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.molecules.catalogue import FILES, SHIPPED, family, file_name, locate
from hpcmcmc.molecules.lamda import read_lamda
from hpcmcmc.molecules.names import parse_name

NETWORK = "uclchem"

_FILE_NAME = re.compile(r"\w[\w@+.-]{0,99}\.dat", re.ASCII)


class Entry(NamedTuple):
    name: str
    status: str  # shipped, downloaded or not downloaded
    files: str


def inventory() -> list[Entry]:
    """The known molecules, any other downloaded LAMDA files, and the network."""
    others = {path.name for path in downloads.lamda_folder().glob("*.dat")} - set(FILES.values())
    network = f"{', '.join(downloads.UCLCHEM_SHA256)} of UCLCHEM {downloads.UCLCHEM_VERSION}"
    return [
        *(Entry(label, _status(locate(file)), file) for label, file in FILES.items()),
        *(Entry("-", _status(locate(file)), file) for file in sorted(others)),
        Entry(NETWORK, _status(downloads.uclchem_network()), network),
    ]


def download(names: Iterable[str]) -> dict[str, Path]:
    """Fetch each of these that is missing or damaged, and say where all of them are.

    A name is a molecule's (H2CO stands for both forms), a LAMDA file's, or "uclchem".
    """
    wanted: dict[str, str] = {}
    faults: list[Fault] = []
    for name in names:
        try:
            wanted |= _files(name)
        except InputError as error:
            faults += error.faults
    if faults:
        raise InputError(*faults)

    paths, failures = {}, []
    for name, file in wanted.items():
        try:
            paths[name] = downloads.get_uclchem_network() if name == NETWORK else _get(file)
        except HpcmcmcError as error:
            failures.append(str(error))
    if failures:
        raise HpcmcmcError("\n".join(failures + [f"{name} is in place." for name in paths]))
    return paths


def _status(path: Path | None) -> str:
    return "not downloaded" if not path else "shipped" if path.parent == SHIPPED else "downloaded"


def _files(text: str) -> dict[str, str]:
    if text.lower() == NETWORK:
        return {NETWORK: NETWORK}
    if _FILE_NAME.fullmatch(text):
        return {text: text}
    name = parse_name(text)
    if not name.form and (labels := family(name)):
        return {label: FILES[label] for label in labels}
    return {name.label: file_name(name)}


def _get(file: str) -> Path:
    # A sound file is never replaced: a revised one would change the results of runs under way.
    if path := locate(file):
        try:
            return read_lamda(path).path
        except InputError:
            pass
    return downloads.get_lamda_file(file, read_lamda)
