"""Whole runs on mock data, with a closed-form chemistry and the built-in radiative transfer."""

import csv

import numpy as np
import pytest
import toy

import hpcmcmc
from hpcmcmc.molecules.catalogue import SHIPPED

BASE = """
[chemistry]
engine = "toy:ToyChemistry"
network = "starter"

[sampler]
walkers = 16
steps = 900
burn_in = 300
stop_early = false
"""
OCS = (72.97678, 85.1391, 97.30121, 109.4631, 133.7859, 158.1074, 182.4272, 206.7452)


def write(folder, settings, **tables):
    for name, rows in tables.items():
        (folder / f"{name}.csv").write_text("\n".join(rows))
    (folder / "run.toml").write_text(BASE + settings)
    return folder / "run.toml"


def fit(path, *overrides):
    """For each free parameter: its posterior's sigma, and the truth's distance in those sigmas."""
    (checkpoint,) = hpcmcmc.run(path, overrides, processes=1)
    found = {}
    for place, parameter in enumerate(checkpoint.info.parameters):
        logs = np.log(checkpoint.chain[400:, :, place] / parameter.truth)
        found[parameter.name] = logs.std(), abs(logs.mean()) / logs.std()
    return found


def test_a_limit_a_calibration_offset_dilution_and_an_isotopologue(tmp_path):
    beams = [f"OCS,{f},1,1,K km/s,{2460 / f:.1f},dish" for f in OCS[:6]]
    beams += [f"OCS,{f},1,1,mJy/beam,6x4,array" for f in OCS[1:4]]
    # HCO+'s own file stands in for that of its isotopologue.
    others = ["H13CO+,89.18852,1,1,K,27.6,dish", "OCS,291.8397,<0.006,0.002,K,8.4,dish"]
    settings = f"""
[parameters]
density = 2e5
temperature = {{ min = 8, max = 20 }}
source_size = {{ min = 3, max = 100 }}

[molecules."H13CO+"]
file = "{SHIPPED / "hco+@xpol.dat"}"
isotope_ratio = {{ min = 20, max = 200 }}

[observations]
lines = "lines.csv"
calibration = {{ dish = 0, array = 0 }}

[truth]
temperature = 12.3
source_size = 18
"H13CO+.isotope_ratio" = 68
"""
    rows = ["molecule,frequency,value,error,unit,beam,telescope", *beams, *others]
    path = hpcmcmc.mock(write(tmp_path, settings, lines=rows), tmp_path / "mock", noise=0.02)
    with (path.parent / "lines.csv").open(newline="") as stream:
        mock = list(csv.DictReader(stream))
    assert [row["limit"] for row in mock] == [""] * 10 + ["upper"]
    for row in mock:
        if row["telescope"] == "array":
            row["value"] = float(row["value"]) * 1.2
    with (path.parent / "lines.csv").open("w", newline="") as stream:
        csv.writer(stream).writerows([mock[0], *(row.values() for row in mock)])

    found = fit(path, "observations.calibration.array=0.15")
    assert len(found) == 3
    assert all(sigma < 0.25 and distance < 3 for sigma, distance in found.values()), found
    ignored = fit(path, "output=uncalibrated")
    assert max(distance for _, distance in ignored.values()) > 4, ignored


def test_two_components(tmp_path):
    settings = """
[parameters]
density = 1e6
temperature = { min = 5, max = 40 }

[second_component]
temperature = { min = 5, max = 40 }
filling_factor = { min = 0.001, max = 0.1, scale = "log" }

[observations]
lines = "lines.csv"

[truth]
temperature = 8.4
temperature_2 = 27.5
filling_factor_2 = 0.02
"""
    frequencies = (24.32593, 48.6516, *OCS, 231.061, 255.3745, 291.8397)
    rows = ["molecule,frequency,value,error,unit", *(f"OCS,{f},1,1,K" for f in frequencies)]
    found = fit(hpcmcmc.mock(write(tmp_path, settings, lines=rows), tmp_path / "mock", noise=0.03))
    assert len(found) == 3
    assert all(sigma < 0.3 and distance < 3 for sigma, distance in found.values()), found


FREE = "[parameters]\ntemperature = { min = 8, max = 20 }\n[observations]\nlines = 'lines.csv'\n"
HEADER = "molecule,frequency,value,error,unit"


@pytest.mark.parametrize(
    ("settings", "rows", "expected"),
    [
        (
            FREE,
            [
                *("OCS,72.97678,1,0,K", "OCS,85.1391,1,-1,K", "OCS,97.30121,nan,1,K"),
                *("OSC,109.4631,1,1,K", "CO,115.2712,1,1,Kevlin"),
            ],
            [
                *("lines.csv, line 2, error: ", "lines.csv, line 3, error: ", "1-sigma noise"),
                *("lines.csv, line 4, value: ", "lines.csv, line 5, molecule: ", "Did you mean"),
                *("lines.csv, line 6, unit: ", "Write K, mK"),
            ],
        ),
        (
            FREE.replace("min = 8", "min = 80") + "redshfit = 1",
            ["OCS,72.97678,1,1,K"],
            [
                "run.toml",
                "parameters.temperature",
                "observations.redshfit",
                "Did you mean redshift",
            ],
        ),
        (
            FREE.replace("max = 20", "max = 300") + "[molecules.SO]\nspecies = 'OCS'",
            ["SO,99.29987,1,1,K"],
            ["lines.csv, line 2, molecule: ", "far outside", "Keep it within"],
        ),
    ],
    ids=["table", "configuration", "collisions"],
)
def test_faults_exit_2_together_before_any_model(tmp_path, settings, rows, expected):
    result = toy.command("run", write(tmp_path, settings, lines=[HEADER, *rows]))
    assert result.returncode == 2
    assert [words for words in expected if words not in result.stderr] == [], result.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["lines.csv", "run.toml"]
