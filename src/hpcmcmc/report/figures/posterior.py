"""Figures of the samples: corner plot, marginals and traces."""

from collections.abc import Mapping
from itertools import combinations_with_replacement, cycle
from typing import Literal

import numpy as np

from hpcmcmc.analysis.density import ONE_SIGMA, TWO_SIGMA, Marginal, joint, threshold
from hpcmcmc.report.figures import canvas
from hpcmcmc.report.figures.canvas import Axes, Figure, literal, titled, typeset
from hpcmcmc.report.posterior import Posterior, physical
from hpcmcmc.report.predictions import central
from hpcmcmc.report.wording import digits_for, interval, number
from hpcmcmc.storage.record import FreeParameter

_TRACED_WALKERS, _TRACED_STEPS = 16, 600


def corner_figure(posterior: Posterior) -> Figure:
    """Every 1-D and 2-D marginal, with the 68% and 95% highest-density regions."""
    count = len(posterior.parameters)
    side, left, top = max(1.7, 3.4 / count), 1.15, 0.9  # inches
    size = left + count * side + top
    page = Figure(figsize=(size - 0.4, size))
    grid = page.add_gridspec(
        count,
        count,
        left=left / (size - 0.4),
        right=1 - 0.4 / (size - 0.4),
        bottom=left / size,
        top=1 - top / size,
        wspace=0.08,
        hspace=0.08,
    )
    for column, row in combinations_with_replacement(range(count), 2):
        panel = page.add_subplot(grid[row, column])
        across, up = posterior.parameters[column], posterior.parameters[row]
        if row == column:
            _draw_marginal(panel, across, posterior.marginals[row], canvas.MODEL)
            panel.set_ylim(bottom=0)
            panel.set_title(f"{literal(up.name)}\n{_estimate(posterior, row)}", fontsize=8.5)
        else:
            _draw_joint(panel, posterior, column, row)
            canvas.parameter_axis(panel, "y", up, *_extent(posterior, row))
        canvas.parameter_axis(panel, "x", across, *_extent(posterior, column))
        panel.tick_params(labelsize=8, labelbottom=row == count - 1, labelleft=column == 0)
        if row == count - 1:
            panel.tick_params(axis="x", labelrotation=45)
            panel.set_xlabel(titled(across.name, across.unit, "\n"), fontsize=9)
        if column == 0 and row:
            panel.set_ylabel(titled(up.name, up.unit, "\n"), fontsize=9)
    page.align_labels()
    notes = [
        literal(posterior.info.source),
        "" if posterior.diagnosis.converged else "Not converged",
    ]
    page.text(0.98, 0.99, "\n".join(filter(None, notes)), ha="right", va="top")
    return page


def marginals_figure(runs: Posterior | Mapping[str, Posterior]) -> Figure:
    """Each parameter over its prior range, with the 68% region shaded, for one or several runs."""
    named = {"": runs} if isinstance(runs, Posterior) else runs
    first = next(iter(named.values()))
    count = len(first.parameters)
    page, panels = canvas.panels(count, 2 if count == 4 else 3, 3.2, 2.2)
    curves = {}
    for index, (panel, parameter) in enumerate(zip(panels, first.parameters, strict=True)):
        ends = []
        for (label, run), colour in zip(named.items(), cycle(canvas.RUNS)):
            for own, found in zip(run.parameters, run.marginals, strict=True):
                # Densities per dex and per unit cannot share an axis.
                if (own.name, own.scale) == (parameter.name, parameter.scale):
                    _draw_marginal(panel, own, found, colour)
                    curves[literal(label)] = panel.lines[-1]
                    ends += [own.low, own.high]
        if first.priors:
            prior = first.priors[index]
            x = physical(parameter, prior.centres)
            (curves["prior"],) = panel.plot(x, prior.density, color=canvas.FAINT, ls=":")
        _whole_range(panel, "x", parameter, ends)
        panel.set_ylim(bottom=0)
        panel.set_xlabel(titled(parameter.name, parameter.unit))
    page.supylabel("Probability density", fontsize="medium")
    if curves := {label: curve for label, curve in curves.items() if label}:
        page.legend(curves.values(), curves, loc="outside upper center", ncols=3, frameon=False)
    return page


def trace_figure(posterior: Posterior) -> Figure:
    """Some walkers' paths, with the discarded steps shaded."""
    chain, discard = posterior.checkpoint.chain, posterior.diagnosis.discard
    steps = np.arange(0, len(chain), len(chain) // _TRACED_STEPS + 1)
    page, panels = canvas.panels(len(posterior.parameters), 1, 9, 1.3)
    for index, (panel, parameter) in enumerate(zip(panels, posterior.parameters, strict=True)):
        panel.plot(steps + 1, chain[steps, :_TRACED_WALKERS, index], lw=0.4, alpha=0.6)
        panel.axvspan(0, discard, color=canvas.FAINT, alpha=0.3, lw=0, zorder=3)
        _whole_range(panel, "y", parameter, [parameter.low, parameter.high])
        panel.set_xlim(0, max(len(chain), 1))
        panel.set_ylabel(titled(parameter.name, parameter.unit, "\n"), fontsize=8)
        panel.tick_params(labelsize=8, labelbottom=panel is panels[-1])
    panels[-1].set_xlabel("Step")
    page.align_ylabels()
    return page


def _whole_range(
    panel: Axes, which: Literal["x", "y"], parameter: FreeParameter, ends: list[float]
) -> None:
    """With a margin, or the frame would hide a posterior that is pressed against an end."""
    limits = canvas.padded(np.array(ends), parameter.scale, 0.03)
    canvas.parameter_axis(panel, which, parameter, *limits)


def _extent(posterior: Posterior, index: int) -> list[float]:
    return physical(posterior.parameters[index], posterior.marginals[index].edges[[0, -1]]).tolist()


def _estimate(posterior: Posterior, index: int) -> str:
    median, low, high = central(physical(posterior.parameters[index], posterior.samples[:, index]))
    return typeset(f"{number(median, digits_for(low, high))}\n({interval(low, high)})")


def _draw_marginal(panel: Axes, parameter: FreeParameter, found: Marginal, colour: str) -> None:
    x = np.linspace(found.edges[0], found.edges[-1], 512)
    for low, high in found.region():
        inside = np.r_[low, x[(low < x) & (x < high)], high]
        height = np.interp(inside, found.centres, found.density)
        panel.fill_between(physical(parameter, inside), height, color=colour, alpha=0.3, lw=0)
    density = np.interp(x, found.centres, found.density)
    panel.plot(physical(parameter, x), density, color=colour, lw=1.3)
    panel.set_yticks([])


def _draw_joint(panel: Axes, posterior: Posterior, column: int, row: int) -> None:
    samples, marginals = posterior.samples, posterior.marginals
    x, y, density, counts = joint(
        samples[:, column], samples[:, row], marginals[column], marginals[row]
    )
    # The bins' centres, and the outer edges, so that the shading reaches the prior's own.
    x, y = (
        physical(posterior.parameters[index], np.r_[ends[0], (ends[1:] + ends[:-1]) / 2, ends[-1]])
        for index, ends in ((column, x), (row, y))
    )
    levels = sorted({threshold(density, counts, mass) for mass in (TWO_SIGMA, ONE_SIGMA)})
    density = np.pad(density, 1, mode="edge")
    shades = np.linspace(0.03, 1.001, 10) * density.max()
    panel.contourf(x, y, density, shades, cmap=canvas.DENSITY, vmin=0)
    panel.contour(x, y, density, levels, colors="#003f63", linewidths=[0.4, 0.9])
