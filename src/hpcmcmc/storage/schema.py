"""What a cache table holds, and how its entries are laid out as bytes."""

import hashlib
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hpcmcmc.units import Floats

Stage = Literal["chemistry", "lines", "history"]
Entry = NDArray[np.float32] | str  # values, or why the model failed
Record = tuple[bytes, bytes]  # key, value

CATALOGUE = b"C"  # the key of a segment's list of schemas; it sorts before every entry
PREFIX_SIZE = 9
_VALUES, _TEXT = b"VALS", b"TEXT"
_FLOAT32 = np.dtype("<f4")


@dataclass(frozen=True)
class Schema:
    """One table: a stage of the model under one fingerprint."""

    stage: Stage
    fingerprint: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    description: Mapping[str, str] = field(default_factory=dict, compare=False)

    @cached_property
    def id(self) -> str:
        """Sixteen hexadecimal digits that name the table."""
        text = json.dumps([self.stage, self.fingerprint, self.inputs, self.outputs])
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @cached_property
    def prefix(self) -> bytes:
        """What every key of the table starts with."""
        return b"E" + bytes.fromhex(self.id)

    def keys(self, inputs: ArrayLike) -> list[bytes]:
        """A key for each row. Big-endian numbers make the keys sort as the rows do."""
        rows = np.asarray(inputs, dtype=np.float64) + 0.0  # turns -0.0 into 0.0
        if not len(rows):
            return []
        if rows.shape[1:] != (len(self.inputs),):
            raise ValueError(f"Expected rows of {len(self.inputs)} inputs, not {rows.shape}.")
        rows[np.isnan(rows)] = np.nan  # NaN has many bit patterns
        data, size, prefix = rows.astype(">f8").tobytes(), 8 * rows.shape[1], self.prefix
        return [prefix + data[start : start + size] for start in range(0, len(data), size)]

    def encode(self, key: bytes, entry: ArrayLike | str) -> bytes:
        if isinstance(entry, str):
            return _seal(key, _TEXT + entry.encode(errors="replace"))
        values = np.asarray(entry, dtype=_FLOAT32)
        width = len(self.outputs)
        if values.size % width if self.stage == "history" else values.size != width:
            raise ValueError(f"{values.size} values do not fit {width} outputs.")
        return _seal(key, _VALUES + values.tobytes())


def inputs_of(keys: list[bytes]) -> Floats:
    """The rows that gave these keys of one table."""
    data = b"".join([key[PREFIX_SIZE:] for key in keys])
    return np.frombuffer(data, ">f8").astype(np.float64).reshape(len(keys), -1)


def _seal(key: bytes, body: bytes) -> bytes:
    # The checksum covers the key too, so a value cannot pass for another model's.
    return zlib.crc32(body, zlib.crc32(key)).to_bytes(4, "little") + body


def intact(key: bytes, value: bytes) -> bool:
    return zlib.crc32(value[4:], zlib.crc32(key)).to_bytes(4, "little") == value[:4]


def is_failure(value: bytes) -> bool:
    return value[4:8] == _TEXT


def decode(value: bytes) -> Entry:
    """The entry in an intact value. Arrays are read-only."""
    return value[8:].decode() if value[4:8] == _TEXT else np.frombuffer(value, _FLOAT32, -1, 8)


def encode_catalogue(schemas: Iterable[Schema]) -> Record:
    tables = [
        {
            "stage": schema.stage,
            "fingerprint": schema.fingerprint,
            "inputs": schema.inputs,
            "outputs": schema.outputs,
            "description": dict(schema.description),
        }
        for schema in schemas
    ]
    return CATALOGUE, _seal(CATALOGUE, _TEXT + json.dumps(tables).encode())


def decode_catalogue(value: bytes) -> dict[bytes, Schema]:
    """The schemas in an intact catalogue, by prefix."""
    schemas = [
        Schema(**table | {"inputs": tuple(table["inputs"]), "outputs": tuple(table["outputs"])})
        for table in json.loads(value[8:])
    ]
    return {schema.prefix: schema for schema in schemas}
