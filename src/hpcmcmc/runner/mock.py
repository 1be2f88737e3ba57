"""Synthetic observations from known parameters."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hpcmcmc.config.load import ConfigSource, as_config, parse_config, write_toml
from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.predictions import model_error, predict_exactly
from hpcmcmc.model.problem import Problem, build_problem
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.observations.write import write_tables
from hpcmcmc.parallel.pool import SerialPool
from hpcmcmc.runner.exact import problem_at, without_grid
from hpcmcmc.runner.examples import refuse_to_overwrite
from hpcmcmc.units import Floats

_STREAM = 4  # keeps these random numbers apart from others made from the same seed


def mock(
    config: ConfigSource, folder: Path | str, *, noise: float | None = None, seed: int = 1
) -> Path:
    """Write a run whose data are the model's at the truth, plus noise, and return its run.toml.

    The truth is the configuration's `[truth]`, with any other free parameter drawn from the prior.
    Errors are those of the configuration's tables, or else `noise` times each true value.
    """
    config, folder = as_config(config), Path(folder)
    rng = np.random.default_rng([seed, _STREAM])
    problem = build_problem(without_grid(config))
    if not problem.datasets:
        message = "Name a table of the lines or abundances to simulate, with rough values."
        raise InputError(Fault(message, config.file, key="observations"))
    drawn = problem.space.physical(problem.prior.draw(1, rng))[0].tolist()
    truth = dict(zip(problem.space.names, drawn, strict=True)) | config.truth
    point = np.array([list(truth.values())])
    problem = problem_at(config, dict(zip(truth, point.T, strict=True)))
    models = predict_exactly(Forward(problem, SerialPool()), point, list(truth))
    if failure := models.failures[0]:
        raise HpcmcmcError(f"The model at {truth} failed: {failure}. Choose another truth.")
    scatter = model_error(problem.space.clouds(point, list(truth)))

    refuse_to_overwrite(folder, ["run.toml", "lines.csv", "abundances.csv"])
    exact = [rows[0] for rows in models.rows]
    errors = [_errors(d, values, noise) for d, values in zip(problem.datasets, exact, strict=True)]
    # Two measurements of one line must not read back as a row that was typed twice.
    distinct = [values * (1 + 1e-7 * np.arange(len(values))) for values in exact]
    tables = write_tables(problem.datasets, distinct, errors, folder)
    settings = config.model_dump(
        mode="json", exclude_unset=True, exclude_none=True, exclude={"output"}
    )
    settings["observations"] |= {key: path.name for key, path in tables.items()}
    settings |= {"cache": str(config.cache), "truth": truth}
    # Read back with their new errors, the tables give noise just as the likelihood expects it.
    noiseless = build_problem(parse_config(settings, folder))
    write_tables(problem.datasets, _noisy(noiseless, exact, scatter, rng), errors, folder)
    write_toml(folder / "run.toml", settings, [f"Mock data, with seed {seed}."])
    return folder / "run.toml"


def _errors(dataset: Dataset, exact: Floats, noise: float | None) -> Floats:
    return np.array(
        [
            noise * abs(value) if noise and value and not row.limit else row.error
            for row, value in zip(dataset.rows, exact, strict=True)
        ]
    )


def _noisy(
    problem: Problem, exact: Sequence[Floats], scatter: Floats, rng: np.random.Generator
) -> list[Floats]:
    pairs = zip(problem.datasets, exact, strict=True)
    return [dataset.simulate(values[None], scatter, rng)[0] for dataset, values in pairs]
