"""Formatted text as plain text that means the same."""

import re
from collections.abc import Iterable
from itertools import groupby
from typing import Literal, NamedTuple

Position = Literal["baseline", "superscript", "subscript", "gone"]

_UNMARKED = re.compile(r"st|nd|rd|th|[®™©°º*†]+|[^\W\d]{4,}")
"""Raised text that is no exponent: the end of an ordinal, a sign, or a whole word."""
_RAISED_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺−–", "0123456789-+--")


class Run(NamedTuple):
    """Characters of one format. Struck and hidden ones are `gone`."""

    text: str
    position: Position = "baseline"


def plain_text(runs: Iterable[Run]) -> str:
    """Join runs, without those that are gone, and with a mark wherever two numbers would merge.

    >>> plain_text([Run("Hold "), Run("5", "gone"), Run(" 10"), Run("6", "superscript")])
    'Hold 10^6'
    >>> plain_text([Run("CO"), Run("2", "subscript"), Run(" 101"), Run("2", "subscript")])
    'CO2 101_2'
    """
    parts, after_gap = [""], False
    for position, group in groupby((run for run in runs if run.text), lambda run: run.position):
        text = "".join(run.text for run in group)
        if position == "gone":
            after_gap = True
            continue
        if after_gap and parts[-1].endswith(" "):
            text = text.lstrip(" ")
        if position == "superscript":
            text = _superscript(text)
        elif position == "subscript" and parts[-1][-1:].isdigit() and text.strip():
            text = f"_{text}"
        if text:
            parts.append(text)
            after_gap = False
    return "".join(parts)


def _superscript(text: str) -> str:
    core = text.strip()
    if not core or _UNMARKED.fullmatch(core):
        return text
    exponent = core.translate(_RAISED_DIGITS)
    if exponent == "o":
        return text.replace(core, "°")
    simple = re.fullmatch(r"[-+]?\w+(?:\.\d+)?", exponent)
    return text.replace(core, f"^{exponent}" if simple else f"^({exponent})")


def innermost(outer: Position, inner: Position) -> Position:
    """Return the position of text that is formatted as `inner` within `outer`."""
    return outer if outer == "gone" or inner == "baseline" else inner
