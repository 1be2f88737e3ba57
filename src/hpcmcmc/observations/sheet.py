"""The columns of an observation table, and the cells that lines and abundances have in common."""

import logging
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, TypeVar

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.numerals import Numerals, ascii_signs
from hpcmcmc.observations.row_units import ratio_of
from hpcmcmc.tables import Heading, plain, read_table, tidy

log = logging.getLogger(__name__)

MAX_ROWS = 100_000
LIMIT_SIGMAS = 3  # of an upper limit that comes with no error

Columns = Mapping[str, tuple[str, ...]]  # each column's other names
Limit = Literal["upper", "lower"] | None
_T = TypeVar("_T")

COMMON: Columns = {
    "error": (
        "errors",
        "err",
        "sigma",
        "uncertainty",
        "unc",
        "value_error",
        "value_err",
        "e_value",
    ),
    "unit": ("units",),
    "limit": ("limits", "limit_type"),
    "upper_limit": ("is_upper_limit", "uplim"),
    "lower_limit": ("is_lower_limit", "lolim"),
    "source": ("source_name", "source_id", "object", "target"),
}
_TEXT = {"molecule", "species", "source", "telescope", "unit", "limit", "phase", "relative_to"}
_EMPTY = {"", "-", "--", "---", "\u2013", "\u2014", "...", "\u2026", "n/a", "none", "null"}
_NO, _YES = ("", "no", "n", "false", "0"), ("yes", "y", "true", "1")
_LIMITS: dict[str, Limit] = {
    **dict.fromkeys(("<", "<=", "upper", "upper limit", "ul"), "upper"),
    **dict.fromkeys((">", ">=", "lower", "lower limit", "ll"), "lower"),
    **dict.fromkeys((*_NO, "=", "detection", "detected"), None),
}


@dataclass(frozen=True)
class Value:
    """A row's value, with its error in the same unit."""

    value: float
    error: float
    limit: Limit


class Sheet:
    """A table whose columns are named. It adds its faults, and its rows' faults, to `faults`.

    A required column written "a|b" may be either.
    """

    def __init__(
        self, path: Path, columns: Columns, required: tuple[str, ...], faults: list[Fault]
    ) -> None:
        names = {plain(other): name for name in columns for other in (name, *columns[name])}
        self._table = table = read_table(path, names, MAX_ROWS)
        self.file, self.faults = table.file, faults
        self.places: dict[str, int] = {}
        if problems := self._name_columns(names, required):
            raise InputError(*(Fault(p, self.file, table.header_line) for p in problems))
        faults += table.faults
        self.units = {name: table.headings[i].unit for name, i in self.places.items()}
        self.rows = [Row(self, line, cells) for line, cells in table.rows]
        self.comments = [Row(self, line, cells) for line, cells in table.comments]
        numeric = [name for name in self.places if name not in _TEXT]
        self.numerals = Numerals.of([row[name] for row in self.rows] for name in numeric)

    def _name_columns(self, names: Mapping[str, str], required: tuple[str, ...]) -> list[str]:
        headings, problems = self._table.headings, []
        for name in dict.fromkeys(names.values()):
            found = [i for i, heading in enumerate(headings) if names.get(heading.key) == name]
            found = [i for i in found if headings[i].key == plain(name)] or found
            if len(found) > 1:
                texts = " and ".join(repr(headings[i].text) for i in found)
                problems.append(f"{texts} could each be the {name}. Call just one of them {name}.")
            if found:
                self.places[name] = found[0]
        others = [h for i, h in enumerate(headings) if h.key and i not in self.places.values()]
        absent = {key: name for key, name in names.items() if name not in self.places}
        misspelt = {near: h for h in others if (near := _nearly(h, absent))}
        for name, heading in misspelt.items():
            problems.append(
                f"Unknown column {heading.text!r}. Did you mean {name}? "
                "If it is something else, give it a less similar name."
            )
        choices = [name.split("|") for name in required]
        if missing := [own[0] for own in choices if not {*own} & {*self.places, *misspelt}]:
            problems.append(
                f"The header has no {' or '.join(missing)} column. Begin the table with one row "
                f"that names its columns: {', '.join(own[0] for own in choices)}, error, unit."
            )
        if others and not problems:
            log.info("%s: columns not used: %s", self.file, ", ".join(h.text for h in others))
        return problems


def _nearly(heading: Heading, absent: Mapping[str, str]) -> str | None:
    """The column that a heading misspells. Ignoring it would silently change the fit."""
    near = get_close_matches(heading.key, [key for key in absent if len(key) > 3], 1, 0.8)
    return absent[near[0]] if near else None


