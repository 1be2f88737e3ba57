import numpy as np
import pytest
from scipy.signal import lfilter

from hpcmcmc.analysis.convergence import diagnose, split_r_hat

METHODS = ["ensemble", "metropolis"]
pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def autoregressive(tau, steps, walkers=32, dimensions=2, seed=0):
    """Unit variance, and exactly the integrated autocorrelation time asked for."""
    memory = (tau - 1) / (tau + 1)
    noise = np.random.default_rng(seed).standard_normal((steps, walkers, dimensions))
    noise[1:] *= np.sqrt(1 - memory**2)
    return lfilter([1], [1, -memory], noise, axis=0)


@pytest.mark.parametrize(("tau", "steps"), [(1, 900), (5, 900), (5, 40_000), (200, 40_000)])
def test_autocorrelation_time_is_the_analytic_one(tau, steps):
    found = diagnose(autoregressive(tau, steps), "ensemble", 100, 1000)
    assert found.tau == pytest.approx(tau, rel=0.15)
    assert found.ess == pytest.approx((steps - found.discard) * 32 / found.tau)
    assert found.converged
    assert found.r_hat is None
    assert 100 <= found.discard < steps / 3


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_split_r_hat_agrees_with_arviz():
    arviz = pytest.importorskip("arviz")
    chain = autoregressive(30, 201, 4, 1)
    assert split_r_hat(chain)[0] == pytest.approx(arviz.rhat(chain[..., 0].T, method="split"))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("burn_in", [0, 10, 500])
@pytest.mark.parametrize("steps", [0, 1, 2, 11, 16, 17, 33, 501, 517])
def test_short_chains(method, burn_in, steps):
    found = diagnose(autoregressive(30, steps + 1)[:steps], method, burn_in, 10)
    assert not found.converged
    assert found.reasons
    assert 0 <= found.discard < max(steps, 1)
    assert not np.isnan([found.tau, found.ess]).any()


def test_burn_in_is_never_converged():
    found = diagnose(autoregressive(1, 5000), "ensemble", 5000, 10)
    assert found.reasons == ("The run is still in its burn-in: 5,000 of 5,000 steps.",)


def test_effective_size_is_needed():
    found = diagnose(autoregressive(10, 2000), "ensemble", 0, 10_000)
    assert len(found.reasons) == 1
    assert "effective sample size" in found.reasons[0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("fault", ["stuck", "apart", "two modes", "drift", "constant"])
@pytest.mark.parametrize("seed", range(3))
def test_faulty_chains_do_not_pass(method, fault, seed):
    chain = autoregressive(10, 4000, seed=seed)
    assert diagnose(chain, method, 0, 1000).converged
    match fault:
        case "stuck":
            chain[:, 0] = 0
        case "apart":
            chain[:, 0, 1] += 2
        case "two modes":
            chain[:, :16, 0] += 5
        case "drift":
            chain[..., 0] += np.linspace(0, 3, 4000)[:, None]
        case "constant":
            chain[..., 1] = 0.1
    assert not diagnose(chain, method, 0, 1000).converged


def test_chains_that_differ_only_in_spread():
    chain = autoregressive(5, 4000, 8)
    chain[:, :4] *= 3
    assert "R-hat" in diagnose(chain, "metropolis", 0, 1000).reasons[0]


def test_a_late_transient_is_discarded():
    chain = autoregressive(10, 4000)
    chain[:1200, :3] += 20
    found = diagnose(chain, "ensemble", 500, 1000)
    assert found.converged
    assert 1200 <= found.discard < 2000


def test_one_metropolis_chain():
    assert diagnose(autoregressive(5, 20_000, 1), "metropolis", 0, 1000).converged
