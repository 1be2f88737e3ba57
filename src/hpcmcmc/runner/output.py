"""The output folder: its lock, its log, and what lies where."""

import hashlib
import logging
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hpcmcmc.config.load import settings_of, write_toml
from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.model.problem import Problem
from hpcmcmc.runner.describe import provenance
from hpcmcmc.storage.lock import output_lock

log = logging.getLogger(__name__)
DATED = logging.Formatter("%(asctime)s %(message)s", "%Y-%m-%d %H:%M:%S")
# Only what the commands write is set aside: the folder may also hold the cache, or users' files.
_WRITTEN = (
    *("chain*.h5*", "sources", "results.csv", "resolved.toml", "run.log"),
    *("corner.png", "report.html", "figures", "samples.*", "posterior.*", "estimates.tex"),
)


@contextmanager
def open_output(config: Config, restart: bool) -> Iterator[None]:
    """Hold the folder against other jobs, and copy the package's log into it."""
    try:
        config.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        message = f"Cannot make {config.output}: {error.strerror}. Choose another folder."
        raise InputError(Fault(message, config.file, key="output")) from error
    with output_lock(config.output):
        if restart:
            _set_aside(config.output)
        handler = logging.FileHandler(config.output / "run.log", encoding="utf-8")
        handler.setFormatter(DATED)
        package = logging.getLogger("hpcmcmc")
        level = package.level
        package.setLevel(min(package.getEffectiveLevel(), logging.INFO))
        package.addHandler(handler)
        try:
            yield
        except HpcmcmcError as error:
            handler.handle(logging.makeLogRecord({"msg": str(error)}))
            raise
        finally:
            package.removeHandler(handler)
            package.setLevel(level)
            handler.close()


def _set_aside(output: Path) -> None:
    old = [path for pattern in _WRITTEN for path in output.glob(pattern)]
    if not old:
        return
    folder = Path(tempfile.mkdtemp(prefix=time.strftime("before-%Y%m%d-%H%M%S-"), dir=output))
    folder.chmod(output.stat().st_mode)
    for path in old:
        path.rename(folder / path.name)
    log.info("The earlier output is now in %s", folder)


def save_resolved(problem: Problem) -> None:
    """Every setting and default, as a file that runs, under a comment on what they stood for."""
    path, settings = problem.config.output / "resolved.toml", settings_of(problem.config)
    fixed = problem.space.fixed
    settings["parameters"] |= {
        q: fixed[q] for q in problem.space.quantities if q in fixed and "." not in q
    }
    write_toml(path, settings, [f"{key}: {value}" for key, value in provenance(problem).items()])


def chain_path(config: Config, source: str) -> Path:
    if not source:
        return config.output / "chain.h5"
    # The digest keeps apart names that differ only in what a file system drops or folds.
    safe = re.sub(r"[^A-Za-z0-9+_-]+", "_", source)[:60].lstrip("-")
    digest = hashlib.sha256(source.encode()).hexdigest()[:6]
    return config.output / "sources" / f"{safe}-{digest}" / "chain.h5"
