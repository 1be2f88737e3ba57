"""Cached models for use in other work: as arrays, CSV or HDF5."""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.storage.combine import distinct, schemas_of, streams
from hpcmcmc.storage.files import replacing, writing
from hpcmcmc.storage.maintenance import batches, snapshot
from hpcmcmc.storage.schema import Record, Schema, decode, inputs_of
from hpcmcmc.tables import write_csv
from hpcmcmc.units import Floats

_ROUNDING = 1e-5  # a range includes the nodes that print as its ends to six figures
_HISTORY_AXES = 2  # a history's first outputs, time and density, are always given


@dataclass(frozen=True)
class Selection:
    """Which models to take. The default is every model of the cache's one chemistry table."""

    where: Mapping[str, tuple[float, float]] = field(default_factory=dict)  # ends included
    species: Sequence[str] = ()  # or other outputs; all if empty
    stage: str = "chemistry"  # or history, lines
    table: str | None = None  # the start of an id that `info` gives, in place of a stage


@dataclass(frozen=True)
class Models:
    """A row for each model, or for each moment of each history. `models["CO"]` is a column."""

    schema: Schema
    input_names: tuple[str, ...]
    output_names: tuple[str, ...]
    inputs: Floats  # NaN where unset
    values: NDArray[np.float32]  # NaN for a failed model
    failures: list[str]  # why each row's model failed, or ""

    def __len__(self) -> int:
        return len(self.failures)

    def __getitem__(self, name: str) -> NDArray[np.floating]:
        if name in self.output_names:
            return self.values[:, self.output_names.index(name)]
        if name in self.input_names:
            return self.inputs[:, self.input_names.index(name)]
        raise KeyError(name)


def parse_where(texts: Iterable[str]) -> dict[str, tuple[float, float]]:
    """Ranges from `NAME=LOW:HIGH` or `NAME=VALUE`. Either end may be left out."""
    ranges: dict[str, tuple[float, float]] = {}
    faults = []
    for text in texts:
        name, _, ends = (part.strip() for part in text.partition("="))
        low, colon, high = (part.strip() for part in ends.partition(":"))
        try:
            span = (float(low or "-inf"), float(high or "inf")) if colon else (float(low),) * 2
        except ValueError:
            faults.append(Fault(f"Cannot read {text!r}. Write density=1e4:1e6.", key="--where"))
            continue
        before = ranges.get(name, span)
        ranges[name] = (max(span[0], before[0]), min(span[1], before[1]))
    if faults:
        raise InputError(*faults)
    return ranges


def load_models(cache: Path | str, selection: Selection | None = None) -> Models:
    """The chosen models in memory, in the order of their inputs."""
    with _selected(cache, selection or Selection()) as (empty, blocks):
        parts = [empty, *blocks]
    return replace(
        empty,
        inputs=np.concatenate([part.inputs for part in parts]),
        values=np.concatenate([part.values for part in parts]),
        failures=[reason for part in parts for reason in part.failures],
    )


def export_models(cache: Path | str, out: Path | str, selection: Selection | None = None) -> int:
    """Write the chosen models to a .csv or .h5 file, in little memory. Returns the rows written."""
    out = Path(out)
    writer = {".csv": _write_csv, ".h5": _write_hdf5, ".hdf5": _write_hdf5}.get(out.suffix.lower())
    if writer is None:
        raise InputError(Fault("The format is unclear. End the name with .csv or .h5.", str(out)))
    with _selected(cache, selection or Selection()) as (empty, blocks):
        if (first := next(blocks, None)) is None:
            message = "No model is in these ranges. `hpcmcmc cache info` shows what there is."
            raise InputError(Fault(message, str(cache)))
        return writer(out, empty, chain([first], blocks))


@contextmanager
def _selected(cache: Path | str, selection: Selection) -> Iterator[tuple[Models, Iterator[Models]]]:
    """The names with no rows, and the rows in blocks."""
    with snapshot(cache) as folder:
        segments = list(folder.segments.values())
        schema = _choose_table(schemas_of(segments), selection, str(cache))
        ranges, columns = _choose_columns(schema, selection)
        empty = Models(
            schema,
            # A history's own density changes; the one in its key is where it ends.
            tuple(f"final_{name}" if name in schema.outputs else name for name in schema.inputs),
            tuple(schema.outputs[column] for column in columns),
            np.empty((0, len(schema.inputs))),
            np.empty((0, len(columns)), np.float32),
            [],
        )
        records = batches(distinct(streams(segments, schema)), 20 if _long(schema) else 1000)
        yield empty, filter(None, (_block(empty, batch, ranges, columns) for batch in records))


def _long(schema: Schema) -> bool:
    return schema.stage == "history"


