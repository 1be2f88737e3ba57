"""The sampling loop, on a chemistry with a closed form."""

import csv
import tomllib

import emcee
import numpy as np
import pytest
import toy

import hpcmcmc
from hpcmcmc.errors import HpcmcmcError, InputError, Stopped
from hpcmcmc.parallel.stopping import StopRequest
from hpcmcmc.storage.checkpoint import read_checkpoint


def run(path, *overrides, **options):
    (checkpoint,) = hpcmcmc.run(path, overrides, **{"processes": 1, **options})
    return checkpoint


def scaled(checkpoint, discard=300):
    density, temperature, zeta = checkpoint.chain[discard:].reshape(-1, 3).T
    return np.array([np.log10(density), temperature, np.log10(zeta)])


def exact_posterior():
    """Means and standard deviations by quadrature, with none of the package."""
    axes = np.linspace(5, 5.7, 90), np.linspace(9.5, 15, 90), np.linspace(-0.1, 0.55, 90)
    points = np.array(np.meshgrid(*axes)).reshape(3, -1)
    models = toy.abundances(10 ** points[0], points[1], 10 ** points[2])[1:4]
    data = toy.abundances(**toy.TRUTH)[1:4]
    weights = np.exp(
        -0.5 * sum(((m - d) / (0.05 * d)) ** 2 for m, d in zip(models, data, strict=True))
    )
    mean = np.average(points, axis=1, weights=weights)
    return mean, np.sqrt(np.average((points.T - mean) ** 2, axis=0, weights=weights))


@pytest.mark.parametrize("method", ["ensemble", "metropolis"])
def test_the_posterior_is_the_one_found_by_quadrature(problem, method):
    settings = ("sampler.steps=4000", "sampler.burn_in=300", "sampler.stop_early=false")
    samples = scaled(run(problem, *settings, f"sampler.method={method}"))
    mean, sigma = exact_posterior()
    assert np.abs((samples.mean(axis=1) - mean) / sigma).max() < 0.15
    assert samples.std(axis=1) == pytest.approx(sigma, rel=0.1)


def test_it_stops_once_converged_and_a_rerun_changes_nothing(problem):
    first = run(problem, "sampler.steps=50000", "sampler.effective_size=300")
    saved = (problem.parent / "output/chain.h5").read_bytes()
    again = run(problem, "sampler.steps=50000", "sampler.effective_size=300")
    assert len(again.chain) == len(first.chain) < 10_000
    assert (problem.parent / "output/chain.h5").read_bytes() == saved


@pytest.mark.parametrize("grid", ["coarse", "none"])
def test_a_warm_cache_gives_the_same_chain_and_computes_nothing(problem, grid):
    cold = run(problem, f"sampler.grid={grid}")
    warm = run(problem, f"sampler.grid={grid}", "output=again")
    assert np.array_equal(cold.chain, warm.chain) and np.array_equal(cold.log_prob, warm.log_prob)
    assert cold.info.models["computed"] >= warm.info.models["cached"] > 0
    assert warm.info.models["computed"] == 0


@pytest.mark.parametrize("polls", [1, 9, 150, 260])
@pytest.mark.parametrize("method", ["ensemble", "metropolis"])
def test_a_stop_at_any_moment_continues_to_the_same_chain(problem, monkeypatch, polls, method):
    chosen = (f"sampler.method={method}", "sampler.steps=300")
    whole = run(problem, *chosen, "output=whole", "cache=other")
    calls = iter(range(10**9))

    def check(_):
        if next(calls) >= polls:
            raise Stopped("Stopped.")

    with monkeypatch.context() as patch, pytest.raises(Stopped, match="Saved at step"):
        patch.setattr(StopRequest, "check", check)
        run(problem, *chosen)
    assert np.array_equal(run(problem, *chosen).chain, whole.chain)


def test_more_steps_extend_the_chain(problem):
    whole = run(problem, "output=whole")
    run(problem, "sampler.steps=25")
    assert np.array_equal(run(problem).chain, whole.chain)


def test_forgetting_held_nodes_changes_nothing(problem, monkeypatch):
    whole = run(problem, "output=whole")
    monkeypatch.setattr("hpcmcmc.model.interpolation._HELD_BYTES", 5000)
    assert np.array_equal(run(problem).chain, whole.chain)


def test_emcee_opens_the_chain_in_physical_values(problem):
    checkpoint = run(problem)
    backend = emcee.backends.HDFBackend(str(problem.parent / "output/chain.h5"), read_only=True)
    assert np.array_equal(backend.get_chain(), checkpoint.chain)
    assert np.median(backend.get_chain()[-1, :, 0]) == pytest.approx(2e5, rel=0.5)


