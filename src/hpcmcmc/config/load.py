"""Read a configuration, with its overrides, and write one back."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import tomli_w
from pydantic import ValidationError

from hpcmcmc.config.explain import explain
from hpcmcmc.config.ranges import parameter_faults
from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, InputError

MAX_BYTES = 1_000_000

ConfigSource: TypeAlias = Config | Path | str


def load_config(path: Path | str, overrides: Sequence[str] = ()) -> Config:
    """Read a TOML file. Each override is `section.key=VALUE`, as if written in that file."""
    path = Path(path)
    data = read_toml(path)
    for override in overrides:
        _apply(override, data)
    return parse_config(data, path.parent, str(path))


def as_config(source: ConfigSource, overrides: Sequence[str] = ()) -> Config:
    """What the API's functions do with their first two arguments."""
    if not isinstance(source, Config):
        return load_config(source, overrides)
    if not overrides:
        return source
    data = settings_of(source)
    for override in overrides:
        _apply(override, data)
    return parse_config(data, Path(source.file).parent, source.file)


def parse_config(data: Mapping[str, Any], folder: Path | str = ".", file: str = "") -> Config:
    """Validate settings whose paths are relative to `folder`, and report every fault at once."""
    faults = parameter_faults(data)
    try:
        config = Config.model_validate(data, context=folder)
    except ValidationError as error:
        faults = [*map(explain, error.errors()), *faults]
    if faults:
        raise InputError(*(replace(fault, file=file) for fault in faults))
    config._file = file
    return config


def settings_of(config: Config) -> dict[str, Any]:
    """Plain data from which `parse_config` makes the same configuration."""
    return config.model_dump(mode="json", exclude_none=True)


def write_toml(path: Path, data: Mapping[str, Any], comments: Sequence[str] = ()) -> None:
    heading = "".join(f"# {' '.join(comment.split())}\n" for comment in comments)
    path.write_text(f"{heading}\n{tomli_w.dumps(data)}".lstrip(), encoding="utf-8")


def read_toml(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(Fault("Over 1 MB. Is this the run's TOML file?", str(path)))
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except OSError as error:
        problem = f"{error.strerror}. Name the run's TOML file; `hpcmcmc init` writes one."
    except UnicodeDecodeError:
        problem = "Not UTF-8 text. Save it as UTF-8."
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1][:80] if number else ""
        problem = (
            f"Not valid TOML: {error}{f', in {line!r}' if line else ''}. Use plain spaces, text "
            "in straight quotes, paths with /, and numbers like 0.5 or 1e4."
        )
    raise InputError(Fault(problem, str(path)))


def _apply(override: str, data: dict[str, Any]) -> None:
    key, equals, text = override.partition("=")
    if not equals or not key.strip() or not text.strip():
        raise InputError(Fault(f"{override!r} is not section.key=VALUE. Write it so.", "--set"))
    try:
        value = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        value = text.strip()  # the shell has taken the quotes off
    *sections, last = (part.strip().strip('"') for part in key.split("."))
    for section in sections:
        if not isinstance(data.get(section), dict):
            data[section] = {}
        data = data[section]
    data[last] = value
