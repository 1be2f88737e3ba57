"""A molecule as the kernels want it, with its levels in order of energy."""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from hpcmcmc.molecules.molecule import KELVIN_PER_WAVENUMBER, Collisions, Indices, Molecule
from hpcmcmc.radiation.protocol import CONDITIONS
from hpcmcmc.units import GAUSSIAN_AREA, Floats


class Tables(NamedTuple):
    energy: Floats  # K above the lowest level
    weight: Floats
    # Lines, in order of their upper levels.
    first_line: Indices  # of each upper level, then the end
    place: Indices  # in the file
    upper: Indices
    lower: Indices
    gap: Floats  # K
    einstein_a: Floats
    ratio: Floats  # g_u / g_l
    opacity: Floats  # tau / (g_u/g_l x_l - x_u), for 1 cm-2 and 1 km/s
    # Collisions: a row for each partner and temperature, a column for each pair of levels.
    rates: Floats
    temperatures: Floats  # of each row
    first_row: Indices  # of each partner, then the end
    densities: Floats  # (partners, CONDITIONS): 1 where a column adds to the partner's density
    first_pair: Indices  # of each upper level, then the end
    pair_lower: Indices


@lru_cache(maxsize=64)
def tabulate(molecule: Molecule) -> Tables:
    order = np.argsort(molecule.level_energy, kind="stable")
    rank, levels = np.argsort(order), len(order)
    energy = molecule.level_energy[order] - molecule.level_energy.min()
    weight = molecule.level_weight[order]

    place = np.argsort(rank[molecule.upper], kind="stable")
    upper, lower = rank[molecule.upper[place]], rank[molecule.lower[place]]
    einstein_a = molecule.einstein_a[place]
    # As in RADEX, the levels give the photon's energy, which keeps detailed balance exact.
    gap = molecule.gap[place]
    wavenumber = gap / KELVIN_PER_WAVENUMBER

    partners = molecule.collisions
    downward = [_downward(molecule, partner, rank) for partner in partners]
    pairs = np.unique(np.concatenate([keys for keys, _ in downward]))
    first_row = np.cumsum([0, *(len(partner.temperatures) for partner in partners)])
    rates = np.zeros((first_row[-1], len(pairs)))
    for index, (keys, values) in enumerate(downward):
        rates[first_row[index] : first_row[index + 1], np.searchsorted(pairs, keys)] = values.T

    return Tables(
        energy=energy,
        weight=weight,
        first_line=np.searchsorted(upper, np.arange(levels + 1)),
        place=place,
        upper=upper,
        lower=lower,
        gap=gap,
        einstein_a=einstein_a,
        ratio=weight[upper] / weight[lower],
        opacity=einstein_a / (8 * math.pi * wavenumber**3 * GAUSSIAN_AREA * 1e5),
        rates=rates,
        temperatures=np.concatenate([partner.temperatures for partner in partners]),
        first_row=first_row,
        densities=np.array([[float(c in p.densities) for c in CONDITIONS] for p in partners]),
        first_pair=np.searchsorted(pairs, np.arange(levels + 1) * levels),
        pair_lower=pairs % levels,
    )


def _downward(molecule: Molecule, table: Collisions, rank: Indices) -> tuple[Indices, Floats]:
    """One partner's downward rates, and their pairs as upper x levels + lower."""
    # RADEX ignores a row whose "upper" level lies below its lower one (H2CS, H2S), and so do we.
    keep = molecule.level_energy[table.upper] >= molecule.level_energy[table.lower]
    keep &= table.upper != table.lower
    return rank[table.upper[keep]] * len(rank) + rank[table.lower[keep]], table.rates[keep]
