"""The page that starts, stops and watches a run, and its figures and report."""

import shutil
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from flask import Blueprint, Response, abort, redirect, render_template, request, send_file, url_for
from flask.typing import ResponseReturnValue
from pydantic import ValidationError

from hpcmcmc.config.schema import SamplerSettings
from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.parallel.pool import usable_cores
from hpcmcmc.report import tables
from hpcmcmc.report.html import write_report
from hpcmcmc.report.text import MARKS
from hpcmcmc.runner.continuing import refuse_changes
from hpcmcmc.storage.files import Damaged
from hpcmcmc.web import checks, jobs, results
from hpcmcmc.web.faults import place
from hpcmcmc.web.fields import whole_number
from hpcmcmc.web.results import Saved
from hpcmcmc.web.runs import Run
from hpcmcmc.web.settings import put, section
from hpcmcmc.web.views.routing import to_page, workspace

blueprint = Blueprint("inference", __name__)
_REPORT_POLICY = (
    "default-src 'none'; img-src data:; style-src 'unsafe-inline'; form-action 'none'; "
    "base-uri 'none'; frame-ancestors 'none'"
)


@blueprint.route("/inference/<run:run>", methods=["GET", "POST"])
def page(run: Run) -> ResponseReturnValue:
    refused: Sequence[Fault] = ()
    if request.method == "POST":
        try:
            return to_page("inference", _act(run), source=request.args.get("source"))
        except InputError as error:
            refused = error.faults
        except HpcmcmcError as error:
            refused = [Fault(str(error))]
    live = _live(run)
    faults, changed = ((), "") if live["job"] else _obstacles(run)
    html = render_template(
        "inference.html",
        page="inference",
        faults=place(run, dict.fromkeys([*refused, *faults])),
        blocked=bool(faults),
        changed=changed,
        processes=jobs.usual_processes(),
        has_slurm=bool(shutil.which("sbatch")),
        **live,
    )
    return html, 422 if refused else 200


def _act(run: Run) -> Run:
    form, job = request.form, jobs.current(run)
    go = form.get("go")
    if go == "stop":
        if job:
            jobs.stop(job)
        return run
    if go == "copy":
        return run.copy(form.get("copy", "").strip(), run.settings())
    if job:
        return run
    if go == "restart":
        run.set_output_aside()
        return run
    processes = whole_number(form.get("processes", "1"), "processes", usable_cores())
    if any(_obstacles(run)):
        return run  # its page says why
    if "more" in form:
        _add_steps(run, whole_number(form["more"], "more"))
    checks.cancel(run)
    if go == "submit":
        jobs.submit(run)
    else:
        jobs.start(run, processes)
    return run


def _add_steps(run: Run, more: int) -> None:
    if not (summaries := [results.summary(Saved.at(chain)) for chain in run.chains()]):
        return
    settings = run.settings()
    put(settings, ("sampler", "steps"), max(summary.steps for summary in summaries) + more)
    if all(summary.converged for summary in summaries):  # or it would stop again at once
        put(settings, ("sampler", "stop_early"), False)
    try:
        run.config(settings)
    except InputError as error:
        raise InputError(*(Fault(fault.message, key="more") for fault in error.faults)) from error
    run.save(settings)


def _obstacles(run: Run) -> tuple[Sequence[Fault], str]:
    """What keeps a run from starting, and what keeps its chains from continuing."""
    try:
        problem = run.problem()
    except InputError as error:
        return error.faults, ""
    try:
        refuse_changes(problem)
    except InputError as error:
        return (), error.faults[0].message.partition("Undo the change")[0]  # the page has remedies
    except Damaged:
        return (), "The checkpoint is damaged."
    return (), ""


@blueprint.get("/live/<run:run>")
def live(run: Run) -> str:
    return render_template("live.html", **_live(run))


def _live(run: Run) -> dict[str, Any]:
    job, state, summary, sources, asked = jobs.current(run), "damaged", None, {}, 0
    sampler = SamplerSettings()
    with suppress(ValidationError):  # the page says why
        sampler = SamplerSettings.model_validate(section(run.settings(), "sampler"))
    shown, log = _shown(run), results.log(run, job)
    try:
        state = results.state(run, job)
        if shown:
            summary, asked = results.summary(shown), results.heading(shown).steps
        many = [chain for chain in run.chains() if chain.parent != run.output()]
        sources = {chain.parent.name: results.heading(Saved.at(chain)) for chain in many}
    except Damaged as error:
        log = [str(error)]
    following = job and not request.args.get("source")
    return {
        "run": run,
        "job": job,
        "state": state,
        "log": log,
        "shown": shown,
        "sources": sources,
        "summary": summary,
        "progress": results.progress(summary, log if following else []),
        "sampler": sampler,
        "steps": max(sampler.steps, asked),
        "tables": tables,
        "marks": MARKS,
    }


def _shown(run: Run) -> Saved | None:
    """The chosen source's checkpoint, or else the latest."""
    saved = [Saved.at(chain) for chain in run.chains()]
    chosen = [each for each in saved if each.path.parent.name == request.args.get("source")]
    return max(chosen or saved, key=lambda each: each.version, default=None)


@blueprint.get("/figure/<any(corner, fit):name>/<run:run>")
def figure(name: str, run: Run) -> Response:
    shown = _shown(run)
    if not (image := shown and results.figure(shown, name)):
        abort(404, "The run has saved nothing to draw yet.")
    return Response(image, mimetype="image/png", headers={"Cache-Control": "private, max-age=600"})


@blueprint.post("/report/<run:run>")
def report(run: Run) -> ResponseReturnValue:
    if not (chains := run.chains()):
        abort(404, "The run has saved nothing to report yet.")
    path = (chains[0].parent if len(chains) == 1 else run.output()) / "report.html"
    if not path.exists() or any(c.stat().st_mtime >= path.stat().st_mtime for c in chains):
        path = write_report(run.output())
    return redirect(url_for(".written", path=path.relative_to(workspace().root).as_posix()), 303)


@blueprint.get("/written/<path:path>")
def written(path: str) -> Response:
    """A report, under a path from which its links to each source's work."""
    file = workspace().root / Path(path)
    if not (file.name == "report.html" and workspace().holds(file) and file.is_file()):
        abort(404, "There is no such report in this folder.")
    response = send_file(file)
    response.headers["Content-Security-Policy"] = _REPORT_POLICY
    return response
