"""The table of lines: single lines, blends and ratios."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from hpcmcmc.config.schema import Config, Range
from hpcmcmc.errors import Fault, InputError
from hpcmcmc.molecules.molecule import Molecule
from hpcmcmc.molecules.names import MoleculeName
from hpcmcmc.numerals import ascii_signs
from hpcmcmc.observations.matching import KM_S, Catalogue, Search, Span, match
from hpcmcmc.observations.measurement import Beam, Measurement, Term, Transition
from hpcmcmc.observations.observed import Observed
from hpcmcmc.observations.row_units import Intensity, parse_intensity, ratio_of
from hpcmcmc.observations.setting import COLUMNS as SETTING_COLUMNS
from hpcmcmc.observations.setting import Setting, Settings
from hpcmcmc.observations.sheet import COMMON, Row, Sheet, Value
from hpcmcmc.parameters import PARAMETERS
from hpcmcmc.tables import plain

COLUMNS = {
    "molecule": ("species", "mol"),
    "frequency": ("freq", "nu", "rest_frequency", "rest_freq"),
    "sky_frequency": ("sky_freq", "observed_frequency", "obs_freq"),
    "frequency_unit": ("freq_unit",),
    "value": ("intensity", "flux", "observation", "t_mb"),
    **COMMON,
    **SETTING_COLUMNS,
}
_PEAKS_ADD = 0.2  # line widths apart, at which two Gaussians peak 3% below the sum of their peaks
_BELIEVABLE = (1e-6, 1e5)  # K km/s; the two meanings of a flux differ by a factor near 1e9

_T = TypeVar("_T")
_Named = tuple[MoleculeName, Molecule]


@dataclass(frozen=True)
class _Part:
    """One name, and one frequency or range, of a sum."""

    name: MoleculeName
    molecule: Molecule
    span: Span


def read_lines(
    path: Path, config: Config, catalogue: Catalogue, faults: list[Fault]
) -> list[Measurement]:
    """The sound rows. The others' faults are added to `faults`."""
    sheet = Sheet(path, COLUMNS, ("molecule", "frequency|sky_frequency", "value"), faults)
    settings = Settings(sheet, config)
    rows = (_read_row(row, config, catalogue, settings) for row in sheet.rows)
    return [row for row in rows if row]


def _read_row(
    row: Row, config: Config, catalogue: Catalogue, settings: Settings
) -> Measurement | None:
    setting = settings.of(row)
    text = row.attempt("unit", row.unit, lambda a, b: ratio_of(a, b) == 1)
    unit = None if text is None else row.attempt("unit", parse_intensity, text)
    value = row.value(text if unit else None)
    names = row.attempt("molecule", _molecules, row, catalogue)
    spans = row.attempt("frequency", _spans, row, setting.redshift)
    if not (names and spans and (sides := row.attempt("frequency", _pair, names, spans))):
        return None
    found = row.attempt("frequency", _transitions, sides, setting, config)
    if not (found and unit):
        return None
    sums = row.attempt("unit", _terms, found, unit, setting, config)
    if not (sums and value) or row.faulty:
        return None
    if len(sums) == 1 and unit.kind == "erg/s/cm2":
        row.attempt("unit", _check_flux, value, sums[0][0])
    cells = {
        "molecule": " / ".join(" + ".join(part.name.label for part in side) for side in sides),
        "frequency": " / ".join(
            " + ".join("..".join(map(repr, part.span)) for part in side) for side in sides
        ),
        "unit": unit.name,
        **setting.cells,
    }
    return Measurement(
        _describe(found, value, unit),
        row["source"],
        row.line,
        tuple(cells.items()),
        lines=sums,
        telescope=plain(row["telescope"]),
        calibration=setting.calibration if len(sums) == 1 else 0.0,  # it cancels in a ratio
    )


def _molecules(row: Row, catalogue: Catalogue) -> list[list[_Named]]:
    if not row["molecule"]:
        raise InputError("No molecule is given. Name it on every row.")
    sides = row["molecule"].split("/")
    return [[catalogue.find(n.strip()) for n in re.split(r"&| \+ ", side)] for side in sides]


def _spans(row: Row, redshift: float) -> list[list[Span]]:
    column = "sky_frequency" if row["sky_frequency"] and not row["frequency"] else "frequency"
    shift = 1 + redshift if column == "sky_frequency" else 1
    text = ascii_signs(row[column])
    last = re.search(r"[a-z]?hz$", text, re.I)  # serves every number before it
    unit = last[0] if last else row["frequency_unit"]

    def span(term: str) -> Span:
        ends = re.split(r"\.\.+| to |(?<=[\dzZ]) ?-(?= ?\d)", term)
        found = tuple(row.quantity(column, end.strip(), "GHz", unit) * shift for end in ends)
        if len(found) > 2 or not 1e-6 < found[0] <= found[-1] < 1e20:
            raise InputError(
                f"Cannot use {term!r}. Give a frequency above 0, or a range low..high."
            )
        return found

    return [
        [span(term.strip()) for term in re.split(r"&|(?<=[^eE])\+", side)]
        for side in text.split("/")
    ]


