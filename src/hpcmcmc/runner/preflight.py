"""What an inference needs beyond a sound model: data, and free parameters that bear on them."""

from collections.abc import Iterator

from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.model.problem import Problem, build_problem, faults_of
from hpcmcmc.parameters import ELEMENTS
from hpcmcmc.samplers.ensemble import EnsembleSampler, check_walkers
from hpcmcmc.samplers.metropolis import MetropolisSampler
from hpcmcmc.samplers.protocol import Sampler


def inference_problem(config: Config) -> Problem:
    """The problem, or an InputError with every reason why it cannot be sampled."""
    problem = build_problem(config)
    with faults_of(config):
        if faults := list(_faults(problem)):
            raise InputError(*faults)
        if config.sampler.method == "ensemble":
            check_walkers(config.sampler.walkers, len(problem.space.free))
    return problem


def make_sampler(config: Config) -> Sampler:
    kind = EnsembleSampler if config.sampler.method == "ensemble" else MetropolisSampler
    return kind(config.sampler)


def _faults(problem: Problem) -> Iterator[Fault]:
    space = problem.space
    if not space.free:
        yield Fault("Nothing is free. Give a parameter { min = ..., max = ... }.", key="parameters")
    for name in problem.config.truth.keys() - space.slots.keys():
        yield Fault(f"Unknown parameter. {suggest(name, space.slots)}", key=f"truth.{name}")
    if not problem.datasets:
        yield Fault("There are no data. Name a table of lines or abundances.", key="observations")
        return
    for name in space.free:
        if not _matters(problem, name):
            message = "This changes nothing that was observed. Fix it, or remove it."
            yield Fault(message, key=space.slots[name].key)


def _matters(problem: Problem, name: str) -> bool:
    parameter = problem.space.slots[name].parameter.name
    emitters = [emitter for outputs in problem.outputs for emitter in outputs.emitters]
    if parameter in ("line_width", "filling_factor", "source_size"):
        return any(parameter in dataset.uses for dataset in problem.datasets)
    if parameter == "h2_ortho_para":
        return bool(emitters)
    if parameter in ("isotope_ratio", "ortho_para", "a_e"):
        place = problem.space.quantities.index(name)
        return any(place in (e.isotope_ratio, e.form_ratio) for e in emitters)
    species = {s.upper().rstrip("+") for s in problem.chemistry.species}
    absent = {element for symbol, element in ELEMENTS.items() if symbol not in species}
    return parameter not in absent or problem.config.chemistry.engine not in ("builtin", "uclchem")
