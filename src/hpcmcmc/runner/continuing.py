"""Refuse to continue a chain under another problem."""

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.model.problem import Problem
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.runner.describe import CHEMISTRY_FINGERPRINT, RADIATION_FINGERPRINT, identity
from hpcmcmc.runner.output import chain_path
from hpcmcmc.storage.checkpoint import read_info
from hpcmcmc.storage.record import RunInfo

_FINGERPRINTS = {"chemistry.": CHEMISTRY_FINGERPRINT, "radiation.": RADIATION_FINGERPRINT}
_REMEDY = "Undo the change, choose another output, or pass --restart, which keeps the cache."


def refuse_changes(problem: Problem) -> None:
    """Raise InputError, naming each change, unless every saved chain can go on."""
    output = problem.config.output
    many = bool(problem.datasets[0].source)
    if (output / ("chain.h5" if many else "sources")).exists():
        change = "have gained" if many else "have lost"
        raise InputError(
            Fault(f"The observations {change} a source column. {_REMEDY}", str(output))
        )
    for dataset in problem.datasets:
        path = chain_path(problem.config, dataset.source)
        if not path.exists():
            continue
        if changed := changes(problem, dataset, read_info(path)):
            listed = "".join(f"\n  {change}" for change in changed)
            message = f"This chain was sampled for another problem. Changed:{listed}\n{_REMEDY}"
            raise InputError(Fault(message, str(path)))


def changes(problem: Problem, dataset: Dataset, info: RunInfo) -> list[str]:
    """How the problem differs from the one that a saved chain sampled."""
    saved, now = info.identity, identity(problem, dataset)
    changed = [key for key in saved | now if saved.get(key) != now.get(key)]
    for section, fingerprint in _FINGERPRINTS.items():
        if fingerprint in changed and any(key.startswith(section) for key in changed):
            changed.remove(fingerprint)  # the setting explains it
    return [
        key
        if key.startswith("the ") and "parameters" not in key
        else f"{key}: was {saved.get(key, 'unset')}; is now {now.get(key, 'unset')}"
        for key in changed
    ]
