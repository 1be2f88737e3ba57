"""Turn tracks into legs for the solver, and its states into checked results."""

from collections.abc import Sequence

import numpy as np

from hpcmcmc.chemistry.builtin import collapse
from hpcmcmc.chemistry.builtin.solver import Leg, Solver
from hpcmcmc.chemistry.network.formula import ELECTRON
from hpcmcmc.chemistry.protocol import Track, TrackResult
from hpcmcmc.parameters import CHEMISTRY_PARAMETERS, PARAMETERS
from hpcmcmc.units import Floats

UNFINISHED = "the solver gave up"
UNBALANCED = "elements were not conserved"
NEGATIVE = "an abundance became negative"
NO_COLLAPSE = "the collapse cannot reach this density"

_CONSERVATION = 1e-6
_MOST_NEGATIVE = -1e-13
_HISTORY_ROWS = 100
_CHUNK = 256  # tracks in one call of the kernel, which cannot be interrupted
_DEFAULTS = {
    name: default
    for name in CHEMISTRY_PARAMETERS
    if (default := PARAMETERS[name].default) is not None
}


class _Life:
    """One track, as it passes through its collapse and then its stay at the final density."""

    def __init__(self, track: Track, solver: Solver) -> None:
        self.track = track
        self.cloud = _DEFAULTS | dict(track.parameters)
        self.start = self.state = solver.equations.start(self.cloud)
        self.stops = np.array(track.stops, dtype=float)
        self.states = np.full((len(self.stops), len(self.start)), np.nan)
        self.possible = np.ones(len(self.stops), dtype=bool)
        self.steps = 0
        self.history: list[tuple[Floats, Floats, Floats]] = []  # years, densities, states

    def collapse_clocks(self) -> Floats:
        """The clock at each density that is asked for. Empty if none can be reached."""
        densities = (
            self.stops if self.track.axis == "density" else np.array([self.cloud["density"]])
        )
        compression = densities / self.cloud["initial_density"]
        self.possible &= (compression > 1 - 1e-9) & (self.cloud["collapse_rate"] > 0)
        clocks = np.maximum(collapse.phase(np.maximum(compression, 1)) - collapse.START, 0)
        return clocks if self.possible.any() else clocks[:0]

    def record(self, collapsing: bool, clocks: Floats, states: Floats) -> None:
        if collapsing:
            initial, rate = self.cloud["initial_density"], self.cloud["collapse_rate"]
            years = collapse.years(clocks, initial, rate)
            densities = initial * collapse.compression(clocks)
        else:
            years = clocks + (self.history[-1][0][-1] if self.history else 0.0)
            densities = np.full(len(clocks), self.cloud["density"])
        self.history.append((years, densities, states))


class TrackRunner:
    def __init__(self, solver: Solver, collapsing: bool) -> None:
        self._solver, self._collapsing = solver, collapsing
        network = solver.equations.network
        self._atoms = np.array(
            [[s.atoms.get(symbol, 0) for symbol in network.elements] for s in network.species],
            float,
        )
        self._electron = np.array([name == ELECTRON for name in network.names])
        self._ion_charge = np.array([s.charge for s in network.species]) * ~self._electron

    def run(self, tracks: Sequence[Track]) -> list[TrackResult]:
        results: list[TrackResult] = []
        for first in range(0, len(tracks), _CHUNK):
            lives = [_Life(track, self._solver) for track in tracks[first : first + _CHUNK]]
            if self._collapsing:
                self._advance([(life, life.collapse_clocks()) for life in lives], collapsing=True)
            staying = [life for life in lives if life.track.axis == "age" and life.possible.any()]
            self._advance([(life, life.stops) for life in staying], collapsing=False)
            results += map(self._result, lives)
        return results

    def _advance(self, plans: list[tuple[_Life, Floats]], collapsing: bool) -> None:
        plans = [(life, clocks) for life, clocks in plans if len(clocks)]
        if not plans:
            return
        # The longest go first, so that the lanes end together.
        plans.sort(key=lambda plan: -plan[1][-1] * (1 if collapsing else plan[0].cloud["density"]))
        extras = [_history_clocks(life, clocks[-1], collapsing) for life, clocks in plans]
        legs = [
            Leg(life.cloud, collapsing, life.state, np.union1d(clocks, extra))
            for (life, clocks), extra in zip(plans, extras, strict=True)
        ]
        for (life, clocks), extra, leg, (states, steps) in zip(
            plans, extras, legs, self._solver.solve(legs), strict=True
        ):
            life.steps += steps
            life.state = states[-1]
            if collapsing == (life.track.axis == "density"):
                life.states = states[np.searchsorted(leg.stops, clocks)]
            if len(extra):
                life.record(collapsing, extra, states[np.searchsorted(leg.stops, extra)])

    def _result(self, life: _Life) -> TrackResult:
        raw = self._solver.equations.abundances(life.states)
        abundances = self._tidy(raw)
        totals = self._solver.equations.abundances(life.start[None]) @ self._atoms
        drift = np.abs(abundances @ self._atoms - totals)
        failures = np.select(
            [
                ~life.possible,
                ~np.isfinite(raw).all(axis=1),
                raw.min(axis=1) < _MOST_NEGATIVE,
                (drift > _CONSERVATION * totals + 1e-20).any(axis=1),
            ],
            [NO_COLLAPSE, UNFINISHED, NEGATIVE, UNBALANCED],
            default="",
        )
        abundances[failures != ""] = np.nan
        reasons = tuple(failure or None for failure in failures.tolist())
        return TrackResult(abundances, reasons, history=self._history(life), steps=life.steps)

    def _tidy(self, raw: Floats) -> Floats:
        """Without the negative values that lie within the tolerance, and exactly neutral."""
        abundances = np.where(raw > 0, raw, 0.0)
        # cumsum adds in one fixed order, whatever the number of rows.
        charge = np.cumsum(abundances * self._ion_charge, axis=1)[:, -1:]
        abundances[:, self._electron] = np.maximum(charge, 0)
        return abundances

    def _history(self, life: _Life) -> Floats | None:
        if not life.history:
            return None
        years, densities, states = map(np.concatenate, zip(*life.history, strict=True))
        rows = np.column_stack(
            [years, densities, self._tidy(self._solver.equations.abundances(states))]
        )
        return rows[np.isfinite(states).all(axis=1)]


def _history_clocks(life: _Life, end: float, collapsing: bool) -> Floats:
    """The collapse's clock is sampled evenly, and years in equal ratios."""
    if not life.track.history or (life.history and end == 0):
        return np.empty(0)
    two_legs = life.history or (collapsing and life.track.axis == "age" and life.stops[-1] > 0)
    rows = _HISTORY_ROWS // 2 if two_legs else _HISTORY_ROWS
    if collapsing:
        return np.unique(np.linspace(0, end, rows))
    return np.unique(end * np.geomspace(1e-6, 1, rows))
