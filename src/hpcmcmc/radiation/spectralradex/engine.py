"""spectralradex, given the right collision partners, with checks on what comes back."""

import hashlib
import tempfile
from collections.abc import Mapping
from importlib import metadata
from itertools import pairwise
from pathlib import Path

import numpy as np

from hpcmcmc.child import Child, ChildImportError, Outcome
from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.radiation.protocol import CONDITIONS, Spectra
from hpcmcmc.radiation.spectralradex import driver
from hpcmcmc.radiation.spectralradex.lamda import lamda_lines, partner_densities
from hpcmcmc.units import Floats

PHYSICS_VERSION = 1  # raise it when a change to this package changes a result
GUIDE = "https://spectralradex.readthedocs.io"
LOWEST_TAU = -1.0
_GEOMETRIES = {"sphere": 1, "lvg": 2, "slab": 3}
_BAND_LINES = 500  # RADEX writes past the end of its output with more
_FREQUENCY, _T_EX, _TAU, _T_R, _UPPER, _LOWER = 1, 3, 4, 5, 6, 7  # its output's columns


class SpectralRadex:
    """Runs each model in a fresh copy of RADEX, which would keep the last molecule's rates."""

    batch_size = 16

    def __init__(self, settings: RadiationSettings) -> None:
        self._child = Child(driver.MODULE)
        self._geometry = _GEOMETRIES[settings.geometry]
        self._time_limit = settings.time_limit
        version = self._version()
        if settings.options:
            message = "spectralradex takes no options. Remove them."
            raise InputError(Fault(message, key="radiation.options"))
        identity = ("spectralradex", PHYSICS_VERSION, version, settings.geometry)
        self.fingerprint = hashlib.sha256(repr(identity).encode()).hexdigest()
        self.description = {
            "engine": "spectralradex",
            "version": version,
            "geometry": settings.geometry,
        }

    def _version(self) -> str:
        try:
            version = metadata.version("spectralradex")
            self._child.call(int, time_limit=self._time_limit)
        except metadata.PackageNotFoundError:
            problem = "spectralradex is not installed in this Python environment."
        except ChildImportError as error:
            problem = f"spectralradex is installed but does not work here. {error}."
        else:
            return version
        message = (
            f"{problem} It needs Python 3.11 and NumPy 1: install the extra [radex] there "
            f'(its own guide is at {GUIDE}), or use engine = "builtin".'
        )
        raise InputError(Fault(message, key="radiation.engine"))

    def prepare(self) -> None:
        """There is nothing to compile."""

    def run(self, molecule: Molecule, conditions: Floats) -> Spectra:
        with tempfile.TemporaryDirectory(prefix="hpcmcmc-") as folder:
            file = Path(folder, "molecule.dat")
            file.write_text("\n".join(lamda_lines(molecule)) + "\n")
            rows = (dict(zip(CONDITIONS, row, strict=True)) for row in conditions.tolist())
            outcomes = [self._model(molecule, file, row) for row in rows]
        results = np.full((3, len(outcomes), len(molecule.frequency)), np.nan)
        for index, outcome in enumerate(outcomes):
            if not outcome.failure:
                results[:, index] = outcome.value[[_T_R, _T_EX, _TAU]]
        t_r, t_ex, tau = results
        t_r[(tau < LOWEST_TAU) | np.isinf(t_r)] = np.nan
        transient = frozenset(index for index, o in enumerate(outcomes) if o.transient)
        return Spectra(t_r, t_ex, tau, tuple(o.failure for o in outcomes), transient)

    def _model(self, molecule: Molecule, file: Path, row: Mapping[str, float]) -> Outcome:
        densities = partner_densities(molecule, row)
        frequency = molecule.frequency
        columns = np.empty((10, len(frequency)))
        for low, high in _bands(frequency):
            arguments = file, row, densities, self._geometry, (low, high)
            outcome = self._child.call(driver.solve, *arguments, time_limit=self._time_limit)
            if outcome.failure:
                return Outcome(failure=f"RADEX {outcome.failure}", transient=outcome.transient)
            if outcome.value is None:
                said = " ".join(outcome.output.split())
                return Outcome(failure=f"RADEX gave up: {said[-200:]}")
            if "did not converge" in outcome.output:
                return Outcome(failure="RADEX did not converge")
            inside = (low < frequency) & (frequency < high)
            columns[:, inside] = outcome.value[:, : inside.sum()]
        if not np.allclose(columns[_FREQUENCY], frequency, rtol=1e-6, atol=0):
            return Outcome(failure="RADEX returned other lines than the molecule's")
        if not (np.abs(columns[[_UPPER, _LOWER]] - 0.5) < 0.501).all():
            return Outcome(failure="RADEX returned level populations outside 0 to 1")
        return Outcome(columns)


def _bands(frequency: Floats) -> list[tuple[float, float]]:
    """Frequency ranges that each hold few enough lines, and part none of one frequency."""
    ordered = np.sort(frequency)
    edges, start = [0.0], 0
    while start + _BAND_LINES < len(ordered):
        start = max(start + 1, int(np.searchsorted(ordered, ordered[start + _BAND_LINES])))
        edges.append(float(ordered[start - 1] + ordered[start]) / 2)
    return list(pairwise([*edges, 2 * float(ordered[-1])]))
