"""The three pages that edit a run: parameters, observations and options.

A value that the file cannot hold is refused, and the form comes back as it was typed. Anything
else is saved, and then the faults of the whole problem are shown: a later page may cure them.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode

from flask import Blueprint, render_template, request
from flask.typing import ResponseReturnValue

from hpcmcmc.errors import Fault, HpcmcmcError, InputError
from hpcmcmc.molecules.catalogue import available, load_molecule
from hpcmcmc.molecules.names import parse_name
from hpcmcmc.runner.submit import job_script
from hpcmcmc.web import checks, jobs, layout, sheets
from hpcmcmc.web.faults import page_of, place
from hpcmcmc.web.fields import AnyField, edited, texts_of
from hpcmcmc.web.runs import Run
from hpcmcmc.web.settings import Settings, lookup, put
from hpcmcmc.web.sheets import Sheet
from hpcmcmc.web.views.routing import PAGES, to_page

blueprint = Blueprint("editing", __name__)


def _typed() -> dict[str, str]:
    """What differs from the form as it was sent out, so that an old tab undoes nothing."""
    sent = dict(parse_qsl(request.form.get("as_saved", ""), keep_blank_values=True))
    return {name: text for name, text in request.form.items() if text != sent.get(name)}


@dataclass
class Editor:
    """One request to one of the pages."""

    page: str
    run: Run
    groups: Sequence[layout.Group]
    sheets: Sequence[Sheet] = ()
    context: dict[str, Any] = field(default_factory=dict)

    @property
    def fields(self) -> list[AnyField]:
        return [each for group in self.groups for each in group.fields]

    def respond(self) -> ResponseReturnValue:
        if request.method != "POST":
            return self._render(self._saved_faults())
        try:
            self._save()
        except InputError as error:
            return self._render(error.faults), 422
        except (HpcmcmcError, OSError) as error:  # such as a full disk
            return self._render([Fault(str(error))]), 422
        return self._onward()

    def _saved_faults(self) -> list[Fault]:
        faults = list(self.run.faults())
        if self.page == "options" and "slurm" in self.run.settings():
            try:
                job_script(self.run.file)
            except InputError as error:
                faults += error.faults
        if "adding" in request.args:  # rows that were just picked cannot have these yet
            faults = [fault for fault in faults if fault.key not in ("value", "error")]
        return list(dict.fromkeys(faults))

    def _save(self) -> None:
        form, before = request.form, self.run.settings()
        settings, folder, faults = before, None, list[Fault]()
        try:
            settings = edited(self.fields, before, _typed())
        except InputError as error:
            faults += error.faults
        name, copying = form.get("name", self.run.folder.name), form.get("go") == "copy"
        try:
            if copying:
                self.run.workspace.new_folder(form.get("copy", "").strip(), "copy")
            elif name != self.run.folder.name and self.run.renamable:
                folder = self.run.workspace.new_folder(name.strip(), "name", self.run.folder.parent)
        except InputError as error:
            faults += error.faults
        if faults:
            raise InputError(*faults)
        changed = settings != before or any(s.changed for s in self.sheets) or any(self._uploads())
        if copying:
            self.run = self.run.copy(form["copy"].strip(), settings)
            before = settings = self.run.settings()
        elif (changed or folder) and self._job():
            raise InputError("A job has this run. Stop it first, or save your changes as a copy.")
        self.run.save(self._with_tables(settings, before))
        if folder:
            checks.cancel(self.run)
            self.run = self.run.renamed(folder)

    def _uploads(self) -> list[Any]:
        return [request.files.get(f"{sheet.kind.name}.upload") for sheet in self.sheets]

    def _with_tables(self, settings: Settings, before: Settings) -> Settings:
        """Typed rows are always saved, though an upload or another table may take their place."""
        received = [
            upload and sheets.receive(self.run, sheet.kind, upload)
            for sheet, upload in zip(self.sheets, self._uploads(), strict=True)
        ]
        for sheet, upload in zip(self.sheets, received, strict=True):
            key = ("observations", sheet.kind.name)
            if sheet.changed:
                name = sheets.write(self.run, sheet)
                if lookup(settings, key) == lookup(before, key):
                    put(settings, key, name)
            if upload:
                put(settings, key, upload.name)
        return settings

    def _job(self) -> jobs.Job | None:
        with suppress(InputError):
            return jobs.current(self.run)
        return None

    def _onward(self) -> ResponseReturnValue:
        go = request.form.get("go", "")
        if go in PAGES:
            return to_page(go, self.run)
        if go == "check" and not self.run.faults():
            checks.start(self.run, jobs.usual_processes())
            return to_page(self.page, self.run, _anchor="check")
        if go == "next" and self.page not in (page_of(self.run, f) for f in self._saved_faults()):
            return to_page(list(PAGES)[list(PAGES).index(self.page) + 1], self.run)
        if go == "pick":
            if "line" in request.form:
                return to_page(self.page, self.run, adding=1)
            return to_page(self.page, self.run, molecule=request.form.get("molecule"), adding=1)
        return to_page(self.page, self.run)

    def _render(self, faults: Sequence[Fault]) -> str:
        saved = texts_of(self.fields, settings := self.run.settings())
        chains = []
        with suppress(InputError):
            chains = self.run.chains()
        return render_template(
            f"{self.page}.html",
            page=self.page,
            run=self.run,
            groups=self.groups,
            sheets=self.sheets,
            texts=saved | _typed(),
            as_saved=urlencode(saved),
            in_use={each.name for each in self.fields if lookup(settings, each.key) is not None},
            faults=place(self.run, faults, self.fields, self.sheets),
            unsaved=request.method == "POST",
            has_chain=bool(chains),
            job=self._job(),
            **self.context,
        )


@blueprint.route("/parameters/<run:run>", methods=["GET", "POST"])
def parameters(run: Run) -> ResponseReturnValue:
    return Editor("parameters", run, layout.parameter_groups(run.settings())).respond()


@blueprint.route("/observations/<run:run>", methods=["GET", "POST"])
def observations(run: Run) -> ResponseReturnValue:
    if request.method == "POST":
        lines, abundances = (sheets.typed(run, kind, request.form) for kind in sheets.KINDS)
        for choice in request.form.getlist("line") if lines.editable else ():
            molecule, _, frequency = choice.partition(" ")
            lines.add_line(molecule, frequency)
    else:
        lines, abundances = (sheets.read(run, kind) for kind in sheets.KINDS)
        for sheet in (lines, abundances):  # if one table names sources, the other has to
            sheet.offer({"source"} & {*lines.names, *abundances.names})
    molecules, chosen = available(), request.values.get("molecule", "")
    context = {
        "molecules": molecules,
        "chosen": chosen,
        "molecule": load_molecule(parse_name(chosen)) if chosen in molecules else None,
        "shown": sheets.MAX_SHOWN,
    }
    groups = layout.observation_groups(run, run.settings(), lines.cells("molecule"))
    return Editor("observations", run, groups, (lines, abundances), context).respond()


@blueprint.route("/options/<run:run>", methods=["GET", "POST"])
def options(run: Run) -> ResponseReturnValue:
    context = {"outcome": checks.Outcome(), "renamable": False}
    with suppress(InputError, FileNotFoundError):  # the page shows why
        context["renamable"] = run.renamable
        context["outcome"] = checks.outcome(run)
    return Editor("options", run, layout.option_groups(run, run.settings()), (), context).respond()


@blueprint.get("/check/<run:run>")
def check(run: Run) -> str:
    return render_template("check.html", run=run, outcome=checks.outcome(run))
