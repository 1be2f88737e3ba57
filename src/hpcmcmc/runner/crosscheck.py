"""Recompute posterior draws with other engines, and see how far the observables move."""

import logging
from collections import Counter
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from hpcmcmc.config.load import parse_config
from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.predictions import Predictions, predict_exactly
from hpcmcmc.model.problem import build_problem
from hpcmcmc.parallel.pool import open_pool
from hpcmcmc.parallel.protocol import Pool
from hpcmcmc.report.runs import find_runs
from hpcmcmc.runner.continuing import changes
from hpcmcmc.runner.exact import problem_at
from hpcmcmc.storage.checkpoint import read_checkpoint
from hpcmcmc.storage.record import Checkpoint, RunInfo
from hpcmcmc.units import Floats

log = logging.getLogger(__name__)
_PEERS = {"chemistry": "uclchem", "radiation": "spectralradex"}


class Shift(BaseModel, frozen=True):
    """How far one observable moves: the median over the draws, and the largest."""

    label: str
    dex: float | None  # None where the two differ in sign, or one is zero
    largest_dex: float | None
    sigmas: float
    largest_sigmas: float


class Comparison(BaseModel, frozen=True):
    title: str
    draws: int  # that both sides could model
    failures: dict[str, int] = {}
    shifts: tuple[Shift, ...] = ()


class Crosscheck(BaseModel, frozen=True):
    comparisons: tuple[Comparison, ...]
    skipped: tuple[str, ...]

    def text(self) -> str:
        lines = []
        for comparison in self.comparisons:
            lines.append(f"{comparison.title}, over {comparison.draws} draws: median (largest)")
            for s in comparison.shifts:
                dex = "no ratio" if s.dex is None else f"{s.dex:+.3f} ({s.largest_dex:+.3f}) dex"
                lines.append(f"  {s.label}: {dex}, {s.sigmas:+.2f} ({s.largest_sigmas:+.2f}) sigma")
            lines += [
                f"  {count} draw(s) left out: {why}" for why, count in comparison.failures.items()
            ]
        return "\n".join([*lines, *self.skipped])


def crosscheck(
    run: Path | str,
    *,
    draws: int = 8,
    chemistry: str | None = None,
    radiation: str | None = None,
    processes: int | None = None,
) -> Crosscheck | None:
    """Swap one engine at a time: for those named, or else for the other kind where installed.

    The first comparison shows what interpolating on the grid does. MPI ranks but the root get None.
    """
    with open_pool(processes) as pool:
        if pool is None:
            return None
        checkpoints = [read_checkpoint(path) for path in find_runs(Path(run))]
        config = parse_config(checkpoints[0].info.config)
        named = {"chemistry": chemistry, "radiation": radiation}
        others = {stage: engine for stage, engine in named.items() if engine}
        skipped = []
        for stage, peer in () if others else _PEERS.items():
            if getattr(config, stage).engine != "builtin":
                others[stage] = "builtin"
            elif find_spec(peer):
                others[stage] = peer
            else:
                skipped.append(f"The {stage} was not cross-checked: {peer} is not installed.")
        compared = [c for run in checkpoints for c in _compare(run, config, others, draws, pool)]
    return Crosscheck(comparisons=tuple(compared), skipped=tuple(skipped))


def _compare(
    checkpoint: Checkpoint, config: Config, others: dict[str, str], draws: int, pool: Pool
) -> Iterator[Comparison]:
    info, fit = checkpoint.info, checkpoint.fit
    if fit is None:
        raise HpcmcmcError("The run has no posterior draws yet. Let it go on, and try again.")
    problem = build_problem(config)
    source = next((i for i, d in enumerate(problem.datasets) if d.source == info.source), 0)
    if changed := changes(problem, problem.datasets[source], info):
        raise InputError(Fault(f"Since this run, these changed: {'; '.join(changed)}. Undo that."))
    order = [
        [row.label for row in problem.datasets[source].rows].index(o.label)
        for o in info.observations
    ]
    points, names = fit.points[:draws], list(problem.space.names)

    def model(settings: Config, rows: Floats) -> Predictions:
        trial = problem_at(settings, dict(zip(names, rows.T, strict=True)))
        return predict_exactly(Forward(trial, pool), rows, names)

    own = model(config, points)
    base, prefix = own.rows[source][:, order], f"{info.source}: " if info.source else ""
    title = f"{prefix}The grid's interpolation against exact models"
    yield _comparison(title, info, base, fit.predicted[:draws], own.failures)
    for stage, engine in others.items():
        swapped = _swap(config, stage, engine)
        refusals = [_refusal(swapped, names, point) for point in points]
        usable = [refusal is None for refusal in refusals]
        moved, failures = np.full_like(base, np.nan), list(refusals)
        if any(usable):
            log.info("Recomputing %d draws with %s", sum(usable), engine)
            theirs = model(swapped, points[usable])
            moved[usable], failures = theirs.rows[source][:, order], [*refusals, *theirs.failures]
        title = f"{prefix}{stage.capitalize()}: {engine} against {getattr(config, stage).engine}"
        if stage == "chemistry" and swapped.chemistry.network != config.chemistry.network:
            title += ", each on its own network"
        yield _comparison(title, info, base, moved, failures)


def _swap(config: Config, stage: str, engine: str) -> Config:
    change: dict[str, object] = {"engine": engine, "options": {}}
    if stage == "chemistry" and engine == "uclchem":
        change["network"] = "uclchem"  # its network is compiled into it
    return config.model_copy(update={stage: getattr(config, stage).model_copy(update=change)})


def _refusal(config: Config, names: list[str], point: Floats) -> str | None:
    """Why an engine will not model this draw, such as UCLCHEM under 10 K."""
    try:
        problem_at(config, dict(zip(names, point[:, None], strict=True)))
    except InputError as error:
        if error.faults[0].key.endswith(".engine"):
            raise
        return error.faults[0].message
    return None


def _comparison(
    title: str, info: RunInfo, base: Floats, moved: Floats, failures: list[str | None]
) -> Comparison:
    both = np.isfinite(base + moved).all(axis=1)
    shifts = []
    for row, old, new in zip(info.observations, base[both].T, moved[both].T, strict=True):
        if not len(old):
            break
        sigmas = (new - old) / row.error
        dex = np.log10(new / old) if (np.sign(new) * np.sign(old) > 0).all() else None
        shifts.append(
            Shift(
                label=row.label,
                dex=None if dex is None else np.median(dex),
                largest_dex=None if dex is None else max(dex, key=abs),
                sigmas=np.median(sigmas),
                largest_sigmas=max(sigmas, key=abs),
            )
        )
    counts = Counter(filter(None, failures))
    return Comparison(title=title, draws=int(both.sum()), failures=counts, shifts=tuple(shifts))
