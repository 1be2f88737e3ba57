"""The units of a row, as people type them, and how a model's T_R is turned into them.

Astropy's parser is case-sensitive, and reads "Jy/beam km/s" as Jy/(beam km s), so the few symbols
that can occur here have a small grammar of their own: a slash divides by the next symbol only.
"""

import math
import re
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from hpcmcmc.errors import InputError
from hpcmcmc.numerals import Numerals, ascii_signs
from hpcmcmc.observations.measurement import Beam
from hpcmcmc.units import BOLTZMANN, GAUSSIAN_AREA, LIGHT_SPEED, isotropic_flux

ARCSEC = math.pi / 648_000
JANSKY = 1e-23

_SYMBOLS: dict[str, tuple[float, dict[str, int]]] = {
    "k": (1, {"K": 1}),
    "mk": (1e-3, {"K": 1}),
    "uk": (1e-6, {"K": 1}),
    "jy": (1, {"Jy": 1}),
    "mjy": (1e-3, {"Jy": 1}),
    "ujy": (1e-6, {"Jy": 1}),
    "erg": (1, {"erg": 1}),
    "w": (1e7, {"erg": 1, "s": -1}),
    "mw": (1e4, {"erg": 1, "s": -1}),
    "nw": (1e-2, {"erg": 1, "s": -1}),
    "km": (1e5, {"cm": 1}),
    "m": (100, {"cm": 1}),
    "cm": (1, {"cm": 1}),
    "s": (1, {"s": 1}),
    "sr": (1, {"sr": 1}),
    "beam": (1, {"beam": 1}),
    "hz": (1, {"Hz": 1}),
    "khz": (1e3, {"Hz": 1}),
    "mhz": (1e6, {"Hz": 1}),
    "ghz": (1e9, {"Hz": 1}),
    "thz": (1e12, {"Hz": 1}),
    "mas": (1e-3, {"arcsec": 1}),
    "arcsec": (1, {"arcsec": 1}),
    "arcmin": (60, {"arcsec": 1}),
    "deg": (3600, {"arcsec": 1}),
    "%": (0.01, {}),
}
_RESPELLINGS = (
    (r"\(?\bt_?(mb|r|b|peak)\b\)?", ""),  # the scales that T_R stands for
    (r"km[_ ]?s\b(?! ?\^?[-(*])", "km/s"),
    (r"ergs(?!\^?-)", "erg"),
    (r"\b(kelvin|jansky|arcsec|deg)(ond|ree)?s?\b", r"\1"),
    *(
        (f"\\b{a}\\b", b)
        for a, b in (("kelvin", "k"), ("jansky", "jy"), ("sec", "s"), ("bm", "beam"))
    ),
    ("percent", "%"),
    ("\u03bc", "u"),
    ("\"|''|\u2032\u2032|\u201d", "arcsec"),
    ("'|\u2032", "arcmin"),
    (r"\^\((-?\d)\)", r"\1"),
)
_FACTOR = re.compile(
    rf"[ .*x]*(/?) ?(?:({'|'.join(sorted(_SYMBOLS, key=len, reverse=True))})"
    r"(?:(?:\^|\*\*)?([-+]?\d))?|\(([^()]*)\)) ?"
)
# Each kind of intensity, by its usual unit.
_INTENSITIES = (
    *("K", "K km/s", "Jy/beam", "Jy", "Jy/sr", "Jy/beam km/s", "Jy km/s", "Jy/sr km/s"),
    *("erg/s/cm2", "erg/s/cm2/beam", "erg/s/cm2/sr"),
)
_NAMES = (*_INTENSITIES, "mK", "mK km/s", "mJy", "mJy/beam", "mJy km/s", "mJy/beam km/s", "W/m2")


@dataclass(frozen=True)
class Unit:
    scale: float
    powers: frozenset[tuple[str, int]]

    def per(self, other: "Unit") -> float | None:
        """How many of `other` make one of this; None if they measure different things."""
        return float(f"{self.scale / other.scale:.14e}") if self.powers == other.powers else None


