"""Why models failed, and where they lie."""

from collections import defaultdict

import numpy as np

from hpcmcmc.grid import COARSE_DEX
from hpcmcmc.report.posterior import Posterior, definition, scaled
from hpcmcmc.report.wording import interval, listing, number, with_unit
from hpcmcmc.storage.record import Failure

NEAR = 0.07  # of a parameter's range, or one step of the coarse grid if that is more


def describe_failures(posterior: Posterior) -> list[str]:
    """A sentence for each of the commonest reasons."""
    by_reason = defaultdict(list)
    for failure in posterior.info.failures:
        by_reason[failure.reason].append(failure)
    commonest = sorted(by_reason.items(), key=lambda item: -len(item[1]))
    detail = [f"{why.rstrip('.')}: {_where(posterior, group)}." for why, group in commonest[:4]]
    if len(commonest) > 4:
        detail.append(f"There are {len(commonest) - 4} other reasons.")
    return detail


def _where(posterior: Posterior, failures: list[Failure]) -> str:
    places = []
    for parameter in posterior.parameters:
        name = parameter.name
        if values := [f.parameters[name] for f in failures if name in f.parameters]:
            low, high = min(values), max(values)
            span = interval(low, high) if high > low else number(low)
            places.append(f"{name} {with_unit(span, parameter.unit)}")
    return f"{len(failures):,}" + (f" at {listing(places)}" if places else "")


def count_near(posterior: Posterior) -> int:
    """How many failed models lie close to some sample, in either gas component."""
    samples = posterior.samples[:: len(posterior.samples) // 2000 + 1]
    failures = posterior.info.failures
    near = np.zeros(len(failures), dtype=bool)
    for suffix in ("", "_2")[: 1 + posterior.two_components]:
        close = np.ones((len(failures), len(samples)), dtype=bool)
        for name in {name for failure in failures for name in failure.parameters}:
            own = name + suffix if name + suffix in posterior.names else name
            if own not in posterior.names:
                continue
            index = posterior.names.index(own)
            parameter, known = posterior.parameters[index], definition(own)
            step = COARSE_DEX if parameter.scale == "log" else (known and known.step) or 0
            values = np.array([failure.parameters.get(name, np.nan) for failure in failures])
            distance = np.abs(scaled(parameter, values.clip(1e-300))[:, None] - samples[:, index])
            close &= ~(distance > max(NEAR * np.ptp(posterior.bounds[index]), step))
        near |= close.any(axis=1)
    return int(near.sum())
