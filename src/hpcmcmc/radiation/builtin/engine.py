"""The built-in radiation engine."""

from collections.abc import Mapping

import numpy as np

from hpcmcmc import __version__
from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.molecules.catalogue import load_molecule
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.molecules.names import parse_name
from hpcmcmc.radiation.builtin.tables import tabulate
from hpcmcmc.radiation.protocol import CONDITIONS, Spectra
from hpcmcmc.units import Floats

# Part of every cache key. Raise it with any change that alters a result.
PHYSICS_VERSION = 1


class BuiltinRadiation:
    """RADEX's escape-probability method, compiled with Numba."""

    batch_size = 256

    def __init__(self, settings: RadiationSettings) -> None:
        if settings.options:
            message = "The built-in engine takes no options. Remove them."
            raise InputError(Fault(message, key="radiation.options"))
        self.geometry = settings.geometry
        self.fingerprint = f"builtin-{PHYSICS_VERSION}-{self.geometry}"
        self.description: Mapping[str, str] = {
            "engine": "builtin",
            "version": __version__,
            "geometry": self.geometry,
        }

    def prepare(self) -> None:
        """Compile the kernels, which serve every molecule and geometry."""
        self.run(load_molecule(parse_name("p-NH3")), np.empty((0, len(CONDITIONS))))

    def run(self, molecule: Molecule, conditions: Floats) -> Spectra:
        from hpcmcmc.radiation.builtin import escape, solver

        # A copy, since Numba would compile anew for a read-only or strided array.
        conditions = np.array(conditions, dtype=np.float64, order="C")
        if conditions.shape[1:] != (len(CONDITIONS),):
            raise ValueError(f"Conditions need {len(CONDITIONS)} columns, not {conditions.shape}")
        out = np.full((len(conditions), 3, len(molecule.frequency)), np.nan)
        status = np.empty(len(conditions), np.int64)
        geometry = escape.GEOMETRIES.index(self.geometry)
        solver.solve(tabulate(molecule), geometry, conditions, out, status)
        failures = tuple(solver.FAILURES[code] for code in status.tolist())
        return Spectra(out[:, 0], out[:, 1], out[:, 2], failures)
