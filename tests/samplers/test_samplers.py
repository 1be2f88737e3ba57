import numpy as np
import pytest
from scipy import stats

from hpcmcmc.analysis.convergence import diagnose
from hpcmcmc.config.schema import SamplerSettings
from hpcmcmc.errors import InputError
from hpcmcmc.samplers.ensemble import EnsembleSampler
from hpcmcmc.samplers.metropolis import MetropolisSampler

KINDS = {
    "de": {"moves": {"de": 1.0}},
    "snooker": {"moves": {"snooker": 1.0}},
    "stretch": {"moves": {"stretch": 1.0}},
    "mixture": {"moves": {"mixture": 1.0}},
    "default": {},
    "metropolis": {"method": "metropolis"},
}
BOTH = ["default", "metropolis"]


def make(kind, burn_in=500, **more):
    settings = SamplerSettings(**KINDS[kind], burn_in=burn_in, **more)
    return (MetropolisSampler if kind == "metropolis" else EnsembleSampler)(settings)


def in_cube(density):
    return lambda x: np.where(((x >= 0) & (x <= 1)).all(axis=1), density(x), -np.inf)


def mixture(*modes):
    """Round Gaussians, each as (weight, centre, sigma)."""

    def density(x):
        terms = [
            np.log(weight) - x.shape[1] * np.log(sigma) - (((x - centre) / sigma) ** 2).sum(1) / 2
            for weight, centre, sigma in modes
        ]
        return np.logaddexp.reduce(terms)

    return in_cube(density)


def uniform(walkers, dimensions):
    return np.random.default_rng(0).random((walkers, dimensions))


def sample(sampler, target, start, steps):
    state = sampler.start(target, start)
    chain = np.empty((steps, *start.shape))
    for step in range(steps):
        state = sampler.advance(target, state)
        chain[step] = state.position
    return chain, state


def assert_mean(series, expected, precision):
    """Within four standard errors, which must be small enough to mean something."""
    batches = series.reshape(20, -1).mean(axis=1)
    error = batches.std(ddof=1) / np.sqrt(20)
    assert error < precision
    assert abs(batches.mean() - expected) < 4 * error


@pytest.mark.parametrize("kind", KINDS)
def test_known_distribution(kind):
    """A correlated Gaussian, an exponential against one edge, and a ramp against the other."""
    covariance = np.array([[0.06**2, 0.7 * 0.06 * 0.03], [0.7 * 0.06 * 0.03, 0.03**2]])
    whiten = np.linalg.inv(np.linalg.cholesky(covariance)).T
    target = in_cube(
        lambda x: (
            -(((x[:, :2] - 0.5) @ whiten) ** 2).sum(axis=1) / 2
            - x[:, 2] / 0.1
            + np.log(np.abs(x[:, 3]))
        )
    )
    chain = sample(make(kind), target, uniform(200, 4), 3000)[0][1000:]
    white = (chain[..., :2] - 0.5) @ whiten
    for axis in (0, 1):
        assert_mean(white[..., axis], 0, 0.025)
        assert_mean(white[..., axis] ** 2, 1, 0.025)
    assert_mean(white.prod(axis=-1), 0, 0.025)
    for values, law in (
        (chain[..., 2], stats.truncexpon(10, 0, 0.1)),
        (chain[..., 3], stats.beta(2, 1)),
    ):
        for share in (0.1, 0.5, 0.9):
            assert_mean(values < law.ppf(share), share, 0.012)


@pytest.mark.parametrize("kind", KINDS)
def test_one_parameter_with_the_fewest_walkers(kind):
    chain, _ = sample(make(kind), mixture((1, 0.5, 0.01)), uniform(6, 1), 3000)
    assert_mean(((chain[500:] - 0.5) / 0.01) ** 2, 1, 0.07)


@pytest.mark.parametrize("kind", [*BOTH, "de", "mixture"])
def test_two_separated_modes_get_their_weights(kind):
    target = mixture((0.75, 0.25, 0.03), (0.25, 0.75, 0.02))
    chain, _ = sample(make(kind), target, uniform(100, 2), 5000)
    assert_mean(chain[1000:, :, 0] > 0.5, 0.25, 0.012)


@pytest.mark.parametrize("kind", BOTH)
def test_chain_follows_from_the_seed_and_the_state_alone(kind):
    target, start = mixture((1, 0.5, 0.01)), uniform(12, 3)
    outside = np.random.get_state()[1].copy()
    whole, _ = sample(make(kind, burn_in=50, steps=80), target, start, 80)
    assert (np.random.get_state()[1] == outside).all()

    state = make(kind, burn_in=50).start(target, start)
    for expected in whole:
        sampler = make(kind, burn_in=50, steps=7)
        sampler.advance(target, state)  # a step that was interrupted, and is taken again
        state = sampler.advance(target, state)
        assert (state.position == expected).all()
        assert (state.log_prob == target(state.position)).all()
    assert (sample(make(kind, burn_in=50, seed=2), target, start, 80)[0] != whole).any()


def test_mixture_speeds_up_a_curved_ridge_and_keeps_it_exact():
    """Uniform along a parabola, and Gaussian across it."""

    def across(x):
        return (x[..., 1] - 0.2 - 2 * (x[..., 0] - 0.5) ** 2) / 0.004

    target = in_cube(lambda x: -(across(x) ** 2) / 2)
    plain, mixed = (sample(make(k), target, uniform(32, 3), 3500)[0] for k in ("de", "mixture"))
    assert_mean(across(mixed[500:]) ** 2, 1, 0.02)
    assert_mean(np.abs(mixed[500:, :, 0] - 0.5) > 0.4, 0.2, 0.01)
    slow, fast = (diagnose(chain, "ensemble", 500, 1).tau.max() for chain in (plain, mixed))
    assert fast < slow / 4


