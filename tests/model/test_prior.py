import numpy as np
import pytest
from scipy import stats

from hpcmcmc.config.load import parse_config
from hpcmcmc.errors import InputError
from hpcmcmc.model.prior import Prior
from hpcmcmc.model.space import Space

DENSITY = {"min": 1e4, "max": 1e7}


def prior_of(parameters, **sections):
    config = parse_config(
        {"chemistry": {"network": "starter"}, "parameters": parameters, **sections}
    )
    space = Space(config, {})
    return space, Prior(config, space)


def draws(parameters, **sections):
    space, prior = prior_of(parameters, **sections)
    return space.physical(prior.draw(1000, np.random.default_rng(1)))


@pytest.mark.parametrize(
    ("more", "reference"),
    [
        ({}, stats.loguniform(0.1, 10)),
        ({"scale": "linear"}, stats.uniform(0.1, 9.9)),
        ({"prior": "uniform"}, stats.uniform(0.1, 9.9)),
        ({"prior": "log-uniform"}, stats.loguniform(0.1, 10)),
        ({"prior": "normal", "mean": 1, "sigma": 2}, stats.truncnorm(-0.45, 4.5, 1, 2)),
        (
            {"prior": "log-normal", "mean": 2, "sigma": 0.1},
            stats.lognorm(0.1 * np.log(10), scale=2),
        ),
    ],
)
def test_each_prior_has_its_distribution(more, reference):
    sample = draws({"zeta": {"min": 0.1, "max": 10, **more}})[:, 0]
    assert stats.kstest(sample, reference.cdf).pvalue > 0.01


def test_a_measured_column_density():
    _, prior = prior_of(
        {"density": DENSITY, "radius": 0.01},
        priors={"column_density": {"value": 4.4e22, "error": 1e22}},
    )
    assert prior.log_density(np.array([[1e6]])) == pytest.approx(-0.5 * (4.4 - 3.08568) ** 2, 1e-5)


def test_limits_on_extinction_count_the_edge():
    density = draws({"density": DENSITY, "radius": 0.01}, priors={"av": {"min": 4, "max": 12}})
    assert density.min() == pytest.approx(2 * 1.6e21 / 3.08568e16, rel=0.02)
    assert density.max() == pytest.approx(10 * 1.6e21 / 3.08568e16, rel=0.02)


def test_limits_that_nothing_meets_are_refused():
    with pytest.raises(InputError, match="priors: Almost nothing"):
        draws({"density": DENSITY}, priors={"column_density": {"max": 1e10}})


def test_components_that_could_swap_are_ordered():
    first, second = draws({"density": DENSITY}, second_component={"density": DENSITY}).T
    assert (first < second).all()


def test_distinct_components_are_ordered_only_on_request():
    second = {"density": DENSITY, "temperature": 30}
    free = draws({"density": DENSITY}, second_component=second)
    assert (free[:, 0] < free[:, 1]).mean() == pytest.approx(0.5, abs=0.06)
    ordered = draws({"density": DENSITY}, second_component=second, priors={"order": "density"})
    assert (ordered[:, 0] < ordered[:, 1]).all()


def test_the_second_component_shares_what_it_does_not_set():
    space, _ = prior_of({"density": DENSITY, "zeta": 3}, second_component={"temperature": 30})
    first, second = (
        dict(zip(space.quantities, c, strict=True)) for c in space.clouds(np.array([[2e5]]))[0]
    )
    assert (first["density"], first["zeta"], first["temperature"]) == (2e5, 3, 10)
    assert (second["density"], second["zeta"], second["temperature"]) == (2e5, 3, 30)
