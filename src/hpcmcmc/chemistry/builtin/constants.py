"""The grains of Holdship et al. 2017, and the names that the equations and the kernel share."""

from enum import IntEnum

CROSS_SECTION = 8.1905e-22  # of the grains, cm2 per H nucleus
MONOLAYER = 2.4908e-6  # the abundance of one layer of ice
BARE = 1e-20  # added to S to keep 1 / S finite. UCLCHEM stops desorption under the same amount
SITE_DENSITY = 1.5e15  # cm-2
# Rawlings et al. 1992 have 1/3. UCLCHEM rounds it, and its results depend on that.
COLLAPSE_POWER = 0.33


class Input(IntEnum):
    """The unknowns that factors depend on."""

    CLOCK = 0
    SURFACE = 1  # S: all surface species together
    BULK = 2  # B
    GROWTH = 3  # D: what reactions add to the surface, per unit of the clock
    H2 = 4
    CO = 5
    C = 6


class Setting(IntEnum):
    """The numbers that the factors need to know about a cloud."""

    DENSITY = 0  # at a collapse's very start, or for good
    PHASE = 1  # of the collapse when the clock is 0
    COLLAPSING = 2  # 1 or 0
    SECONDS = 3  # per unit of the clock, at phase 0
    LENGTH = 4  # the radius in cm
    EDGE_AV = 5
    CARBON_SCREENING = 6  # by H2


class Factor(IntEnum):
    """What multiplies a flux, beside its coefficient and its reactants.

    Those up to C_LIGHT hold the seconds per unit of the clock. After the last come the dust's
    transmissions, one for each of the network's exponents.
    """

    TIME = 0
    DENSITY = 1  # n
    PER_SURFACE = 2  # 1 / S
    DENSITY_PER_SURFACE = 3
    BULK_MOBILITY = 4  # u
    BULK_LIGHT = 5  # the share of photons that reach the bulk
    H2_LIGHT = 6
    CO_LIGHT = 7
    C_LIGHT = 8
    SURFACE_SHARE = 9  # 1 / S, for a rate that is already per unit of the clock
    BURIAL = 10
    UNCOVERING = 11
