"""Figures of predictions against observations. Each is None if the run has nothing to show."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from hpcmcmc.analysis.density import ONE_SIGMA, TWO_SIGMA
from hpcmcmc.observations.observed import Observed
from hpcmcmc.report.figures import canvas
from hpcmcmc.report.figures.canvas import Axes, Figure, literal, titled
from hpcmcmc.report.predictions import draws
from hpcmcmc.storage.record import Checkpoint
from hpcmcmc.units import Floats

_QUANTILES = 0.5 + np.array([-TWO_SIGMA, -ONE_SIGMA, 0, ONE_SIGMA, TWO_SIGMA]) / 2
_MARKERS = {None: "o", "upper": "v", "lower": "^"}
_MOST_PANELS, _MOST_LABELS = 24, 60
_DECADES = 6  # that a log axis shows below the faintest observation


def fit_figure(checkpoint: Checkpoint) -> Figure | None:
    """Lines by upper-state energy, a panel for each molecule and unit; ratios; abundances."""
    rows, fit = checkpoint.info.observations, checkpoint.fit
    if fit is None or not rows:
        return None
    groups = _groups(rows)
    page, panels = canvas.panels(len(groups), 2 if len(groups) == 4 else 3, 3.4, 2.9)
    for panel, ((title, unit), members) in zip(panels, groups.items(), strict=True):
        own = [rows[index] for index in members]
        if all(map(_has_energy, own)):
            x = np.array([row.upper_energy for row in own])
            _energy_axis(panel, x)
        else:
            x = np.arange(len(own))
            panel.set_xlim(-0.6, len(own) - 0.4)
            names = [literal(row.label) for row in own]
            panel.set_xticks(x, names, rotation=30, ha="right", fontsize=8)
        _compare(panel, x, own, fit.predicted[:, members])
        panel.set_title(literal(title), fontsize="medium")
        panel.set_ylabel(canvas.typeset(literal(unit)))
    _legend(page, panels)
    return page


def ratio_figure(checkpoint: Checkpoint) -> Figure | None:
    """Lines over the strongest in their unit, as in Figure 6 of Keil et al. (2022)."""
    rows, fit = checkpoint.info.observations, checkpoint.fit
    by_unit = defaultdict(list)
    for index, row in enumerate(rows):
        if _has_energy(row):
            by_unit[row.unit].append(index)
    groups = [
        (members, max(detected, key=lambda index: rows[index].value))
        for members in by_unit.values()
        if len(members) > 1
        and (detected := [i for i in members if not rows[i].limit and rows[i].value > 0])
    ]
    if fit is None or not groups:
        return None
    page, panels = canvas.panels(len(groups), 2, 5.2, 3.6)
    for panel, (members, strongest) in zip(panels, groups, strict=True):
        ratios = [_ratio(rows[index], rows[strongest]) for index in members]
        x = np.array([row.upper_energy for row in ratios])
        divisor = fit.predicted[:, [strongest]]
        _compare(panel, x, ratios, fit.predicted[:, members] / np.maximum(divisor, 1e-300))
        _energy_axis(panel, x)
        panel.set_ylabel(f"Ratio to {literal(rows[strongest].label)}")
        if len({row.molecule for row in ratios}) > 1 and len(ratios) <= _MOST_LABELS / 2:
            # Neighbouring lines of one molecule share a label.
            places = {(r.molecule, round(e)): (e, r.value) for e, r in zip(x, ratios, strict=True)}
            for (name, _), place in places.items():
                panel.annotate(literal(name), place, (5, 3), textcoords="offset points", fontsize=7)
    _legend(page, panels)
    return page


def residual_figure(checkpoint: Checkpoint) -> Figure | None:
    """Every observation on one scale, or the worst of very many."""
    rows, fit = checkpoint.info.observations, checkpoint.fit
    if fit is None or not rows:
        return None
    spread = np.quantile(draws(fit.residual), _QUANTILES, axis=0)
    shown = np.sort(np.argsort(-np.abs(spread[2]))[:_MOST_LABELS])
    lowest, low, median, high, highest = spread[:, shown]
    page, (panel,) = canvas.panels(1, 1, 6.5, 0.6 + 0.24 * len(shown))
    y = np.arange(len(shown))
    panel.axvspan(-2, 2, color=canvas.FAINT, alpha=0.15, lw=0)
    panel.axvline(0, color=canvas.DATA, lw=0.8)
    panel.hlines(y, lowest, highest, color=canvas.MODEL, lw=1)
    panel.hlines(y, low, high, color=canvas.MODEL, lw=4)
    panel.plot(median, y, "o", color="white", mec=canvas.MODEL)
    labels = [literal(rows[i].label) + (" (limit)" if rows[i].limit else "") for i in shown]
    panel.set_yticks(y, labels, fontsize=8)
    panel.set_ylim(len(shown) - 0.4, -0.6)
    limits = canvas.padded(np.r_[lowest, highest, -3, 3], "linear")
    canvas.set_axis(panel, "x", "linear", *limits, most=9)
    panel.set_xlabel(titled("Model minus observation", "sigmas"))
    return page


def _energy_axis(panel: Axes, energies: Floats) -> None:
    limits = canvas.padded(np.r_[energies - 1, energies + 1], "linear", 0.1)
    canvas.set_axis(panel, "x", "linear", *limits)
    panel.set_xlabel("Upper-state energy (K)")


def _has_energy(row: Observed) -> bool:
    return row.kind == "line" and row.upper_energy is not None


def _groups(rows: Sequence[Observed]) -> dict[tuple[str, str], list[int]]:
    """Rows by their panel's title and unit. Very many molecules share panels."""
    apart = len({(row.molecule, row.unit) for row in rows if _has_energy(row)}) <= _MOST_PANELS
    groups = defaultdict(list)
    for index, row in enumerate(rows):
        title = row.molecule if apart and _has_energy(row) else f"{row.kind.title()}s"
        groups[title, row.unit].append(index)
    return groups


