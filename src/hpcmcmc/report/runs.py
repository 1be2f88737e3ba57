"""Find a run's checkpoints from any of the paths that people call a run."""

from pathlib import Path

from hpcmcmc.config.load import load_config
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.report.posterior import Posterior
from hpcmcmc.storage.checkpoint import read_checkpoint


def find_runs(path: Path | str) -> list[Path]:
    """The chain.h5 of each source, from an output folder, a chain, a TOML file or its folder."""
    path = Path(path)
    if not path.exists():
        message = "There is no such file or folder. Name a run's output folder or TOML file."
        raise InputError(Fault(message, str(path)))
    if path.is_file() and path.suffix.lower() != ".toml":
        return [path]
    if chains := _chains(path):
        return chains
    config = path if path.is_file() else path / "run.toml"
    output = load_config(config).output if config.is_file() else path
    if chains := _chains(output):
        return chains
    message = (
        "No chain has been saved here. Start the run with `hpcmcmc run`, wait for its first "
        "checkpoint, or name its output folder."
    )
    raise InputError(Fault(message, str(output)))


def _chains(folder: Path) -> list[Path]:
    return [*folder.glob("chain.h5"), *sorted(folder.glob("sources/*/chain.h5"))]


def output_of(chains: list[Path]) -> Path:
    """The folder for files about all of a run's sources."""
    return chains[0].parent if len(chains) == 1 else chains[-1].parents[2]


def read_posterior(chain: Path) -> Posterior:
    return Posterior(read_checkpoint(chain))


def label_runs(chains: list[Path]) -> dict[str, Path]:
    """Each chain once, under the shortest part of its path that tells it from the others."""
    paths = list(dict.fromkeys(chain.resolve() for chain in chains))
    parts = [path.parts for path in paths]
    shared = set.intersection(*map(set, parts))
    labels = ["/".join(part for part in own if part not in shared) for own in parts]
    labels = [label or path.parent.name for label, path in zip(labels, paths, strict=True)]
    return dict(
        zip(labels if len(set(labels)) == len(paths) else map(str, paths), paths, strict=True)
    )
