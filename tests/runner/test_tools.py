"""check, mock, chi2 and crosscheck."""

import numpy as np
import pytest
import toy

import hpcmcmc
from hpcmcmc.runner.examples import examples


def table(path, column):
    return np.genfromtxt(path, delimiter=",", names=True, dtype=None, encoding="utf-8")[column]


def test_check_names_the_observation_that_no_model_reaches(problem):
    data = problem.parent / "abundances.csv"
    # The toy's HCO+ peaks at 7.9e-9, in a corner of the prior, and its OCS at 7.4e-9.
    data.write_text("species,phase,value,error\nHCO+,gas,7.9e-9,1e-11\nOCS,gas,9e-9,1e-10\n")
    outcome = hpcmcmc.check(problem, processes=1)
    assert [reach.label for reach in outcome.unreachable] == [outcome.observations[1].label]
    assert outcome.observations[1].highest == pytest.approx(1e-9 * np.exp(2))
    assert "OUT OF REACH" in outcome.text()
    assert {path.name for path in problem.parent.iterdir()} == {"run.toml", "abundances.csv"}


def test_check_bounds_the_cost_and_says_where_models_fail(problem):
    outcome = hpcmcmc.check(problem, ["chemistry.options.hot=14"], processes=1)
    assert outcome.failures.keys() == {"too hot"}
    assert outcome.failed_ranges["temperature"] == pytest.approx((14, 20), abs=0.5)
    assert outcome.cost.grid_integrations == 31 * 21
    assert hpcmcmc.run(problem, processes=1)[0].info.models["computed"] <= outcome.cost.integrations


def test_mock_data_scatter_about_the_truth_by_their_errors(problem, tmp_path):
    config = hpcmcmc.load_config(problem, [f"truth.{k}={v}" for k, v in toy.TRUTH.items()])
    exact = np.array(toy.abundances(**toy.TRUTH)[1:4])
    pulls = []
    for seed in range(60):
        data = (
            hpcmcmc.mock(config, tmp_path / str(seed), noise=0.1, seed=seed).parent
            / "abundances.csv"
        )
        assert table(data, "error") == pytest.approx(0.1 * exact, rel=1e-5, abs=0)
        pulls += list((table(data, "value") - exact) / (0.1 * exact))
    assert np.mean(pulls) == pytest.approx(0, abs=0.25) and np.std(pulls) == pytest.approx(
        1, abs=0.2
    )


def test_a_mock_is_seeded_runs_and_carries_its_truth(problem, tmp_path):
    first, again = (hpcmcmc.mock(problem, tmp_path / name, noise=0.05, seed=7) for name in "ab")
    assert (first.parent / "abundances.csv").read_text() == (
        again.parent / "abundances.csv"
    ).read_text()
    (run,) = hpcmcmc.run(first, ["sampler.steps=400"], processes=1)
    truth = [parameter.truth for parameter in run.info.parameters]
    assert np.median(run.chain[200:], axis=(0, 1)) == pytest.approx(truth, rel=0.4)
    with pytest.raises(hpcmcmc.InputError, match="exists already"):
        hpcmcmc.mock(problem, tmp_path / "a")


def test_a_quantity_measured_twice_is_simulated_twice(problem, tmp_path):
    data = "species,phase,value,error\nCO,gas,7e-5,1e-5\nCO,gas,9e-5,2e-5\n"
    (problem.parent / "abundances.csv").write_text(data)
    made = hpcmcmc.mock(problem, tmp_path / "mock", noise=0.1).parent / "abundances.csv"
    assert len(set(table(made, "value"))) == 2


@pytest.mark.parametrize(("example", "noise"), [("mock", 0.05), ("blind", 0.2)])
def test_the_shipped_mock_data_come_from_this_model(tmp_path, example, noise):
    shipped = examples()[example]
    made = hpcmcmc.mock(shipped / "run.toml", tmp_path, noise=noise, seed=1).parent
    (data,) = shipped.glob("*.csv")
    (fresh,) = made.glob("*.csv")
    assert table(fresh, "value") == pytest.approx(table(data, "value"), rel=0.02, abs=0)


@pytest.mark.parametrize("example", examples())
def test_every_example_is_valid(tmp_path, example):
    assert len(hpcmcmc.check(hpcmcmc.init(example, tmp_path), draws=0).free) >= 4


def test_chi2_finds_the_conditions_that_made_the_lines(tmp_path):
    path = hpcmcmc.init("l1544-ocs", tmp_path)
    truth = {"temperature": 12.5, "density": np.sqrt(5e4 * 1e7), "zeta": 1, "radius": 0.05}
    models = hpcmcmc.forward_models(path, truth, processes=1)
    rows = zip(table(tmp_path / "lines.csv", "frequency"), models.lines.values(), strict=True)
    lines = "".join(f"OCS,{frequency},{t[0]},{t[0] / 100},mK\n" for frequency, t in rows)
    (tmp_path / "lines.csv").write_text(f"molecule,frequency,value,error,unit\n{lines}")
    column = models.abundances["OCS"][0] * truth["density"] * 0.05 * 3.0857e18
    for columns in ({"ocs": column}, {}):
        (found,) = hpcmcmc.chi2_maps(path, columns)
        best = np.unravel_index(np.nanargmin(found.chi2), found.chi2.shape)
        assert found.temperatures[best[0]] == 12.5 and found.chi2[best] < 0.1
        assert found.columns[best] == pytest.approx(column, rel=0.01)
    assert toy.command("chi2", path, "--column", f"OCS={column}").returncode == 0
    assert len(table(tmp_path / "output/chi2.csv", "chi2")) == found.chi2.size


def test_chi2_fits_one_very_precise_line_everywhere(tmp_path):
    found = hpcmcmc.chi2_maps(hpcmcmc.init("l1544-sulphur", tmp_path))
    (cs,) = (each for each in found if each.molecule == "CS")
    assert cs.chi2.max() < 0.01 and "fit everywhere" in cs.best()


def test_crosscheck_measures_another_engines_shift(problem):
    hpcmcmc.run(problem, processes=1)
    outcome = hpcmcmc.crosscheck(problem, chemistry="toy:RicherChemistry", processes=1)
    grid, other = outcome.comparisons
    assert max(abs(shift.largest_dex) for shift in grid.shifts) < 1e-6
    assert [shift.dex for shift in other.shifts] == pytest.approx([np.log10(2)] * 3)
    assert [shift.sigmas for shift in other.shifts] == pytest.approx([20] * 3, rel=0.2)
    assert "+0.301" in outcome.text()
