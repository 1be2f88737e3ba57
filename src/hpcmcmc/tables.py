"""Users' tables: the one reader, however they were saved or typed, and the one CSV writer."""

import csv
import os
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from hpcmcmc.errors import Fault, HpcmcmcError, InputError, suggest
from hpcmcmc.numerals import Numerals
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.units import Floats

MAX_BYTES = 500_000_000
MAX_POINTS = 2_000_000
MAX_FAULTS = 1000
MAX_HEADER = 20_000  # characters
_HEADER_SEARCH = 1000  # lines

_WIDE, _NARROW = "  ", " "
_WORDS = {
    _WIDE: re.compile(r"\S+(?: \S+)*"),
    # A unit in brackets, or the end of K km/s, belongs to the word before it.
    _NARROW: re.compile(r'"[^"]*"|\S+(?: [(\[][^)\]]*[)\]]| km[ ./]?s\S*)?', re.I),
}
_SEPARATORS = (",", "\t", ";", "|", _WIDE, _NARROW)
_RULE = re.compile(r"\s*+(```.*|[-=+|:_,;\s]*)")  # blank, or drawn under a header
_INVISIBLE = dict.fromkeys(map(ord, "\u200b\u200e\u200f\u2060\ufeff"))
_HEADER_UNIT = re.compile(
    r"(.+?)(?:\s*[(\[](.*)[)\]]|\s*/\s*(.+)|[ _]([gmk]?hz|m?k|km[/_]?s|arcsec|percent|%))", re.I
)
_SPREADSHEET_ERROR = re.compile(r"#(N/A|[A-Z/0]+[!?])")
_FORMULA = re.compile(r"\s*(?!@[A-Za-z0-9]+[+-]?\Z)[=+\-@]|[\t\r]")  # but @CO is a species


@dataclass(frozen=True)
class Heading:
    """One cell of a table's header."""

    text: str
    key: str  # its name, as `plain` gives it
    unit: str


@dataclass(frozen=True)
class Table:
    """A table's cells as text. Each row is its line number and a cell for every heading."""

    file: str
    header_line: int
    headings: tuple[Heading, ...]
    rows: list[tuple[int, list[str]]]
    comments: list[tuple[int, list[str]]]  # below the header; one such as #CO may be data
    faults: list[Fault]  # of rows that could not be split into those cells


def tidy(text: str) -> str:
    """Text with one spelling of each accent, and without stray or invisible spaces."""
    return " ".join(unicodedata.normalize("NFC", text).translate(_INVISIBLE).split())


def plain(name: str) -> str:
    """A name without its letter case, spaces and punctuation, for comparing."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def refuse(faults: Sequence[Fault]) -> None:
    """Raise the faults together, if there are any."""
    if faults:
        ordered = sorted(dict.fromkeys(faults), key=lambda fault: (fault.file, fault.line or 0))
        more = [f"There are over {MAX_FAULTS} faults. Mend these first."]
        raise InputError(*ordered[:MAX_FAULTS], *(more if len(ordered) > MAX_FAULTS else []))


def read_table(path: Path, names: Collection[str], max_rows: int) -> Table:
    """Read CSV, TSV, ECSV or aligned text. The header is the line that has most of `names`."""
    file, lines = str(path), _read_lines(path, max_rows)
    at, separator = _find_header(lines, {plain(name) for name in names})
    header = lines[at].replace("#", " ", 1) if _is_comment(lines[at]) else lines[at]
    if len(header) > MAX_HEADER:
        raise InputError(Fault("The header is too long. Remove unused columns.", file, at + 1))
    texts = [tidy(text)[:200] for text in _split(header, separator)]
    while not texts[-1] and len(texts) > 1:
        texts.pop()
    units = _ecsv_units(lines[:at], file) if lines[0].startswith("# %ECSV") else {}
    table = Table(file, at + 1, tuple(_heading(text, units) for text in texts), [], [], [])
    body = lines[at + 1 :]
    split = (
        _aligned(header, body, separator) if separator in _WORDS else _separated(body, separator)
    )
    try:
        for offset, cells in split:
            _add_row(table, at + 2 + offset, cells, texts, separator)
    except csv.Error as error:
        raise InputError(Fault(f"Not a table ({error}). Check its quotes.", file)) from None
    for number, line in enumerate(lines[:at], 1):
        if separator not in _WORDS and _is_data(line, separator, len(texts)):
            message = "This row of data lies above the header. Move the header to the top."
            table.faults.append(Fault(message, file, number))
    if len(table.rows) > max_rows:
        raise _too_long(file, max_rows)
    if not table.rows and not table.faults and not table.comments:
        table.faults.append(Fault("There are no rows below a header. Add some.", file))
    return table


def read_numbers(path: Path, allowed: Collection[str]) -> dict[str, Floats]:
    """A table of finite numbers, by column. Every column must be one of `allowed`."""
    table = read_table(path, allowed, MAX_POINTS)
    by_key, faults = {plain(name): name for name in allowed}, list(table.faults)
    columns = [[cells[i] for _, cells in table.rows] for i in range(len(table.headings))]
    numerals = Numerals.of(columns)
    numbers: dict[str, Floats] = {}
    for heading, cells in zip(table.headings, columns, strict=True):
        name = by_key.get(heading.key)
        if not heading.text and (not any(cells) or cells == list(map(str, range(len(cells))))):
            continue  # empty, or the index that pandas writes
        if name is None:
            problem = f"Unknown column {heading.text!r}. {suggest(heading.text, allowed)}"
        elif name in numbers:
            problem = f"There are two columns for {name}. Remove one."
        elif heading.unit and plain(heading.unit) not in _usual_units(name):
            problem = (
                f"{heading.text!r} is not in {name}'s own unit. Convert it, and drop the unit."
            )
        else:
            numbers[name] = _column(table, name, cells, numerals, faults)
            continue
        faults.append(Fault(problem, table.file, table.header_line))
    if not table.rows and not faults:
        faults.append(Fault("Every row is a comment. Add some points.", table.file))
    refuse(faults)
    return numbers


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]] | Floats) -> None:
    """Write a table, whole or not at all. Text that a spreadsheet would run gains a leading '."""
    in_place = path.exists() and not path.is_file()  # such as /dev/stdout
    target = path if in_place else path.resolve()
    aside = target if in_place else target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with aside.open("w", encoding="utf-8", newline="") as stream:
                writer = csv.writer(stream)
                writer.writerow(map(_inert, header))
                for row in rows:
                    if isinstance(row, np.ndarray) and row.dtype.kind == "f":
                        stream.write(",".join(map(repr, row.tolist())) + "\r\n")
                    else:
                        writer.writerow(map(_inert, row))
            if not in_place:
                aside.replace(target)
        finally:
            if not in_place:
                aside.unlink(missing_ok=True)
    except OSError as error:
        raise HpcmcmcError(f"{path}: cannot be written ({error.strerror}).") from None


