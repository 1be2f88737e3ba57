"""`summary`, `report` and `export`, on saved checkpoints."""

import csv
import json
import re
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pytest
import typer
from report.made_up import DENSITY, LINES, MIXED, checkpoint, free, saved
from typer.testing import CliRunner

from hpcmcmc.cli import results
from hpcmcmc.errors import InputError
from hpcmcmc.report.export import export
from hpcmcmc.report.html import write_report
from hpcmcmc.report.latex import latex_table
from hpcmcmc.report.runs import find_runs, label_runs
from hpcmcmc.report.sources import write_results
from hpcmcmc.report.summary import summarise

MARKUP = '<script>alert("x")</script> & $^{'


def command(*words):
    app = typer.Typer()
    for function in (results.summary, results.report, results.export):
        app.command()(function)
    outcome = CliRunner().invoke(app, list(map(str, words)), catch_exceptions=False)
    assert outcome.exit_code == 0
    return outcome.stdout


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def attribute(self, name):
        return [attrs[name] for _, attrs in self.tags if name in attrs]


@pytest.fixture
def run(tmp_path):
    (tmp_path / "run.toml").write_text('output = "out"\n[chemistry]\nnetwork = "starter"\n')
    return saved(tmp_path / "out", checkpoint())


@pytest.fixture
def sources(tmp_path):
    for folder, name, offset in (("a", "=1+1", 0), ("b c", MARKUP, 6)):
        made = checkpoint(parameters=(DENSITY,), observations=LINES[:1], source=name, offset=offset)
        saved(tmp_path / "sources" / folder, made)
    return tmp_path


def test_every_way_to_name_a_run(run):
    for path in (run, run / "chain.h5", run.parent, run.parent / "run.toml", str(run)):
        assert find_runs(path) == [run / "chain.h5"]


def test_no_run(run):
    with pytest.raises(InputError, match="no such file"):
        find_runs(run / "absent")
    (run / "chain.h5").unlink()
    for path in (run, run.parent):
        with pytest.raises(InputError, match="out: No chain has been saved"):
            find_runs(path)


def test_labels(tmp_path):
    chains = [tmp_path / name / "chain.h5" for name in ("a/output", "b/output", "a/output")]
    assert list(label_runs(chains)) == ["a", "b"]
    assert len(label_runs([tmp_path / "a/b/chain.h5", tmp_path / "b/b/a/b/chain.h5"])) == 2


def test_summary_saves_the_corner_plot_and_touches_nothing_else(run):
    before = (run / "chain.h5").read_bytes()
    assert json.loads(command("summary", run, "--json"))["steps"] == 600
    assert (run / "corner.png").read_bytes().startswith(b"\x89PNG")
    assert sorted(path.name for path in run.iterdir()) == ["chain.h5", "corner.png"]
    assert (run / "chain.h5").read_bytes() == before


def test_summary_prints_where_it_cannot_save(run, caplog):
    (run / "corner.png").mkdir()
    assert "OCS 72.98 GHz" in command("summary", run)
    assert "No corner plot" in caplog.text


def test_summary_of_several(run, sources):
    other = saved(run.parent / "other", checkpoint())
    assert re.search(r"HDS +out +other", command("summary", run, "--compare", other, "--no-plot"))
    assert re.search(r"\n=1\+1 .* yes", command("summary", sources, "--no-plot"))
    found = json.loads(command("summary", sources, "--json", "--no-plot"))
    assert [summary["source"] for summary in found] == ["=1+1", MARKUP]


def test_results_table(sources):
    with write_results(find_runs(sources), sources).open(newline="") as stream:
        first, second = csv.DictReader(stream)
    assert (first["source"], second["source"]) == ("'=1+1", MARKUP)
    assert float(first["density_high"]) == pytest.approx(10**6.2, rel=0.02)
    assert (first["verdict"], second["verdict"]) == ("good", "bad")


def test_report_is_self_contained_and_keeps_text_as_text(run, tmp_path):
    rows = (LINES[0].model_copy(update={"label": MARKUP, "molecule": MARKUP}), *MIXED[1:])
    settings = {"chemistry": {"network": "starter", "options": {"note": MARKUP}}}
    made = checkpoint(
        observations=rows, source=MARKUP, provenance={MARKUP: MARKUP}, offset=4, settings=settings
    )
    folder = saved(tmp_path / "odd", made)
    assert command("report", folder, "--compare", run) == f"Wrote {folder / 'report.html'}\n"
    page = Page(folder / "report.html")
    assert not {"script", "link", "a"} & {tag for tag, _ in page.tags}
    assert page.text.count(MARKUP) >= 5
    assert all(source.startswith("data:image/png") for source in page.attribute("src"))
    names = ["corner", "marginals", "comparison", "fit", "ratios", "residuals", "traces"]
    assert page.attribute("id") == names
    assert {path.name for path in (folder / "figures").iterdir()} == {
        f"{name}.{kind}" for name in names for kind in ("png", "pdf")
    }
    order = ["One gas component does not fit", "Estimates", "Versions and inputs", "van der Tak"]
    assert sorted(order, key=page.text.index) == order


