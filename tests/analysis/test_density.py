import numpy as np
import pytest
from scipy import stats

from hpcmcmc.analysis.density import ONE_SIGMA, TWO_SIGMA, joint, marginal, threshold
from hpcmcmc.analysis.modes import main_mode

SIZE = 40_000
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def mixture(*parts):
    """The density on a fine grid, and samples, of (weight, distribution) pairs."""
    x = np.linspace(0, 1, 200_001)
    samples = [law.rvs(int(w * SIZE), random_state=i) for i, (w, law) in enumerate(parts)]
    return x, sum(weight * law.pdf(x) for weight, law in parts), np.concatenate(samples)


def exact_region(x, density, mass):
    ordered = np.sort(density)[::-1]
    level = ordered[np.searchsorted(np.cumsum(ordered) / ordered.sum(), mass)]
    inside = np.flatnonzero(density >= level)
    return [(x[r[0]], x[r[-1]]) for r in np.split(inside, np.flatnonzero(np.diff(inside) > 1) + 1)]


@pytest.mark.parametrize(
    "parts",
    [
        [(1, stats.norm(0.5, 0.05))],
        [(1, stats.norm(0.5, 0.0005))],
        [(1, stats.truncexpon(10, 0, 0.1))],
        [(1, stats.beta(2, 1))],
        [(1, stats.beta(2, 5))],
        [(0.6, stats.norm(0.25, 0.03)), (0.4, stats.norm(0.75, 0.03))],
        [(0.3, stats.norm(0.2, 0.002)), (0.7, stats.norm(0.6, 0.08))],
        [(1 / 6, stats.norm(centre, 0.02)) for centre in (np.arange(6) + 0.5) / 6],
    ],
    ids=["normal", "narrow", "edge", "ramp", "skewed", "two", "spike", "comb"],
)
@pytest.mark.parametrize("mass", [ONE_SIGMA, TWO_SIGMA])
def test_regions_match_analytic_ones(parts, mass):
    x, density, samples = mixture(*parts)
    found = marginal(samples, 0, 1, SIZE)
    exact, region = np.array(exact_region(x, density, mass)), np.array(found.region(mass))
    assert region.shape == exact.shape
    assert (np.abs(region - exact) < 0.04 * np.diff(exact)).all()
    assert found.density @ np.diff(found.edges) == pytest.approx(1)


def test_normal_region_is_one_sigma_either_side(rng):
    found = marginal(rng.normal(3, 2, SIZE), -50, 50, SIZE)
    assert found.region()[0] == pytest.approx((1, 5), abs=0.06)
    assert found.width() == pytest.approx(4, rel=0.02)


def test_flat_posterior_stays_flat_up_to_the_edges(rng):
    # Noise alone places the region of a flat posterior, so take several.
    found = [marginal(rng.random(SIZE), 0, 1, SIZE) for _ in range(8)]
    assert found[0].density == pytest.approx(1, abs=0.04)
    assert np.mean([one.width() for one in found]) == pytest.approx(ONE_SIGMA, abs=0.005)


def test_repeated_samples_make_no_false_modes(rng):
    samples = np.repeat(0.2 + 0.5 * rng.random(1500) ** 2 + rng.normal(0, 0.01, 1500), 50)
    assert len(marginal(samples, 0, 1, 1500).region()) == 1


@pytest.mark.parametrize("value", [0.0, 0.3, 1.0])
def test_samples_that_never_moved(value):
    ((low, high),) = marginal(np.full(10, value), 0, 1, 0).region()
    assert (low, high) == pytest.approx((value, value), abs=1e-6)


def test_joint_region_has_the_area_of_the_gaussians_ellipse(rng):
    covariance = np.array([[1, 1.6], [1.6, 4]])
    x, y = rng.multivariate_normal([0, 0], covariance, SIZE).T
    across, up, density, counts = joint(x, y, *(marginal(v, -50, 50, SIZE) for v in (x, y)))
    cells = (density >= threshold(density, counts, ONE_SIGMA)).sum()
    ellipse = np.pi * stats.chi2(2).ppf(ONE_SIGMA) * np.sqrt(np.linalg.det(covariance))
    assert cells * np.diff(across)[0] * np.diff(up)[0] == pytest.approx(ellipse, rel=0.03)


def test_joint_rows_are_the_second_parameter(rng):
    x, y = rng.random(SIZE), rng.beta(5, 1, SIZE)
    density = joint(x, y, marginal(x, 0, 1, SIZE), marginal(y, 0, 1, SIZE))[2]
    assert density[-1].sum() > 100 * density[0].sum()


@pytest.mark.parametrize("dimensions", [1, 4, 9])
def test_one_gaussian_is_one_mode(rng, dimensions):
    samples = rng.standard_normal((SIZE, dimensions))
    mode = samples[main_mode(samples, -(samples**2).sum(axis=1) / 2)]
    assert len(mode) == pytest.approx(0.35 * SIZE, abs=2)
    # The variance of a Gaussian inside the ellipsoid that holds 35% of it.
    variance = stats.chi2(dimensions + 2).cdf(stats.chi2(dimensions).ppf(0.35)) / 0.35
    assert mode.var(axis=0) == pytest.approx(variance, rel=0.06)


def test_the_heavier_of_two_modes_among_unconstrained_parameters(rng):
    """The lighter mode has the higher peak, and seven parameters are noise."""
    heavy, light = (stats.multivariate_normal([c, c], s**2) for c, s in ((0.3, 0.02), (0.7, 0.007)))
    known = np.vstack([heavy.rvs(9000, rng), light.rvs(1000, rng) * 0.8 + 0.14])
    log_prob = np.logaddexp(np.log(0.9) + heavy.logpdf(known), np.log(0.2) + light.logpdf(known))
    assert known[log_prob.argmax(), 0] > 0.5
    mode = known[main_mode(np.hstack([known, rng.random((10_000, 7))]), log_prob)]
    assert mode.mean(axis=0) == pytest.approx(0.3, abs=0.002)


def test_parallel_ridges_are_two_modes(rng):
    along, across = rng.random(6000), rng.normal(0, 0.003, 6000)
    upper = np.arange(6000) < 2000
    samples = np.column_stack([along, along + across + 0.1 * upper])
    assert not upper[main_mode(samples, -(across**2))].any()


def test_a_walker_stuck_at_the_best_point_is_the_mode():
    samples = np.random.default_rng(1).random((1000, 4))
    samples[:400] = samples[0]
    assert main_mode(samples, -np.abs(samples - samples[0]).sum(axis=1)).tolist() == [*range(400)]
