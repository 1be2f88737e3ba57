"""The count of models computed, found in the cache, and failed."""

import logging
from collections.abc import Mapping

from hpcmcmc.storage.record import Failure, RunInfo

log = logging.getLogger(__name__)
KEPT_FAILURES = 1000
_LOGGED_FAILURES = 5


class Ledger:
    """Counts each integration, and each failed model, once."""

    def __init__(self, earlier: RunInfo | None = None) -> None:
        self.counts = dict(earlier.models) if earlier else {"computed": 0, "cached": 0, "failed": 0}
        self.failures = list(earlier.failures) if earlier else []
        self._integrations: set[int] = set()
        self._failed = {_failure_key(f.reason, f.parameters) for f in self.failures}

    def computed(self, integration: bytes) -> None:
        self._integrations.add(hash(integration))
        self.counts["computed"] += 1

    def cached(self, integration: bytes) -> None:
        if hash(integration) not in self._integrations:
            self._integrations.add(hash(integration))
            self.counts["cached"] += 1

    def failed(self, reason: str, parameters: Mapping[str, float]) -> None:
        if (key := _failure_key(reason, parameters)) in self._failed:
            return
        self._failed.add(key)
        self.counts["failed"] += 1
        if len(self.failures) < KEPT_FAILURES:
            self.failures.append(Failure(reason=reason, parameters=dict(parameters)))
        if len(self.failures) <= _LOGGED_FAILURES:
            where = ", ".join(f"{name} = {value:.4g}" for name, value in parameters.items())
            log.warning("A model failed (%s) at %s", reason, where)


def _failure_key(reason: str, parameters: Mapping[str, float]) -> int:
    return hash((reason, *sorted(parameters.items())))
