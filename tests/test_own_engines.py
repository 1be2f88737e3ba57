"""The documented example engines, through the command that the manual gives."""

import csv
import os
import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "docs" / "examples"


def model(folder, *settings):
    command = [sys.executable, "-m", "hpcmcmc", "model", EXAMPLES / "own_engines.toml"]
    command += ["--out", folder / "out.csv", *(f"--set={setting}" for setting in settings)]
    environment = os.environ | {"PYTHONPATH": str(EXAMPLES), "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run(command, env=environment, capture_output=True, text=True)


def result(folder, *settings):
    done = model(folder, *settings)
    assert done.returncode == 0, done.stderr
    (row,) = csv.DictReader((folder / "out.csv").read_text().splitlines())
    return {name: float(value) for name, value in row.items()}


def test_the_examples_give_the_depletion_law_and_the_thermalised_line(tmp_path):
    own = result(tmp_path)
    assert own["CO"] == pytest.approx(1.77e-4 / 4)
    assert own["#CO"] == pytest.approx(1.77e-4 * 3 / 4)
    # CO 1-0 is thermalised at this density, so the escape-probability slab must agree.
    slab = result(tmp_path, 'radiation.engine="builtin"', 'radiation.geometry="slab"')
    line = list(own)[-1]
    assert own[line] > 1
    assert own[line] == pytest.approx(slab[line], rel=0.02)


def test_an_engines_refusal_is_bad_input(tmp_path):
    done = model(tmp_path, "parameters.temperature=25")
    assert done.returncode == 2
    assert "CO does not freeze" in done.stderr
