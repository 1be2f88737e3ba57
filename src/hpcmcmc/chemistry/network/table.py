"""The rows of one of a network's CSV files, however a spreadsheet or an editor saved it."""

import csv
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hpcmcmc.errors import Fault, InputError

MAX_BYTES = 20_000_000
_HEADER_WITHIN = 100  # lines
_COMMENT = re.compile(r"""["'\s]*(!|//|%|#[\s#]|#$)""")  # a bare # starts a surface species
_ABSENT = ("", "NAN")


class RowError(Exception):
    """What is wrong with a row, and in which column."""

    def __init__(self, message: str, column: str = "") -> None:
        super().__init__(message, column)
        self.message, self.column = message, column


@dataclass(frozen=True)
class Row:
    """A row's cells, stripped and in capitals."""

    file: str
    line: int
    cells: Sequence[str]
    columns: Mapping[str, int]
    decimal_comma: bool

    def text(self, column: str) -> str:
        """The cell, or "" if it is empty or the file has no such column."""
        index = self.columns.get(column)
        cell = "" if index is None or index >= len(self.cells) else self.cells[index]
        return "" if cell in _ABSENT else cell

    def number(self, column: str, default: float | None = None, lowest: float = -math.inf) -> float:
        """The cell's finite number. An empty cell needs a default."""
        text = self.text(column)
        if not text and default is not None:
            return default
        spelt = text.replace(",", ".") if self.decimal_comma else text
        try:
            value = float(spelt.replace("D", "E").replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            found = f"{text!r} is not a number" if text else "the value is missing"
            raise RowError(f"{found}. Write one such as 1.5e-10.", column)
        if value < lowest:
            raise RowError(f"{text} is too low. Give at least {lowest:g}.", column)
        return value + 0.0  # so that -0 is 0 in the fingerprint

    def flag(self, column: str) -> bool:
        text = self.text(column)
        if text not in ("TRUE", "T", "YES", "1", "FALSE", "F", "NO", "0", ""):
            raise RowError(f"{text!r} is neither true nor false. Write True or False.", column)
        return text in ("TRUE", "T", "YES", "1")


def read_rows(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the header that has the `required` columns, without blanks and comments."""
    lines = _read_lines(path)
    try:
        start, delimiter, header = _find_header(path, lines, required)
        columns = {name: header.index(_key(name)) for name in required}
        columns |= {name: header.index(_key(name)) for name in optional if _key(name) in header}
        faults = [
            Fault("the column appears twice. Keep one.", str(path), start, name)
            for name in columns
            if header.count(_key(name)) > 1
        ]
        rows = []
        for number, line in enumerate(lines[start:], start + 1):
            cells = _cells(line, delimiter)
            if not any(cells) or _COMMENT.match(line) or line == lines[start - 1]:
                continue
            if any(cells[len(header) :]):
                message = "the row has more cells than the header. Write decimals with a point."
                faults.append(Fault(message, str(path), number))
            rows.append(Row(str(path), number, cells, columns, delimiter != ","))
    except csv.Error as error:
        raise InputError(Fault(f"this is not CSV ({error}). Save it as CSV.", str(path))) from None
    if faults:
        raise InputError(*faults)
    return rows


def _read_lines(path: Path) -> list[str]:
    try:
        if path.stat().st_size > MAX_BYTES:
            message = f"the file is over the limit of {MAX_BYTES // 10**6} MB. Reduce the network."
        else:
            return path.read_text(encoding="utf-8-sig").split("\n")
    except OSError as error:
        message = f"{error.strerror}. A network's folder holds species.csv and reactions.csv."
    except UnicodeDecodeError:
        message = "the file is not UTF-8 text. Save it as CSV in UTF-8."
    raise InputError(Fault(message, str(path)))


def _cells(line: str, delimiter: str) -> list[str]:
    reader = csv.reader([line.upper()], delimiter=delimiter, skipinitialspace=True)
    return [cell.strip() for cell in next(reader)]


def _key(heading: str) -> str:
    return re.sub("[^A-Z0-9]", "", heading.upper())


def _find_header(
    path: Path, lines: Sequence[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its headings."""
    missing, nearest = list(required), None
    for number, line in enumerate(lines[:_HEADER_WITHIN], 1):
        for delimiter in ",;\t|":
            header = [_key(cell) for cell in _cells(line, delimiter)]
            lacking = [name for name in required if _key(name) not in header]
            if not lacking:
                return number, delimiter, header
            if len(lacking) < len(missing):
                missing, nearest = lacking, number
    message = f"the header lacks {', '.join(missing)}. Use the columns that Makerates writes."
    raise InputError(Fault(message, str(path), nearest))
