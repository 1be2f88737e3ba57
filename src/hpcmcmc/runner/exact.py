"""Exact forward models: no grid and no cache."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from hpcmcmc.config.load import ConfigSource, as_config
from hpcmcmc.config.ranges import bounds_problem
from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.predictions import predict_exactly
from hpcmcmc.model.problem import Problem, build_problem
from hpcmcmc.model.space import Slot, Space
from hpcmcmc.parallel.pool import SerialPool, open_pool
from hpcmcmc.tables import write_csv
from hpcmcmc.units import Floats

_BATCH = 4096  # points at a time, which bounds the memory of their spectra


@dataclass(frozen=True)
class Models:
    """One value for each point in every array. What a failed model lacks is NaN."""

    parameters: dict[str, Floats]
    abundances: dict[str, Floats]  # per H nucleus, of the first component
    lines: dict[str, Floats]  # each observed line, in its row's unit
    failures: list[str | None]

    def write(self, path: Path) -> None:
        """A CSV file of the parameters, then the species, then the lines."""
        columns = {**self.parameters, **self.abundances, **self.lines}
        write_csv(path, list(columns), np.column_stack(list(columns.values())))


def forward_models(
    config: ConfigSource,
    points: Mapping[str, ArrayLike] | None = None,
    *,
    processes: int | None = None,
) -> Models | None:
    """Model each row of `points`, whose columns override the configuration's parameters.

    Without points, model the configuration's own values. MPI ranks but the root get None.
    """
    with open_pool(processes) as pool:
        if pool is None:
            return None
        given = {name: np.atleast_1d(np.asarray(v, float)) for name, v in (points or {}).items()}
        problem = problem_at(as_config(config), given)
        table = np.column_stack(np.broadcast_arrays(*given.values())) if given else np.empty((1, 0))
        few = len(table) <= problem.chemistry.batch_size  # not worth starting a worker for
        forward, names = Forward(problem, SerialPool() if few else pool), list(given)
        batches = (table[first : first + _BATCH] for first in range(0, len(table), _BATCH))
        parts = [predict_exactly(forward, batch, names) for batch in batches]
    rows = [(dataset.source, row) for dataset in problem.datasets for row in dataset.rows]
    abundances = np.concatenate([part.abundances for part in parts])
    predicted = np.concatenate([part.all_rows for part in parts])
    return Models(
        dict(zip(names, table.T, strict=True)),
        dict(zip(problem.chemistry.species, abundances.T, strict=True)),
        {
            f"{source} {row.label}".strip(): values
            for (source, row), values in zip(rows, predicted.T, strict=True)
            if row.kind != "abundance"
        },
        [failure for part in parts for failure in part.failures],
    )


def parameter_slots(config: Config) -> dict[str, Slot]:
    """What a column of points may be named."""
    return Space(config, {}).slots


def problem_at(config: Config, columns: Mapping[str, Floats]) -> Problem:
    """The problem, with no grid, checked for these values of its parameters."""
    slots, faults, spans = parameter_slots(config), [], {}
    for name, values in columns.items():
        if name not in slots:
            faults.append(Fault(f"Unknown parameter. {suggest(name, slots)}", "points", key=name))
        elif not len(values):
            faults.append(Fault("There are no values. Add a row.", "points", key=name))
        else:
            spans[name] = (float(values.min()), float(values.max()))
            for row in sorted({int(values.argmin()), int(values.argmax())}):
                if message := bounds_problem(slots[name].parameter, values[row]):
                    faults.append(Fault(message, "points", key=f"{name} in row {row + 1}"))
    message = "This is free, so it has no one value. Give it a column of points, or fix it."
    faults += [
        Fault(message, config.file, key=slot.key)
        for name, slot in slots.items()
        if name not in columns and not isinstance(slot.setting, float)
    ]
    if faults:
        raise InputError(*faults)
    return build_problem(without_grid(config), spans)


def without_grid(config: Config) -> Config:
    sampler = config.sampler.model_copy(update={"grid": "none"})
    return config.model_copy(update={"sampler": sampler})
