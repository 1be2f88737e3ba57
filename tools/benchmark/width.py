"""Every command and its Python call, on a usual input and on one ten times the size.

The peer's figure is ten times the usual input's, so a ratio of 1 or more means that the cost grows
no faster than the job.
"""

import csv
import tempfile
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path

import numpy as np

import hpcmcmc
from hpcmcmc.config.load import write_toml
from hpcmcmc.model.engines import network_folder
from hpcmcmc.molecules.catalogue import find_molecule
from hpcmcmc.runner.submit import job_script
from hpcmcmc.storage import maintenance
from hpcmcmc.storage.export import Selection, export_models
from hpcmcmc.tables import write_csv
from tools.benchmark import storage
from tools.benchmark._measure import command, row, seconds

Case = tuple[str, str, list, Callable[[], object]]  # name, size, command, Python call
SMALL = ("parameters.zeta=1", "parameters.radius=0.03", "sampler.stop_early=false")
ONE = ("--processes", 1)


def measure(seed: int) -> list[dict]:
    rows = []
    for cases in (_chains, _lines, _sources, _models, _caches):
        usual, large = (list(_time(cases, scale, seed)) for scale in (1, 10))
        for (_, size, small), (work, larger, taken) in zip(usual, large, strict=True):
            rows.append(row(f"{work}, {larger}", taken, "s", f"10 times {size}", 10 * small))
    return rows


def _time(cases: Callable, scale: int, seed: int) -> Iterator[tuple[str, str, float]]:
    with tempfile.TemporaryDirectory() as folder:
        for name, size, words, call in cases(Path(folder), scale, np.random.default_rng(seed)):
            yield f"`{name}`", size, command(*words).seconds
            yield f"`{name}` from Python", size, seconds(call, 2 if scale == 1 else 1)


def _example(folder: Path, *sets: str) -> Path:
    """The L1544 example, with some settings written into its file."""
    path = hpcmcmc.init("l1544-ocs", folder)
    config = hpcmcmc.load_config(path, sets).model_dump(mode="json", exclude_none=True)
    write_toml(path, config)
    return path


def _run(size: str, path: Path) -> Case:
    hpcmcmc.run(path)  # fills the cache
    words = ["run", path, "--restart", *ONE]
    return "run", size, words, lambda: hpcmcmc.run(path, restart=True, processes=1)


def _chains(folder: Path, scale: int, random: np.random.Generator) -> Iterator[Case]:
    size = f"{5000 * scale:,} steps"
    path = _example(folder, *SMALL, f"sampler.steps={5000 * scale}")
    yield _run(size, path)
    yield "summary", size, ["summary", path], lambda: hpcmcmc.summarise_runs(path)
    yield "report", size, ["report", path], lambda: hpcmcmc.write_report(path)
    yield "export", size, ["export", path], lambda: hpcmcmc.export(path)
    words = ["crosscheck", path, "--draws", 8 * scale, "--chemistry", "builtin", *ONE]
    options = {"draws": 8 * scale, "chemistry": "builtin", "processes": 1}
    yield "crosscheck", f"{8 * scale} draws", words, lambda: hpcmcmc.crosscheck(path, **options)


def _write_lines(folder: Path, lines: int, sources: int, random: np.random.Generator) -> None:
    molecules = ("OCS", "CS", "SO", "o-H2CS", "p-H2CS", "HCO+", "HCN", "HNC", "CO", "o-NH3")
    chosen = [(m, f) for m in molecules for f in find_molecule(m).frequency[:4]][:lines]
    rows = [(*line, random.uniform(0.1, 1), 0.1, "K", s) for line in chosen for s in range(sources)]
    header = ("molecule", "frequency", "value", "error", "unit", "source")[: 5 + (sources > 1)]
    write_csv(folder / "lines.csv", header, [cells[: len(header)] for cells in rows])


def _lines(folder: Path, scale: int, random: np.random.Generator) -> Iterator[Case]:
    size, path = f"{4 * scale} lines", _example(folder, *SMALL, "sampler.steps=2000")
    _write_lines(folder, 4 * scale, 1, random)
    fresh = (folder / f"new{number}" for number in count())
    yield _run(size, path)
    yield "check", size, ["check", path, *ONE], lambda: hpcmcmc.check(path, processes=1)
    yield "chi2", size, ["chi2", path], lambda: hpcmcmc.chi2_maps(path)
    yield (
        "mock",
        size,
        ["mock", path, "--out", next(fresh)],
        lambda: hpcmcmc.mock(path, next(fresh)),
    )
    yield "submit --dry-run", size, ["submit", path, "--dry-run"], lambda: job_script([path])


def _sources(folder: Path, scale: int, random: np.random.Generator) -> Iterator[Case]:
    path = _example(folder, *SMALL, "sampler.steps=1000")
    _write_lines(folder, 4, 2 * scale, random)
    yield _run(f"{2 * scale} sources", path)


def _write_network(folder: Path, copies: int) -> None:
    """The starter, with its heavy species in several isomers that cosmic rays turn into another."""
    tables = {
        name: list(csv.reader((network_folder("starter") / name).read_text().splitlines()))
        for name in ("species.csv", "reactions.csv")
    }
    heavy = {name for name, mass, *_ in tables["species.csv"][1:] if float(mass) > 5}

    def isomer(cell: str, letter: str) -> str:
        bare = cell.lstrip("#@")
        return f"{cell.removesuffix(bare)}{letter}-{bare}" if cell in heavy else cell

    letters = "ABCDEFGHIJ"[: copies - 1]
    for name, (header, *rows) in tables.items():
        own = [cells for cells in rows if heavy.intersection(cells)]
        rows += [[isomer(cell, letter) for cell in cells] for letter in letters for cells in own]
        if name == "reactions.csv":
            rows += [
                [x, "CRP", "", isomer(x, letter), "", "", "", 1e-15, 0, 0, 0, 1e4, 0, False]
                for letter in letters
                for x in ("C", "N", "O", "S", "MG")
            ]
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows([header, *rows])


def _models(folder: Path, scale: int, random: np.random.Generator) -> Iterator[Case]:
    path = _example(folder, *SMALL, f"chemistry.network={folder}")
    for clouds, copies, size in (
        (100 * scale, 1, f"{100 * scale:,} clouds"),
        (100, scale, f"{scale} x the starter"),
    ):
        points = {"density": 10 ** random.uniform(4, 7, clouds)}
        points["temperature"] = random.uniform(5, 30, clouds)
        write_csv(folder / "in.csv", list(points), np.column_stack(list(points.values())))
        _write_network(folder, copies)
        words = ["model", path, "--points", folder / "in.csv", "--out", folder / "out.csv", *ONE]
        yield "model", size, words, lambda p=points: hpcmcmc.forward_models(path, p, processes=1)


def _caches(folder: Path, scale: int, random: np.random.Generator) -> Iterator[Case]:
    cache, size, out = folder / "cache", f"{20_000 * scale:,} models", folder / "models.h5"
    storage.fill(cache, 20_000 * scale, random)
    fresh = (folder / f"new{number}" for number in count())
    yield "cache info", size, ["cache", "info", cache], lambda: maintenance.info(cache)
    yield "cache verify", size, ["cache", "verify", cache], lambda: maintenance.verify(cache)
    words = ["cache", "merge", next(fresh), cache]
    yield "cache merge", size, words, lambda: maintenance.merge(next(fresh), [cache])
    words = ["cache", "export", cache, "--out", out]
    yield "cache export", size, words, lambda: export_models(cache, out, Selection())
