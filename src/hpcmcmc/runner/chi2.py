"""Radiative transfer alone: each molecule's chi-squared over temperature and density."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcmcmc.config.load import ConfigSource, as_config
from hpcmcmc.config.schema import Range
from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.model.emitters import Outputs, partner_densities
from hpcmcmc.model.predictions import Observer, model_error
from hpcmcmc.model.problem import Problem, build_problem
from hpcmcmc.molecules.names import parse_name
from hpcmcmc.observations.dataset import Dataset
from hpcmcmc.radiation.protocol import CONDITIONS
from hpcmcmc.runner.exact import without_grid
from hpcmcmc.tables import write_csv
from hpcmcmc.units import Floats

POINTS = 25  # along each side of a map
_TEMPERATURES = Range(min=5, max=30)  # these two, where the configuration has no range
_DENSITIES = Range(min=2e3, max=2e7)
_LOG_COLUMNS = np.arange(9.0, 21)
_HALVINGS = 10  # of the step in the column, from a decade to 0.001 dex
_ONLY_H2 = np.array([0.5, 0, 0, 0, 0])


@dataclass(frozen=True)
class Chi2Map:
    molecule: str
    lines: int
    temperatures: Floats
    h2_densities: Floats
    chi2: Floats  # (temperatures, densities); NaN where the model failed
    columns: Floats  # likewise, cm-2

    def best(self) -> str:
        if np.isnan(self.chi2).all():
            return f"{self.molecule}: every model failed"
        if np.nanmax(self.chi2) < 1:
            return f"{self.molecule}: its {self.lines} line(s) fit everywhere on the map"
        i, j = np.unravel_index(np.nanargmin(self.chi2), self.chi2.shape)
        return (
            f"{self.molecule}: chi2 {self.chi2[i, j]:.3g} for {self.lines} line(s) at "
            f"{self.temperatures[i]:.3g} K, n(H2) {self.h2_densities[j]:.2g} cm-3, "
            f"N {self.columns[i, j]:.2g} cm-2"
        )


def chi2_maps(config: ConfigSource, columns: Mapping[str, float] | None = None) -> list[Chi2Map]:
    """One map for each source and molecule, at the given column or else each cell's best."""
    problem = build_problem(without_grid(as_config(config)))
    given = {parse_name(name).label: value for name, value in (columns or {}).items()}
    _check(problem, given)
    problem.radiation.prepare()
    return [
        _Slab(problem, own, label).map(given.get(label))
        for dataset in problem.datasets
        for label, own in _by_molecule(dataset).items()
    ]


def _by_molecule(dataset: Dataset) -> dict[str, Dataset]:
    """The rows that each molecule decides alone, so not blends or ratios with another."""
    groups = defaultdict(list)
    for row in dataset.measurements:
        labels = {term.transition.name.label for terms in row.lines for term in terms}
        if len(labels) == 1:
            groups[labels.pop()].append(row)
    return {label: Dataset.of(dataset.source, rows, 1) for label, rows in groups.items()}


def save_maps(maps: list[Chi2Map], folder: Path) -> list[Path]:
    from hpcmcmc.report.figures.canvas import encode
    from hpcmcmc.report.figures.chi2 import chi2_figure

    rows = (
        (m.molecule, t, n, m.columns[i, j], m.chi2[i, j])
        for m in maps
        for i, t in enumerate(m.temperatures)
        for j, n in enumerate(m.h2_densities)
    )
    paths = [folder / f"chi2.{suffix}" for suffix in ("csv", "png", "pdf")]
    write_csv(paths[0], ("molecule", "temperature", "h2_density", "column", "chi2"), rows)
    figure = chi2_figure(maps)
    paths[1].write_bytes(encode(figure, "png"))
    paths[2].write_bytes(encode(figure, "pdf"))
    return paths


def _check(problem: Problem, columns: Mapping[str, float]) -> None:
    labels = {e.name.label for outputs in problem.outputs for e in outputs.emitters}
    space, file, faults = problem.space, problem.config.file, []
    if not labels:
        faults.append(Fault("There are no lines. Name a table.", file, key="observations.lines"))
    for label, column in columns.items():
        if label not in labels:
            faults.append(Fault(f"No line of it was observed. {suggest(label, labels)}", key=label))
        elif not 1e5 <= column <= 1e25:
            faults.append(Fault(f"{column:g} is not a column density. Give it in cm-2.", key=label))
    for name in ("line_width", "h2_ortho_para", "filling_factor", "source_size", "model_error"):
        if name in space.free:
            message = f"A map needs one value of this. Add --set parameters.{name}=VALUE."
            faults.append(Fault(message, file, key=space.slots[name].key))
    if faults:
        raise InputError(*faults)


class _Slab:
    """One molecule in one uniform component, at each cell of the map."""

    def __init__(self, problem: Problem, dataset: Dataset, label: str) -> None:
        space, self._engine, self._dataset = problem.space, problem.radiation, dataset
        self._name = f"{dataset.source} {label}".strip()
        self._wanted = Outputs.needed_by(dataset, problem.config, space, problem.chemistry.species)
        self._observer = Observer(dataset, self._wanted, space)
        heat, density = (
            space.free.get("temperature", _TEMPERATURES),
            space.free.get("density", _DENSITIES),
        )
        self._temperatures = np.linspace(heat.min, heat.max, POINTS)
        self._densities = np.geomspace(density.min, density.max, POINTS)
        cells = np.stack(np.meshgrid(self._temperatures, self._densities, indexing="ij"), axis=-1)
        points = np.column_stack([cells.reshape(-1, 2), np.ones(POINTS**2)])
        self._clouds = space.clouds(points, ["temperature", "density", "radius"])[:, :1]

    def _chi2(self, log_columns: Floats) -> Floats:
        clouds = self._clouds[:, 0]
        outputs = np.ones((len(clouds), 1, self._wanted.width))
        for emitter in self._wanted.emitters:
            partners = partner_densities(clouds, _ONLY_H2)
            conditions = emitter.conditions(clouds, np.ones(len(clouds)), partners)
            conditions[:, CONDITIONS.index("column")] = 10**log_columns
            spectra = self._engine.run(emitter.molecule, conditions)
            outputs[:, 0, emitter.transitions] = spectra.t_r[:, emitter.lines]
        predicted = self._observer.predict(self._clouds, outputs)
        return self._dataset.discrepancy(predicted, model_error(self._clouds))

    def map(self, column: float | None) -> Chi2Map:
        cells = len(self._clouds)
        best, least = np.zeros(cells), np.full(cells, np.inf)

        def attempt(log_columns: Floats) -> None:
            better = (chi2 := self._chi2(log_columns)) < least
            best[better], least[better] = log_columns[better], chi2[better]

        for start in [np.log10(column)] if column else _LOG_COLUMNS:
            attempt(np.full(cells, start))
        if not column:
            for step in 0.5 ** np.arange(1, _HALVINGS + 1):
                for trial in (best - step, best + step):
                    attempt(trial)
            # A precise line needs a closer column than that, so go on to a parabola's lowest point.
            below, above = self._chi2(best - step), self._chi2(best + step)
            with np.errstate(invalid="ignore", divide="ignore"):
                shift = (below - above) / (2 * (below + above - 2 * least))
            attempt(best + step * np.nan_to_num(shift).clip(-1, 1))
        chi2, columns = np.where(least < np.inf, [least, 10**best], np.nan).reshape(2, POINTS, -1)
        return Chi2Map(
            self._name,
            len(self._dataset.rows),
            self._temperatures,
            self._densities / 2,
            chi2,
            columns,
        )
