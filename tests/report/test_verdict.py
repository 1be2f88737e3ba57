from dataclasses import replace

import numpy as np
import pytest
from report.made_up import DENSITY, LINES, TEMPERATURE, checkpoint, free, peak

from hpcmcmc.report.summary import summarise
from hpcmcmc.storage.record import Failure


def finding(made, topic):
    return next(found for found in summarise(made).verdict.findings if found.topic == topic)


def second(draw):
    """The usual peak, with the last parameter drawn otherwise."""

    def both(rng, shape):
        unit = peak(rng, shape)
        unit[..., -1] = draw(rng, shape[:2])
        return unit

    return both


def test_a_sound_run_raises_no_doubt():
    verdict = summarise(checkpoint()).verdict
    assert verdict.level == "good"
    assert [found.level for found in verdict.findings] == ["good"] * 7


@pytest.mark.parametrize(("status", "remedy"), [("finished", "Raise"), ("stopped", "Run it again")])
def test_unconverged(status, remedy):
    verdict = summarise(checkpoint(steps=120, status=status)).verdict
    assert verdict.headline == "Do not use these estimates. The chain has not converged."
    assert remedy in verdict.findings[0].detail
    assert "constraint" not in [found.topic for found in verdict.findings]


def test_r_hat_only_for_independent_chains():
    assert "R-hat" in finding(checkpoint(method="metropolis"), "convergence").detail
    assert "R-hat" not in finding(checkpoint(), "convergence").detail


def test_one_component_does_not_fit():
    made = checkpoint(offset=np.array([0, -9, 4]))
    assert summarise(made).verdict.headline.endswith("One gas component does not fit the data.")
    detail = finding(made, "fit").detail
    assert "Worst: OCS 85.14 GHz (model 9.0 sigma too low) and OCS 97.3 GHz (model 4.0" in detail
    assert "[second_component]" in detail


def test_two_components_do_not_fit():
    made = checkpoint(offset=5, settings={"second_component": {"density": 1e4}})
    assert finding(made, "fit").headline == "Even two gas components do not fit the data."


def test_one_wild_row_among_many():
    made = checkpoint(observations=LINES * 40, offset=np.r_[5, np.zeros(119)])
    assert summarise(made).fit.p_value > 0.5
    assert finding(made, "fit").level == "warning"


def test_a_large_model_error_does_not_pass_for_a_fit():
    made = checkpoint(parameters=(DENSITY, free("model_error", 0, 2, "linear")))
    assert "model error of 100%" in finding(made, "fit").headline


def test_without_predictions_the_fit_is_not_called_good():
    assert finding(replace(checkpoint(), fit=None), "fit").level == "warning"


def test_unconstrained():
    made = checkpoint(second(lambda rng, shape: rng.random(shape)))
    assert finding(made, "constraint").headline == "The data do not constrain temperature."
    assert finding(made, "edge").level == "good"


@pytest.mark.parametrize(
    ("mean", "sigma", "level"), [(15, 1, "warning"), (15, 4, "good"), (11, 1, "good")]
)
def test_a_normal_prior_is_not_taken_for_the_data(mean, sigma, level):
    prior = {"min": 5, "max": 25, "prior": "normal", "mean": mean, "sigma": sigma}
    made = checkpoint(
        parameters=(TEMPERATURE.model_copy(update={"prior": "normal"}),),
        settings={"parameters": {"temperature": prior}},
    )
    assert finding(made, "constraint").level == level


def test_against_an_edge():
    pressed = second(lambda rng, shape: 1 - rng.exponential(0.08, shape))
    assert "temperature (max = 25 K)" in finding(checkpoint(pressed), "edge").headline
    physical = (DENSITY, free("filling_factor", 0.1, 1, "linear"))
    assert finding(checkpoint(pressed, physical), "edge").level == "good"


@pytest.mark.parametrize(("temperature", "level"), [(16, "warning"), (24, "good")])
def test_failed_models_and_where_they_lie(temperature, level):
    failures = [
        Failure(reason="maser", parameters={"density": n, "temperature": temperature, "zeta": 1})
        for n in (1e6, 1e8)
    ]
    found = finding(checkpoint(failures=failures, models={"failed": 2}), "failures")
    assert found.level == level
    assert f"maser: 2 at density 1e6 to 1e8 cm-3 and temperature {temperature} K." in found.detail


def test_thick_lines():
    made = checkpoint()
    made.fit.tau[:, 1] = 3.2
    assert finding(made, "depth").headline == "Optically thick: OCS 85.14 GHz (tau 3.2)."


def test_temperatures_beyond_a_collision_table():
    cold = checkpoint(second(lambda rng, shape: rng.normal(0.25, 0.03, shape)), steps=4000)
    assert "OCS (10 to 300 K; 50% of the posterior)" in finding(cold, "collisions").headline
    fixed = checkpoint(parameters=(DENSITY,), fixed={"temperature": 12, "temperature_2": 7})
    assert "100% of the posterior" in finding(fixed, "collisions").headline