def test_modes_of_very_different_sizes_get_their_weights():
    """Half the walkers start in each, and no difference of walkers leads from one to the other."""
    start = two_camps(16)
    chain, _ = sample(make("mixture"), mixture((0.2, 0.2, 0.003), (0.8, 0.8, 0.03)), start, 3500)
    assert_mean(chain[500:, :, 0] > 0.5, 0.8, 0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("burn_in", [0, 1, 3, 11])
def test_mixture_with_next_to_no_burn_in(burn_in):
    for start in (uniform(6, 3), np.full((6, 3), 0.5)):
        _, state = sample(make("mixture", burn_in=burn_in), mixture((1, 0.5, 0.1)), start, 30)
        assert np.isfinite(state.tuning).all()


def test_order_of_moves_does_not_matter():
    chains = [
        sample(
            EnsembleSampler(SamplerSettings(moves=moves)), mixture((1, 0.5, 0.1)), uniform(8, 2), 20
        )[0]
        for moves in ({"de": 1.0, "stretch": 2.0}, {"stretch": 2.0, "de": 1.0})
    ]
    assert (chains[0] == chains[1]).all()


@pytest.mark.parametrize("kind", BOTH)
def test_tuning_ends_with_the_burn_in(kind):
    tunings = [
        sample(make(kind, burn_in=40), mixture((1, 0.5, 0.01)), uniform(8, 2), steps)[1].tuning
        for steps in (39, 40, 90)
    ]
    assert (tunings[0] != tunings[1]).any()
    assert (tunings[1] == tunings[2]).all()


def test_metropolis_proposes_the_papers_mixture():
    proposals = []

    def reject(x):
        proposals.append(x)
        return np.where((x == 0.5).all(axis=1), 0.0, -np.inf)

    sample(make("metropolis", burn_in=0), reject, np.full((5000, 1), 0.5), 1)
    laws = [(0.4, stats.norm(0.5, 0.03)), (0.4, stats.norm(0.5, 0.15)), (0.2, stats.uniform())]
    result = stats.kstest(proposals[1][:, 0], lambda x: sum(w * law.cdf(x) for w, law in laws))
    assert result.pvalue > 0.01


def test_metropolis_tunes_to_very_different_widths():
    sigma = np.array([1e-3, 1e-2, 1e-1])
    target = in_cube(lambda x: -(((x - 0.5) / sigma) ** 2).sum(axis=1) / 2)
    chain, _ = sample(make("metropolis"), target, uniform(8, 3), 6000)
    assert diagnose(chain, "metropolis", 500, 1000).converged


@pytest.mark.parametrize(("walkers", "dimensions"), [(5, 1), (17, 9)])
def test_too_few_walkers(walkers, dimensions):
    with pytest.raises(InputError, match=rf"sampler.walkers.*at least {walkers + 1}"):
        make("default").start(mixture((1, 0.5, 0.1)), uniform(walkers, dimensions))


def test_no_moves():
    with pytest.raises(InputError, match=r"sampler\.moves"):
        EnsembleSampler(SamplerSettings(moves={}))


def two_camps(strays, spread=0.002):
    start = 0.2 + spread * (uniform(32, 4) - 0.5)
    start[:strays] += 0.6
    return start


@pytest.mark.parametrize("strays", [1, 16, 31])
def test_walkers_in_a_negligible_mode_are_rescued(strays):
    target = mixture((1, 0.2, 0.002), (1e-8, 0.8, 0.002))
    chain, _ = sample(make("stretch"), target, two_camps(strays), 1500)
    assert (chain[500:] < 0.5).all()
    # The rescued walkers span every direction again.
    variances = np.linalg.eigvalsh(np.cov(chain[500:].reshape(-1, 4).T))
    assert variances == pytest.approx(0.002**2, rel=0.3)


def test_no_rescue_without_a_burn_in():
    target = mixture((1, 0.2, 0.002), (1e-8, 0.8, 0.002))
    chain, _ = sample(make("stretch", burn_in=0), target, two_camps(1), 600)
    assert (chain[:, 0] > 0.5).all()


@pytest.mark.filterwarnings("error")
def test_walkers_among_failed_models_are_rescued():
    peak = mixture((1, 0.2, 0.002))
    _, state = sample(
        make("default"), lambda x: np.where(x[:, 0] < 0.21, peak(x), -np.inf), two_camps(1), 500
    )
    assert np.isfinite(state.log_prob).all()


@pytest.mark.parametrize("second", [(0.1, 0.8, 0.002), (1, 0.8, 0.05)], ids=["light", "broad"])
def test_a_real_second_mode_keeps_its_walkers(second):
    """The broad mode's density is e^13 below the other's, though it holds half the mass."""
    start = two_camps(12)
    start[:12] = 0.8 + second[2] * np.random.default_rng(1).standard_normal((12, 4))
    chain, _ = sample(make("stretch"), mixture((1, 0.2, 0.002), second), start, 500)
    assert (chain[-1, :, 0] > 0.5).sum() >= 6


@pytest.mark.filterwarnings("error")
def test_snooker_takes_walkers_that_coincide():
    start = np.repeat(uniform(4, 2), 3, axis=0)
    assert np.isfinite(sample(make("snooker"), mixture((1, 0.5, 0.2)), start, 50)[0]).all()
