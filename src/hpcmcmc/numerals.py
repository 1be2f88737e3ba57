"""Numbers as people type them in tables: decimal commas, 1.2x10^-5, typographic minus signs."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from hpcmcmc.errors import InputError

_RAISED = re.compile("[\u207a\u207b\u2070\u00b9\u00b2\u00b3\u2074-\u2079]+")
_SIGNS = str.maketrans(
    {"\u2212": "-", "\u2013": "-", "\u2011": "-", "\u00d7": "x", "\u00b7": "*", "\u2264": "<"}
    | {"\u2265": ">", "\u2272": "<", "\u2273": ">", "$": None, "{": None, "}": None}
)
_GROUPED = r"[1-9]\d{0,2}(?:%s\d{3})+"
_MANTISSA = "|".join(
    [
        _GROUPED % "," + r"\.\d*",
        _GROUPED % r"\." + r",\d+",
        _GROUPED % "[ ']" + r"(?:[.,]\d+)?(?!\d)",
        r"[1-9]\d{0,2}(?:,\d{3}){2,}",
        r"\d+(?:[.,]\d+|\.(?!\.))?|[.,]\d+",
    ]
)
# 1.2(-5) is 1.2e-5 in astrochemistry. Without a sign, 1.2(5) could as well be an error.
_NUMBER = re.compile(
    rf"(?P<sign>[-+]?) ?(?:10\^(?P<bare>[-+]?\d{{1,4}})|(?P<digits>{_MANTISSA})"
    r"(?:(?:[ed]| ?[x*] ?10(?:\^|\*\*|(?=-)))(?P<power>[-+]?\d{1,4})| ?\((?P<short>[-+]\d\d?)\))?)"
    r"(?![.,^]|[ x*]*\d)",
    re.I,
)
_EITHER = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")  # a decimal mark, or a thousands separator
_DECIMAL = {
    mark: re.compile(rf"(?<![\d.,])(?:0|\d{{4,}})\{mark}\d|\{mark}(?:\d\d?|\d{{4,}})(?![\d.,])")
    for mark in ".,"
}


def ascii_signs(text: str) -> str:
    """Text with typographic or LaTeX signs and superscripts as a keyboard has them."""
    text = _RAISED.sub(lambda raised: "^" + raised[0], text)
    text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    for sign, typed in (("\\times", "x"), ("\\pm", "±"), ("+/-", "±"), ("+-", "±"), ("\\,", " ")):
        text = text.replace(sign, typed)
    return " ".join(text.split())


@dataclass(frozen=True)
class Numerals:
    """How one table writes numbers. It settles what 1,234 and 1.234 mean there."""

    commas: bool = False  # some number has what can only be a decimal comma
    points: bool = False

    @classmethod
    def of(cls, columns: Iterable[Sequence[str]]) -> Self:
        text = "\n".join("\n".join(cells) for cells in columns)
        return cls(*(mark in text and bool(_DECIMAL[mark].search(text)) for mark in ",."))

    def number(self, text: str) -> float:
        """The finite number that is the whole of `text`."""
        if not self.commas and "_" not in text:
            try:
                if math.isfinite(value := float(text)):
                    return value
            except ValueError:
                pass
        value, rest = self.leading(text)
        if rest:
            raise _not_a_number(text)
        return value

    def leading(self, text: str) -> tuple[float, str]:
        """The finite number that `text` starts with, and what follows it, such as a unit."""
        clean = ascii_signs(text)
        if not (match := _NUMBER.match(clean)):
            raise _not_a_number(text)
        power = match["bare"] or match["power"] or match["short"] or 0
        digits = self._with_point(match["digits"] or "1", bool(power))
        if not math.isfinite(value := float(f"{match['sign']}{digits}e{power}")):
            raise _not_a_number(text)
        return value, clean[match.end() :].strip()

    def _with_point(self, digits: str, scaled: bool) -> str:
        if _EITHER.fullmatch(digits) and not scaled:
            only_commas = self.commas and not self.points
            if only_commas != ("," in digits):
                whole, part = re.split("[.,]", digits)
                decimal = f"{whole},{part}" if only_commas else f"{whole}.{part}"
                raise InputError(
                    f"{digits!r} could have a decimal mark or a thousands separator. "
                    f"Write {decimal} or {whole}{part}."
                )
        digits = re.sub("[ ']", "", digits)
        if digits.count(",") > 1 or digits.rfind(".") > digits.rfind(","):
            return digits.replace(",", "")
        return digits.replace(".", "").replace(",", ".")


def _not_a_number(text: str) -> InputError:
    if not text:
        return InputError("This cell is empty. Give a number.")
    return InputError(f"{text[:60]!r} is not a finite number. Write one such as 0.25 or 2.5e-9.")
