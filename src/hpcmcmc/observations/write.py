"""The same observations with other values, as tables that read back exactly."""

from collections.abc import Sequence
from pathlib import Path

from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.observations.measurement import Measurement
from hpcmcmc.tables import write_csv
from hpcmcmc.units import Floats

_FIRST = ("molecule", "species", "frequency", "phase", "value", "error", "unit")


def write_tables(
    datasets: Sequence[Dataset], values: Sequence[Floats], errors: Sequence[Floats], folder: Path
) -> dict[str, Path]:
    """Write lines.csv and abundances.csv, where they have rows, and give their paths by key.

    Each data set has a (rows,) array of values and of errors. A limit stays as it is while its
    new value obeys it, and otherwise becomes a detection, as it would at the telescope.
    """
    tables: dict[str, list[dict[str, str | float]]] = {}
    for dataset, own_values, own_errors in zip(datasets, values, errors, strict=True):
        for row, value, error in zip(dataset.measurements, own_values, own_errors, strict=True):
            cells = _cells(row, dataset.source, float(value), float(error))
            tables.setdefault("lines" if row.lines else "abundances", []).append(cells)
    paths = {key: folder / f"{key}.csv" for key in tables}
    for key, rows in tables.items():
        used = dict.fromkeys(name for row in rows for name, cell in row.items() if cell != "")
        header = [name for name in dict.fromkeys((*_FIRST, *used)) if name in used]
        write_csv(paths[key], header, ([row.get(name, "") for name in header] for row in rows))
    return paths


def _cells(row: Measurement, source: str, value: float, error: float) -> dict[str, str | float]:
    old = row.observed
    obeyed = old.limit and (value <= old.value if old.limit == "upper" else value >= old.value)
    return {
        "source": source,
        **dict(row.cells),
        "value": old.value if obeyed else value,
        "error": error,
        "limit": (obeyed and old.limit) or "",
    }
