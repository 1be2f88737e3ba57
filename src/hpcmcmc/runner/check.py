"""The prior predictive test: can any model in the prior reach each observation?"""

import time
from collections import Counter
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from hpcmcmc.config.load import ConfigSource, as_config
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.predictions import predict_exactly
from hpcmcmc.parallel.pool import open_pool
from hpcmcmc.runner.cost import Cost, estimate_cost
from hpcmcmc.runner.exact import without_grid
from hpcmcmc.runner.preflight import inference_problem
from hpcmcmc.units import Floats

REACH_SIGMAS = 3
_DRAWS_PER_LANE = 32
_SEARCH_SPREADS = (0.3, 0.2, 0.1, 0.05)  # of each range, round by round
_STREAM = 3  # keeps these random numbers apart from others made from the same seed


class Reach(BaseModel, frozen=True):
    """One observation against the range of the models tried."""

    label: str
    value: float
    unit: str
    lowest: float | None
    highest: float | None
    reachable: bool


class Check(BaseModel, frozen=True):
    free: tuple[str, ...]
    models: int = 0
    failures: dict[str, int] = {}  # by reason
    failed_ranges: dict[str, tuple[float, float]] = {}  # that hold all the failed models
    observations: tuple[Reach, ...] = ()
    cost: Cost | None = None

    @property
    def unreachable(self) -> list[Reach]:
        return [reach for reach in self.observations if not reach.reachable]

    def verdict(self) -> str:
        if not self.models:
            return "The configuration and its tables are valid."
        if not self.unreachable:
            return f"Each observation is within reach of the prior ({self.models} models tried)."
        return (
            f"No model in the prior comes within {REACH_SIGMAS} sigma of "
            f"{len(self.unreachable)} of the {len(self.observations)} observations "
            f"({self.models} models tried). Check their units, widen the ranges, or use another "
            "network."
        )

    def text(self) -> str:
        lines = [f"Free: {', '.join(self.free)}", self.verdict()]
        for r in self.observations if len(self.observations) <= 40 else self.unreachable:
            models = "no model" if r.lowest is None else f"{r.lowest:.3g} to {r.highest:.3g}"
            flag = "" if r.reachable else "  OUT OF REACH"
            lines.append(
                f"  {r.label}: observed {r.value:.4g} {r.unit}; models give {models}{flag}"
            )
        lines += [f"{count} model(s) failed: {why}" for why, count in self.failures.items()]
        if self.failed_ranges:
            spans = (f"{name} {a:.3g} to {b:.3g}" for name, (a, b) in self.failed_ranges.items())
            lines.append(f"They lie at {', '.join(spans)}.")
        return "\n".join([*lines, *([self.cost.text()] if self.cost else [])])


def check(
    config: ConfigSource,
    overrides: Sequence[str] = (),
    *,
    draws: int | None = None,
    processes: int | None = None,
) -> Check | None:
    """Validate a run, test its prior against the data, and estimate its cost. Writes nothing.

    `draws` models are drawn from the prior; with 0 it only validates. MPI ranks but the root get
    None.
    """
    with open_pool(processes) as pool:
        if pool is None:
            return None
        gridded = inference_problem(as_config(config, overrides))
        if draws == 0:
            return Check(free=gridded.space.names)
        problem = inference_problem(without_grid(gridded.config))
        draws = draws or _DRAWS_PER_LANE * problem.chemistry.batch_size
        search = _Search(Forward(problem, pool))
        rng = np.random.default_rng([problem.config.sampler.seed, _STREAM])
        search.add(problem.prior.draw(min(draws, search.capacity), rng))  # loads the engines
        began = time.perf_counter()
        search.add(problem.prior.draw(draws, rng))
        seconds = (time.perf_counter() - began) * pool.size / (draws * len(problem.components))
        for spread in _SEARCH_SPREADS:
            search.approach_unreached(max(draws // 4, 1), spread, rng)
    return search.outcome(estimate_cost(gridded, seconds))


class _Search:
    """The models tried so far."""

    def __init__(self, forward: Forward) -> None:
        self._forward, self._problem = forward, forward.problem
        self.capacity = forward.dispatcher.capacity
        self._rows = [(d.source, row) for d in self._problem.datasets for row in d.rows]
        self._unit = np.empty((0, len(self._problem.space.names)))
        self._predicted = self._residuals = np.empty((0, len(self._rows)))
        self._failures: list[str | None] = []

    def add(self, unit: Floats) -> None:
        models = predict_exactly(self._forward, self._problem.space.physical(unit))
        self._unit = np.concatenate([self._unit, unit])
        self._predicted = np.concatenate([self._predicted, models.all_rows])
        self._residuals = np.concatenate([self._residuals, np.hstack(models.residuals)])
        self._failures += models.failures

    def _reached(self) -> np.ndarray:
        """A model is near the value, or models lie on both sides of it."""
        lowest, highest = np.fmin.reduce(self._residuals), np.fmax.reduce(self._residuals)
        return (lowest <= REACH_SIGMAS) & (highest >= -REACH_SIGMAS)

    def approach_unreached(self, count: int, spread: float, rng: np.random.Generator) -> None:
        """Random draws seldom find the prior's extremes, so search around the closest ones."""
        unreached = np.flatnonzero(~self._reached())
        if not len(unreached):
            return
        closest = np.nan_to_num(np.abs(self._residuals[:, unreached]), nan=np.inf).argmin(axis=0)
        starts = self._unit[rng.choice(closest, count)]
        unit = np.clip(starts + spread * rng.standard_normal(starts.shape), 0, 1)
        density = self._problem.prior.log_density(self._problem.space.physical(unit))
        if (allowed := density > -0.5 * REACH_SIGMAS**2).any():
            self.add(unit[allowed])

    def outcome(self, cost: Cost) -> Check:
        space, observations = self._problem.space, []
        for (source, row), values, reached in zip(
            self._rows, self._predicted.T, self._reached(), strict=True
        ):
            known = values[np.isfinite(values)].tolist()
            observations.append(
                Reach(
                    label=f"{source} {row.label}".strip(),
                    value=row.value,
                    unit=row.unit,
                    lowest=min(known, default=None),
                    highest=max(known, default=None),
                    reachable=bool(reached),
                )
            )
        failed = space.physical(self._unit[[failure is not None for failure in self._failures]])
        spans = zip(space.names, failed.T, strict=True) if len(failed) else ()
        return Check(
            free=space.names,
            models=len(self._failures),
            failures=Counter(filter(None, self._failures)),
            failed_ranges={name: (values.min(), values.max()) for name, values in spans},
            observations=tuple(observations),
            cost=cost,
        )
