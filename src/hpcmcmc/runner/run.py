"""Run an inference, or continue one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from hpcmcmc.parallel.pool import open_pool
from hpcmcmc.parallel.stopping import StopRequest

if TYPE_CHECKING:
    from hpcmcmc.config.load import ConfigSource
    from hpcmcmc.storage.record import Checkpoint


def run(
    config: ConfigSource,
    overrides: Sequence[str] = (),
    *,
    processes: int | None = None,
    max_time: float | None = None,
    restart: bool = False,
) -> list[Checkpoint]:
    """Sample each source's posterior, continuing whatever the output folder holds.

    Returns each source's final checkpoint. Under MPI every rank makes this call, and all but the
    root get an empty list. A signal, or `max_time` seconds, saves the run and raises Stopped.
    """
    with StopRequest(max_time) as stop, open_pool(processes) as pool:
        if pool is None:
            return []
        # Only the root needs these, and a signal may come while they load.
        from hpcmcmc.config.load import as_config
        from hpcmcmc.runner.inference import infer

        return infer(as_config(config, overrides), pool, stop, restart)
