"""Runs in addresses."""

import os
from typing import Any

from flask import abort, current_app, redirect, url_for
from werkzeug.routing import PathConverter
from werkzeug.wrappers import Response

from hpcmcmc.web.runs import Run
from hpcmcmc.web.workspace import Workspace

PAGES = {
    "parameters": "editing.parameters",
    "observations": "editing.observations",
    "options": "editing.options",
    "inference": "inference.page",
}


def workspace() -> Workspace:
    return current_app.config["WORKSPACE"]


class RunConverter(PathConverter):
    """A run is addressed by the path of its TOML file."""

    def to_python(self, value: str) -> Run:
        file = workspace().root / value
        plain = not value.startswith("/") and ".." not in file.parts and file.suffix == ".toml"
        inside = plain and workspace().holds(file.parent) and workspace().holds(file)
        if not (inside and os.path.isfile(file)):  # noqa: PTH113 (Path's raises on a long name)
            abort(404, "There is no such run in this folder.")
        return Run(workspace(), file.parent.resolve() / file.name)

    def to_url(self, value: Run) -> str:
        return super().to_url(value.id)


def to_page(page: str, run: Run, **query: Any) -> Response:
    return redirect(url_for(PAGES[page], run=run, **query), 303)
