"""Infer a molecular cloud's conditions from observed lines and abundances."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Each name's module is imported when first used, so that commands and ranks start quickly.
_API = {
    "load_config": "config.load",
    "parse_config": "config.load",
    "init": "runner.examples",
    "check": "runner.check",
    "run": "runner.run",
    "summarise": "report.summary",
    "summarise_runs": "report.overview",
    "write_report": "report.html",
    "export": "report.export",
    "forward_models": "runner.exact",
    "calculate_lines": "radiation.single",
    "fill_cache": "runner.fill",
    "mock": "runner.mock",
    "chi2_maps": "runner.chi2",
    "crosscheck": "runner.crosscheck",
    "HpcmcmcError": "errors",
    "InputError": "errors",
    "Stopped": "errors",
}
__all__ = list(_API)


def __getattr__(name: str) -> Any:
    if name not in _API:
        raise AttributeError(f"module 'hpcmcmc' has no attribute {name!r}")
    return getattr(import_module(f"hpcmcmc.{_API[name]}"), name)


def __dir__() -> list[str]:
    return __all__
