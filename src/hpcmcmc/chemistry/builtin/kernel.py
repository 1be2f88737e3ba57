"""The compiled part: the factors that change as a cloud evolves, and the integrator around them."""

import math

from hpcmcmc.chemistry.builtin.constants import (
    BARE,
    COLLAPSE_POWER,
    MONOLAYER,
    Factor,
    Input,
    Setting,
)
from hpcmcmc.chemistry.builtin.shielding import shielding
from hpcmcmc.numerics import dual
from hpcmcmc.numerics.control import Control
from hpcmcmc.numerics.driver import Problems, Solutions, make_driver
from hpcmcmc.numerics.jit import helper, kernel
from hpcmcmc.numerics.lanes import Rows
from hpcmcmc.numerics.system import System
from hpcmcmc.numerics.tableau import Tableau
from hpcmcmc.numerics.workspace import Workspace
from hpcmcmc.units import COLUMN_PER_AV, Floats

_TRACE = 1e-14  # of ice. Uncovering any less at the full rate would magnify D's rounding errors
_LN_TRANSMISSION = math.log(0.993)  # of one layer of ice (Kalvans 2014)
_FIRST_DUST = len(Factor)


@helper
def factors(inputs: Rows, cloud: Rows, exponents: Floats, out: Rows) -> None:
    """Every `Factor`. `collapse.py` explains the clock."""
    clock = dual.load(inputs, Input.CLOCK.value)
    rising = dual.exp(clock * cloud[Setting.COLLAPSING.value] + cloud[Setting.PHASE.value])
    ln_cosh = dual.log((rising + dual.reciprocal(rising)) * 0.5)
    density = dual.exp(ln_cosh * (2 / COLLAPSE_POWER)) * cloud[Setting.DENSITY.value]
    time = dual.exp(ln_cosh * (2 / COLLAPSE_POWER - 9)) * cloud[Setting.SECONDS.value]
    dual.store(out, Factor.TIME.value, time)
    dual.store(out, Factor.DENSITY.value, time * density)

    surface, bulk = dual.load(inputs, Input.SURFACE.value), dual.load(inputs, Input.BULK.value)
    # Should a stage overshoot to below zero, desorption must push it back and not run away.
    surface = dual.if_less(surface, dual.constant(0.0), surface * -1.0, surface) + BARE
    share = dual.reciprocal(surface)
    layers = dual.at_least(bulk * (1 / MONOLAYER), 1.0)
    dual.store(out, Factor.SURFACE_SHARE.value, share)
    dual.store(out, Factor.PER_SURFACE.value, time * share)
    dual.store(out, Factor.DENSITY_PER_SURFACE.value, time * density * share)
    dual.store(out, Factor.BULK_MOBILITY.value, time * dual.reciprocal(layers))
    inside = dual.exp((layers * 0.5 + 1.0) * _LN_TRANSMISSION)
    dual.store(out, Factor.BULK_LIGHT.value, time * inside)

    growth = dual.load(inputs, Input.GROWTH.value)
    larger = dual.at_least(dual.if_less(bulk, surface, surface, bulk), _TRACE)
    dual.store(out, Factor.BURIAL.value, dual.at_least(growth, 0.0) * (0.5 / MONOLAYER))
    loss = dual.at_most(growth, 0.0) * -1.0
    dual.store(out, Factor.UNCOVERING.value, loss * dual.reciprocal(larger))

    column = density * cloud[Setting.LENGTH.value]
    av = column * (1 / COLUMN_PER_AV) + cloud[Setting.EDGE_AV.value]
    h2, co, c = shielding(
        av,
        dual.load(inputs, Input.H2.value) * column * 0.5,
        dual.load(inputs, Input.CO.value) * column * 0.5,
        dual.load(inputs, Input.C.value) * column * 0.5,
        cloud[Setting.CARBON_SCREENING.value],
    )
    dual.store(out, Factor.H2_LIGHT.value, time * h2)
    dual.store(out, Factor.CO_LIGHT.value, time * co)
    dual.store(out, Factor.C_LIGHT.value, time * c)
    for i in range(len(exponents)):
        dual.store(out, _FIRST_DUST + i, dual.exp(av * -exponents[i]))


_integrate = make_driver(factors)


@kernel
def integrate(
    system: System,
    exponents: Floats,
    tableau: Tableau,
    control: Control,
    problems: Problems,
    work: Workspace,
    solutions: Solutions,
) -> None:
    _integrate(system, exponents, tableau, control, problems, work, solutions)