def _choose_table(schemas: list[Schema], selection: Selection, cache: str) -> Schema:
    if selection.table:
        found = [schema for schema in schemas if schema.id.startswith(selection.table.lower())]
        problem = f"No table's id starts with {selection.table!r}."
    else:
        found = [schema for schema in schemas if schema.stage == selection.stage]
        problem = f"There is no {selection.stage} table."
        if selection.stage == "history":
            problem += " Set chemistry.history = true to store one."
    if len(found) == 1:
        return found[0]
    if found:
        problem = "Several tables fit, from different engines, input files or settings."
    choices = "".join(
        f"\n  {schema.id}  {schema.stage}: {', '.join(schema.description.values())}"
        for schema in found or schemas
    )
    advice = f"Choose one with --table:{choices}" if choices else "The cache is empty."
    raise InputError(Fault(f"{problem} {advice}", cache))


def _choose_columns(
    schema: Schema, selection: Selection
) -> tuple[dict[int, tuple[float, float]], list[int]]:
    """The ranges by input's number, and the outputs' numbers."""
    faults = []

    def find(name: str, names: tuple[str, ...]) -> int:
        alike = [i for i, known in enumerate(names) if known.lower() == name.strip().lower()]
        if name in names or len(alike) == 1:
            return names.index(name) if name in names else alike[0]
        faults.append(f"This table has no {name!r}. {suggest(name, names)}")
        return 0

    ranges = {}
    for name, (low, high) in selection.where.items():
        if not low <= high:
            faults.append(f"The range of {name} is empty. Give its lower end first.")
        ranges[find(name, schema.inputs)] = (_widen(low, -1), _widen(high, 1))
    columns = [find(name, schema.outputs) for name in selection.species]
    if faults:
        raise InputError(*faults)
    axes = range(_HISTORY_AXES if _long(schema) else 0)
    return ranges, list(dict.fromkeys([*axes, *(columns or range(len(schema.outputs)))]))


def _widen(end: float, direction: int) -> float:
    return end + direction * _ROUNDING * abs(end) if math.isfinite(end) else end


def _block(
    empty: Models, batch: list[Record], ranges: dict[int, tuple[float, float]], columns: list[int]
) -> Models | None:
    inputs = inputs_of([key for key, _ in batch])
    inside = np.ones(len(batch), bool)
    for number, (low, high) in ranges.items():
        inside &= (low <= inputs[:, number]) & (inputs[:, number] <= high)
    if not inside.any():
        return None
    width = len(empty.schema.outputs)
    failed = np.full((1, width), np.nan, np.float32)
    entries = [decode(batch[number][1]) for number in np.flatnonzero(inside)]
    rows = [failed if isinstance(entry, str) else entry.reshape(-1, width) for entry in entries]
    counts = [len(block) for block in rows]
    reasons = np.array([entry if isinstance(entry, str) else "" for entry in entries], object)
    return replace(
        empty,
        inputs=np.repeat(inputs[inside], counts, axis=0),
        values=np.concatenate(rows)[:, columns],
        failures=np.repeat(reasons, counts).tolist(),
    )


def _write_csv(out: Path, empty: Models, blocks: Iterator[Models]) -> int:
    count = 0

    def rows() -> Iterator[list[float | str]]:
        nonlocal count
        for block in blocks:
            count += len(block)
            numbers = np.hstack([block.inputs, block.values]).tolist()
            yield from ([*row, why] for row, why in zip(numbers, block.failures, strict=True))

    write_csv(out, [*empty.input_names, *empty.output_names, "failure"], rows())
    return count


def _write_hdf5(out: Path, empty: Models, blocks: Iterator[Models]) -> int:
    from hpcmcmc.storage import hdf5

    with writing(out):
        out.parent.mkdir(parents=True, exist_ok=True)
    with replacing(out) as draft, hdf5.create(draft) as (file, check):
        schema = empty.schema
        file.attrs.update(stage=schema.stage, fingerprint=schema.fingerprint)
        file.attrs["description"] = json.dumps(dict(schema.description))
        file.create_dataset("input_names", data=empty.input_names, dtype=hdf5.text())
        file.create_dataset("output_names", data=empty.output_names, dtype=hdf5.text())
        arrays: dict[str, np.ndarray] = {
            "inputs": empty.inputs,
            "values": empty.values,
            "failures": np.empty(0, hdf5.text()),
        }
        for name, array in arrays.items():
            row = array.shape[1:]
            file.create_dataset(name, data=array, maxshape=(None, *row), chunks=(256, *row))
        count = 0
        for block in blocks:
            for name in arrays:
                file[name].resize(count + len(block), axis=0)
                file[name][count:] = getattr(block, name)
            count += len(block)
            check()
    return count
