"""The quantities in a text: numbers in common units, and the bounds that they set."""

import re
from collections.abc import Iterator
from fractions import Fraction
from math import inf
from typing import NamedTuple

from tropism.design.requirements.units import Unit, unit_named
from tropism.text.words import word_set

_SMALL = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen"
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_SPELT = {
    **{w: n for n, w in enumerate(f"{_SMALL} fifteen sixteen seventeen eighteen nineteen".split())},
    **{word: 10 * n for n, word in enumerate(_TENS.split(" "), 2)},
}
_TIMES = {"hundred": 100, "thousand": 1000, "million": 10**6, "billion": 10**9}
_WORD = f"(?:{'|'.join(_SPELT)})\\b"
_RAISED = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻−", "0123456789--", "^()")
_POWER = r"\^\(?[-−]?\d{1,2}\)?|⁻?[⁰¹²³⁴-⁹]{1,2}"
_NUMBER = re.compile(
    r"(?<![\w.^])(?<![a-z_]-)(?:(?P<digits>[-−]?"
    r"(?:\d{1,3}(?:[, \u00a0\u202f]\d{3}){1,9}(?!\d)(?:\.\d{1,30})?|\d{1,30}(?:[.,]\d{1,30})?))"
    rf"(?![.,]?\d)(?:(?P<power>{_POWER})"
    rf"|(?: ?[x×*·] ?10(?={_POWER})|e)(?P<exponent>{_POWER}|[-+]?\d\d?))?"
    rf"|(?=[zotfsen])(?P<spelt>{_WORD}(?:[- ]{_WORD})?))(?: (?P<times>{'|'.join(_TIMES)})\b)?",
    re.IGNORECASE | re.ASCII,
)
_UNIT = re.compile(r"[\s-]?([°º]?[^\W\d_⁰¹²³]+|[%℃℉])(\^[23]|[²³])?(?!\w)")
_UPPER = (
    r"at most|within|up to|max(?:imum|imal|\.)?(?: of)?|(?:less|fewer|lower|shorter|smaller|"
    r"earlier) than(?: or equal to)?|below|under|<=?|≤"
)
_LOWER = (
    r"at least|min(?:imum|imal|\.)?(?: of)?|(?:more|greater|higher|longer|larger|later) than"
    r"(?: or equal to)?|above|over|exceed(?:s|ing)?|in excess of|>=?|≥"
)
_BOUND_BEFORE = re.compile(
    r"(?<!\w)(?P<no>no |not (?:to )?)?"
    rf"(?:(?P<upper>{_UPPER})|(?P<lower>{_LOWER})|exactly) ?[$€£]?$",
    re.IGNORECASE,
)
_BOUND_AFTER = re.compile(
    r" (?:(?P<upper>or (?:less|fewer|lower|below)|at most|max(?:imum)?)"
    r"|or (?:more|greater|higher|above|longer)|at least|minimum)\b",
    re.IGNORECASE,
)
_RANGE_START = re.compile(r"\b(?:between|from) $", re.IGNORECASE)
_RANGE_JOINT = re.compile(r" (?:and|to) ")
_RANGE_DASH = re.compile(r"-| ?– ?| to |\.\.\.?")
_PER = re.compile(r"(?:/| per )([a-z]+)\b")
_NO_UNIT = Unit("")

QUANTITY_WORDS = word_set(
    """at most least within up to max maximum maximal min minimum minimal of less fewer lower
    shorter smaller earlier than or equal below under more greater higher longer larger later
    above over exceed excess in exactly between from and per x $ € £"""
).union(_SPELT, _TIMES)
"""The words, other than units, that the patterns above may take into a quantity."""


