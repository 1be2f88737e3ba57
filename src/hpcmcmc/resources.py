"""Where the package's own files lie, and where it keeps what it downloads or compiles."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).parent
DATA = PACKAGE / "data"


def shipped(name: str) -> Path:
    """`configs` or `jobscripts`: inside the package in a wheel, at the top of a checkout."""
    inside = PACKAGE / name
    return inside if inside.is_dir() else PACKAGE.parents[1] / name


def downloads() -> Path:
    """The folder that `hpcmcmc data get` fills."""
    return Path(os.environ.get("HPCMCMC_DATA") or platformdirs.user_data_path("hpcmcmc"))


def kernels() -> Path:
    """The folder of compiled kernels."""
    return Path(os.environ.get("NUMBA_CACHE_DIR") or platformdirs.user_cache_path("hpcmcmc"))
