"""What runs in the child process: the only module that imports spectralradex's Fortran."""

import os
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hpcmcmc.units import Floats

MODULE = "radexwrap"


def solve(
    file: Path,
    conditions: dict[str, float],
    densities: Sequence[float],
    geometry: int,
    band: tuple[float, float],
) -> Floats | None:
    """RADEX's ten output columns by up to 500 lines in the band (GHz), or None if it gave up.

    This is the entry that takes numbers. The one that takes a dictionary parses it as text.
    """
    import radexwrap

    os.chdir(file.parent)  # RADEX cannot open a long path
    succeeded, _, _, _, columns = radexwrap.from_params(
        file.name,
        conditions["temperature"],
        conditions["background"],
        conditions["column"],
        np.array(densities),
        conditions["line_width"] * 1e5,
        *band,
        geometry,
    )
    return columns if succeeded == 1 else None