def _inert(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def _usual_units(name: str) -> tuple[str, ...]:
    """How a heading may spell the unit of the parameter `name`, as `plain` gives it."""
    unit = plain(PARAMETERS[name].unit) if name in PARAMETERS else ""
    return unit, {"cm3": "1cm3", "kms": "kms1"}.get(unit, unit)


def _column(
    table: Table, name: str, cells: list[str], numerals: Numerals, faults: list[Fault]
) -> Floats:
    values = []
    for (line, _), cell in zip(table.rows, cells, strict=True):
        try:
            values.append(numerals.number(cell))
        except InputError as error:
            faults.append(Fault(str(error), table.file, line, name))
            if len(faults) > MAX_FAULTS:
                break
    return np.array(values)


def _too_long(file: str, max_rows: int) -> InputError:
    return InputError(Fault(f"It has over {max_rows:,} rows, the limit. Split it.", file))


def _read_lines(path: Path, max_rows: int) -> list[str]:
    try:
        if not path.is_file():
            problem = "There is no such file. Check the path."
        elif path.stat().st_size > (limit := min(MAX_BYTES, 500 * max_rows)):
            problem = f"It is larger than {limit // 10**6} MB, the limit. Split it."
        elif (text := path.read_text(encoding="utf-8-sig")).count("\n") > 2 * max_rows:
            raise _too_long(str(path), max_rows)
        elif "\0" in text:
            problem = "It holds NUL characters, so it is not plain text. Save it as CSV in UTF-8."
        elif not text.strip():
            problem = "It is empty. Give a header and a row."
        else:
            return text.split("\n")
    except UnicodeDecodeError:
        problem = "It is not UTF-8 text. Save it as CSV in UTF-8."
    except OSError as error:
        problem = f"It cannot be read ({error.strerror}). Check its permissions."
    raise InputError(Fault(problem, str(path)))


def _is_comment(text: str) -> bool:
    return text.lstrip().startswith(("#", "!", "%", "//"))


def _is_data(line: str, separator: str, width: int) -> bool:
    cells = _split(line, separator)
    numbers = sum(bool(re.fullmatch(r"\s*[-+<>]?[\d.,]+(e[-+]?\d+)?\s*", c, re.I)) for c in cells)
    return not _is_comment(line) and len(cells) == width and numbers >= min(2, width)


def _split(line: str, separator: str) -> list[str]:
    if separator in _WORDS:
        return [word.strip('"') for word in _WORDS[separator].findall(line)] or [""]
    return next(csv.reader([line[:MAX_HEADER]], delimiter=separator, skipinitialspace=True)) or [""]


def _heading(text: str, units: Mapping[str, str]) -> Heading:
    if match := _HEADER_UNIT.fullmatch(text):
        return Heading(text, plain(match[1]), match[2] or match[3] or match[4] or "")
    return Heading(text, plain(text), units.get(text, ""))


def _find_header(lines: list[str], keys: set[str]) -> tuple[int, str]:
    """The header's index and the separator."""
    filled = [i for i, line in enumerate(lines[:_HEADER_SEARCH]) if not _RULE.fullmatch(line)]
    uncommented = [i for i in filled if not _is_comment(lines[i])][:50] or [0]
    # NumPy writes the header as the last comment above the data.
    commented = [i for i in filled if i < uncommented[0]][-1:]

    def merit(choice: tuple[int, str]) -> tuple[int, bool, float]:
        cells = [cell for cell in _split(lines[choice[0]][:MAX_HEADER], choice[1]) if plain(cell)]
        known = sum(_heading(cell.strip()[:200], {}).key in keys for cell in cells)
        return known, choice[0] not in commented, known / (len(cells) or 1)

    choices = ((i, separator) for i in uncommented + commented for separator in _SEPARATORS)
    return max(choices, key=merit)


def _ecsv_units(lines: list[str], file: str) -> dict[str, str]:
    from astropy.table.meta import YamlParseError, get_header_from_yaml

    try:
        header = get_header_from_yaml([line[2:] for line in lines[1:] if line.startswith("# ")])
        return {column["name"]: str(column.get("unit", "")) for column in header["datatype"]}
    except (YamlParseError, KeyError, TypeError):
        raise InputError(Fault("Its ECSV header is damaged. Save it again.", file)) from None


def _separated(body: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    # A quote in a comment opens nothing.
    lines = (
        (line.replace('"', "") if '"' in line and _is_comment(line) else line) + "\n"
        for line in body
    )
    reader, start = csv.reader(lines, delimiter=separator, skipinitialspace=True), 0
    for cells in reader:
        if not _RULE.fullmatch(body[start]):
            yield start, cells
        start = reader.line_num


def _aligned(header: str, body: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    """Rows set out with spaces, in which a cell may be blank or, like K km/s, hold a space."""
    spans = [word.span() for word in _WORDS[separator].finditer(header)]
    rows = [line for line in body if line.strip() and not _is_comment(line)]
    wide = all(len(_split(row, _WIDE)) == len(spans) or _RULE.fullmatch(row) for row in rows)
    cuts = None if wide else _gutters(spans, rows)
    for offset, line in enumerate(body):
        if _RULE.fullmatch(line):
            continue
        if cuts and not _is_comment(line):
            yield offset, [line[start:end].strip().strip('"') for start, end in pairwise(cuts)]
            continue
        cells = _split(line, _WIDE)
        yield offset, cells if len(cells) == len(spans) else _split(line, _NARROW)


def _gutters(spans: list[tuple[int, int]], rows: list[str]) -> list[int | None] | None:
    """Where to cut every row: the widest blank strip between each two headings, if all have one."""
    if not any(_WIDE in row for row in rows):
        return None
    cuts: list[int | None] = [0]
    for (_, end), (start, _) in pairwise(spans):
        used = (any(row[i : i + 1].strip() for row in rows) for i in range(end, start))
        strips = list(re.finditer(" +", "".join("x" if u else " " for u in used)))
        if not strips:
            return None
        cuts.append(end + max(strips, key=lambda strip: len(strip[0])).start())
    return [*cuts, None]


def _add_row(table: Table, line: int, cells: list[str], header: list[str], separator: str) -> None:
    width = len(header)
    swallowed = any(
        cell.endswith("\n") or cell.partition("\n")[2].count(separator) >= max(width - 2, 1)
        for cell in cells
        if "\n" in cell
    )
    cells = list(map(str.strip, cells))
    while len(cells) > width and (not cells[-1] or cells[-1].startswith("#")):
        cells.pop()
    if cells == header or not any(cells):
        return
    padded = cells + [""] * (width - len(cells))
    if _is_comment(cells[0]) and not _SPREADSHEET_ERROR.fullmatch(cells[0]):
        table.comments.append((line, padded[:width]))
        return
    count = f"This row has {len(cells)} cells, and the header has {width}."
    if swallowed:
        problem = 'A quote (") here runs on into the next row. Close or remove it.'
    elif separator in _WORDS and len(cells) != width:
        problem = f"{count} Line up the columns, two spaces apart, and put - in empty cells."
    elif len(cells) > width:
        problem = f"{count} Use decimal points, and put quotes around text with {separator!r}."
    else:
        table.rows.append((line, padded))
        return
    table.faults.append(Fault(problem, table.file, line))
