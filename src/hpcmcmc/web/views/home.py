"""The list of runs, and making a new one."""

from dataclasses import dataclass
from datetime import datetime

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from hpcmcmc.errors import HpcmcmcError, InputError
from hpcmcmc.runner.examples import examples
from hpcmcmc.web import jobs, results, runs
from hpcmcmc.web.settings import section
from hpcmcmc.web.views.routing import PAGES, to_page, workspace

blueprint = Blueprint("home", __name__)


@dataclass(frozen=True)
class Entry:
    run: runs.Run
    changed: datetime
    state: str = "needs attention"
    free: str = ""
    sources: int = 0


@blueprint.app_context_processor
def _everywhere() -> dict[str, object]:
    return {"pages": PAGES, "root": workspace().root}


@blueprint.route("/", methods=["GET", "POST"])
def index() -> ResponseReturnValue:
    name, example, errors = request.form.get("name", ""), request.form.get("example", ""), []
    if request.method == "POST":
        try:
            return to_page("parameters", runs.create(workspace(), name.strip(), example))
        except InputError as error:
            errors = [fault.message for fault in error.faults]
    entries = sorted(map(_entry, runs.find(workspace())), key=lambda e: e.changed, reverse=True)
    page = render_template(
        "home.html", entries=entries, examples=examples(), name=name, example=example, errors=errors
    )
    return page, 422 if errors else 200


def _entry(run: runs.Run) -> Entry:
    try:
        chains, parameters = run.chains(), section(run.settings(), "parameters")
        return Entry(
            run,
            datetime.fromtimestamp(max(path.stat().st_mtime for path in (run.file, *chains))),
            results.state(run, jobs.current(run)),
            ", ".join(name for name, setting in parameters.items() if isinstance(setting, dict)),
            len(chains),
        )
    except (HpcmcmcError, OSError):  # its own page says why
        return Entry(run, datetime.fromtimestamp(run.file.lstat().st_mtime))
