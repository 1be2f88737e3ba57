"""Compute a configuration's whole grid into the cache."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from hpcmcmc.config.load import ConfigSource, as_config
from hpcmcmc.errors import Fault, InputError, Stopped
from hpcmcmc.model.dispatch import Worker
from hpcmcmc.model.emitters import Outputs
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.ledger import Ledger
from hpcmcmc.model.problem import Problem, build_problem
from hpcmcmc.parallel.pool import SerialPool, open_pool
from hpcmcmc.parallel.protocol import Pool
from hpcmcmc.parallel.stopping import StopRequest
from hpcmcmc.runner.progress import progress
from hpcmcmc.storage.cache import Cache

MAX_FILL_NODES = 2_000_000_000
_MOST_BATCHES = 32  # in one task
_NODES_AT_A_TIME = 8192


@dataclass(frozen=True)
class Share:
    """Some consecutive integrations of one component's grid."""

    component: int
    first: int
    end: int


class Filler:
    """What each rank runs. It writes its own segments, so the root sees only counts."""

    def __init__(self, problem: Problem) -> None:
        self._problem = problem
        self._cache: Cache | None = None

    @cached_property
    def _forward(self) -> Forward:
        self._cache = Cache(self._problem.config.cache)
        return Forward(self._problem, SerialPool(), self._cache)

    def __call__(self, share: Share) -> dict[str, int]:
        problem, forward = self._problem, self._forward
        component = problem.components[share.component]
        assert component.grid is not None
        outer = problem.integration_axes(component)
        inner = [axis for axis in range(len(component.axes)) if axis not in outer]
        along = component.grid.keys_over(inner, 0, component.nodes_over(inner))
        starts = component.grid.keys_over(outer, share.first, share.end)
        keys = (starts[:, None] + along).ravel()
        forward.chemistry.ledger = ledger = Ledger()
        for first in range(0, len(keys), _NODES_AT_A_TIME):
            clouds = component.clouds_at(keys[first : first + _NODES_AT_A_TIME])
            for wanted in dict.fromkeys(problem.outputs) or [Outputs()]:
                forward.evaluate(clouds, wanted)
        return ledger.counts

    def close(self) -> None:
        if self._cache:
            self._cache.close()


def fill_cache(
    config: ConfigSource,
    overrides: Sequence[str] = (),
    *,
    processes: int | None = None,
    max_time: float | None = None,
) -> dict[str, int] | None:
    """Compute each node that the cache lacks: its chemistry, and the observed molecules' lines.

    Returns the counts of models computed, cached and failed; None on MPI ranks but the root.
    """
    with StopRequest(max_time) as stop, open_pool(processes) as pool:
        if pool is None:
            return None
        problem = build_problem(as_config(config, overrides))
        _check(problem)
        Cache(problem.config.cache).close()  # recovers what dead ranks left, once for all
        engines = Worker(problem.chemistry, problem.radiation, {})
        engines.prepared("chemistry")  # compile here, and not on every rank
        if any(outputs.emitters for outputs in problem.outputs):
            engines.prepared("radiation")
        counts = _fill(problem, pool, stop)
    Cache(problem.config.cache).close()  # compacts the ranks' segments
    return counts


def _fill(problem: Problem, pool: Pool, stop: StopRequest) -> dict[str, int]:
    tasks = list(shares(problem, pool.size))
    pool.install(Filler(problem))
    counts = Counter(computed=0, cached=0, failed=0)
    done, total = 0, sum(task.end - task.first for task in tasks)
    with progress("integration", total, lambda: (done, f"{counts['failed']} failed")) as show:

        def poll() -> None:
            stop.check()
            show()

        try:
            for index, more in pool.imap(tasks, poll):
                counts.update(more)
                done += tasks[index].end - tasks[index].first
        except Stopped as error:
            raise Stopped(
                f"{done:,} of {total:,} integrations are done. {error} Run it again to continue."
            ) from error
    return dict(counts)


def shares(problem: Problem, workers: int) -> Iterator[Share]:
    """Tasks that shrink towards the end, so that all workers finish together."""
    batch = problem.chemistry.batch_size
    for index, component in enumerate(problem.components):
        first, total = 0, problem.integrations(component)
        while first < total:
            batches = min(math.ceil((total - first) / (3 * workers * batch)), _MOST_BATCHES)
            yield Share(index, first, first := min(first + batches * batch, total))


def _check(problem: Problem) -> None:
    for component in problem.components:
        if component.grid is None:
            message = 'There is no grid to fill. Set it to "coarse" or "fine".'
        elif component.grid.size > MAX_FILL_NODES:
            message = (
                f"The grid has {component.grid.size:.1e} nodes, and at most {MAX_FILL_NODES:.0e} "
                "can be filled. Narrow it, or let `hpcmcmc run` compute only those that it needs."
            )
        else:
            continue
        raise InputError(Fault(message, problem.config.file, key="sampler.grid"))
