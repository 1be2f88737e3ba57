import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from report.made_up import DENSITY, LINES, MIXED, checkpoint, free

from hpcmcmc.report.overview import as_json, as_text
from hpcmcmc.report.summary import summarise
from hpcmcmc.report.text import render
from hpcmcmc.report.wording import interval, number

pytestmark = pytest.mark.filterwarnings("error")


def test_estimates_are_those_of_the_known_posterior():
    made = checkpoint(steps=3000)
    made.chain[:100] = 1e8, 25  # the burn-in, which must not count
    found = json.loads(as_json([summarise(made)]))
    assert (found["steps"], found["converged"], found["acceptance"]) == (3000, True, 0.25)
    assert found["models"] == {"computed": 1200, "cached": 30, "failed": 0}
    expected = {"density": [10**5.8, 1e6, 10**6.2], "temperature": [14, 15, 16]}
    for name, (low, median, high) in expected.items():
        own = found["parameters"][name]
        assert [own["low"], own["median"], own["high"]] == pytest.approx([low, median, high], 0.01)
        assert own["hdr"] == [pytest.approx([low, high], rel=0.02)]
        assert own["hds"] == pytest.approx(0.1, rel=0.02)
        assert own["ess"] == pytest.approx(2900 * 16, rel=0.1)
        assert own["mode_mean"] == pytest.approx(median, rel=0.04)
    first = found["fit"]["observations"][0]
    assert first["predicted"] == pytest.approx(0.106, rel=0.01)
    assert first["high"] - first["low"] == pytest.approx(2 * 0.4 * 0.007, rel=0.15)


def test_two_modes_give_two_intervals():
    def two(rng, shape):
        return rng.normal(rng.choice([0.25, 0.75], shape), 0.025)

    found = summarise(checkpoint(two)).parameters["temperature"]
    assert np.array(found.hdr) == pytest.approx(np.array([[9.5, 10.5], [19.5, 20.5]]), abs=0.06)


@pytest.mark.parametrize("method", ["ensemble", "metropolis"])
@pytest.mark.parametrize("steps", [0, 1, 20, 101])
@pytest.mark.parametrize("moving", [True, False])
def test_any_chain_gives_strict_json_and_text(method, steps, moving):
    draw = (lambda rng, shape: rng.random(shape)) if moving else (lambda _, shape: np.ones(shape))
    summary = summarise(checkpoint(draw, observations=MIXED, steps=steps, method=method))
    assert not json.loads(as_json([summary]), parse_constant=pytest.fail)["converged"]
    assert "The chain has not converged." in render(summary)


def test_the_runs_own_effective_size_decides():
    assert not summarise(checkpoint(settings={"sampler": {"effective_size": 10**5}})).converged


def test_text_shows_estimates_and_every_observation():
    lines = render(summarise(checkpoint(observations=MIXED))).splitlines()
    assert next(line for line in lines if line.startswith("temperature")).split()[:6] == [
        *("temperature", "15", "14", "to", "16", "K")
    ]
    for row in MIXED:
        assert any(line.startswith(row.label) and row.unit in line for line in lines)
    assert any("< 0.09" in line for line in lines)


def test_control_characters_do_not_reach_the_terminal():
    rows = (LINES[0].model_copy(update={"label": "a\x1b[2Jb"}),)
    assert "\x1b" not in render(summarise(checkpoint(observations=rows, source="\x1b[31m")))


def test_spreads_side_by_side():
    wide = checkpoint(lambda rng, shape: rng.normal(0.5, 0.1, shape), steps=3000)
    other = replace(wide, info=wide.info.model_copy(update={"source": "x"}))
    narrow = checkpoint(parameters=(DENSITY, free("temperature", 5, 15, "linear")), steps=3000)
    text = as_text({"ice": summarise(other), "gas": summarise(narrow)}, compare=True)
    rows = [line.split() for line in text.split("\n\n")[-1].splitlines()]
    assert rows[0] == ["HDS", "ice", "gas"]
    assert [float(cell[:-1]) for cell in rows[2][1:]] == pytest.approx([20, 10], abs=0.3)
    assert rows[3][:3] == ["temperature", "(ranges", "differ)"]


def test_numbers():
    values = [0, 0.01234, 1234.5, 99999, -1.234e-7, None, float("nan")]
    assert [*map(number, values)] == ["0", "0.0123", "1230", "1e5", "-1.23e-7", "-", "-"]
    assert interval(10.00012, 10.00034) == "10.0001 to 10.0003"


def test_summaries_and_sampling_import_nothing_heavy():
    code = (
        "import sys, hpcmcmc.report.overview, hpcmcmc.report.sources, hpcmcmc.samplers.metropolis;"
        "assert not {'matplotlib', 'scipy', 'numba', 'astropy'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