def test_report_on_many_sources(sources):
    page = Page(write_report(sources))
    assert page.attribute("href") == ["sources/a/report.html", "sources/b%20c/report.html"]
    assert MARKUP in page.text
    assert (sources / "sources/b c/report.html").is_file()
    with pytest.raises(InputError, match="many sources"):
        write_report(sources, [sources])


def test_csv_holds_exactly_the_kept_samples(tmp_path):
    made = checkpoint()
    made.chain[300:310, 2], made.log_prob[300:310, 2] = made.chain[299, 2], made.log_prob[299, 2]
    command("export", saved(tmp_path, made), "--format", "csv", "--thin", 3)
    table = np.genfromtxt(tmp_path / "samples.csv", delimiter=",", names=True)
    assert table.dtype.names == ("step", "walker", "density", "temperature", "log_prob")
    steps, walkers = table["step"].astype(int) - 1, table["walker"].astype(int)
    assert steps.tolist() == list(range(summarise(made).discard, 600, 3)) * 16
    assert (table["density"] == made.chain[steps, walkers, 0]).all()
    assert (table["log_prob"] == made.log_prob[steps, walkers]).all()


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_reads_the_netcdf(tmp_path):
    arviz = pytest.importorskip("arviz")
    made = checkpoint(observations=MIXED)
    (path,) = export(saved(tmp_path, made), ["netcdf"])
    data, summary = arviz.from_netcdf(path), summarise(made)
    assert data.posterior["density"].dims == ("chain", "draw")
    assert data.posterior["density"].attrs["units"] == "cm-3"
    assert (data.posterior["density"].values == made.chain[summary.discard :, :, 0].T).all()
    assert (data.sample_stats["lp"].values == made.log_prob[summary.discard :].T).all()
    assert data.observed_data["value"].sel(observation="NH3") == 3e-8
    theirs = arviz.summary(data).loc["temperature"]
    assert theirs["ess_bulk"] == pytest.approx(summary.parameters["temperature"].ess, rel=0.1)


def test_export_keeps_sources_apart(sources):
    written = export(sources, out=sources / "paper")
    assert [str(path.relative_to(sources / "paper/sources")) for path in written] == [
        f"{source}/{name}"
        for source in ("a", "b c")
        for name in ("samples.csv", "samples.nc", "estimates.tex")
    ]


def test_export_refuses_bad_options(run):
    with pytest.raises(InputError, match=r"Did you mean netcdf\?\nthin is 0"):
        export(run, ["netcfd"], thin=0)


def test_the_documented_example(tmp_path, monkeypatch, capsys):
    page = (Path(__file__).parents[2] / "docs/results.md").read_text(encoding="utf-8")
    saved(tmp_path / "l1544", checkpoint())
    monkeypatch.chdir(tmp_path)
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})
    assert "has converged" in capsys.readouterr().out
    assert (tmp_path / "fit.pdf").is_file()


def test_latex():
    parameters = (DENSITY, free("zeta", 1, 21, "linear"), free("edge_av", 0, 4, "linear"))
    made = checkpoint(parameters=parameters, steps=4000, source=r"B_1 & 5% \input{x}", offset=5)
    table = latex_table(summarise(made))
    assert r"for B\_1 \& 5\% \textbackslash{}input\{x\}," in table
    assert "(HDS). One gas component does not fit the data.}" in table
    assert r"zeta & $1.3\times10^{-17}$ s$^{-1}$ & $11.0" in table
    assert r"edge\_av & mag & $2.00^{+0.20}_{-0.20}$ & " in table
    found = re.search(r"cm\$\^\{-3\}\$ & \$(.*)\^\{\+(.*)\}_\{-(.*)\}\\times10\^\{(.)\}", table)
    values = np.array(found.groups()[:3], dtype=float) * 10 ** int(found[4])
    assert values == pytest.approx([1e6, 10**6.2 - 1e6, 1e6 - 10**5.8], rel=0.03)
