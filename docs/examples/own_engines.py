"""Two small engines to start from. docs/engines.md says how to use them."""

import numpy as np

from hpcmcmc.chemistry.protocol import TrackResult
from hpcmcmc.errors import InputError
from hpcmcmc.radiation.protocol import CONDITIONS, Spectra
from hpcmcmc.units import BOLTZMANN, GAUSSIAN_AREA, LIGHT_SPEED, PLANCK


class Depletion:
    """Chemistry: CO holds all the carbon, and half of it is frozen at `half_density`."""

    species = ("H2", "CO", "#CO")
    batch_size = 1
    sweeps = False

    def __init__(self, settings):
        self.half_density = settings.options.get("half_density", 1e5)
        self.defaults = {}
        self.description = {"engine": "depletion law", "version": "1"}
        self.fingerprint = f"depletion 1 {self.half_density}"  # change the 1 with the formula

    def check(self, ranges):
        if ranges["temperature"][1] > 20:
            raise InputError("CO does not freeze above 20 K. Lower the temperature.")

    def prepare(self):
        pass

    def run(self, tracks):
        results = []
        for track in tracks:
            rows = [self.abundances(cloud) for cloud in track.clouds()]
            results.append(TrackResult(np.array(rows), failures=(None,) * len(rows)))
        return results

    def abundances(self, cloud):
        gas = cloud["carbon"] / (1 + cloud["density"] / self.half_density)
        return 0.5, gas, cloud["carbon"] - gas


class Lte:
    """Radiative transfer: a uniform slab whose levels are in equilibrium with the gas."""

    fingerprint = "lte 1"
    batch_size = 1000

    def __init__(self, settings):
        self.description = {"engine": "LTE", "version": "1"}

    def prepare(self):
        pass

    def run(self, molecule, conditions):
        given = dict(zip(CONDITIONS, conditions.T[:, :, None], strict=True))
        temperature, frequency = given["temperature"], molecule.frequency * 1e9
        gap = PLANCK * frequency / BOLTZMANN
        levels = molecule.level_weight * np.exp(-molecule.level_energy / temperature)
        upper = given["column"] * levels[:, molecule.upper] / levels.sum(axis=1, keepdims=True)
        section = molecule.einstein_a * (LIGHT_SPEED / frequency) ** 3 / (8 * np.pi)
        width = GAUSSIAN_AREA * given["line_width"] * 1e5
        tau = section * upper * np.expm1(gap / temperature) / width
        contrast = gap / np.expm1(gap / temperature) - gap / np.expm1(gap / given["background"])
        t_ex = np.broadcast_to(temperature, tau.shape)
        return Spectra(-contrast * np.expm1(-tau), t_ex, tau, (None,) * len(conditions))
