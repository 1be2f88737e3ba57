"""The reader of molecular files in LAMDA's format (Schöier et al. 2005)."""

import hashlib
import re
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray

from hpcmcmc.errors import Fault, InputError
from hpcmcmc.molecules.molecule import (
    GHZ_PER_KELVIN,
    KELVIN_PER_WAVENUMBER,
    Collisions,
    Indices,
    Molecule,
)
from hpcmcmc.units import Floats

MAX_BYTES = 100_000_000
MAX_LEVELS = 3000
MAX_ROWS = MAX_LEVELS**2

_H2, _PARA, _ORTHO = 1, 2, 3
_OTHER_PARTNERS = {4: "electrons", 5: "hydrogen", 6: "helium", 7: "protons"}
_STARTS_WITH_NUMBER = re.compile(r"[-+]?\.?\d")
_RATES_ROW = re.compile(r"(\d+\s+){3}\d*\.")
_FORTRAN_EXPONENT = re.compile(r"(?<=[\d.])(?:[dD]|(?=[-+]\d))")  # 1.0D-10, 1.0-100


def read_lamda(path: Path | str) -> Molecule:
    """Read a molecular file. Reading the same contents again is nearly free."""
    path = Path(path).absolute()
    try:
        with path.open("rb") as file:
            contents = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
    except OSError as error:
        message = f"Cannot be read: {error.strerror}. Give the path of a LAMDA file."
        raise InputError(Fault(message, str(path))) from None
    if contents is None or len(contents) > MAX_BYTES:
        message = f"Is larger than {MAX_BYTES // 10**6} MB. Use a file with fewer levels."
        raise InputError(Fault(message, str(path)))
    return _parse(path, contents)


def _number(word: str) -> float:
    try:
        return float(_FORTRAN_EXPONENT.sub("e", word))
    except ValueError:
        return np.nan


