"""The report: one HTML file that needs nothing else, and its figures as PNG and PDF."""

import base64
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from urllib.parse import quote

import tomli_w
from jinja2 import Environment, PackageLoader, StrictUndefined

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.report import tables, text
from hpcmcmc.report.citations import citations
from hpcmcmc.report.figures.canvas import Figure, encode
from hpcmcmc.report.figures.fit import fit_figure, ratio_figure, residual_figure
from hpcmcmc.report.figures.posterior import corner_figure, marginals_figure, trace_figure
from hpcmcmc.report.files import save
from hpcmcmc.report.posterior import Posterior, definition
from hpcmcmc.report.runs import find_runs, label_runs, output_of, read_posterior
from hpcmcmc.report.sources import write_results
from hpcmcmc.report.summary import Summary, summarise
from hpcmcmc.report.wording import number, with_unit

_PAGES = Environment(
    loader=PackageLoader("hpcmcmc.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_report(run: Path | str, compare: Sequence[Path | str] = ()) -> Path:
    """Write report.html in the run's output folder, and return its path.

    Runs in `compare` are drawn beside it. For many sources it links to a report on each.
    """
    chains = find_runs(run)
    others = [chain for other in compare for chain in find_runs(other)]
    if len(chains) == 1:
        _write_one(chains[0], others)
        return chains[0].with_name("report.html")
    if others:
        message = "It has many sources, so it cannot be compared. Name one source's folder."
        raise InputError(Fault(message, str(run)))
    folder = output_of(chains)
    summaries = [_write_one(chain, []) for chain in chains]
    write_results(summaries, folder)
    links = [quote(os.path.relpath(chain.with_name("report.html"), folder)) for chain in chains]
    page = _PAGES.get_template("sources.html").render(
        title=f"{len(chains)} sources",
        table=tables.sources(summaries),
        links=links,
        summaries=summaries,
        marks=text.MARKS,
    )
    return save(folder / "report.html", page)


def _write_one(chain: Path, others: list[Path]) -> Summary:
    runs = {label: read_posterior(path) for label, path in label_runs([chain, *others]).items()}
    summaries = {label: summarise(posterior) for label, posterior in runs.items()}
    posterior, summary = next(iter(runs.values())), next(iter(summaries.values()))
    info = posterior.info
    images = {}
    for name, figure in _figures(posterior, runs):
        if figure is not None:
            image = encode(figure)
            save(chain.parent / "figures" / f"{name}.png", image)
            save(chain.parent / "figures" / f"{name}.pdf", encode(figure, "pdf"))
            images[name] = (base64.b64encode(image).decode(), round(figure.get_figwidth() * 96))
    # A report is passed around, and the cluster account has no bearing on it.
    settings = {key: value for key, value in info.config.items() if key != "slurm"}
    page = _PAGES.get_template("report.html").render(
        title=info.source or _title(chain),
        summary=summary,
        state=text.describe(summary),
        marks=text.MARKS,
        images=images,
        estimates=tables.estimates(summary),
        regions=tables.regions(summary),
        mixing=tables.mixing(summary),
        observations=tables.observations(summary.fit) if summary.fit else None,
        spreads=tables.spreads(summaries) if len(summaries) > 1 else None,
        fixed=_fixed(info.fixed),
        provenance=tables.Table(
            ["Item", "Version or digest"], [*map(list, info.provenance.items())]
        ),
        settings=tomli_w.dumps(settings),
        citations=citations(info),
    )
    save(chain.with_name("report.html"), page)
    return summary


def _figures(
    posterior: Posterior, runs: Mapping[str, Posterior]
) -> Iterator[tuple[str, Figure | None]]:
    yield "corner", corner_figure(posterior)
    yield "marginals", marginals_figure(posterior)
    yield "comparison", marginals_figure(runs) if len(runs) > 1 else None
    yield "fit", fit_figure(posterior.checkpoint)
    yield "ratios", ratio_figure(posterior.checkpoint)
    yield "residuals", residual_figure(posterior.checkpoint)
    yield "traces", trace_figure(posterior)


def _title(chain: Path) -> str:
    folder = chain.resolve().parent
    return folder.parent.name if folder.name == "output" else folder.name


def _fixed(fixed: Mapping[str, float]) -> list[str]:
    return [
        f"{name} = {with_unit(number(value, 6), known.unit if (known := definition(name)) else '')}"
        for name, value in fixed.items()
    ]
