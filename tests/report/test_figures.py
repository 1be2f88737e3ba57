import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import matplotlib
import numpy as np
import pytest
from report.made_up import LINES, MIXED, TEMPERATURE, checkpoint, free, line

from hpcmcmc.report.figures.canvas import TRUTH, encode, typeset
from hpcmcmc.report.figures.chi2 import chi2_figure
from hpcmcmc.report.figures.fit import fit_figure, ratio_figure, residual_figure
from hpcmcmc.report.figures.posterior import corner_figure, marginals_figure, trace_figure
from hpcmcmc.report.posterior import Posterior

pytestmark = pytest.mark.filterwarnings("error")


def drawn(panel, label):
    return next(line for line in panel.lines if line.get_label() == label).get_xydata()


def test_corner_is_in_physical_units_and_shows_a_distant_truth():
    parameters = (free("density", 1e4, 1e8, truth=2e4), TEMPERATURE)
    _, joint, last = corner_figure(Posterior(checkpoint(parameters=parameters))).axes
    assert (joint.get_xscale(), joint.get_yscale(), last.get_xscale()) == (
        "log",
        "linear",
        "linear",
    )
    assert (joint.get_xlabel(), joint.get_ylabel()) == ("density\n(cm⁻³)", "temperature\n(K)")
    assert [line.get_xdata()[0] for line in joint.lines if line.get_color() == TRUTH] == [2e4]
    assert joint.get_xlim()[0] < 2e4
    # The inner contour is the ellipse that holds 68%: 1.52 sigma either side.
    inner = joint.collections[-1].get_paths()[1].vertices
    assert np.ptp(np.log10(inner[:, 0])) == pytest.approx(2 * 1.52 * 0.2, rel=0.07)
    assert inner[:, 1].mean() == pytest.approx(15, abs=0.3)


@pytest.mark.parametrize("steps", [0, 1, 30])
def test_chains_that_have_hardly_begun(steps):
    posterior = Posterior(checkpoint(lambda _, shape: np.ones(shape), steps=steps))
    for figure in (corner_figure, marginals_figure, trace_figure):
        assert encode(figure(posterior)).startswith(b"\x89PNG")


def test_fit_keeps_units_apart_and_marks_limits():
    made = checkpoint(observations=MIXED)
    panels = fit_figure(made).axes
    assert [(panel.get_title(), panel.get_ylabel()) for panel in panels] == [
        ("OCS", "K"),
        ("CS", "mK"),
        ("SO", "erg/s/cm²"),
        ("Ratios", ""),
        ("Abundances", "per H"),
        ("Abundances", "cm⁻²"),
    ]
    assert drawn(panels[0], "observed").tolist() == [[12.3, 0.106], [16.3, 0.087], [21, 0.07]]
    assert drawn(panels[0], "upper limit").tolist() == [[26.3, 0.09]]
    assert (drawn(panels[0], "best model")[:, 1] == made.fit.predicted[0, :4]).all()


def test_ratios_are_to_the_strongest_line():
    made = checkpoint(observations=LINES[::-1])
    (panel,) = ratio_figure(made).axes
    assert drawn(panel, "observed")[:, 1] == pytest.approx([70 / 106, 87 / 106, 1])
    best = made.fit.predicted[0]
    assert drawn(panel, "best model")[:, 1] == pytest.approx(best / best[2])
    assert ratio_figure(checkpoint(observations=MIXED[7:])) is None


@pytest.mark.parametrize("figure", [fit_figure, ratio_figure, residual_figure])
def test_awkward_data(figure):
    rows = (line("$^{x", 1, 5, -0.1, 0.1), line("$^{x$", 2, 5, 0, 0.1), line("_a", 3, 5, 1e3, 1))
    made = checkpoint(observations=rows)
    made.fit.predicted[:, 2] = 0
    assert encode(figure(made), "pdf").startswith(b"%PDF")
    assert figure(replace(made, fit=None)) is None


def test_chi2_maps():
    temperatures, densities = np.linspace(5, 20, 16), np.geomspace(1e4, 1e7, 31)
    chi2 = (temperatures[:, None] - 8) ** 2 + (np.log10(densities) - 6) ** 2 * 30 + 0.1
    chi2[-1, 0] = np.nan
    maps = [
        SimpleNamespace(molecule=name, temperatures=t, h2_densities=densities, chi2=values)
        for name, t, values in (
            ("CS", temperatures, chi2),
            ("SO", temperatures, chi2 * np.nan),
            ("OCS", temperatures[:1], chi2[:1]),
        )
    ]
    figure = chi2_figure(maps)
    panel = figure.axes[0]
    assert (panel.get_title(), panel.get_xscale()) == ("CS", "log")
    assert panel.lines[0].get_xydata()[0] == pytest.approx([1e6, 8])
    assert encode(figure).startswith(b"\x89PNG")


def test_threads_draw_the_same_pictures():
    made = checkpoint()

    def draw(_):
        return encode(corner_figure(Posterior(made))), encode(fit_figure(made))

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(draw, range(4))) == {draw(0)}


def test_a_users_latex_setting_does_no_harm():
    posterior = Posterior(checkpoint())
    plain = encode(marginals_figure(posterior))
    with matplotlib.rc_context({"text.usetex": True, "font.family": "serif"}):
        assert encode(marginals_figure(posterior)) == plain


def test_pyplot_is_never_imported():
    code = "import sys, hpcmcmc.report.html; assert 'matplotlib.pyplot' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_typeset():
    assert typeset("1e5 to 2.1e-7 cm-3").replace("\N{MULTIPLICATION SIGN}", "x") == (
        "10⁵ to 2.1x10⁻⁷ cm⁻³"
    )
