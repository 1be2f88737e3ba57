"""What a chemistry engine is asked, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from hpcmcmc.units import Floats


@dataclass(frozen=True)
class Track:
    """Clouds that differ only in `axis`, so that one integration passes through them all.

    The axis is `density` for a collapse with no `age` after it, and `age` otherwise.
    """

    parameters: Mapping[str, float]  # every chemistry parameter that is set, but for the axis
    axis: Literal["density", "age"]
    stops: tuple[float, ...]  # ascending values of the axis
    history: bool = False

    def clouds(self) -> list[dict[str, float]]:
        """The parameters of the cloud at each stop."""
        return [{**self.parameters, self.axis: stop} for stop in self.stops]


@dataclass(frozen=True)
class TrackResult:
    """Abundances per H nucleus at each stop of a track."""

    abundances: Floats  # (stops, species); NaN at a failed stop
    failures: tuple[str | None, ...]  # for each stop, why it failed
    transient: bool = False  # the failure (a time-out, a signal) says nothing about the model
    history: Floats | None = None  # rows of (years, density, *species), up to the last stop
    steps: int = 0  # the solver's, where it counts them


class ChemistryEngine(Protocol):
    """Made from the `[chemistry]` settings, then pickled to each worker.

    A stop's result may depend on nothing but its own cloud: not on the track's other stops, nor
    on the other tracks of a batch.
    """

    species: tuple[str, ...]  # as the network spells them: CO, #CO (surface), @CO (bulk)
    fingerprint: str  # changes whenever any result would
    description: Mapping[str, str]  # for people: engine, version, network
    batch_size: int  # tracks that together cost little more than one
    sweeps: bool  # whether a track's earlier stops come for free
    defaults: Mapping[str, float]  # where they differ from those of `hpcmcmc.parameters`

    def check(self, ranges: Mapping[str, tuple[float, float]]) -> None:
        """Raise InputError if some part of the (lowest, highest) ranges cannot be honoured."""

    def prepare(self) -> None:
        """Do the slow set-up, such as compiling. The root calls it before any worker runs."""

    def run(self, tracks: Sequence[Track]) -> list[TrackResult]:
        """One result for each track. A failed model is a result; only a bug raises."""
