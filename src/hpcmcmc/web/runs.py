"""A run, as the interface sees it: an ordinary TOML file under the workspace."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcmcmc.config.load import parse_config, read_toml, write_toml
from hpcmcmc.config.schema import NAMED_NETWORKS, Config
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.model.problem import Problem
from hpcmcmc.report.runs import find_runs
from hpcmcmc.runner.examples import init
from hpcmcmc.runner.output import open_output
from hpcmcmc.runner.preflight import inference_problem
from hpcmcmc.storage.files import replacing
from hpcmcmc.web.settings import Key, Settings, lookup, put
from hpcmcmc.web.workspace import Workspace, unused

USUAL, RESOLVED = "run.toml", "resolved.toml"
_SHARED_CACHE = "../cache"
# The ranges of Keil et al. (2022), Table 2.
_BLANK = {
    "chemistry": {"network": "starter"},
    "parameters": {"density": {"min": 5e4, "max": 1e7}, "temperature": {"min": 5, "max": 20}},
}


@dataclass(frozen=True)
class Run:
    workspace: Workspace
    file: Path

    @property
    def id(self) -> str:
        return self.file.relative_to(self.workspace.root).as_posix()

    @property
    def folder(self) -> Path:
        return self.file.parent

    @property
    def name(self) -> str:
        named = self.folder if self.file.name in (USUAL, RESOLVED) else self.file
        root = self.workspace.root
        return root.name if named == root else named.relative_to(root).as_posix()

    @property
    def copy_name(self) -> str:
        return unused(self.workspace.root / self.folder.name).name

    def settings(self) -> Settings:
        return read_toml(self.workspace.inside(self.file))

    def path(self, key: Key, default: str | None = None) -> Path | None:
        """The confined path that a setting names, even if other settings are at fault."""
        name = lookup(self.settings(), key, default)
        if not isinstance(name, str):
            return None
        path = self.folder / os.path.expanduser(name)  # noqa: PTH111 (Path's raises on ~nobody)
        return self.workspace.wholly_inside(path, ".".join(key))

    def output(self) -> Path:
        return (self.path(("output",), "output") or self.config().output).resolve()

    def chains(self) -> list[Path]:
        """Each source's checkpoint."""
        output = self.output()
        # Given a folder without chains, find_runs would follow a run.toml in it to anywhere.
        saved = (output / "chain.h5").exists() or any(output.glob("sources/*/chain.h5"))
        return find_runs(output) if saved else []

    def notes(self) -> Path:
        """The hidden folder for what the interface's own commands print."""
        return self.workspace.wholly_inside(self.folder / f".{self.file.stem}.ui")

    def config(self, settings: Settings | None = None) -> Config:
        """The configuration, provided that all it names lies in the workspace."""
        config, faults = (
            parse_config(settings or self.settings(), self.folder, str(self.file)),
            list[Fault](),
        )
        for key, path in _named_paths(config):
            try:
                self.workspace.wholly_inside(path, ".".join(key))
            except InputError as error:
                faults += error.faults
        if faults:
            raise InputError(*faults)
        return config

    def problem(self) -> Problem:
        return inference_problem(self.config())

    def faults(self) -> tuple[Fault, ...]:
        """All that `hpcmcmc run` would refuse in the saved files."""
        try:
            self.problem()
        except InputError as error:
            return error.faults
        return ()

    def save(self, settings: Settings) -> None:
        if settings == self.settings():
            return
        if b"#" in self.file.read_bytes():  # writing TOML loses its comments
            shutil.copyfile(self.file, unused(self.file.with_suffix(".toml.bak")))
        with replacing(self.file.resolve()) as draft:
            write_toml(draft, settings)

    def copy(self, name: str, settings: Settings) -> "Run":
        """A run with these settings, the same cache, its own tables, and no output."""
        folder, config = self.workspace.new_folder(name, "copy"), self.config(settings)
        settings = deepcopy(settings)
        folder.mkdir()
        for setting, path in _named_paths(config):
            if setting[0] == "observations" and path.is_file():
                path = shutil.copyfile(path, unused(folder / path.name))
            put(settings, setting, os.path.relpath(path, folder))
        write_toml(folder / USUAL, settings | {"output": "output"})
        return Run(self.workspace, folder / USUAL)

    def set_output_aside(self) -> None:
        """What `run --restart` begins with. Done apart, it can precede a Slurm job too."""
        settings = self.settings()
        with open_output(self.config(), restart=True):
            if not self.file.exists():  # it was the output's own resolved.toml
                write_toml(self.file, settings)

    @property
    def renamable(self) -> bool:
        """Whether its folder is its own, and holds nothing that others could be pointing to."""
        others = (p for p in self.folder.iterdir() if p.is_dir() or p.suffix == ".toml")
        own = {p.name for p in others if not p.name.startswith(".")} == {USUAL}
        return own and self.folder != self.workspace.root and not self.output().exists()

    def renamed(self, folder: Path) -> "Run":
        return Run(self.workspace, self.folder.rename(folder) / USUAL)


def create(workspace: Workspace, name: str, example: str) -> Run:
    """A new run, blank or from an example. All such runs share one cache."""
    folder = workspace.new_folder(name, "name")
    if example:
        file = init(example, folder)
        text = file.read_text(encoding="utf-8")  # edited as text, to keep its comments
        file.write_text(text.replace('"cache"', f'"{_SHARED_CACHE}"'), encoding="utf-8")
    else:
        folder.mkdir()
        write_toml(folder / USUAL, {"output": "output", "cache": _SHARED_CACHE, **_BLANK})
    return Run(workspace, folder / USUAL)


def find(workspace: Workspace) -> list[Run]:
    """Every run. One whose output was chosen with --set is known only by its resolved.toml."""
    found = [Run(workspace, file) for file in workspace.files() if file.suffix == ".toml"]
    runs = [run for run in found if run.file.name != RESOLVED and _is_run(run)]
    claimed = set(map(_output_of, runs))
    resolved = [run for run in found if run.file.name == RESOLVED and run.folder not in claimed]
    runs += [run for run in resolved if _output_of(run) == run.folder]
    return sorted(runs, key=lambda run: run.name.casefold())


def _is_run(run: Run) -> bool:
    with suppress(InputError):
        return run.file.name == USUAL or "chemistry" in run.settings()
    return False


def _output_of(run: Run) -> Path | None:
    with suppress(InputError, OSError):
        return run.output()
    return None


def _named_paths(config: Config) -> Iterator[tuple[Key, Path]]:
    yield from _paths_in(config.model_dump())
    if config.chemistry.network not in NAMED_NETWORKS:
        yield ("chemistry", "network"), Path(config.chemistry.network)


def _paths_in(table: Mapping[str, Any], above: Sequence[str] = ()) -> Iterator[tuple[Key, Path]]:
    for name, value in table.items():
        if isinstance(value, Path):
            yield (*above, name), value
        elif isinstance(value, Mapping):
            yield from _paths_in(value, (*above, name))
