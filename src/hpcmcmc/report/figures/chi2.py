"""Chi-squared over temperature and density, as in Figure 8 of Keil et al. (2022)."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from hpcmcmc.report.figures import canvas
from hpcmcmc.report.figures.canvas import Figure, literal, titled
from hpcmcmc.units import Floats

_ONE_SIGMA = 2.30  # the rise in chi-squared that holds 68% for two parameters


class Chi2Map(Protocol):
    @property
    def molecule(self) -> str: ...
    @property
    def temperatures(self) -> Floats: ...
    @property
    def h2_densities(self) -> Floats: ...
    @property
    def chi2(self) -> Floats:
        """(temperatures, densities); not finite where the model failed."""


def chi2_figure(maps: Sequence[Chi2Map]) -> Figure:
    """A panel a molecule, with its minimum and 68% contour. Failed models are grey."""
    page, panels = canvas.panels(len(maps), 2 if len(maps) == 4 else 3, 4.0, 3.0)
    for panel, found in zip(panels, maps, strict=True):
        x, y = np.asarray(found.h2_densities), np.asarray(found.temperatures)
        chi2 = np.ma.masked_invalid(found.chi2)
        # As in the paper, every colour scale starts at chi-squared = 1.
        shade = np.ma.log10(chi2.clip(min=1))
        x_edges, y_edges = 10 ** _edges(np.log10(x)), _edges(y)
        top = max(shade.filled(0).max(), 1)
        mesh = panel.pcolormesh(x_edges, y_edges, shade, vmin=0, vmax=top, rasterized=True)
        page.colorbar(mesh, ax=panel, label="log₁₀ χ²")
        if chi2.count() and chi2.max() > (level := chi2.min() + _ONE_SIGMA):
            row, column = np.unravel_index(chi2.argmin(), chi2.shape)
            panel.plot(x[column], y[row], "+", color="white", ms=9)
            if min(chi2.shape) > 1:
                panel.contour(x, y, chi2, [level], colors="white", linewidths=0.8)
        canvas.set_axis(panel, "x", "log", x_edges.min(), x_edges.max())
        canvas.set_axis(panel, "y", "linear", y_edges.min(), y_edges.max(), most=7)
        panel.set(xlabel=titled("H₂ density", "cm-3"), ylabel=titled("Temperature", "K"))
        panel.set(title=literal(found.molecule), facecolor="lightgrey")
    return page


def _edges(centres: Floats) -> Floats:
    halves = np.diff(centres) / 2 if len(centres) > 1 else np.array([0.5])
    return np.r_[centres[0] - halves[0], centres + np.r_[halves, halves[-1]][: len(centres)]]
