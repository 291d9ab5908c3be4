"""Lengths as a workshop writes them: `1400`, `1.4 m`, `23 1/2"` and `2' 6 1/2"`."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from tropism.decide.packing.exact import plain_number

MILLIMETRES = {
    "mm": Fraction(1),
    "cm": Fraction(10),
    "m": Fraction(1000),
    "in": Fraction("25.4"),
    "ft": Fraction("304.8"),
}
_SPELLINGS = {
    "mm": "mm|millimet(?:er|re)s?",
    "cm": "cm|centimet(?:er|re)s?",
    "m": "m|met(?:er|re)s?",
    "in": "\"|''|in\\.?|inch(?:es)?",
    "ft": "'|ft\\.?|feet|foot",
}
_LENGTH = re.compile(
    rf"(?:(?P<feet>\d{{1,9}}) ?(?:{_SPELLINGS['ft']})[ -]*(?=\d))?"
    r"(?P<whole>[\d.,]{1,40}(?![\d.,/])(?:e[-+]?\d{1,2})?)?"
    r"(?:(?:(?<=\d)[ -]+)?(?P<above>\d{1,9})/(?P<below>\d{1,9}))?"
    rf" ?(?P<unit>{'|'.join(_SPELLINGS.values())})?",
    re.ASCII,
)
_MARKS = str.maketrans("’′‘”″“⁄", "'''\"\"\"/")


class Written(NamedTuple):
    """A length in two parts, since only its table knows how `digits` marks its decimals."""

    digits: str
    rest: Fraction
    unit: str | None


def length_unit(text: str) -> str | None:
    """The key in `MILLIMETRES` that `text` spells, if any."""
    folded = text.strip().casefold().translate(_MARKS)
    return next((unit for unit, words in _SPELLINGS.items() if re.fullmatch(words, folded)), None)


def parse_length(text: str) -> Written | None:
    """Take a length apart. Feet with inches come out as inches. None means that it is no length.

    >>> parse_length("2' 6 1/2")
    Written(digits='6', rest=Fraction(49, 2), unit='in')
    """
    spaced = re.sub("([¼-¾⅐-⅞])", r" \1", text.translate(_MARKS))
    plain = unicodedata.normalize("NFKC", spaced).translate(_MARKS).casefold()
    found = _LENGTH.fullmatch(" ".join(plain.split()))
    if not found or not (found["whole"] or found["above"]):
        return None
    above, below = int(found["above"] or 0), int(found["below"] or 1)
    unit = length_unit(found["unit"] or "")
    if above >= below or (found["feet"] and unit not in (None, "in")):  # 231/2 has lost a space
        return None
    rest = Fraction(above, below) + 12 * int(found["feet"] or 0)
    return Written(found["whole"] or "0", rest, "in" if found["feet"] else unit)


def converted(length: Fraction, unit: str | None, wanted: str | None) -> Fraction:
    """A length in the `wanted` unit. One with no unit of its own is in that unit already."""
    return length * MILLIMETRES[unit] / MILLIMETRES[wanted] if unit and wanted else length


def shown(length: Fraction, unit: str | None) -> float | str:
    """A length for people. Inches are as a tape measure has them, down to sixty-fourths.

    >>> shown(Fraction(47, 2), "in"), shown(Fraction(47, 2), "mm")
    ('23 1/2"', 23.5)
    """
    if unit != "in" or 64 % length.denominator:
        return plain_number(length)
    return (" ".join(str(part) for part in divmod(length, 1) if part) or "0") + '"'
