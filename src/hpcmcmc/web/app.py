"""The Flask application."""

import secrets
import threading
from pathlib import Path

from flask import Flask, g, render_template, request
from jinja2 import StrictUndefined
from werkzeug.exceptions import HTTPException, RequestEntityTooLarge

from hpcmcmc.errors import HpcmcmcError
from hpcmcmc.report.figures.canvas import typeset
from hpcmcmc.report.wording import number
from hpcmcmc.web.access import guard
from hpcmcmc.web.views import editing, home, inference
from hpcmcmc.web.views.routing import RunConverter
from hpcmcmc.web.workspace import Workspace

MAX_UPLOAD = 20_000_000  # bytes


def create_app(folder: Path, token: str) -> Flask:
    prefix = f"/{secrets.token_hex(12)}"
    app = Flask(__package__, static_url_path=f"{prefix}/static")
    app.config.update(
        WORKSPACE=Workspace(folder.resolve()),
        MAX_UPLOAD=MAX_UPLOAD,
        MAX_CONTENT_LENGTH=3 * MAX_UPLOAD,
        MAX_FORM_PARTS=50_000,
    )
    app.jinja_options = {"undefined": StrictUndefined, "trim_blocks": True, "lstrip_blocks": True}
    app.jinja_env.filters.update(number=number, unit=typeset)
    app.jinja_env.tests["under"] = lambda name, above: f"{name}.".startswith(f"{above}.")
    app.url_map.converters["run"] = RunConverter
    guard(app, token, prefix)
    _change_one_at_a_time(app)
    for pages in (home, editing, inference):
        app.register_blueprint(pages.blueprint, url_prefix=prefix)
    for kind in (HpcmcmcError, OSError, HTTPException):
        app.register_error_handler(kind, _explain)
    return app


def _change_one_at_a_time(app: Flask) -> None:
    """A double click must not start two jobs. A report takes long, and can clash with nothing."""
    lock = threading.Lock()

    @app.before_request
    def acquire() -> None:
        if request.method == "POST" and request.endpoint != "inference.report":
            g.locked = lock.acquire()

    @app.teardown_request
    def release(_: BaseException | None) -> None:
        if g.pop("locked", False):
            lock.release()


def _explain(error: Exception) -> tuple[str, int]:
    message, status = str(error), 400
    if isinstance(error, HTTPException):
        message, status = error.description or "", error.code or 500
    if isinstance(error, RequestEntityTooLarge):
        message = f"That is over {MAX_UPLOAD // 10**6} MB. Copy the table into the run's folder."
    return render_template("error.html", message=message), status
