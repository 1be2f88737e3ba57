"""What `hpcmcmc summary` does: summarise runs or sources, and draw their corner plots."""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path

from hpcmcmc.report import tables
from hpcmcmc.report.files import save_corner
from hpcmcmc.report.runs import find_runs, label_runs, read_posterior
from hpcmcmc.report.summary import Summary, summarise
from hpcmcmc.report.text import render, render_table
from hpcmcmc.storage.files import WriteError

log = logging.getLogger(__name__)


def summarise_runs(*runs: Path | str, plot: bool = False) -> dict[str, Summary]:
    """Each chain's summary, under a short label. `plot` saves corner.png beside each chain."""
    summaries = {}
    for label, chain in label_runs([chain for run in runs for chain in find_runs(run)]).items():
        posterior = read_posterior(chain)
        summaries[label] = summarise(posterior)
        if plot:
            try:
                log.info("Saved %s", save_corner(posterior, chain.parent))
            except WriteError as error:  # someone else's run still has its numbers
                log.warning("No corner plot. %s", error)
    return summaries


def as_json(summaries: Sequence[Summary]) -> str:
    """An object for one chain, and a list of them for several."""
    dumps = [summary.model_dump(mode="json") for summary in summaries]
    return json.dumps(dumps[0] if len(dumps) == 1 else dumps, indent=2, allow_nan=False)


def as_text(summaries: Mapping[str, Summary], compare: bool) -> str:
    """One chain in full, a table of sources, or each run's estimates and then their spreads."""
    if compare:
        parts = [f"{label}\n{render_table(tables.estimates(s))}" for label, s in summaries.items()]
        return "\n\n".join([*parts, render_table(tables.spreads(summaries))])
    first, *others = summaries.values()
    return render_table(tables.sources([first, *others])) if others else render(first)