class _Rows:
    """A file's rows without blanks and comments, taken a table at a time."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        rows = [line.partition("!")[0].strip() for line in text.splitlines()]
        self.line_numbers = [number for number, row in enumerate(rows, 1) if row]
        self.rows = [row for row in rows if row]
        self.first = 0  # of the table last taken
        self.next = 1  # past the molecule's name

    def fail(self, message: str, row: int = 0) -> NoReturn:
        line = self.line_numbers[self.first + row]
        raise InputError(Fault(f"{message} Correct the file.", str(self.path), line))

    def require(self, good: NDArray[Any], message: str) -> None:
        """Refuse the first row of the last table that is not `good`."""
        if not good.all():
            self.fail(message, int(np.argwhere(~good)[0, 0]))

    def take(self, count: int, what: str) -> list[str]:
        # Some published files have a heading that lacks its "!".
        while self.next < len(self.rows) and not _STARTS_WITH_NUMBER.match(self.rows[self.next]):
            self.next += 1
        self.first, self.next = self.next, self.next + count
        if count and self.next > len(self.rows):
            message = f"The file ends too soon, at {what}. Give a whole file in LAMDA's format."
            last = self.line_numbers[-1] if self.rows else None
            raise InputError(Fault(message, str(self.path), last))
        return self.rows[self.first : self.next]

    def count(self, what: str, most: int, least: int = 1) -> int:
        words = self.take(1, f"the number of {what}")[0].split()
        value = _number(words[0])
        if not value.is_integer() or (words[1:] and np.isfinite(_number(words[1]))):
            self.fail(f"The number of {what} belongs here: is the count above this one right?")
        if not least <= value <= most:
            self.fail(f"The number of {what} must be from {least} to {most}.")
        return int(value)

    def table(self, count: int, columns: int, what: str) -> Floats:
        """The first `columns` numbers of each of the next `count` rows."""
        rows = self.take(count, what)
        if not rows:
            return np.empty((0, columns))
        try:
            table = np.loadtxt(rows, usecols=range(columns), ndmin=2, comments=None)
        except ValueError:  # Fortran's exponents, or a fault to locate
            numbers = []
            for index, row in enumerate(rows):
                numbers.append([_number(word) for word in row.split()[:columns]])
                if len(numbers[-1]) < columns:
                    self.fail(f"Expected {columns} numbers, as part of {what}.", index)
            table = np.array(numbers)
        self.require(np.isfinite(table), f"Expected {columns} numbers, as part of {what}.")
        return table

    def words_after(self, columns: int) -> list[list[str]]:
        """What follows the numbers in each row of the last table."""
        return [row.split()[columns:] for row in self.rows[self.first : self.next]]

    def level_pairs(self, table: Floats, levels: int) -> tuple[Indices, Indices]:
        pairs = table[:, 1:3]
        known = (pairs >= 1) & (pairs <= levels) & (pairs == np.floor(pairs))
        self.require(known, f"The upper and lower levels must be numbers from 1 to {levels}.")
        return pairs[:, 0].astype(np.int64) - 1, pairs[:, 1].astype(np.int64) - 1


@lru_cache(maxsize=64)
def _parse(path: Path, contents: bytes) -> Molecule:
    rows = _Rows(path, contents.decode("utf-8-sig", errors="replace"))
    rows.table(1, 1, "the molecular weight")

    levels = rows.table(rows.count("energy levels", MAX_LEVELS, 2), 3, "the energy levels")
    in_order = levels[:, 0] == np.arange(1, len(levels) + 1)
    rows.require(in_order, "The levels must be numbered 1, 2, 3 and so on.")
    rows.require(levels[:, 2] > 0, "A statistical weight must be positive.")
    names = [
        "_".join(filter(None, (word.strip("'\"") for word in words))) or str(number)
        for number, words in enumerate(rows.words_after(3), 1)
    ]
    energy = levels[:, 1] * KELVIN_PER_WAVENUMBER

    lines = rows.table(rows.count("radiative transitions", MAX_ROWS), 4, "the transitions")
    upper, lower = rows.level_pairs(lines, len(levels))
    rows.require(energy[upper] > energy[lower], "The upper level must lie above the lower.")
    rows.require(lines[:, 3] >= 0, "An Einstein A cannot be negative.")
    # The format makes frequencies optional, but they have more digits than the levels.
    frequency = (energy[upper] - energy[lower]) * GHZ_PER_KELVIN
    for line, words in enumerate(rows.words_after(4)):
        if words:
            frequency[line] = _number(words[0])
    rows.require(np.isfinite(frequency) & (frequency > 0), "A frequency must be a positive number.")

    tables: dict[int, Collisions] = {}
    for _ in range(rows.count("collision partners", 7)):
        table = _collisions(rows, len(levels), set(tables))
        tables[table.partner] = table
    if rows.next < len(rows.rows) and _RATES_ROW.match(rows.rows[rows.next]):
        rows.fail("There are more rows of rates than their count says.", len(table.rates))

    molecule = Molecule(
        path=path,
        fingerprint=hashlib.sha256(contents).hexdigest(),
        level_energy=energy,
        level_weight=levels[:, 2].copy(),
        upper=upper,
        lower=lower,
        einstein_a=lines[:, 3].copy(),
        frequency=frequency,
        labels=tuple(f"{names[up]} - {names[low]}" for up, low in zip(upper, lower, strict=True)),
        collisions=tuple(
            replace(table, densities=_densities(partner, set(tables)))
            for partner, table in tables.items()
        ),
    )
    for part in (molecule, *molecule.collisions):  # every caller shares this one copy
        for value in vars(part).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)
    return molecule


def _collisions(rows: _Rows, levels: int, seen: set[int]) -> Collisions:
    heading = rows.take(1, "a collision partner")[0]
    if not re.match(r"[1-7](?![\d.])", heading) or _RATES_ROW.match(heading):
        rows.fail("A collision partner's number, 1 to 7, and its name belong here.")
    partner = int(heading[0])
    if partner in seen:
        rows.fail(f"Collision partner {partner} appears twice.")
    transitions = rows.count("collisional transitions", MAX_ROWS)
    temperatures = rows.table(1, rows.count("temperatures", 1000), "the temperatures")
    rows.require(np.diff(temperatures, prepend=0) > 0, "Temperatures must be positive and rise.")
    table = rows.table(transitions, 3 + temperatures.size, "the collision rates")
    upper, lower = rows.level_pairs(table, levels)
    rows.require(table[:, 3:] >= 0, "A collision rate cannot be negative.")
    return Collisions(partner, (), temperatures[0], upper, lower, table[:, 3:].copy())


def _densities(partner: int, present: set[int]) -> tuple[str, ...]:
    """Each form of H2 takes its own rates, else those for H2, else the other form's."""
    if partner in _OTHER_PARTNERS:
        return (_OTHER_PARTNERS[partner],)
    choices = {"para_h2": (_PARA, _H2, _ORTHO), "ortho_h2": (_ORTHO, _H2, _PARA)}
    return tuple(
        form for form, order in choices.items() if partner == next(p for p in order if p in present)
    )
