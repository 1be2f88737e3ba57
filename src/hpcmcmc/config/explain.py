"""Put pydantic's errors in the terms of the user's file."""

from collections.abc import Iterator, Sequence
from typing import Any, get_args, get_origin

from pydantic import BaseModel
from pydantic_core import ErrorDetails

from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, suggest
from hpcmcmc.parameters import PARAMETERS

_NETWORK = 'Add [chemistry] network = "starter", "uclchem" or a folder.'
_TABLE = "Write it as a [table] of keys."


def explain(error: ErrorDetails) -> Fault:
    path = [str(part) for part in error["loc"] if part not in ("<fixed>", "<free>", "[key]")]
    match error["type"]:
        case "extra_forbidden":
            message = f"Unknown key. {_remedy(path)}"
        case "missing":
            message = f"Missing. {_NETWORK if path[0] == 'chemistry' else 'Add it.'}"
        case "value_error":
            message = str(error["ctx"]["error"])
        case "model_type" | "dict_type":
            message = f"{error['input']!r} is a single value. {_TABLE}"
        case "float_type" if "<fixed>" in error["loc"]:
            message = (
                f"{error['input']!r} is not a number or a range. "
                "Write 1e4, or { min = 1e3, max = 1e5 }."
            )
        case "int_type" | "float_type" if isinstance(error["input"], str):
            message = f"{error['input']!r} is text. Write a number, without quotes."
        case _:
            message = f"{error['input']!r} will not do. {error['msg'].replace('Input', 'It')}."
    return Fault(message, key=".".join(path))


def _remedy(path: Sequence[str]) -> str:
    *parents, key = path
    homes = [name for name in Config.model_fields if key in _keys([name])]
    if key in PARAMETERS:
        return "Move it under [parameters]."
    if homes:
        return f"Move it under [{homes[0]}]."
    if key in Config.model_fields:
        return "Move it to the top of the file, above every [section]."
    return suggest(key, _keys(parents))


def _keys(path: Sequence[str]) -> list[str]:
    """The keys of the table at `path`, or none if it takes any."""
    annotation: Any = Config
    for part in path:
        if get_origin(annotation) is dict:
            annotation = get_args(annotation)[1]
        else:
            annotation = next(_models(annotation)).model_fields[part].annotation
    if get_origin(annotation) is dict:
        return []
    return [key for model in _models(annotation) for key in model.model_fields]


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)
