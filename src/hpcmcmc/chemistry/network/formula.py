"""The atoms and charge that a species' name spells."""

import re
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache
from types import MappingProxyType

ELECTRON = "E-"
SURFACE, BULK = "#", "@"

_ISOTOPES = "13C|15N|18O"
_SYMBOLS = f"{_ISOTOPES}|PAH|HE|LI|NE|NA|MG|AL|SI|CL|AR|CA|TI|FE|[HDCNOFPSK]"
# A count stops where an isotope starts, so that H213CO is H2, 13C and O.
_COUNT = rf"(?:(?!{_ISOTOPES})[0-9]){{0,3}}"
_ATOM = re.compile(rf"({_SYMBOLS})({_COUNT})")
_GROUP = re.compile(rf"\(([^()]+)\)({_COUNT})|([^()]+)")
_NAME = re.compile(r"[#@]?(?:[A-Z]-)?([A-Z0-9()]{1,60})\*?(\+*|-*)")


def bare(name: str) -> str:
    """A species' name without the mark of its phase."""
    return name.lstrip(SURFACE + BULK)


@lru_cache(maxsize=8192)
def composition(name: str) -> tuple[Mapping[str, int], int]:
    """The count of each element (in capitals: HE, SI, 13C) and the charge, in any letter case.

    Raises ValueError if the name is not a formula.
    """
    if name.upper() == ELECTRON:
        return MappingProxyType({}), -1
    match = _NAME.fullmatch(name.upper())
    if not match or _GROUP.sub("", match[1]):
        raise ValueError(f"{name!r} is not a chemical formula")
    atoms: Counter[str] = Counter()
    for inside, times, outside in _GROUP.findall(match[1]):
        if unknown := _ATOM.sub("", inside or outside):
            raise ValueError(f"{name!r} is not a chemical formula: {unknown!r} is no element")
        for symbol, count in _ATOM.findall(inside or outside):
            atoms[symbol] += int(count or 1) * int(times or 1)
    return MappingProxyType(dict(atoms)), match[2].count("+") - match[2].count("-")
