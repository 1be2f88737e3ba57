"""What a run will cost, and how many ranks it can use."""

import math

from pydantic import BaseModel

from hpcmcmc.model.problem import Problem

_SECONDS_PER_STEP = 5e-4  # of the sampler itself
_ENTRY_OVERHEAD = 300  # bytes: the key, the checksum and LMDB's own
_HISTORY_ROWS = 100
_STEPS_FORESEEN = 1.5  # of models at once: ranks are then about half used; see docs/speed.md
_BATCHES_PER_RANK = 20  # in a fill, for the last tasks to end nearly together


class Cost(BaseModel, frozen=True):
    """Upper bounds: a run stops once converged, and visits only part of its grid."""

    seconds_per_integration: float  # on one core of this machine
    integrations: int
    core_hours: float
    cache_bytes: int
    chain_bytes: int
    ranks: int  # that a run makes good use of
    grid_integrations: int | None
    fill_ranks: int | None

    def text(self) -> str:
        lines = [
            f"Cost: at most {self.integrations:,} integrations of "
            f"{self.seconds_per_integration:.2g} s, {_duration(self.core_hours)} on one core, "
            f"{self.cache_bytes / 1e9:.2g} GB of cache and {self.chain_bytes / 1e9:.2g} GB of "
            "chain. A run that converges early, or finds its models in the cache, needs less.",
            f"Ranks: `run` makes good use of up to {self.ranks}.",
        ]
        if self.grid_integrations:
            lines[-1] += (
                f" `cache fill` has {self.grid_integrations:,} integrations, for up to "
                f"{self.fill_ranks:,}."
            )
        return "\n".join(lines)


def estimate_cost(problem: Problem, seconds_per_integration: float) -> Cost:
    sampler, engine = problem.config.sampler, problem.chemistry
    proposals = sampler.walkers * sampler.steps * len(problem.datasets)
    lines = {e for outputs in problem.outputs for e in outputs.emitters}
    line_bytes = sum(12 * len(e.molecule.frequency) + _ENTRY_OVERHEAD for e in lines)
    node_bytes = 4 * len(engine.species) + _ENTRY_OVERHEAD
    integrations = cache_bytes = per_proposal = whole = 0
    for component in problem.components:
        corners = 1 if sampler.interpolation == "nearest" else len(component.axes) + 1
        tracks, nodes, stops = proposals * corners, proposals * corners, 1
        if component.grid:
            whole += problem.integrations(component)
            tracks = min(tracks, problem.integrations(component))
            nodes = min(nodes, component.grid.size)
            swept = component.grid.size // problem.integrations(component)
            stops = min(
                swept, max((len(axis.nodes) for axis in component.axes.values()), default=1)
            )
        stops += _HISTORY_ROWS * problem.config.chemistry.history
        integrations += tracks
        cache_bytes += tracks * stops * node_bytes + nodes * line_bytes
        per_proposal += corners
    at_once = sampler.walkers / (2 if sampler.method == "ensemble" else 1) * per_proposal
    busy = min(_STEPS_FORESEEN * at_once, integrations / _BATCHES_PER_RANK) / engine.batch_size
    sampling = _SECONDS_PER_STEP * sampler.steps * len(problem.datasets)
    return Cost(
        seconds_per_integration=seconds_per_integration,
        integrations=integrations,
        core_hours=(integrations * seconds_per_integration + sampling) / 3600,
        cache_bytes=cache_bytes,
        chain_bytes=8 * proposals * (len(problem.space.names) + 1),
        ranks=math.ceil(busy) + 1,
        grid_integrations=whole or None,
        fill_ranks=math.ceil(whole / (_BATCHES_PER_RANK * engine.batch_size)) + 1
        if whole
        else None,
    )


def _duration(hours: float) -> str:
    return f"{hours:,.1f} hours" if hours >= 1 else f"{math.ceil(hours * 60)} minute(s)"
