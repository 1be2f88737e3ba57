"""Numba compilation with a disk cache that is never stale and never inside the install."""

import hashlib
import inspect
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numba

from hpcmcmc import resources


@cache
def _cache_folder(package: Path) -> str:
    # Numba watches only a kernel's own file, so the folder's name covers all that it may call.
    sources = [*package.glob("*.py"), *Path(__file__).parent.glob("*.py")]
    digest = hashlib.sha256((resources.PACKAGE / "units.py").read_bytes())
    for source in sorted(set(sources)):
        digest.update(source.read_bytes())
    return str(resources.kernels() / digest.hexdigest()[:16])


def kernel(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit` for a kernel that Python calls. It may call its own package and `numerics`."""
    if function is None:
        return partial(kernel, **options)
    before = numba.config.CACHE_DIR  # type: ignore[attr-defined]
    numba.config.CACHE_DIR = _cache_folder(Path(inspect.getfile(function)).parent)  # type: ignore[attr-defined]
    try:
        return numba.njit(cache=True, error_model="numpy", **options)(function)
    finally:
        numba.config.CACHE_DIR = before  # type: ignore[attr-defined]


def helper(function: Callable[..., Any]) -> Any:
    """`numba.njit` for a function that only kernels call. It is cached as a part of them."""
    options = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "error_model": "numpy"}
    return numba.njit(**options)(function)  # type: ignore[call-overload]
