"""Reading several segments as one, and telling whether two copies of a model disagree."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from operator import itemgetter

import numpy as np

from hpcmcmc.storage.schema import Record, Schema, decode
from hpcmcmc.storage.segment import Segment

# Processors round differently, which can change a solver's steps. Its results then differ by up
# to its tolerance, or by any factor where they are too small to be controlled.
_RELATIVE = 0.02
_NEGLIGIBLE = {"chemistry": 1e-14, "history": 1e-14, "lines": 1e-6}

Copies = list[tuple[int, bytes]]  # which stream, and its value


def schemas_of(segments: Iterable[Segment]) -> list[Schema]:
    """Every table in these segments, in the order of their keys."""
    found = {prefix: schema for segment in segments for prefix, schema in segment.schemas.items()}
    return [found[prefix] for prefix in sorted(found)]


def streams(segments: Iterable[Segment], schema: Schema) -> list[Iterable[Record]]:
    """Each segment's records of one table."""
    return [s.records(schema.prefix) if schema.prefix in s.schemas else () for s in segments]


def _numbered(number: int, stream: Iterable[Record]) -> Iterator[tuple[bytes, int, bytes]]:
    return ((key, number, value) for key, value in stream)


def together(sorted_streams: Sequence[Iterable[Record]]) -> Iterator[tuple[bytes, Copies]]:
    """Each key once, in order, with its copies in the order of the streams."""
    merged = heapq.merge(*(_numbered(*pair) for pair in enumerate(sorted_streams)))
    for key, group in groupby(merged, itemgetter(0)):
        yield key, [item[1:] for item in group]


def distinct(sorted_streams: Sequence[Iterable[Record]]) -> Iterator[Record]:
    """Each key once, in order, with its first copy."""
    return ((key, copies[0][1]) for key, copies in together(sorted_streams))


def difference(schema: Schema, first: bytes, second: bytes) -> str | None:
    """How two values of one key disagree, or None if rounding explains it."""
    if first == second:
        return None
    a, b = decode(first), decode(second)
    if isinstance(a, str) or isinstance(b, str):
        reasons = [entry for entry in (a, b) if isinstance(entry, str)]
        return f"only one failed ({reasons[0]})" if len(reasons) == 1 else None
    # Histories may be sampled at different times, so only where they end is compared.
    a, b = a[-len(schema.outputs) :], b[-len(schema.outputs) :]
    if len(a) != len(b):
        return "only one is empty"
    close = np.isclose(a, b, _RELATIVE, _NEGLIGIBLE[schema.stage], equal_nan=True)
    if close.all():
        return None
    column = int(close.argmin())
    return f"{schema.outputs[column]} is {a[column]:.4g} in one and {b[column]:.4g} in the other"