def test_the_resolved_configuration_has_every_default_and_runs(problem):
    first = run(problem)
    resolved = problem.parent / "output/resolved.toml"
    assert tomllib.loads(resolved.read_text())["parameters"]["radius"] == 0.05
    assert np.array_equal(run(resolved, "output=again").chain, first.chain)


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("parameters.uv=2", "parameters.uv: was 1.0; is now 2.0"),
        ("parameters.zeta.max=5", "parameters.zeta"),
        ("sampler.seed=2", "sampler.seed"),
        ("sampler.walkers=14", "sampler.walkers"),
        ("chemistry.options.version=2", "chemistry.options"),
        ("priors.av.max=30", "priors.av"),
    ],
)
def test_a_changed_problem_is_refused_by_name(problem, change, named):
    before = run(problem, "sampler.steps=5")
    with pytest.raises(InputError) as raised:
        run(problem, change)
    assert named in str(raised.value)
    assert np.array_equal(read_checkpoint(problem.parent / "output/chain.h5").chain, before.chain)


def test_changed_data_are_refused_but_reordered_rows_are_not(problem):
    whole = run(problem, "output=whole")
    run(problem, "sampler.steps=5")
    table = problem.parent / "abundances.csv"
    header, *rows = table.read_text().splitlines()
    table.write_text("\n".join([header, *rows[1:]]))
    with pytest.raises(InputError, match="the observations"):
        run(problem)
    table.write_text("\n".join([header, *reversed(rows)]))
    assert np.array_equal(run(problem).chain, whole.chain)


def test_restart_sets_the_output_aside_and_keeps_the_cache_and_users_files(problem):
    first = run(problem, "output=.")
    second = run(problem, "output=.", restart=True)
    (old,) = problem.parent.glob("before-*/chain.h5")
    assert np.array_equal(read_checkpoint(old).chain, first.chain)
    assert second.info.models["computed"] == 0
    assert problem.exists()


def test_failed_models_are_counted_with_reason_and_parameters(problem):
    for output in ("cold", "warm"):
        checkpoint = run(problem, "chemistry.options.hot=14", f"output={output}")
        assert checkpoint.info.models["failed"] >= len(checkpoint.info.failures) > 0
        assert {failure.reason for failure in checkpoint.info.failures} == {"too hot"}
        assert min(f.parameters["temperature"] for f in checkpoint.info.failures) == 14.5
        assert checkpoint.chain[..., 1].max() <= 14


def test_a_prior_with_no_model_says_why(problem):
    with pytest.raises(HpcmcmcError, match="too hot"):
        run(problem, "chemistry.options.hot=1")


def test_informed_starts_lie_near_the_data(problem):
    hpcmcmc.fill_cache(problem, processes=1)
    informed = run(problem, "sampler.start=informed", "sampler.steps=1")
    random = run(problem, "sampler.steps=1", "output=random")
    assert informed.log_prob.min() > np.median(random.log_prob)
    assert np.abs(informed.chain[0, :, 1] - toy.TRUTH["temperature"]).max() < 3


def test_informed_starts_fall_back_on_random_ones(problem):
    assert np.isfinite(run(problem, "sampler.start=informed", "sampler.steps=1").log_prob).all()


def test_each_source_is_fitted_alone_on_one_cache(tmp_path):
    path = toy.write_problem(tmp_path, sources=("core A", "../=B"))
    first, second = hpcmcmc.run(path, ["sampler.steps=400"], processes=1)
    by_name = {c.info.source: np.median(c.chain[200:, :, 2]) for c in (first, second)}
    assert by_name == pytest.approx({"core A": 1.7, "../=B": 3.4}, rel=0.15)
    assert second.info.models["computed"] < first.info.models["computed"] / 2
    assert len(list((tmp_path / "output/sources").glob("*/chain.h5"))) == 2
    assert len(list(csv.DictReader((tmp_path / "output/results.csv").open()))) == 2


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("parameters.line_width={min=0.1,max=1}", "line_width: This changes nothing"),
        ("molecules.C18O.isotope_ratio={min=100,max=900}", "changes nothing"),
        ("parameters={}", "Nothing is free"),
        ("observations={}", "There are no data"),
        ("sampler.walkers=4", "too few"),
        ("chemistry.cloud=static", "needs an age"),
        ("chemistry.engine=bultin", "Did you mean builtin?"),
        ("chemistry.engine=no.such:thing", "Cannot load"),
        ("chemistry.engine=builtins:repr", "lacks species"),
        ("truth.densty=3", "Did you mean density?"),
    ],
)
def test_a_senseless_run_is_refused_before_anything_is_written(problem, change, expected):
    with pytest.raises(InputError) as raised:
        run(problem, change)
    assert expected in str(raised.value) and "run.toml" in str(raised.value)
    assert {path.name for path in problem.parent.iterdir()} == {"run.toml", "abundances.csv"}