class Row:
    def __init__(self, sheet: Sheet, line: int, cells: list[str]) -> None:
        self.sheet, self.line, self.faulty = sheet, line, False
        texts = {name: tidy(cells[place]) for name, place in sheet.places.items()}
        self.cells = {name: text for name, text in texts.items() if text.lower() not in _EMPTY}

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    def fault(self, column: str, message: str) -> None:
        self.faulty = True
        self.sheet.faults.append(Fault(message, self.sheet.file, self.line, column))

    def attempt(self, column: str, read: Callable[..., _T], *arguments: object) -> _T | None:
        """What `read` returns. If it refuses, note why and go on to the row's other cells."""
        try:
            return read(*arguments)
        except InputError as error:
            for fault in error.faults:
                self.fault(column, str(fault))
            return None

    def quantity(self, column: str, text: str, unit: str, default: str = "") -> float:
        """A number in `unit`, from the unit that follows it, `default` or the heading's."""
        number, own = self.sheet.numerals.leading(text)
        own = own or default or self.sheet.units.get(column) or unit
        if (factor := ratio_of(own, unit)) is None:
            wanted = f"in {unit}" if unit else "as a plain number"
            raise InputError(f"Cannot read {text!r} in {own!r}. Give it {wanted}.")
        return float(f"{number * factor:.14e}")  # so that 97980.95 MHz is exactly 97.98095 GHz

    def unit(self, same: Callable[[str, str], bool]) -> str:
        """The value's unit, which may follow it, or be in the unit column or the heading."""
        heading = self.sheet.units["value"]
        heading = "" if ratio_of(heading, "") == 1 else heading  # such as [Tmb]
        try:
            own = self._parts()[3]
        except InputError:
            own = ""
        first, *others = [text for text in (self["unit"], own, heading) if text] or [""]
        for other in others:
            if not same(first, other):
                raise InputError(f"The value has two units, {first!r} and {other!r}. Keep one.")
        return first

    def value(self, unit: str | None) -> Value | None:
        """The value, error and limit. `unit` is None if it was faulty."""
        parts = self.attempt("value", self._parts)
        sign, value, beside, _ = parts or ("", 1.0, "", "")
        limit = self.attempt("limit", self._limit, sign)
        if not parts and not self["error"]:
            return None
        error = self.attempt("error", self._error, value, beside, limit, unit)
        return Value(value, error, limit) if parts and error else None

    def _parts(self) -> tuple[str, float, str, str]:
        """The sign of a limit, the value, an error after ±, and a unit."""
        sign, text = re.fullmatch(r"([<>]?)=? ?(.*)", ascii_signs(self["value"])).groups()  # type: ignore[union-attr]
        numerals = self.sheet.numerals
        if shared := re.fullmatch(r"\((.+)±(.+?)\) ?((?:e|[x*] ?10\^)[-+]?\d+)(.*)", text, re.I):
            text = f"{shared[1].strip()}{shared[3]}±{shared[2].strip()}{shared[3]}{shared[4]}"
        first, _, beside = (part.strip() for part in text.partition("±"))
        value, unit = numerals.leading(first)
        if beside and not beside.endswith("%"):
            error, after = numerals.leading(beside)
            if _has_power(beside) and not _has_power(first) and error < 1e-4 * abs(value):
                raise InputError(f"Is the power in {text!r} shared? Write it after both numbers.")
            unit = unit or after
        if re.match(r"[-+(/]", unit) and not re.match(r"/ ?[a-z]", unit, re.I):
            raise InputError(f"Cannot read {text!r}. Give one number here, and one as its error.")
        return sign, value, beside, unit

    def _limit(self, sign: str) -> Limit:
        word = ascii_signs(self["limit"]).lower().replace("_", " ").rstrip(".")
        if word not in _LIMITS:
            raise InputError(f"Unknown limit {self['limit']!r}. Write upper, lower or nothing.")
        limits = {_LIMITS[word], _LIMITS[sign]}
        for side in ("upper", "lower"):
            flag = self[f"{side}_limit"].lower()
            if flag not in _NO + _YES:
                raise InputError(f"{side}_limit is {flag!r}. Write yes or no, or use < or >.")
            limits.add(_LIMITS[side] if flag in _YES else None)
        if len(limits := limits - {None}) > 1:
            raise InputError("This is marked as both an upper and a lower limit. Keep one.")
        return limits.pop() if limits else None

    def _error(self, value: float, beside: str, limit: Limit, unit: str | None) -> float:
        if beside and self["error"]:
            raise InputError("There is an error here and another after ±. Keep one.")
        if not (text := beside or self["error"].removeprefix("±")):
            if limit != "upper" or value <= 0:
                raise InputError("No error is given. Give the 1-sigma noise, in the value's unit.")
            log.info(
                "%s, line %d: a limit with no error is taken as %d sigma",
                *(self.sheet.file, self.line, LIMIT_SIGMAS),
            )
            return value / LIMIT_SIGMAS
        error, own = self.sheet.numerals.leading(text)
        own = own or ("" if beside else self.sheet.units["error"])
        if unit is not None and own and own != unit:
            if ratio_of(own, "%") == 1 and "%" not in unit:
                error *= abs(value) / 100
            elif factor := ratio_of(own, unit):
                error *= factor
            else:
                raise InputError(f"The error is in {own!r}. Give it in the value's unit, or in %.")
        if error <= 0:
            raise InputError(f"An error of {text} is not above zero. Give the 1-sigma noise.")
        if not 1e-100 < error < 1e100 or abs(value) > 1e100:
            raise InputError("The value or its error is out of all range. Check their powers.")
        return error


def _has_power(text: str) -> bool:
    return bool(re.search(r"\d(e|d| ?[x*] ?10\^?)[-+]?\d", text, re.I))
