"""Slurm jobs: the shipped scripts with a configuration's settings filled in."""

import math
import re
import shlex
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from importlib.metadata import distributions
from pathlib import Path

from hpcmcmc import resources
from hpcmcmc.config.load import load_config
from hpcmcmc.config.schema import Config, SlurmSettings
from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.parallel.stopping import parse_duration
from hpcmcmc.storage.files import replacing, writing

_BEGIN, _END = "# --- Settings ---\n", "# --- End of settings ---\n"
_NAME = re.compile(r"[\w.,:@+/=-]+")
_WARNING = (15, 300)  # the least and most seconds that a job gets to save in

ConfigFiles = Path | str | Sequence[Path | str]


@dataclass(frozen=True)
class Job:
    """A submitted job."""

    id: str
    script: str
    path: Path  # where the script is kept
    log: Path  # with * for the task's number, in an array


@dataclass(frozen=True)
class _Plan:
    kind: str  # the shipped script: run, array or fill
    files: list[Path]
    configs: list[Config]
    overrides: Sequence[str]


def job_script(configs: ConfigFiles, overrides: Sequence[str] = (), *, fill: bool = False) -> str:
    """The script that `submit` would submit."""
    return _script(_plan(configs, overrides, fill))


def submit(configs: ConfigFiles, overrides: Sequence[str] = (), *, fill: bool = False) -> Job:
    """Submit a run, an array of several, or a cache fill. Bad input is refused before it queues."""
    plan = _plan(configs, overrides, fill)
    for config in plan.configs:
        _check_problem(config, fill)
    script, folder = _script(plan), plan.files[0].parent
    path = plan.configs[0].output / f"{plan.kind}.sbatch"
    with writing(path.parent):
        path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_text(script, encoding="utf-8", errors="surrogateescape")
    try:
        command = ["sbatch", "--parsable", str(path)]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace")
    except FileNotFoundError:
        raise HpcmcmcError(
            f"There is no sbatch here. Submit from a Slurm login node; the script is {path}."
        ) from None
    # Some sites' sbatch prints notices before the job's number.
    numbers = re.findall(r"^(\d+)(?:;\S+)?$", done.stdout, re.MULTILINE)
    if done.returncode or not numbers:
        said = (done.stderr + done.stdout).strip()
        raise HpcmcmcError(f"sbatch did not take {path}. Check the [slurm] settings.\n{said}")
    log = f"hpcmcmc-{numbers[-1]}{'_*' if plan.kind == 'array' else ''}.log"
    return Job(numbers[-1], script, path, folder / log)


def _check_problem(config: Config, fill: bool) -> None:
    from hpcmcmc.model.problem import build_problem
    from hpcmcmc.runner.continuing import refuse_changes
    from hpcmcmc.runner.preflight import inference_problem

    if fill:
        build_problem(config)
    else:
        refuse_changes(inference_problem(config))


def _plan(sources: ConfigFiles, overrides: Sequence[str], fill: bool) -> _Plan:
    names = [sources] if isinstance(sources, Path | str) else sources
    files = [Path(name).absolute() for name in names]
    if not files or (fill and len(files) > 1):
        raise InputError("Name one configuration to fill, or one or more to run.")
    configs: list[Config] = []
    faults: list[Fault] = []
    for file in files:
        try:
            configs.append(load_config(file, overrides))
        except InputError as error:
            faults += error.faults
    if not faults:
        faults += [replace(fault, file=str(files[0])) for fault in _slurm_faults(configs[0].slurm)]
        faults += _array_faults(files, configs)
    if faults:
        raise InputError(*faults)
    kind = "fill" if fill else "run" if len(files) == 1 else "array"
    return _Plan(kind, files, configs, overrides)


