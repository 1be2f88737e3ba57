"""Tables for M y' = F(y), where F is a sum of fluxes and M is diagonal, of ones and zeros.

A flux is a coefficient times three entries of one vector, which holds the unknowns and some
*factors*: any functions of a few unknowns, the *inputs*. A flux's derivative is a sum of the same
kind of products, since the vector holds the factors' slopes too. So one loop over `Terms` gives
both F and its exact Jacobian, and it is compiled once for every system.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.numerics.ordering import Indices, Pattern, eliminate
from hpcmcmc.units import Floats

TARGETS = 4  # of a term. A flux that changes more unknowns takes several terms
SINKS = 16  # spare rows for unused targets, in turn, since writes to one row wait for each other

Terms = NDArray[np.void]
_TERM = np.dtype(
    [("weight", "f8", TARGETS), ("target", "u2", TARGETS), ("entry", "u4", 3), ("source", "u4")],
    align=True,
)


class Flux(NamedTuple):
    """A product of up to three unknowns or factors, and what it adds to each unknown's equation."""

    entries: tuple[Hashable, ...]
    changes: tuple[tuple[Hashable, float], ...]


class System(NamedTuple):
    """What the kernels need, with the unknowns in their order of elimination.

    The vector holds the unknowns, a 1, the inputs as duals, and the factors as duals for each seed.
    """

    mass: Floats
    terms: Terms  # of F
    fluxes: Indices  # the flux whose coefficient each `source` stands for
    partials: Terms  # of the Jacobian, by column
    columns: Indices  # where each column's partials start
    inputs: Indices
    seeds: Floats  # (seeds, inputs): inputs that share no factor are differentiated together
    factor_count: int
    pattern: Pattern


def build_system(
    differential: Sequence[str],
    algebraic: Sequence[str],
    inputs: Sequence[Hashable],
    factors: Mapping[Hashable, Sequence[Hashable]],
    fluxes: Sequence[Flux],
) -> tuple[System, dict[str, int]]:
    """The tables, and the unknowns in order. `factors` gives the inputs that each depends on."""
    names = [*differential, *algebraic]
    size = len(names)
    seed_of = _share_seeds(inputs, factors.values())
    seeds = np.eye(max(seed_of.values()) + 1)[:, [seed_of[name] for name in inputs]].copy()

    # Until the order is known, unknowns are numbered as given.
    first_factor = size + 1 + 2 * len(inputs)
    entry: dict[Hashable, int] = {name: i for i, name in enumerate(names)}
    slopes = {i: [(i, size)] for i in range(size)}  # entry -> (unknown, entry of the derivative)
    for i, (name, needs) in enumerate(factors.items()):
        entry[name] = at = first_factor + 2 * i
        slopes[at] = [(entry[x], at + 1 + 2 * len(factors) * seed_of[x]) for x in needs]
    terms, origins = _terms(fluxes, entry, size)
    partials, columns = _partials(terms, slopes)

    nonzero = np.zeros((size + 1, size), dtype=bool)
    nonzero[partials["target"], columns[:, None]] = True
    # An algebraic row has no 1/h on its diagonal to keep a pivot away from zero, so it goes last.
    order, pattern = eliminate(nonzero[:size], list(range(len(differential), size)))
    place = np.arange(first_factor + 2 * len(factors) * len(seeds))
    place[order] = np.arange(size)
    by_column = np.argsort(place[columns], kind="stable")
    system = System(
        (order < len(differential)).astype(float),
        _renumber(terms, place, size),
        origins,
        _renumber(partials[by_column], place, size),
        np.searchsorted(place[columns][by_column], np.arange(size + 1)).astype(np.uint32),
        place[[entry[name] for name in inputs]].astype(np.uint32),
        seeds,
        len(factors),
        pattern,
    )
    return system, {names[i]: at for at, i in enumerate(order)}


def without_idle_terms(system: System, acting: NDArray[np.bool_]) -> System:
    """The system with only the fluxes that are `acting`. Leaving out zeros changes no bit."""
    kept = acting[system.fluxes]
    partials = np.flatnonzero(kept[system.partials["source"]])
    return system._replace(
        terms=system.terms.take(np.flatnonzero(kept)),
        partials=system.partials.take(partials),
        columns=np.searchsorted(partials, system.columns).astype(np.uint32),
    )


def _share_seeds(
    inputs: Sequence[Hashable], needs: Iterable[Sequence[Hashable]]
) -> dict[Hashable, int]:
    seed_of: dict[Hashable, int] = {}
    for name in inputs:
        taken = {seed_of.get(other) for group in needs if name in group for other in group}
        seed_of[name] = min(set(range(len(inputs))) - taken)
    return seed_of


def _terms(
    fluxes: Sequence[Flux], entry: Mapping[Hashable, int], size: int
) -> tuple[Terms, Indices]:
    rows = []
    for number, (entries, changes) in enumerate(fluxes):
        product = [entry[name] for name in entries] + [size] * (3 - len(entries))
        for first in range(0, len(changes), TARGETS):
            part = changes[first : first + TARGETS]
            spare = TARGETS - len(part)
            weights = [weight for _, weight in part] + [0.0] * spare
            rows.append((weights, [entry[x] for x, _ in part] + [size] * spare, product, number))
    # Neighbouring fluxes tend to write to the same unknown, and would wait for each other.
    terms = np.array(rows, dtype=_TERM)[np.argsort(np.arange(len(rows)) * 0.6180339887 % 1)]
    origins = terms["source"].copy()
    terms["source"] = np.arange(len(terms))
    return terms, origins


def _partials(
    terms: Terms, slopes: Mapping[int, Sequence[tuple[int, int]]]
) -> tuple[Terms, NDArray[np.intp]]:
    """The product rule: each term once for each entry that varies, and the unknown that it does."""
    source, slot, column, slope = np.array(
        [
            (source, slot, column, slope)
            for source, entries in enumerate(terms["entry"].tolist())
            for slot, entry in enumerate(entries)
            for column, slope in slopes.get(entry, ())
        ]
    ).T
    partials = terms[source]
    partials["entry"][np.arange(len(partials)), slot] = slope
    return partials, column


def _renumber(terms: Terms, place: NDArray[np.intp], size: int) -> Terms:
    terms["entry"] = place[terms["entry"]]
    targets = place[terms["target"]]
    unused = targets == size
    targets[unused] += np.arange(unused.sum()) % SINKS
    terms["target"] = targets
    return terms
