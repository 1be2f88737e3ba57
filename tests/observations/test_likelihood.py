"""The likelihood, against SciPy's distributions and against direct integration."""

import pickle

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats

from hpcmcmc.observations.dataset import Signals

OCS = (72.97678, 85.1391, 97.30121, 109.4631, 121.62464)


def table(*rows):
    """Each row is value, error, telescope, calibration."""
    lines = (f"OCS,{frequency},K,{row}" for frequency, row in zip(OCS, rows, strict=False))
    return "\n".join(["molecule,frequency,unit,value,error,telescope,calibration", *lines])


@pytest.mark.parametrize("model_error", [0, 0.15])
def test_calibration_is_a_covariance_shared_by_one_telescope(tables, model_error):
    dataset = tables.read(
        table(
            "1.0,0.05,IRAM 30m,", "2.1,0.1,iram-30m,20%", "0.5,0.02,GBT,", "3,0.2,GBT,", "1,0.3,X,0"
        ),
        observations={"calibration": {"IRAM 30m": 0.1, "gbt": 0.05}},
    )
    values, errors = np.array([1, 2.1, 0.5, 3, 1]), np.array([0.05, 0.1, 0.02, 0.2, 0.3])
    model = np.array([1.2, 2.3, 0.45, 3.1, 0.2])
    iram, gbt = model * [0.1, 0.2, 0, 0, 0], model * [0, 0, 0.05, 0.05, 0]
    covariance = np.diag(errors**2 + (model_error * model) ** 2)
    covariance += np.outer(iram, iram) + np.outer(gbt, gbt)
    constant = stats.norm.logpdf(0, scale=errors).sum()
    expected = stats.multivariate_normal(model, covariance).logpdf(values) - constant
    assert tables.score(dataset, model, model_error) == approx(expected)
    point = model[None], np.array([model_error])
    chi2 = (values - model) @ np.linalg.solve(covariance, values - model)
    assert dataset.discrepancy(*point) == approx([chi2])
    assert dataset.residuals(*point)[0] == approx((model - values) / np.sqrt(np.diag(covariance)))


def test_limits_are_censored_measurements(tables):
    dataset = tables.read(table("<0.06,0.01,,", ">2,0.5,,", "<0.09,,,"))
    model = [0.07, 2.2, 0.01]
    expected = stats.norm.cdf(0.06, 0.07, 0.01) * stats.norm.sf(2, 2.2, 0.5)
    expected *= stats.norm.cdf(0.09, 0.01, 0.03)
    assert tables.score(dataset, model) == approx(np.log(expected))
    assert dataset.residuals(np.array([model, [0, 1, 0]]), np.zeros(2)) == approx(
        np.array([[1, 0, 0], [0, -2, 0]])
    )
    assert tables.score(dataset, [1e3, 2.2, 0.01]) == approx(-0.5 * (999.94 / 0.01) ** 2)


@pytest.mark.parametrize("count", [3, 5])
@pytest.mark.parametrize("model_error", [0, 0.1])
def test_limits_share_their_telescopes_calibration(tables, count, model_error):
    rows = ["1,0.05", "2,0.2", "<0.3,0.05", ">4,0.1", "<0.1,0.03"][:count]
    dataset = tables.read(table(*(f"{row},A,0.2" for row in rows)))
    model = np.array([1.2, 2.2, 0.4, 4.6, 0.08])
    errors = np.array([0.05, 0.2, 0.05, 0.1, 0.03])
    noise = np.hypot(errors, model_error * model)

    def given(gain):
        measured = stats.norm(gain * model, noise)
        values = np.array([1, 2, 0.3, 4, 0.1])
        density, below = measured.pdf(values) / stats.norm.pdf(0, 0, errors), measured.cdf(values)
        factors = [*density[:2], below[2], 1 - below[3], below[4]]
        return stats.norm.pdf(gain, 1, 0.2) * np.prod(factors[:count])

    expected = integrate.quad(given, 0.2, 1.8, points=[0.85])[0]
    assert tables.score(dataset, model[:count], model_error) == approx(np.log(expected), rel=1e-6)