def _spread(items: list[_T], count: int) -> list[_T]:
    if len(items) not in (1, count):
        raise InputError(
            "The molecules and frequencies do not pair up. Name one molecule, or one for each "
            "frequency, joined in the same way: ' + ' for a sum, '/' for a ratio."
        )
    return items * count if len(items) == 1 else items


def _pair(names: list[list[_Named]], spans: list[list[Span]]) -> list[list[_Part]]:
    if len(spans) > 2:
        raise InputError("A ratio has two frequencies. Write one '/'.")
    sides = []
    for named, side in zip(_spread(names, len(spans)), spans, strict=True):
        count = max(len(named), len(side))
        pairs = zip(_spread(named, count), _spread(side, count), strict=True)
        sides.append([_Part(*name, span) for name, span in pairs])
    return sides


def _narrowest(config: Config) -> float:
    """The least that the parameter line_width can be."""
    first = config.parameters.get("line_width", PARAMETERS["line_width"].default or 0.0)
    widths = first, config.second_component.get("line_width", first)
    return min(width.min if isinstance(width, Range) else width for width in widths)


def _transitions(
    sides: list[list[_Part]], setting: Setting, config: Config
) -> list[list[Transition]]:
    tolerance, sums = config.observations.frequency_tolerance / 1e3, []
    for side, width in zip(sides, setting.line_widths, strict=False):
        spans = defaultdict(list)
        for part in side:
            spans[part.name, part.molecule].append(part.span)
        found = []
        for named, own in spans.items():
            reach = width or _narrowest(config)
            lines = match(Search(*named, tuple(own), tolerance, reach, setting.redshift))
            found += [Transition(*named, line, width, setting.background) for line in lines]
        sums.append(sorted(found, key=lambda transition: transition.key))
    if len(sums) == 2 and sums[0] == sums[1] and setting.beams[0] == setting.beams[1]:
        raise InputError("This is the ratio of a line to itself. Give two different lines.")
    return sums


def _terms(
    sums: list[list[Transition]], unit: Intensity, setting: Setting, config: Config
) -> tuple[tuple[Term, ...], ...]:
    def terms(found: list[Transition], beam: Beam | None) -> tuple[Term, ...]:
        if unit.needs_beam and not beam:
            raise InputError(
                f"{unit.name} needs a beam. Give its FWHM in arcsec, in a beam column."
            )
        frequencies = [transition.frequency for transition in found]
        apart = (max(frequencies) / min(frequencies) - 1) / KM_S
        if not unit.integrated and apart > _PEAKS_ADD * (found[0].line_width or _narrowest(config)):
            raise InputError(
                f"These lines lie {apart:.3g} km/s apart, so their peaks do not add. "
                "Give their integrated intensity, such as in K km/s."
            )
        return tuple(
            Term(t, unit.factor(t.frequency, setting.redshift, beam), unit.integrated, beam)
            for t in found
        )

    return tuple(map(terms, sums, setting.beams))


def _check_flux(value: Value, term: Term) -> None:
    intensity = max(abs(value.value), value.error) / term.factor
    if term.beam and intensity > _BELIEVABLE[1]:
        raise InputError(
            f"As the flux in this beam, it is {intensity:.2g} K km/s, which is too bright. If it "
            "is RADEX's flux over 4 pi, leave out the beam, or divide by 4 pi and add /sr."
        )
    if not term.beam and intensity < _BELIEVABLE[0]:
        raise InputError(
            f"With no beam this is RADEX's flux over 4 pi, and a mere {intensity:.2g} K km/s. "
            "If it is the flux in a beam, give that beam's FWHM in arcsec, in a beam column."
        )


def _label(found: Sequence[Transition]) -> str:
    names = " + ".join(dict.fromkeys(transition.name.label for transition in found))
    frequencies = sorted(transition.frequency for transition in found)
    ends = dict.fromkeys(f"{frequency:.4f}" for frequency in (frequencies[0], frequencies[-1]))
    return f"{names} {'-'.join(ends)}"


def _describe(sums: list[list[Transition]], value: Value, unit: Intensity) -> Observed:
    first = sums[0][0]
    tables = [t.molecule.collision_temperatures for found in sums for t in found]
    return Observed(
        label=" / ".join(map(_label, sums)) + " GHz",
        kind="line" if len(sums) == 1 else "ratio",
        value=value.value,
        error=value.error,
        unit=unit.name if len(sums) == 1 else "",
        limit=value.limit,
        molecule=first.name.label,
        frequency=first.frequency,
        upper_energy=float(first.molecule.upper_energy[first.line]),
        collision_temperatures=(max(t[0] for t in tables), min(t[1] for t in tables)),
    )
