"""The root rank's part of a run."""

import logging

from hpcmcmc.config.schema import Config
from hpcmcmc.model.forward import Forward
from hpcmcmc.model.interpolation import Interpolator
from hpcmcmc.model.posterior import Posterior
from hpcmcmc.parallel.protocol import Pool
from hpcmcmc.parallel.stopping import StopRequest
from hpcmcmc.report.sources import write_results
from hpcmcmc.runner.continuing import refuse_changes
from hpcmcmc.runner.output import chain_path, open_output, save_resolved
from hpcmcmc.runner.preflight import inference_problem
from hpcmcmc.runner.sampling import Sampling
from hpcmcmc.runner.timers import Housekeeper
from hpcmcmc.storage.cache import Cache
from hpcmcmc.storage.record import Checkpoint

log = logging.getLogger(__name__)


def infer(config: Config, pool: Pool, stop: StopRequest, restart: bool) -> list[Checkpoint]:
    problem = inference_problem(config)
    with open_output(config, restart), Cache(config.cache) as cache:
        refuse_changes(problem)
        save_resolved(problem)
        log.info("Sampling %s on %d worker(s)", ", ".join(problem.space.names), pool.size)
        housekeeper = Housekeeper(cache, stop, config.sampler.checkpoint_interval)
        forward = Forward(problem, pool, cache)
        interpolator, finished = None, []
        for dataset, wanted in zip(problem.datasets, problem.outputs, strict=True):
            if interpolator is None or interpolator.wanted != wanted:
                interpolator = Interpolator(problem, wanted)
            posterior = Posterior(forward, dataset, interpolator)
            path = chain_path(config, dataset.source)
            finished.append(Sampling(posterior, path, cache, housekeeper).complete())
        if problem.datasets[0].source:
            write_results(finished, config.output)
        return finished