def _slurm_faults(slurm: SlurmSettings) -> Iterator[Fault]:
    for key in ("account", "partition", "mpi"):
        if (name := getattr(slurm, key)) and not _NAME.fullmatch(name):
            message = f"{name!r} is not a Slurm name. Give it without spaces or quotes."
            yield Fault(message, key=f"slurm.{key}")
    for option in slurm.options:
        if not (option.startswith("-") and option.isprintable()):
            message = f"{option!r} is not an sbatch option. Write one line, such as --mem=8G."
            yield Fault(message, key="slurm.options")
    if slurm.nodes > slurm.ranks:
        yield Fault("There are more nodes than ranks, which counts them all.", key="slurm.nodes")
    try:
        _minutes(slurm.time)
    except InputError as error:
        yield Fault(str(error), key="slurm.time")


def _array_faults(files: list[Path], configs: list[Config]) -> Iterator[Fault]:
    writers: dict[Path, Path] = {}
    for file, config in zip(files, configs, strict=True):
        if config.slurm != configs[0].slurm:
            message = f"An array has one set of settings, and {files[0]} has another. Match them."
            yield Fault(message, str(file), key="slurm")
        if config.output in writers:
            message = f"{writers[config.output]} has the same output. Give each its own."
            yield Fault(message, str(file), key="output")
        writers[config.output] = file


def _minutes(time: str) -> int:
    """A time limit, in Slurm's own short forms or in any that `--max-time` takes."""
    time = time.strip()
    if time.isdecimal():
        time += "m"
    elif re.fullmatch(r"\d+-\d+(:\d+)?", time):
        time += ":00" * (2 - time.count(":"))
    return math.ceil(parse_duration(time) / 60)


def _script(plan: _Plan) -> str:
    shipped = (resources.shipped("jobscripts") / f"{plan.kind}.sbatch").read_text()
    head, tail = shipped.partition(_BEGIN)[0], shipped.partition(_END)[2]
    lines = [*(f"#SBATCH {option}" for option in _sbatch_options(plan)), *_variables(plan)]
    return head + _BEGIN + "".join(f"{line}\n" for line in lines) + _END + tail


def _sbatch_options(plan: _Plan) -> Iterator[str]:
    slurm, minutes = plan.configs[0].slurm, _minutes(plan.configs[0].slurm.time)
    name = re.sub(r"[^A-Za-z0-9_.+-]+", "_", plan.files[0].parent.name)[:40]
    yield f"--job-name=hpcmcmc-{name if plan.kind == 'run' else plan.kind}"
    if slurm.account:
        yield f"--account={slurm.account}"
    if slurm.partition:
        yield f"--partition={slurm.partition}"
    if "nodes" in slurm.model_fields_set:  # otherwise Slurm takes as many as the ranks need
        yield f"--nodes={slurm.nodes}"
    yield f"--ntasks={slurm.ranks}"
    yield f"--time={minutes // 60:02}:{minutes % 60:02}:00"
    yield f"--signal=USR1@{min(max(6 * minutes, _WARNING[0]), _WARNING[1])}"  # a tenth of the time
    if plan.kind == "array":
        yield f"--array=0-{len(plan.files) - 1}"
    yield f"--output=hpcmcmc-{'%A_%a' if plan.kind == 'array' else '%j'}.log"
    yield from ("--open-mode=append", "--requeue", *slurm.options)


def _variables(plan: _Plan) -> Iterator[str]:
    def array(words: Iterable[object]) -> str:
        return f"({shlex.join(map(str, words))})"

    slurm = plan.configs[0].slurm
    if plan.kind == "array":
        yield f"CONFIGS={array(plan.files)}"
    else:
        yield f"CONFIG={shlex.quote(str(plan.files[0]))}"
    yield f"OPTIONS={array(f'--set={override}' for override in plan.overrides)}"
    yield f"HPCMCMC={array([sys.executable, '-P', '-m', 'hpcmcmc'])}"
    yield f"MODULES={array(slurm.modules)}"
    # The mpich extra, if it is installed, is the library that mpi4py loads.
    usual = "pmi2" if any(distributions(name="mpich")) else ""
    yield f"MPI={shlex.quote(usual if slurm.mpi is None else slurm.mpi)}"
    yield f"MAX_REQUEUES={slurm.max_requeues}"
