"""How a line was observed: its measured width, its beam, its telescope and its redshift."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from hpcmcmc.config.schema import Config
from hpcmcmc.errors import Fault, InputError, suggest
from hpcmcmc.numerals import ascii_signs
from hpcmcmc.observations.measurement import Beam, source_key
from hpcmcmc.observations.sheet import Row, Sheet
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.tables import plain
from hpcmcmc.units import CMB_TEMPERATURE

COLUMNS = {
    "line_width": ("width", "fwhm", "dv", "delta_v", "\u0394v"),
    "beam": ("beam_size", "beam_fwhm", "hpbw", "beam_major", "bmaj"),
    "beam_minor": ("bmin",),
    "telescope": ("instrument",),
    "calibration": ("calibration_error", "cal_error", "cal"),
    "redshift": ("z",),
}
MAX_REDSHIFT = 30

_T = TypeVar("_T")


@dataclass(frozen=True)
class Setting:
    """Widths and beams come in pairs, for the two sides of a ratio."""

    line_widths: tuple[float | None, ...]
    beams: tuple[Beam | None, ...]
    redshift: float
    background: float
    calibration: float
    cells: dict[str, str]  # those that the row gave, in plain spelling


class Settings:
    """Reads each row's setting, filling in from the configuration."""

    def __init__(self, sheet: Sheet, config: Config) -> None:
        self._config = config
        self._calibration = {plain(k): v for k, v in config.observations.calibration.items()}
        self._redshifts: dict[str, float] = {}
        named = {
            plain(row["telescope"]): row["telescope"] for row in sheet.rows if row["telescope"]
        }
        for key in config.observations.calibration:
            if plain(key) not in named:
                remedy = suggest(key, named.values()) if named else "Add a telescope column."
                message = f"No row of {sheet.file} has this telescope. {remedy}"
                sheet.faults.append(
                    Fault(message, config.file, key=f"observations.calibration.{key}")
                )

    def of(self, row: Row) -> Setting:
        """A faulty cell is noted on the row, and a default stands in for it."""
        widths = row.attempt("line_width", _sides, row, "line_width", _width) or (None, None)
        beams = row.attempt("beam", self._beams, row) or ((1.0, 1.0), (1.0, 1.0))
        redshift = row.attempt("redshift", self._redshift, row) or 0.0
        calibration = row.attempt("calibration", self._fraction, row) or 0.0
        cells = {
            "line_width": " / ".join(dict.fromkeys(map(_plainly, widths))),
            "beam": " / ".join(dict.fromkeys(_plainly(*dict.fromkeys(b or ())) for b in beams)),
            "telescope": row["telescope"],
            "calibration": _plainly(calibration),
            "redshift": _plainly(redshift),
        }
        background = self._config.radiation.background or CMB_TEMPERATURE * (1 + redshift)
        given = {column: text for column, text in cells.items() if row[column]}
        return Setting(widths, beams, redshift, background, calibration, given)

    def _beams(self, row: Row) -> tuple[Beam | None, ...]:
        if row["beam_minor"] and (not row["beam"] or re.search("[x/]", ascii_signs(row["beam"]))):
            raise InputError("beam_minor goes with one major axis. Give that as the beam.")
        if (
            not row["beam"]
            and "source_size" in self._config.parameters | self._config.second_component
        ):
            raise InputError("source_size needs every line's beam. Give its FWHM in arcsec.")
        return _sides(row, "beam", _beam)

    def _redshift(self, row: Row) -> float:
        redshift = self._config.observations.redshift
        if row["redshift"]:
            redshift = row.quantity("redshift", row["redshift"], "")
        if not -0.01 < redshift <= MAX_REDSHIFT:
            raise InputError(
                f"A redshift of {redshift:g} is out of range. Give 0 to {MAX_REDSHIFT}."
            )
        if (other := self._redshifts.setdefault(source_key(row["source"]), redshift)) != redshift:
            raise InputError(
                f"The redshift is {redshift:g} here and {other:g} above. Give one for each source."
            )
        return redshift

    def _fraction(self, row: Row) -> float:
        if row["calibration"]:
            fraction = row.quantity("calibration", row["calibration"], "")
            if not 0 <= fraction < 1:
                raise InputError(f"{row['calibration']} is not a fraction. Write 0.1 or 10%.")
            return fraction
        if self._calibration and plain(row["telescope"]) not in self._calibration:
            if "/" in row["frequency"] + row["sky_frequency"]:
                return 0.0
            raise InputError(
                f"observations.calibration has no telescope {row['telescope']!r}. Name one that "
                "it has, add it there, or give this row a calibration (0 for none)."
            )
        return self._calibration.get(plain(row["telescope"]), 0.0)


def _plainly(*numbers: float | None) -> str:
    return "x".join(map(repr, numbers))


def _sides(row: Row, column: str, read: Callable[[Row, str], _T]) -> tuple[_T | None, ...]:
    if not row[column]:
        return None, None
    texts = re.split(r"/(?= ?[\d.])", ascii_signs(row[column]))
    if len(texts) > (row["frequency"] or row["sky_frequency"]).count("/") + 1:
        raise InputError(f"{row[column]!r} has more parts than the frequency. Give one.")
    return read(row, texts[0].strip()), read(row, texts[-1].strip())


def _width(row: Row, text: str) -> float:
    number, _, error = text.partition("±")
    unit = row.sheet.numerals.leading(error)[1] if error else ""
    width, allowed = row.quantity("line_width", number, "km/s", unit), PARAMETERS["line_width"]
    if not allowed.lowest <= width <= allowed.highest:
        raise InputError(
            f"{text} is out of range. Give {allowed.lowest:g} to {allowed.highest:g} km/s."
        )
    return width


def _beam(row: Row, text: str) -> Beam:
    parts = [part.strip() for part in re.split(r"[xX*](?! ?10\^)", text)]
    unit = row.sheet.numerals.leading(parts[-1])[1]
    axes = [row.quantity("beam", part, "arcsec", unit) for part in parts]
    if row["beam_minor"]:
        axes.append(row.quantity("beam_minor", row["beam_minor"], "arcsec"))
    if len(axes) > 2 or not 1e-6 <= min(axes) <= max(axes) <= 1e6:
        raise InputError(f"Cannot use the beam {text!r}. Give a FWHM in arcsec, as 27 or 1.2x0.8.")
    if max(axes) < 0.01 and not (unit or row.sheet.units["beam"]):
        raise InputError(
            f"Is the beam {text} in degrees, as in FITS? Write deg or arcsec after it."
        )
    return max(axes), min(axes)