@lru_cache(256)
def parse_unit(text: str) -> Unit | None:
    """A product of symbols in any letter case, after an optional number such as 1e-17."""
    scale, rest = split_scale(text)
    if "MJy" in rest and "sr" in rest:  # the one place where M can only be mega
        scale *= 1e9
    rest = rest.lower()
    for pattern, spelling in _RESPELLINGS:
        rest = re.sub(pattern, spelling, rest)
    rest, powers = rest.strip(), Counter[str]()
    while rest:
        if not (match := _FACTOR.match(rest)):
            return None
        if match[2]:
            size, parts = _SYMBOLS[match[2]]
        elif group := parse_unit(match[4]):
            size, parts = group.scale, dict(group.powers)
        else:
            return None
        power = int(match[3] or 1) * (-1 if match[1] else 1)
        scale *= size**power
        powers.update({base: n * power for base, n in parts.items()})
        rest = rest[match.end() :]
    sensible = 1e-60 < scale < 1e60
    return Unit(scale, frozenset((b, n) for b, n in powers.items() if n)) if sensible else None


def split_scale(text: str) -> tuple[float, str]:
    """The number in front of a unit, or 1, and the unit."""
    text = ascii_signs(text[:100])
    if re.match(r"[x*]? ?\d", text):
        return Numerals().leading(text.lstrip("x* "))
    return 1.0, text


def ratio_of(text: str, to: str) -> float | None:
    """How many of the unit `to` make one of `text`, if that has a meaning."""
    unit, other = parse_unit(text), parse_unit(to)
    return unit.per(other) if unit and other else None


@dataclass(frozen=True)
class Intensity:
    """A unit of a line's strength."""

    name: str
    kind: str  # one of _INTENSITIES
    scale: float  # its size in that unit

    @property
    def integrated(self) -> bool:
        return "km/s" in self.kind or self.is_flux

    @property
    def is_flux(self) -> bool:
        return self.kind.startswith("erg")

    @property
    def needs_beam(self) -> bool:
        return "beam" in self.kind or (self.kind.startswith("Jy") and "sr" not in self.kind)

    def factor(self, frequency: float, redshift: float, beam: Beam | None) -> float:
        """This unit's value at the telescope for 1 K, or 1 K km/s, in the source's frame."""
        # I / nu^3 is invariant, and T_R is c^2 I / (2 k nu^2) in either frame.
        sky, factor = frequency / (1 + redshift), 1 / ((1 + redshift) * self.scale)
        if self.kind.startswith("K"):
            return factor
        if "sr" in self.kind:
            solid_angle = 1.0
        else:  # with no beam, RADEX's whole sky
            solid_angle = (GAUSSIAN_AREA * ARCSEC) ** 2 * beam[0] * beam[1] if beam else 4 * math.pi
        if self.is_flux:
            return float(isotropic_flux(np.array(factor), sky)) * solid_angle / (4 * math.pi)
        return factor * solid_angle * 2 * BOLTZMANN * (sky * 1e9 / LIGHT_SPEED) ** 2 / JANSKY


@lru_cache(256)
def parse_intensity(text: str) -> Intensity:
    for kind in _INTENSITIES:
        if scale := ratio_of(text, kind):
            name = next((name for name in _NAMES if ratio_of(text, name) == 1), text)
            return Intensity(name, kind, scale)
    if re.search(r"t_?a\b", ascii_signs(text), re.I):
        raise InputError(f"{text!r} is an antenna temperature. Convert it to main-beam K.")
    raise InputError(
        f"{f'Unknown unit {text!r}' if text else 'No unit is given'}. Write K, mK, K km/s, "
        "erg/s/cm2, W/m2, Jy km/s or Jy/beam; for a ratio, the unit that both lines were in."
    )
