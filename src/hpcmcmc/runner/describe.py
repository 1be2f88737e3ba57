"""What a checkpoint says about its problem."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version

from hpcmcmc import __version__
from hpcmcmc.config.load import settings_of
from hpcmcmc.config.schema import Range
from hpcmcmc.model.problem import Problem
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.storage.record import FreeParameter, RunInfo

# Settings that leave the chain as it is. A network counts by its contents, wherever it lies.
_HARMLESS = {
    "chemistry": {"network", "history", "time_limit"},
    "radiation": {"time_limit"},
    "sampler": {"steps", "stop_early", "effective_size", "checkpoint_interval"},
    "priors": set(),
}
CHEMISTRY_FINGERPRINT = "the network's contents, or the chemistry engine's version"
RADIATION_FINGERPRINT = "the radiation engine's version"


def describe(problem: Problem, dataset: Dataset) -> RunInfo:
    """The record of a run that has not begun."""
    config, space = problem.config, problem.space
    parameters = tuple(
        FreeParameter(
            name=name,
            unit=space.slots[name].parameter.unit,
            low=free.min,
            high=free.max,
            scale=scale,
            prior=free.prior if free.prior in ("normal", "log-normal") else "uniform",
            truth=config.truth.get(name),
        )
        for (name, free), scale in zip(space.free.items(), space.scales, strict=True)
    )
    return RunInfo(
        source=dataset.source,
        method=config.sampler.method,
        status="running",
        burn_in=config.sampler.burn_in,
        parameters=parameters,
        fixed=space.fixed,
        observations=dataset.rows,
        models={"computed": 0, "cached": 0, "failed": 0},
        identity=identity(problem, dataset),
        config=settings_of(config),
        provenance=provenance(problem),
    )


def identity(problem: Problem, dataset: Dataset) -> dict[str, str]:
    """All that the chain depends on, under names that mean something to the user."""
    settings, space = settings_of(problem.config), problem.space
    entries = {
        f"{section}.{key}": str(value)
        for section, harmless in _HARMLESS.items()
        for key, value in settings[section].items()
        if key not in harmless
    }
    scales = dict(zip(space.names, space.scales, strict=True))
    for name, slot in space.slots.items():
        if isinstance(slot.setting, Range):
            free = slot.setting.model_dump(exclude_none=True) | {"scale": scales[name]}
            entries[slot.key] = ", ".join(f"{key} = {free[key]}" for key in sorted(free))
        elif name in space.fixed:
            entries[slot.key] = str(space.fixed[name])
    for emitter in problem.outputs[problem.datasets.index(dataset)].emitters:
        label = emitter.name.label
        entries[f"the molecular file of {label}"] = emitter.molecule.fingerprint[:16]
        entries[f"molecules.{label}.species"] = problem.chemistry.species[emitter.species]
    return entries | {
        "the free parameters, in order": ", ".join(space.names),
        "the observations": dataset.fingerprint[:16],
        CHEMISTRY_FINGERPRINT: problem.chemistry.fingerprint,
        RADIATION_FINGERPRINT: problem.radiation.fingerprint,
    }


def provenance(problem: Problem) -> dict[str, str]:
    """Versions, engines, and input files with their digests."""
    tables = (problem.config.observations.lines, problem.config.observations.abundances)
    files = {e.molecule.path for outputs in problem.outputs for e in outputs.emitters}
    return {
        **_versions(),
        **{f"chemistry {key}": value for key, value in problem.chemistry.description.items()},
        **{f"radiation {key}": value for key, value in problem.radiation.description.items()},
        **{
            str(path): f"sha256 {hashlib.sha256(path.read_bytes()).hexdigest()[:16]}"
            for path in (*filter(None, tables), *sorted(files))
        },
    }


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "numba", "emcee")}
    return {"hpcmcmc": __version__, "python": platform.python_version(), **libraries}
