"""A table of observations as a grid of cells. What the cells mean is for its reader to say."""

import hashlib
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from werkzeug.datastructures import FileStorage, MultiDict
from werkzeug.utils import secure_filename

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.observations import abundances, lines
from hpcmcmc.observations.sheet import MAX_ROWS, Columns
from hpcmcmc.tables import plain, read_table, write_csv
from hpcmcmc.web.runs import Run
from hpcmcmc.web.workspace import unused

MAX_SHOWN = 200  # rows
SUFFIXES = (".csv", ".tsv", ".ecsv", ".txt")
_NEEDED = ("molecule", "species", "value", "error")
_TYPED = "typed-"  # begins the names of the only tables that are ever overwritten


@dataclass(frozen=True)
class Kind:
    name: str
    columns: Columns
    offered: Mapping[str, str]  # the columns that every sheet shows, with hints
    choices: Mapping[str, tuple[str, ...]]

    @property
    def spellings(self) -> dict[str, str]:
        columns = self.columns.items()
        return {plain(other): name for name, others in columns for other in (name, *others)}


LINES = Kind(
    "lines",
    lines.COLUMNS,
    {
        "molecule": "",
        "frequency": "GHz",
        "value": "",
        "error": "1 sigma",
        "unit": "",
        "line_width": "km/s",
        "beam": "arcsec",
    },
    {"unit": ("K", "mK", "K km/s", "erg/s/cm2", "W/m2", "Jy km/s", "Jy/beam")},
)
ABUNDANCES = Kind(
    "abundances",
    abundances.COLUMNS,
    {"species": "", "phase": "", "value": "", "error": "1 sigma", "unit": "(blank: per H)"},
    {"phase": ("gas", "ice"), "unit": ("per H", "per H2", "cm-2")},
)
KINDS = (LINES, ABUNDANCES)


@dataclass
class Sheet:
    kind: Kind
    header: list[str] = field(default_factory=list)
    names: list[str] = field(default_factory=list)  # what the reader calls each column, if it does
    rows: list[list[str]] = field(default_factory=list)
    file: Path | None = None
    lines: list[int] = field(default_factory=list)  # each row's, in the file
    editable: bool = True
    saved: str = ""  # the digest of the cells as they were read

    def digest(self) -> str:
        return hashlib.sha256(repr([self.header, self.rows]).encode()).hexdigest()

    @property
    def changed(self) -> bool:
        return self.editable and self.digest() != self.saved

    def offer(self, names: Iterable[str]) -> None:
        """Give a sheet that has just been read any of these columns that it lacks."""
        absent = [name for name in names if self.editable and name not in self.names]
        self.header, self.names = self.header + absent, self.names + absent
        self.rows = [row + [""] * len(absent) for row in self.rows]
        self.saved = self.digest()

    def cells(self, name: str) -> list[str]:
        return [row[self.names.index(name)] for row in self.rows] if name in self.names else []

    def add_line(self, molecule: str, frequency: str) -> None:
        """A row that awaits its value, in the unit of the one above."""
        if "frequency" not in self.header or "frequency_unit" in self.names:
            frequency += " GHz"
        cells = {
            "molecule": molecule,
            "frequency": frequency,
            "unit": ["K", *self.cells("unit")][-1],
        }
        self.rows.append([cells.get(name, "") for name in self.names])

    def anchor(self, fault: Fault) -> str | None:
        """The cell, the row or the whole table that a fault is about."""
        if self.file is None or Path(fault.file).resolve() != self.file.resolve():
            return None
        if fault.line not in self.lines[:MAX_SHOWN]:
            return self.kind.name
        row = f"{self.kind.name}.{self.lines.index(fault.line)}"
        named = fault.key and fault.key in self.names
        return f"{row}.{self.names.index(fault.key)}" if named else row


def read(run: Run, kind: Kind) -> Sheet:
    """The run's table. One that cells cannot hold without loss is only shown."""
    sheet, spellings = Sheet(kind), kind.spellings
    try:
        if file := run.path(("observations", kind.name)):
            sheet.file = file
            table = read_table(file, spellings, MAX_ROWS)
            numbered = sorted(table.rows + table.comments)  # #CO may be a species
            sheet.lines, sheet.rows = [n for n, _ in numbered], [cells for _, cells in numbered]
            sheet.header = [heading.text for heading in table.headings]
            sheet.names = [spellings.get(heading.key, "") for heading in table.headings]
            sheet.editable = (
                not table.faults
                and len(numbered) <= MAX_SHOWN
                and all(heading.unit in heading.text for heading in table.headings)  # not ECSV's
                and not any("\n" in cell for row in sheet.rows for cell in row)
            )
    except InputError:  # validation reports it
        sheet.editable = False
    sheet.offer(kind.offered)
    return sheet


def typed(run: Run, kind: Kind, form: MultiDict[str, str]) -> Sheet:
    """The sheet that a form holds, without its blank rows or one that is to be removed."""
    headings = [text.partition(":")[::2] for text in form.getlist(f"{kind.name}.heading")]
    if not headings:
        return read(run, kind)
    names, header = zip(*headings, strict=True)
    columns = [form.getlist(f"{kind.name}.{index}") for index in range(len(header))]
    rows = [
        cells
        for index, row in enumerate(zip_longest(*columns, fillvalue=""))
        if any(cells := [cell.strip() for cell in row])
        and form.get("remove") != f"{kind.name}.{index}"
    ]
    return Sheet(kind, list(header), list(names), rows, saved=form.get(f"{kind.name}.saved", ""))


def write(run: Run, sheet: Sheet) -> str | None:
    """Save the cells as CSV, and return its name. A table that a chain was fitted to is kept."""
    if not sheet.rows:
        return None
    path = unused(run.folder / f"{_TYPED}{sheet.kind.name}.csv")
    with suppress(InputError, FileNotFoundError):
        old = run.path(("observations", sheet.kind.name))
        ours = old and old.name.startswith(_TYPED) and old.resolve().parent == run.folder
        if old and ours and all(c.stat().st_mtime < old.stat().st_mtime for c in run.chains()):
            path = old
    filled = [any(column) for column in zip(*sheet.rows, strict=True)]
    used = [i for i, name in enumerate(sheet.names) if filled[i] or name in _NEEDED]
    rows = [[_cell(row[i]) for i in used] for row in sheet.rows]
    write_csv(path, [sheet.header[i] for i in used], rows)
    return path.name


def _cell(text: str) -> str | float:
    """The CSV writer takes text that starts with a sign for a formula."""
    if re.match(r"[-+]", text):
        with suppress(ValueError):
            return float(text)
    return "" if text == "-" else text


def receive(run: Run, kind: Kind, upload: FileStorage) -> Path:
    """Keep an upload beside the run, under a harmless new name, if it is a table at all."""
    given = Path(secure_filename(upload.filename or ""))
    suffix = given.suffix.lower() if given.suffix.lower() in SUFFIXES else ".txt"
    stem = given.stem[:60].removeprefix(_TYPED) or kind.name
    path = unused(run.folder / f"{stem}{suffix}")
    with path.open("xb") as stream:
        upload.save(stream)
    try:
        read_table(path, kind.spellings, MAX_ROWS)
    except InputError as error:
        path.unlink()
        faults = (Fault(fault.message, key=f"{kind.name}.upload") for fault in error.faults)
        raise InputError(*faults) from error
    return path
