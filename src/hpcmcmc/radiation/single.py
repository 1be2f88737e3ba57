"""One radiative transfer calculation, as RADEX makes it."""

import logging
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hpcmcmc.config.schema import RadiationSettings
from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.molecules.catalogue import find_molecule
from hpcmcmc.molecules.molecule import GHZ_PER_KELVIN, Molecule
from hpcmcmc.radiation.builtin.engine import BuiltinRadiation
from hpcmcmc.radiation.protocol import CONDITIONS, RadiationEngine
from hpcmcmc.units import CMB_TEMPERATURE, Floats, integrated_intensity, isotropic_flux

log = logging.getLogger(__name__)

_MAY_NOT_BE_ZERO = ("temperature", "width", "background")


@dataclass(frozen=True)
class Line:
    """`t_r` and the fluxes are None if they cannot be trusted, as in a maser with tau under -1."""

    label: str
    upper_energy: float  # K
    frequency: float  # GHz
    t_r: float | None  # K, at the line's centre, above the background
    flux_k_km_s: float | None
    flux_erg: float | None  # erg/s/cm2
    t_ex: float | None  # K
    tau: float | None


def thermal_ortho_para(temperature: ArrayLike) -> Floats:
    """H2's ortho/para ratio as RADEX takes it: that of J = 1 to J = 0, up to 3."""
    return np.minimum(3.0, 9.0 * np.exp(-170.6 / np.asarray(temperature, dtype=np.float64)))


def calculate_lines(
    molecule: Molecule | Path | str,
    *,
    temperature: float,
    h2_density: float,
    column: float,
    width: float = 1.0,
    background: float = CMB_TEMPERATURE,
    ortho_para: float | None = None,
    electrons: float = 0.0,
    hydrogen: float = 0.0,
    helium: float = 0.0,
    protons: float = 0.0,
    engine: RadiationEngine | None = None,
) -> list[Line]:
    """Every line of a molecule, given by name or as a LAMDA file, in the file's order.

    Temperatures are in K, densities in cm-3, the column in cm-2 and the FWHM `width` in km/s.
    H2's `ortho_para` ratio is thermal unless given. The default engine is the built-in sphere.
    """
    others = {"electrons": electrons, "hydrogen": hydrogen, "helium": helium, "protons": protons}
    shared = {"temperature": temperature, "column": column, "background": background, **others}
    faults = _faults(**shared, h2_density=h2_density, width=width, ortho_para=ortho_para or 0.0)
    try:
        found = molecule if isinstance(molecule, Molecule) else find_molecule(molecule)
    except InputError as error:
        faults += error.faults
    if faults:
        raise InputError(*faults)

    ratio = float(thermal_ortho_para(temperature)) if ortho_para is None else ortho_para
    para = h2_density / (1 + ratio)
    conditions = {**shared, "line_width": width, "para_h2": para, "ortho_h2": para * ratio}
    _check_against_file(found, conditions)

    engine = engine or BuiltinRadiation(RadiationSettings())
    spectra = engine.run(found, np.array([[conditions[name] for name in CONDITIONS]], dtype=float))
    if spectra.failures[0]:
        raise HpcmcmcError(f"The model failed: {spectra.failures[0]}.")
    t_r = spectra.t_r[0]
    if untrusted := [f"{frequency:.4f}" for frequency in found.frequency[np.isnan(t_r)]]:
        log.warning(
            "No intensity is given at %s GHz: tau is under -1 (a maser), or it did not converge.",
            ", ".join(untrusted),
        )
    intensity = integrated_intensity(t_r, width)
    flux = isotropic_flux(intensity, found.gap * GHZ_PER_KELVIN)
    results = np.stack([t_r, intensity, flux, spectra.t_ex[0], spectra.tau[0]], axis=1).tolist()
    return [
        Line(
            label, float(energy), float(frequency), *(v if math.isfinite(v) else None for v in row)
        )
        for label, energy, frequency, row in zip(
            found.labels, found.upper_energy, found.frequency, results, strict=True
        )
    ]


def _faults(**values: float) -> list[Fault]:
    faults = []
    for name, value in values.items():
        positive = name in _MAY_NOT_BE_ZERO
        if not 0 <= value < math.inf or (positive and value == 0):
            wanted = "above zero" if positive else "of zero or more"
            faults.append(Fault(f"{value:g} is not possible. Give a number {wanted}.", key=name))
    return faults


def _check_against_file(molecule: Molecule, conditions: dict[str, float]) -> None:
    name = molecule.path.name
    if not any(conditions[partner] > 0 for partner in molecule.partners):
        partners = ", ".join(molecule.partners)
        raise InputError(f"{name} has collision rates only for {partners}. Give a density for one.")
    for partner in CONDITIONS[CONDITIONS.index("para_h2") :]:
        if conditions[partner] > 0 and partner not in molecule.partners:
            log.warning("%s has no collision rates for %s, which has no effect.", name, partner)
    low, high = molecule.collision_temperatures
    if not low <= conditions["temperature"] <= high:
        log.warning(
            "%s has collision rates for %g to %g K. Those at the nearer end are used.",
            *(name, low, high),
        )
