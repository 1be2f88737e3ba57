"""What a radiative transfer engine is asked, and what it answers."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.units import Floats

# The columns of a batch of conditions. An engine ignores partners that a molecule's file lacks.
CONDITIONS = (
    "temperature",  # K
    "column",  # of the molecule, cm-2
    "line_width",  # FWHM, km/s
    "background",  # K
    "para_h2",  # this and the rest: collision partners, cm-3
    "ortho_h2",
    "electrons",
    "hydrogen",
    "helium",
    "protons",
)


@dataclass(frozen=True)
class Spectra:
    """Every line of one molecule, in its file's order, for each row of conditions.

    The arrays are (models, lines). They hold NaN for a failed model, and `t_r` holds NaN for a
    line that cannot be trusted (not converged, or tau under -1) in a model that otherwise can.
    """

    t_r: Floats  # K, at the line's centre, above the background
    t_ex: Floats  # K
    tau: Floats
    failures: tuple[str | None, ...]  # for each model, why it failed
    transient: frozenset[int] = frozenset()  # models lost to a time-out or a signal


class RadiationEngine(Protocol):
    """Made from the `[radiation]` settings, then pickled to each worker.

    A model's result may not depend on the other models of its batch.
    """

    fingerprint: str  # changes whenever any result would; the molecule has its own
    description: Mapping[str, str]  # for people: engine, version, geometry
    batch_size: int  # the fewest models that are worth sending to another process

    def prepare(self) -> None:
        """Do the slow set-up, such as compiling. The root calls it before any worker runs."""

    def run(self, molecule: Molecule, conditions: Floats) -> Spectra:
        """Solve each row of `conditions`. A failed model is a result; only a bug raises."""
