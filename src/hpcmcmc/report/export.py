"""A run's samples and estimates, for other programs."""

import io
import logging
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from hpcmcmc import __version__
from hpcmcmc.errors import InputError, suggest
from hpcmcmc.report.files import save
from hpcmcmc.report.latex import latex_table
from hpcmcmc.report.posterior import Posterior
from hpcmcmc.report.runs import find_runs, output_of, read_posterior
from hpcmcmc.report.summary import summarise
from hpcmcmc.storage import hdf5
from hpcmcmc.storage.record import RunInfo

log = logging.getLogger(__name__)

FILES = {"csv": "samples.csv", "netcdf": "samples.nc", "latex": "estimates.tex"}
_OBSERVED = {"value": float, "error": float, "unit": str, "limit": str}


def export(
    run: Path | str, formats: Collection[str] = (), out: Path | str | None = None, thin: int = 1
) -> list[Path]:
    """Write each source's files beside its chain, or under `out`. No format means all of them.

    The samples are every `thin`-th step of those that the summary keeps.
    """
    faults = [f"Unknown format {f!r}. {suggest(f, FILES)}" for f in formats if f not in FILES]
    faults += [f"thin is {thin}. Make it 1 or more."] * (thin < 1)
    if faults:
        raise InputError(*faults)
    chains, written = find_runs(run), []
    for chain in chains:
        folder = Path(out) / chain.parent.relative_to(output_of(chains)) if out else chain.parent
        posterior = read_posterior(chain)
        if not posterior.diagnosis.converged:
            log.warning("%s has not converged. %s", chain, " ".join(posterior.diagnosis.reasons))
        steps = slice(posterior.diagnosis.discard, None, thin)
        for kind in dict.fromkeys(formats or FILES):
            written.append(path := folder / FILES[kind])
            if kind == "csv":
                save(path, _csv(posterior, steps))
            elif kind == "netcdf":
                save(path, _netcdf(posterior, steps))
            else:
                save(path, latex_table(summarise(posterior)))
    return written


def _csv(posterior: Posterior, steps: slice) -> Iterator[bytes]:
    """A row for each walker and step, in digits that read back exactly.

    Most steps repeat the one before, and formatting numbers is nearly all of the cost, so a
    walker's text is made only when it moves.
    """
    checkpoint = posterior.checkpoint
    header = ["step", "walker", *posterior.names, "log_prob"]  # checked names, not free text
    yield (",".join(header) + "\n").encode()
    for walker in range(checkpoint.chain.shape[1]):
        numbers = range(1, len(checkpoint.chain) + 1)[steps]
        table = np.column_stack(
            [checkpoint.chain[steps, walker], checkpoint.log_prob[steps, walker]]
        )
        moved = np.ones(len(table), dtype=bool)
        moved[1:] = (table[1:] != table[:-1]).any(axis=1)
        texts = [f",{walker},{','.join(map(repr, row))}\n" for row in table[moved].tolist()]
        places = (np.cumsum(moved) - 1).tolist()
        yield "".join([f"{n}{texts[i]}" for n, i in zip(numbers, places, strict=True)]).encode()


def _netcdf(posterior: Posterior, steps: slice) -> bytes:
    """ArviZ's InferenceData layout, with each walker as a chain."""
    import h5netcdf

    checkpoint, info, stream = posterior.checkpoint, posterior.info, io.BytesIO()
    chain, log_prob = checkpoint.chain[steps], checkpoint.log_prob[steps]
    axes = {"chain": np.arange(chain.shape[1]), "draw": np.arange(len(chain))}
    rows = {"observation": np.array([row.label for row in info.observations], dtype=object)}
    groups: dict[str, tuple[dict[str, Any], dict[str, Any]]] = {
        "posterior": (axes, {name: chain[..., i].T for i, name in enumerate(posterior.names)}),
        "sample_stats": (axes, {"lp": log_prob.T}),
        "observed_data": (rows, {key: _column(info, key) for key in _OBSERVED}),
    }
    with h5netcdf.File(stream, "w") as file:
        for name, (coordinates, variables) in groups.items():
            group = file.create_group(name)
            group.attrs.update(inference_library="hpcmcmc", inference_library_version=__version__)
            group.dimensions = {axis: len(values) for axis, values in coordinates.items()}
            for key, values in (coordinates | variables).items():
                dimensions = (key,) if key in coordinates else tuple(coordinates)
                kind = hdf5.text() if values.dtype == object else values.dtype
                group.create_variable(key, dimensions, kind, data=values)
        for parameter in posterior.parameters:
            file["posterior"][parameter.name].attrs["units"] = parameter.unit or "1"
    return stream.getvalue()


def _column(info: RunInfo, key: str) -> np.ndarray:
    values = [getattr(row, key) for row in info.observations]
    return (
        np.array([v or "" for v in values], object) if _OBSERVED[key] is str else np.array(values)
    )