class Quantity(NamedTuple):
    """The values from `low` to `high` that the text from `start` to `end` allows.

    An exact figure has both equal. `dimension` is empty for a bare number.
    """

    low: Fraction | float
    high: Fraction | float
    dimension: str
    start: int
    end: int

    @property
    def key(self) -> str:
        """A text that two quantities share if they say the same."""
        return f"#{self.low}..{self.high} {self.dimension}"

    @property
    def sides(self) -> tuple[bool, bool, bool]:
        """Whether it has a lower bound, has an upper bound, and is exact."""
        return self.low != -inf, self.high != inf, self.low == self.high

    def as_bound(self, is_upper: bool) -> "Quantity":
        """Return an exact figure as an upper or a lower bound."""
        return self._replace(low=-inf) if is_upper else self._replace(high=inf)

    def negated(self) -> "Quantity":
        """Return the other side of a one-sided bound."""
        if self.low == -inf:
            return self._replace(low=self.high, high=inf)
        return self._replace(low=-inf, high=self.low)

    def clashes(self, other: "Quantity") -> bool:
        """Say whether two unequal quantities give one limit two values, or exclude each other.

        A lower and an upper bound fit if there is room between them, and so do a bound and a
        figure that keeps to it.
        """
        if self.dimension != other.dimension:
            return False
        low, high = max(self.low, other.low), min(self.high, other.high)
        exact = self.low == self.high or other.low == other.high
        return self.sides == other.sides or low > high or (low == high and not exact)


def quantities(text: str) -> list[Quantity]:
    """Find each quantity of a text, with the words that make it a bound.

    >>> [each.key for each in quantities("2,000 ms, two seconds or no more than 10^3 mW")]
    ['#2..2 s', '#2..2 s', '#-inf..1 W']
    """
    found: list[Quantity] = []
    bare: Fraction | None = None
    for value, unit, start, end in _numbers(text):
        amount, last = (value + unit.offset) * unit.scale, found[-1] if found else None
        opening = last and _RANGE_START.search(text, max(last.start - 9, 0), last.start)
        joined = last and opening and _RANGE_JOINT.fullmatch(text, last.end, start)
        dashed = (
            last
            and bare is not None
            and unit.dimension
            and _RANGE_DASH.fullmatch(text, last.end, start)
        )
        if last and (joined or dashed):
            first = last.low if bare is None else (bare + unit.offset) * unit.scale
            low, high = sorted((first, amount))
            found[-1] = Quantity(
                low, high, unit.dimension, opening.start() if opening else last.start, end
            )
            continue
        exact = Quantity(amount, amount, unit.dimension, start, end)
        found.append(_with_bound(exact, text, last.end if last else 0))
        bare = None if unit.dimension else value
    return found


def _with_bound(exact: Quantity, text: str, earliest: int) -> Quantity:
    if words := _BOUND_BEFORE.search(text, max(exact.start - 36, earliest), exact.start):
        exact = exact._replace(start=words.start())
        if not (words["upper"] or words["lower"]):
            return exact
        is_upper = bool(words["upper"]) != bool(words["no"])
    elif words := _BOUND_AFTER.match(text, exact.end):
        exact, is_upper = exact._replace(end=words.end()), bool(words["upper"])
    else:
        return exact
    return exact.as_bound(is_upper)


def _numbers(text: str) -> Iterator[tuple[Fraction, Unit, int, int]]:
    for found in _NUMBER.finditer(text):
        symbol = _UNIT.match(text, found.end())
        if symbol and (unit := unit_named(symbol[1])):
            if symbol[2]:
                power = int(symbol[2].translate(_RAISED))
                unit = Unit(f"{unit.dimension}^{power}", unit.scale**power)
            per = _PER.match(text, symbol.end())
            if per and (divisor := unit_named(per[1])):
                unit = Unit(f"{unit.dimension}/{divisor.dimension}", unit.scale / divisor.scale)
                symbol = per
            yield _value(found), unit, found.start(), symbol.end()
        elif not text[found.end() : found.end() + 1].isalnum():
            yield _value(found), _NO_UNIT, *found.span()


def _value(found: re.Match[str]) -> Fraction:
    if digits := found["digits"]:
        digits = re.sub(r"\s|(?<!^0),(?=\d{3}$)|,(?=.*[,.])", "", digits.replace("−", "-"))
        value = Fraction(digits.replace(",", "."))
    else:
        value = Fraction(sum(_SPELT[word] for word in re.split("[- ]", found["spelt"].lower())))
    if found["power"] and value and len(found[0]) < 30:  # A longer one is no real figure.
        value **= int(found["power"].translate(_RAISED))
    if found["exponent"]:
        value *= Fraction(10) ** int(found["exponent"].translate(_RAISED))
    return value * _TIMES.get((found["times"] or "").lower(), 1)
