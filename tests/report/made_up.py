"""Checkpoints whose posterior and fit are known, without running any model."""

from dataclasses import replace

import numpy as np

from hpcmcmc.config.load import parse_config, settings_of
from hpcmcmc.observations.observed import Observed
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.storage.checkpoint import write_checkpoint
from hpcmcmc.storage.record import Checkpoint, Fit, FreeParameter, RunInfo


def free(name, low, high, scale="log", **more):
    unit = PARAMETERS[name.removesuffix("_2")].unit
    return FreeParameter(name=name, unit=unit, low=low, high=high, scale=scale, **more)


def line(molecule, frequency, energy, value, error, unit="K", **more):
    return Observed(
        label=f"{molecule} {frequency} GHz",
        kind="line",
        value=value,
        error=error,
        unit=unit,
        molecule=molecule,
        frequency=frequency,
        upper_energy=energy,
        collision_temperatures=(10, 300),
        **more,
    )


DENSITY, TEMPERATURE = free("density", 1e4, 1e8), free("temperature", 5, 25, "linear")
LINES = (
    line("OCS", 72.98, 12.3, 0.106, 0.007),
    line("OCS", 85.14, 16.3, 0.087, 0.007),
    line("OCS", 97.3, 21.0, 0.07, 0.005),
)
MIXED = (
    *LINES,
    line("OCS", 109.5, 26.3, 0.09, 0.02, limit="upper"),
    line("CS", 97.98, 7.1, 1226.5, 60, "mK"),
    line("SO", 99.3, 9.2, 3e-9, 2e-10, "erg/s/cm2"),
    line("SO", 86.09, 19.3, 4e-11, 1e-11, "erg/s/cm2", limit="lower"),
    Observed(label="HCN 88.6 / HNC 90.7", kind="ratio", value=1.2, error=0.2, unit=""),
    Observed(label="H2O ice", kind="abundance", value=7.5e-5, error=1.8e-5, unit="per H"),
    Observed(label="NH3", kind="abundance", value=3e-8, error=4e-8, unit="per H"),
    Observed(label="CO ice", kind="abundance", value=1e17, error=2e16, unit="cm-2"),
)


def peak(rng, shape):
    """Density is 1e6 with 0.2 dex of scatter, and temperature is 15 +/- 1."""
    return rng.normal(0.5, 0.05, shape)


def checkpoint(
    draw=peak,
    parameters=(DENSITY, TEMPERATURE),
    observations=LINES,
    steps=600,
    walkers=16,
    offset=0.0,
    settings=None,
    **info,
):
    """Independent draws in the unit cube, with predictions `offset` sigmas above the data."""
    rng = np.random.default_rng(0)
    unit = draw(rng, (steps, walkers, len(parameters))).clip(0, 1)
    chain = np.stack(
        [
            p.low * (p.high / p.low) ** u if p.scale == "log" else p.low + (p.high - p.low) * u
            for p, u in zip(parameters, np.moveaxis(unit, 2, 0), strict=True)
        ],
        axis=2,
    )
    log_prob = -(((unit - 0.5) / 0.05) ** 2).sum(axis=2) / 2
    ranges = {p.name: {"min": p.low, "max": p.high, "scale": p.scale} for p in parameters}
    config = {"chemistry": {"network": "starter"}, "parameters": ranges} | (settings or {})
    record = RunInfo(
        **{
            "method": "ensemble",
            "status": "finished",
            "burn_in": 100,
            "parameters": parameters,
            "fixed": {"zeta": 1.0},
            "observations": observations,
            "models": {"computed": 1200, "cached": 30, "failed": 0},
            "identity": {},
            "config": settings_of(parse_config(config)),
            "provenance": {"hpcmcmc": "0.1.0", "lines.csv": "sha256 0123"},
        }
        | info
    )
    accepted = np.full(walkers, steps // 4)
    start = np.full((walkers, len(parameters)), 0.5)
    made = Checkpoint(record, chain, log_prob, accepted, start, np.zeros(1))
    return replace(made, fit=_fit(made, offset, rng)) if steps else made


def _fit(made, offset, rng):
    rows = made.info.observations
    residual = offset + rng.normal(0, 0.4, (401, len(rows)))
    predicted = [row.value for row in rows] + residual * [row.error for row in rows]
    tau = np.tile([0.2 if row.kind == "line" else np.nan for row in rows], (401, 1))
    points = made.chain.reshape(-1, made.chain.shape[2])[[made.log_prob.argmax()] * 401]
    discrepancy = (residual**2).sum(axis=1)
    return Fit(points, np.abs(predicted), residual, tau, discrepancy, rng.chisquare(len(rows), 401))


def saved(folder, made):
    folder.mkdir(parents=True, exist_ok=True)
    write_checkpoint(folder / "chain.h5", made)
    return folder