def _ratio(row: Observed, reference: Observed) -> Observed:
    """The errors are taken as independent, so a shared calibration error is overstated."""
    ratio = row.value / reference.value
    error = 0 if row is reference else np.hypot(row.error, ratio * reference.error)
    return row.model_copy(update={"value": ratio, "error": error / reference.value})


def _compare(panel: Axes, x: Floats, rows: Sequence[Observed], predicted: Floats) -> None:
    lowest, low, median, high, highest = np.quantile(draws(predicted), _QUANTILES, axis=0)
    panel.vlines(x, lowest, highest, color=canvas.MODEL, lw=9, alpha=0.2)
    panel.vlines(x, low, high, color=canvas.MODEL, lw=9, alpha=0.45)
    panel.plot(x, predicted[0], "_", color=canvas.MODEL, ms=15, mew=2, label="best model")
    value = np.array([row.value for row in rows])
    error = np.array([0 if row.limit else row.error for row in rows])
    panel.errorbar(x, value, error, fmt="none", color=canvas.DATA, lw=1, capsize=2)
    for limit, marker in _MARKERS.items():
        if any(own := [row.limit == limit for row in rows]):
            label, face = (f"{limit} limit", "white") if limit else ("observed", canvas.DATA)
            panel.plot(x[own], value[own], marker, color=canvas.DATA, mfc=face, ms=5, label=label)

    shown = np.r_[value - error, value + error, value, lowest, highest, predicted[0]]
    typical = np.r_[value, median]
    if typical.min() > 0 and typical.max() > 20 * typical.min():
        shown = shown[shown > 0].clip(min=value.min() / 10**_DECADES)
        canvas.set_axis(panel, "y", "log", *canvas.padded(shown, "log"), most=7)
    else:
        canvas.set_axis(panel, "y", "linear", *canvas.padded(shown, "linear"), most=7)


def _legend(page: Figure, panels: Sequence[Axes]) -> None:
    lines = {str(line.get_label()): line for panel in panels for line in panel.lines}
    named = {label: line for label, line in lines.items() if not label.startswith("_")}
    columns = 2 * len(panels)
    page.legend(named.values(), named, loc="outside upper center", ncols=columns, frameon=False)
