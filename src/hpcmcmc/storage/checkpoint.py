"""Checkpoints: one HDF5 file that continues a run, and that emcee's HDFBackend can read."""

import json
import logging
import os
import shutil
import time
import zlib
from collections.abc import Callable
from dataclasses import fields
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.storage import hdf5
from hpcmcmc.storage.files import Damaged, replacing
from hpcmcmc.storage.record import Checkpoint, Fit, RunInfo

log = logging.getLogger(__name__)

VERSION = 1
_EMCEE = ("chain", "log_prob", "accepted")
_ARRAYS = {
    field.name: f"{'mcmc' if field.name in _EMCEE else 'hpcmcmc'}/{field.name}"
    for field in fields(Checkpoint)
    if field.name not in ("info", "fit")
}
_INFO, _FIT = "hpcmcmc/info", "hpcmcmc/fit"

_found_damaged: set[Path] = set()  # these must not displace their good predecessors

T = TypeVar("T")


def previous(path: Path) -> Path:
    """Where the checkpoint before the one at `path` is kept."""
    return path.with_suffix(f".previous{path.suffix}")


def write_checkpoint(path: Path, checkpoint: Checkpoint) -> None:
    """Replace `path` in one step. The file that was there becomes `previous(path)`."""
    for leftover in path.parent.glob(f".{path.stem}.*.part"):  # of a job that was killed
        leftover.unlink(missing_ok=True)
    with replacing(path) as draft:
        with hdf5.create(draft) as (file, _):
            _fill(file, checkpoint)
        if path.exists():
            _keep(path)


def _fill(file: hdf5.File, checkpoint: Checkpoint) -> None:
    file.attrs["hpcmcmc_format"] = VERSION
    # Pydantic's own JSON would turn NaN and infinity into null.
    info = json.dumps(checkpoint.info.model_dump(), default=str).encode()
    arrays = {name: getattr(checkpoint, field) for field, name in _ARRAYS.items()}
    arrays[_INFO] = np.frombuffer(info, np.uint8)
    if checkpoint.fit is not None:
        arrays |= {f"{_FIT}/{f.name}": getattr(checkpoint.fit, f.name) for f in fields(Fit)}
    for name, values in arrays.items():
        array = np.asarray(values, order="C")
        file.create_dataset(name, data=array).attrs["crc32"] = zlib.crc32(array.data)
    steps, walkers, dimensions = checkpoint.chain.shape
    file["mcmc"].attrs.update(iteration=steps, nwalkers=walkers, ndim=dimensions, has_blobs=False)


def _keep(path: Path) -> None:
    """Give the present file a second name, so that `path` exists at every moment."""
    kept = previous(path)
    if path.resolve() in _found_damaged:
        kept = path.with_suffix(f".damaged-{time.strftime('%Y%m%d-%H%M%S')}{path.suffix}")
        log.warning("The damaged checkpoint is kept as %s.", kept)
    with replacing(kept) as draft:
        try:
            os.link(path, draft)
        except OSError:  # not every file system has hard links
            shutil.copyfile(path, draft)
    _found_damaged.discard(path.resolve())


def read_checkpoint(path: Path) -> Checkpoint:
    """The checkpoint at `path` or, with a warning if that is damaged, the one before it."""
    return _read(path, _checkpoint)


def read_info(path: Path) -> RunInfo:
    """Like `read_checkpoint(path).info`, without reading the chain."""
    return _read(path, _info)


def _array(file: hdf5.File, name: str) -> NDArray[Any]:
    array = np.asarray(file[name][()])
    if zlib.crc32(array.data) != file[name].attrs["crc32"]:
        raise Damaged(f"the checksum of {name} is wrong")
    return array


def _info(file: hdf5.File) -> RunInfo:
    return RunInfo.model_validate(json.loads(_array(file, _INFO).tobytes()))


def _checkpoint(file: hdf5.File) -> Checkpoint:
    fit = None
    if "fit" in list(file["hpcmcmc"]):
        fit = Fit(**{f.name: _array(file, f"{_FIT}/{f.name}") for f in fields(Fit)})
    arrays = {field: _array(file, name) for field, name in _ARRAYS.items()}
    return Checkpoint(info=_info(file), fit=fit, **arrays)


def _read(path: Path, reader: Callable[[hdf5.File], T]) -> T:
    try:
        return _read_one(path, reader)
    except Damaged as error:
        try:
            result = _read_one(previous(path), reader)
        except (Damaged, InputError):
            raise Damaged(
                f"{path} is damaged or is not a checkpoint ({error}), and there is no good one "
                "before it. Restore a copy, or run with --restart: the cached models are kept, "
                "so the same chain comes back quickly."
            ) from error
        log.warning("%s is damaged (%s). Using the checkpoint before it.", path, error)
        _found_damaged.add(path.resolve())
        return result


def _read_one(path: Path, reader: Callable[[hdf5.File], T]) -> T:
    try:
        with hdf5.read(path) as file:
            if (version := file.attrs["hpcmcmc_format"]) > VERSION:
                message = f"It has format {version}, from a newer hpcmcmc. Upgrade to read it."
                raise InputError(Fault(message, file=str(path)))
            return reader(file)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        message = f"Cannot read a checkpoint here: {error.strerror}. Check the path."
        raise InputError(Fault(message, file=str(path))) from error
    except (OSError, KeyError, ValueError, RuntimeError, OverflowError) as error:  # all h5py's
        raise Damaged(str(error)) from error
