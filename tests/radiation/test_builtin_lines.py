import json
import math
from pathlib import Path

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from hpcmcmc.cli.lines import lines
from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.molecules.catalogue import SHIPPED
from hpcmcmc.radiation.protocol import CONDITIONS, Spectra
from hpcmcmc.radiation.single import calculate_lines, thermal_ortho_para

CLOUD = {"temperature": 20, "h2_density": 1e4, "column": 1e13}


def command(molecule, *flags, **options):
    app = typer.Typer()
    app.command()(lines)
    words = [f"--{key.replace('_', '-')}={value}" for key, value in options.items()]
    result = CliRunner().invoke(app, [str(molecule), *flags, *words], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.mark.parametrize("geometry", ["sphere", "lvg", "slab"])
@pytest.mark.parametrize(("name", "typed"), [("HCN", "hcn"), ("SO", SHIPPED / "SO-pH2.dat")])
def test_json_agrees_with_spectralradex(name, typed, geometry):
    recorded = Path(__file__).with_name("test_builtin_reference.jsonl").read_text().splitlines()
    model = next(
        m for m in map(json.loads, recorded) if (m["molecule"], m["geometry"]) == (name, geometry)
    )
    given = dict(zip(CONDITIONS, model["conditions"], strict=True))
    options = {key: given[key] for key in ("temperature", "column", "background", "electrons")}
    options |= {"h2_density": given["para_h2"] + given["ortho_h2"], "width": given["line_width"]}
    rows = json.loads(command(typed, "--json", geometry=geometry, **options))
    assert rows[0]["frequency"] == pytest.approx({"HCN": 88.6316, "SO": 30.0016}[name], abs=1e-4)
    for key in ("t_r", "flux_k_km_s", "flux_erg", "t_ex", "tau"):
        ours = [rows[line][key] for line in model["lines"]]
        assert ours == pytest.approx(model[key], rel=0.01, abs=0)


def test_the_table_has_a_row_for_each_line():
    heading, first, *rest = command("CS", **CLOUD).splitlines()
    assert "T_R (K)" in heading and len(rest) == 29
    assert first.split()[0] == "48.990955" and first.endswith("1 - 0")
    assert float(first.split()[4]) == pytest.approx(calculate_lines("CS", **CLOUD)[0].t_r, rel=1e-3)


def test_a_maser_is_null_with_a_warning(caplog):
    options = {"temperature": 300, "h2_density": 1e6, "column": 4e14}
    first, second, *_ = json.loads(command("HCO+", "--json", **options))
    assert first["tau"] < -1 and first["t_r"] is first["flux_k_km_s"] is first["flux_erg"] is None
    assert second["t_r"] > 0
    assert "89.1885 GHz" in caplog.text


def test_thermal_ortho_para():
    expected = [9 * math.exp(-17.06), 9 * math.exp(-170.6 / 77), 3]
    assert thermal_ortho_para([10, 77, 300]) == pytest.approx(expected)


def test_ortho_para_is_thermal_unless_given():
    cloud = {**CLOUD, "temperature": 77}
    thermal = calculate_lines("CS", **cloud)
    assert thermal == calculate_lines("CS", **cloud, ortho_para=float(thermal_ortho_para(77)))
    assert thermal[1].t_r != calculate_lines("CS", **cloud, ortho_para=0)[1].t_r


def test_all_faults_are_reported_together():
    with pytest.raises(InputError) as caught:
        calculate_lines("H2CS", temperature=0, h2_density=-1, column=math.nan, ortho_para=-3)
    keys = {fault.key for fault in caught.value.faults}
    assert keys == {"temperature", "h2_density", "column", "ortho_para", ""}


def test_a_partner_is_needed():
    with pytest.raises(InputError, match="Give a density"):
        calculate_lines("CS", **{**CLOUD, "h2_density": 0}, helium=1e4)


def test_unused_partners_and_held_rates_are_pointed_out(caplog):
    calculate_lines("CS", **CLOUD)
    assert not caplog.text
    calculate_lines("OCS", **{**CLOUD, "temperature": 6}, helium=1e4)
    assert "helium" in caplog.text and "10 to 500 K" in caplog.text


def test_another_engines_failure_is_an_error():
    class Failing:
        def run(self, molecule, conditions):
            nothing = np.full((1, len(molecule.frequency)), np.nan)
            return Spectra(nothing, nothing, nothing, ("it timed out",))

    with pytest.raises(HpcmcmcError, match="it timed out"):
        calculate_lines("CS", **CLOUD, engine=Failing())
