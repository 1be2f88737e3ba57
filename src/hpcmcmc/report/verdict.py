"""Whether to believe a result, in plain words."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from pydantic import BaseModel

from hpcmcmc.analysis.density import ONE_SIGMA
from hpcmcmc.report.failures import count_near, describe_failures
from hpcmcmc.report.posterior import Posterior, definition
from hpcmcmc.report.predictions import Goodness, Prediction
from hpcmcmc.report.wording import interval, listing, number, with_unit

MISFIT_P, DOUBTFUL_P = 0.01, 0.05
LARGE_MODEL_ERROR = 0.3
UNCONSTRAINED = 0.7  # the 68% region's length, over the prior's
AGAINST_EDGE = 0.3  # the density at the edge, over the peak's
THICK = 1.0
OUTSIDE_TABLE = 0.05  # of the posterior

Level = Literal["good", "warning", "bad"]


@dataclass(frozen=True)
class Finding:
    topic: Literal["convergence", "fit", "constraint", "edge", "failures", "depth", "collisions"]
    level: Level
    headline: str
    detail: str = ""


class Verdict(BaseModel, frozen=True):
    level: Level
    headline: str
    findings: list[Finding]


def judge(posterior: Posterior, fit: Goodness | None) -> Verdict:
    loose = _unconstrained(posterior)
    checks = [
        _convergence(posterior),
        _fit(posterior, fit),
        _constraint(loose),
        _edges(posterior, loose),
        _failures(posterior),
        _depth(fit),
        _collisions(posterior),
    ]
    findings = [finding for finding in checks if finding]
    if not posterior.diagnosis.converged:  # its walkers may look constrained for want of steps
        findings = [
            f for f in findings if f.level != "good" or f.topic not in ("constraint", "edge")
        ]
    if bad := [finding.headline for finding in findings if finding.level == "bad"]:
        headline = " ".join(["Do not use these estimates.", *bad])
        return Verdict(level="bad", headline=headline, findings=findings)
    if any(finding.level == "warning" for finding in findings):
        headline = "The chain has converged, but read the cautions before using its estimates."
        return Verdict(level="warning", headline=headline, findings=findings)
    headline = "The chain has converged, the model fits, and no check raises a doubt."
    return Verdict(level="good", headline=headline, findings=findings)


def _convergence(posterior: Posterior) -> Finding:
    found = posterior.diagnosis
    figures = []
    if np.isfinite(found.tau).all():
        r_hat = "" if found.r_hat is None else f", split R-hat at most {found.r_hat.max():.3f}"
        figures.append(
            f"Autocorrelation time up to {number(found.tau.max())} steps, effective size at least "
            f"{int(found.ess.min()):,}{r_hat}."
        )
    if found.converged:
        headline = "The chain has converged."
        return Finding("convergence", "good", headline, figures[0])
    remedy = {
        "running": "It was still running when this was saved.",
        "stopped": "Run it again to continue.",
        "finished": "Raise sampler.steps and run it again, or restart with a longer burn_in.",
    }[posterior.info.status]
    detail = " ".join([*found.reasons, *figures, remedy])
    headline = "The chain has not converged."
    return Finding("convergence", "bad", headline, detail)


def _fit(posterior: Posterior, fit: Goodness | None) -> Finding:
    if fit is None or not fit.observations:
        headline = "The fit has not been checked: the run has saved no predictions yet."
        return Finding("fit", "warning", headline)
    ranked = sorted(fit.observations, key=lambda row: -abs(row.residual or 0))
    worst = [ranked[0], *(row for row in ranked[1:4] if abs(row.residual or 0) > 2)]
    p_value = f"= {fit.p_value:.2g}" if fit.p_value else f"< {1 / fit.draws:.2g}"
    detail = (
        f"Posterior predictive p {p_value}; chi-squared {number(fit.chi2)} for {len(ranked)} "
        f"observation(s). Worst: {listing([_miss(row) for row in worst])}."
    )
    # One wild row among many can hide in the sum.
    outlier = abs(ranked[0].residual or 0) > -NormalDist().inv_cdf(MISFIT_P / 2 / len(ranked))
    model_error = posterior.values("model_error")
    level: Level = "warning"
    if fit.p_value < MISFIT_P:
        level = "bad"
        headline, advice = _misfit(posterior)
        detail += f" {advice}"
    elif fit.p_value < DOUBTFUL_P or outlier:
        headline = "The model fits the data only poorly."
    elif model_error is not None and (size := np.median(model_error)) > LARGE_MODEL_ERROR:
        headline = f"The model fits only within a model error of {size:.0%}."
    else:
        level, headline = "good", "The model fits the data."
    return Finding("fit", level, headline, detail)


def _miss(row: Prediction) -> str:
    residual = row.residual or 0
    side = "high" if residual > 0 else "low"
    return f"{row.label} (model {abs(residual):,.1f} sigma too {side})"


def _misfit(posterior: Posterior) -> tuple[str, str]:
    advice = (
        "Intervals from a model that does not fit mean little, however narrow. Use hpcmcmc check "
        "to see what the ranges can reach, and free model_error if the errors are too small."
    )
    if posterior.two_components:
        headline = "Even two gas components do not fit the data."
    else:
        headline = "One gas component does not fit the data."
        advice += " If the species trace different gas, fit them apart or add [second_component]."
    if not posterior.diagnosis.converged:
        advice += " A longer run may yet find a better fit."
    return headline, advice


def _unconstrained(posterior: Posterior) -> list[str]:
    """Parameters whose posterior is hardly narrower than their prior, and in the same place."""
    loose = []
    for index, (name, found) in enumerate(zip(posterior.names, posterior.marginals, strict=True)):
        width, shift = ONE_SIGMA * float(np.ptp(posterior.bounds[index])), 0.0
        if posterior.priors:
            prior = posterior.priors[index]
            width = prior.width()
            shift = float(abs(prior.centres @ prior.counts - found.centres @ found.counts))
        if found.width() > UNCONSTRAINED * width and shift < width / 2:
            loose.append(name)
    return loose


def _constraint(loose: list[str]) -> Finding:
    if not loose:
        return Finding("constraint", "good", "The data constrain every parameter.")
    return Finding(
        "constraint",
        "warning",
        f"The data do not constrain {listing(loose)}.",
        "Such an estimate mostly repeats the prior.",
    )


def _edges(posterior: Posterior, loose: list[str]) -> Finding:
    pressed = []
    rows = zip(posterior.parameters, posterior.marginals, posterior.bounds, strict=True)
    for parameter, found, bounds in rows:
        known = definition(parameter.name)
        for end, side, value in ((0, "min", parameter.low), (-1, "max", parameter.high)):
            # No range can be widened past, say, a filling factor of 1.
            movable = known is None or known.lowest < value < known.highest
            high = found.density[end] > AGAINST_EDGE * found.density.max()
            if movable and high and found.edges[end] == bounds[end] and parameter.name not in loose:
                edge = with_unit(number(value), parameter.unit)
                pressed.append(f"{parameter.name} ({side} = {edge})")
    if not pressed:
        return Finding("edge", "good", "No constrained parameter is cut off by its range.")
    return Finding(
        "edge",
        "warning",
        f"The posterior lies against the prior's edge in {listing(pressed)}.",
        "That end of the interval comes from the range. Widen it, or quote a limit.",
    )


def _failures(posterior: Posterior) -> Finding:
    failures = posterior.info.failures
    if not (count := max(posterior.info.models.get("failed", 0), len(failures))):
        return Finding("failures", "good", "No model failed.")
    detail = describe_failures(posterior)
    near = count_near(posterior)
    level: Level = "warning"
    if near:
        headline = f"{count:,} model(s) failed, {near:,} of them beside the posterior."
        detail.append("Failed models have no probability, so they may cut the posterior short.")
    elif count > len(failures):
        headline = f"{count:,} model(s) failed; the {len(failures):,} on record lie far away."
    else:
        level, headline = "good", f"{count:,} model(s) failed, all far from the posterior."
    return Finding("failures", level, headline, " ".join(detail))


def _depth(fit: Goodness | None) -> Finding | None:
    depths = (
        [(row.label, row.tau) for row in fit.observations if row.tau is not None] if fit else []
    )
    if not depths:
        return None
    thick = [f"{label} (tau {number(tau, 2)})" for label, tau in depths if tau > THICK]
    if not thick:
        return Finding("depth", "good", "No line is optically thick.")
    return Finding(
        "depth",
        "warning",
        f"Optically thick: {listing(thick)}.",
        "A thick line says little about its column, and depends on the assumed geometry.",
    )


def _collisions(posterior: Posterior) -> Finding | None:
    tables = {
        row.molecule or row.label: row.collision_temperatures
        for row in posterior.info.observations
        if row.collision_temperatures
    }
    found = [posterior.values(name) for name in ("temperature", "temperature_2")]
    temperatures = [values for values in found if values is not None]
    if not (tables and temperatures):
        return None
    beyond = []
    for molecule, (low, high) in tables.items():
        share = max(np.mean((values < low) | (values > high)) for values in temperatures)
        if share > OUTSIDE_TABLE:
            beyond.append(f"{molecule} ({interval(low, high)} K; {share:.0%} of the posterior)")
    if not beyond:
        return Finding("collisions", "good", "The temperature is within every collision table.")
    return Finding(
        "collisions",
        "warning",
        f"The temperature is beyond the collision table of {listing(beyond)}.",
        "The rates at the table's end were used there.",
    )