def test_a_failed_model_is_impossible(tables):
    dataset = tables.read(
        table("1,0.1,,", "<1,0.1,,", "1,0.1,A,0.1", "<1,0.1,A,0.1", "<1,0.2,A,0.1")
    )
    predicted = np.where(np.eye(5), np.nan, 1.0)
    for model_error in (0, 0.1):
        assert (dataset.log_likelihood(predicted, np.full(5, model_error)) == -np.inf).all()


def test_simulated_data_follow_the_likelihood(tables):
    dataset = tables.read(table("1,0.05,A,0.1", "2,0.1,A,0.1", "3,0.1,B,0.2"))
    model, model_error = np.tile([1.0, 2, 3], (40_000, 1)), np.full(40_000, 0.03)
    values = dataset.simulate(model, model_error, np.random.default_rng(1))
    expected = [[0.0134, 0.02, 0], [0.02, 0.0536, 0], [0, 0, 0.3781]]
    assert np.cov(values.T) == approx(np.array(expected), rel=0.03, abs=2e-3)
    chi2 = dataset.discrepancy(model, model_error, values)
    assert stats.kstest(chi2, stats.chi2(3).cdf).pvalue > 0.01


def test_a_replicated_limit_is_scored_on_the_side_where_it_fell(tables):
    dataset = tables.read(table("<0.3,0.1,,"))
    scores = dataset.discrepancy(np.full((2, 1), 0.2), np.zeros(2), np.array([[0.1], [0.35]]))
    assert scores == approx(-2 * np.log([stats.norm.cdf(1), stats.norm.sf(1)]))


def busy_tables(rng):
    lines = [
        f"{rng.choice(['CS,97.98095,K', 'OCS,60..200,K km/s', 'OCS,72.97678/85.1391,Jy km/s'])},"
        f"{rng.choice(['', '', '<', '>'])}{rng.uniform(1, 2)},{rng.uniform(0.1, 1)},"
        f"{rng.uniform(5, 30)},{rng.choice(['A,0.1', 'B,0.2', ','])}"
        for _ in range(60)
    ]
    units = ("H", "H2", "1e22 cm-2")
    return lines, [f"CO,{rng.uniform(0.1, 0.5)},0.1,{rng.choice(units)}" for _ in range(12)]


def test_no_bit_depends_on_the_order_of_rows_or_on_the_batch(tables):
    rng = np.random.default_rng(2)
    lines, abundances = busy_tables(rng)
    datasets = [
        tables.read(
            "\n".join(
                ["molecule,frequency,unit,value,error,beam,telescope,cal", *rng.permutation(lines)]
            ),
            "\n".join(["species,value,error,unit", *rng.permutation(abundances)]),
        )
        for _ in range(2)
    ]
    first, second = datasets[0], pickle.loads(pickle.dumps(datasets[1]))
    assert (first.fingerprint, first.transitions) == (second.fingerprint, second.transitions)
    assert set(first.rows) == set(second.rows) and len({r.label for r in first.rows}) == 72
    t_r, x = rng.random((16, 2, len(first.transitions))), rng.random((16, 2, 2))
    names = ("density", "radius", "line_width", "filling_factor", "source_size")
    parameters = {name: rng.uniform(1, 10, (16, 2)) for name in names}
    model_error = rng.choice([0, 0.1], 16)

    def score(dataset, part):
        signals = Signals(t_r[part], x[part], {k: v[part] for k, v in parameters.items()})
        return dataset.log_likelihood(dataset.predict(signals), model_error[part]).tolist()

    together = score(first, slice(None))
    assert np.isfinite(together).all()
    assert score(second, slice(None)) == together
    assert [score(first, slice(i, i + 1))[0] for i in range(16)] == together
